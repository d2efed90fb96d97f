// What ties the lanes together: messages and the critical path.
#include "viewer/model/lookups.h"
#include "viewer/style/text.h"
#include "viewer/style/theme.h"
#include "viewer/timeline/frame.h"

#include <QPainter>

#include <cmath>

namespace tlog::view
{
namespace
{

// At the usual density, arrows must not hide the lanes. So each needs this many pixels of width in
// a lane, they cover at most this share of the plot, and a frame has time for only so many.
constexpr double pixels_per_arrow = 14;
constexpr double inked_share = 0.14;
constexpr double most_arrows = 800;
// Past this many, heads are two strokes, which are drawn faster than a filled one.
constexpr std::size_t most_filled_heads = 200;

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
    const bool filled = lines.size() <= most_filled_heads;
    painter.setPen(filled ? QPen(Qt::NoPen) : QPen(pen.color(), pen.widthF()));
    painter.setBrush(pen.color());
    std::vector<QLineF> strokes;
    for (const QLineF &line : lines) {
        const double length = line.length();
        if (length < 3)
            continue;
        const double size = std::min(filled ? 5 + 2 * pen.widthF() : 5, 2 + length / 3);
        const QPointF back = (line.p1() - line.p2()) * (size / length);
        const QPointF side(back.y() * 0.4, -back.x() * 0.4);
        const QPointF head[] = {line.p2(), line.p2() + back + side, line.p2() + back - side};
        if (filled)
            painter.drawConvexPolygon(head, 3);
        else
            strokes.insert(strokes.end(), {{head[0], head[1]}, {head[0], head[2]}});
    }
    painter.drawLines(strokes.data(), static_cast<int>(strokes.size()));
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

// Their length is taken from a sample of the whole run, so that it stays while the view moves.
std::size_t room_for_arrows(const Frame &frame, const index::ArrowIndex &index,
                            const std::vector<RankId> &ranks)
{
    constexpr std::size_t sampled = 32;
    double length = 1, count = 1;
    for (const index::Arrow &arrow : index.find(ranks, frame.trace().span, 0, sampled).arrows)
        if (const auto heights = heights_of(frame, arrow)) {
            length +=
                std::min<double>(std::abs(heights->first - heights->second), frame.plot.height());
            ++count;
        }
    const double width = frame.scale.width();
    const double usual =
        std::min({width / pixels_per_arrow * std::max(static_cast<double>(ranks.size()), 2.0),
                  inked_share * width * frame.plot.height() * count / length, most_arrows});
    return std::max<std::size_t>(std::lround(usual * frame.session.look().arrow_density), 4);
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
    // A chain has arrows of its own, which others would hide.
    if (!frame.session.look().messages || frame.run().arrows.empty() || frame.session.chain())
        return {};
    const index::ArrowIndex *index = frame.session.lookups().arrows();
    if (!index)
        return "No messages: " + plain(frame.session.lookups().filter_trouble());
    std::vector<RankId> ranks;
    for (const Lane *lane : frame.in_sight)
        if (lane->kind == Lane::Kind::ranks && lane->ranks.size() == 1)
            ranks.push_back(lane->ranks.front());
    const std::size_t most = room_for_arrows(frame, *index, ranks);
    const index::Arrows found = index->find(ranks, frame.scale.view(), most, most / 2);

    painter.save();
    painter.setRenderHint(QPainter::Antialiasing);
    const bool many = found.thinned || found.arrows.size() > most_filled_heads;
    paint_arrows(painter, frame, found.arrows, faded(theme().text, many ? 0.5 : 0.7), 1);
    painter.restore();

    if (frame.lanes.ranks_per_lane() > 1)
        return "Zoom into the ranks for messages";
    const bool filtered = index != &frame.run().arrows;
    if (found.thinned)
        return count_text(found.arrows.size()) + " of " + count_text(found.sent) +
               (filtered ? " filtered drawn" : " messages drawn");
    return filtered ? "Messages that pass the filter: " + count_text(found.sent) : QString();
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
