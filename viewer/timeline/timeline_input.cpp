// The timeline's answers to the mouse and the keys.
#include "analysis/index/landmarks.h"
#include "viewer/model/navigation.h"
#include "viewer/style/text.h"
#include "viewer/timeline/timeline.h"

#include <QHelpEvent>
#include <QMenu>
#include <QScrollBar>
#include <QToolTip>

#include <cmath>

namespace tlog::view
{
namespace
{

constexpr int least_drag = 4;
constexpr int snap_pixels = 6;
constexpr double zoom_per_notch = 1.35;

} // namespace

bool Timeline::event(QEvent *event)
{
    if (event->type() == QEvent::ToolTip) {
        const auto *help = static_cast<QHelpEvent *>(event);
        QToolTip::showText(help->globalPos(), tooltip_at(help->pos()), this,
                           QRect(help->pos() - QPoint(3, 3), QSize(7, 7)));
        return true;
    }
    if (event->type() == QEvent::NativeGesture) {
        const auto *gesture = static_cast<QNativeGestureEvent *>(event);
        if (gesture->gestureType() == Qt::ZoomNativeGesture)
            zoom(1 + gesture->value());
    }
    return QWidget::event(event);
}

void Timeline::wheelEvent(QWheelEvent *event)
{
    const QPointF notches = QPointF(event->angleDelta()) / 120;
    const QPoint point = event->position().toPoint();
    if (event->modifiers().testFlag(Qt::ControlModifier)) {
        zoom_ranks(std::pow(zoom_per_notch, notches.y()), point.y());
    } else if (event->modifiers().testFlag(Qt::ShiftModifier) || point.x() < plot().left()) {
        const double distance = 2 * (notches.y() + notches.x()) * scroll_bar_->singleStep();
        scroll_bar_->setValue(scroll_bar_->value() - qRound(distance));
    } else if (std::abs(notches.x()) > std::abs(notches.y())) {
        pan(-notches.x() / 10);
    } else {
        session_.glide(zoomed(session_.view(), frame().scale.time(event->position().x()),
                              std::pow(zoom_per_notch, notches.y()), session_.limits()));
    }
}

// It snaps to the events of the lane at the pointer, and on the ruler to those of any lane.
Time Timeline::measured_time(QPoint point, Qt::KeyboardModifiers modifiers) const
{
    const Frame now = frame();
    const Time time = now.scale.time(point.x());
    if (modifiers.testFlag(Qt::ControlModifier))
        return time;
    const Lane *pointed = lane_at(point.y());
    std::vector<ThreadId> threads;
    for (const Lane *lane : now.in_sight)
        if (pointed ? lane == pointed : lane->kind == Lane::Kind::ranks)
            for (auto [thread, end] = threads_of(now.trace(), *lane); thread < end; ++thread)
                threads.push_back(thread);
    return index::snapped(now.trace(), now.run().whole.iterations, threads, time,
                          now.nanos(snap_pixels));
}

void Timeline::mousePressEvent(QMouseEvent *event)
{
    if (event->button() == Qt::BackButton)
        return session_.back();
    if (event->button() == Qt::ForwardButton)
        return session_.forward();
    const QPoint point = event->pos();
    Drag::Kind kind = Drag::Kind::pan;
    if (point.x() < plot().left())
        kind = Drag::Kind::names;
    else if (point.y() < plot().top() || event->button() == Qt::RightButton ||
             event->modifiers().testFlag(Qt::ShiftModifier))
        kind = Drag::Kind::measure;
    drag_ = {kind, point, session_.view(), scroll_bar_->value()};
}

void Timeline::mouseMoveEvent(QMouseEvent *event)
{
    if (!drag_)
        return;
    const QPoint moved = event->pos() - drag_->start;
    if (!drag_->moved && moved.manhattanLength() < least_drag)
        return;
    drag_->moved = true;
    if (drag_->kind == Drag::Kind::measure) {
        const Time from = measured_time(drag_->start, event->modifiers());
        const Time to = measured_time(event->pos(), event->modifiers());
        setCursor(Qt::SizeHorCursor);
        return session_.set_range(Interval{std::min(from, to), std::max(from, to)}, true);
    }
    const TimeScale scale(drag_->view, plot().left(), plot().width());
    const Time from = scale.time(drag_->start.x());
    const Time to = scale.time(event->pos().x());
    setCursor(Qt::ClosedHandCursor);
    scroll_bar_->setValue(drag_->scroll - moved.y());
    if (drag_->kind == Drag::Kind::pan)
        session_.glide(panned(drag_->view, from - to, session_.limits()));
}

void Timeline::mouseReleaseEvent(QMouseEvent *event)
{
    const std::optional<Drag> drag = std::exchange(drag_, {});
    unsetCursor();
    if (!drag)
        return;
    if (drag->moved) {
        if (drag->kind == Drag::Kind::measure)
            session_.set_range(session_.range());
    } else if (event->button() == Qt::RightButton) {
        show_menu(drag->start);
    } else if (drag->kind == Drag::Kind::names) {
        if (const Lane *lane = lane_at(drag->start.y()))
            click_name(*lane);
    } else if (drag->start.y() < plot().top()) {
        session_.set_range({});
    } else {
        session_.click(item_at(drag->start));
    }
}

void Timeline::mouseDoubleClickEvent(QMouseEvent *event)
{
    if (event->button() != Qt::LeftButton || !plot().contains(event->pos()))
        return mousePressEvent(event);
    if (const Item item = item_at(event->pos())) {
        session_.select(item);
        session_.focus();
        bring_into_sight(item);
    } else {
        session_.jump(
            zoomed(session_.view(), frame().scale.time(event->pos().x()), 4, session_.limits()));
    }
}

void Timeline::keyPressEvent(QKeyEvent *event)
{
    switch (event->key()) {
    case Qt::Key_Up:
    case Qt::Key_Down:
        return step_rank(event->key() == Qt::Key_Down);
    case Qt::Key_PageUp:
        return scroll_bar_->triggerAction(QScrollBar::SliderPageStepSub);
    case Qt::Key_PageDown:
        return scroll_bar_->triggerAction(QScrollBar::SliderPageStepAdd);
    default:
        QWidget::keyPressEvent(event);
    }
}

void Timeline::click_name(const Lane &lane)
{
    if (lanes_.pitch() < 10 && !lane.pinned && lane.height < Lanes::readable)
        zoom_ranks(Lanes::readable / lanes_.pitch(), static_cast<int>(frame().middle(lane)));
    else if (lane.kind == Lane::Kind::ranks)
        toggle(&RankOrder::expanded, lane.ranks.front());
}

void Timeline::show_menu(QPoint point)
{
    const Lane *lane = lane_at(point.y());
    if (!lane)
        return;
    const Item item = item_at(point);
    const RankId rank = item ? session_.trace().threads[item.thread].rank : lane->ranks.front();
    const QString name = "rank " + QString::number(rank);
    const RankOrder &order = session_.order();
    auto *menu = new QMenu(this);
    menu->setAttribute(Qt::WA_DeleteOnClose);
    const auto add = [&](const QString &text, const std::function<void()> &act) {
        connect(menu->addAction(text), &QAction::triggered, this, act);
    };
    if (item) {
        session_.select(item);
        add("Zoom to it", [this] { session_.focus(); });
        add("Measure it", [this, item] { session_.set_range(session_.run().time_of(item)); });
        add("Follow the wait to its root", [this] { follow_wait(session_); });
        menu->addSeparator();
    }
    add((order.pinned.contains(rank) ? "Unpin " : "Pin ") + name,
        [this, rank] { toggle(&RankOrder::pinned, rank); });
    if (can_expand(session_.run(), rank))
        add((order.is_open(rank) ? "Close " : "Open ") + name,
            [this, rank] { toggle(&RankOrder::expanded, rank); });
    menu->popup(mapToGlobal(point));
}

} // namespace tlog::view
