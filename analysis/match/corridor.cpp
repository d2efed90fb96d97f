#include "analysis/match/corridor.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace tlog
{
namespace
{

constexpr double steepest_drift = 2e-3;
// Bounds this close together pin the correction down, so their middle is the best guess.
constexpr double narrow = 200'000;

double highest_point(const std::vector<Point> &points, double drift)
{
    double most = -std::numeric_limits<double>::infinity();
    for (const Point &point : points)
        most = std::max(most, point.value - drift * point.time);
    return most;
}

double choose_between(double low, double high, double scale, double wanted)
{
    return (high - low) * scale <= narrow ? (low + high) / 2 : std::clamp(wanted, low, high);
}

} // namespace

void keep_upper_hull(std::vector<Point> &points)
{
    std::ranges::sort(points, {}, [](const Point &p) { return std::pair(p.time, -p.value); });
    std::size_t kept = 0;
    for (const Point next : points) {
        if (kept > 0 && points[kept - 1].time == next.time)
            continue;
        for (; kept >= 2; --kept) {
            const Point a = points[kept - 2];
            const Point b = points[kept - 1];
            if ((b.value - a.value) * (next.time - a.time) >
                (next.value - a.value) * (b.time - a.time))
                break;
        }
        points[kept++] = next;
    }
    points.resize(kept);
}

void Corridor::within(Point point, double error)
{
    at_least({point.time, point.value - error});
    at_most({point.time, point.value + error});
}

double Corridor::lowest(double drift) const
{
    return highest_point(lower_, drift);
}

double Corridor::highest(double drift) const
{
    return -highest_point(upper_, -drift);
}

bool Corridor::admits(Line line) const
{
    return lowest(line.drift) <= line.offset && line.offset <= highest(line.drift);
}

// The drifts that some offset allows; if there is none, the one that misses by least.
Corridor::Drifts Corridor::drifts() const
{
    constexpr int steps = 60;
    double low = -steepest_drift;
    double high = steepest_drift;
    if (width(low) >= 0 && width(high) >= 0)
        return {low, high};
    // The width is concave in the drift.
    for (int step = 0; step < steps; ++step) {
        const double third = (high - low) / 3;
        if (width(low + third) < width(high - third))
            low += third;
        else
            high -= third;
    }
    const auto edge = [&](double outside) {
        double inside = low;
        for (int step = 0; step < steps; ++step) {
            const double middle = (inside + outside) / 2;
            (width(middle) >= 0 ? inside : outside) = middle;
        }
        return inside;
    };
    return {edge(-steepest_drift), edge(steepest_drift)};
}

bool Corridor::is_empty() const
{
    return width(drifts().least) < 0;
}

Line Corridor::choose(Line wanted) const
{
    const auto [least, most] = drifts();
    const double drift = choose_between(least, most, length_, wanted.drift);
    return {choose_between(lowest(drift), highest(drift), 1, wanted.offset), drift};
}

std::optional<double> Corridor::error_of(Line line) const
{
    if (lower_.empty() || upper_.empty())
        return std::nullopt;
    // The lines that fit fill a convex set, whose extremes at either end have an extreme drift.
    const auto [least, most] = drifts();
    double error = 0;
    for (const double drift : {least, most})
        for (const double offset : {lowest(drift), highest(drift)})
            for (const double time : {0.0, length_})
                error = std::max(error, std::abs(Line{offset, drift}.at(time) - line.at(time)));
    return error;
}

} // namespace tlog
