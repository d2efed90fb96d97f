"""Calls from one site, whose slot in the log holds the arguments of the call before."""

import pytest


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


def test_a_request_that_was_seen_complete_does_not_complete_again(scenario):
    archive = scenario("repeats.c", "asked_first")
    archive.assert_requests_end()
    assert [call.events for call in archive.named("MPI_Wait")] == [[]] * 10


def test_a_pause_stops_a_repeating_call(scenario):
    assert scenario("repeats.c", "paused").counts(0)["MPI_Allreduce"] == 8
