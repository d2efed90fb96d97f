// The events of a predicted run.
#pragma once

#include "analysis/replay/replay.h"
#include "analysis/replay/write_definitions.h"
#include "libtrace/convert/events.h"

namespace tlog
{

void write_events(const Trace &trace, const Replay &replay, const MemberIndex &members,
                  ThreadId thread, NewDefinitions &ids, struct events &file);

} // namespace tlog
