#include "analysis/load.h"

#include "analysis/match/channels.h"
#include "analysis/match/clocks.h"
#include "analysis/measure/outages.h"
#include "analysis/measure/polls.h"
#include "analysis/measure/selection.h"
#include "analysis/measure/tracer_cost.h"
#include "analysis/measure/waits.h"
#include "analysis/model/cached.h"
#include "analysis/model/shards.h"
#include "analysis/names/rename.h"
#include "analysis/overlap/reference_file.h"
#include "analysis/overlap/references.h"
#include "analysis/read/read_trace.h"
#include "analysis/read/run_info.h"
#include "analysis/read/totals.h"
#include "analysis/read/trace_digest.h"
#include "analysis/read/trace_files.h"
#include "analysis/wording/wording.h"

#include <fmt/core.h>

#include <sys/resource.h>

#include <algorithm>
#include <filesystem>

namespace tlog
{
namespace
{

void warn_of_state(Trace &trace)
{
    const char *warning = nullptr;
    if (trace.state == RunState::killed)
        warning = "The job ended before MPI_Finalize; the figures cover what ran until then.";
    else if (trace.state == RunState::running)
        warning = "The job is still running; the figures cover what has run so far.";
    else if (trace.state == RunState::partial)
        warning = "The trace holds only a part of the run.";
    else if (!trace.open_calls.empty())
        warning = "The trace ends inside an MPI call.";
    if (warning)
        trace.warnings.insert(trace.warnings.begin(), warning);
}

void warn_of_early_end(Trace &trace)
{
    if (const RankId rank = first_cut_short(trace, {}); misses_part_of(trace, rank, trace.active))
        trace.warnings.push_back(fmt::format(
            "Rank {} is recorded only up to {}, so the ranks cannot be compared after that time.",
            rank, wording::duration(seconds(trace.ranks[rank].active.end))));
}

void warn_of_counters(Trace &trace)
{
    const auto warn = [&](Counter counter, const char *one, const char *consequence) {
        if (const std::uint64_t count = trace.counters[counter]; count > 0)
            trace.warnings.push_back(fmt::format(
                "{} {}{}.", count, count == 1 ? one : meaning_of(counter), consequence));
    };
    constexpr const char *hides_waiting = "; some waiting may show as transfer";
    warn(Counter::unknown_records, "record is of an unknown kind", "; such records are skipped");
    warn(Counter::undefined_references, "reference leads to nothing that the trace defines",
         "; the trace may be corrupt");
    warn(Counter::unbalanced_leaves, "region ends in the wrong order, or without a beginning", "");
    if (!trace.totals || !trace.totals->lacks_channels) {
        warn(Counter::unmatched_sends, "send has no receive", hides_waiting);
        warn(Counter::unmatched_receives, "receive has no send", hides_waiting);
    }
    warn(Counter::mismatched_collectives, "collective differs in kind or root among its members",
         hides_waiting);
    warn(Counter::collectives_never_ended, "collective begins and never ends", hides_waiting);
    warn(Counter::requests_never_started, "request ends without a recorded start", hides_waiting);
    warn(Counter::messages_still_before_send, "operation still ends before its partner begins",
         "; some waiting is unknown");
    warn(Counter::ignored_metrics, "metric record, such as of a hardware counter, is left out",
         "; no figure depends on them");
    // A job that was cut short explains these.
    if (trace.state == RunState::finished) {
        warn(Counter::regions_never_left, "region is never left",
             "; such a region lasts to the end of its thread");
        warn(Counter::incomplete_collectives, "collective lacks a member", hides_waiting);
        warn(Counter::requests_never_completed, "request has no recorded end", hides_waiting);
    }
}

void analyse(std::unique_ptr<Source> source, double reached, const Progress &progress, Trace &trace)
{
    const auto report = [&](const char *stage, double fraction) {
        reached = std::max(reached, fraction);
        return !progress || progress(stage, reached);
    };
    const auto begin = [&](const char *stage, double fraction) {
        if (!report(stage, fraction))
            throw Cancelled();
    };

    const double opened = reached;
    std::vector<RankChannels> channels =
        read_ranks(*source, trace, [&](const char *stage, double fraction) {
            return report(stage, opened + (0.8 - opened) * fraction);
        });
    source.reset();
    place_totals(trace);

    begin("Matching", 0.8);
    order_operations(trace, channels);
    match_messages(trace, channels);
    match_probes(trace, channels);
    match_collectives(trace, channels);
    store_matches(trace, std::move(channels));
    share_shards(trace);
    find_span(trace); // now of all processes' ranks
    begin("Checking the clocks", 0.88);
    repair_clocks(trace);
    begin("Measuring waits", 0.92);
    place_outages(trace);
    classify_poll_gaps(trace);
    share_shards(trace);
    measure_late_arrivals(trace);
    load_reference_file(trace);
    measure_missing_progress(trace, [&](ThreadId thread) { return call_reference(trace, thread); });
    share_shards(trace);

    // Our own converter writes no undefined references, so they mean damage.
    if (trace.format == Format::tlog &&
        trace.counters[Counter::undefined_references] + trace.counters[Counter::unknown_records] >
            0)
        trace.complete = false;
    if (!trace.open_calls.empty())
        trace.complete = false;
    describe_ranks(trace);
    warn_of_state(trace);
    warn_of_early_end(trace);
    warn_of_counters(trace);
    warn_of_tracer_cost(trace);
    begin("Measuring waits", 1);
}

// A file that could not be read this time may be readable the next.
bool is_lasting(const Trace &trace)
{
    const auto names_references = [](const std::string &warning) {
        return warning.find(TLOG_REFERENCES_FILE) != std::string::npos;
    };
    return trace.state != RunState::running &&
           (trace.complete || trace.state != RunState::finished) &&
           trace.counters[Counter::unreadable_files] == 0 &&
           trace.counters[Counter::truncated_files] == 0 &&
           std::ranges::none_of(trace.warnings, names_references);
}

// The same trace may have lain elsewhere, or have been named otherwise.
Take replacing(Trace &trace, const std::string &path)
{
    return [&trace, &path](std::string_view bytes, Store *store) {
        auto kept = unpack<Trace>(bytes, store);
        const auto names_a_file = [&](const std::string &warning) {
            const std::string name = kept.folder == "."           ? kept.path
                                     : kept.folder.ends_with('/') ? kept.folder
                                                                  : kept.folder + '/';
            return warning.find(name) != std::string::npos;
        };
        if (kept.path != path && std::ranges::any_of(kept.warnings, names_a_file))
            return false;
        const std::filesystem::path file = path;
        kept.path = path;
        kept.folder = is_directory(file)       ? path
                      : file.has_parent_path() ? file.parent_path().string()
                                               : ".";
        kept.processes = trace.processes;
        kept.shards = trace.shards;
        trace = std::move(kept);
        return true;
    };
}

// Returns the trace's key, or an empty one if it cannot be kept.
std::string recall_or_analyse(const std::string &path, const Progress &progress, Trace &trace)
{
    double reached = 0;
    const Progress hashing = [&](const char *stage, double) {
        return !progress || progress(stage, reached);
    };
    TraceDigest digest(path, trace);
    std::string key = digest.may_be_known() ? digest.key(hashing) : "";
    if (!key.empty() && recall_bytes(trace, key, replacing(trace, path))) {
        digest.note_in_cache();
        return key;
    }
    if (!hashing("Opening", 0))
        throw Cancelled();
    auto source = open_source(path, trace, [&](const char *stage, double fraction) {
        reached = std::max(reached, 0.4 * fraction);
        return hashing(stage, 0);
    });
    const bool is_snapshot = !source->snapshot().empty();
    if (is_snapshot) {
        key = trace.state == RunState::running ? ""
                                               : snapshot_key(source->snapshot(), trace, hashing);
        if (!key.empty() && recall_bytes(trace, key, replacing(trace, path)))
            return key;
    } else {
        source->on_reading = [&](const std::string &name, const File &file) {
            digest.add(name, file);
        };
    }

    analyse(std::move(source), reached, progress, trace);
    reached = 1;
    if (!is_snapshot && is_lasting(trace))
        key = digest.key(hashing);
    if (key.empty() || !is_lasting(trace))
        return {};
    // The cache's columns take the place of ours, so a copy that had to be made frees those.
    const auto pack_trace = [&](Store *store) { return pack(trace, store); };
    const std::uint64_t lacking = remember_bytes(trace, key, pack_trace, replacing(trace, path));
    note_lack_of_room(trace, lacking);
    if (!is_snapshot && lacking == 0)
        digest.note_in_cache();
    return key;
}

} // namespace

Trace load_trace(const std::string &path, const Progress &progress, const Naming &naming,
                 std::shared_ptr<Processes> processes)
{
    Trace trace;
    trace.processes = std::move(processes);
    try {
        trace.shards->key = recall_or_analyse(whole_trace_of(path), progress, trace);
        rename_code(trace, naming);
    } catch (const std::bad_alloc &) {
        const std::size_t threads = trace.threads.size();
        trace = {};
        throw TraceError(fmt::format("{}: {}", path, no_memory_message(threads)));
    }
    return trace;
}

std::string no_memory_message(std::size_t threads)
{
    // A rough estimate, from what bench/large_traces.py measures.
    constexpr double fixed = 128 << 20, each_thread = 4 << 10;
    double needed = fixed + each_thread * static_cast<double>(threads);
    std::string remedy = "use a host or a job with more memory";
    for (const auto &[resource, flag] : {std::pair(RLIMIT_AS, 'v'), std::pair(RLIMIT_DATA, 'd')}) {
        if (rlimit limit = {};
            getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY) {
            const auto allowed = static_cast<double>(limit.rlim_cur);
            needed = std::max(needed, 2 * allowed);
            remedy = fmt::format("raise the limit of 'ulimit -{}', which is {}", flag,
                                 wording::size(allowed));
        }
    }
    return fmt::format("the analysis needs more memory than there is, probably {}; {}",
                       wording::size(needed), remedy);
}

} // namespace tlog
