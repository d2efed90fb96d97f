// Which files make up a trace.
#pragma once

#include <string>

namespace tlog
{

// For a part of a trace, such as traces.def, traces/0.evt or raw/, the anchor or the run's folder
// that it belongs to. Any other path stays as it is.
std::string whole_trace_of(const std::string &path);

// Whether `file` exists and, under whatever name or link, belongs to the trace that load_trace
// would find at `trace_path`. Other files in a run's folder do not.
bool is_file_of_trace(const std::string &file, const std::string &trace_path);

} // namespace tlog
