// Where tlog's own options end, and the program's command line begins.
#pragma once

#include "cli/command.h"

namespace tlog::cli
{

// The executable that a name without a slash stands for, or nothing.
std::string find_on_path(const std::string &name);

// Returns the words for the parser, which must not see the program's arguments: the command, its
// options and the program's name. Points `program` at that name in `argv`.
std::vector<std::string> split_off_program(const Command &command, char **argv, char **&program);

} // namespace tlog::cli
