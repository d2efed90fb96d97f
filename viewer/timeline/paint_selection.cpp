// The selected item with all that belongs to it, and the search's matches.
#include "analysis/model/lookup.h"
#include "viewer/model/description.h"
#include "viewer/model/lookups.h"
#include "viewer/model/navigation.h"
#include "viewer/style/text.h"
#include "viewer/style/theme.h"
#include "viewer/timeline/frame.h"

#include <QPainter>

#include <map>

namespace tlog::view
{
namespace
{

constexpr std::size_t most_operations = 64;

void paint_outline(QPainter &painter, const Frame &frame, const Lane &lane, Interval time,
                   int width)
{
    if (!frame.shows(lane) || !frame.in_view(time))
        return;
    QRectF box = frame.box(lane, time);
    const double lacking = std::max(4 - box.width(), 0.0) / 2;
    box.adjust(-lacking, 0, lacking, 0);
    painter.setBrush(Qt::NoBrush);
    painter.setPen(QPen(theme().text, width, Qt::SolidLine, Qt::SquareCap, Qt::MiterJoin));
    painter.drawRect(box.toRect().adjusted(0, 0, -1, -1));
}

// A line down from the call that others waited for, with its name.
void paint_latecomer(QPainter &painter, const Frame &frame, CallRef call, int from_y, int to_y,
                     const QString &text)
{
    const Time arrival = enter_of(frame.trace(), call);
    const Lane *lane = frame.lanes.of_thread(frame.trace(), call.thread);
    if (!lane || !frame.in_view({arrival, arrival}))
        return;
    const double x = frame.scale.x(arrival);
    const int y = static_cast<int>(frame.middle(*lane));
    painter.setPen(QPen(theme().text, 1, Qt::DashLine));
    painter.drawLine(QLineF(x, std::max(std::min(from_y, y), 0), x,
                            std::min(std::max(to_y, y), frame.plot.bottom())));
    const double half = painter.fontMetrics().horizontalAdvance(text) / 2.0 + 14;
    const double beside = x - 2 * half > frame.plot.left() ? x - half : x + half;
    paint_tag(painter, {beside, frame.middle(*lane)}, frame.plot, text, theme().text);
}

void paint_collective(QPainter &painter, const Frame &frame, const Collective &collective)
{
    const Trace &trace = frame.trace();
    std::map<const Lane *, Interval> by_lane;
    for (std::uint32_t place = 0; place < collective.size; ++place) {
        const OperationRef member = member_of(trace, collective, place);
        if (!member)
            continue;
        const Operation &operation = operation_of(trace, member);
        const CallRef start = start_of(trace.ranks[member.rank], operation);
        const CallRef end = end_of(trace.ranks[member.rank], operation);
        const Interval time{enter_of(trace, start), leave_of(trace, end ? end : start)};
        if (const Lane *lane = frame.lanes.of_thread(trace, start.thread)) {
            Interval &hull = by_lane.emplace(lane, time).first->second;
            hull = {std::min(hull.begin, time.begin), std::max(hull.end, time.end)};
        }
    }
    if (by_lane.empty())
        return;

    // All else fades, which lights the members up even where lanes are too thin for a frame.
    const QColor veil = faded(theme().surface, 0.55);
    for (const Lane *lane : frame.in_sight) {
        const QRect all =
            QRect(frame.plot.left(), frame.top(*lane), frame.plot.width(), lane->height)
                .intersected(frame.room(*lane));
        const auto member = by_lane.find(lane);
        if (member == by_lane.end()) {
            painter.fillRect(all, veil);
            continue;
        }
        const QRect lit = frame.box(*lane, member->second).toAlignedRect();
        painter.fillRect(QRect(all.topLeft(), QPoint(lit.left() - 1, all.bottom())), veil);
        painter.fillRect(QRect(QPoint(lit.right() + 1, all.top()), all.bottomRight()), veil);
        if (lane->height >= 8)
            paint_outline(painter, frame, *lane, member->second, 1);
        else if (lit.width() < 3)
            painter.fillRect(QRect(lit.left() - 1, all.top(), 3, all.height()), theme().text);
    }
    if (collective.last == none || !collective.complete)
        return;
    const OperationRef last = member_of(trace, collective, collective.last);
    const Lane &lowest = *by_lane.rbegin()->first;
    paint_latecomer(painter, frame, start_of(trace.ranks[last.rank], operation_of(trace, last)),
                    frame.top(*by_lane.begin()->first), frame.top(lowest) + lowest.height,
                    rank_text(last.rank) + " came last");
}

void paint_relations(QPainter &painter, const Frame &frame, CallRef call, const Lane *lane)
{
    const Trace &trace = frame.trace();
    const auto operations = operations_of(trace, call, most_operations);
    for (const OperationRef ref : operations) {
        const Operation &operation = operation_of(trace, ref);
        if (operation.kind == OperationKind::collective && operation.match != none)
            return paint_collective(painter, frame, trace.collectives[operation.match]);
    }
    painter.setRenderHint(QPainter::Antialiasing);
    for (const OperationRef ref : operations)
        if (const auto arrow = index::arrow_of(trace, ref);
            arrow && frame.in_view({arrow->begin, arrow->end}))
            paint_arrow(painter, frame, *arrow, theme().text, 2);
    painter.setRenderHint(QPainter::Antialiasing, false);

    const auto waits = waits_of(trace.threads[call.thread], call.call);
    if (waits.empty() || !lane)
        return;
    const int y = static_cast<int>(frame.middle(*lane));
    if (const CallRef cause = cause_call(trace, waits.back()))
        paint_latecomer(painter, frame, cause, y, y,
                        "Waited for rank " + QString::number(trace.threads[cause.thread].rank));
}

// Fills the columns of `area` whose flag is `wanted`. On screen that is one stretched row of
// pixels, as there may be hundreds of gaps in it; a figure must hold no bitmap.
void fill_columns(QPainter &painter, const Frame &frame, QRect area, const std::vector<char> &lit,
                  bool wanted, const QColor &color)
{
    const auto is_wanted = [=](char is_lit) { return (is_lit != 0) == wanted; };
    if (!frame.is_figure) {
        const QRgb pixel = qPremultiply(color.rgba());
        QImage row(static_cast<int>(lit.size()), 1, QImage::Format_ARGB32_Premultiplied);
        std::ranges::transform(lit, reinterpret_cast<QRgb *>(row.bits()),
                               [&](char is_lit) { return is_wanted(is_lit) ? pixel : 0; });
        painter.drawImage(area, row);
        return;
    }
    for (auto from = std::ranges::find_if(lit, is_wanted); from != lit.end();) {
        const auto to = std::find_if_not(from, lit.end(), is_wanted);
        painter.fillRect(area.left() + static_cast<int>(from - lit.begin()), area.top(),
                         static_cast<int>(to - from), area.height(), color);
        from = std::find_if(to, lit.end(), is_wanted);
    }
}

} // namespace

void paint_tag(QPainter &painter, QPointF centre, const QRect &within, const QString &text,
               const QColor &color)
{
    const QFontMetrics metrics = painter.fontMetrics();
    QRectF plate(0, 0, metrics.horizontalAdvance(text) + 12, metrics.height() + 4);
    plate.moveCenter(centre);
    plate.moveRight(std::min<double>(plate.right(), within.right()));
    plate.moveLeft(std::max<double>(plate.left(), within.left()));
    plate.moveBottom(std::min<double>(plate.bottom(), within.bottom()));
    plate.moveTop(std::max<double>(plate.top(), within.top()));
    painter.save();
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(Qt::NoPen);
    painter.setBrush(color);
    painter.drawRoundedRect(plate, 4, 4);
    painter.setPen(ink_on(color));
    painter.drawText(plate, Qt::AlignCenter, text);
    painter.restore();
}

void paint_selection(QPainter &painter, const Frame &frame)
{
    const Item item = frame.session.item();
    if (!item)
        return;
    const Lane *lane = frame.lanes.of_item(frame.trace(), item);
    const Interval time = frame.run().time_of(item);
    painter.save();
    if (item.call() && frame.in_view(time) && !frame.session.chain())
        paint_relations(painter, frame, item.call(), lane);
    if (lane)
        paint_outline(painter, frame, *lane, time, 2);
    painter.restore();
}

// All else fades, and a line runs under the matches.
void paint_matches(QPainter &painter, const Frame &frame)
{
    const index::Matches *matches = frame.session.lookups().matches();
    if (!matches || frame.plot.width() <= 0)
        return;
    std::vector<ThreadId> threads;
    for (const Lane *lane : frame.in_sight) {
        threads.clear();
        for (const RankId id : lane->ranks) {
            const Rank &rank = frame.trace().ranks[id];
            for (ThreadId t = rank.first_thread; t < rank.first_thread + rank.thread_count; ++t)
                if (lane->thread == none || lane->thread == t)
                    threads.push_back(t);
        }
        const std::vector<char> lit =
            matches->columns(threads, frame.scale.view(), frame.plot.width());
        const auto fill = [&](int top, int height, bool wanted, const QColor &color) {
            const QRect area = QRect(frame.plot.left(), top, frame.plot.width(), height)
                                   .intersected(frame.room(*lane));
            if (!area.isEmpty())
                fill_columns(painter, frame, area, lit, wanted, color);
        };
        const int top = frame.top(*lane);
        fill(top, lane->height, false, faded(theme().surface, 0.72));
        if (lane->kind == Lane::Kind::ranks || lane->kind == Lane::Kind::thread) {
            const int line = std::clamp(lane->height / 5, 1, 4);
            fill(top + lane->height - line, line, true, theme().text);
        }
    }
}

} // namespace tlog::view
