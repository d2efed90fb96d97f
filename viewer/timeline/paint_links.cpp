// What ties the lanes together: messages and the critical path.
#include "viewer/style/text.h"
#include "viewer/style/theme.h"
#include "viewer/timeline/frame.h"

#include <QPainter>

#include <cmath>

namespace tlog::view
{
namespace
{

// Each arrow needs about this many pixels of width, or the arrows would hide the lanes.
constexpr double pixels_per_arrow = 7;
constexpr std::size_t thinned_arrows = 32;

// An end on a rank that is filtered out stops just beside the other end's lane.
std::optional<std::pair<double, double>> heights_of(const Frame &frame, const index::Arrow &arrow)
{
    const Lane *from = frame.lanes.of_thread(frame.trace(), arrow.send.thread);
    const Lane *to = frame.lanes.of_thread(frame.trace(), arrow.receive.thread);
    if (!from && !to)
        return {};
    const auto beside = [&](const Lane &lane) { return frame.top(lane) - 2.0; };
    const auto edge = [&](const Lane &lane, const Lane *other) {
        const double shift = other ? std::min(lane.height / 4.0, 20.0) : 0;
        return frame.middle(lane) + (other && other->top > lane.top ? shift : -shift);
    };
    return std::pair{from ? edge(*from, to) : beside(*to), to ? edge(*to, from) : beside(*from)};
}

std::optional<QLineF> line_of(const Frame &frame, const index::Arrow &arrow)
{
    const auto heights = heights_of(frame, arrow);
    if (!heights)
        return {};
    const QLineF whole(frame.scale.x(arrow.begin), heights->first, frame.scale.x(arrow.end),
                       heights->second);
    // Cut to the view by hand: at a deep zoom an end lies further away than a painter can count.
    const auto cut = [&](Time time, double end) {
        return whole.dx() > 1
                   ? whole.pointAt((frame.scale.clamped_x(time) - whole.x1()) / whole.dx())
                   : whole.pointAt(end);
    };
    return QLineF(cut(arrow.begin, 0), cut(arrow.end, 1));
}

// All lines first and then all heads, since a change of pen costs as much as a line.
void paint_pointed_lines(QPainter &painter, std::span<const QLineF> lines, const QPen &pen)
{
    painter.setPen(pen);
    painter.drawLines(lines.data(), static_cast<int>(lines.size()));
    painter.setPen(Qt::NoPen);
    painter.setBrush(pen.color());
    for (const QLineF &line : lines) {
        const double length = line.length();
        if (length < 3)
            continue;
        const double size = std::min(5 + 2 * pen.widthF(), 2 + length / 3);
        const QPointF back = (line.p1() - line.p2()) * (size / length);
        const QPointF side(back.y() * 0.4, -back.x() * 0.4);
        const QPointF head[] = {line.p2(), line.p2() + back + side, line.p2() + back - side};
        painter.drawConvexPolygon(head, 3);
    }
}

void paint_arrows(QPainter &painter, const Frame &frame, std::span<const index::Arrow> arrows,
                  const QColor &color, double width)
{
    std::vector<QLineF> solid;
    std::vector<QLineF> dashed;
    for (const index::Arrow &arrow : arrows)
        if (const auto line = line_of(frame, arrow))
            (arrow.is_one_sided() ? dashed : solid).push_back(*line);
    paint_pointed_lines(painter, solid, QPen(color, width));
    paint_pointed_lines(painter, dashed, QPen(color, width, Qt::DashLine));
}

} // namespace

void paint_arrow(QPainter &painter, const Frame &frame, const index::Arrow &arrow,
                 const QColor &color, double width)
{
    paint_arrows(painter, frame, {&arrow, 1}, color, width);
}

void paint_pointed_line(QPainter &painter, const QLineF &line, const QPen &pen)
{
    paint_pointed_lines(painter, {&line, 1}, pen);
}

QString paint_messages(QPainter &painter, const Frame &frame)
{
    if (!frame.session.look().messages || frame.run().arrows.empty())
        return {};
    std::vector<RankId> ranks;
    for (const Lane *lane : frame.in_sight)
        if (lane->kind == Lane::Kind::ranks && lane->ranks.size() == 1)
            ranks.push_back(lane->ranks.front());
    const double lanes_factor = std::clamp(static_cast<double>(ranks.size()) / 8, 1.0, 1.5);
    const auto most =
        static_cast<std::size_t>(frame.scale.width() / pixels_per_arrow * lanes_factor);
    const index::Arrows found = frame.run().arrows.find(
        ranks, frame.scale.view(), std::max(most, thinned_arrows), thinned_arrows);

    painter.save();
    painter.setRenderHint(QPainter::Antialiasing);
    const QColor color = faded(theme().text, found.thinned ? 0.4 : 0.7);
    paint_arrows(painter, frame, found.arrows, color, 1);
    painter.restore();

    if (frame.lanes.ranks_per_lane() > 1)
        return "Zoom into the ranks for messages";
    if (!found.thinned)
        return {};
    return count_text(found.arrows.size()) + " of " + count_text(found.sent) + " messages drawn";
}

void paint_critical_path(QPainter &painter, const Frame &frame)
{
    if (!frame.session.look().critical_path)
        return;
    const auto &steps = frame.run().whole.critical_path.steps;
    const Interval view = frame.scale.view();
    const std::size_t first = index::first_ending_after(steps, view.begin);
    const std::size_t last = std::min(index::first_ending_after(steps, view.end) + 1, steps.size());
    const auto height_of = [&](const PathStep &step) -> std::optional<int> {
        const Lane *lane = frame.lanes.of_thread(frame.trace(), step.thread);
        if (!lane)
            return {};
        return frame.top(*lane) + (lane->height >= 24 ? lane->height / 4 : lane->height / 2);
    };

    if (static_cast<double>(last - first) < frame.scale.width() / 4) {
        std::optional<int> before;
        for (std::size_t step = first; step < last; ++step) {
            const auto y = height_of(steps[step]);
            const int left = qRound(frame.scale.clamped_x(steps[step].begin));
            const int right = qRound(frame.scale.clamped_x(steps[step].end));
            if (y)
                painter.fillRect(left, *y - 1, std::max(right - left, 1), 3, theme().path);
            if (y && before)
                painter.fillRect(left, std::min(*y, *before), 1, std::abs(*y - *before),
                                 faded(theme().path, 0.6));
            before = y;
        }
        return;
    }
    // Too many steps to join: each rank is as dark as its share of the path in that pixel.
    constexpr int samples = 4;
    const QColor ink = faded(theme().path, 0.45);
    for (int sample = 0; sample < samples * frame.plot.width(); ++sample) {
        constexpr double golden_ratio = 0.6180339887;
        const double x =
            frame.plot.left() + (sample + std::fmod(sample * golden_ratio, 1)) / samples;
        const std::size_t step = index::first_ending_after(steps, frame.scale.time(x));
        if (step < steps.size() && steps[step].begin <= frame.scale.time(x))
            if (const auto y = height_of(steps[step]))
                painter.fillRect(static_cast<int>(x), *y - 1, 1, 3, ink);
    }
}

} // namespace tlog::view
