// The iterations: a bar for the length of each, and a second timeline that shows one of them below
// the current one.
#pragma once

#include "analysis/index/landmarks.h"
#include "viewer/model/session.h"

#include <QPixmap>
#include <QWidget>

namespace tlog::view
{

class Timeline;

// It has no height in a run without iterations.
class IterationStrip : public QWidget
{
public:
    explicit IterationStrip(Session &session, QWidget *parent = nullptr);

    [[nodiscard]] QRect strip() const;
    [[nodiscard]] QString tooltip_at(QPoint point) const;

protected:
    void paintEvent(QPaintEvent *event) override;
    void resizeEvent(QResizeEvent *event) override;
    bool event(QEvent *event) override;
    void mousePressEvent(QMouseEvent *event) override;
    void mouseMoveEvent(QMouseEvent *event) override;
    void wheelEvent(QWheelEvent *event) override;

private:
    // Shows about `count` iterations, with `anchor` at this share of the width.
    void show_part(double anchor, double share, double count);
    [[nodiscard]] const index::IterationBar *bar_at(int x) const;
    [[nodiscard]] int left_of(std::size_t place) const;
    [[nodiscard]] QRect box_of(std::size_t place, Time length) const;
    [[nodiscard]] QPixmap draw_bars(double strength) const;
    void paint_bars(QPainter &painter);
    void paint_labels(QPainter &painter) const;
    [[nodiscard]] int height_of(Time length) const;

    Session &session_;
    const Iterations &all_;
    std::size_t first_ = 0; // the iterations in the strip
    std::size_t end_;
    std::vector<index::IterationBar> bars_;
    // Drawing a long run's bars anew at each step of a zoom would take a third of the frame.
    QPixmap in_view_;
    QPixmap out_of_view_;
    QColor drawn_in_; // the theme's surface; invalid once the bars have changed
};

// Hidden unless Look::second_iteration is set. Both timelines start their iteration at the same
// pixel, and share the scale, the look and the selection.
class SecondIteration : public QWidget
{
public:
    explicit SecondIteration(Session &leader, QWidget *parent = nullptr);
    ~SecondIteration() override;

    // Null while it is hidden.
    [[nodiscard]] Timeline *timeline() const { return timeline_.get(); }

private:
    void follow_leader();
    void create_timeline();

    Session &leader_;
    std::optional<std::size_t> first_; // the leader's iteration, also while a part is measured
    Time distance_ = 0;                // from the leader's view to this one
    bool copying_ = false;
    std::unique_ptr<Session> session_;
    std::unique_ptr<Timeline> timeline_;
};

} // namespace tlog::view
