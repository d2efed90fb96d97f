// The options that say which code is the user's own.
#pragma once

#include "analysis/names/labels.h"
#include "cli/command.h"

namespace tlog::cli
{

std::vector<Option> with_naming_options(std::vector<Option> options);

// --all, where a command has it, asks for whole names. Throws UsageError.
Naming parse_naming(const Arguments &arguments);

} // namespace tlog::cli
