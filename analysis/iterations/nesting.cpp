#include "analysis/iterations/nesting.h"

#include "analysis/model/lookup.h"

#include <algorithm>
#include <set>

namespace tlog
{
namespace
{

constexpr std::size_t most_neighbors = 26; // of a cell in three dimensions
constexpr std::size_t rounds_examined = 20 * most_neighbors;
// A fixed count below this is taken for stages or colours, and not for "every n-th step".
constexpr std::size_t least_interval = 5;
// Packing a buffer takes less than this, and far less than the work of a step.
constexpr Time most_packing = 200'000;
constexpr Time work_to_packing = 20;
// Shorter gaps between calls are noise, and their ratios say nothing.
constexpr Time least_packing = 250;

// From the entry of each round's first call to that of the next round.
std::vector<Time> computing_by_round(const Calls &calls, std::span<const CallId> rounds)
{
    std::vector<Time> times(rounds.size() - 1);
    for (std::size_t round = 0; round < times.size(); ++round)
        for (CallId call = rounds[round]; call < rounds[round + 1]; ++call)
            times[round] += calls.enter[call + 1] - calls.leave[call];
    return times;
}

// That of each round's first message to or from another rank.
std::vector<RankId> peer_by_round(const Sequence &sequence, std::span<const CallId> rounds)
{
    const Trace &trace = sequence.trace;
    const Rank &rank = trace.ranks[trace.threads[sequence.thread].rank];
    std::vector<RankId> peers;
    for (const CallId call : rounds) {
        const OperationRange started = started_by(trace, {sequence.thread, call});
        const bool is_message =
            started.begin < started.end && rank.operations[started.begin].is_message();
        peers.push_back(is_message ? rank.operations[started.begin].peer : RankId(no_rank));
    }
    return peers;
}

template <class Value>
bool repeats_after(const std::vector<Value> &values, std::size_t period)
{
    return std::equal(values.begin() + static_cast<std::ptrdiff_t>(period), values.end(),
                      values.begin());
}

bool has_work_once_in(const std::vector<Time> &computing, std::size_t period)
{
    // For each position in the period: the median, and what three rounds in four reach.
    std::vector<std::pair<Time, Time>> typical;
    for (std::size_t position = 0; position < period; ++position) {
        std::vector<Time> times;
        for (std::size_t round = position; round < computing.size(); round += period)
            times.push_back(computing[round]);
        std::ranges::sort(times);
        typical.emplace_back(times[times.size() / 2], times[times.size() / 4]);
    }
    std::ranges::sort(typical, std::greater());
    const Time work = typical[0].second, packing = std::max(typical[1].first, least_packing);
    return packing < most_packing && work > work_to_packing * packing;
}

// Whether `period` rounds in a row are the parts of one exchange.
bool form_one_exchange(const std::vector<RankId> &peers, const std::vector<Time> &computing,
                       std::size_t period)
{
    return computing.size() >= 2 * period &&
           (has_work_once_in(computing, period) ||
            (!repeats_after(peers, 1) && repeats_after(peers, period)));
}

// Calls visit(operation) for each message that the calls from `first` up to `end` start.
template <class Visit>
void for_messages(const Sequence &sequence, CallId first, CallId end, Visit visit)
{
    const Trace &trace = sequence.trace;
    const Thread &thread = trace.threads[sequence.thread];
    const auto &operations = trace.ranks[thread.rank].operations;
    for (OperationId id = started_by(trace, {sequence.thread, first}).begin;
         id < thread.end_operation && operations[id].start < end; ++id)
        if (operations[id].is_message() && operations[id].peer != no_rank)
            visit(operations[id]);
}

Time gap_before(const Calls &calls, CallId call)
{
    return call < calls.size() ? calls.enter[call] - calls.leave[call - 1] : 0;
}

// The call that follows the longest computing of a round.
CallId after_work(const Calls &calls, CallId first, CallId end)
{
    CallId longest = first + 1;
    for (CallId call = longest; call <= end; ++call)
        longest = gap_before(calls, call) > gap_before(calls, longest) ? call : longest;
    return longest;
}

// Whether a round receives from some ranks, then computes, and then sends to others.
bool is_pipeline_stage(const Sequence &sequence, CallId first, CallId end)
{
    const CallId after = after_work(sequence.calls(), first, end);
    std::set<RankId> sources, targets;
    bool is_ordered = true;
    for_messages(sequence, first, end, [&](const Operation &message) {
        const bool sends = message.kind == OperationKind::send;
        (sends ? targets : sources).insert(message.peer);
        is_ordered &= sends ? message.start >= after : message.end < after;
    });
    return is_ordered && !sources.empty() && !targets.empty() &&
           std::ranges::none_of(targets, [&](RankId peer) { return sources.contains(peer); });
}

// Whether `period` rounds in a row are the planes or blocks of one sweep: their tags count through
// them, or they are the stages of a pipeline, which the ranks do not go through at the same time.
bool form_one_sweep(const Sequence &sequence, std::span<const CallId> rounds, std::size_t period)
{
    std::vector<std::int32_t> tags(rounds.size() - 1, any_tag);
    std::size_t stages = 0;
    for (std::size_t round = 0; round < tags.size(); ++round) {
        for_messages(sequence, rounds[round], rounds[round + 1],
                     [&](const Operation &message) { tags[round] = message.tag; });
        stages += is_pipeline_stage(sequence, rounds[round], rounds[round + 1]) ? 1 : 0;
    }
    return 2 * stages > tags.size() || (tags.size() > period && repeats_after(tags, period) &&
                                        std::set(tags.begin(), tags.end()).size() == period);
}

// What a step does if it takes no rare branch.
struct UsualStep {
    CallId calls = 0;
    std::set<PlaceId> places;
    Time work = 0; // its longest computing
    std::uint64_t bytes = 0;
};

// The lesser of what is sent and what is received.
std::uint64_t bytes_exchanged(const Sequence &sequence, CallId first, CallId end)
{
    std::uint64_t sent = 0, received = 0;
    for_messages(sequence, first, end, [&](const Operation &message) {
        (message.kind == OperationKind::send ? sent : received) += message.bytes;
    });
    return std::min(sent, received);
}

UsualStep usual_step(const Sequence &sequence, std::span<const CallId> bounds)
{
    const Calls &calls = sequence.calls();
    std::vector<std::pair<CallId, CallId>> by_calls; // their number, and the first
    std::vector<Time> works;
    for (std::size_t step = 0; step + 1 < bounds.size(); ++step) {
        by_calls.emplace_back(bounds[step + 1] - bounds[step], bounds[step]);
        works.push_back(gap_before(calls, after_work(calls, bounds[step], bounds[step + 1])));
    }
    std::ranges::sort(by_calls);
    std::ranges::sort(works);
    const auto [count, first] = by_calls[by_calls.size() / 2];
    return {count,
            {&calls.place[first], &calls.place[first] + count},
            works[works.size() / 10],
            bytes_exchanged(sequence, first, first + count)};
}

std::span<const CallId> examined(std::span<const CallId> rounds)
{
    return rounds.first(std::min(rounds.size(), rounds_examined));
}

// The rounds before the first mark, between each two, and after the last.
Column<std::size_t> count_between(std::span<const CallId> rounds, std::span<const CallId> marks)
{
    Column<std::size_t> counts;
    auto from = rounds.begin();
    for (const CallId mark : marks) {
        const auto to = std::find_if(from, rounds.end(), [&](CallId call) { return call >= mark; });
        counts.push_back(static_cast<std::size_t>(to - from));
        from = to;
    }
    counts.push_back(static_cast<std::size_t>(rounds.end() - from));
    return counts;
}

} // namespace

bool is_outer_loop(const Sequence &sequence, std::span<const CallId> rounds,
                   std::span<const CallId> marks)
{
    const Column<std::size_t> counts = count_between(rounds, marks);
    // An outer loop's own call comes before all inner rounds, or after them.
    const bool is_cut_short = !sequence.trace.complete;
    const bool comes_first = counts.front() == 0, comes_last = counts.back() == 0 || is_cut_short;
    if (marks.size() < 2 || (!comes_first && !comes_last))
        return false;

    Column<std::size_t> inner(counts.begin() + 1, counts.end() - 1);
    // Programs also write their output after the last step, whatever its number.
    if (!comes_first && inner.size() > 1 && inner.back() < inner.front())
        inner.pop_back();
    std::ranges::nth_element(inner, inner.begin() + std::ssize(inner) / 2);
    const std::size_t count = inner[inner.size() / 2];
    if (count < 2)
        return false;
    // A solver runs until it converges, while output comes after a fixed number of steps, of
    // which a few may lack the frequent call.
    const auto is_usual = [&](std::size_t other) {
        return std::max(other, count) - std::min(other, count) <= count / 20;
    };
    if (!std::ranges::all_of(inner, is_usual))
        return true;
    if (comes_first)
        return is_usual(counts.back()) || is_cut_short;
    return is_usual(counts.front()) &&
           (count < least_interval || form_one_sweep(sequence, examined(rounds), count) ||
            form_one_exchange(peer_by_round(sequence, examined(rounds)),
                              computing_by_round(sequence.calls(), examined(rounds)), count));
}

std::size_t rounds_per_step(const Sequence &sequence, std::span<const CallId> rounds)
{
    const std::vector<RankId> peers = peer_by_round(sequence, examined(rounds));
    const std::vector<Time> computing = computing_by_round(sequence.calls(), examined(rounds));
    for (std::size_t period = 2; period <= most_neighbors; ++period)
        if ((rounds.size() % period == 0 || !sequence.trace.complete) &&
            form_one_exchange(peers, computing, period))
            return period;
    return 1;
}

Column<CallId> with_hidden_steps(const Sequence &sequence, Column<CallId> bounds)
{
    const Calls &calls = sequence.calls();
    const UsualStep usual = usual_step(sequence, examined(bounds));
    if (usual.bytes == 0 || usual.work < least_packing * work_to_packing)
        return bounds;
    const auto is_usual = [&](PlaceId place) { return usual.places.contains(place); };
    const auto follows_work = [&](CallId call) { return 2 * gap_before(calls, call) > usual.work; };
    Column<CallId> all;
    all.reserve(bounds.size());
    for (std::size_t step = 0; step + 1 < bounds.size(); ++step) {
        all.push_back(bounds[step]);
        const CallId end = bounds[step + 1], rest = bounds[step] + usual.calls;
        const PlaceId *const places = calls.place.data();
        if (rest >= end || !std::all_of(places + bounds[step], places + rest, is_usual) ||
            std::any_of(places + rest, places + end, is_usual))
            continue;
        CallId begin = none; // of the calls since the last work
        for (CallId call = rest; call <= end; ++call) {
            if (!follows_work(call))
                continue;
            // A stall can cut one exchange in two, so a further step must begin like the first.
            if (begin != none && 2 * bytes_exchanged(sequence, begin, call) > usual.bytes &&
                (all.back() == bounds[step] || places[begin] == places[all.back()]))
                all.push_back(begin);
            begin = call;
        }
    }
    all.push_back(bounds.back());
    return all;
}

} // namespace tlog
