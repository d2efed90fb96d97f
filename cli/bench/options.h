// The options that both benchmarks take, and the parsing of their values. All throw UsageError.
#pragma once

#include "cli/command.h"

#include <cstdint>

namespace tlog::cli::bench
{

std::vector<Option> with_bench_options(std::vector<Option> options);

// A whole number; it may end in K, M or G, which are powers of 1,024.
std::int64_t parse_count(const std::string &option, const std::string &text, std::int64_t least,
                         std::int64_t most);
std::int64_t count_option(const Arguments &arguments, const std::string &option,
                          std::int64_t fallback, std::int64_t least, std::int64_t most);

// The distinct words of a list with commas, in lower case.
std::vector<std::string> list_option(const Arguments &arguments, const std::string &option,
                                     const std::string &fallback);
void require_one_of(const std::string &option, const std::string &word,
                    const std::vector<std::string> &choices);

int repetitions_option(const Arguments &arguments);

Command overlap_command();
Command network_command();

} // namespace tlog::cli::bench
