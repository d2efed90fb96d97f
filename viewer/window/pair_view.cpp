#include "viewer/window/pair_view.h"

#include "analysis/wording/run.h"
#include "viewer/style/key.h"
#include "viewer/style/text.h"
#include "viewer/style/theme.h"
#include "viewer/timeline/iteration_strip.h"
#include "viewer/timeline/legend.h"
#include "viewer/timeline/overview.h"
#include "viewer/timeline/timeline.h"
#include "viewer/window/summary_strip.h"
#include "viewer/window/trace_view.h"

#include <QApplication>
#include <QBoxLayout>
#include <QLabel>
#include <QPainter>
#include <QSplitter>
#include <QTabWidget>

namespace tlog::view
{
namespace
{

constexpr int margin = 10;
// In less room for both runs, the timelines need that of the summaries, and then of the overviews.
constexpr int least_room_with_iterations = 660;
constexpr int least_room_with_summaries = 540;
constexpr int least_room_with_overviews = 440;

QString changes_text(const Spending &change)
{
    QStringList parts;
    for (const auto &[name, time_s] : {std::pair{"computing", change.compute_s},
                                       {"waiting", change.wait_s},
                                       {"transfer", change.transfer_s},
                                       {"other", change.other_s},
                                       {"hidden", change.hidden_s}}) {
        if (!time_s)
            parts << QString(name) + " unknown";
        else if (change_text(*time_s) != change_text(0))
            parts << QString(name) + ' ' + change_text(*time_s);
    }
    return "The mean rank: " + (parts.isEmpty() ? "no change" : parts.join(", "));
}

QStringList head_of(const RunPair &pair)
{
    const RunComparison &comparison = pair.comparison;
    QStringList lines{plain(comparison.headline),
                      changes_text(change_of(pair.profiles[0].mean, pair.profiles[1].mean))};
    if (!comparison.noise.empty())
        lines << "Noise: " + plain(comparison.noise);
    for (const RunVerdict &verdict : comparison.verdicts)
        lines << plain(verdict.text);
    return lines;
}

// A run's letter, which is lit while keys go to it, and its name.
class RunName : public QWidget
{
public:
    RunName(const PairView &pair, std::size_t side) : pair_(pair), side_(side)
    {
        setFixedHeight(height_in(pair));
    }

    static int height_in(const PairView &pair) { return pair.fontMetrics().height() + 12; }

protected:
    void paintEvent(QPaintEvent *) override
    {
        TraceView *view = pair_.sides()[side_];
        const bool is_active = view == &pair_.active();
        const Theme &t = theme();
        QPainter painter(this);
        painter.setRenderHint(QPainter::Antialiasing);
        const QRect badge(margin, 5, height() - 4, height() - 8);
        const QColor plate = is_active ? t.accent : t.line;
        painter.setPen(Qt::NoPen);
        painter.setBrush(plate);
        painter.drawRoundedRect(badge, 5, 5);
        painter.setFont(font_of(1, true));
        painter.setPen(ink_on(plate));
        painter.drawText(badge, Qt::AlignCenter, side_ == 0 ? "A" : "B");

        const Trace &trace = view->session().trace();
        QString name = plain(trace.path);
        if (const std::string own = wording::short_name(trace.run, ""); !own.empty())
            name += "  ·  " + plain(own);
        const QRect box = rect().adjusted(badge.right() + 9, 2, -margin, 0);
        painter.setFont(font_of(1));
        painter.setPen(is_active ? t.text : t.muted);
        painter.drawText(box, Qt::AlignVCenter | Qt::TextSingleLine,
                         painter.fontMetrics().elidedText(name, Qt::ElideLeft, box.width()));
    }

private:
    const PairView &pair_;
    std::size_t side_;
};

} // namespace

PairView::PairView(std::shared_ptr<const RunPair> pair, const PairView *earlier)
    : pair_(std::move(pair)), lines_(head_of(*pair_)), splitter_(new QSplitter(Qt::Vertical)),
      runs_(new QWidget)
{
    setAccessibleName("Two runs");
    share_colors_of(std::shared_ptr<const Run>(pair_, pair_->runs[0].get()));
    auto *layout = new QVBoxLayout(this);
    layout->setContentsMargins(0, 2, 0, 0);
    layout->setSpacing(0);
    for (qsizetype line = 0; line < lines_.size(); ++line) {
        auto *label = new QLabel;
        label->setTextFormat(Qt::PlainText);
        label->setText(lines_[line]);
        label->setWordWrap(true);
        label->setContentsMargins(margin, 0, margin, 0);
        label->setFont(line == 0 ? font_of(1.2, true) : font_of(1));
        label->setForegroundRole(line == 1 ? QPalette::PlaceholderText : QPalette::WindowText);
        layout->addWidget(label);
    }
    layout->addWidget(splitter_, 1);

    auto *stack = new QVBoxLayout(runs_);
    stack->setContentsMargins(0, 0, 0, 0);
    stack->setSpacing(0);
    for (std::size_t side = 0; side < sides_.size(); ++side) {
        sides_[side] = new TraceView(pair_->runs[side], earlier ? earlier->sides_[side] : nullptr);
        if (!earlier)
            sides_[side]->show_panel("none");
        sides_[side]->timeline().setMinimumHeight(ruler_height + Lanes::readable);
        sides_[side]->on_panels_toggled = [this] { share_room(); };
        stack->addWidget(new RunName(*this, side));
        stack->addWidget(sides_[side], 1);
    }
    sides_[0]->legend().share_with(sides_[1]->legend());
    link_sessions(sides_[0]->session(), sides_[1]->session());
    changes_ = make_changes(*pair_, sides_[0]->session(), sides_[1]->session());
    for (TraceView *side : sides_)
        side->session().listen(look_changed, [this] { share_room(); });
    runs_->setMinimumHeight(260);
    runs_->installEventFilter(this);
    for (TraceView *side : sides_)
        side->legend().installEventFilter(this);
    splitter_->addWidget(runs_);
    splitter_->addWidget(changes_);
    splitter_->setCollapsible(0, false);
    splitter_->setHandleWidth(1);
    splitter_->setSizes({7000, 3000});
    if (earlier) {
        active_ = earlier->active_;
        wants_changes_ = earlier->wants_changes_;
        changes_->setCurrentIndex(earlier->changes_->currentIndex());
    }
    share_room();
    focus_watch_ =
        connect(qApp, &QApplication::focusChanged, this, [this](QWidget *, QWidget *now) {
            if (const std::size_t other = 1 - active_; sides_[other]->isAncestorOf(now))
                activate(other);
        });
}

// The focus moves while the sides are destroyed, and the table holds their sessions.
PairView::~PairView()
{
    disconnect(focus_watch_);
    runs_->removeEventFilter(this);
    for (TraceView *side : sides_)
        side->legend().removeEventFilter(this);
    delete changes_;
    delete splitter_;
}

void PairView::activate(std::size_t side)
{
    active_ = side;
    runs_->update();
    if (on_activated)
        on_activated();
}

void PairView::switch_side()
{
    activate(1 - active_);
    active().setFocus();
}

void PairView::show_changes(bool shown)
{
    wants_changes_ = shown;
    for (TraceView *side : sides_)
        side->show_panel("none");
}

void PairView::share_room()
{
    const bool has_panels = std::ranges::any_of(sides_, &TraceView::shows_panels);
    // Else the focus would pass to the toolbar, where keys are text.
    if ((!wants_changes_ || has_panels) && changes_->isAncestorOf(window()->focusWidget()))
        active().setFocus();
    changes_->setHidden(!wants_changes_ || has_panels);
    // The legends differ in height, and the rows must not.
    int without_legends = runs_->height();
    for (TraceView *side : sides_)
        without_legends -= side->legend().height() + RunName::height_in(*this);
    const int each = std::max(without_legends / 2, 1);
    for (TraceView *side : sides_) {
        // Predictions show nowhere else.
        side->summary().setHidden(runs_->height() < least_room_with_summaries &&
                                  !side->session().look().predictions);
        side->iterations().setHidden(runs_->height() < least_room_with_iterations);
        side->overview().setHidden(runs_->height() < least_room_with_overviews);
        // A run with its panel open needs more than half.
        static_cast<QBoxLayout *>(runs_->layout())
            ->setStretchFactor(side,
                               (side->shows_panels() ? 2 : 1) * each + side->legend().height());
    }
}

bool PairView::eventFilter(QObject *watched, QEvent *event)
{
    if (event->type() != QEvent::Resize)
        return false;
    // A legend changes in the midst of a layout, which would forget new stretch factors.
    QMetaObject::invokeMethod(this, &PairView::share_room,
                              watched == runs_ ? Qt::DirectConnection : Qt::QueuedConnection);
    return false;
}

} // namespace tlog::view
