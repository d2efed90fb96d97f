#include "viewer/panels/chart.h"

#include "viewer/style/theme.h"

#include <QHelpEvent>
#include <QPainter>
#include <QToolTip>

namespace tlog::view
{

Chart::Chart(Session &session, unsigned changes) : Panel(session, changes)
{
    setMouseTracking(true);
    setAttribute(Qt::WA_OpaquePaintEvent);
    // Spots point into the figures.
    session.listen(changes, [this] { spots_.clear(); });
}

void Chart::paintEvent(QPaintEvent *)
{
    spots_.clear();
    QPainter painter(this);
    painter.fillRect(rect(), theme().surface);
    painter.setFont(font_of(0.92));
    draw(painter);
}

void Chart::draw_absence(QPainter &painter, const QString &reason) const
{
    painter.setFont(font());
    painter.setPen(theme().muted);
    painter.drawText(rect(), Qt::AlignCenter | Qt::TextWordWrap, reason);
}

int Chart::draw_caption(QPainter &painter, const QRect &box, const QStringList &lines)
{
    painter.save();
    QRect rest = box;
    for (qsizetype line = 0; line < lines.size(); ++line) {
        painter.setFont(font_of(line == 0 ? 1 : 0.92, line == 0));
        painter.setPen(line == 0 ? theme().text : theme().muted);
        const int flags = Qt::AlignTop | Qt::TextWordWrap;
        const int height = painter.boundingRect(rest, flags, lines[line]).height();
        if (height > rest.height())
            break;
        painter.drawText(rest, flags, lines[line]);
        rest.setTop(rest.top() + height + 4);
    }
    painter.restore();
    return rest.top();
}

void Chart::draw_value_axis(QPainter &painter, const QRectF &plot, double largest,
                            const std::function<QString(Time, Time)> &label)
{
    const Ticks ticks = round_ticks({0, static_cast<Time>(largest)},
                                    std::max(static_cast<int>(plot.height() / 20), 2));
    for (const Time value : ticks.times)
        draw_grid_line(painter, plot,
                       plot.bottom() - plot.height() * static_cast<double>(value) / largest,
                       label(value, ticks.step));
}

void Chart::draw_grid_line(QPainter &painter, const QRectF &plot, double y, const QString &text)
{
    painter.fillRect(QRectF(plot.left(), qRound(y), plot.width(), 1), theme().line);
    painter.setPen(theme().muted);
    painter.drawText(QRectF(plot.left() - 106, qRound(y) - 10, 100, 20),
                     Qt::AlignRight | Qt::AlignVCenter, text);
}

void Chart::draw_foot_label(QPainter &painter, const QRectF &plot, double centre_x,
                            const QString &text)
{
    const double width = painter.fontMetrics().horizontalAdvance(text) + 2;
    painter.setPen(theme().muted);
    painter.drawText(QRectF(std::min(centre_x - width / 2, plot.right() + 10 - width),
                            plot.bottom() + 3, width, 18),
                     Qt::AlignHCenter | Qt::AlignTop, text);
}

const Chart::Spot *Chart::spot_at(QPoint point) const
{
    for (const Spot &spot : spots_)
        if (spot.box.contains(QPointF(point) + QPointF(0.5, 0.5)))
            return &spot;
    return nullptr;
}

QString Chart::tooltip_at(QPoint point) const
{
    const Spot *spot = spot_at(point);
    return spot ? spot->tooltip() : QString();
}

bool Chart::event(QEvent *event)
{
    if (event->type() != QEvent::ToolTip)
        return QWidget::event(event);
    const auto *help = static_cast<QHelpEvent *>(event);
    QToolTip::showText(help->globalPos(), tooltip_at(help->pos()), this);
    return true;
}

void Chart::mouseMoveEvent(QMouseEvent *event)
{
    const Spot *spot = spot_at(event->pos());
    setCursor(spot && spot->click ? Qt::PointingHandCursor : Qt::ArrowCursor);
}

void Chart::mouseReleaseEvent(QMouseEvent *event)
{
    const Spot *spot = spot_at(event->pos());
    // A copy, since the click may change the session and so drop the spot.
    if (const auto click = spot && event->button() == Qt::LeftButton ? spot->click : nullptr)
        click();
}

} // namespace tlog::view
