// Which files make up a trace, so that no output replaces one.
#pragma once

#include <string>

namespace tlog
{

// Whether `file` exists and, under whatever name or link, belongs to the trace that load_trace
// would find at `trace_path`. Other files in a run's folder do not.
bool is_file_of_trace(const std::string &file, const std::string &trace_path);

} // namespace tlog
