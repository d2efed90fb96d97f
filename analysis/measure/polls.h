// What a thread does between two failed polls: it computes, spins or sleeps.
#pragma once

#include "analysis/model/trace.h"

namespace tlog
{

// Marks the runs of polls that have work in their gaps, and lets a poll that the thread sleeps
// after last until the next one. It needs Thread::outages, and comes before the waits are measured.
void classify_poll_gaps(Trace &trace);

} // namespace tlog
