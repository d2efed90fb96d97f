// What a call must wait for in a replay, and how long it takes after that.
#pragma once

#include "analysis/replay/costs.h"

#include <span>

namespace tlog
{

// The entries and exits of a thread's calls, in their order.
using Moment = std::size_t;

constexpr Moment entry_moment(CallId call)
{
    return 2 * Moment{call};
}

constexpr Moment exit_moment(CallId call)
{
    return entry_moment(call) + 1;
}

// A call ends no sooner than `delay` after each of its needs is met.
struct Dependency {
    enum Kind : std::uint8_t {
        moment,      // `index` of the thread `owner`
        all_members, // of the collective `owner` have arrived
        packets,     // of the operation `index` of the rank `owner` are through
    };

    Kind kind;
    std::uint32_t owner;
    std::size_t index;
    Time delay;
};

// One call, or one spin.
struct Step {
    CallRef call;
    Interval recorded;
    bool starts_operations = false;
    std::span<const OperationId> completions;
    OperationId probed = none;   // the receive of the message that it found
    const Wait *stall = nullptr; // for want of progress
};

class Needs
{
public:
    Needs(const Trace &trace, const Protocol &protocol, const WhatIf &what_if);

    // Appends the step's needs, and returns the least time that it takes from its own entry.
    Time gather(const Step &step, std::vector<Dependency> &needs);

    bool is_rendezvous(RankId rank, const Operation &message) const;
    bool travels_as_packets(const Operation &operation) const;

private:
    void add_moment(CallRef call, Time delay);
    void add_arrival(OperationRef operation, Time delay);
    void add_operation(OperationId id);
    Time add_message(const Operation &message);
    Time add_collective(const Operation &operation);
    void add_members(const Collective &collective, std::uint32_t begin, std::uint32_t end,
                     Time delay);
    bool keeps_recorded_cost() const;

    const Trace &trace_;
    const Protocol &protocol_;
    const WhatIf &what_if_;
    Costs costs_;
    std::uint64_t eager_limit_;

    // Of the step at hand:
    const Step *step_ = nullptr;
    std::vector<Dependency> *needs_ = nullptr;
    RankId rank_ = 0;
    Time ready_ = 0; // when its last need was met in the recorded run
    Time own_cost_ = 0;
    Time longest_cost_ = 0;
    bool in_background_ = false;
    bool is_opaque_ = false; // it has an operation that no model of a network covers
};

} // namespace tlog
