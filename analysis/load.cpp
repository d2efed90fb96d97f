#include "analysis/load.h"

#include "analysis/match/channels.h"
#include "analysis/match/clocks.h"
#include "analysis/measure/outages.h"
#include "analysis/measure/polls.h"
#include "analysis/measure/tracer_cost.h"
#include "analysis/measure/waits.h"
#include "analysis/overlap/reference_file.h"
#include "analysis/overlap/references.h"
#include "analysis/read/read_trace.h"

#include <fmt/core.h>

#include <algorithm>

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
    warn(Counter::unmatched_sends, "send has no receive", hides_waiting);
    warn(Counter::unmatched_receives, "receive has no send", hides_waiting);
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

Trace load(const std::string &path, const Progress &progress, const Naming &naming)
{
    double reached = 0;
    const auto report = [&](const char *stage, double fraction) {
        reached = std::max(reached, fraction);
        return !progress || progress(stage, reached);
    };
    const auto begin = [&](const char *stage, double fraction) {
        if (!report(stage, fraction))
            throw Cancelled();
    };

    Trace trace;
    begin("Opening", 0);
    auto source = open_source(path, trace, [&](const char *stage, double fraction) {
        return report(stage, 0.4 * fraction);
    });
    const double opened = reached;
    std::vector<RankChannels> channels =
        read_ranks(*source, trace, [&](const char *stage, double fraction) {
            return report(stage, opened + (0.8 - opened) * fraction);
        });
    source.reset();
    name_code(trace, naming);

    begin("Matching", 0.8);
    order_operations(trace, channels);
    match_messages(trace, channels);
    match_probes(trace, channels);
    match_collectives(trace, channels);
    channels = std::vector<RankChannels>();
    begin("Checking the clocks", 0.88);
    repair_clocks(trace);
    begin("Measuring waits", 0.92);
    place_outages(trace);
    classify_poll_gaps(trace);
    measure_late_arrivals(trace);
    load_reference_file(trace);
    measure_missing_progress(trace, call_reference(trace));

    // Our own converter leaves no loose references, so they mean damage.
    if (trace.format == Format::tlog &&
        trace.counters[Counter::undefined_references] + trace.counters[Counter::unknown_records] >
            0)
        trace.complete = false;
    if (!trace.open_calls.empty())
        trace.complete = false;
    warn_of_state(trace);
    warn_of_counters(trace);
    warn_of_tracer_cost(trace);
    begin("Measuring waits", 1);
    return trace;
}

} // namespace

Trace load_trace(const std::string &path, const Progress &progress, const Naming &naming)
{
    try {
        return load(path, progress, naming);
    } catch (const std::bad_alloc &) {
        throw TraceError(fmt::format("{} needs more memory than there is", path));
    }
}

} // namespace tlog
