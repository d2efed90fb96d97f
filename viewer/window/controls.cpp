// How the controls are tied to the session. menus.cpp says which there are.
#include "viewer/window/controls.h"

#include "analysis/wording/input.h"
#include "viewer/model/navigation.h"
#include "viewer/style/text.h"
#include "viewer/style/theme.h"
#include "viewer/window/main_window.h"
#include "viewer/window/message_filter.h"
#include "viewer/window/search_box.h"
#include "viewer/window/trace_view.h"

#include <QEvent>
#include <QLayout>
#include <QLineEdit>
#include <QMenu>
#include <QStyle>
#include <QToolBar>
#include <QToolButton>
#include <QToolTip>

namespace tlog::view
{

Controls::Controls(MainWindow &window)
    : QObject(&window), window_(window), toolbar_(window.addToolBar("Controls")),
      rank_filter_(new QLineEdit), search_(new SearchBox),
      message_filter_(new MessageFilter(&window))
{
    toolbar_->setMovable(false);
    toolbar_->installEventFilter(this);
    rank_filter_->setPlaceholderText("Filter ranks");
    rank_filter_->setToolTip("A list such as 0-3,8,64- and then Enter");
    rank_filter_->setAccessibleName("Ranks to show");
    rank_filter_->setFixedWidth(96);
    connect(rank_filter_, &QLineEdit::returnPressed, this, [this] { filter_ranks(); });
    connect(rank_filter_, &QLineEdit::textEdited, this, [this](const QString &text) {
        if (text.isEmpty())
            filter_ranks();
    });

    add_file_menu();
    add_go_menu();
    add_view_menu();
    add_rank_menu();
    add_iteration_menu();
    toolbar_->addWidget(rank_filter_);
    toolbar_->addWidget(search_);
    add_help_menu();
}

QAction *Controls::add_general(QMenu *menu, const QString &text, Keys keys,
                               const std::function<void()> &act)
{
    QAction *action = menu->addAction(text);
    QList<QKeySequence> shortcuts;
    for (const char *key : keys)
        shortcuts << QKeySequence(key);
    action->setShortcuts(shortcuts);
    connect(action, &QAction::triggered, this, act);
    return action;
}

QAction *Controls::add(QMenu *menu, const QString &text, Keys keys, const Act &act,
                       const Test &enabled, const Test &checked)
{
    QAction *action = add_general(menu, text, keys, [this, act] {
        if (view_)
            act(*view_);
        synchronize();
    });
    action->setCheckable(checked != nullptr);
    bound_.push_back({action, enabled, checked});
    return action;
}

QAction *Controls::add_switch(QMenu *menu, const QString &text, const char *key, bool Look::*field,
                              const Test &enabled)
{
    const auto flip = [field](TraceView &view) {
        Look look = view.session().look();
        look.*field = !(look.*field);
        view.session().set_look(look);
    };
    return add(menu, text, {key}, flip, enabled,
               [field, enabled](const Session &s) { return s.look().*field && enabled(s); });
}

// The button is a widget of its own, so that hiding it leaves the action's keys and menu entry.
void Controls::add_to_toolbar(QAction *action, const QString &text, int spare)
{
    action->setIconText(text);
    if (!action->shortcut().isEmpty())
        action->setToolTip(action->text() + "  (" +
                           action->shortcut().toString(QKeySequence::NativeText) + ")");
    auto *button = new QToolButton;
    button->setDefaultAction(action);
    button->setToolButtonStyle(Qt::ToolButtonTextOnly);
    button->setFocusPolicy(Qt::NoFocus);
    button->setPopupMode(QToolButton::InstantPopup);
    QAction *slot = toolbar_->addWidget(button);
    // Each time that it shows the button, the slot passes its own state on to it.
    connect(action, &QAction::enabledChanged, slot, &QAction::setEnabled);
    if (spare > 0)
        spare_buttons_.emplace(spare, slot);
}

// Left to itself, the toolbar would hide what comes last, which is the search box.
void Controls::fit_toolbar()
{
    for (const auto &[spare, slot] : spare_buttons_)
        slot->setVisible(true);
    for (const auto &[spare, slot] : spare_buttons_)
        if (toolbar_->sizeHint().width() > toolbar_->width())
            slot->setVisible(false);
    // Showing a slot has enabled its button.
    for (const auto &[spare, slot] : spare_buttons_) {
        auto *button = static_cast<QToolButton *>(toolbar_->widgetForAction(slot));
        button->setEnabled(button->defaultAction()->isEnabled());
    }
}

bool Controls::eventFilter(QObject *, QEvent *event)
{
    if (event->type() == QEvent::Resize)
        fit_toolbar();
    return false;
}

void Controls::follow_the_wait(TraceView &view)
{
    if (!follow_wait(view.session()))
        QToolTip::showText(view.mapToGlobal(view.rect().center()),
                           view.session().item() ? "This neither waits nor makes another rank wait"
                                                 : "No wait ends in this view",
                           &view);
}

void Controls::adopt(TraceView &view)
{
    view.session().listen(view_changed | look_changed | order_changed | item_changed |
                              chain_changed,
                          [this] { synchronize(); });
    search_->adopt(view.session());
    rank_filter_->clear();
}

void Controls::follow(TraceView *view)
{
    view_ = view;
    search_->follow(view ? &view->session() : nullptr);
    message_filter_->follow(view ? &view->session() : nullptr);
    // A summary has events only for the end of the run.
    const QString all = view && view->session().trace().totals ? "Last seconds" : "Whole run";
    whole_run_->setText(all);
    whole_run_->setIconText(all);
    whole_run_->setToolTip(all + "  (0)");
    toolbar_->setVisible(view != nullptr);
    synchronize();
    fit_toolbar();
}

void Controls::synchronize()
{
    for (const Bound &bound : bound_) {
        bound.action->setEnabled(view_ && (!bound.enabled || bound.enabled(view_->session())));
        if (bound.checked)
            bound.action->setChecked(view_ && bound.checked(view_->session()));
    }
    for (QMenu *menu : choices_)
        for (const QAction *action : menu->actions())
            if (const QString text = menu->title() + " " + action->text().toLower() + " ▾";
                action->isChecked() && text != menu->menuAction()->iconText()) {
                menu->menuAction()->setIconText(text);
                fit_toolbar();
            }
    dark_->setChecked(theme().dark);
}

void Controls::filter_ranks()
{
    if (!view_)
        return;
    Session &session = view_->session();
    RankOrder order = session.order();
    bool wrong = false;
    try {
        order.filter =
            wording::read_ranks(rank_filter_->text().toStdString(), session.trace().ranks.size());
        session.set_order(order);
        if (!order.filter.empty())
            view_->setFocus();
    } catch (const std::invalid_argument &error) {
        wrong = true;
        QToolTip::showText(rank_filter_->mapToGlobal(rank_filter_->rect().bottomLeft()),
                           tooltip("These ranks cannot be shown", {error.what()}), rank_filter_);
    }
    rank_filter_->setProperty("wrong", wrong);
    rank_filter_->style()->polish(rank_filter_);
}

// Each press undoes one thing.
void Controls::escape()
{
    if (window_.loading())
        window_.cancel_loading();
    else if (view_ && toolbar_->isAncestorOf(window_.focusWidget()))
        view_->setFocus();
    else if (view_ && !view_->session().look().search.empty())
        search_->clear();
    else if (view_ && (view_->session().item() || view_->session().code()))
        view_->session().select({});
    else if (view_)
        view_->session().set_range({});
}

} // namespace tlog::view
