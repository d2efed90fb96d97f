// For the painters of single items, which see only those that are wide enough to draw on.
#pragma once

#include "viewer/style/key.h"
#include "viewer/timeline/frame.h"

namespace tlog::view
{

constexpr double least_edged_width = 6;
constexpr double least_named_width = 36;

// Calls visit(item) for each item that is at least `least_width` wide. `first_after` finds
// the first item that ends after a time, so crowded stretches are passed over in large steps.
template <typename FirstAfter, typename TimeOf, typename Visit>
void for_each_wide(const Frame &frame, std::size_t count, FirstAfter first_after, TimeOf time_of,
                   Visit visit, double least_width = least_edged_width)
{
    const Interval view = frame.scale.view();
    std::size_t item = first_after(view.begin);
    const bool crowded = first_after(view.end) - item > 12 * frame.scale.width() / least_width;
    while (item < count) {
        const Interval time = time_of(item);
        if (time.begin > view.end)
            break;
        const bool wide = time.length() >= frame.nanos(least_width);
        if (wide)
            visit(item, time);
        item = crowded && !wide
                   ? std::max(item + 1, first_after(time.end + frame.nanos(least_named_width)))
                   : item + 1;
    }
}

// As much of it as fits, in an ink that reads on the colour `under`.
void paint_name(QPainter &painter, const Frame &frame, QRectF box, QString text,
                const QColor &under);
QRect snapped(const QRectF &box);

// The parts of paint_items() for the program's code.
void paint_code_names(QPainter &painter, const Frame &frame, const Lane &lane, const Key &key);
void paint_samples(QPainter &painter, const Frame &frame, const Lane &lane);
void paint_stack_level(QPainter &painter, const Frame &frame, const Lane &lane);

} // namespace tlog::view
