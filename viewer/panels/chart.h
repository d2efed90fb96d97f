// A panel that draws a chart, whose parts have tooltips and can be clicked.
#pragma once

#include "viewer/panels/panel.h"

namespace tlog::view
{

class Chart : public Panel
{
public:
    Chart(Session &session, unsigned changes);

    [[nodiscard]] QString tooltip_at(QPoint point) const;

protected:
    struct Spot {
        QRectF box;
        std::function<QString()> tooltip;
        std::function<void()> click;
    };

    // Draws the chart, and adds its spots.
    virtual void draw(QPainter &painter) = 0;
    void refresh() override { update(); }

    void add_spot(Spot spot) { spots_.push_back(std::move(spot)); }
    // In place of a chart.
    void draw_absence(QPainter &painter, const QString &reason) const;
    // Lines of plain text, with a bold first one. Returns the top of what is left.
    static int draw_caption(QPainter &painter, const QRect &box, const QStringList &lines);
    // Grid lines and their labels for values from 0 to `largest`, which are whole numbers of a
    // unit.
    static void draw_value_axis(QPainter &painter, const QRectF &plot, double largest,
                                const std::function<QString(Time value, Time step)> &label);
    static void draw_grid_line(QPainter &painter, const QRectF &plot, double y,
                               const QString &text);
    static void draw_foot_label(QPainter &painter, const QRectF &plot, double centre_x,
                                const QString &text);

    void paintEvent(QPaintEvent *event) override;
    bool event(QEvent *event) override;
    void mouseMoveEvent(QMouseEvent *event) override;
    void mouseReleaseEvent(QMouseEvent *event) override;

private:
    [[nodiscard]] const Spot *spot_at(QPoint point) const;

    std::vector<Spot> spots_;
};

} // namespace tlog::view
