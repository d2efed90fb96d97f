#include "viewer/timeline/timeline.h"

#include "viewer/style/theme.h"

#include <QCursor>
#include <QPainter>
#include <QScrollBar>

namespace tlog::view
{

Timeline::Timeline(Session &session, QWidget *parent)
    : QWidget(parent), session_(session), lit_(session.lit_code()),
      scroll_bar_(new QScrollBar(Qt::Vertical, this))
{
    setAccessibleName("Timeline");
    setAttribute(Qt::WA_OpaquePaintEvent);
    setFocusPolicy(Qt::StrongFocus);
    setContextMenuPolicy(Qt::PreventContextMenu);
    setMinimumSize(400, 100);
    connect(scroll_bar_, &QScrollBar::valueChanged, this, [this] { update(); });
    session.listen(order_changed | look_changed, [this] { lay_out(); });
    session.listen(code_changed, [this] { follow_lit_code(); });
    session.listen(view_changed | range_changed | item_changed, [this] { update(); });
    session.listen(item_revealed, [this] { bring_into_sight(session_.item()); });
    session.listen(lookups_changed, [this] { update(); });
    session.listen(chain_changed, [this] { session_.chain() ? fit_chain() : update(); });
    lay_out();
}

QRect Timeline::plot() const
{
    return rect().adjusted(gutter_width, ruler_height, -right_margin, 0);
}

Frame Timeline::frame() const
{
    Frame frame{session_, lanes_, plot(), TimeScale(session_.view(), plot().left(), plot().width()),
                scroll_bar_->value()};
    for (const Lane &lane : lanes_.all())
        if (frame.shows(lane))
            frame.in_sight.push_back(&lane);
    return frame;
}

bool Timeline::shows_bands() const
{
    return std::ranges::any_of(lanes_.all(),
                               [](const Lane &lane) { return lane.kind == Lane::Kind::exchanges; });
}

void Timeline::lay_out()
{
    const int room = std::max(plot().height(), 1);
    lanes_.lay_out(session_, room, pitch_, lit_);
    scroll_bar_->setRange(0, std::max(lanes_.height() - room, 0));
    scroll_bar_->setPageStep(room - lanes_.pinned_height());
    scroll_bar_->setSingleStep(2 * Lanes::readable);
    scroll_bar_->setGeometry(width() - 12, ruler_height, 10, room);
    scroll_bar_->setVisible(scroll_bar_->maximum() > 0);
    update();
}

// The rows of one function take a pass over all events, so the old ones stay until they are ready.
void Timeline::follow_lit_code()
{
    const CodeChoice lit = session_.lit_code();
    worker_.cancel();
    update();
    if (lit == lit_)
        return;
    if (!lit) {
        lit_ = {};
        lanes_ = std::exchange(unlit_lanes_, {});
        return lay_out();
    }
    const auto next = std::make_shared<Lanes>(lanes_);
    next->lay_out(session_, std::max(plot().height(), 1), pitch_, lit);
    const Frame now = frame();
    std::vector<const Lane *> in_sight;
    for (const Lane &lane : next->all())
        if (now.shows(lane))
            in_sight.push_back(&lane);
    worker_.start([this, &run = session_.run(), lit, next,
                   in_sight](const Worker::Stale &stale) -> Worker::Delivery {
        constexpr std::ptrdiff_t lanes_at_once = 16;
        try {
            for (auto first = in_sight.begin(), last = first; first != in_sight.end() && !stale;
                 first = last) {
                last += std::min(lanes_at_once, in_sight.end() - first);
                Lanes::prepare(run, {first, last});
            }
        } catch (const std::exception &) {
            // Without room for more indexes, the rows stay as they are.
            return [] {};
        }
        return [this, lit, next] {
            if (!std::exchange(lit_, lit))
                unlit_lanes_ = std::move(lanes_);
            lanes_ = std::move(*next);
            lay_out();
        };
    });
}

void Timeline::resizeEvent(QResizeEvent *)
{
    lay_out();
}

QString paint_frame(QPainter &painter, const Frame &frame, QImage &buffer)
{
    const QRect &plot = frame.plot;
    if (frame.is_figure)
        paint_row_shapes(painter, frame);
    else
        paint_rows(painter, frame, buffer);
    painter.setClipRect(plot);
    paint_items(painter, frame);
    paint_matches(painter, frame);
    QString note = paint_messages(painter, frame);
    paint_critical_path(painter, frame);
    paint_long_waits(painter, frame);
    paint_chain(painter, frame);
    paint_selection(painter, frame);
    painter.setClipping(false);

    // The margins come last, since Qt's SVG writer ignores clipping.
    painter.fillRect(0, 0, plot.right() + 1, plot.top(), theme().surface);
    painter.fillRect(0, 0, plot.left(), plot.bottom() + 1, theme().surface);
    painter.fillRect(plot.right() + 1, 0, right_margin, plot.bottom() + 1, theme().surface);
    paint_gutter(painter, frame);
    paint_ruler(painter, frame);
    paint_range(painter, frame);
    return note;
}

void Timeline::paintEvent(QPaintEvent *)
{
    QPainter painter(this);
    const QString note = paint_frame(painter, frame(), buffer_);
    if (on_note)
        on_note(note);
}

const Lane *Timeline::lane_at(int y) const
{
    if (y < plot().top() || y > plot().bottom())
        return nullptr;
    y -= plot().top();
    y += y < lanes_.pinned_height() ? 0 : scroll_bar_->value();
    const auto &all = lanes_.all();
    const auto lane = std::partition_point(all.begin(), all.end(),
                                           [y](const Lane &l) { return l.bottom() <= y; });
    return lane != all.end() && lane->top <= y + 1 ? &*lane : nullptr;
}

std::optional<QPoint> Timeline::pointer() const
{
    const QPoint point = mapFromGlobal(QCursor::pos());
    return underMouse() && rect().contains(point) ? std::optional(point) : std::nullopt;
}

void Timeline::zoom(double factor)
{
    const Interval view = session_.view();
    Time anchor = view.begin + view.length() / 2;
    if (const auto point = pointer(); point && point->x() >= plot().left())
        anchor = frame().scale.time(point->x());
    else if (const Item item = session_.item())
        if (const Interval time = session_.run().time_of(item); frame().in_view(time))
            anchor = std::clamp(time.begin + time.length() / 2, view.begin, view.end);
    session_.glide(zoomed(view, anchor, factor, session_.limits()));
}

void Timeline::pan(double share_of_view)
{
    const Interval view = session_.view();
    const Time distance = std::llround(static_cast<double>(view.length()) * share_of_view);
    session_.glide(panned(view, distance, session_.limits()));
}

void Timeline::zoom_ranks(double factor, std::optional<int> anchor_y)
{
    const int y = anchor_y.value_or(plot().center().y()) - plot().top();
    const int pinned = lanes_.pinned_height();
    const double place = static_cast<double>(scroll_bar_->value() + y - pinned) /
                         std::max(lanes_.height() - pinned, 1);
    pitch_ = std::min<double>(lanes_.pitch() * factor, Lanes::tallest);
    if (*pitch_ <= lanes_.fitting_pitch() * 1.01)
        pitch_.reset();
    lay_out();
    scroll_bar_->setValue(qRound(place * (lanes_.height() - pinned)) - y + pinned);
}

void Timeline::fit_ranks()
{
    pitch_.reset();
    lay_out();
}

// All ranks at once, since a chain may lead anywhere; where they do not fit, its root.
void Timeline::fit_chain()
{
    fit_ranks();
    if (const Lane *root = lanes_.of_item(session_.trace(), session_.item()))
        scroll_bar_->setValue(root->top - plot().height() / 2);
}

void Timeline::bring_into_sight(Item item)
{
    const Lane *lane = lanes_.of_item(session_.trace(), item);
    if (lane && lane->kind == Lane::Kind::ranks &&
        (lane->ranks.size() > 1 || lane->height < Lanes::readable / 3)) {
        pitch_ = Lanes::readable;
        lay_out();
        lane = lanes_.of_item(session_.trace(), item);
    }
    if (!lane || lane->pinned)
        return;
    const int first = scroll_bar_->value() + lanes_.pinned_height();
    if (lane->top < first || lane->bottom() > scroll_bar_->value() + plot().height())
        scroll_bar_->setValue(
            (lane->top + lane->bottom() - plot().height() - lanes_.pinned_height()) / 2);
}

void Timeline::step(bool forward)
{
    if (const Item item = session_.item())
        return session_.reveal(session_.run().step_from(item, forward));
    const Interval view = session_.view();
    const ThreadId thread = session_.trace().ranks[lanes_.ranks().front()].first_thread;
    const auto content =
        session_.trace().has_calls ? index::Content::states : index::Content::regions;
    session_.reveal(session_.run().item_at(content, thread, 0, forward ? view.begin : view.end,
                                           session_.limits().length()));
}

void Timeline::step_rank(bool down)
{
    const Item item = session_.item();
    const auto &ranks = lanes_.ranks();
    const auto at = item ? std::find(ranks.begin(), ranks.end(), current_rank()) : ranks.end();
    if (at == ranks.end())
        return scroll_bar_->triggerAction(down ? QScrollBar::SliderSingleStepAdd
                                               : QScrollBar::SliderSingleStepSub);
    if (down ? at + 1 == ranks.end() : at == ranks.begin())
        return;
    const Interval time = session_.run().time_of(item);
    const ThreadId thread = session_.trace().ranks[down ? at[1] : at[-1]].first_thread;
    const auto content =
        session_.trace().has_calls ? index::Content::states : index::Content::regions;
    session_.reveal(session_.run().item_at(content, thread, 0, time.begin + time.length() / 2,
                                           session_.limits().length()));
}

std::optional<RankId> Timeline::current_rank() const
{
    if (const Item item = session_.item())
        return session_.trace().threads[item.thread].rank;
    const Lane *lane = pointer() ? lane_at(pointer()->y()) : nullptr;
    return lane ? std::optional(lane->ranks.front()) : std::nullopt;
}

void Timeline::toggle(std::set<RankId> RankOrder::*set, std::optional<RankId> rank)
{
    if (!rank)
        return;
    RankOrder order = session_.order();
    if (set == &RankOrder::expanded && !order.is_open(*rank))
        order.open({*rank});
    else if ((order.*set).erase(*rank) == 0)
        (order.*set).insert(*rank);
    session_.set_order(order);
}

void Timeline::toggle_pinned()
{
    toggle(&RankOrder::pinned, current_rank());
}

void Timeline::toggle_expanded()
{
    toggle(&RankOrder::expanded, current_rank());
}

} // namespace tlog::view
