#include "analysis/model/lookup.h"

#include <array>

namespace tlog
{
namespace
{

struct CounterText {
    const char *name;
    const char *meaning;
};

constexpr CounterText counter_texts[] = {
    {"unreadable_files", "files are missing or cannot be read"},
    {"truncated_files", "files are truncated or corrupt"},
    {"unknown_records", "records are of an unknown kind"},
    {"undefined_references", "references lead to nothing that the trace defines"},
    {"repeated_definitions", "definitions are repeated"},
    {"unbalanced_leaves", "regions end in the wrong order, or without a beginning"},
    {"regions_never_left", "regions are never left"},
    {"nested_calls", "MPI calls lie inside another, and count as part of it"},
    {"records_outside_calls", "operations start or end outside any recorded call"},
    {"collectives_never_ended", "collectives begin and never end"},
    {"requests_never_started", "requests end without a recorded start"},
    {"requests_never_completed", "requests have no recorded end"},
    {"cancelled_requests", "requests were cancelled"},
    {"released_requests", "requests were freed while active"},
    {"skipped_operations", "operations passed while recording was paused"},
    {"unmatched_sends", "sends have no receive"},
    {"unmatched_receives", "receives have no send"},
    {"incomplete_collectives", "collectives lack a member"},
    {"mismatched_collectives", "collectives differ in kind or root among their members"},
    {"times_out_of_order", "events are earlier than the one before"},
    {"messages_before_send", "messages or collectives ended before their partner began"},
    {"messages_still_before_send", "messages or collectives still end before their partner begins"},
    {"ignored_metrics", "metric records, such as of hardware counters, are left out"},
};
static_assert(std::size(counter_texts) == counter_count);

} // namespace

const char *name_of(Counter counter)
{
    return counter_texts[static_cast<std::size_t>(counter)].name;
}

const char *meaning_of(Counter counter)
{
    return counter_texts[static_cast<std::size_t>(counter)].meaning;
}

Counters &Counters::operator+=(const Counters &other)
{
    for (std::size_t index = 0; index < counter_count; ++index)
        values[index] += other.values[index];
    return *this;
}

const char *name_of(State state)
{
    constexpr const char *names[] = {"computing", "waiting", "transfer", "io",     "polling",
                                     "idle",      "paused",  "tracer",   "outside"};
    static_assert(std::size(names) == static_cast<std::size_t>(State::outside) + 1);
    return names[static_cast<std::size_t>(state)];
}

const char *name_of(WaitKind kind)
{
    constexpr const char *names[] = {
        "all_members", "late_root",   "late_member",   "scan",
        "neighbor",    "late_sender", "late_receiver", "late_receiver_inferred",
        "no_progress"};
    static_assert(std::size(names) == static_cast<std::size_t>(WaitKind::no_progress) + 1);
    return names[static_cast<std::size_t>(kind)];
}

const char *name_of(OperationKind kind)
{
    constexpr const char *names[] = {"send", "receive", "collective", "put",
                                     "get",  "atomic",  "read",       "write"};
    static_assert(std::size(names) == static_cast<std::size_t>(OperationKind::write) + 1);
    return names[static_cast<std::size_t>(kind)];
}

const char *name_of(CollectiveKind kind)
{
    constexpr const char *names[] = {"barrier",
                                     "broadcast",
                                     "gather",
                                     "gatherv",
                                     "scatter",
                                     "scatterv",
                                     "allgather",
                                     "allgatherv",
                                     "alltoall",
                                     "alltoallv",
                                     "alltoallw",
                                     "allreduce",
                                     "reduce",
                                     "reduce_scatter",
                                     "scan",
                                     "exscan",
                                     "reduce_scatter_block",
                                     "create_handle",
                                     "destroy_handle",
                                     "fence",
                                     "unknown"};
    static_assert(std::size(names) == static_cast<std::size_t>(CollectiveKind::unknown) + 1);
    return names[static_cast<std::size_t>(kind)];
}

const char *name_of(NoLine reason)
{
    constexpr std::array<const char *, no_line_count> names = {
        "", "no_debug_info", "stripped", "file_changed", "file_gone", "no_file", "c_library"};
    return names.at(static_cast<std::size_t>(reason));
}

const char *name_of(RunState state)
{
    constexpr const char *names[] = {"finished", "killed", "running", "partial"};
    static_assert(std::size(names) == static_cast<std::size_t>(RunState::partial) + 1);
    return names[static_cast<std::size_t>(state)];
}

} // namespace tlog
