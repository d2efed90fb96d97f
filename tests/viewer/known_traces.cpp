#include "tests/viewer/known_traces.h"

#include "bench/trace_writer.h"

#include <QTemporaryDir>

#include <functional>
#include <random>

namespace tlog::test
{
namespace
{

using bench::ThreadWriter;
using bench::TraceWriter;

Time write_random_step(ThreadWriter &thread, Time now, std::mt19937 &random)
{
    const auto length = [&random] { return Time{1} << random() % 14 | random() % 4; };
    const Time begin = now + length();
    const Time end = begin + length();
    switch (random() % 40) {
    case 0:
        thread.enter("MPI_Iprobe", begin).with_polls(5, (end - begin) / 3).leave(end);
        break;
    case 1:
        thread.enter("tlog flush", begin).leave(end);
        break;
    case 2:
        thread.enter("MPI_Comm_dup", now).enter("tlog flush", begin).leave(end).leave(end + 5);
        return end + 5;
    case 3:
        thread.enter("MPI_File_sync", begin).leave(end);
        break;
    default:
        thread.enter("MPI_Comm_free", begin).leave(end);
    }
    return end;
}

} // namespace

std::string scratch(const std::string &name)
{
    static const QTemporaryDir folder;
    return folder.path().toStdString() + '/' + name;
}

std::string write_trace(const std::string &name, int ranks,
                        const std::function<Time(ThreadWriter &, int)> &body,
                        const std::string &state)
{
    TraceWriter trace(scratch(name), ranks, state);
    for (int rank = 0; rank < ranks; ++rank) {
        ThreadWriter &thread = trace.thread(rank);
        thread.enter("MPI_Init", 0).leave(0);
        const Time end = body(thread, rank);
        thread.enter("MPI_Finalize", end).leave(end);
        trace.close_thread(rank);
    }
    trace.finish();
    return scratch(name);
}

const std::string &slow_rank_trace()
{
    static const std::string path = write_trace("slow", 4, [](ThreadWriter &thread, int rank) {
        for (Time step = 0; step < 10 * ms; step += ms) {
            thread.enter("MPI_Allreduce", step + (rank == 2 ? 800 : 200) * us, 20)
                .begin_collective();
            thread.at(step + ms).end_collective(OTF2_COLLECTIVE_OP_ALLREDUCE).leave(step + ms);
        }
        return 10 * ms;
    });
    return path;
}

const std::string &message_trace()
{
    static const std::string path = write_trace("messages", 2, [](ThreadWriter &thread, int rank) {
        for (Time step = 0; step < 10 * ms; step += ms) {
            if (rank == 1) {
                thread.enter("MPI_Recv", step + 100 * us, 31).at(step + 700 * us);
                thread.receive(0, 7, 4096).leave(step + 700 * us);
                continue;
            }
            thread.enter("step", step);
            thread.enter("<b>inner</b> & co", step + 100 * us).leave(step + 400 * us);
            thread.enter("MPI_Send", step + 500 * us, 30).send(1, 7, 4096).leave(step + 600 * us);
            thread.at(step + 800 * us).mark("tick").leave(step + ms);
        }
        return 10 * ms;
    });
    return path;
}

const std::string &overlap_trace()
{
    static const std::string path = write_trace("overlap", 2, [](ThreadWriter &thread, int) {
        for (int step = 0; step < 40; ++step) {
            const Time begin = step * ms;
            const Time end = begin + (step % 2 == 0 ? 400 : 890) * us;
            thread.enter("MPI_Iallreduce", begin, 40).with_envelope(-1, -1);
            thread.with_number("tlog:operation", OTF2_TYPE_UINT8, OTF2_COLLECTIVE_OP_ALLREDUCE);
            thread.start_collective(step + 1).leave(begin + 10 * us);
            thread.enter("MPI_Wait", begin + (step % 2 == 0 ? 10 : 800) * us, 41).at(end);
            thread.complete_collective(step + 1, OTF2_COLLECTIVE_OP_ALLREDUCE).leave(end);
        }
        return 40 * ms;
    });
    return path;
}

const std::string &late_exchange_trace()
{
    static const std::string path = write_trace("late", 2, [](ThreadWriter &thread, int rank) {
        if (rank == 0) {
            thread.enter("MPI_Irecv", 0).with_envelope(1, 0).start_receive(1).leave(10 * us);
            thread.enter("MPI_Wait", 400 * us).at(900 * us).end_receive(1, 1, 0, 8).leave(900 * us);
        } else {
            thread.enter("MPI_Send", 700 * us).send(0, 0, 8).leave(710 * us);
        }
        return ms;
    });
    return path;
}

const std::string &one_sided_trace()
{
    static const std::string path = write_trace("one-sided", 2, [](ThreadWriter &thread, int rank) {
        for (Time step = 0; step < 10 * ms; step += ms) {
            if (rank == 0) {
                thread.enter("MPI_Put", step + 100 * us);
                thread.write(OTF2_EvtWriter_RmaPut, 0, 1, 4096, 1).leave(step + 200 * us);
                thread.enter("MPI_Get", step + 300 * us);
                thread.write(OTF2_EvtWriter_RmaGet, 0, 1, 1024, 1).leave(step + 400 * us);
            }
            thread.enter("MPI_Win_fence", step + (500 + 100 * rank) * us);
            thread.write(OTF2_EvtWriter_RmaCollectiveBegin).at(step + 700 * us);
            thread.write(OTF2_EvtWriter_RmaCollectiveEnd, OTF2_COLLECTIVE_OP_BARRIER,
                         OTF2_RMA_SYNC_LEVEL_PROCESS, 0, -1, 0, 0);
            thread.leave(step + 700 * us);
            if (rank == 1) {
                thread.enter("MPI_File_write", step + 800 * us);
                thread.write(OTF2_EvtWriter_IoOperationBegin, 0, OTF2_IO_OPERATION_MODE_WRITE, 0,
                             2048, 1);
                thread.write(OTF2_EvtWriter_IoOperationComplete, 0, 2048, 1).leave(step + 900 * us);
            }
        }
        return 10 * ms;
    });
    return path;
}

std::string dense_trace(int ranks, int steps)
{
    const std::string name = "dense" + std::to_string(ranks) + '-' + std::to_string(steps);
    return write_trace(name, ranks, [steps](ThreadWriter &thread, int rank) {
        Time now = 0;
        for (int step = 1; step <= steps; ++step) {
            thread.enter("MPI_Barrier", now + (rank % 4 == 3 ? 4 : 7) * us, 50).begin_collective();
            now += 10 * us;
            thread.at(now).end_collective(OTF2_COLLECTIVE_OP_BARRIER).leave(now);
            if (step != steps / 2)
                continue;
            if (rank == 1)
                thread.enter("MPI_Recv", now, 51)
                    .at(now + 100 * us)
                    .receive(0, 0, 8)
                    .leave(now + 100 * us);
            now += 100 * us;
            if (rank == 0)
                thread.enter("MPI_Send", now - 1, 52).send(1, 0, 8).leave(now);
        }
        return now;
    });
}

const std::string &hung_trace()
{
    static const std::string path = [] {
        TraceWriter trace(scratch("hung"), 2, "killed");
        for (int rank = 0; rank < 2; ++rank) {
            ThreadWriter &thread = trace.thread(rank);
            thread.enter("MPI_Init", 0)
                .leave(0)
                .enter("MPI_Recv", ms, 60)
                .with_envelope(1 - rank, 3);
            thread.with_number("tlog:unfinished", OTF2_TYPE_UINT8, 1).leave(5 * ms);
        }
        trace.finish();
        return scratch("hung");
    }();
    return path;
}

std::string random_trace(unsigned seed)
{
    std::string folder = scratch("random" + std::to_string(seed));
    TraceWriter trace(folder, 3);
    std::mt19937 random(seed);
    constexpr Time round = 2 * ms;
    for (int rank = 0; rank < 3; ++rank) {
        ThreadWriter &main = trace.thread(rank);
        ThreadWriter &helper = trace.thread(rank, 1);
        main.enter("MPI_Init", 0).leave(100 * us * (rank + 1));
        for (Time begin = round; begin < 40 * round; begin += round) {
            // Bursts and lulls, so that the index meets short tiles and long ones.
            for (ThreadWriter *thread : {&main, &helper}) {
                Time now = begin;
                for (unsigned steps = random() % 3 == 0 ? 2 : 250; steps > 0 && now < begin + ms;
                     --steps)
                    now = write_random_step(*thread, now, random);
            }
            main.enter("MPI_Barrier", begin + 1200 * us + random() % (500 * us)).begin_collective();
            main.at(begin + 1800 * us)
                .end_collective(OTF2_COLLECTIVE_OP_BARRIER)
                .leave(begin + 1800 * us);
        }
        main.enter("MPI_Finalize", 40 * round + rank * us).leave(41 * round);
    }
    trace.finish();
    return folder;
}

} // namespace tlog::test
