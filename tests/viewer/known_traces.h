// Traces whose pictures can be worked out on paper. Each is written once, and named by its folder.
#pragma once

#include "analysis/model/types.h"

#include <functional>
#include <string>

namespace tlog::bench
{
class ThreadWriter;
}

namespace tlog::test
{

constexpr Time us = 1000;
constexpr Time ms = 1000 * us;

// A folder that goes away with the test program.
std::string scratch(const std::string &name);

// `body` writes a rank, and returns when it ends. MPI_Init ends at 0, so that a time in a test is a
// time in the trace. An empty `state` gives another tool's trace.
std::string write_trace(const std::string &name, int ranks,
                        const std::function<Time(bench::ThreadWriter &, int)> &body,
                        const std::string &state = "finished");

// 4 ranks, 10 steps of 1 ms. Rank 2 computes for 800 us and the others for 200 us; then all are in
// MPI_Allreduce (line 20) until the step ends. So the others wait 600 us, and all transfer 200 us.
const std::string &slow_rank_trace();

// 2 ranks, 10 steps of 1 ms. Rank 1 is in MPI_Recv (line 31) from 100 to 700 us, for the 4096 bytes
// with tag 7 that rank 0 sends (line 30) from 500 to 600 us. Rank 0 has a region "step" around each
// step with "<b>inner</b> & co" inside it from 100 to 400 us, and a mark "tick" at 800 us.
const std::string &message_trace();

// 2 ranks, 40 steps of 1 ms, each with an MPI_Iallreduce from 0 to 10 us. In even steps its
// MPI_Wait follows at once and lasts until 400 us; in odd ones it lasts from 800 to 890 us.
const std::string &overlap_trace();

// 2 ranks, 1 ms. Rank 0 posts a receive from 0 to 10 us, and is in MPI_Wait from 400 to 900 us for
// what rank 1 sends from 700 us on.
const std::string &late_exchange_trace();

// 2 ranks, 10 steps of 1 ms. Rank 0 puts 4096 bytes to rank 1 from 100 to 200 us, and gets 1024
// from it from 300 to 400 us. They enter a fence at 500 and 600 us, which ends at 700 us. Rank 1
// writes 2048 bytes to a file from 800 to 900 us.
const std::string &one_sided_trace();

// Steps of 10 us that end in a barrier. Every rank computes for 7 us, but one in four for 4 us,
// and so waits 3 us; the last 3 us are transfer. After the middle step everything halts for 100 us,
// in which rank 1 alone waits, for a message from rank 0.
std::string dense_trace(int ranks, int steps);

// 2 ranks, of which each ends in an MPI_Recv from the other that never returns, from 1 to 5 ms.
const std::string &hung_trace();

// 3 ranks with random calls, polls, file calls and flushes, on 2 threads each.
std::string random_trace(unsigned seed);

} // namespace tlog::test
