// What is drawn on single items once they are wide enough: edges, names and ticks.
#include "analysis/model/lookup.h"
#include "viewer/style/key.h"
#include "viewer/style/text.h"
#include "viewer/style/theme.h"
#include "viewer/timeline/wide_items.h"

#include <QPainter>

namespace tlog::view
{
namespace
{

constexpr int least_detailed_height = 12;
constexpr int least_named_height = 16;

void paint_calls(QPainter &painter, const Frame &frame, const Lane &lane, const Key &key)
{
    const Run &run = frame.run();
    const Thread &thread = run.trace.threads[lane.thread];
    const Calls &calls = thread.calls;
    const bool by_state = index::has_states(lane.content);
    const auto paint = [&](std::size_t call, Interval time) {
        const QRect box = snapped(frame.box(lane, time));
        const PlaceId place = calls.place[call];
        const Function &function = function_of(run.trace, place);
        QColor color = color_in(key, by_state ? run.states.by_flags[calls.flags[call]]
                                              : run.calls.by_place[place]);
        // The frame shows that a wait is a part of its call.
        painter.setPen(by_state ? color : color.darker(130));
        painter.drawRect(box.adjusted(0, 0, -1, -1));
        // Calls that follow each other at once must not look like one.
        if (call > 0 && time.begin - calls.leave[call - 1] < frame.nanos(1))
            painter.fillRect(box.left(), box.top(), 1, box.height(),
                             mixed(color, theme().surface, 0.7));
        if (by_state && 2 * waiting_in(thread, static_cast<CallId>(call)) > time.length())
            color = theme().waiting;
        else if (by_state && (calls.flags[call] & call_failed_poll) != 0)
            color = theme().polling;
        paint_name(painter, frame, box, plain(function.name), color);
    };
    for_each_wide(
        frame, calls.size(),
        [&](Time time) -> std::size_t { return calls.first_ending_after(time); },
        [&](std::size_t call) {
            return Interval{calls.enter[call], calls.leave[call]};
        },
        paint);
}

void paint_regions(QPainter &painter, const Frame &frame, const Lane &lane, const Key &key)
{
    const auto level = frame.run().level(lane.thread, lane.depth);
    const auto paint = [&](std::size_t item, Interval time) {
        const QRect box = snapped(frame.box(lane, time));
        const FunctionId function = level->at(item).function;
        painter.fillRect(QRect(box.left(), box.top(), 1, box.height()), theme().surface);
        paint_name(painter, frame, box, plain(frame.trace().functions[function].name),
                   color_in(key, frame.run().regions.by_function[function]));
    };
    for_each_wide(
        frame, level->size(), [&](Time time) { return level->seek(time).item; },
        [&](std::size_t item) {
            return Interval{level->at(item).begin, level->at(item).end};
        },
        paint);
}

void paint_bands(QPainter &painter, const Frame &frame, const Lane &lane)
{
    const auto bands = frame.run().bands(lane.thread);
    // In a crowd, frames around the few wide ones would single them out for no reason.
    const Interval view = frame.scale.view();
    const std::size_t count = bands->seek(view.end).item - bands->seek(view.begin).item;
    if (static_cast<double>(count) * 3 * least_edged_width > frame.scale.width())
        return;
    painter.setPen(faded(theme().muted, 0.8));
    const auto paint = [&](std::size_t, Interval time) {
        painter.drawRect(snapped(frame.box(lane, time)).adjusted(0, 1, -1, -1));
    };
    for_each_wide(
        frame, bands->size(), [&](Time time) { return bands->seek(time).item; },
        [&](std::size_t item) { return bands->time_of(item); }, paint);
}

void paint_marks(QPainter &painter, const Frame &frame, const Lane &lane, ThreadId thread)
{
    const auto &marks = frame.trace().threads[thread].marks;
    const auto before = [](const Mark &mark, Time time) { return mark.time < time; };
    const Interval view = frame.scale.view();
    const int height = std::clamp(lane.height / 2, 2, 16);
    auto mark = std::lower_bound(marks.begin(), marks.end(), view.begin, before);
    while (mark != marks.end() && mark->time <= view.end) {
        const int x = std::min(static_cast<int>(frame.scale.x(mark->time)), frame.plot.right());
        painter.fillRect(x, frame.top(lane), 1, height, theme().text);
        if (lane.height >= least_detailed_height)
            painter.fillRect(x - 1, frame.top(lane), 3, 3, theme().text);
        mark = std::lower_bound(mark + 1, marks.end(), frame.scale.time(x + 1), before);
    }
}

// A call that never returned has no known state, so it is drawn as what it is.
void paint_open_calls(QPainter &painter, const Frame &frame)
{
    const Trace &trace = frame.trace();
    const Lane *done = nullptr;
    for (const OpenCall &open : trace.open_calls) {
        const Lane *lane = frame.lanes.of_thread(trace, open.call.thread);
        const Interval time{enter_of(trace, open.call), leave_of(trace, open.call)};
        if (!lane || lane == done || !frame.shows(*lane) || !frame.in_view(time))
            continue;
        done = lane;
        QRect box = snapped(frame.box(*lane, time));
        box.setLeft(std::min(box.left(), box.right() - 3));
        // In a row of several ranks or threads it must not cover the others.
        if (lane->thread == none)
            box.setLeft(box.right() - 3);
        painter.setClipRect(frame.room(*lane));
        painter.fillRect(box, theme().unfinished);
        paint_name(painter, frame, box,
                   plain(function_of(trace, place_of(trace, open.call)).name) +
                       (trace.state == RunState::running ? ", in progress" : ", never returned"),
                   theme().unfinished);
    }
}

} // namespace

void paint_name(QPainter &painter, const Frame &frame, QRectF box, QString text,
                const QColor &under)
{
    box = box.intersected(frame.plot).adjusted(4, 0, -2, 0);
    if (box.width() < least_named_width)
        return;
    const QFontMetrics metrics = painter.fontMetrics();
    if (box.height() < metrics.height() - 1)
        return;
    if (text.startsWith("MPI_") && metrics.horizontalAdvance(text) > box.width())
        text.remove(0, 4);
    const QString fitting = metrics.elidedText(text, Qt::ElideRight, static_cast<int>(box.width()));
    constexpr qsizetype shortest_stump = 8;
    if (fitting != text && fitting.size() < shortest_stump)
        return;
    painter.setPen(ink_on(under));
    painter.drawText(box, Qt::AlignVCenter | Qt::TextSingleLine, fitting);
}

QRect snapped(const QRectF &box)
{
    return QRect(QPoint(qRound(box.left()), qRound(box.top())),
                 QPoint(qRound(box.right()) - 1, qRound(box.bottom()) - 1));
}

void paint_items(QPainter &painter, const Frame &frame)
{
    using index::Content;
    painter.save();
    painter.setFont(font_of(0.92));
    painter.setBrush(Qt::NoBrush);
    const Lane &first = frame.lanes.all().front();
    const Key main_key = key_of(frame.run(), first.content, first.chosen);
    const Key region_key = key_of(frame.run(), Content::regions);
    QRect room;
    for (const Lane *lane : frame.in_sight) {
        if (frame.room(*lane) != room)
            painter.setClipRect(room = frame.room(*lane));
        if (lane->thread != none && lane->height >= least_detailed_height) {
            if (lane->content == Content::regions)
                paint_regions(painter, frame, *lane, region_key);
            else if (lane->content == Content::stack)
                paint_stack_level(painter, frame, *lane);
            else if (lane->content == Content::exchanges)
                paint_bands(painter, frame, *lane);
            else
                paint_calls(painter, frame, *lane, main_key);
        }
        if (lane->content >= Content::code && lane->height >= least_named_height) {
            paint_code_names(painter, frame, *lane, main_key);
            if (lane->thread != none && lane->content != Content::innermost_region &&
                frame.run().code_source() == CodeSource::samples)
                paint_samples(painter, frame, *lane);
        }
        if (lane->kind == Lane::Kind::ranks || lane->kind == Lane::Kind::thread)
            for (auto [thread, end] = threads_of(frame.trace(), *lane); thread < end; ++thread)
                paint_marks(painter, frame, *lane, thread);
    }
    paint_open_calls(painter, frame);
    painter.restore();
}

} // namespace tlog::view
