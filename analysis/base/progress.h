// How long work reports, is cancelled, and fails.
#pragma once

#include <functional>
#include <stdexcept>

namespace tlog
{

// Gets a stage such as "Reading" and the fraction of the whole job; returns false to cancel.
// It may be called on any thread, but never on two at once.
using Progress = std::function<bool(const char *stage, double fraction)>;

// The input gives no result. what() names the file and the cause.
struct TraceError : std::runtime_error {
    using std::runtime_error::runtime_error;
};

struct Cancelled : std::runtime_error {
    Cancelled() : std::runtime_error("cancelled") {}
};

} // namespace tlog
