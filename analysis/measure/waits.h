// Fills Thread::waits. load_trace() runs both steps.
#pragma once

#include "analysis/model/trace.h"

#include <functional>

namespace tlog
{

// Every kind but "no progress".
void measure_late_arrivals(Trace &trace);

// What the operations that a thread's call completes would cost with nobody late, if that is known.
using CallReference = std::function<std::optional<Time>(CallId)>;

// A call lacks progress if the time from its last peer's arrival to a peer's next entry into MPI
// is at least `no_progress_floor`, and what follows that arrival outlasts `no_progress_factor`
// times its reference. Without a reference it must outlast `no_progress_threshold` plus the time
// of its bytes at `no_progress_bytes_per_s`.
constexpr Time no_progress_floor = 10'000;
constexpr Time no_progress_factor = 3;
constexpr Time no_progress_threshold = 100'000;
constexpr double no_progress_bytes_per_s = 1e9;

// While a reference is used, Thread::waits holds the late arrivals alone.
void measure_missing_progress(Trace &trace,
                              const std::function<CallReference(ThreadId)> &reference);

} // namespace tlog
