// Load balance: each rank's time as a stacked bar.
#include "analysis/index/grouping.h"
#include "analysis/wording/wording.h"
#include "viewer/panels/chart.h"
#include "viewer/style/key.h"
#include "viewer/style/text.h"
#include "viewer/style/theme.h"

#include <QPainter>

#include <bit>
#include <cmath>
#include <numeric>

namespace tlog::view
{
namespace
{

constexpr int caption_width = 230;
constexpr int least_row_height = 17;

struct Part {
    QString name;
    QColor color;
    double time_s;
};

// Computing comes first, so that its ends can be compared. All bars have the same parts.
std::vector<Part> parts_of(const index::RankGroup &bar, bool knows_cores)
{
    const Theme &t = theme();
    std::vector<Part> parts = {
        {knows_cores ? "Running" : "Computing", t.computing, bar.running_s()},
        {"Preempted", t.preempted, bar.core_use.preempted_s},
        {"Blocked", t.blocked, bar.core_use.blocked_s}};
    for (const State state : {State::waiting, State::transfer, State::io, State::polling,
                              State::idle, State::paused, State::tracer})
        parts.push_back({state_text(state), state_color(state), bar.time[state]});
    parts.push_back({"Finished early", t.finished_early, bar.finished_early_s});
    return parts;
}

class BalancePanel : public Chart
{
public:
    explicit BalancePanel(Session &session) : Chart(session, figures_changed | order_changed) {}

private:
    void draw(QPainter &painter) override
    {
        if (!session_.trace().has_calls)
            return draw_absence(
                painter, "This trace records no MPI calls, so computing and waiting are unknown.");
        const Assessment &figures = session_.figures();
        std::vector<RankId> ranks = session_.order().sorted(session_.run().whole);
        const QRectF room = rect().adjusted(22 + caption_width, 12, -14, -10);
        const bool as_rows = room.height() >= least_row_height * static_cast<double>(ranks.size());
        bars_ = index::group_ranks(
            figures, ranks,
            as_rows ? ranks.size()
                    : static_cast<std::size_t>(std::max(room.width() - 60, 2.0) / 2));
        longest_ = 0;
        knows_cores_ = std::ranges::any_of(figures.summary.ranks, [](const RankSummary &rank) {
            return rank.core_use.has_value();
        });
        for (const index::RankGroup &bar : bars_)
            longest_ = std::max(longest_, bar.time.total() + bar.finished_early_s);
        if (longest_ <= 0)
            return draw_absence(painter, "No rank was between MPI_Init and MPI_Finalize here.");

        QRect caption_box(22, 12, caption_width - 16, height() - 14);
        caption_box.setTop(draw_caption(painter, caption_box, caption(figures)) + 2);
        draw_key(painter, caption_box);
        if (as_rows)
            draw_rows(painter, room.adjusted(56, 0,
                                             -painter.fontMetrics().horizontalAdvance(
                                                 "   caused 00.0 ms of waiting"),
                                             0));
        else
            draw_columns(painter, room.adjusted(56, 0, 0, -12));
    }

    static QStringList caption(const Assessment &figures)
    {
        const auto &efficiency = figures.summary.efficiency;
        const auto computes = [](const RankSummary &rank) {
            return rank.time[State::computing] > 0;
        };
        if (!efficiency)
            return {"Time by rank", std::ranges::any_of(figures.summary.ranks, computes)
                                        ? "The balance is unknown."
                                        : "No rank computed here."};
        const bool idles = index::idle_threads_in(figures.summary).has_value();
        return {"Time by rank", "Load balance " + percent_text(efficiency->load_balance),
                (idles ? "Thread and MPI efficiency " : "Communication efficiency ") +
                    percent_text(efficiency->communication),
                "Parallel efficiency " + percent_text(efficiency->parallel)};
    }

    // In two columns, for the parts that can be seen.
    void draw_key(QPainter &painter, const QRect &box) const
    {
        std::vector<Part> widest = parts_of({}, knows_cores_);
        for (const index::RankGroup &bar : bars_) {
            const std::vector<Part> parts = parts_of(bar, knows_cores_);
            for (std::size_t place = 0; place < parts.size(); ++place)
                widest[place].time_s = std::max(widest[place].time_s, parts[place].time_s);
        }
        std::erase_if(widest, [&](const Part &part) { return part.time_s < 0.002 * longest_; });
        const int line = painter.fontMetrics().height() + 2;
        painter.setPen(theme().muted);
        for (int place = 0; place < std::ssize(widest); ++place) {
            const QRect cell(box.left() + place % 2 * box.width() * 45 / 100,
                             box.top() + place / 2 * line, box.width(), line);
            if (cell.bottom() > box.bottom())
                break;
            painter.fillRect(cell.left(), cell.center().y() - 4, 10, 10, widest[place].color);
            painter.drawText(cell.adjusted(15, 0, 0, 0), Qt::AlignVCenter, widest[place].name);
        }
    }

    void draw_rows(QPainter &painter, const QRectF &plot)
    {
        const double pitch =
            std::min(std::floor(plot.height() / static_cast<double>(bars_.size())), 34.0);
        for (std::size_t place = 0; place < bars_.size(); ++place) {
            const index::RankGroup &bar = bars_[place];
            const QRectF row(plot.left(), plot.top() + pitch * static_cast<double>(place),
                             plot.width(), pitch - (pitch > 24 ? 6 : 2));
            painter.setPen(theme().text);
            painter.drawText(row.adjusted(-90, 0, -row.width() - 8, 0),
                             Qt::AlignRight | Qt::AlignVCenter, rank_text(bar.ranks.front()));
            double x = row.left();
            for (const auto &[name, color, time_s] : parts_of(bar, knows_cores_)) {
                const QRectF part(x, row.top(), row.width() * time_s / longest_, row.height());
                painter.fillRect(part, color);
                x = part.right();
                painter.setPen(ink_on(color));
                const QString time = duration_text(time_s);
                for (const QString &text : {QString(name + ' ' + time), time})
                    if (painter.fontMetrics().horizontalAdvance(text) + 10 < part.width()) {
                        painter.drawText(part.adjusted(6, 0, 0, 0), Qt::AlignVCenter, text);
                        break;
                    }
            }
            painter.setPen(theme().muted);
            if (bar.caused_wait_s > 0)
                painter.drawText(QRectF(row.right() + 8, row.top(), 300, row.height()),
                                 Qt::AlignVCenter,
                                 "caused " + duration_text(bar.caused_wait_s) + " of waiting");
            add_bar_spot(row, place);
        }
    }

    // Above the columns, on a scale of its own. Figures that would collide give way to larger ones.
    void draw_caused(QPainter &painter, const QRectF &strip) const
    {
        std::vector<std::size_t> largest_first(bars_.size());
        std::iota(largest_first.begin(), largest_first.end(), 0);
        std::ranges::stable_sort(largest_first, std::greater(),
                                 [&](std::size_t place) { return bars_[place].caused_wait_s; });
        const double most_s = bars_[largest_first.front()].caused_wait_s;
        const double pitch = strip.width() / static_cast<double>(bars_.size());
        const int line = painter.fontMetrics().height();
        painter.setPen(theme().muted);
        painter.drawText(QRectF(strip.left() - 106, strip.top(), 100, strip.height()),
                         Qt::AlignRight | Qt::AlignVCenter, "Caused\nwaiting");
        painter.fillRect(QRectF(strip.left(), strip.bottom(), strip.width(), 1), theme().line);
        std::vector<QRectF> written;
        for (const std::size_t place : largest_first) {
            const double caused_s = bars_[place].caused_wait_s;
            if (caused_s <= 0)
                break;
            const double left = strip.left() + pitch * static_cast<double>(place);
            const double height = (strip.height() - line) * caused_s / most_s;
            painter.fillRect(QRectF(left, strip.bottom() - height, pitch - gap_for(pitch), height),
                             theme().waiting);
            const QString text = duration_text(caused_s);
            const double width = painter.fontMetrics().horizontalAdvance(text) + 4;
            const QRectF box(std::clamp(left + (pitch - width) / 2, strip.left(),
                                        std::max(strip.right() - width, strip.left())),
                             strip.top(), width, line);
            if (std::ranges::any_of(written,
                                    [&](const QRectF &other) { return other.intersects(box); }) ||
                (width > pitch && caused_s < most_s / 4))
                continue;
            painter.drawText(written.emplace_back(box), Qt::AlignCenter, text);
        }
    }

    static int gap_for(double pitch) { return pitch >= 12 ? 2 : pitch >= 6 ? 1 : 0; }

    void draw_columns(QPainter &painter, const QRectF &room)
    {
        const double strip_height = 2 * painter.fontMetrics().height() + 2;
        draw_caused(painter, QRectF(room.left(), room.top() - 8, room.width(), strip_height));
        const QRectF plot = room.adjusted(0, strip_height + 2, 0, 0);
        const auto largest = static_cast<Time>(longest_ * 1e9);
        draw_value_axis(painter, plot, longest_ * 1e9, [largest](Time value, Time step) {
            return moment_text(value, step, largest);
        });
        const double pitch = plot.width() / static_cast<double>(bars_.size());
        const int gap = gap_for(pitch);
        const auto every = std::bit_ceil(static_cast<std::size_t>(44 / pitch) + 1) /
                           (pitch >= 24 && bars_.size() <= 100 ? 2 : 1);
        for (std::size_t place = 0; place < bars_.size(); ++place) {
            const int left = qRound(plot.left() + pitch * static_cast<double>(place));
            const int right = qRound(plot.left() + pitch * static_cast<double>(place + 1));
            double sum = 0;
            int bottom = qRound(plot.bottom());
            for (const Part &part : parts_of(bars_[place], knows_cores_)) {
                sum += part.time_s;
                const int top = qRound(plot.bottom() - plot.height() * sum / longest_);
                painter.fillRect(left, top, right - left - gap, bottom - top, part.color);
                bottom = top;
            }
            if (place % std::max<std::size_t>(every, 1) == 0)
                draw_foot_label(painter, plot, (left + right) / 2.0,
                                QString::number(bars_[place].ranks.front()));
            add_bar_spot(QRectF(left, room.top(), right - left, room.height()), place);
        }
    }

    void add_bar_spot(const QRectF &box, std::size_t place)
    {
        const auto describe = [this, place] {
            const index::RankGroup &bar = bars_[place];
            std::vector<RankId> ranks = bar.ranks;
            std::sort(ranks.begin(), ranks.end());
            QStringList lines;
            for (const Part &part : parts_of(bar, knows_cores_))
                if (part.time_s > 0)
                    lines << part.name + ": " + duration_text(part.time_s);
            if (knows_cores_)
                lines << "Computing (running, preempted, blocked): " +
                             duration_text(bar.time[State::computing]);
            if (bar.core_use.preempted_in_mpi_s > 0)
                lines << "Of its time in MPI, preempted: " +
                             duration_text(bar.core_use.preempted_in_mpi_s);
            lines << "Caused waiting: " + duration_text(bar.caused_wait_s);
            return tooltip(plain(wording::capitalized(wording::ranks(ranks))) +
                               (ranks.size() > 1 ? ", mean" : ""),
                           lines);
        };
        const auto go = [this, rank = bars_[place].ranks.front()] { session_.point_out(rank); };
        add_spot({box, describe, go});
    }

    std::vector<index::RankGroup> bars_;
    double longest_ = 0;
    bool knows_cores_ = false;
};

} // namespace

Panel *make_balance_panel(Session &session)
{
    return new BalancePanel(session);
}

} // namespace tlog::view
