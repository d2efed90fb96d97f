// A histogram of durations: of the selected item's function, or else of all calls.
#include "analysis/index/durations.h"
#include "analysis/model/lookup.h"
#include "viewer/model/worker.h"
#include "viewer/panels/chart.h"
#include "viewer/style/text.h"
#include "viewer/style/theme.h"

#include <QPainter>

#include <cmath>

namespace tlog::view
{
namespace
{

class DurationsPanel : public Chart
{
public:
    explicit DurationsPanel(Session &session) : Chart(session, figures_changed | item_changed) {}

    [[nodiscard]] bool busy() const override { return worker_.busy(); }

private:
    [[nodiscard]] FunctionId selected_function() const
    {
        const Item item = session_.item();
        const Trace &trace = session_.trace();
        if (item.kind == Item::Kind::region)
            return trace.threads[item.thread].regions[item.id].function;
        return item.call() ? trace.places[place_of(trace, item.call())].function : none;
    }

    void refresh() override
    {
        // A click on a bar selects one of its calls, and should leave the histogram as it is.
        const FunctionId function =
            session_.item() && session_.item() == clicked_ ? function_ : selected_function();
        worker_.start([this, function, selection = session_.selection()](const Worker::Stale &) {
            return [this, function,
                    found = index::measure_durations(session_.trace(), selection, function)] {
                durations_ = found;
                function_ = function;
                update();
            };
        });
        update();
    }

    void draw(QPainter &painter) override
    {
        if (!durations_)
            return draw_absence(painter, "Measuring…");
        const auto &bins = durations_->bins;
        const QString things = durations_->of_regions ? "regions" : "calls";
        if (bins.empty())
            return draw_absence(painter, "No such " + things + " begin here.");
        const QString all = durations_->of_regions ? "All regions" : "All MPI calls";
        const Time shortest = durations_->shortest, longest = bins.back().longest.length();
        // Close lengths need more digits than usual to differ.
        const auto text_of = [&](Time length) {
            return longest > 2 * shortest
                       ? length_text(length)
                       : moment_text(length, (longest - shortest) / 100, longest);
        };
        draw_caption(
            painter, QRect(22, 12, 214, height() - 14),
            {function_ == none ? all : plain(session_.trace().functions[function_].name).left(60),
             count_text(durations_->count) + " in all, " +
                 (shortest == longest ? "each of exactly " + length_text(longest)
                                      : "from " + text_of(shortest) + " to " + text_of(longest)),
             "Select an event for its function alone. Click a bar for its longest."});

        const QRectF plot = rect().adjusted(316, 14, -14, -24);
        std::uint64_t most = 0;
        for (const index::DurationBin &bin : bins)
            most = std::max(most, bin.count);
        // A bar that holds most instances would flatten all others.
        const bool is_logarithmic = most > 100 && most > durations_->count / 4;
        const auto height_of = [&](std::uint64_t count) {
            const auto scaled = [&](std::uint64_t value) {
                return is_logarithmic ? std::log10(3 * static_cast<double>(value))
                                      : static_cast<double>(value);
            };
            return plot.height() * scaled(count) / scaled(most);
        };
        if (!is_logarithmic)
            draw_value_axis(painter, plot, static_cast<double>(most),
                            [](Time value, Time) { return count_text(value); });
        const std::uint64_t factor = height_of(10) - height_of(1) < 14 ? 100 : 10;
        for (std::uint64_t count = 1; is_logarithmic && count <= most; count *= factor)
            draw_grid_line(painter, plot, plot.bottom() - height_of(count), count_text(count));
        const double pitch = std::min(plot.width() / static_cast<double>(bins.size()), 80.0);
        const auto every = static_cast<std::size_t>(
            std::ceil((painter.fontMetrics().horizontalAdvance(text_of(longest)) + 24) / pitch));
        for (std::size_t place = 0; place < bins.size(); ++place) {
            const index::DurationBin bin = bins[place];
            const double left = std::round(plot.left() + pitch * static_cast<double>(place));
            if (place % every == every / 2)
                draw_foot_label(painter, plot, left, text_of(bin.lengths.begin));
            if (bin.count == 0)
                continue;
            // One outlier among millions is still a bar that can be clicked.
            const double height = std::max(height_of(bin.count), 2.0);
            painter.fillRect(
                QRectF(left, plot.bottom() - height, std::max(std::floor(pitch) - 1, 1.0), height),
                theme().transfer);
            const auto describe = [bin, title = text_of(bin.lengths.begin) + " to " +
                                                text_of(bin.lengths.end)] {
                return tooltip(title, {"Count: " + count_text(bin.count),
                                       "Total: " + duration_text(bin.time_s)});
            };
            const auto go = [this, bin] {
                clicked_ = {durations_->of_regions ? Item::Kind::region : Item::Kind::call,
                            bin.longest_thread, bin.longest_item};
                session_.reveal(clicked_);
            };
            add_spot({QRectF(left, plot.top(), pitch, plot.height()), describe, go});
        }
    }

    std::optional<index::Durations> durations_;
    FunctionId function_ = none;
    Item clicked_;
    Worker worker_;
};

} // namespace

Panel *make_durations_panel(Session &session)
{
    return new DurationsPanel(session);
}

} // namespace tlog::view
