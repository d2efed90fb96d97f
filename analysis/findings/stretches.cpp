#include "analysis/findings/stretches.h"

#include "analysis/findings/call_costs.h"
#include "analysis/parallel.h"

#include <map>

namespace tlog
{
namespace
{

constexpr std::size_t most_stretches = 128;

void add_times(const Inquiry &inquiry, ThreadId id,
               const std::vector<std::vector<Stretch *>> &ending_at)
{
    const Trace &trace = inquiry.trace;
    const Thread &thread = trace.threads[id];
    const Calls &calls = thread.calls;
    // The cause of a selected rank's waiting may lie on any rank, and outside the region.
    const Interval range = inquiry.selection.range;
    Time clear_until = dawn; // spares most calls the search for interludes
    auto interlude = thread.interludes.begin();
    for (CallId call = calls.first_ending_after(range.begin); call < calls.size(); call++) {
        const Interval gap = {
            std::max(range.begin, call ? calls.leave[call - 1] : thread.span.begin),
            std::min(range.end, calls.enter[call])};
        if (gap.begin >= range.end)
            break;
        for (Stretch *stretch : ending_at[calls.place[call]]) {
            if (stretch->after != (call ? calls.place[call - 1] : none) || gap.length() <= 0)
                continue;
            if (gap.end > clear_until) {
                while (interlude != thread.interludes.end() && interlude->end <= gap.begin)
                    ++interlude;
                clear_until = interlude == thread.interludes.end() ? forever : interlude->begin;
            }
            const Time length = gap.end <= clear_until ? gap.length() : net_length(thread, gap);
            stretch->time_s[thread.rank] += rank_seconds(trace, thread, length);
        }
    }
}

} // namespace

std::vector<Stretch> find_costly_stretches(const Inquiry &inquiry)
{
    std::map<std::pair<PlaceId, PlaceId>, Stretch> by_ends;
    for (const Cause &cause : inquiry.figures.causes.causes) {
        if (cause.kind != CauseKind::computing || cause.before == none || evident_cost(cause) == 0)
            continue;
        Stretch &stretch = by_ends[{cause.after, cause.before}];
        stretch.after = cause.after;
        stretch.before = cause.before;
        stretch.causes.push_back(&cause);
        stretch.cost_s += evident_cost(cause);
    }
    std::vector<Stretch> stretches;
    for (auto &[ends, stretch] : by_ends) {
        std::stable_sort(stretch.causes.begin(), stretch.causes.end(),
                         [](auto *a, auto *b) { return evident_cost(*a) > evident_cost(*b); });
        stretches.push_back(std::move(stretch));
    }
    std::stable_sort(stretches.begin(), stretches.end(),
                     [](const Stretch &a, const Stretch &b) { return a.cost_s > b.cost_s; });
    stretches.resize(std::min(stretches.size(), most_stretches));

    const Trace &trace = inquiry.trace;
    std::vector<std::vector<Stretch *>> ending_at(trace.places.size());
    for (Stretch &stretch : stretches) {
        stretch.time_s.resize(trace.ranks.size());
        ending_at[stretch.before].push_back(&stretch);
    }
    parallel_for(trace.ranks.size(), [&](std::size_t index, std::size_t) {
        const Rank &rank = trace.ranks[index];
        for (std::uint32_t number = 0; number < rank.thread_count; number++)
            add_times(inquiry, rank.first_thread + number, ending_at);
    });
    return stretches;
}

} // namespace tlog
