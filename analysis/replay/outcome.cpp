#include "analysis/replay/outcome.h"

#include "analysis/measure/cores.h"

#include <algorithm>
#include <cmath>

namespace tlog
{
namespace
{

std::optional<double> error_of(const Replay &replay)
{
    if (replay.recorded == 0)
        return std::nullopt;
    return seconds(std::abs(replay.predicted - replay.recorded)) / seconds(replay.recorded);
}

bool changes_nothing(const WhatIf &what_if)
{
    return what_if.network == NetworkKind::recorded && !what_if.eager_limit && !what_if.balancing &&
           what_if.speedups.empty() && !what_if.full_progress && what_if.progress_place == none &&
           what_if.overlapped.empty() && what_if.free_calls.empty();
}

// Whether a notable part of the run is computing in the gaps of folded polls.
bool works_between_polls(const Trace &trace)
{
    constexpr double notable_share = 0.02;
    return std::ranges::any_of(trace.threads, [&](const Thread &thread) {
        const Calls &calls = thread.calls;
        Time work = 0;
        for (const Polls &polls : thread.polls)
            if ((calls.flags[polls.call] & call_between_work) != 0)
                work += calls.leave[polls.call] - calls.enter[polls.call] - polls.inside;
        return seconds(work) > notable_share * seconds(trace.active.length());
    });
}

std::vector<std::string> warnings_of(const Trace &trace, const WhatIf &what_if)
{
    std::vector<std::string> warnings = trace.warnings;
    const auto is_sampled = [](const Speedup &speedup) { return !speedup.scope.routines.empty(); };
    if ((what_if.balancing || std::ranges::any_of(what_if.speedups, is_sampled)) &&
        works_between_polls(trace))
        warnings.emplace_back("Some computing lies between failed polls that are under 2 us apart. "
                              "It is not balanced, and not sped up with its function.");
    if (find_crowded_host(trace))
        warnings.emplace_back("Threads outnumbered cores, so time without a core is replayed as "
                              "computing or transfer.");
    if (std::ranges::any_of(trace.threads, [](const Thread &thread) {
            return thread.number != 0 && thread.calls.size() > 0;
        }))
        warnings.emplace_back(
            "Several threads of a rank call MPI. The trace does not say when they "
            "wait for each other, so such waits keep their length.");
    if (std::ranges::any_of(trace.places, [&](const Place &place) {
            const std::string &name = trace.functions[place.function].name;
            return name == "MPI_Win_start" || name.starts_with("MPI_Win_lock");
        }))
        warnings.emplace_back("The trace does not say whom locks and one-sided epochs wait for, so "
                              "those calls keep their length.");
    return warnings;
}

} // namespace

Outcome what_happens(const Trace &trace, const WhatIf &what_if, const Progress &progress)
{
    if (!trace.has_calls)
        throw TraceError(trace.path + " records no MPI calls, so there is nothing to replay");
    const Protocol protocol(trace);
    Outcome outcome;
    outcome.changed = replay(trace, protocol, {}, progress);
    outcome.baseline = outcome.changed.predicted;
    outcome.recorded = outcome.changed.recorded;
    outcome.baseline_error = error_of(outcome.changed);
    const std::uint64_t calls = outcome.changed.calls;
    if (!changes_nothing(what_if)) {
        outcome.changed = {};
        if (what_if.network == NetworkKind::modelled)
            outcome.fitted = fit_line(trace, protocol);
        if (outcome.fitted)
            outcome.model_error =
                error_of(replay(trace, protocol, on_line(*outcome.fitted), progress));
        outcome.changed = replay(trace, protocol, what_if, progress);
    }
    if (outcome.changed.calls == calls || outcome.changed.recorded == outcome.recorded)
        outcome.gain_s = seconds(outcome.baseline - outcome.changed.predicted);
    outcome.is_upper_bound = what_if.full_progress || !what_if.overlapped.empty() ||
                             (what_if.balancing && what_if.balancing->each_step);
    outcome.eager_limit = what_if.eager_limit.value_or(protocol.eager_limit());
    outcome.stop_reason = stop_reason(trace, outcome.changed);
    outcome.warnings = warnings_of(trace, what_if);
    return outcome;
}

} // namespace tlog
