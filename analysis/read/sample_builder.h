// Builds a thread's samples and core readings. They are none of its own doing, so they leave its
// span as it is.
#pragma once

#include "analysis/model/thread.h"
#include "analysis/read/record.h"

namespace tlog
{

void take_sample_record(const Record &record, Thread &thread);
// After the thread's last record.
void finish_samples(Thread &thread);

} // namespace tlog
