// Where Score-P's records mean something else than tlog's.
#include "tests/analysis/support.h"

namespace tlog::test
{
namespace
{

// Rank 1's bytes, sent and received, in a collective of 4 ranks that Score-P has recorded so.
std::pair<std::uint64_t, std::uint64_t> bytes_of(OTF2_CollectiveOp operation, int root,
                                                 std::uint64_t sent, std::uint64_t received)
{
    Scene scene(4, "");
    scene.set_creator("Score-P 8.4");
    for (int rank = 0; rank < 4; ++rank) {
        scene[rank].enter("MPI_Collective", 0).begin_collective().at(10);
        scene[rank].write(OTF2_EvtWriter_MpiCollectiveEnd, operation, 0, root, sent, received);
        scene[rank].leave(10);
    }
    const RankSummary rank = summarize(scene.load()).ranks[1];
    return {rank.bytes_sent, rank.bytes_received};
}

} // namespace

TEST_CASE("a buffer of 800 bytes counts once in Score-P's collectives")
{
    using Bytes = std::pair<std::uint64_t, std::uint64_t>;
    CHECK(bytes_of(OTF2_COLLECTIVE_OP_ALLREDUCE, -1, 3200, 3200) == Bytes{800, 800});
    CHECK(bytes_of(OTF2_COLLECTIVE_OP_BCAST, 1, 3200, 800) == Bytes{800, 0});
    CHECK(bytes_of(OTF2_COLLECTIVE_OP_BCAST, 0, 0, 800) == Bytes{0, 800});
    CHECK(bytes_of(OTF2_COLLECTIVE_OP_REDUCE, 1, 800, 3200) == Bytes{800, 800});
    CHECK(bytes_of(OTF2_COLLECTIVE_OP_ALLGATHER, -1, 3200, 3200) == Bytes{800, 3200});
    CHECK(bytes_of(OTF2_COLLECTIVE_OP_ALLTOALL, -1, 800, 800) == Bytes{800, 800});
    CHECK(bytes_of(OTF2_COLLECTIVE_OP_SCAN, -1, 2400, 1600) == Bytes{800, 800});
    CHECK(bytes_of(OTF2_COLLECTIVE_OP_EXSCAN, -1, 1600, 800) == Bytes{800, 800});
    // One double in place.
    CHECK(bytes_of(OTF2_COLLECTIVE_OP_ALLREDUCE, -1, 24, 24) == Bytes{8, 8});
}

TEST_CASE("a kernel is not the host function of the same name")
{
    Scene scene(1, "");
    scene[0].enter("saxpy", 0).leave(10).at(1000).mark("end");
    scene.thread(0, 1).enter("cuda saxpy", 20).leave(520);
    const Trace trace = scene.load();
    CHECK(ns(row_of(trace, "saxpy").time_s) == 10);
    CHECK(ns(row_of(trace, "saxpy [GPU]").time_s) == 500);
}

} // namespace tlog::test
