#include "analysis/findings/finding.h"

#include <array>

namespace tlog
{

const char *name_of(FindingKind kind)
{
    constexpr std::array names = {"slow_rank",          "moving_imbalance", "shared_cores",
                                  "slow_call",          "late_rank",        "no_progress",
                                  "no_overlap",         "empty_window",     "mergeable_collectives",
                                  "small_messages",     "polling",          "latency_bound",
                                  "thread_imbalance",   "idle_threads",     "deadlock",
                                  "missing_rank",       "missing_partner",  "envelope_mismatch",
                                  "collective_mismatch"};
    static_assert(names.size() == static_cast<std::size_t>(FindingKind::collective_mismatch) + 1);
    return names[static_cast<std::size_t>(kind)];
}

} // namespace tlog
