#include "analysis/measure/stalls.h"

#include "analysis/base/parallel.h"
#include "analysis/measure/phases.h"
#include "analysis/model/call_costs.h"

#include <map>

namespace tlog
{
namespace
{

// A rank's computing in each phase is that of its first thread, as in a replay.
std::vector<Time> loads_of(const Trace &trace, const Rank &rank, Interval range,
                           const std::vector<CallId> &boundaries)
{
    const Thread &thread = trace.threads[rank.first_thread];
    const Calls &calls = thread.calls;
    std::vector<Time> loads(boundaries.size() + 1);
    std::size_t phase = 0;
    for (CallId call = 0; call <= calls.size(); ++call) {
        const Interval gap = {
            std::max({range.begin, rank.active.begin, call > 0 ? calls.leave[call - 1] : dawn}),
            std::min(
                {range.end, rank.active.end, call < calls.size() ? calls.enter[call] : forever})};
        if (gap.begin < gap.end)
            loads[phase] += net_length(thread, gap);
        while (phase < boundaries.size() && boundaries[phase] <= call)
            ++phase;
    }
    return loads;
}

// The selected part of a wait during which its cause computes before `place`.
Time stalled_before(const Trace &trace, const Wait &wait, const Windows &windows, PlaceId place)
{
    const Calls &calls = trace.threads[wait.cause].calls;
    Time stalled = 0;
    for (CallId call = std::max<CallId>(1, calls.first_ending_after(wait.begin));
         call < calls.size() && calls.leave[call - 1] < wait.end; ++call) {
        const Interval gap = {std::max(wait.begin, calls.leave[call - 1]),
                              std::min(wait.end, calls.enter[call])};
        if (calls.place[call] == place && gap.begin < gap.end)
            stalled += windows.overlap(gap);
    }
    return stalled;
}

} // namespace

std::optional<double> imbalance_behind_stalls(const Trace &trace, const Selection &selection,
                                              PlaceId place)
{
    const std::vector<std::vector<CallId>> boundaries = find_phases(trace);
    std::vector<std::vector<Time>> loads(trace.ranks.size());
    parallel_for(loads.size(), [&](std::size_t rank, std::size_t) {
        loads[rank] = loads_of(trace, trace.ranks[rank], selection.range, boundaries[rank]);
    });

    Time all = 0, lasting = 0;
    for (ThreadId id = 0; id < trace.threads.size(); ++id) {
        const Thread &thread = trace.threads[id];
        const Calls &first = trace.threads[trace.ranks[thread.rank].first_thread].calls;
        const std::vector<CallId> &ends = boundaries[thread.rank];
        const Windows windows(trace, selection, id);
        std::map<std::pair<std::size_t, RankId>, Time> stalls; // by phase and stalling rank
        std::size_t current = 0;
        for (const Wait &wait : thread.waits) {
            if (wait.kind != WaitKind::no_progress)
                continue;
            while (current < ends.size() && first.enter[ends[current]] < wait.begin)
                ++current;
            stalls[{current, trace.threads[wait.cause].rank}] +=
                stalled_before(trace, wait, windows, place);
        }
        for (const auto &[key, stalled] : stalls) {
            const auto [phase, rank] = key;
            all += stalled;
            lasting += std::clamp<Time>(loads[rank][phase] - loads[thread.rank][phase], 0, stalled);
        }
    }
    if (2 * lasting <= all)
        return std::nullopt;
    return static_cast<double>(lasting) / static_cast<double>(all);
}

} // namespace tlog
