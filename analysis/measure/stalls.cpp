#include "analysis/measure/stalls.h"

#include "analysis/measure/phases.h"
#include "analysis/model/call_costs.h"
#include "analysis/model/shards.h"
#include "analysis/model/spread.h"

#include <atomic>
#include <map>

namespace tlog
{
namespace
{

// A rank's computing in each phase is that of its first thread, as in a replay.
void find_loads(const Trace &trace, const Rank &rank, Interval range,
                const Column<CallId> &boundaries, Time *loads)
{
    const Thread &thread = trace.threads[rank.first_thread];
    const Calls &calls = thread.calls;
    std::size_t phase = 0;
    for (CallId call = 0; call <= calls.size(); ++call) {
        const Interval gap = {std::max({range.begin, rank.active.begin,
                                        call > 0 ? calls.leave[call - 1] : distant_past}),
                              std::min({range.end, rank.active.end,
                                        call < calls.size() ? calls.enter[call] : forever})};
        if (gap.begin < gap.end)
            loads[phase] += net_length(thread, gap);
        while (phase < boundaries.size() && boundaries[phase] <= call)
            ++phase;
    }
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
    const std::vector<Column<CallId>> boundaries = find_phases(trace);
    const std::size_t phases = ask_owner(trace, 0, [&] { return boundaries[0].size() + 1; });
    const IdRange<RankId> own = own_ranks(trace);
    Column<Time> loads(own.size() * phases); // by rank, then by phase
    for_own_ranks(trace, [&](RankId rank, std::size_t) {
        find_loads(trace, trace.ranks[rank], selection.range, boundaries[rank],
                   &loads[(rank - own.begin) * phases]);
    });
    loads = concatenate(trace, std::move(loads));

    std::atomic<Time> own_all = 0, own_lasting = 0;
    for_own_threads(trace, [&](ThreadId id, std::size_t) {
        const Thread &thread = trace.threads[id];
        const Calls &first = trace.threads[trace.ranks[thread.rank].first_thread].calls;
        const Column<CallId> &ends = boundaries[thread.rank];
        const Windows windows(trace, selection, id);
        std::map<RankId, Time> stalls; // in the phase, by the stalling rank
        std::size_t phase = 0;
        const auto end_phase = [&] {
            for (const auto &[rank, stalled] : std::exchange(stalls, {})) {
                own_all += stalled;
                own_lasting += std::clamp<Time>(
                    loads[rank * phases + phase] - loads[thread.rank * phases + phase], 0, stalled);
            }
        };
        for (const Wait &wait : thread.waits) {
            if (wait.kind != WaitKind::no_progress)
                continue;
            for (; phase < ends.size() && first.enter[ends[phase]] < wait.begin; ++phase)
                end_phase();
            stalls[trace.threads[wait.cause].rank] += stalled_before(trace, wait, windows, place);
        }
        end_phase();
    });
    const Time all = all_sum<Time>(trace, own_all), lasting = all_sum<Time>(trace, own_lasting);
    if (2 * lasting <= all)
        return std::nullopt;
    return static_cast<double>(lasting) / static_cast<double>(all);
}

} // namespace tlog
