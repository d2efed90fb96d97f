// Latency and message rate over time.
#include "viewer/panels/chart.h"
#include "viewer/style/text.h"
#include "viewer/style/theme.h"

#include <QPainter>

#include <cmath>

namespace tlog::view
{
namespace
{

class LatencyPanel : public Chart
{
public:
    explicit LatencyPanel(Session &session) : Chart(session, figures_changed) {}

private:
    void draw(QPainter &painter) override
    {
        const Messages &messages = session_.figures().messages;
        const auto &bins = messages.over_time;
        if (messages.total.messages == 0 || bins.empty())
            return draw_absence(painter, "No point-to-point message starts here.");
        const auto mean = messages.total.mean_latency_s();
        double slowest = 0;
        double busiest = 0;
        for (const TrafficBin &bin : bins) {
            slowest = std::max(slowest, 1.05e9 * bin.traffic.mean_latency_s().value_or(0));
            busiest = std::max(busiest, bin.messages_per_s());
        }
        QStringList caption{"Latency over time"};
        if (mean)
            caption << "Mean " + duration_text(*mean) + ", longest " +
                           duration_text(messages.total.latency_max_s);
        caption << count_text(messages.total.timed) + " of " + count_text(messages.total.messages) +
                       " messages were awaited, and so timed"
                << "Grey bars: the message rate, up to " + count_text(std::llround(busiest)) +
                       " a second";
        draw_caption(painter, QRect(22, 12, 214, height() - 14), caption);

        const QRectF plot = rect().adjusted(316, 14, -14, -24);
        const Interval range{bins.front().range.begin, bins.back().range.end};
        const TimeScale scale(range, plot.left(), plot.width());
        for (const TrafficBin &bin : bins) {
            const QRectF column(QPointF(scale.x(bin.range.begin), plot.top()),
                                QPointF(scale.x(bin.range.end), plot.bottom()));
            const double rest = busiest > 0 ? 1 - 0.5 * bin.messages_per_s() / busiest : 1;
            painter.fillRect(column.adjusted(0, rest * plot.height(), -1, 0), theme().computing);
            add_spot({column, [bin] { return describe(bin); },
                      [this, bin] { session_.jump(bin.range); }});
        }
        const Ticks ticks = round_ticks(range, static_cast<int>(plot.width() / 100));
        for (const Time time : ticks.times)
            draw_foot_label(painter, plot, scale.x(time), moment_text(time, ticks.step, range.end));
        if (slowest < 1)
            return;
        draw_value_axis(painter, plot, slowest, [slowest](Time value, Time step) {
            return moment_text(value, step, static_cast<Time>(slowest));
        });

        painter.setRenderHint(QPainter::Antialiasing);
        painter.setPen(QPen(theme().transfer, 2));
        painter.setBrush(theme().transfer);
        std::optional<QPointF> before;
        for (const TrafficBin &bin : bins) {
            const auto latency = bin.traffic.mean_latency_s();
            if (!latency) {
                before.reset();
                continue;
            }
            const QPointF point(scale.x(bin.range.begin + bin.range.length() / 2),
                                plot.bottom() - plot.height() * *latency * 1e9 / slowest);
            painter.drawEllipse(point, 1.5, 1.5);
            if (before)
                painter.drawLine(*before, point);
            before = point;
        }
    }

    static QString describe(const TrafficBin &bin)
    {
        QStringList lines{"Messages: " + count_text(bin.traffic.messages),
                          "Rate: " + count_text(std::llround(bin.messages_per_s())) +
                              " a second, " + bytes_text(bin.bytes_per_s()) + "/s"};
        if (const auto latency = bin.traffic.mean_latency_s())
            lines << "Mean latency: " + duration_text(*latency)
                  << "Longest: " + duration_text(bin.traffic.latency_max_s);
        return tooltip(range_text(bin.range), lines);
    }
};

} // namespace

Panel *make_latency_panel(Session &session)
{
    return new LatencyPanel(session);
}

} // namespace tlog::view
