// What the timeline's painters share while they draw one frame.
#pragma once

#include "viewer/timeline/lanes.h"

#include <QColor>
#include <QImage>
#include <QRect>

class QLineF;
class QPainter;
class QPen;

namespace tlog::view
{

// The overview, the ruler and the legend line up with the timeline by these.
constexpr int gutter_width = 116;
constexpr int right_margin = 14;
constexpr int ruler_height = 24;

struct Frame {
    const Session &session;
    const Lanes &lanes;
    QRect plot;
    TimeScale scale;
    int scroll = 0;
    std::vector<const Lane *> in_sight{}; // from the top down
    bool is_figure = false; // on paper: no hints and nothing to click, and a narrower gutter

    [[nodiscard]] const Run &run() const { return session.run(); }
    [[nodiscard]] const Trace &trace() const { return session.trace(); }
    [[nodiscard]] int top(const Lane &lane) const
    {
        return plot.top() + lane.top - (lane.pinned ? 0 : scroll);
    }
    [[nodiscard]] double middle(const Lane &lane) const { return top(lane) + lane.height / 2.0; }
    // Where the lane may draw: one that scrolls passes under those that are pinned.
    [[nodiscard]] QRect room(const Lane &lane) const
    {
        return lane.pinned ? plot : plot.adjusted(0, lanes.pinned_height(), 0, 0);
    }
    [[nodiscard]] bool shows(const Lane &lane) const
    {
        return top(lane) + lane.height > room(lane).top() && top(lane) <= plot.bottom();
    }
    [[nodiscard]] QRectF box(const Lane &lane, Interval time) const
    {
        const double left = scale.clamped_x(time.begin);
        return {left, static_cast<double>(top(lane)), scale.clamped_x(time.end) - left,
                static_cast<double>(lane.height)};
    }
    [[nodiscard]] bool in_view(Interval time) const
    {
        return time.end >= scale.view().begin && time.begin <= scale.view().end;
    }
    [[nodiscard]] Time nanos(double pixels) const
    {
        return static_cast<Time>(pixels * scale.nanos_per_pixel());
    }
};

// The threads whose items a lane shows; none in a heat map.
inline std::pair<ThreadId, ThreadId> threads_of(const Trace &trace, const Lane &lane)
{
    if (lane.thread != none)
        return {lane.thread, lane.thread + 1};
    const Rank &rank = trace.ranks[lane.ranks.front()];
    return {rank.first_thread,
            rank.first_thread + (lane.ranks.size() == 1 ? rank.thread_count : 0)};
}

// Draws all, for the window or for a figure. Returns paint_messages()' note.
QString paint_frame(QPainter &painter, const Frame &frame, QImage &buffer);
// In the order in which they are drawn.
void paint_rows(QPainter &painter, const Frame &frame, QImage &buffer);
void paint_row_shapes(QPainter &painter, const Frame &frame); // in its place, in a figure
void paint_items(QPainter &painter, const Frame &frame);
void paint_matches(QPainter &painter, const Frame &frame);
void paint_long_waits(QPainter &painter, const Frame &frame);
// Returns a note if some messages are not drawn.
QString paint_messages(QPainter &painter, const Frame &frame);
void paint_critical_path(QPainter &painter, const Frame &frame);
void paint_chain(QPainter &painter, const Frame &frame);
void paint_selection(QPainter &painter, const Frame &frame);
void paint_gutter(QPainter &painter, const Frame &frame);
void paint_ruler(QPainter &painter, const Frame &frame);
void paint_range(QPainter &painter, const Frame &frame);

std::set<QRgb> row_colors(const Frame &frame); // those that can be seen
void paint_arrow(QPainter &painter, const Frame &frame, const index::Arrow &arrow,
                 const QColor &color, double width);
void paint_pointed_line(QPainter &painter, const QLineF &line, const QPen &pen);
// The sign of a rare long wait, with its tip at a point.
void paint_wait_sign(QPainter &painter, QPointF tip);
// Text on a rounded plate that is centred on a point, as far as `within` allows.
void paint_tag(QPainter &painter, QPointF centre, const QRect &within, const QString &text,
               const QColor &color);
// The rare long wait whose sign is drawn near a time in this lane.
const index::LongWait *long_wait_near(const Frame &frame, const Lane &lane, Time time);

} // namespace tlog::view
