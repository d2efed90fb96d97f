#pragma once

#include "cli/command.h"

namespace tlog::cli
{

// Gives a command that analyses traces the cache, and its options.
Command with_cache(Command command);

Command cache_command();

} // namespace tlog::cli
