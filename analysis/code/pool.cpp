#include "analysis/code/pool.h"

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

void Pool::operator+=(const Pool &other)
{
    late_s += other.late_s;
    waiter_s += other.waiter_s;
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

Evidence::Evidence(const Pool &pool, std::span<const FrameSum> sums)
    : late_s_(pool.late_s), waiter_s_(pool.waiter_s)
{
    for (const auto &[key, weight, squares] : sums) {
        if (leaves_.empty() || leaves_.back().frame != key.frame)
            leaves_.push_back({key.frame, {}, {}});
        SampleSum one;
        (key.is_late ? one.late : one.waiter) = SampleSum::Side{weight.value(), squares.value()};
        leaves_.back().sum += one;
        all_ += one;
        if (key.is_late)
            leaves_.back().late_before.emplace_back(key.before, weight.value());
    }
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
    if (part.late.weight * part.late.weight < (least_samples - 0.5) * part.late.squares ||
        excess_s(part) <= least_part_of_cost * cost_s())
        return false;
    // In very short steps a sample makes its own rank late, so the waiting side has next to none.
    // Still, it cannot have spent more than all of its time in the part.
    const double late_error_s = late_s_ * std::sqrt(variance_of_share(part.late, all_.late));
    return excess_s(part) > clear_errors * error_s(part) ||
           late_s(part) - waiter_s_ > clear_errors * late_error_s;
}

bool Evidence::is_nearly_all(const SampleSum &part) const
{
    return part.late.weight >= 0.9 * all_.late.weight;
}

} // namespace tlog
