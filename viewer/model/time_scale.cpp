#include "viewer/model/time_scale.h"

#include <algorithm>
#include <cmath>

namespace tlog::view
{

TimeScale::TimeScale(Interval view, double left, double width)
    : view_(view), left_(left), width_(std::max(width, 1.0)),
      nanos_per_pixel_(static_cast<double>(std::max<Time>(view.length(), 1)) / width_)
{
}

double TimeScale::x(Time time) const
{
    return left_ + static_cast<double>(time - view_.begin) / nanos_per_pixel_;
}

double TimeScale::clamped_x(Time time) const
{
    constexpr double outside = 8;
    return std::clamp(x(time), left_ - outside, right() + outside);
}

Time TimeScale::time(double x) const
{
    return view_.begin + std::llround((x - left_) * nanos_per_pixel_);
}

Interval confined(Interval view, Interval limits)
{
    const Time length = std::min(std::max(view.length(), shortest_view), limits.length());
    const Time centred = view.begin - (length - view.length()) / 2;
    const Time begin = std::clamp(centred, limits.begin, limits.end - length);
    return {begin, begin + length};
}

Interval zoomed(Interval view, Time anchor, double factor, Interval limits)
{
    const auto old_length = static_cast<double>(std::max<Time>(view.length(), 1));
    const double length = std::min(std::max(old_length / factor, double{shortest_view}),
                                   static_cast<double>(limits.length()));
    const double before = static_cast<double>(anchor - view.begin) / old_length;
    const Time begin = anchor - std::llround(before * length);
    return confined({begin, begin + std::llround(length)}, limits);
}

Interval panned(Interval view, Time distance, Interval limits)
{
    return confined({view.begin + distance, view.end + distance}, limits);
}

Interval around(Interval subject, double margin, Interval limits)
{
    const Time extra = std::llround(static_cast<double>(subject.length()) * margin);
    return confined({subject.begin - extra, subject.end + extra}, limits);
}

Ticks round_ticks(Interval view, int most)
{
    Ticks ticks;
    const Time least = view.length() / std::max(most - 1, 1) + 1;
    for (int turn = 0; ticks.step < least; ++turn)
        ticks.step = turn % 3 == 1 ? ticks.step / 2 * 5 : ticks.step * 2;
    Time time = view.begin / ticks.step * ticks.step;
    if (time < view.begin)
        time += ticks.step;
    for (; time <= view.end; time += ticks.step)
        ticks.times.push_back(time);
    return ticks;
}

} // namespace tlog::view
