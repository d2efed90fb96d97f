// Two runs, one above the other, on one scale.
#pragma once

#include "viewer/pair/run_pair.h"

#include <QStringList>
#include <QWidget>

namespace tlog::view
{

class TraceView;

class PairView : public QWidget
{
public:
    explicit PairView(RunPair pair);
    ~PairView() override;

    [[nodiscard]] const std::array<TraceView *, 2> &sides() const { return sides_; }
    // The side that keys and menus act on: the one that had the focus last.
    [[nodiscard]] TraceView &active() const { return *sides_[active_]; }
    void activate(std::size_t side);
    void switch_side();
    std::function<void()> on_activated;

    // What the head says: the run times, then the changes, then the verdicts.
    [[nodiscard]] QStringList lines() const { return lines_; }

protected:
    void paintEvent(QPaintEvent *event) override;
    void resizeEvent(QResizeEvent *event) override;
    bool event(QEvent *event) override;

private:
    [[nodiscard]] int head_height() const;
    void paint_name(QPainter &painter, std::size_t side) const;

    QStringList lines_;
    std::array<TraceView *, 2> sides_{};
    std::size_t active_ = 0;
    QMetaObject::Connection focus_watch_;
};

} // namespace tlog::view
