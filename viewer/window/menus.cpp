// Every command, with its keys and its place in the menus and the toolbar.
#include "viewer/model/navigation.h"
#include "viewer/panels/panel.h"
#include "viewer/panels/source_view.h"
#include "viewer/style/text.h"
#include "viewer/style/theme.h"
#include "viewer/timeline/timeline.h"
#include "viewer/window/controls.h"
#include "viewer/window/main_window.h"
#include "viewer/window/message_filter.h"
#include "viewer/window/pair_view.h"
#include "viewer/window/search_box.h"
#include "viewer/window/trace_view.h"

#include <QDialog>
#include <QFile>
#include <QLineEdit>
#include <QMenuBar>
#include <QTabWidget>
#include <QToolBar>

namespace tlog::view
{
namespace
{

constexpr double zoom_per_key = 1.4;
constexpr double pan_per_key = 0.15;

bool has_calls(const Session &session)
{
    return session.trace().has_calls;
}

bool has_exchanges(const Session &session)
{
    return session.run().has_exchanges();
}

void set_coloring(TraceView &view, Coloring coloring)
{
    Look look = view.session().look();
    look.coloring = coloring;
    view.session().set_look(look);
}

void change_order(TraceView &view, const std::function<void(RankOrder &)> &change)
{
    RankOrder order = view.session().order();
    change(order);
    view.session().set_order(order);
}

bool has_messages(const Session &session)
{
    return !session.run().arrows.empty();
}

bool has_item(const Session &session)
{
    return static_cast<bool>(session.item());
}

} // namespace

void Controls::add_file_menu()
{
    QMenu *menu = window_.menuBar()->addMenu("&File");
    add_general(menu, "Open a file…", {"Ctrl+O"}, [this] { window_.ask_for_trace(false); });
    add_general(menu, "Open a run's folder…", {"Ctrl+Shift+O"},
                [this] { window_.ask_for_trace(true); });
    QMenu *recent = menu->addMenu("Open recent");
    connect(menu, &QMenu::aboutToShow, this, [this, recent] {
        recent->clear();
        for (const QString &path : window_.recent())
            add_general(recent, plain(path.toStdString()).replace('&', "&&"), {},
                        [this, path] { window_.open(QFile::encodeName(path).toStdString()); });
        recent->setEnabled(!recent->isEmpty());
    });
    add(menu, "Compare with another run…", {},
        [this](TraceView &) { window_.ask_for_other_run(); });
    add(menu, "Say where the sources are…", {},
        [](TraceView &v) { ask_for_sources(v.session(), &v); });
    add(menu, "Reload", {"Ctrl+R", "F5"}, [this](TraceView &) { window_.reload(); });
    add(
        menu, "Follow the running job", {"Shift+L"},
        [this](TraceView &) { window_.set_following(!window_.follows()); },
        [this](const Session &) { return window_.has_running_job(); },
        [this](const Session &) { return window_.has_running_job() && window_.follows(); });
    menu->addSeparator();
    add(menu, "Export a figure…", {"Ctrl+E"}, [this](TraceView &) { window_.ask_for_figure(); });
    add(menu, "Save a picture of the window…", {"Ctrl+Shift+E"},
        [this](TraceView &) { window_.ask_for_picture(); });
    menu->addSeparator();
    add_general(menu, "Quit", {"Ctrl+Q"}, [this] { window_.close(); });
}

void Controls::add_go_menu()
{
    QMenu *menu = window_.menuBar()->addMenu("&Go");
    add_to_toolbar(add(
                       menu, "Back", {"Alt+Left", "Backspace"},
                       [](TraceView &v) { v.session().back(); },
                       [](const Session &s) { return s.history().can_go_back(); }),
                   " ← ");
    add_to_toolbar(add(
                       menu, "Forward", {"Alt+Right"}, [](TraceView &v) { v.session().forward(); },
                       [](const Session &s) { return s.history().can_go_forward(); }),
                   " → ", 1);
    whole_run_ = add(menu, "Whole run", {"0", "Home"}, [](TraceView &v) {
        if (current_iteration(v.session()))
            v.session().set_range({});
        v.session().set_chain(nullptr);
        v.session().jump(v.session().home());
        v.timeline().fit_ranks();
    });
    add_to_toolbar(whole_run_, "Whole run");
    toolbar_->addSeparator();
    add(menu, "Focus on the selection", {"F"}, [](TraceView &v) { v.session().focus(); });
    menu->addSeparator();
    add(menu, "Zoom in", {"W", "+", "="}, [](TraceView &v) { v.timeline().zoom(zoom_per_key); });
    add(menu, "Zoom out", {"S", "-"}, [](TraceView &v) { v.timeline().zoom(1 / zoom_per_key); });
    add(menu, "Earlier", {"A"}, [](TraceView &v) { v.timeline().pan(-pan_per_key); });
    add(menu, "Later", {"D"}, [](TraceView &v) { v.timeline().pan(pan_per_key); });
    menu->addSeparator();
    add(menu, "Next event", {"Right", "."}, [](TraceView &v) { v.timeline().step(true); });
    add(menu, "Previous event", {"Left", ","}, [](TraceView &v) { v.timeline().step(false); });
    add(
        menu, "Follow a wait to its root", {"J"}, [this](TraceView &v) { follow_the_wait(v); },
        has_calls);
    add(
        menu, "Step along that chain", {"Shift+J"},
        [](TraceView &v) { step_along_chain(v.session()); },
        [](const Session &s) { return s.chain() != nullptr; });
    add(
        menu, "Switch between two runs", {"X"},
        [this](TraceView &) { window_.pair()->switch_side(); },
        [this](const Session &) { return window_.pair() != nullptr; });
    add_general(menu, "Clear the selection", {"Esc"}, [this] { escape(); });
    menu->addSeparator();
    add(
        menu, "Measure the selection", {"Y"}, [](TraceView &v) { measure_item(v.session()); },
        has_item);
    add(
        menu, "Measure up to the selection", {"Shift+Y"},
        [](TraceView &v) { measure_to_item(v.session()); }, has_item);
    add(menu, "Measure one event more", {"Shift+Right"},
        [](TraceView &v) { move_range_end(v.session(), true); });
    add(menu, "Measure one event less", {"Shift+Left"},
        [](TraceView &v) { move_range_end(v.session(), false); });
    menu->addSeparator();
    add(menu, "Search", {"/", "Ctrl+F"}, [this](TraceView &) { search_->begin(); });
    add(menu, "Next match", {"N", "F3"}, [this](TraceView &) { search_->find(true); });
    add(menu, "Previous match", {"Shift+N", "Shift+F3"},
        [this](TraceView &) { search_->find(false); });
}

void Controls::add_view_menu()
{
    QMenu *menu = window_.menuBar()->addMenu("&View");
    QMenu *colors = choices_.emplace_back(menu->addMenu("Colour by"));
    for (const auto &[text, coloring] : {std::pair{"Function", Coloring::code},
                                         {"Region", Coloring::region},
                                         {"MPI call", Coloring::function},
                                         {"Overlap", Coloring::overlap},
                                         {"State", Coloring::state}})
        add(
            colors, text, {}, [chosen = coloring](TraceView &v) { set_coloring(v, chosen); },
            [chosen = coloring](const Session &s) {
                return std::ranges::count(colorings_of(s.run()), chosen) > 0;
            },
            [chosen = coloring](const Session &s) { return shown_coloring(s) == chosen; });
    add_to_toolbar(colors->menuAction(), {});
    add(
        menu, "Next colouring", {"C"},
        [](TraceView &v) {
            const std::vector<Coloring> all = colorings_of(v.session().run());
            const auto next = std::ranges::find(all, shown_coloring(v.session())) + 1;
            set_coloring(v, next == all.end() ? all.front() : *next);
        },
        has_calls);
    add_to_toolbar(add_switch(menu, "Messages", "M", &Look::messages, has_messages), "Messages");
    const auto open_filter = [this](TraceView &v) {
        message_filter_->open(
            v.session(), toolbar_->mapToGlobal(QPoint(toolbar_->width() / 4, toolbar_->height())));
    };
    add_to_toolbar(add(menu, "Filter messages…", {"Shift+M"}, open_filter, has_messages,
                       [](const Session &s) { return !s.look().message_filter.empty(); }),
                   "▾");
    add(
        menu, "More arrows", {">"}, [](TraceView &v) { change_arrow_density(v.session(), 1); },
        has_messages);
    add(
        menu, "Fewer arrows", {"<"}, [](TraceView &v) { change_arrow_density(v.session(), -1); },
        has_messages);
    add_to_toolbar(add_switch(menu, "Overlap bands", "O", &Look::overlap, has_exchanges), "Overlap",
                   2);
    add_to_toolbar(add_switch(menu, "Critical path", "K", &Look::critical_path, has_calls),
                   "Critical path", 3);
    add_to_toolbar(add_switch(menu, "Predict gains by replay", "G", &Look::predictions, has_calls),
                   "Predict", 5);
    toolbar_->addSeparator();

    menu->addSeparator();
    QMenu *panels = menu->addMenu("Panel");
    for (const PanelKind &kind : panel_kinds)
        add(
            panels, kind.title, {kind.key}, [&kind](TraceView &v) { v.show_panel(kind.name); },
            [&kind](const Session &s) { return kind.suits(s.run()); });
    add_switch(menu, "Panels follow the zoom", "Z", &Look::panels_follow_view,
               [](const Session &) { return true; });
    add(menu, "Show or hide the panels", {"B"}, [](TraceView &v) { v.toggle_panels(); });
    add(
        menu, "Table of two runs' changes", {"Q"},
        [this](TraceView &) { window_.pair()->show_changes(window_.pair()->changes().isHidden()); },
        [this](const Session &) { return window_.pair() != nullptr; });
    dark_ = add_general(menu, "Dark", {"T"}, [this] { window_.set_dark(!theme().dark); });
    dark_->setCheckable(true);
}

void Controls::add_rank_menu()
{
    QMenu *menu = window_.menuBar()->addMenu("&Ranks");
    QMenu *sorting = choices_.emplace_back(menu->addMenu("Sort by"));
    for (const auto &[text, key] : {std::pair{"Rank", SortKey::rank},
                                    {"Waiting", SortKey::waiting},
                                    {"Caused waiting", SortKey::caused_waiting},
                                    {"Computing", SortKey::computing}})
        add(
            sorting, text, {},
            [chosen = key](TraceView &v) {
                change_order(v, [chosen](RankOrder &order) { order.key = chosen; });
            },
            has_calls, [chosen = key](const Session &s) { return s.order().key == chosen; });
    add_to_toolbar(sorting->menuAction(), {}, 4);
    add(menu, "Filter ranks", {"R"}, [this](TraceView &) {
        rank_filter_->setFocus();
        rank_filter_->selectAll();
    });
    menu->addSeparator();
    add(menu, "Taller rows", {"Shift+W"},
        [](TraceView &v) { v.timeline().zoom_ranks(zoom_per_key); });
    add(menu, "Thinner rows", {"Shift+S"},
        [](TraceView &v) { v.timeline().zoom_ranks(1 / zoom_per_key); });
    menu->addSeparator();
    add(menu, "Pin or unpin the rank", {"P"}, [](TraceView &v) { v.timeline().toggle_pinned(); });
    add(
        menu, "Unpin all", {"Shift+P"},
        [](TraceView &v) { change_order(v, [](RankOrder &order) { order.pinned.clear(); }); },
        [](const Session &s) { return !s.order().pinned.empty(); });
    add(menu, "Open or close the rank", {"E"},
        [](TraceView &v) { v.timeline().toggle_expanded(); });
    add(menu, "Open or close all", {"Shift+E"}, [](TraceView &v) {
        change_order(v, [&v](RankOrder &order) {
            if (order.expanded.empty() || !order.half_open.empty())
                order.open(expandable_ranks(v.session().run()));
            else
                order.expanded.clear();
        });
    });
}

void Controls::add_iteration_menu()
{
    QMenu *menu = window_.menuBar()->addMenu("&Iterations");
    const auto has_second = [](const Session &s) { return second_iteration(s).has_value(); };
    add(
        menu, "Longest, then the next longest", {"I"},
        [](TraceView &v) { show_longest_iteration(v.session()); }, has_iterations);
    add(
        menu, "A typical one", {"Shift+I"},
        [](TraceView &v) { show_typical_iteration(v.session()); }, has_iterations);
    add(
        menu, "Next", {"]"}, [](TraceView &v) { step_iteration(v.session(), true); },
        has_iterations);
    add(
        menu, "Previous", {"["}, [](TraceView &v) { step_iteration(v.session(), false); },
        has_iterations);
    menu->addSeparator();
    add(
        menu, "A second one below it", {"V"},
        [](TraceView &v) { toggle_second_iteration(v.session()); }, has_iterations, has_second);
    add(
        menu, "Next one below", {"}"},
        [](TraceView &v) { step_second_iteration(v.session(), true); }, has_second);
    add(
        menu, "Previous one below", {"{"},
        [](TraceView &v) { step_second_iteration(v.session(), false); }, has_second);
}

void Controls::add_help_menu()
{
    QMenu *menu = window_.menuBar()->addMenu("&Help");
    add_to_toolbar(add_general(menu, "Keys and mouse", {"?", "F1"},
                               [this] { make_key_list(window_)->show(); }),
                   "Keys ?", 6);
}

} // namespace tlog::view
