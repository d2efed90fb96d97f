// The most that a trace may hold. Past these, it is refused.
#pragma once

#include <cstddef>

namespace tlog
{

constexpr std::size_t max_threads = 16'000'000; // of all ranks; Wait::cause has 24 bits
constexpr std::size_t max_threads_per_rank = 65'535;
constexpr std::size_t max_events_per_rank = 4'000'000'000; // ids have 32 bits
constexpr std::size_t max_nesting = 65'000;
constexpr std::size_t max_name_length = 65'536;
constexpr std::size_t max_communicator_members = 1'000'000'000; // summed over communicators

} // namespace tlog
