// Two runs, one above the other, on one scale, and the table of their changes.
#pragma once

#include "viewer/pair/run_pair.h"

#include <QStringList>
#include <QWidget>

class QSplitter;

namespace tlog::view
{

class TraceView;

class PairView : public QWidget
{
public:
    // `earlier` shows the same runs as they were some time ago.
    explicit PairView(std::shared_ptr<const RunPair> pair, const PairView *earlier = nullptr);
    ~PairView() override;

    [[nodiscard]] const std::array<TraceView *, 2> &sides() const { return sides_; }
    // The side that keys and menus act on: the one that had the focus last.
    [[nodiscard]] TraceView &active() const { return *sides_[active_]; }
    void activate(std::size_t side);
    void switch_side();
    std::function<void()> on_activated;

    // The table takes turns with the runs' own panels, as there is no room for both.
    [[nodiscard]] QTabWidget &changes() const { return *changes_; }
    void show_changes(bool shown);

    // What the head says: the run times, the changes, the doubts, the verdicts, what differs.
    [[nodiscard]] QStringList lines() const { return lines_; }

protected:
    bool eventFilter(QObject *watched, QEvent *event) override;

private:
    void share_room();

    std::shared_ptr<const RunPair> pair_;
    QStringList lines_;
    QSplitter *splitter_;
    QWidget *runs_;
    QTabWidget *changes_ = nullptr;
    bool wants_changes_ = true;
    std::array<TraceView *, 2> sides_{};
    std::size_t active_ = 0;
    QMetaObject::Connection focus_watch_;
};

} // namespace tlog::view
