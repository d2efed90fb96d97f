// The kinds of finding, and what other code needs to know of each.
#pragma once

#include <cstddef>
#include <cstdint>

namespace tlog
{

enum FindingTrait : std::uint8_t {
    finding_hang = 1,         // why a run did not end; it outweighs any cost
    finding_hang_symptom = 2, // a hang looks like it, so it is dropped where a rank hangs
    finding_blames_rank = 4,  // its cost is waiting that a late rank causes
};

// The name, which JSON shows and which is stable, and the traits. The order means nothing.
#define TLOG_FINDING_KINDS(X)                                                                      \
    X(slow_rank, finding_blames_rank)                                                              \
    X(moving_imbalance, finding_blames_rank)                                                       \
    X(shared_cores, 0)                                                                             \
    X(preempted, 0)                                                                                \
    X(slow_call, finding_blames_rank | finding_hang_symptom)                                       \
    X(late_rank, finding_blames_rank | finding_hang_symptom)                                       \
    X(no_progress, 0)                                                                              \
    X(no_overlap, 0)                                                                               \
    X(empty_window, 0)                                                                             \
    X(mergeable_collectives, 0)                                                                    \
    X(small_messages, 0)                                                                           \
    X(polling, finding_hang_symptom)                                                               \
    X(latency_bound, 0)                                                                            \
    X(thread_imbalance, 0)                                                                         \
    X(idle_threads, 0)                                                                             \
    X(deadlock, finding_hang)                                                                      \
    X(missing_rank, finding_hang)                                                                  \
    X(missing_partner, finding_hang)                                                               \
    X(envelope_mismatch, finding_hang)                                                             \
    X(collective_mismatch, finding_hang)

enum class FindingKind : std::uint8_t {
#define TLOG_ROW(name, traits) name,
    TLOG_FINDING_KINDS(TLOG_ROW)
#undef TLOG_ROW
};

struct FindingKindRow {
    const char *name;
    unsigned traits;
};

inline constexpr FindingKindRow finding_kinds[] = {
#define TLOG_ROW(name, traits) {#name, (traits)},
    TLOG_FINDING_KINDS(TLOG_ROW)
#undef TLOG_ROW
};

constexpr const char *name_of(FindingKind kind)
{
    return finding_kinds[static_cast<std::size_t>(kind)].name;
}

constexpr bool has_trait(FindingKind kind, FindingTrait trait)
{
    return (finding_kinds[static_cast<std::size_t>(kind)].traits & trait) != 0;
}

constexpr bool is_hang(FindingKind kind)
{
    return has_trait(kind, finding_hang);
}

} // namespace tlog
