from collections import defaultdict

from otf2_calls import attributes

BARRIER, CREATE_HANDLE = 0, 17


def test_every_way_to_make_a_communicator(scenario):
    archive = scenario("communicators.c", "kinds", 4)
    archive.assert_whole()
    pairs, tags = defaultdict(set), defaultdict(set)
    for source, target, comm, tag, _ in archive.messages()[0]:
        pairs[tag].add(f"{source}{target}")
        tags[comm].add(tag)
    ring, some, across = {"01", "12", "23", "30"}, {"30", "02", "23"}, {"01", "10", "23", "32"}
    assert pairs == {
        **dict.fromkeys((1, 2, 8), ring),
        3: {"32", "21", "10", "03"},
        **dict.fromkeys((4, 5, 6), some),
        7: {"02", "20", "13", "31"},
        9: {"13", "30", "02", "21"},
        **dict.fromkeys((10, 11), across),
        12: {"00", "11", "22", "33"},
    }
    # Although MPI gives most of them the same handle.
    assert all(len(used) == 1 for used in tags.values())
    assert archive.of_kind("MpiIsend")[0].communicator.name == "solver"
    [gather] = archive.named("MPI_Neighbor_allgather", 2)
    assert attributes(gather.parameter("tlog:collective_end"))["tlog:neighbors"] == "1"
    [split, *_] = archive.named("MPI_Comm_split", 2)
    assert attributes(split.parameter("tlog:collective_end"))["tlog:operation"] == CREATE_HANDLE
    # Scalasca would stop at the creations, and take the gather for one among all ranks.
    assert {e.collective_op.value for e in archive.of_kind("MpiCollectiveEnd")} <= {BARRIER}


def test_one_sided_calls(scenario):
    archive = scenario("communicators.c", "windows")
    assert [(e.remote, e.bytes) for e in archive.of_kind("RmaPut", 0)] == [(1, 8)]
    assert [(e.remote, e.bytes) for e in archive.of_kind("RmaGet", 1)] == [(0, 12), (0, 4)]
    atomics = [(e.bytes_sent, e.bytes_received) for e in archive.of_kind("RmaAtomic", 1)]
    assert atomics == [(16, 0), (0, 4)]
    fences = [call.only("RmaCollectiveEnd") for call in archive.named("MPI_Win_fence")]
    assert len(fences) == 4
    assert len({fence.win for fence in fences}) == 1


def test_file_access_has_the_bytes_that_were_moved(scenario):
    archive = scenario("communicators.c", "files")
    assert [event.bytes_result for event in archive.of_kind("IoOperationComplete", 1)] == [
        40,
        8,
        96,
    ]
    assert archive.of_kind("IoOperationBegin")[0].handle.file.name == "numbers"
    assert archive.counts(0)["MPI_File_write_at_all"] == 1


def test_what_follows_a_pause_still_matches(scenario, product, folder):
    archive = scenario("communicators.c", "pauses")
    archive.assert_requests_end()
    assert [archive.counts(rank)["MPI_Barrier"] for rank in (0, 1)] == [2, 5]
    [receive], [send] = archive.named("MPI_Recv"), archive.named("MPI_Send")
    functions = {row["name"]: row for row in product.report(folder)["functions"]}
    assert abs(functions["MPI_Recv"]["wait_s"] - (send.enter - receive.enter) / 1e9) < 1e-5


def test_callbacks_that_communicate(scenario, product, folder):
    archive = scenario("communicators.c", "callbacks")
    archive.assert_whole()
    assert archive.outermost(0)[-3:] == ["MPI_Comm_free", "MPI_Sendrecv_replace", "MPI_Finalize"]
    assert product.report(folder)["messages"]["matched"] == 2


def test_the_tracers_messages_never_meet_the_programs(scenario):
    archive = scenario("communicators.c", "open_receive")
    assert not archive.of_kind("MpiIrecv")
    assert "done" in archive.stdout
