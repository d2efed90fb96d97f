#include "analysis/findings/stretches.h"

#include "analysis/model/call_costs.h"
#include "analysis/model/spread.h"

#include <algorithm>
#include <functional>

namespace tlog
{
namespace
{

constexpr std::size_t most_stretches = 128;
// Two calls count as ending the same code if this share of a rank's computing before one is matched
// by other ranks' computing before the other.
constexpr double least_shared = 0.05;

Time idle_in(const Thread &thread, Interval period)
{
    Time idle = 0;
    auto interlude = std::ranges::upper_bound(thread.interludes, period.begin, {}, &Interlude::end);
    for (; interlude != thread.interludes.end() && interlude->begin < period.end; ++interlude)
        if (interlude->state == State::idle)
            idle += std::min(interlude->end, period.end) - std::max(interlude->begin, period.begin);
    return idle;
}

// Outside an OpenMP team, an idle thread waits for no computing: it sleeps while another polls for
// it. Other tools may record a team's barriers but not its members.
bool may_have_team(const Trace &trace, const Rank &rank)
{
    const auto first = trace.threads.begin() + rank.first_thread;
    return trace.format != Format::tlog ||
           std::any_of(first, first + rank.thread_count, std::mem_fn(&Thread::worker));
}

// Calls add(place, time) for the computing before each call, and between folded polls.
template <class Add>
void each_gap(const Thread &thread, Interval range, bool has_team, Add add)
{
    const Calls &calls = thread.calls;
    const bool is_plain = thread.interludes.empty() && thread.outages.empty();
    for (CallId call = calls.first_ending_after(range.begin); call < calls.size(); call++) {
        const Interval gap = {
            std::max(range.begin, call ? calls.leave[call - 1] : thread.span.begin),
            std::min(range.end, calls.enter[call])};
        // Ranks that have yet to reach an unfinished call could not be compared there.
        if (gap.begin >= range.end || (calls.flags[call] & call_unfinished) != 0)
            break;
        if (gap.length() > 0)
            add(calls.place[call],
                is_plain ? gap.length()
                         : net_length(thread, gap) - (has_team ? 0 : idle_in(thread, gap)));
        if ((calls.flags[call] & call_between_work) != 0)
            add(calls.place[call],
                calls.leave[call] - calls.enter[call] - polls_of(thread, call)->inside);
    }
}

// The cause of a selected rank's waiting may lie on any rank, and outside the region.
// Returns the rank's Stretch::time_s and Stretch::weight for each of them.
std::vector<std::array<double, 2>> times_of(const Inquiry &inquiry, RankId id,
                                            const std::vector<std::uint32_t> &ending_at,
                                            const std::vector<Stretch> &stretches)
{
    const Rank &rank = inquiry.trace.ranks[id];
    const bool has_team = may_have_team(inquiry.trace, rank);
    std::vector<Time> all(stretches.size());
    std::vector<std::uint32_t> threads(stretches.size()), last(stretches.size(), none);
    for (std::uint32_t number = 0; number < rank.thread_count; number++)
        each_gap(inquiry.trace.threads[rank.first_thread + number], inquiry.selection.range,
                 has_team, [&](PlaceId place, Time time) {
                     if (const std::uint32_t index = ending_at[place]; index != none) {
                         all[index] += time;
                         threads[index] += std::exchange(last[index], number) != number ? 1 : 0;
                     }
                 });
    std::vector<std::array<double, 2>> times(stretches.size());
    for (std::size_t index = 0; index < stretches.size(); index++) {
        const double count = std::max(threads[index], 1U);
        times[index] = {seconds(all[index]) / count, count / rank.working_threads};
    }
    return times;
}

void measure(const Inquiry &inquiry, std::vector<Stretch> &stretches)
{
    const Trace &trace = inquiry.trace;
    std::vector<std::uint32_t> ending_at(trace.places.size(), none);
    for (std::uint32_t index = 0; index < stretches.size(); index++) {
        stretches[index].time_s.resize(trace.ranks.size());
        stretches[index].weight.resize(trace.ranks.size());
        for (const PlaceId place : stretches[index].ends)
            ending_at[place] = index;
    }
    const auto times = by_rank(trace, [&](RankId rank, std::size_t) {
        return times_of(inquiry, rank, ending_at, stretches);
    });
    for (std::size_t rank = 0; rank < times.size(); rank++) {
        for (std::size_t index = 0; index < stretches.size(); index++) {
            stretches[index].time_s[rank] = times[rank][index][0];
            stretches[index].weight[rank] = times[rank][index][1];
        }
    }
}

void keep_costliest(std::vector<Stretch> &stretches)
{
    for (Stretch &stretch : stretches)
        stretch.cost_s = total_of(stretch.blames).cost_s;
    std::erase_if(stretches, [](const Stretch &stretch) { return stretch.blames.empty(); });
    std::ranges::stable_sort(stretches, std::greater(), &Stretch::cost_s);
    stretches.resize(std::min(stretches.size(), most_stretches));
}

// Each rank keeps the places of its costliest part.
void join_blames(std::vector<Blame> &blames)
{
    const auto cost_of = [](const Blame &blame) { return blame.tally.cost_s; };
    std::ranges::stable_sort(blames, std::greater(), cost_of);
    std::map<RankId, Blame> by_rank;
    for (const Blame &blame : blames)
        if (const auto [entry, is_new] = by_rank.try_emplace(blame.rank, blame); !is_new)
            entry->second.tally += blame.tally;
    blames.clear();
    for (const auto &[rank, blame] : by_rank)
        blames.push_back(blame);
    std::ranges::stable_sort(blames, std::greater(), cost_of);
}

// Returns whether any stretch has gained an end.
bool join_counterparts(const Inquiry &inquiry, std::vector<Stretch> &stretches)
{
    std::map<PlaceId, std::size_t> owners;
    std::vector<double> longest_s;
    for (const Stretch &stretch : stretches) {
        owners[stretch.ends.front()] = longest_s.size();
        longest_s.push_back(stretch.time_s[stretch.blames.front().rank]);
    }
    const std::map<PlaceId, std::size_t> measured = owners;
    bool has_joined = false;
    for (const Counterpart &pair : inquiry.figures.causes.counterparts) {
        const auto late = measured.find(pair.late);
        if (late == measured.end() || pair.waiter == none ||
            pair.time_s < least_shared * longest_s[late->second])
            continue;
        const std::size_t index = owners[pair.late];
        Stretch &stretch = stretches[index];
        const auto [entry, is_new] = owners.try_emplace(pair.waiter, index);
        if (is_new) {
            stretch.ends.push_back(pair.waiter);
        } else if (entry->second != index) {
            const Stretch other = std::exchange(stretches[entry->second], {});
            stretch.blames.insert(stretch.blames.end(), other.blames.begin(), other.blames.end());
            join_blames(stretch.blames);
            for (const PlaceId place : other.ends) {
                stretch.ends.push_back(place);
                owners[place] = index;
            }
        }
        has_joined = has_joined || stretch.ends.size() > 1;
    }
    return has_joined;
}

} // namespace

std::vector<Stretch> find_costly_stretches(const Inquiry &inquiry)
{
    const auto computing_s = [](const Cause &cause) {
        return cause.kind == CauseKind::computing ? evident_cost(cause) : 0;
    };
    const Causes &causes = inquiry.figures.causes;
    std::map<PlaceId, std::vector<Blame>> by_call = blames_by_call(causes.causes, computing_s);
    for (auto &[before, blames] : blames_by_call(causes.of_finishing_early, computing_s)) {
        for (Blame &blame : blames) {
            blame.tally.finished_early_s = blame.tally.cost_s;
            by_call[before].push_back(blame);
        }
        join_blames(by_call[before]);
    }
    std::vector<Stretch> stretches;
    stretches.reserve(by_call.size());
    for (auto &[before, blames] : by_call)
        stretches.push_back({{before}, std::move(blames), 0, {}, {}});
    keep_costliest(stretches);
    measure(inquiry, stretches);
    if (join_counterparts(inquiry, stretches)) {
        keep_costliest(stretches);
        measure(inquiry, stretches);
    }
    return stretches;
}

} // namespace tlog
