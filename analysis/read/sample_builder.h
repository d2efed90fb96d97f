// Builds a thread's samples and core readings. They are not the thread's own events, so they do not
// extend its span.
#pragma once

#include "analysis/model/thread.h"
#include "analysis/read/record.h"

namespace tlog
{

void take_sample_record(const Record &record, Thread &thread);
// After the thread's last record.
void finish_samples(Thread &thread);

} // namespace tlog
