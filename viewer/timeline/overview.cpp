#include "viewer/timeline/overview.h"

#include "viewer/style/text.h"
#include "viewer/style/theme.h"
#include "viewer/timeline/frame.h"
#include "viewer/timeline/raster.h"

#include <QMouseEvent>
#include <QPainter>

#include <cmath>

namespace tlog::view
{

Overview::Overview(Session &session, QWidget *parent) : QWidget(parent), session_(session)
{
    setAccessibleName("Overview");
    setAttribute(Qt::WA_OpaquePaintEvent);
    setFixedHeight(46);
    setToolTip(tooltip("The whole run, as the mean of all ranks",
                       {"Drag to choose a part, or to move the one shown"}));
    session.listen(view_changed | range_changed, [this] { update(); });
}

QRect Overview::strip() const
{
    return rect().adjusted(gutter_width, 8, -right_margin, -3);
}

TimeScale Overview::scale() const
{
    return {session_.home(), static_cast<double>(strip().left()),
            static_cast<double>(strip().width())};
}

void Overview::draw_picture(double ratio)
{
    // Beside a longer run, this one fills only a part of the strip.
    const double width = scale().x(session_.run().main_part.end) - strip().left();
    const QSize size = QSize(std::max(qRound(width), 1), strip().height()) * ratio;
    if (picture_.size() == size && picture_is_dark_ == theme().dark)
        return;
    const Run &run = session_.run();
    picture_ = QImage(size, QImage::Format_RGB32);
    picture_.setDevicePixelRatio(ratio);
    picture_is_dark_ = theme().dark;
    paint_stacked(
        picture_, 0, size.height(), run.overview.resampled(size.width()),
        key_of(run, run.trace.has_calls ? index::Content::states : index::Content::regions),
        theme().surface.rgb());
}

void Overview::paintEvent(QPaintEvent *)
{
    QPainter painter(this);
    painter.fillRect(rect(), theme().surface);
    painter.fillRect(0, 0, width(), 1, theme().line);
    const QRect box = strip();
    if (box.isEmpty())
        return;
    draw_picture(painter.device()->devicePixelRatioF());
    painter.drawImage(box.topLeft(), picture_);
    painter.setFont(font_of(0.95));
    painter.setPen(theme().muted);
    painter.drawText(QRect(22, box.top(), gutter_width - 22, box.height()), Qt::AlignVCenter,
                     session_.trace().totals ? "Last seconds" : "Whole run");

    const auto x = [&](Time time) {
        return std::clamp(qRound(scale().clamped_x(time)), box.left(), box.right() + 1);
    };
    if (const auto range = session_.range())
        painter.fillRect(x(range->begin), box.top() - 4,
                         std::max(x(range->end) - x(range->begin), 2), 3, theme().accent);
    const int left = x(session_.view().begin);
    const int right = x(session_.view().end);
    if (left == box.left() && right > box.right())
        return;
    const QColor veil = faded(theme().surface, 0.55);
    painter.fillRect(box.left(), box.top(), left - box.left(), box.height(), veil);
    painter.fillRect(right, box.top(), box.right() + 1 - right, box.height(), veil);
    painter.setPen(QPen(theme().text, 1));
    painter.drawRect(left - 1, box.top() - 1, std::max(right - left, 1) + 1, box.height() + 1);
}

void Overview::mousePressEvent(QMouseEvent *event)
{
    press_x_ = event->pos().x();
    dragged_ = false;
    const Interval view = session_.view();
    const bool on_view = press_x_ > scale().x(view.begin) - 4 && press_x_ < scale().x(view.end) + 4;
    const bool movable = view.length() < session_.home().length();
    grabbed_ = on_view && movable ? std::optional(view) : std::nullopt;
}

void Overview::mouseMoveEvent(QMouseEvent *event)
{
    dragged_ = dragged_ || std::abs(event->pos().x() - press_x_) > 3;
    if (!dragged_)
        return;
    const Time from = scale().time(press_x_);
    const Time to = scale().time(event->pos().x());
    session_.glide(grabbed_ ? panned(*grabbed_, to - from, session_.home())
                            : Interval{std::max(std::min(from, to), session_.home().begin),
                                       std::min(std::max(from, to), session_.home().end)});
}

void Overview::mouseReleaseEvent(QMouseEvent *)
{
    const Interval view = session_.view();
    if (!dragged_ && press_x_ >= strip().left())
        session_.jump(
            panned(view, scale().time(press_x_) - view.begin - view.length() / 2, session_.home()));
}

void Overview::mouseDoubleClickEvent(QMouseEvent *)
{
    session_.jump(session_.home());
}

void Overview::wheelEvent(QWheelEvent *event)
{
    const Interval view = session_.view();
    const Time anchor = std::clamp(scale().time(event->position().x()), view.begin, view.end);
    session_.glide(
        zoomed(view, anchor, std::pow(1.35, event->angleDelta().y() / 120.0), session_.home()));
}

} // namespace tlog::view
