#include "viewer/window/trace_view.h"

#include "analysis/wording/wording.h"
#include "viewer/model/forecast.h"
#include "viewer/model/lookups.h"
#include "viewer/panels/panel.h"
#include "viewer/style/text.h"
#include "viewer/timeline/iteration_strip.h"
#include "viewer/timeline/legend.h"
#include "viewer/timeline/overview.h"
#include "viewer/timeline/timeline.h"
#include "viewer/window/banner.h"
#include "viewer/window/summary_strip.h"

#include <QBoxLayout>
#include <QEvent>
#include <QSplitter>
#include <QTabBar>
#include <QTabWidget>
#include <QToolButton>

namespace tlog::view
{
namespace
{

constexpr int least_width_for_hint = 1050;

void stack(QWidget *on, std::initializer_list<QWidget *> widgets, QWidget *stretched)
{
    auto *layout = new QVBoxLayout(on);
    layout->setContentsMargins(0, 0, 0, 0);
    layout->setSpacing(0);
    for (QWidget *widget : widgets)
        layout->addWidget(widget, widget == stretched ? 1 : 0);
}

// The finding itself stands beside the timeline, so the panel adds to it.
const char *panel_for(const Finding *finding)
{
    if (!finding || is_hang(finding->kind))
        return "findings";
    return finding->routine != none        ? "code"
           : finding->worst_thread != none ? "details"
                                           : "balance";
}

} // namespace

TraceView::TraceView(std::shared_ptr<const Run> run, const TraceView *earlier)
    : session_(std::move(run), earlier ? &earlier->session_ : nullptr, true),
      summary_(new SummaryStrip(session_)), warnings_(new Banner),
      overview_(new Overview(session_)), timeline_(new Timeline(session_)),
      legend_(new Legend(session_)), splitter_(new QSplitter(Qt::Vertical)), tabs_(new QTabWidget),
      scope_(new QToolButton)
{
    timeline_->on_note = [this](const QString &note) {
        legend_->set_note(note);
        legend_->set_bands_in_sight(timeline_->shows_bands());
    };
    auto *upper = new QWidget;
    iterations_ = new IterationStrip(session_);
    second_iteration_ = new SecondIteration(session_, upper);
    stack(upper, {overview_, iterations_, timeline_, second_iteration_, legend_}, timeline_);
    static_cast<QBoxLayout *>(upper->layout())->setStretchFactor(second_iteration_, 1);
    auto *with_note = new QWidget;
    auto *beside = new QHBoxLayout(with_note);
    beside->setContentsMargins(0, 0, 0, 0);
    beside->setSpacing(0);
    beside->addWidget(upper, 7);
    beside->addWidget(make_finding_note(session_), 3);
    splitter_->addWidget(with_note);
    splitter_->addWidget(tabs_);
    splitter_->setCollapsible(0, false);
    splitter_->setHandleWidth(1);
    splitter_->installEventFilter(this);
    connect(splitter_, &QSplitter::splitterMoved, this, [this] { split_by_user_ = true; });
    stack(this, {warnings_, summary_, splitter_}, splitter_);
    setFocusProxy(timeline_);
    // Tab enters the view at its proxy, and would never reach what stands before that.
    QWidget *previous = timeline_;
    for (QAbstractButton *button :
         summary_->findChildren<QAbstractButton *>() + warnings_->findChildren<QAbstractButton *>())
        setTabOrder(std::exchange(previous, button), button);

    session_.listen(item_clicked, [this] {
        // A panel that follows the new selection stays in front.
        const auto make = panel_kinds[tabs_->currentIndex()].make;
        if (!tabs_->isHidden() && make != make_durations_panel &&
            (make != make_code_panel || !session_.code()))
            show_panel("details");
    });
    session_.listen(finding_chosen, [this] { show_panel(panel_for(session_.finding())); });
    session_.listen(code_asked_for, [this] { show_panel("code"); });
    session_.listen(figures_changed | look_changed, [this] { show_scope(); });
    add_panels();
    show_scope();
    show_warnings();
    if (earlier) {
        show_panel(panel_kinds[earlier->tabs_->currentIndex()].name);
        tabs_->setHidden(!earlier->shows_panels());
        if (earlier->warnings_->isHidden() && session_.trace().state == RunState::running)
            warnings_->hide();
    } else if (!session_.run().whole.positions.empty())
        show_panel("findings");
    else if (session_.trace().totals)
        show_panel("totals");
    else if (!session_.trace().has_calls)
        show_panel("profile");
}

// The children hold the session, and some work on it in the background.
TraceView::~TraceView()
{
    delete splitter_;
    delete summary_;
}

void TraceView::add_panels()
{
    for (const PanelKind &kind : panel_kinds) {
        Panel *made = kind.make(session_);
        made->setObjectName(kind.name);
        tabs_->setTabVisible(tabs_->addTab(made, kind.title), kind.suits(session_.run()));
    }
    tabs_->tabBar()->setFocusPolicy(Qt::TabFocus);
    tabs_->setCornerWidget(scope_);
    tabs_->setMinimumHeight(110);
    connect(scope_, &QToolButton::clicked, this, [this] {
        if (session_.range())
            return session_.set_range({});
        Look look = session_.look();
        look.panels_follow_view = !look.panels_follow_view;
        session_.set_look(look);
    });
    connect(tabs_, &QTabWidget::currentChanged, this, [this](int place) {
        if (panel_kinds[place].make == make_code_panel && !std::exchange(has_shown_code_, true))
            share_height();
    });
}

void TraceView::show_scope()
{
    const auto range = session_.measured();
    const bool follows = session_.look().panels_follow_view && !session_.range();
    const auto &filter = session_.order().filter;
    const bool is_summary = session_.trace().totals.has_value();
    QString text = range        ? range_text(is_summary ? session_.figures().summary.range : *range)
                   : is_summary ? "Last seconds"
                                : "Whole run";
    if (!filter.empty())
        text += ", " + plain(wording::ranks(filter));
    if (session_.measuring())
        text = "Measuring " + (range ? text : text.toLower()) + "…";
    else if (!session_.range() && (follows || width() >= least_width_for_hint))
        text += follows ? " · follows the zoom" : " · click to follow the zoom";
    if (!session_.trouble().empty())
        text = "Whole run, since measuring failed: " + plain(session_.trouble());
    scope_->setText(range || follows ? text + "  ✕" : text);
    scope_->setToolTip("The time that the panels cover. Drag on the ruler for a part of the run, "
                       "or let them follow the zoom (Z).");
    // The tab widget lays its corner out only when it is set.
    tabs_->setCornerWidget(scope_);
    scope_->show();
}

void TraceView::show_warnings()
{
    const Trace &trace = session_.trace();
    if (trace.totals) {
        const QString note =
            "This is a summary. The panel \"Whole run\" has its totals. All else shows its last " +
            duration_text(session_.run().whole.summary.runtime_s) +
            " or its start, with a pause between them.";
        if (trace.warnings.empty())
            return warnings_->say(note);
        return warnings_->say(note + " " + plain(trace.warnings.front()), "All warnings",
                              [this] { session_.show_warnings(); });
    }
    if (trace.warnings.empty())
        return;
    if (trace.warnings.size() == 1)
        return warnings_->say(plain(trace.warnings.front()));
    warnings_->say(plain(trace.warnings.front()),
                   "All " + count_text(trace.warnings.size()) + " warnings",
                   [this] { session_.show_warnings(); });
}

Panel &TraceView::panel()
{
    return *static_cast<Panel *>(tabs_->currentWidget());
}

void TraceView::show_panel(std::string_view name)
{
    // Else the focus would pass to the toolbar, where keys are text.
    if (name == "none" && tabs_->isAncestorOf(window()->focusWidget()))
        setFocus();
    tabs_->setVisible(name != "none");
    for (int place = 0; place < tabs_->count(); ++place)
        if (name == panel_kinds[place].name) {
            tabs_->setTabVisible(place, true);
            tabs_->setCurrentIndex(place);
        }
    if (on_panels_toggled)
        on_panels_toggled();
}

void TraceView::toggle_panels()
{
    show_panel(shows_panels() ? "none" : panel_kinds[tabs_->currentIndex()].name);
}

bool TraceView::shows_panels() const
{
    return !tabs_->isHidden();
}

void TraceView::copy_layout(const TraceView &earlier)
{
    split_by_user_ = earlier.split_by_user_;
    has_shown_code_ = earlier.has_shown_code_;
    splitter_->setSizes(earlier.splitter_->sizes());
    if (const Lanes &old = earlier.timeline_->frame().lanes; old.pitch() > old.fitting_pitch())
        timeline_->zoom_ranks(old.pitch() / timeline_->frame().lanes.pitch());
}

bool TraceView::busy()
{
    return session_.measuring() || session_.forecast().busy() || session_.lookups().busy() ||
           panel().busy() || timeline().busy();
}

bool TraceView::eventFilter(QObject *, QEvent *event)
{
    if (event->type() == QEvent::Resize) {
        share_height();
        show_scope();
    }
    return false;
}

// The panels get what a few ranks leave over, and more once they have shown code.
void TraceView::share_height()
{
    if (split_by_user_)
        return;
    const int room = splitter_->height();
    std::size_t rows = session_.trace().ranks.size();
    for (const RankId rank : session_.order().expanded)
        rows += can_expand(session_.run(), rank) ? 1 : 0;
    const int lanes = Lanes::tallest * static_cast<int>(std::min<std::size_t>(rows, 100)) + 110;
    const int least = std::min(std::max(room * (has_shown_code_ ? 42 : 30) / 100, 190), room / 2);
    const int lower = std::clamp(room - lanes, least, std::max(room * 45 / 100, least));
    splitter_->setSizes({room - lower, lower});
}

} // namespace tlog::view
