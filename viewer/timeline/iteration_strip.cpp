#include "viewer/timeline/iteration_strip.h"

#include "viewer/model/navigation.h"
#include "viewer/style/text.h"
#include "viewer/style/theme.h"
#include "viewer/timeline/timeline.h"

#include <QBoxLayout>
#include <QHelpEvent>
#include <QPainter>
#include <QScopedValueRollback>
#include <QToolTip>

#include <cmath>

namespace tlog::view
{
namespace
{

constexpr int strip_height = 40;
constexpr int numbers_height = 12;
constexpr int least_bar_width = 2;
constexpr double fewest_shown = 10;

// Numbers under the bars tell them from the time axes above and below.
void paint_numbers(QPixmap &picture, const QRect &strip,
                   const std::vector<index::IterationBar> &bars, bool has_dark_bars)
{
    QPainter painter(&picture);
    painter.setFont(font_of(0.75));
    painter.setPen(theme().muted);
    const QFontMetrics metrics = painter.fontMetrics();
    const int flags = Qt::AlignCenter | Qt::TextDontClip;
    const auto box_for = [&](const QString &text) {
        return QRect(0, strip.bottom() + 2, metrics.horizontalAdvance(text), numbers_height - 1);
    };
    int end = strip.right() + right_margin;
    if (has_dark_bars) {
        const QString key = "the longest";
        QRect box = box_for(key);
        box.moveRight(strip.right());
        painter.drawText(box, flags, key);
        painter.fillRect(box.left() - 10, box.top() + 2, 7, 7, theme().text);
        end = box.left() - 18;
    }
    const Interval numbers{static_cast<Time>(bars.front().first + 1),
                           static_cast<Time>(bars.back().end)};
    const int room = metrics.horizontalAdvance(count_text(bars.back().end)) + 50;
    for (const Time number : round_ticks(numbers, strip.width() / room).times) {
        const auto bar = std::ranges::lower_bound(bars, static_cast<std::size_t>(number), {},
                                                  &index::IterationBar::end);
        const double share =
            (static_cast<double>(bar - bars.begin()) + 0.5) / static_cast<double>(bars.size());
        const QString text = "#" + count_text(static_cast<std::size_t>(number));
        QRect box = box_for(text);
        box.moveLeft(strip.left() + qRound(share * strip.width()) - box.width() / 2);
        if (box.right() < end)
            painter.drawText(box, flags, text);
    }
}

} // namespace

IterationStrip::IterationStrip(Session &session, QWidget *parent)
    : QWidget(parent), session_(session), all_(session.run().whole.iterations),
      end_(all_.times.size())
{
    setAccessibleName("Iterations");
    setAttribute(Qt::WA_OpaquePaintEvent);
    setFixedHeight(has_iterations(session) ? strip_height : 0);
    session.listen(view_changed | look_changed, [this] { update(); });
    session.listen(range_changed, [this] {
        if (const auto now = current_iteration(session_); now && (*now < first_ || *now >= end_))
            show_part(static_cast<double>(*now), 0.5, static_cast<double>(end_ - first_));
        update();
    });
}

QRect IterationStrip::strip() const
{
    return rect().adjusted(gutter_width, 3, -right_margin, -numbers_height - 1);
}

void IterationStrip::show_part(double anchor, double share, double count)
{
    const auto all = static_cast<double>(all_.times.size());
    count = std::round(std::min(std::max(count, fewest_shown), all));
    first_ = std::lround(std::clamp(anchor - share * count, 0.0, all - count));
    end_ = first_ + static_cast<std::size_t>(count);
    bars_ =
        index::iteration_bars(all_, first_, end_, std::max(strip().width() / least_bar_width, 1));
    drawn_in_ = QColor();
    update();
}

void IterationStrip::resizeEvent(QResizeEvent *)
{
    show_part(static_cast<double>(first_), 0, static_cast<double>(end_ - first_));
}

// A few stalls must not flatten all the other bars, so theirs are cut off.
int IterationStrip::height_of(Time length) const
{
    const Time top = std::max<Time>(std::min(all_.longest, 3 * all_.high), 1);
    const double share = std::min(static_cast<double>(length) / static_cast<double>(top), 1.0);
    return std::max(qRound(share * strip().height()), 1);
}

int IterationStrip::left_of(std::size_t place) const
{
    return strip().left() +
           qRound(static_cast<double>(place) * strip().width() / static_cast<double>(bars_.size()));
}

QRect IterationStrip::box_of(std::size_t place, Time length) const
{
    const bool has_gaps = static_cast<std::size_t>(strip().width()) >= 4 * bars_.size();
    const int height = height_of(length);
    return {left_of(place), strip().bottom() + 1 - height,
            left_of(place + 1) - left_of(place) - has_gaps, height};
}

QPixmap IterationStrip::draw_bars(double strength) const
{
    const Theme &t = theme();
    QPixmap picture(size() * devicePixelRatioF());
    picture.setDevicePixelRatio(devicePixelRatioF());
    picture.fill(Qt::transparent);
    QPainter painter(&picture);
    const QColor ink = mixed(t.surface, t.muted, strength);
    for (std::size_t place = 0; place < bars_.size(); ++place) {
        const index::IterationBar &bar = bars_[place];
        const QRect longest = box_of(place, all_.times[bar.longest].length());
        painter.fillRect(longest, mixed(t.surface, ink, 0.5));
        painter.fillRect(box_of(place, bar.mean), ink);
        if (std::ranges::find(all_.worst, bar.longest) != all_.worst.end())
            painter.fillRect(longest, t.text);
    }
    return picture;
}

void IterationStrip::paint_bars(QPainter &painter)
{
    const Theme &t = theme();
    const QRect box = strip();
    if (std::exchange(drawn_in_, t.surface) != t.surface ||
        in_view_.devicePixelRatio() != devicePixelRatioF()) {
        in_view_ = draw_bars(0.75);
        out_of_view_ = draw_bars(0.5);
        paint_numbers(out_of_view_, box, bars_, !all_.worst.empty());
    }
    const auto first_bar = [&](auto is_before) -> std::size_t {
        return std::ranges::partition_point(bars_, is_before) - bars_.begin();
    };
    const auto current = current_iteration(session_), second = second_iteration(session_);
    std::vector<std::pair<std::size_t, std::size_t>> chosen; // iterations, and their bars
    for (const auto one : {second, current})
        if (one && *one >= first_ && *one < end_)
            chosen.emplace_back(*one, first_bar([&](const auto &bar) { return bar.end <= *one; }));
    for (const auto &[iteration, place] : chosen)
        painter.fillRect(box_of(place, 0).adjusted(-1, -height(), 1, height()),
                         faded(t.accent, 0.25));

    const Interval view = session_.view();
    const int left = left_of(
        first_bar([&](const auto &bar) { return all_.times[bar.end - 1].end <= view.begin; }));
    const int right =
        left_of(first_bar([&](const auto &bar) { return all_.times[bar.first].begin < view.end; }));
    painter.drawPixmap(0, 0, out_of_view_);
    painter.setClipRect(left, 0, right - left, height());
    painter.drawPixmap(0, 0, in_view_);
    painter.setClipping(false);

    for (const auto &[iteration, place] : chosen)
        painter.fillRect(box_of(place, all_.times[iteration].length()),
                         iteration == current ? t.accent : mixed(t.surface, t.accent, 0.6));
    painter.fillRect(box.left(), box.bottom() + 1 - height_of(all_.median), box.width(), 1,
                     faded(t.text, 0.35));
}

void IterationStrip::paint_labels(QPainter &painter) const
{
    const auto current = current_iteration(session_);
    const QString count = count_text(all_.times.size());
    const QRect upper(22, 1, gutter_width - 24, height() / 2);
    painter.setPen(theme().muted);
    painter.setFont(font_of(0.95));
    painter.drawText(upper, Qt::AlignVCenter, "Iterations");
    painter.setFont(font_of(0.8));
    const QString number = current ? count_text(*current + 1) : QString();
    for (const QString &text : current ? QStringList{number + " of " + count, number}
                                       : QStringList{count + " · press I", count})
        if (painter.fontMetrics().horizontalAdvance(text) <= upper.width())
            return painter.drawText(upper.translated(0, height() / 2 - 3), Qt::AlignVCenter, text);
}

void IterationStrip::paintEvent(QPaintEvent *)
{
    QPainter painter(this);
    painter.fillRect(rect(), theme().surface);
    if (bars_.empty())
        return;
    paint_bars(painter);
    paint_labels(painter);
}

const index::IterationBar *IterationStrip::bar_at(int x) const
{
    x -= strip().left();
    return x < 0 || x >= strip().width() || bars_.empty()
               ? nullptr
               : &bars_[(2 * x + 1) * bars_.size() / 2 / strip().width()];
}

QString IterationStrip::tooltip_at(QPoint point) const
{
    const QString median = "Median, the line: " + length_text(all_.median);
    const index::IterationBar *bar = bar_at(point.x());
    if (!bar)
        return tooltip(count_text(all_.times.size()) + " iterations of the main loop",
                       {median, "Dark bars: the few longest, if they stand out",
                        "I: the longest; [ and ]: step; V: two, one above the other",
                        "The wheel zooms the strip"});
    const QString length = length_text(all_.times[bar->longest].length());
    const QString hint = "Click to show it, with Shift below the current one";
    if (bar->end - bar->first == 1)
        return tooltip("Iteration " + count_text(bar->end), {"Length: " + length, median, hint});
    return tooltip("Iterations " + count_text(bar->first + 1) + " to " + count_text(bar->end),
                   {"Mean: " + length_text(bar->mean), median,
                    "Longest: " + length + ", number " + count_text(bar->longest + 1), hint});
}

bool IterationStrip::event(QEvent *event)
{
    if (event->type() != QEvent::ToolTip)
        return QWidget::event(event);
    const auto *help = static_cast<QHelpEvent *>(event);
    QToolTip::showText(help->globalPos(), tooltip_at(help->pos()), this,
                       QRect(help->pos().x(), 0, 1, height()));
    return true;
}

void IterationStrip::mousePressEvent(QMouseEvent *event)
{
    const index::IterationBar *bar = bar_at(event->pos().x());
    if (!bar)
        return;
    if (event->modifiers().testFlag(Qt::ShiftModifier))
        show_second_iteration(session_, bar->longest);
    else if (current_iteration(session_) != bar->longest || event->type() != QEvent::MouseMove)
        show_iteration(session_, bar->longest);
}

void IterationStrip::mouseMoveEvent(QMouseEvent *event)
{
    mousePressEvent(event);
}

void IterationStrip::wheelEvent(QWheelEvent *event)
{
    const auto count = static_cast<double>(end_ - first_);
    const double share =
        std::clamp((event->position().x() - strip().left()) / strip().width(), 0.0, 1.0);
    show_part(static_cast<double>(first_) + share * count, share,
              count / std::pow(1.5, event->angleDelta().y() / 120.0));
}

SecondIteration::SecondIteration(Session &leader, QWidget *parent)
    : QWidget(parent), leader_(leader)
{
    (new QVBoxLayout(this))->setContentsMargins(0, 0, 0, 0);
    leader.listen(range_changed, [this] {
        if (leader_.range() || !leader_.look().second_iteration)
            return;
        Look look = leader_.look();
        look.second_iteration.reset();
        leader_.set_look(look);
    });
    leader.listen(view_changed | range_changed | item_changed | order_changed | look_changed |
                      lookups_changed | code_changed,
                  [this] { follow_leader(); });
    follow_leader();
}

SecondIteration::~SecondIteration() = default;

void SecondIteration::create_timeline()
{
    session_ = std::make_unique<Session>(leader_.shared_run(), &leader_);
    timeline_ = std::make_unique<Timeline>(*session_);
    timeline_->setAccessibleName("Second iteration");
    timeline_->setFocusPolicy(Qt::NoFocus);
    layout()->addWidget(timeline_.get());
    const auto pass_on = [this](unsigned changes, const std::function<void()> &copy) {
        session_->listen(changes, [this, copy] {
            if (copying_)
                return;
            const QScopedValueRollback guard(copying_, true);
            copy();
        });
    };
    pass_on(view_changed, [this] { leader_.follow_view(*session_, -distance_); });
    pass_on(order_changed, [this] { leader_.set_order(session_->order()); });
    pass_on(item_changed, [this] { leader_.click(session_->item()); });
}

void SecondIteration::follow_leader()
{
    if (copying_)
        return;
    const QScopedValueRollback guard(copying_, true);
    if (const auto current = current_iteration(leader_); current || !leader_.range())
        first_ = current;
    const auto second = second_iteration(leader_);
    setVisible(first_ && second);
    if (!first_ || !second) {
        timeline_.reset();
        session_.reset();
        return;
    }
    const bool is_new =
        !session_ || session_->look().second_iteration != second || !session_->range();
    if (!session_)
        create_timeline();

    const auto &times = leader_.run().whole.iterations.times;
    const Interval limits = leader_.limits();
    const Time distance = times[*second].begin - times[*first_].begin;
    distance_ = distance;
    session_->extend(leader_.home(), {std::min(limits.begin + distance, times[*second].begin),
                                      std::max(limits.end + distance, times[*second].end)});
    session_->follow_view(leader_, distance);
    Look look = leader_.look();
    look.predictions = look.panels_follow_view = false;
    if (look != session_->look())
        session_->set_look(look);
    if (leader_.order() != session_->order())
        session_->set_order(leader_.order());
    // As if it were being dragged, since no panel shows its figures.
    if (is_new)
        session_->set_range(times[*second], true);
    // Each change of the lit function has it indexed anew.
    if (session_->item() != leader_.item())
        session_->select(leader_.item());
    if (session_->lit_code() != leader_.lit_code())
        session_->select_code(leader_.lit_code());
}

} // namespace tlog::view
