// The panels under the timeline.
#pragma once

#include "viewer/model/session.h"

#include <QWidget>

#include <utility>

namespace tlog::view
{

// It follows the session only while it is in sight.
class Panel : public QWidget
{
public:
    Panel(Session &session, unsigned changes) : session_(session)
    {
        for (unsigned change = 1; change != 0; change <<= 1)
            if ((changes & change) != 0)
                session.listen(change, [this, change] { changes_ |= change; });
        session.listen(changes, [this] {
            stale_ = true;
            catch_up();
        });
    }

    // Whether background work for it is under way.
    [[nodiscard]] virtual bool busy() const { return false; }

protected:
    virtual void refresh() = 0;
    // The bits of Change since the last call; at first, all.
    unsigned take_changes() { return std::exchange(changes_, 0); }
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
    unsigned changes_ = ~0U;
};

Panel *make_balance_panel(Session &session);
Panel *make_findings_panel(Session &session);
Panel *make_code_panel(Session &session);
Panel *make_details_panel(Session &session);
Panel *make_overlap_panel(Session &session);
Panel *make_profile_panel(Session &session);
Panel *make_durations_panel(Session &session);
Panel *make_matrix_panel(Session &session);
Panel *make_latency_panel(Session &session);
Panel *make_io_panel(Session &session);
Panel *make_threads_panel(Session &session);
Panel *make_totals_panel(Session &session);
// The chosen finding, to stand beside the timeline. It shows and hides itself.
Panel *make_finding_note(Session &session);

bool has_one_sided_or_io(const Run &run);
bool has_threads(const Run &run);
bool has_totals(const Run &run);

struct PanelKind {
    const char *name; // for --panel
    const char *title;
    const char *key;
    Panel *(*make)(Session &);
    // Whether it gets a tab.
    bool (*suits)(const Run &) = [](const Run &) { return true; };
};

inline constexpr PanelKind panel_kinds[] = {
    {"balance", "Load balance", "1", make_balance_panel},
    {"findings", "Findings", "2", make_findings_panel},
    {"code", "Code", "Shift+F", make_code_panel},
    {"details", "Details", "3", make_details_panel},
    {"overlap", "Overlap", "4", make_overlap_panel},
    {"profile", "Profile", "5", make_profile_panel},
    {"durations", "Durations", "6", make_durations_panel},
    {"matrix", "Matrix", "7", make_matrix_panel},
    {"latency", "Latency", "8", make_latency_panel},
    {"io", "One-sided, I/O", "9", make_io_panel, has_one_sided_or_io},
    {"threads", "Threads", "Shift+T", make_threads_panel, has_threads},
    {"totals", "Whole run", "Shift+R", make_totals_panel, has_totals},
};

} // namespace tlog::view
