// The whole run in one strip, with the part that the timeline shows.
#pragma once

#include "viewer/model/session.h"

#include <QImage>
#include <QWidget>

namespace tlog::view
{

class Overview : public QWidget
{
public:
    explicit Overview(Session &session, QWidget *parent = nullptr);

    [[nodiscard]] QRect strip() const;

protected:
    void paintEvent(QPaintEvent *event) override;
    void mousePressEvent(QMouseEvent *event) override;
    void mouseMoveEvent(QMouseEvent *event) override;
    void mouseReleaseEvent(QMouseEvent *event) override;
    void mouseDoubleClickEvent(QMouseEvent *event) override;
    void wheelEvent(QWheelEvent *event) override;

private:
    [[nodiscard]] TimeScale scale() const;
    void draw_picture(double ratio);

    Session &session_;
    QImage picture_;
    bool picture_is_dark_ = false;
    int press_x_ = 0;
    bool dragged_ = false;
    std::optional<Interval> grabbed_; // the view, if the press was on it
};

} // namespace tlog::view
