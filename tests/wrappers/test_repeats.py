"""Calls from one site, whose slot in the log holds the arguments of the call before."""

import pytest
from otf2_calls import kind


@pytest.mark.parametrize("clock", ["auto", "monotonic"])
def test_each_call_from_one_site_has_its_own_arguments(scenario, clock):
    settings = {"TLOG_CLOCK": clock, "TLOG_REFERENCE": "off"}
    archive = scenario("repeats.c", "changing", settings=settings)
    archive.assert_whole()
    steps = [tuple(map(int, line.split())) for line in archive.stdout.splitlines()[:-1]]
    assert len(set(steps)) > 256

    def peer(event, rank):
        return archive.world_rank(event.communicator, rank)

    sends = archive.of_kind("MpiIsend", 0)
    told = [(one.msg_length, peer(one, one.receiver), one.msg_tag) for one in sends]
    assert told == [step[:3] for step in steps]
    receives = archive.of_kind("MpiRecv", 0)
    told = [(one.msg_length, peer(one, one.sender), one.msg_tag) for one in receives]
    assert told == [(size, 1, tag) for size, _, tag, _ in steps]

    def traffic(events):
        return [(peer(one, one.root), one.size_sent, one.size_received) for one in events]

    broadcasts = traffic(archive.of_kind("NonBlockingCollectiveComplete", 0))
    assert broadcasts == [(1, 0, size) if root else (0, size, 0) for size, _, _, root in steps]
    gathers = traffic(call.only("MpiCollectiveEnd") for call in archive.named("MPI_Gather", 0))
    assert gathers == [(root, size, 0 if root else 2 * size) for size, _, _, root in steps]


def test_each_array_of_requests_ends_as_its_statuses_say(scenario):
    archive = scenario("repeats.c", "arrays", 1, settings={"TLOG_REFERENCE": "off"})
    archive.assert_whole()
    lines = archive.stdout.splitlines()[:-1]
    for wait, line in zip(archive.named("MPI_Waitall"), lines, strict=True):
        receives = [event for event in wait.events if kind(event) == "MpiIrecv"]
        assert [f"{one.msg_tag}:{one.msg_length}" for one in receives] == line.split()
        assert len(wait.events) == 2 * len(receives)
    assert len(archive.of_kind("MpiIsend")) > 4096


def test_two_derived_types_and_arrays_of_counts_take_the_fast_path(scenario, product, folder):
    archive = scenario("repeats.c", "two_types", 1)
    archive.assert_whole()
    sent = [event.msg_length for event in archive.of_kind("MpiSend")]
    assert sent == [4 * (1 + index % 5) for index in range(360)]
    ends = archive.of_kind("NonBlockingCollectiveComplete")
    assert [event.size_sent for event in ends] == [4 * (1 + index // 100) for index in range(360)]
    # The first call with each of the six pairs of different types.
    assert product.report(folder)["tracer"]["slow_calls"] == 6


def test_calls_on_windows_and_files_take_it_too(scenario, product, folder):
    archive = scenario("repeats.c", "resources", 1)
    puts = archive.of_kind("RmaPut")
    assert [put.bytes for put in puts] == 2 * [4 * count for count in range(1, 51) if count % 5]
    assert puts[0].win == puts[39].win != puts[40].win == puts[-1].win
    ends = archive.of_kind("IoOperationComplete")
    written_and_read = [4 * size for count in range(1, 51) for size in (count, min(count, 40))]
    assert [end.bytes_result for end in ends] == 2 * written_and_read
    # Making and freeing the second window and file.
    assert product.report(folder)["tracer"]["slow_calls"] == 4


def test_a_request_that_was_seen_complete_does_not_complete_again(scenario):
    archive = scenario("repeats.c", "asked_first")
    archive.assert_requests_end()
    assert [call.events for call in archive.named("MPI_Wait")] == [[]] * 10


def test_a_pause_stops_a_repeating_call(scenario):
    assert scenario("repeats.c", "paused").counts(0)["MPI_Allreduce"] == 8


@pytest.mark.parametrize(
    ("name", "clock", "repeated", "slow"),
    [
        ("every_kind", "auto", 8 * 99, 0),
        ("every_kind", "monotonic", 8 * 99, 8 * 99),
        ("duplicates", "auto", 3 * 9, 2 * 9),
    ],
)
def test_the_counter_tells_which_path_the_calls_took(
    scenario, product, folder, name, clock, repeated, slow
):
    scenario("repeats.c", name, 1, settings={"TLOG_CLOCK": clock}).assert_whole()
    tracer = product.report(folder)["tracer"]
    assert (tracer["calls"] - tracer["first_calls"], tracer["slow_calls"]) == (repeated, slow)


def test_a_loop_of_calls_is_told_what_tracing_costs(scenario, product, folder):
    # A poll that gives its core away takes so long that tracing it costs less than 5 %.
    spinning = {"OMPI_MCA_mpi_yield_when_idle": 0}
    scenario("repeats.c", "only_polls", 1, spin=True, settings=spinning)
    [warning] = [text for text in product.report(folder)["warnings"] if "tracer's overhead" in text]
    assert "only if it works between them" in warning
