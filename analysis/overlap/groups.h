// Sorts a thread's operations into exchanges.
#pragma once

#include "analysis/model/trace.h"
#include "libtrace/format/signature.h"

#include <deque>

namespace tlog
{

struct Group {
    std::vector<const Operation *> operations;
    CallId first_ending_call = none;
    CallId last_ending_call = none;
    Time between_ending_calls = 0;
};

// A non-blocking or persistent send, receive or collective that ran to its end.
bool is_exchanged(const Trace &trace, const Rank &rank, const Operation &operation);

std::uint64_t signature_term(const Trace &trace, RankId rank, const Operation &operation);
std::uint64_t signature_of(const Trace &trace, RankId rank, const Group &group);

// Yields the exchanges in the order of their ends, but for those that a pause cut in two.
class Groups
{
public:
    Groups(const Trace &trace, ThreadId thread);

    bool next();
    const Group &operator*() const { return group_; }
    const Group *operator->() const { return &group_; }

private:
    void gather();
    bool continues(const Operation &operation);
    void remember_send(const Operation &operation);
    void take_answers();
    tlog_envelope envelope_of(const Operation &operation) const;

    const Trace &trace_;
    const Thread &thread_;
    const Rank &rank_;
    std::size_t position_ = 0; // in Thread::completions
    Group group_;
    std::deque<const Operation *> recent_sends_;
};

} // namespace tlog
