#include "analysis/iterations/nesting.h"

#include "analysis/model/lookup.h"

#include <algorithm>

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

bool repeats_after(const std::vector<RankId> &peers, std::size_t period)
{
    return std::equal(peers.begin() + static_cast<std::ptrdiff_t>(period), peers.end(),
                      peers.begin());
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
           (count < least_interval ||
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

} // namespace tlog
