// The lanes' colours, which come from the shares of each pixel, and the signs of rare long waits.
#include "viewer/style/theme.h"
#include "viewer/timeline/frame.h"
#include "viewer/timeline/raster.h"

#include <QImage>
#include <QPainter>

#include <array>
#include <set>

namespace tlog::view
{
namespace
{

constexpr int least_stacked_height = 12;

// Whether the lane's colours alone could let the wait go unseen.
bool is_diluted(const Frame &frame, const Lane &lane, Interval wait)
{
    return wait.length() < frame.nanos(4) || lane.ranks.size() > 1;
}

// Calls visit(wait, lane, x) for each wait that gets a sign, longest first.
template <typename Visit>
void for_each_sign(const Frame &frame, Visit visit)
{
    if (main_content(frame.session) != index::Content::states)
        return;
    std::set<std::pair<int, int>> taken;
    for (const index::LongWait &wait : frame.run().long_waits) {
        const Lane *lane = frame.lanes.of_thread(frame.trace(), wait.call.thread);
        if (!lane || !frame.in_view(wait.time) || !frame.shows(*lane) ||
            !is_diluted(frame, *lane, wait.time))
            continue;
        constexpr int spacing = 14;
        const double x = frame.box(*lane, wait.time).center().x();
        if (taken.emplace(static_cast<int>(x) / spacing, lane->top / spacing).second)
            visit(wait, *lane, x);
        constexpr std::size_t most_signs = 60;
        if (taken.size() == most_signs)
            return;
    }
}

} // namespace

void paint_rows(QPainter &painter, const Frame &frame, QImage &buffer)
{
    const double ratio = painter.device()->devicePixelRatioF();
    const QSize size = frame.plot.size() * ratio;
    if (size.isEmpty())
        return;
    if (buffer.size() != size)
        buffer = QImage(size, QImage::Format_RGB32);
    buffer.setDevicePixelRatio(ratio);
    const QRgb empty = theme().surface.rgb();
    Lanes::prepare(frame.run(), frame.in_sight);

    struct Tools {
        index::Shares shares;
        Key key;
    };
    std::array<std::optional<Tools>, 4> by_content;
    const Interval view = frame.scale.view();
    const auto columns = index::Columns::over(view.begin, view.end, size.width());
    const auto line_of = [&](int y) { return qRound((y - frame.plot.top()) * ratio); };
    const auto clear = [&](int top, int bottom) {
        for (int y = std::max(top, 0); y < std::min(bottom, size.height()); ++y)
            std::fill_n(reinterpret_cast<QRgb *>(buffer.scanLine(y)), size.width(), empty);
    };

    // From the bottom up, so that pinned lanes cover those that have scrolled under them.
    int done_from = size.height();
    for (auto at = frame.in_sight.rbegin(); at != frame.in_sight.rend(); ++at) {
        const Lane &lane = **at;
        auto &tools = by_content[static_cast<std::size_t>(lane.content)];
        if (!tools)
            tools = {{lane.row->categories(), columns}, key_of(frame.run(), lane.content)};
        lane.row->measure(tools->shares);

        const bool inner = lane.kind != Lane::Kind::ranks;
        const int top = line_of(frame.top(lane) + (inner ? 1 : 0));
        const int bottom = line_of(frame.top(lane) + lane.height);
        clear(bottom, done_from);
        const auto paint = lane.height >= least_stacked_height ? paint_stacked : paint_blended;
        paint(buffer, top, bottom, tools->shares, tools->key, empty);
        done_from = lane.pinned ? top : std::max(top, line_of(frame.room(lane).top()));
    }
    clear(0, done_from);
    painter.drawImage(frame.plot.topLeft(), buffer);
}

void paint_wait_sign(QPainter &painter, QPointF tip)
{
    const QPointF corners[] = {tip, tip + QPointF(-5, -8), tip + QPointF(5, -8)};
    painter.save();
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(QPen(theme().text, 1));
    painter.setBrush(theme().waiting);
    painter.drawPolygon(corners, 3);
    painter.restore();
}

void paint_long_waits(QPainter &painter, const Frame &frame)
{
    for_each_sign(frame, [&](const index::LongWait &, const Lane &lane, double x) {
        paint_wait_sign(painter, {x, std::max(frame.middle(lane), frame.plot.top() + 8.0)});
    });
}

const index::LongWait *long_wait_near(const Frame &frame, const Lane &lane, Time time)
{
    const index::LongWait *found = nullptr;
    for_each_sign(frame, [&](const index::LongWait &wait, const Lane &signed_lane, double x) {
        const double below = frame.middle(signed_lane) - frame.middle(lane);
        if (!found && std::abs(x - frame.scale.x(time)) <= 5 && below >= 0 && below <= 9)
            found = &wait;
    });
    return found;
}

} // namespace tlog::view
