// Writes a predicted run as a trace.
#pragma once

#include "analysis/replay/replay.h"

namespace tlog
{

// Throws TraceError if the folder holds anything: an earlier run is never overwritten.
void check_is_vacant(const std::string &folder);

// Makes FOLDER/traces.otf2, as far as the replay came. The folder appears only once it is whole.
// Throws TraceError.
void write_prediction(const Trace &trace, const Replay &replay, const std::string &folder);

} // namespace tlog
