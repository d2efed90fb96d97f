// The ruler above the lanes with the measured range, and their names to the left.
#include "analysis/index/chain.h"
#include "analysis/index/landmarks.h"
#include "viewer/model/navigation.h"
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
constexpr int least_named_pitch = 8;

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

void paint_rank_name(QPainter &painter, const Frame &frame, const Lane &lane, RankId rank,
                     const QRect &box)
{
    const RankOrder &order = frame.session.order();
    const int flags = Qt::AlignVCenter | Qt::TextDontClip;
    const bool sorted = order.key != SortKey::rank;
    painter.setPen(order.pinned.contains(rank) ? theme().accent : theme().text);
    painter.drawText(box, flags, sorted ? QString::number(rank) : rank_text(rank));
    if (sorted) {
        painter.setPen(theme().muted);
        painter.drawText(box, flags | Qt::AlignRight,
                         duration_text(order.figure(frame.run().whole, rank)));
    }
    if (order.pinned.contains(rank))
        painter.fillRect(0, frame.top(lane), 3, lane.height, theme().accent);
    if (lane.ranks.size() == 1 && lane.height >= least_named_pitch && can_expand(frame.run(), rank))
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

// The selected rank and that of the chain's root.
std::set<RankId> ranks_in_focus(const Frame &frame)
{
    std::set<RankId> ranks;
    if (const Item item = frame.session.item())
        ranks.insert(frame.trace().threads[item.thread].rank);
    if (const index::Chain *chain = frame.session.chain(); chain && chain->root_thread() != none)
        ranks.insert(frame.trace().threads[chain->root_thread()].rank);
    return ranks;
}

struct RangeTag {
    QString text;
    QRectF box; // empty if the ruler has no tag
};

RangeTag range_tag(const Frame &frame)
{
    const auto range = frame.session.range();
    // --from and --to choose a figure's view, and it need not be measured too.
    if (!range || !frame.in_view(*range) || (frame.is_figure && range == frame.scale.view()))
        return {};
    const QFontMetrics metrics(font_of(1));
    QString text = length_text(range->length());
    if (const auto iteration = current_iteration(frame.session)) {
        text = "Iteration " + count_text(*iteration + 1) + ": " + text;
        const double ratio =
            seconds(range->length()) / seconds(frame.run().whole.iterations.median);
        const QString longer = text + ", " + QString::number(ratio, 'f', 2) + " × the median";
        // The tag must leave most of the ruler's labels free.
        if (3 * metrics.horizontalAdvance(longer) < frame.plot.width())
            text = longer;
    }
    const double width = metrics.horizontalAdvance(text) + 12;
    const double middle =
        (frame.scale.clamped_x(range->begin) + frame.scale.clamped_x(range->end)) / 2;
    const double left = std::max<double>(std::min(middle - width / 2, frame.plot.right() - width),
                                         frame.plot.left());
    return {text, {left, 0, width, ruler_height}};
}

Ticks ticks_of(const Frame &frame, const QFontMetrics &metrics)
{
    const Interval view = frame.scale.view();
    // In the window, the room must not change with the labels while the view moves.
    if (!frame.is_figure)
        return round_ticks(view,
                           frame.plot.width() / (metrics.horizontalAdvance("+000.000 ms") + 12));
    // The finest whose labels fit, unless those are too few: then every other one gets a label.
    constexpr int least_room = 24;
    constexpr std::size_t fewest = 3;
    Ticks ticks = round_ticks(view, frame.plot.width() / least_room + 1);
    for (int most = frame.plot.width() / least_room; most > 1; --most) {
        const int room = metrics.horizontalAdvance(moment_text(view.end, ticks.step, view.end)) + 7;
        Ticks coarser = round_ticks(view, most);
        if (ticks.step >= frame.nanos(room) || coarser.times.size() < fewest)
            break;
        ticks = std::move(coarser);
    }
    return ticks;
}

} // namespace

void paint_gutter(QPainter &painter, const Frame &frame)
{
    painter.save();
    QFont font = font_of(0.95);
    int line = QFontMetrics(font).height();
    const double lane_pitch =
        frame.lanes.pitch() * static_cast<double>(frame.lanes.ranks_per_lane());
    if (lane_pitch < line && lane_pitch >= least_named_pitch) {
        line = static_cast<int>(lane_pitch);
        font.setPixelSize(std::min(line, QFontInfo(font).pixelSize()));
    }
    // Thin lanes are named at round intervals.
    const std::size_t every =
        lane_pitch >= line ? 1
                           : std::bit_ceil(static_cast<std::size_t>(1.5 * line / lane_pitch) + 1);
    const Lane *const first_unpinned = &*std::partition_point(
        frame.lanes.all().begin(), frame.lanes.all().end() - 1, [](auto &l) { return l.pinned; });
    const bool has_bands =
        frame.lanes.all().size() > 1 && frame.lanes.all().back().kind == Lane::Kind::exchanges;
    const auto box_of = [&](const Lane &lane) {
        const QRect room = frame.room(lane);
        QRect box(name_left, qRound(frame.middle(lane) - line / 2.0), gutter_width - name_left - 8,
                  line);
        if (lane.height < line)
            box.moveTop(
                std::clamp(box.top(), room.top(), std::max(room.bottom() + 1 - line, room.top())));
        return box;
    };

    // These are named however thin their lanes are, and the others give way.
    std::vector<std::pair<const Lane *, QRect>> named;
    font.setBold(true);
    painter.setFont(font);
    for (const RankId rank : ranks_in_focus(frame)) {
        const Lane *lane = frame.lanes.of_rank(rank);
        if (!lane || !frame.shows(*lane) || box_of(*lane).top() < frame.room(*lane).top())
            continue;
        QRect box = box_of(*lane);
        if (every > 1 && !named.empty() && box.intersects(named[0].second))
            box.moveTop(named[0].second.top() + (lane < named[0].first ? -line : line));
        paint_rank_name(painter, frame, *lane, rank, box);
        named.emplace_back(lane, box);
    }
    font.setBold(false);
    painter.setFont(font);

    int free_from = 0;
    for (const Lane *lane : frame.in_sight) {
        const QRect room = frame.room(*lane);
        QRect box = box_of(*lane);
        const auto is_in_the_way = [&](const auto &other) {
            return other.first == lane || (every > 1 && other.second.intersects(box));
        };
        if (box.top() < std::max(every > 1 ? free_from - 2 : 0, room.top()) ||
            box.bottom() > room.bottom() + 2 || std::ranges::any_of(named, is_in_the_way))
            continue;
        if (lane->kind == Lane::Kind::ranks) {
            const auto place =
                static_cast<std::size_t>(lane - first_unpinned) / (has_bands ? 2 : 1);
            if (lane->height < line && place % every != 0)
                continue;
            paint_rank_name(painter, frame, *lane, lane->ranks.front(), box);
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
    const Ticks ticks = ticks_of(frame, metrics);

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
    const QRectF tag = range_tag(frame).box;
    painter.setPen(theme().muted);
    int free_from = 0;
    for (const Time time : ticks.times) {
        const int x = std::min(static_cast<int>(frame.scale.x(time)), frame.plot.right());
        const bool is_minor = x < free_from;
        const int top = is_minor ? ruler_height - 7 : 6;
        painter.fillRect(x, top, 1, ruler_height - 1 - top,
                         mixed(theme().line, theme().muted, 0.3));
        if (is_minor)
            continue;
        const QString label =
            (base != 0 ? "+" : "") + moment_text(time - base, ticks.step, view.end - base);
        const QRect box(x + 5, 0, metrics.horizontalAdvance(label), ruler_height - 2);
        free_from = box.right();
        // What the tag left of a label would read as another time.
        if (box.right() < frame.plot.right() + right_margin && !tag.intersects(box))
            painter.drawText(box, Qt::AlignVCenter | Qt::TextDontClip, label);
    }
    painter.restore();
}

void paint_range(QPainter &painter, const Frame &frame)
{
    const auto range = frame.session.range();
    const RangeTag tag = range_tag(frame);
    if (!range || tag.box.isEmpty())
        return;
    const int left = qRound(frame.scale.clamped_x(range->begin));
    const int right = qRound(frame.scale.clamped_x(range->end));
    const int height = frame.plot.bottom() + 1;
    const QRect across(frame.plot.left(), 0, frame.plot.width(), height);
    painter.save();
    painter.setClipRect(across);
    // What lies outside fades, so that the colours inside stay those of the legend.
    const QColor veil = faded(theme().surface, 0.45);
    painter.fillRect(0, ruler_height, left, height, veil);
    painter.fillRect(right, ruler_height, across.right() + 1 - right, height, veil);
    painter.fillRect(left, 0, right - left, ruler_height, faded(theme().accent, 0.15));
    painter.fillRect(left, 0, 1, height, theme().accent);
    painter.fillRect(right, 0, 1, height, theme().accent);
    painter.setFont(font_of(1));
    paint_tag(painter, tag.box.center(), across, tag.text, theme().accent);
    painter.restore();
}

} // namespace tlog::view
