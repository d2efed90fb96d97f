// The panels under the timeline.
#pragma once

#include "viewer/model/session.h"

#include <QWidget>

namespace tlog::view
{

// It follows the session only while it is in sight.
class Panel : public QWidget
{
public:
    Panel(Session &session, unsigned changes) : session_(session)
    {
        session.listen(changes, [this] {
            stale_ = true;
            catch_up();
        });
    }

    // Whether background work for it is under way.
    [[nodiscard]] virtual bool busy() const { return false; }

protected:
    virtual void refresh() = 0;
    void showEvent(QShowEvent *) override { catch_up(); }

    Session &session_;

private:
    void catch_up()
    {
        if (stale_ && isVisible()) {
            stale_ = false;
            refresh();
        }
    }

    bool stale_ = true;
};

Panel *make_balance_panel(Session &session);
Panel *make_findings_panel(Session &session);
Panel *make_details_panel(Session &session);
Panel *make_overlap_panel(Session &session);
Panel *make_profile_panel(Session &session);
Panel *make_durations_panel(Session &session);
Panel *make_matrix_panel(Session &session);
Panel *make_latency_panel(Session &session);
Panel *make_io_panel(Session &session);
Panel *make_threads_panel(Session &session);
Panel *make_totals_panel(Session &session);

bool has_one_sided_or_io(const Run &run);
bool has_threads(const Run &run);
bool has_totals(const Run &run);

struct PanelKind {
    const char *name; // for --panel
    const char *title;
    Panel *(*make)(Session &);
    // Whether it gets a tab.
    bool (*suits)(const Run &) = [](const Run &) { return true; };
};

inline constexpr PanelKind panel_kinds[] = {
    {"balance", "Load balance", make_balance_panel},
    {"findings", "Findings", make_findings_panel},
    {"details", "Details", make_details_panel},
    {"overlap", "Overlap", make_overlap_panel},
    {"profile", "Profile", make_profile_panel},
    {"durations", "Durations", make_durations_panel},
    {"matrix", "Matrix", make_matrix_panel},
    {"latency", "Latency", make_latency_panel},
    {"io", "One-sided, I/O", make_io_panel, has_one_sided_or_io},
    {"threads", "Threads", make_threads_panel, has_threads},
    {"totals", "Whole run", make_totals_panel, has_totals},
};

} // namespace tlog::view
