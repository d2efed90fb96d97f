// The menus, the toolbar and their keys.
#pragma once

#include "viewer/model/session.h"

#include <QObject>

class QAction;
class QDialog;
class QLineEdit;
class QMenu;
class QToolBar;

namespace tlog::view
{

class MainWindow;
class MessageFilter;
class SearchBox;
class TraceView;

class Controls : public QObject
{
public:
    explicit Controls(MainWindow &window);

    // Once for each new view.
    void adopt(TraceView &view);
    // The view to act on; null while there is none in sight.
    void follow(TraceView *view);

    [[nodiscard]] QLineEdit &rank_filter() const { return *rank_filter_; }
    [[nodiscard]] SearchBox &search() const { return *search_; }

protected:
    bool eventFilter(QObject *watched, QEvent *event) override;

private:
    using Keys = std::initializer_list<const char *>;
    using Act = std::function<void(TraceView &)>;
    using Test = std::function<bool(const Session &)>;

    // An action that is always at hand, and one that needs a trace.
    QAction *add_general(QMenu *menu, const QString &text, Keys keys,
                         const std::function<void()> &act);
    QAction *add(QMenu *menu, const QString &text, Keys keys, const Act &act,
                 const Test &enabled = {}, const Test &checked = {});
    QAction *add_switch(QMenu *menu, const QString &text, const char *key, bool Look::*field,
                        const Test &enabled);

    void add_file_menu();
    void add_go_menu();
    void add_view_menu();
    void add_rank_menu();
    void add_iteration_menu();
    void add_help_menu();
    // In a narrow window, the buttons with the highest `spare` go first; with 0 it stays.
    void add_to_toolbar(QAction *action, const QString &text, int spare = 0);
    void fit_toolbar();
    void follow_the_wait(TraceView &view);
    void filter_ranks();
    void escape();
    void synchronize();

    struct Bound {
        QAction *action;
        Test enabled;
        Test checked;
    };

    MainWindow &window_;
    TraceView *view_ = nullptr;
    QToolBar *toolbar_;
    QLineEdit *rank_filter_;
    SearchBox *search_;
    MessageFilter *message_filter_;
    QAction *whole_run_ = nullptr;
    QAction *dark_ = nullptr;
    std::multimap<int, QAction *, std::greater<>> spare_buttons_;
    std::vector<QMenu *> choices_; // whose titles name what is chosen
    std::vector<Bound> bound_;
};

// Lists the mouse's gestures, and the keys of the window's menus.
QDialog *make_key_list(MainWindow &window);

} // namespace tlog::view
