// The mapping between times and pixels, and the ruler's ticks.
#pragma once

#include "analysis/model/types.h"

#include <vector>

namespace tlog::view
{

// Times stay integers until the view's origin is subtracted, so that a nanosecond is still
// a nanosecond days into a run.
class TimeScale
{
public:
    TimeScale(Interval view, double left, double width);

    [[nodiscard]] double x(Time time) const;
    // Held to just outside the view, since painters overflow on far coordinates.
    [[nodiscard]] double clamped_x(Time time) const;
    [[nodiscard]] Time time(double x) const;
    [[nodiscard]] double nanos_per_pixel() const { return nanos_per_pixel_; }
    [[nodiscard]] Interval view() const { return view_; }
    [[nodiscard]] double left() const { return left_; }
    [[nodiscard]] double right() const { return left_ + width_; }
    [[nodiscard]] double width() const { return width_; }

private:
    Interval view_;
    double left_;
    double width_;
    double nanos_per_pixel_;
};

constexpr Time shortest_view = 20;

// The nearest view inside the limits; it keeps its length where it can.
Interval confined(Interval view, Interval limits);
// A factor above 1 zooms in. The anchor stays under the same pixel.
Interval zoomed(Interval view, Time anchor, double factor, Interval limits);
Interval panned(Interval view, Time distance, Interval limits);
// The subject with a margin, as a share of its length, on each side.
Interval around(Interval subject, double margin, Interval limits);

struct Ticks {
    Time step = 1;
    std::vector<Time> times;
};

// At most `most` multiples of 1, 2 or 5 times a power of ten.
Ticks round_ticks(Interval view, int most);

} // namespace tlog::view
