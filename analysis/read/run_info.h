// Fills Trace::run.
#pragma once

#include "analysis/model/trace.h"

#include <functional>

namespace tlog
{

// Takes one pair of libtrace/format/description.h. A command belongs to the last of `run.commands`.
void add_description(RunInfo &run, const std::string &name, std::string value);

// For other tools' traces. words_of(rank) gives its program and arguments, or nothing.
void add_commands(RunInfo &run, std::uint32_t ranks,
                  const std::function<std::vector<std::string>(std::uint32_t)> &words_of);

// Adds what follows from the ranks: their number, threads, hosts and binding.
void describe_ranks(Trace &trace);

} // namespace tlog
