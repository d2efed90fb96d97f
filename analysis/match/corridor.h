// The straight lines that pass between lower and upper bounds on a clock's correction.
#pragma once

#include <optional>
#include <vector>

namespace tlog
{

// Both in nanoseconds.
struct Point {
    double time = 0;
    double value = 0;
};

// A correction, over the time since the clock's first event.
struct Line {
    double offset = 0;
    double drift = 0;

    double at(double time) const { return offset + drift * time; }
};

// Leaves the upper convex hull. A line that passes above it passes above all the points.
void keep_upper_hull(std::vector<Point> &points);

class Corridor
{
public:
    explicit Corridor(double length) : length_(length) {}

    void at_least(Point point) { lower_.push_back(point); }
    void at_most(Point point) { upper_.push_back({point.time, -point.value}); }
    void within(Point point, double error);

    bool admits(Line line) const;
    bool is_empty() const;
    // The middle where the corridor is narrow, and else the line that is nearest to `wanted`.
    // If no line fits, the one that misses by least.
    Line choose(Line wanted) const;
    // The most by which a line that fits differs from this one; nothing if there is no limit.
    std::optional<double> error_of(Line line) const;

    // The offsets that a drift allows.
    double lowest(double drift) const;
    double highest(double drift) const;

private:
    struct Drifts {
        double least;
        double most;
    };

    double width(double drift) const { return highest(drift) - lowest(drift); }
    Drifts drifts() const;

    double length_;
    std::vector<Point> lower_;
    std::vector<Point> upper_; // negated
};

} // namespace tlog
