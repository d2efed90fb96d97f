// What is drawn on the program's code: the names of functions, and the signs of sampling.
#include "analysis/model/search.h"
#include "viewer/style/text.h"
#include "viewer/style/theme.h"
#include "viewer/timeline/wide_items.h"

#include <QPainter>

namespace tlog::view
{
namespace
{

constexpr int probe_width = 6;
constexpr double least_sample_spacing = 5;
constexpr int fringe = 3;
// Few names fit a narrower box, and a flame chart may have thousands of those.
constexpr double least_framed_width = 90;

// Names in italics come from samples.
void set_italic(QPainter &painter, bool italic)
{
    QFont font = painter.font();
    font.setItalic(italic);
    painter.setFont(font);
}

} // namespace

// A name stands wherever its colour fills at least half of the row, and so the row's middle.
void paint_code_names(QPainter &painter, const Frame &frame, const Lane &lane, const Key &key)
{
    const Interval view = frame.scale.view();
    const auto count = static_cast<std::size_t>(std::max(frame.plot.width() / probe_width, 1));
    index::Shares shares(lane.row->categories(), index::Columns::over(view.begin, view.end, count));
    lane.row->measure(shares);
    const double width = frame.plot.width() / static_cast<double>(count);
    set_italic(painter, frame.run().code_source() == CodeSource::samples &&
                            lane.content != index::Content::innermost_region);
    for (const KeyEntry &entry : key) {
        if (entry.category < frame.run().states.count() || entry.color == theme().other_code ||
            !shares.has(entry.category))
            continue;
        const float *share = shares.of(entry.category);
        for (std::size_t first = 0, end = 0; first < count; first = end + 1) {
            for (end = first; end < count && share[end] > 0.5F;)
                ++end;
            const QRectF box(frame.plot.left() + static_cast<double>(first) * width + 2,
                             frame.top(lane), static_cast<double>(end - first) * width - 2,
                             lane.height);
            paint_name(painter, frame, box, entry.name, entry.color);
        }
    }
    set_italic(painter, false);
}

void paint_samples(QPainter &painter, const Frame &frame, const Lane &lane)
{
    const Column<Sample> &samples = frame.trace().threads[lane.thread].samples;
    const auto first_from = [&](Time time, std::size_t hint) {
        return partition_point_near(samples, hint,
                                    [time](const Sample &sample) { return sample.time < time; });
    };
    const Interval view = frame.scale.view();
    const Time spacing = std::max<Time>(frame.nanos(least_sample_spacing), 1);
    const QColor color = faded(theme().text, 0.55);
    const std::size_t first = first_from(view.begin, 0);
    const std::size_t end = first_from(view.end, first);
    // A few samples carry all that is drawn, so they must be seen.
    const int size =
        static_cast<double>(end - first) * 4 * least_sample_spacing < frame.scale.width() ? 4 : 2;
    for (std::size_t at = first; at < end; at = first_from(samples[at].time + spacing, at))
        painter.fillRect(qRound(frame.scale.x(samples[at].time)) - size / 2, frame.top(lane) + 1,
                         size, size, color);
}

void paint_stack_level(QPainter &painter, const Frame &frame, const Lane &lane)
{
    const Run &run = frame.run();
    const auto level = run.stack(lane.thread, lane.depth);
    const CodeChoice lit = frame.session.lit_code();
    set_italic(painter, true);
    QList<QRect> fringes;
    const auto paint = [&](std::size_t item, Interval time) {
        const QRect box = snapped(frame.box(lane, time)).adjusted(0, 1, 0, 0);
        const auto [node, share] = level->leader_of(item);
        const RoutineId routine = run.nodes.frames[node].routine;
        // The samples only bound where a function begins and ends.
        for (int y = box.top(); y < box.bottom(); y += 4)
            for (const int x : {box.left(), box.right() + 1 - fringe})
                fringes.push_back({x, y, fringe, 2});
        if (lit.routine == routine && (lit.frame == none || run.nodes.first[lit.frame] == node)) {
            painter.setPen(theme().text);
            painter.drawRect(box.adjusted(0, 0, -1, -1));
        }
        if (share <= 0.5F)
            return;
        const QString name = plain(run.trace.routines[routine].label);
        paint_name(painter, frame, box, share < 1 ? percent_text(share) + ' ' + name : name,
                   function_color(run, routine));
    };
    for_each_wide(
        frame, level->size(), [&](Time time) { return level->seek(time).item; },
        [&](std::size_t item) {
            return Interval{level->at(item).begin, level->at(item).end};
        },
        paint, least_framed_width);
    painter.setPen(Qt::NoPen);
    painter.setBrush(theme().surface);
    painter.drawRects(fringes);
    painter.setBrush(Qt::NoBrush);
    set_italic(painter, false);
}

} // namespace tlog::view
