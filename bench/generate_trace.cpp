// Writes a trace of any size, in which ranks compute for random times and wait for each other.
#include "bench/trace_writer.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <filesystem>

namespace
{

using tlog::bench::ThreadWriter;
using Time = std::int64_t;

constexpr Time call_cost = 200;
constexpr Time latency = 1'500;

// A program is a cycle of phases. When a rank ends one depends only on when the ranks began it,
// so times are worked out first, and then each rank is written alone.
enum class Phase : std::uint8_t { halo, allreduce, iallreduce, ping, pong };

// What the computing before each phase holds.
enum class Extra : std::uint8_t { none, marks, threads, samples, stacks };

struct Pattern {
    std::string_view name;
    std::vector<Phase> cycle;
    std::uint64_t events; // of a rank in one cycle
    Extra extra = Extra::none;
};

class Program
{
public:
    Program(const Pattern &pattern, int ranks, std::uint64_t events)
        : pattern_(pattern), ranks_(ranks), columns_(static_cast<int>(std::sqrt(ranks))),
          steps_(std::max<std::uint64_t>(events / ranks / pattern.events, 1) *
                 pattern.cycle.size()),
          begins_((steps_ + 1) * ranks, 1'000'000), latest_(steps_)
    {
        for (std::size_t step = 0; step < steps_; ++step) {
            for (int rank = 0; rank < ranks_; ++rank)
                latest_[step] = std::max(latest_[step], arrival(step, rank));
            for (int rank = 0; rank < ranks_; ++rank)
                begins_[(step + 1) * ranks_ + rank] = end(step, rank);
        }
    }

    void write(int rank, ThreadWriter &thread) const
    {
        thread.enter("MPI_Init", 0, 1).leave(begin(0, rank));
        for (std::size_t step = 0; step < steps_; ++step)
            write_step(step, rank, thread);
        thread.enter("MPI_Finalize", begin(steps_, rank), 2).leave(begin(steps_, rank) + latency);
    }

    // The second thread of each parallel region.
    void write_worker(int rank, ThreadWriter &thread) const
    {
        for (std::size_t step = 0; step < steps_; ++step)
            if (phase(step) != Phase::halo)
                write_team(thread, begin(step, rank) + call_cost, arrival(step, rank) - latency,
                           arrival(step, rank) - latency);
    }

private:
    static constexpr Time inner_work = 20'000;

    Phase phase(std::size_t step) const { return pattern_.cycle[step % pattern_.cycle.size()]; }
    Time begin(std::size_t step, int rank) const { return begins_[step * ranks_ + rank]; }
    int partner(int rank) const { return std::min(rank ^ 1, ranks_ - 1); }
    bool sends(std::size_t step, int rank) const
    {
        return (rank % 2 == 0) == (phase(step) == Phase::ping);
    }

    // Opposite sides have indices that differ in their lowest bit.
    int neighbor(int rank, int side) const
    {
        const std::array<int, 4> offsets{1, -1, columns_, -columns_};
        return (rank + offsets[side] + ranks_) % ranks_;
    }

    Time arrival(std::size_t step, int rank) const
    {
        std::uint64_t noise = (step * ranks_ + rank + 1) * 0x9e3779b97f4a7c15U;
        noise = (noise ^ noise >> 31) * 0xbf58476d1ce4e5b9U;
        const Time slowness = rank == ranks_ / 2 ? 15'000 : 0;
        return begin(step, rank) + 50'000 + slowness + static_cast<Time>((noise >> 33) % 50'000);
    }

    Time end(std::size_t step, int rank) const
    {
        Time ready = arrival(step, rank);
        switch (phase(step)) {
        case Phase::halo:
            ready += 8 * call_cost + inner_work;
            for (int side = 0; side < 4; ++side)
                ready = std::max(ready, arrival(step, neighbor(rank, side)) + 8 * call_cost);
            return ready + latency;
        case Phase::allreduce:
            return latest_[step] + latency;
        case Phase::iallreduce:
            return std::max(ready + inner_work, latest_[step]) + latency;
        default:
            return sends(step, rank) ? ready + call_cost
                                     : std::max(ready, arrival(step, partner(rank))) + latency;
        }
    }

    static void write_team(ThreadWriter &thread, Time begin, Time arrival, Time end)
    {
        thread.at(begin).write(OTF2_EvtWriter_ThreadTeamBegin, 0);
        thread.enter("!$omp parallel", begin).enter("!$omp barrier", arrival).leave(end).leave(end);
        thread.write(OTF2_EvtWriter_ThreadTeamEnd, 0);
    }

    void write_extra(std::size_t step, int rank, ThreadWriter &thread) const
    {
        constexpr Time sample_period = 4'000'000;
        constexpr std::array functions{"solve", "assemble", "smooth"};
        const Time from = begin(step, rank), to = arrival(step, rank);
        const Time next_sample = (from / sample_period + 1) * sample_period;
        if (pattern_.extra == Extra::samples && next_sample < to) {
            thread.at(next_sample).sample(functions[step % functions.size()]);
        } else if (pattern_.extra == Extra::stacks && next_sample < to) {
            constexpr std::array paths{"step/solve/multiply",
                                       "step/solve/smooth/sweep/relax",
                                       "step/assemble/flux",
                                       "step/solve/multiply",
                                       "step/assemble",
                                       "step/solve/smooth/sweep",
                                       "step/pack"};
            const Time number = next_sample / sample_period + rank;
            thread.at(next_sample).sample(paths[number % paths.size()]);
            thread.without_core(next_sample - from, number % 5 == 0 ? (next_sample - from) / 2 : 0,
                                0);
        } else if (pattern_.extra == Extra::marks && phase(step) != Phase::halo) {
            thread.at(from).mark("reduce");
        } else if (pattern_.extra == Extra::threads && phase(step) != Phase::halo) {
            thread.at(from).write(OTF2_EvtWriter_ThreadFork, OTF2_PARADIGM_OPENMP, 2);
            write_team(thread, from, to - 4 * latency, to - call_cost);
            thread.write(OTF2_EvtWriter_ThreadJoin, OTF2_PARADIGM_OPENMP);
        }
    }

    void write_halo(std::size_t step, int rank, ThreadWriter &thread) const
    {
        constexpr std::uint64_t bytes = 4096;
        Time now = arrival(step, rank);
        const Time done = begin(step + 1, rank);
        thread.enter("update", begin(step, rank));
        write_extra(step, rank, thread);
        thread.leave(now);
        for (int side = 0; side < 4; ++side, now += call_cost)
            thread.enter("MPI_Irecv", now, 10)
                .with_envelope(neighbor(rank, side), side ^ 1)
                .start_receive(8 * step + side)
                .leave(now + call_cost / 2);
        for (int side = 0; side < 4; ++side, now += call_cost)
            thread.enter("MPI_Isend", now, 11)
                .start_send(8 * step + 4 + side, neighbor(rank, side), side, bytes)
                .leave(now + call_cost / 2);
        thread.enter("MPI_Waitall", now + inner_work, 12).at(done);
        for (int side = 0; side < 4; ++side)
            thread.end_receive(8 * step + side, neighbor(rank, side), side ^ 1, bytes)
                .end_send(8 * step + 4 + side);
        thread.leave(done);
    }

    void write_step(std::size_t step, int rank, ThreadWriter &thread) const
    {
        const Time now = arrival(step, rank);
        const Time done = begin(step + 1, rank);
        if (phase(step) != Phase::halo)
            write_extra(step, rank, thread);
        switch (phase(step)) {
        case Phase::halo:
            return write_halo(step, rank, thread);
        case Phase::allreduce:
            thread.enter("MPI_Allreduce", now, 20)
                .begin_collective()
                .at(done)
                .end_collective(OTF2_COLLECTIVE_OP_ALLREDUCE)
                .leave(done);
            return;
        case Phase::iallreduce:
            thread.enter("MPI_Iallreduce", now, 30)
                .start_collective(8 * step)
                .leave(now + call_cost);
            thread.enter("MPI_Wait", now + inner_work, 31)
                .at(done)
                .complete_collective(8 * step, OTF2_COLLECTIVE_OP_ALLREDUCE)
                .leave(done);
            return;
        default:
            if (partner(rank) == rank)
                return;
            if (sends(step, rank))
                thread.enter("MPI_Send", now, 40).send(partner(rank), 0, 64).leave(done);
            else
                thread.enter("MPI_Recv", now, 41)
                    .at(done)
                    .receive(partner(rank), 0, 64)
                    .leave(done);
        }
    }

    const Pattern &pattern_;
    int ranks_;
    int columns_;
    std::size_t steps_;
    std::vector<Time> begins_;
    std::vector<Time> latest_;
};

int generate(const std::vector<std::string> &words)
{
    const std::vector<Pattern> patterns = {
        {"halo", {Phase::halo, Phase::allreduce}, 40},
        {"ring", {Phase::halo}, 36},
        {"allreduce", {Phase::allreduce}, 4},
        {"iallreduce", {Phase::iallreduce}, 6},
        {"pingpong", {Phase::ping, Phase::pong}, 6},
        {"marks", {Phase::halo, Phase::allreduce}, 41, Extra::marks},
        {"threads", {Phase::halo, Phase::allreduce}, 54, Extra::threads},
        {"samples", {Phase::halo, Phase::allreduce}, 40, Extra::samples},
        {"stacks", {Phase::halo, Phase::allreduce}, 40, Extra::stacks},
    };
    const auto pattern =
        words.size() == 4 ? std::ranges::find(patterns, words[0], &Pattern::name) : patterns.end();
    const int ranks = pattern != patterns.end() ? std::stoi(words[1]) : 0;
    if (ranks < 1 || std::filesystem::exists(words[3] + "/traces")) {
        std::fputs("usage: generate_trace "
                   "halo|ring|allreduce|iallreduce|pingpong|marks|threads|samples|stacks RANKS "
                   "EVENTS NEW_FOLDER\n",
                   stderr);
        return 2;
    }
    const Program program(*pattern, ranks, std::stoull(words[2]));
    tlog::bench::TraceWriter trace(words[3], ranks);
    for (int rank = 0; rank < ranks; ++rank) {
        program.write(rank, trace.thread(rank));
        trace.close_thread(rank);
        if (pattern->extra == Extra::threads) {
            program.write_worker(rank, trace.thread(rank, 1));
            trace.close_thread(rank, 1);
        }
        trace.set_property(rank, "tlog:clock_error", 0);
    }
    std::puts(std::to_string(trace.finish()).c_str());
    return 0;
}

} // namespace

int main(int argc, char **argv)
{
    try {
        return generate({argv + 1, argv + argc});
    } catch (const std::exception &error) {
        std::fprintf(stderr, "generate_trace: %s\n", error.what());
        return 1;
    }
}
