// A count for every kind of lost or odd data.
#pragma once

#include <array>
#include <cstdint>

namespace tlog
{

enum class Counter : std::uint8_t {
    unreadable_files,
    truncated_files,
    unknown_records,
    undefined_references,
    repeated_definitions,
    unbalanced_leaves,
    regions_never_left,
    nested_calls,
    records_outside_calls,
    collectives_never_ended,
    requests_never_started,
    requests_never_completed,
    cancelled_requests,
    released_requests,
    skipped_operations,
    unmatched_sends,
    unmatched_receives,
    incomplete_collectives,
    mismatched_collectives,
    times_out_of_order,
    messages_before_send,
    messages_still_before_send,
    ignored_metrics,
    count,
};
constexpr std::size_t counter_count = static_cast<std::size_t>(Counter::count);

const char *name_of(Counter counter);    // "unmatched_sends": stable, for JSON
const char *meaning_of(Counter counter); // a phrase that follows the count

struct Counters {
    std::array<std::uint64_t, counter_count> values{};

    std::uint64_t &operator[](Counter counter) { return values[static_cast<std::size_t>(counter)]; }
    std::uint64_t operator[](Counter counter) const
    {
        return values[static_cast<std::size_t>(counter)];
    }
    Counters &operator+=(const Counters &other);
};

} // namespace tlog
