// When an exchange's transfers could begin.
#pragma once

#include "analysis/overlap/groups.h"

#include <map>

namespace tlog
{

// Every MPI library sends this much without waiting for the receiver.
constexpr std::uint64_t surely_eager_bytes = 1024;

struct Span {
    Time start = 0;       // the entry of the first starting call
    Time own_arrival = 0; // and of the last
    Time first_ready = 0; // from here on one of its transfers could move
    Interval all_ready;   // from here on all could; up to the completion
};

// Without the peers: `first_ready` and the beginning of `all_ready` are this rank's arrival.
Span own_span(const Trace &trace, const Thread &thread, const Group &group);

class Spans
{
public:
    Spans(const Trace &trace, ThreadId thread);

    Span of(const Group &group);

private:
    Time arrival(OperationRef operation, Time end) const;
    Time partner_arrival(const Operation &message, Time end) const;
    Time members_arrival(const Operation &operation, Time end);
    const std::vector<std::uint32_t> &needed_members(const Operation &operation);

    const Trace &trace_;
    const Thread &thread_;
    const Rank &rank_;
    // By communicator, root and CollectiveDetail: indices in the communicator.
    std::map<std::array<std::int64_t, 3>, std::vector<std::uint32_t>> needed_;
};

} // namespace tlog
