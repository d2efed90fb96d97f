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

namespace tlog::view
{
namespace
{

// Computing comes first, so that its ends can be compared.
constexpr State stack[] = {State::computing, State::waiting, State::transfer, State::io,
                           State::polling,   State::idle,    State::paused,   State::tracer};
constexpr int caption_width = 230;
constexpr int least_row_height = 17;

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
        for (const index::RankGroup &bar : bars_)
            longest_ = std::max(longest_, bar.time.total());
        if (longest_ <= 0)
            return draw_absence(painter, "No rank was between MPI_Init and MPI_Finalize here.");

        draw_caption(painter, QRect(22, 12, caption_width - 16, height() - 14), caption(figures));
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
        if (!efficiency)
            return {"Time by rank", "No rank computed here."};
        return {"Time by rank", "Load balance " + percent_text(efficiency->load_balance),
                "Communication efficiency " + percent_text(efficiency->communication),
                "Parallel efficiency " + percent_text(efficiency->parallel)};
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
            for (const State state : stack) {
                const QRectF part(x, row.top(), row.width() * bar.time[state] / longest_,
                                  row.height());
                painter.fillRect(part, state_color(state));
                x = part.right();
                painter.setPen(ink_on(state_color(state)));
                const QString time = duration_text(bar.time[state]);
                for (const QString &text : {QString(state_text(state) + ' ' + time), time})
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

    void draw_columns(QPainter &painter, const QRectF &plot)
    {
        const auto largest = static_cast<Time>(longest_ * 1e9);
        draw_value_axis(painter, plot, longest_ * 1e9, [largest](Time value, Time step) {
            return moment_text(value, step, largest);
        });
        const double pitch = plot.width() / static_cast<double>(bars_.size());
        const int gap = pitch >= 12 ? 2 : pitch >= 6 ? 1 : 0;
        const auto every = std::bit_ceil(static_cast<std::size_t>(44 / pitch) + 1) /
                           (pitch >= 24 && bars_.size() <= 100 ? 2 : 1);
        for (std::size_t place = 0; place < bars_.size(); ++place) {
            const int left = qRound(plot.left() + pitch * static_cast<double>(place));
            const int right = qRound(plot.left() + pitch * static_cast<double>(place + 1));
            double sum = 0;
            int bottom = qRound(plot.bottom());
            for (const State state : stack) {
                sum += bars_[place].time[state];
                const int top = qRound(plot.bottom() - plot.height() * sum / longest_);
                painter.fillRect(left, top, right - left - gap, bottom - top, state_color(state));
                bottom = top;
            }
            if (place % std::max<std::size_t>(every, 1) == 0)
                draw_foot_label(painter, plot, (left + right) / 2.0,
                                QString::number(bars_[place].ranks.front()));
            add_bar_spot(QRectF(left, plot.top(), right - left, plot.height()), place);
        }
    }

    void add_bar_spot(const QRectF &box, std::size_t place)
    {
        const auto describe = [this, place] {
            const index::RankGroup &bar = bars_[place];
            std::vector<RankId> ranks = bar.ranks;
            std::sort(ranks.begin(), ranks.end());
            QStringList lines;
            for (const State state : stack)
                if (bar.time[state] > 0)
                    lines << state_text(state) + ": " + duration_text(bar.time[state]);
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
};

} // namespace

Panel *make_balance_panel(Session &session)
{
    return new BalancePanel(session);
}

} // namespace tlog::view
