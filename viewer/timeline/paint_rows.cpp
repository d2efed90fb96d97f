// The lanes' colours, which come from the shares of each pixel, and the signs of rare long waits.
#include "analysis/base/parallel.h"
#include "viewer/style/theme.h"
#include "viewer/timeline/frame.h"
#include "viewer/timeline/raster.h"

#include <QImage>
#include <QPainter>

#include <map>
#include <set>

namespace tlog::view
{
namespace
{

constexpr int least_stacked_height = 12;
// More would take longer to start than to paint.
constexpr std::size_t most_painters = 4;
// A heat map of more rows has cells two pixels wide, and so no more cells than this many rows.
constexpr std::size_t most_fine_rows = 96;

// Several may paint different lines of the same pixels at once.
class RowPainter
{
public:
    RowPainter(const Frame &frame, uchar *pixels, QSize size, double ratio)
        : frame_(frame), image_(pixels, size.width(), size.height(), QImage::Format_RGB32),
          ratio_(ratio)
    {
    }

    // Paints the lanes, and clears what they leave free between two heights.
    void paint(std::span<const Lane *const> lanes, int from_y, int to_y)
    {
        int done = line_of(from_y);
        for (const Lane *lane : lanes) {
            const bool inner = lane->kind != Lane::Kind::ranks;
            const int top = line_of(frame_.top(*lane) + (inner ? 1 : 0));
            clear(done, top);
            done = line_of(frame_.top(*lane) + lane->height);
            paint_lane(*lane, top, done);
        }
        clear(done, line_of(to_y));
    }

private:
    struct Tools {
        index::Shares shares;
        Key key;
    };

    [[nodiscard]] int line_of(int y) const { return qRound((y - frame_.plot.top()) * ratio_); }

    void clear(int top, int bottom)
    {
        for (int y = std::max(top, 0); y < std::min(bottom, image_.height()); ++y)
            std::fill_n(reinterpret_cast<QRgb *>(image_.scanLine(y)), image_.width(), empty_);
    }

    void paint_lane(const Lane &lane, int top, int bottom)
    {
        const bool stacked = lane.height >= least_stacked_height;
        const bool coarse =
            !stacked && lane.ranks.size() > 1 && frame_.in_sight.size() > most_fine_rows;
        auto tools = tools_.find({lane.content, coarse});
        if (tools == tools_.end()) {
            const Interval view = frame_.scale.view();
            auto columns = index::Columns::over(view.begin, view.end, image_.width());
            if (coarse)
                columns = {columns.origin, 2 * columns.nanos_each, (columns.count + 1) / 2};
            Tools made{{lane.row->categories(), columns},
                       key_of(frame_.run(), lane.content, lane.chosen)};
            tools = tools_.emplace(std::pair{lane.content, coarse}, std::move(made)).first;
        }
        auto &[shares, key] = tools->second;
        lane.row->measure(shares);
        (stacked ? paint_stacked : paint_blended)(image_, top, bottom, shares, key, empty_);
    }

    const Frame &frame_;
    QImage image_;
    double ratio_;
    QRgb empty_ = theme().surface.rgb();
    std::map<std::pair<index::Content, bool>, Tools> tools_;
};

// Whether the lane's colours alone could let the wait go unseen.
bool is_diluted(const Frame &frame, const Lane &lane, Interval wait)
{
    return wait.length() < frame.nanos(4) || lane.ranks.size() > 1;
}

// Calls visit(wait, lane, x) for each wait that gets a sign, longest first.
template <typename Visit>
void for_each_sign(const Frame &frame, Visit visit)
{
    if (!index::has_states(main_content(frame.session)))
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
    Lanes::prepare(frame.run(), frame.in_sight);

    // Pinned lanes come last, and cover those that have scrolled under them.
    const auto unpinned = std::ranges::partition_point(frame.in_sight, &Lane::pinned);
    const int pinned_end = frame.plot.top() + frame.lanes.pinned_height();
    uchar *const pixels = buffer.bits();
    const std::span scrolling(unpinned, frame.in_sight.end());
    const std::size_t parts = std::clamp<std::size_t>(scrolling.size() / 4, 1, most_painters);
    parallel_for(parts, [&](std::size_t part, std::size_t) {
        const std::size_t first = scrolling.size() * part / parts;
        const std::size_t last = scrolling.size() * (part + 1) / parts;
        RowPainter(frame, pixels, size, ratio)
            .paint(scrolling.subspan(first, last - first),
                   first == 0 ? pinned_end : frame.top(*scrolling[first]),
                   last == scrolling.size() ? frame.plot.bottom() + 2
                                            : frame.top(*scrolling[last]));
    });
    RowPainter(frame, pixels, size, ratio)
        .paint({frame.in_sight.begin(), unpinned}, frame.plot.top(), pinned_end);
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
