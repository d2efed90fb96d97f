// What a replay infers about the MPI library and the program, whatever it then changes.
#pragma once

#include "analysis/match/channels.h"
#include "analysis/model/lookup.h"

namespace tlog
{

// Back-to-back failed polls and the test or probe that ends them: one call that waits.
struct Spin {
    CallId first;
    CallId last;
};

class Protocol
{
public:
    explicit Protocol(const Trace &trace);

    // The largest standard send that ended before its receive was posted, and at least 4 KiB.
    std::uint64_t eager_limit() const { return eager_limit_; }
    // Whether a matched send cannot end before its receive is posted.
    bool is_rendezvous(const Rank &rank, const Operation &send, std::uint64_t eager_limit) const;

    const Column<Spin> &spins(ThreadId thread) const { return spins_[thread]; }
    Time entry_of(CallRef call) const; // for a call in a spin, that of the spin
    // Whether every member is in the trace, with its arrival.
    bool knows_all_arrivals(std::uint32_t collective) const;
    std::uint32_t member_of(CommId comm, RankId rank) const { return members_.of(comm, rank); }

private:
    const Trace &trace_;
    MemberIndex members_;
    std::uint64_t eager_limit_ = 4096;
    std::vector<Column<Spin>> spins_;
    Column<std::uint32_t> with_unknown_arrival_; // collectives, sorted
};

// Whether both sides of a message are known to have started where the trace says.
inline bool is_paired(const Trace &trace, const Operation &message)
{
    return message.match != none && !message.has(operation_start_unknown) &&
           !operation_of(trace, partner_of(message)).has(operation_start_unknown);
}

} // namespace tlog
