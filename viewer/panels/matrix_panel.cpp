// Who sends how much to whom.
#include "analysis/index/grouping.h"
#include "viewer/panels/chart.h"
#include "viewer/style/text.h"
#include "viewer/style/theme.h"

#include <QPainter>

#include <bit>

namespace tlog::view
{
namespace
{

constexpr int axis_width = 44;

struct Measure {
    const char *title;
    bool one_sided;
    double (*of)(const Traffic &);
    QString (*text)(double);
};

double bytes_of(const Traffic &traffic)
{
    return static_cast<double>(traffic.bytes);
}

const Measure measures[] = {
    {"Bytes", false, bytes_of, bytes_text},
    {"Messages", false, [](const Traffic &t) { return static_cast<double>(t.messages); },
     [](double count) { return count_text(static_cast<std::uint64_t>(count)); }},
    {"Mean latency", false, [](const Traffic &t) { return t.mean_latency_s().value_or(-1); },
     duration_text},
    {"One-sided bytes", true, bytes_of, bytes_text},
};

class MatrixPanel : public Chart
{
public:
    explicit MatrixPanel(Session &session) : Chart(session, figures_changed) {}

private:
    void draw(QPainter &painter) override
    {
        const Messages &messages = session_.figures().messages;
        std::vector<const Measure *> shown;
        for (const Measure &measure : measures)
            if (!(measure.one_sided ? messages.one_sided : messages.matrix).empty())
                shown.push_back(&measure);
        if (shown.empty())
            return draw_absence(painter, "No point-to-point or one-sided transfer starts here.");

        const int room = (width() - 36) / static_cast<int>(shown.size());
        const int side = std::max(std::min(height() - 52, room - axis_width - 16), 16);
        const std::size_t ranks = session_.trace().ranks.size();
        matrices_ = {index::group_matrix(messages.matrix, ranks, side / 2),
                     index::group_matrix(messages.one_sided, ranks, side / 2)};
        for (std::size_t place = 0; place < shown.size(); ++place)
            draw_matrix(painter, *shown[place],
                        QRect(22 + room * static_cast<int>(place), 8, room - 16, side + 40), side);
    }

    void draw_matrix(QPainter &painter, const Measure &measure, const QRect &box, int side)
    {
        const index::BlockMatrix &matrix = matrices_[measure.one_sided ? 1 : 0];
        const int size = static_cast<int>(matrix.size);
        const int tall = side / size;
        // A panel is wider than high, and wide cells have room for their figures.
        const int wide = std::clamp((box.width() - axis_width) / size, tall, std::max(tall, 90));
        const QPoint corner = box.topLeft() + QPoint(axis_width, 36);
        double most = 0;
        for (const Traffic &cell : matrix.cells)
            most = std::max(most, measure.of(cell));

        painter.setFont(font_of(1, true));
        painter.setPen(theme().text);
        painter.drawText(box, Qt::AlignTop, measure.title);
        const int title_width = painter.fontMetrics().horizontalAdvance(measure.title);
        painter.setFont(font_of(0.88));
        painter.setPen(theme().muted);
        QString scale = "row to column, up to " + measure.text(most);
        if (matrix.ranks_per_block > 1)
            scale.prepend(QString("%1 × %1 ranks a cell, ").arg(matrix.ranks_per_block));
        const QRect beside = box.adjusted(title_width + 8, 2, 0, 0);
        painter.drawText(beside, Qt::AlignTop,
                         painter.fontMetrics().elidedText(scale, Qt::ElideMiddle, beside.width()));
        draw_axes(painter, matrix, corner, {wide, tall});

        painter.fillRect(QRect(corner, QSize(wide, tall) * size),
                         mixed(theme().surface, theme().window, 0.9));
        const int gap = tall >= 8 ? 1 : 0;
        for (int place = 0; place < size * size; ++place) {
            const Traffic traffic = matrix.cells[place];
            if (traffic.messages == 0)
                continue;
            const QRect cell(corner + QPoint(place % size * wide, place / size * tall),
                             QSize(wide - gap, tall - gap));
            const double value = measure.of(traffic);
            const QColor color = value < 0 ? theme().line
                                           : mixed(theme().surface, theme().transfer,
                                                   0.2 + (most > 0 ? 0.8 * value / most : 0));
            painter.fillRect(cell, color);
            if (tall >= 16) {
                const QString text = value < 0 ? unknown_text() : measure.text(value);
                painter.setPen(ink_on(color));
                if (painter.fontMetrics().horizontalAdvance(text) < wide - 2)
                    painter.drawText(cell, Qt::AlignCenter, text);
            }
            add_cell_spot(cell, traffic, ranks_of(matrix, place / size),
                          ranks_of(matrix, place % size));
        }
    }

    static void draw_axes(QPainter &painter, const index::BlockMatrix &matrix, QPoint corner,
                          QSize cell)
    {
        const auto every = [](int pitch, int needs) {
            return static_cast<int>(
                std::bit_ceil(static_cast<unsigned>((needs + pitch - 1) / pitch)));
        };
        const int digits = painter.fontMetrics().horizontalAdvance(
            QString::number(matrix.size * matrix.ranks_per_block));
        for (int block = 0; block < static_cast<int>(matrix.size); ++block) {
            const QString name = QString::number(block * matrix.ranks_per_block);
            const QPoint middle = corner + QPoint(block * cell.width() + cell.width() / 2,
                                                  block * cell.height() + cell.height() / 2);
            if (block % every(cell.height(), 15) == 0)
                painter.drawText(QRect(corner.x() - 64, middle.y() - 8, 60, 16),
                                 Qt::AlignRight | Qt::AlignVCenter, name);
            if (block % every(cell.width(), digits + 6) == 0)
                painter.drawText(QRect(middle.x() - 30, corner.y() - 16, 60, 15), Qt::AlignCenter,
                                 name);
        }
    }

    [[nodiscard]] std::pair<RankId, RankId> ranks_of(const index::BlockMatrix &matrix,
                                                     std::size_t block) const
    {
        const std::size_t end =
            std::min((block + 1) * matrix.ranks_per_block, session_.trace().ranks.size());
        return {block * matrix.ranks_per_block, end - 1};
    }

    void add_cell_spot(const QRect &cell, const Traffic &traffic, std::pair<RankId, RankId> from,
                       std::pair<RankId, RankId> to)
    {
        const auto describe = [=] {
            const auto name = [](std::pair<RankId, RankId> ranks) {
                return ranks.first == ranks.second
                           ? QString("rank %1").arg(ranks.first)
                           : QString("ranks %1-%2").arg(ranks.first).arg(ranks.second);
            };
            const auto latency = traffic.mean_latency_s();
            return tooltip("From " + name(from) + " to " + name(to),
                           {"Count: " + count_text(traffic.messages),
                            "Bytes: " + bytes_text(bytes_of(traffic)),
                            "Mean latency: " + (latency ? duration_text(*latency) : "unknown"),
                            "Click to pin the two at the top"});
        };
        const auto pin = [this, from, to] {
            RankOrder order = session_.order();
            order.pinned = {from.first, to.first};
            session_.set_order(order);
        };
        add_spot({cell, describe, pin});
    }

    std::vector<index::BlockMatrix> matrices_;
};

} // namespace

Panel *make_matrix_panel(Session &session)
{
    return new MatrixPanel(session);
}

} // namespace tlog::view
