#include "analysis/code/pool.h"

#include "analysis/base/flat_map.h"

#include <algorithm>
#include <cmath>

namespace tlog
{
namespace
{

// An even function passes this many standard errors once in 700 tries.
constexpr double clear_errors = 3;
// With fewer, the error is not known well enough.
constexpr double least_samples = 5;
// Regions have no sampling error, but their times jitter too.
constexpr double least_part_of_cost = 0.01;

// Visits each stay once, with the sum of the factors of all runs that hold it. Many ranks may wait
// for the same computing, and that does not make its samples any more.
template <class Visit>
void for_each_stay(const CodeMap &map, const Pool::Side &side, Visit visit)
{
    struct Edge {
        std::uint64_t position;
        int runs;
        double factor;
    };
    std::vector<Edge> edges;
    for (const Pool::Run &run : side.runs) {
        edges.push_back({pair_key(run.thread, run.first), 1, run.factor});
        edges.push_back({pair_key(run.thread, run.end), -1, -run.factor});
    }
    std::ranges::stable_sort(edges, {}, &Edge::position);
    int runs = 0;
    double factor = 0;
    for (std::size_t index = 0; index + 1 < edges.size(); ++index) {
        runs += edges[index].runs;
        factor = runs > 0 ? factor + edges[index].factor : 0;
        const ThreadId thread = edges[index].position >> 32;
        for (auto at = edges[index].position; factor > 0 && at < edges[index + 1].position; ++at)
            visit(thread, map.team_stays(thread)[static_cast<std::uint32_t>(at)], factor);
    }
}

// Of a part's share of one side. One more sample is thought on either side of the divide, so that
// none out of few is not taken for certain.
double variance_of_share(SampleSum::Side part, SampleSum::Side all)
{
    if (all.weight <= 0)
        return 0;
    const double share = part.weight / all.weight, one = all.squares / all.weight;
    const double hedged = (part.weight + one) / (all.weight + 2 * one);
    const double seen =
        part.squares * (1 - share) * (1 - share) + (all.squares - part.squares) * share * share;
    return std::max({0.0, seen, hedged * (1 - hedged) * all.squares}) / (all.weight * all.weight);
}

} // namespace

void Pool::merge(const Pool &other)
{
    for (const auto side : {&Pool::late, &Pool::waiter}) {
        std::vector<Run> &runs = (this->*side).runs;
        runs.insert(runs.end(), (other.*side).runs.begin(), (other.*side).runs.end());
        (this->*side).running_s += (other.*side).running_s;
    }
    excess_s += other.excess_s;
}

SampleSum &SampleSum::operator+=(const SampleSum &other)
{
    return *this = {{late.weight + other.late.weight, late.squares + other.late.squares},
                    {waiter.weight + other.waiter.weight, waiter.squares + other.waiter.squares}};
}

SampleSum &SampleSum::operator-=(const SampleSum &other)
{
    return *this = {{late.weight - other.late.weight, late.squares - other.late.squares},
                    {waiter.weight - other.waiter.weight, waiter.squares - other.waiter.squares}};
}

Evidence::Evidence(const Trace &trace, const CodeMap &map, const Pool &pool)
    : late_s_(pool.late.running_s), waiter_s_(pool.waiter.running_s)
{
    FlatMap<std::uint64_t, std::size_t> by_frame;
    const auto add = [&](const Stay &stay, double weight, bool is_late) -> Leaf & {
        const std::size_t index = by_frame.at(stay.frame, leaves_.size());
        if (index == leaves_.size())
            leaves_.push_back({stay.frame, {}, {}});
        SampleSum one;
        (is_late ? one.late : one.waiter) = {weight, map.is_exact() ? 0 : weight * weight};
        leaves_[index].sum += one;
        all_ += one;
        return leaves_[index];
    };
    for_each_stay(map, pool.late, [&](ThreadId thread, const Stay &stay, double factor) {
        const Calls &calls = trace.threads[thread].calls;
        const PlaceId next = stay.next < calls.size() ? calls.place[stay.next] : PlaceId(none);
        const double weight = factor * seconds(stay.weight);
        auto &before = add(stay, weight, true).late_before;
        const auto known = std::ranges::find(before, next, &std::pair<PlaceId, double>::first);
        (known == before.end() ? before.emplace_back(next, 0) : *known).second += weight;
    });
    for_each_stay(map, pool.waiter, [&](ThreadId, const Stay &stay, double factor) {
        add(stay, factor * seconds(stay.weight), false);
    });
}

// The samples give only shares. The clocks give each side's whole time.
double Evidence::late_s(const SampleSum &part) const
{
    return all_.late.weight > 0 ? late_s_ * part.late.weight / all_.late.weight : 0;
}

// A side without samples may have spent all of its time in the part.
double Evidence::waiter_s(const SampleSum &part) const
{
    return all_.waiter.weight > 0 ? waiter_s_ * part.waiter.weight / all_.waiter.weight : waiter_s_;
}

double Evidence::error_s(const SampleSum &part) const
{
    return std::sqrt(late_s_ * late_s_ * variance_of_share(part.late, all_.late) +
                     waiter_s_ * waiter_s_ * variance_of_share(part.waiter, all_.waiter));
}

bool Evidence::stands_clear(const SampleSum &part) const
{
    // Samples of unequal weight count for less than their number.
    return part.late.weight * part.late.weight >= (least_samples - 0.5) * part.late.squares &&
           excess_s(part) > std::max(clear_errors * error_s(part), least_part_of_cost * cost_s());
}

bool Evidence::is_nearly_all(const SampleSum &part) const
{
    return part.late.weight >= 0.9 * all_.late.weight;
}

} // namespace tlog
