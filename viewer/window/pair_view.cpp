#include "viewer/window/pair_view.h"

#include "viewer/style/text.h"
#include "viewer/style/theme.h"
#include "viewer/timeline/iteration_strip.h"
#include "viewer/timeline/overview.h"
#include "viewer/window/summary_strip.h"
#include "viewer/window/trace_view.h"

#include <QApplication>
#include <QBoxLayout>
#include <QHelpEvent>
#include <QPainter>
#include <QToolTip>

namespace tlog::view
{
namespace
{

constexpr int margin = 10;
// In a lower window, the timelines need the room of the summaries and overviews.
constexpr int least_full_height = 700;

int name_height()
{
    return QFontMetrics(font_of(1)).height() + 12;
}

QString changes_text(const Spending &change)
{
    QStringList parts;
    for (const auto &[name, time_s] : {std::pair{"computing", change.compute_s},
                                       {"waiting", change.wait_s},
                                       {"transfer", change.transfer_s},
                                       {"other", change.other_s},
                                       {"hidden", change.hidden_s}}) {
        constexpr double half_a_nanosecond = 0.5e-9;
        if (!time_s)
            parts << QString(name) + " unknown";
        else if (std::abs(*time_s) >= half_a_nanosecond)
            parts << QString(name) + (*time_s < 0 ? " −" : " +") + duration_text(std::abs(*time_s));
    }
    return "The mean rank: " + (parts.isEmpty() ? "no change" : parts.join(", "));
}

void paint_line(QPainter &painter, const QRect &box, const QString &text, const QFont &font,
                const QColor &color, Qt::TextElideMode elide = Qt::ElideRight)
{
    painter.setFont(font);
    painter.setPen(color);
    const QString fitting = painter.fontMetrics().elidedText(text, elide, box.width());
    painter.drawText(box, Qt::AlignVCenter | Qt::TextSingleLine, fitting);
}

} // namespace

PairView::PairView(RunPair pair) : lines_{plain(pair.headline), changes_text(pair.change)}
{
    setAccessibleName("Two runs");
    for (const RunVerdict &verdict : pair.verdicts)
        lines_ << plain(verdict.text);
    auto *layout = new QVBoxLayout(this);
    layout->setContentsMargins(0, head_height(), 0, 0);
    layout->setSpacing(0);
    for (std::size_t side = 0; side < sides_.size(); ++side) {
        sides_[side] = new TraceView(std::move(pair.runs[side]));
        sides_[side]->show_panel("none");
        layout->addSpacing(name_height());
        layout->addWidget(sides_[side], 1);
    }
    setMinimumHeight(least_full_height / 2);
    link_sessions(sides_[0]->session(), sides_[1]->session());
    focus_watch_ =
        connect(qApp, &QApplication::focusChanged, this, [this](QWidget *, QWidget *now) {
            if (const std::size_t other = 1 - active_; sides_[other]->isAncestorOf(now))
                activate(other);
        });
}

// The focus moves while the sides are destroyed.
PairView::~PairView()
{
    disconnect(focus_watch_);
}

void PairView::activate(std::size_t side)
{
    active_ = side;
    update();
    if (on_activated)
        on_activated();
}

void PairView::switch_side()
{
    activate(1 - active_);
    active().setFocus();
}

int PairView::head_height() const
{
    return QFontMetrics(font_of(1.2, true)).height() + 6 +
           QFontMetrics(font_of(1)).height() * static_cast<int>(lines_.size() - 1);
}

void PairView::paint_name(QPainter &painter, std::size_t side) const
{
    const Theme &t = theme();
    const QRect row(0, sides_[side]->y() - name_height(), width() - 2 * margin, name_height());
    const QRect badge(margin, row.top() + 5, row.height() - 4, row.height() - 8);
    const QColor plate = side == active_ ? t.accent : t.line;
    painter.setPen(Qt::NoPen);
    painter.setBrush(plate);
    painter.drawRoundedRect(badge, 5, 5);
    painter.setFont(font_of(1, true));
    painter.setPen(ink_on(plate));
    painter.drawText(badge, Qt::AlignCenter, side == 0 ? "A" : "B");
    paint_line(painter, row.adjusted(badge.right() + 9, 2, 0, 0),
               plain(sides_[side]->session().trace().path), font_of(1),
               side == active_ ? t.text : t.muted, Qt::ElideLeft);
}

void PairView::paintEvent(QPaintEvent *)
{
    QPainter painter(this);
    painter.setRenderHint(QPainter::Antialiasing);
    QRect box(margin, 2, width() - 2 * margin, 0);
    for (qsizetype line = 0; line < lines_.size(); ++line) {
        const QFont font = line == 0 ? font_of(1.2, true) : font_of(1);
        box.setHeight(QFontMetrics(font).height() + (line == 0 ? 2 : 0));
        paint_line(painter, box, lines_[line], font, line == 1 ? theme().muted : theme().text);
        box.translate(0, box.height());
    }
    for (std::size_t side = 0; side < sides_.size(); ++side)
        paint_name(painter, side);
}

void PairView::resizeEvent(QResizeEvent *)
{
    for (TraceView *side : sides_) {
        side->summary().setVisible(height() >= least_full_height);
        side->iterations().setVisible(height() >= least_full_height);
        side->overview().setVisible(height() >= least_full_height);
    }
}

bool PairView::event(QEvent *event)
{
    if (event->type() == QEvent::LayoutRequest)
        update(); // the names move with the sides
    if (event->type() != QEvent::ToolTip)
        return QWidget::event(event);
    const auto *help = static_cast<QHelpEvent *>(event);
    QToolTip::showText(
        help->globalPos(),
        help->y() < head_height() ? tooltip(lines_.front(), lines_.mid(1)) : QString(), this);
    return true;
}

} // namespace tlog::view
