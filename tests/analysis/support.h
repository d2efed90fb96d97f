// Builds small traces, and reads figures from them in whole nanoseconds.
#pragma once

#include "analysis/load.h"
#include "analysis/measure/causes.h"
#include "analysis/measure/summary.h"
#include "analysis/model/lookup.h"
#include "bench/trace_writer.h"

#include <doctest/doctest.h>

namespace tlog::test
{

using bench::ThreadWriter;

class Folder
{
public:
    Folder();
    Folder(const Folder &) = delete;
    Folder &operator=(const Folder &) = delete;
    ~Folder();

    std::string operator/(const std::string &name) const { return path + "/" + name; }

    std::string path;
};

// A trace in a folder of its own.
class Scene : public Folder, public bench::TraceWriter
{
public:
    explicit Scene(int ranks, const std::string &state = "finished")
        : TraceWriter(path, ranks, state)
    {
    }

    ThreadWriter &operator[](int rank) { return thread(rank); }
    void init(int rank, Time time = 0) { thread(rank).enter("MPI_Init", time).leave(time); }
    void finalize(int rank, Time time) { thread(rank).enter("MPI_Finalize", time).leave(time); }
    void send(int rank, int peer, Interval call, std::uint32_t line = 0, int tag = 0);
    void receive(int rank, int peer, Interval call, std::uint32_t line = 0, int tag = 0);
    void barrier(int rank, Interval call, std::uint32_t line = 0);

    Trace load(); // also checks what must hold of every trace
};

// The parts of each rank's time add up, and so do the causes.
void check_invariants(const Trace &trace, const Selection &selection = {});
// 2, 3 and 7 processes find the same figures as one, to the last bit.
void check_on_several_processes(const std::string &path);

Time ns(double time_s);
Time time_in(const Trace &trace, RankId rank, State state, const Selection &selection = {});
Time waiting(const Trace &trace, RankId rank, WaitKind kind);
ProfileRow row_of(const Trace &trace, const std::string &function, const Selection &selection = {});
bool warns(const Trace &trace, const std::string &words);
std::string error_of(const std::string &path); // empty if it loads

std::string read_file(const std::string &path);
void write_file(const std::string &path, const std::string &bytes);

// The same numbers with every C++ library.
class Random
{
public:
    explicit Random(std::uint64_t seed) : state_(seed) {}

    int below(std::size_t limit)
    {
        state_ = state_ * 6364136223846793005U + 1442695040888963407U;
        return static_cast<int>((state_ >> 33) % limit);
    }

private:
    std::uint64_t state_;
};

} // namespace tlog::test
