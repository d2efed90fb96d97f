// Keeps a command from writing over what it reads. These throw UsageError.
#pragma once

#include "cli/command.h"

namespace tlog::cli
{

// `output` is a path as Output takes it.
void protect_trace(const std::string &trace, const std::optional<std::string> &output);

// Guards the traces that the operands name, and a --network file, against --output and --svg.
void protect_inputs(const Arguments &arguments);

} // namespace tlog::cli
