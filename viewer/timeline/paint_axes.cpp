// The ruler above the lanes, and their names to the left.
#include "analysis/index/landmarks.h"
#include "viewer/style/text.h"
#include "viewer/style/theme.h"
#include "viewer/timeline/frame.h"

#include <QPainter>

#include <bit>

namespace tlog::view
{
namespace
{

constexpr int name_left = 22;

void paint_chevron(QPainter &painter, QPointF centre, bool open)
{
    const QPointF closed_shape[] = {{-2, -4}, {2, 0}, {-2, 4}};
    const QPointF open_shape[] = {{-4, -2}, {0, 2}, {4, -2}};
    painter.save();
    painter.setRenderHint(QPainter::Antialiasing);
    painter.translate(centre);
    painter.setPen(QPen(theme().muted, 1.5));
    painter.drawPolyline(open ? open_shape : closed_shape, 3);
    painter.restore();
}

QString inner_name(const Trace &trace, const Lane &lane)
{
    if (lane.kind == Lane::Kind::exchanges)
        return "overlap";
    if (lane.kind == Lane::Kind::stack)
        return lane.depth == 0 ? "samples" : "";
    if (lane.kind == Lane::Kind::regions)
        return lane.depth == 0 ? "regions" : "level " + QString::number(lane.depth + 1);
    const Thread &thread = trace.threads[lane.thread];
    return thread.working || thread.name.empty() ? "thread " + QString::number(thread.number)
                                                 : plain(thread.name);
}

void paint_rank_name(QPainter &painter, const Frame &frame, const Lane &lane, const QRect &box)
{
    const RankOrder &order = frame.session.order();
    const RankId rank = lane.ranks.front();
    const bool sorted = order.key != SortKey::rank;
    painter.setPen(order.pinned.contains(rank) ? theme().accent : theme().text);
    painter.drawText(box, Qt::AlignVCenter, sorted ? QString::number(rank) : rank_text(rank));
    if (sorted) {
        painter.setPen(theme().muted);
        painter.drawText(box, Qt::AlignVCenter | Qt::AlignRight,
                         duration_text(order.figure(frame.run().whole, rank)));
    }
    if (order.pinned.contains(rank))
        painter.fillRect(0, frame.top(lane), 3, lane.height, theme().accent);
    if (lane.ranks.size() == 1 && lane.height >= 10 && can_expand(frame.run(), rank))
        paint_chevron(painter, {12, frame.middle(lane)}, order.is_open(rank));
}

// A dash for each at the foot of the ruler, if there is room to tell them apart.
void paint_iterations(QPainter &painter, const Frame &frame)
{
    constexpr std::size_t least_width = 12;
    const Iterations &all = frame.run().whole.iterations;
    const std::size_t first = index::iterations_over_by(all, frame.scale.view().begin);
    const std::size_t end =
        std::min(index::iterations_over_by(all, frame.scale.view().end) + 1, all.times.size());
    if ((end - first) * least_width > static_cast<std::size_t>(frame.plot.width()))
        return;
    for (std::size_t at = first; at < end; ++at) {
        const QPoint left(qRound(frame.scale.clamped_x(all.times[at].begin)) + 1,
                          frame.plot.top() - 4);
        const QPoint right(qRound(frame.scale.clamped_x(all.times[at].end)) - 2, left.y() + 1);
        if (right.x() >= left.x())
            painter.fillRect(QRect(left, right).intersected(frame.plot.adjusted(0, -4, 0, 0)),
                             mixed(theme().surface, theme().muted, 0.7));
    }
}

} // namespace

void paint_gutter(QPainter &painter, const Frame &frame)
{
    painter.save();
    painter.setFont(font_of(0.95));
    const int line = painter.fontMetrics().height();
    const double lane_pitch =
        frame.lanes.pitch() * static_cast<double>(frame.lanes.ranks_per_lane());
    // Thin lanes are named at round intervals.
    const std::size_t every =
        lane_pitch >= line ? 1
                           : std::bit_ceil(static_cast<std::size_t>(1.5 * line / lane_pitch) + 1);
    const Lane *const first_unpinned = &*std::partition_point(
        frame.lanes.all().begin(), frame.lanes.all().end() - 1, [](auto &l) { return l.pinned; });
    const bool has_bands =
        frame.lanes.all().size() > 1 && frame.lanes.all().back().kind == Lane::Kind::exchanges;
    int free_from = 0;
    for (const Lane *lane : frame.in_sight) {
        const QRect room = frame.room(*lane);
        QRect box(name_left, qRound(frame.middle(*lane) - line / 2.0), gutter_width - name_left - 8,
                  line);
        if (lane->height < line)
            box.moveTop(
                std::clamp(box.top(), room.top(), std::max(room.bottom() - line, room.top())));
        if (box.top() < std::max(free_from - 2, room.top()) || box.bottom() > room.bottom() + 2)
            continue;
        if (lane->kind == Lane::Kind::ranks) {
            const auto place =
                static_cast<std::size_t>(lane - first_unpinned) / (has_bands ? 2 : 1);
            if (lane->height < line && place % every != 0)
                continue;
            paint_rank_name(painter, frame, *lane, box);
        } else if (lane->height >= line) {
            box.adjust(8, 0, 0, 0);
            painter.setPen(theme().muted);
            painter.drawText(box, Qt::AlignVCenter,
                             painter.fontMetrics().elidedText(inner_name(frame.trace(), *lane),
                                                              Qt::ElideRight, box.width()));
        } else {
            continue;
        }
        free_from = box.bottom();
    }
    painter.restore();
}

void paint_ruler(QPainter &painter, const Frame &frame)
{
    painter.save();
    painter.setFont(font_of(0.9));
    const QFontMetrics metrics = painter.fontMetrics();
    const Interval view = frame.scale.view();
    // In the window, the room must not change with the labels while the view moves.
    const QString longest =
        frame.is_figure ? moment_text(view.end, view.length() / 20, view.end) : "+000.000 ms";
    const int label_room = metrics.horizontalAdvance(longest) + 12;
    const Ticks ticks = round_ticks(view, frame.plot.width() / label_room);

    // Far into a run, the digits that all labels share stand once, to the left.
    Time base = 0;
    if (view.end / ticks.step > 50'000) {
        Time unit = 1;
        while (unit < view.length())
            unit *= 1000;
        base = view.begin / unit * unit;
        painter.setPen(theme().text);
        painter.drawText(QRect(0, 0, gutter_width - 8, ruler_height - 4),
                         Qt::AlignRight | Qt::AlignVCenter, moment_text(base, unit, view.end));
    } else if (frame.lanes.ranks_per_lane() > 1) {
        painter.setPen(theme().muted);
        painter.drawText(QRect(0, 0, gutter_width - 8, ruler_height - 4),
                         Qt::AlignRight | Qt::AlignVCenter,
                         count_text(frame.lanes.ranks_per_lane()) + " ranks a row");
    }

    paint_iterations(painter, frame);
    painter.setPen(theme().muted);
    for (const Time time : ticks.times) {
        const int x = std::min(static_cast<int>(frame.scale.x(time)), frame.plot.right());
        painter.fillRect(x, 6, 1, ruler_height - 7, mixed(theme().line, theme().muted, 0.3));
        const QString label =
            (base != 0 ? "+" : "") + moment_text(time - base, ticks.step, view.end - base);
        if (x + 5 + metrics.horizontalAdvance(label) <= frame.plot.right() + right_margin)
            painter.drawText(QRect(x + 5, 0, label_room, ruler_height - 2), Qt::AlignVCenter,
                             label);
    }
    painter.restore();
}

} // namespace tlog::view
