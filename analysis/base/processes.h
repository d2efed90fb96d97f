// The processes that analyse one trace together, and how they talk.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

namespace tlog
{

// This class is one process alone, whose threads share all; `tlog report --mpi` derives the other
// implementation. Only one thread of a process talks.
class Processes
{
public:
    // Messages of one kind from one sender arrive in order.
    enum class Kind {
        addressed, // received from a named sender
        bulk,      // received from any
    };
    static constexpr std::size_t anyone = -1;

    virtual ~Processes() = default;

    virtual std::size_t index() const { return 0; }
    virtual std::size_t count() const { return 1; }
    bool is_alone() const { return count() == 1; }

    // To another process. Only an addressed message may wait for its receiver.
    virtual void send(std::size_t to, Kind kind, std::string_view bytes);
    // Before long work, during which bulk messages might not move.
    virtual void wait_for_sends() {}
    virtual std::string receive(std::size_t from, Kind kind);

    // The rest is collective: all processes call it, in the same order.

    std::string broadcast(std::string bytes, std::size_t root = 0);
    // Gives all the same result. merge(lower, higher) gets the bytes of two neighbouring ranges of
    // processes.
    std::string all_reduce(std::string bytes,
                           const std::function<void(std::string &, const std::string &)> &merge);
    // The bytes of all processes, in their order.
    std::string all_gather(std::string own);
    void barrier();
};

std::shared_ptr<Processes> one_process();

} // namespace tlog
