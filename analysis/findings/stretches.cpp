#include "analysis/findings/stretches.h"

#include "analysis/base/parallel.h"
#include "analysis/model/call_costs.h"

namespace tlog
{
namespace
{

constexpr std::size_t most_stretches = 128;

void add_times(const Inquiry &inquiry, ThreadId id, const std::vector<Stretch *> &ending_at)
{
    const Trace &trace = inquiry.trace;
    const Thread &thread = trace.threads[id];
    const Calls &calls = thread.calls;
    // The cause of a selected rank's waiting may lie on any rank, and outside the region.
    const Interval range = inquiry.selection.range;

    auto interlude = thread.interludes.begin();
    for (CallId call = calls.first_ending_after(range.begin); call < calls.size(); call++) {
        const Interval gap = {
            std::max(range.begin, call ? calls.leave[call - 1] : thread.span.begin),
            std::min(range.end, calls.enter[call])};
        if (gap.begin >= range.end)
            break;
        Stretch *stretch = ending_at[calls.place[call]];
        if (!stretch || gap.length() <= 0)
            continue;
        while (interlude != thread.interludes.end() && interlude->end <= gap.begin)
            ++interlude;
        const bool is_clear = interlude == thread.interludes.end() || interlude->begin >= gap.end;
        stretch->time_s[thread.rank] +=
            rank_seconds(trace, thread, is_clear ? gap.length() : net_length(thread, gap));
    }
}

} // namespace

std::vector<Stretch> find_costly_stretches(const Inquiry &inquiry)
{
    const auto computing_s = [](const Cause &cause) {
        return cause.kind == CauseKind::computing ? evident_cost(cause) : 0;
    };
    std::vector<Stretch> stretches;
    for (auto &[before, blames] : blames_by_call(inquiry.figures.causes, computing_s)) {
        const double cost_s = total_of(blames).cost_s;
        stretches.push_back({before, std::move(blames), cost_s, {}});
    }
    std::stable_sort(stretches.begin(), stretches.end(),
                     [](const Stretch &a, const Stretch &b) { return a.cost_s > b.cost_s; });
    stretches.resize(std::min(stretches.size(), most_stretches));

    const Trace &trace = inquiry.trace;
    std::vector<Stretch *> ending_at(trace.places.size());
    for (Stretch &stretch : stretches) {
        stretch.time_s.resize(trace.ranks.size());
        ending_at[stretch.before] = &stretch;
    }
    parallel_for(trace.ranks.size(), [&](std::size_t index, std::size_t) {
        const Rank &rank = trace.ranks[index];
        for (std::uint32_t number = 0; number < rank.thread_count; number++)
            add_times(inquiry, rank.first_thread + number, ending_at);
    });
    return stretches;
}

} // namespace tlog
