// The events of a predicted run, and the ids that they share with its definitions.
#pragma once

#include "analysis/replay/replay.h"

#include <otf2/otf2.h>

namespace tlog
{

// Functions, sites, texts and communicators keep their ids. Window n lies on communicator n.
// These regions follow Trace::functions.
enum class AddedRegion : std::uint8_t { wait, tracer, idle };

// For each operation's list of in-neighbours, the string that names them.
using InternString = std::function<OTF2_StringRef(const std::string &)>;

void check_writing(OTF2_ErrorCode code); // throws TraceError

// Returns the time of the last event.
Time write_events(const Trace &trace, const Replay &replay, const MemberIndex &members,
                  ThreadId thread, const InternString &intern, OTF2_EvtWriter *writer);

} // namespace tlog
