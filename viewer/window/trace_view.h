// All that the window shows of one trace.
#pragma once

#include "viewer/model/session.h"

#include <QWidget>

class QSplitter;
class QTabWidget;
class QToolButton;

namespace tlog::view
{

class Banner;
class IterationStrip;
class Legend;
class Overview;
class Panel;
class SecondIteration;
class SummaryStrip;
class Timeline;

class TraceView : public QWidget
{
public:
    // `earlier` shows the same run as it was some time ago, and the user's choices are taken from
    // it.
    explicit TraceView(std::shared_ptr<const Run> run, const TraceView *earlier = nullptr);
    ~TraceView() override;

    Session &session() { return session_; }
    Timeline &timeline() { return *timeline_; }
    Overview &overview() { return *overview_; }
    IterationStrip &iterations() { return *iterations_; }
    SecondIteration &second_iteration() { return *second_iteration_; }
    Legend &legend() { return *legend_; }
    SummaryStrip &summary() { return *summary_; }
    Banner &warnings() { return *warnings_; }
    // The one in front.
    Panel &panel();

    // By a name of panel_kinds, or "none".
    void show_panel(std::string_view name);
    void toggle_panels();
    [[nodiscard]] bool shows_panels() const;
    std::function<void()> on_panels_toggled;
    // Those of the choices that need the view to have its size.
    void copy_layout(const TraceView &earlier);
    // Whether figures are still being measured.
    [[nodiscard]] bool busy();

protected:
    bool eventFilter(QObject *watched, QEvent *event) override;

private:
    void add_panels();
    void share_height();
    void show_scope();
    void show_warnings();

    Session session_;
    SummaryStrip *summary_;
    Banner *warnings_;
    Overview *overview_;
    Timeline *timeline_;
    Legend *legend_;
    QSplitter *splitter_;
    QTabWidget *tabs_;
    QToolButton *scope_;
    IterationStrip *iterations_ = nullptr;
    SecondIteration *second_iteration_ = nullptr;
    bool split_by_user_ = false;
    bool has_shown_code_ = false;
};

} // namespace tlog::view
