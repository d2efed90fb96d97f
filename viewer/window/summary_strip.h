// The answer before any click: the run, its efficiencies and its top findings.
#pragma once

#include "viewer/model/session.h"

#include <QWidget>

namespace tlog::view
{

class SummaryStrip : public QWidget
{
public:
    struct Tile {
        QString title;
        QString value;
        QString meaning;
        std::optional<double> share{}; // for its meter
        QString remark{};              // in place of a meter
        bool is_efficiency = false;
        QString footnote{};
    };

    explicit SummaryStrip(Session &session, QWidget *parent = nullptr);

    [[nodiscard]] const std::vector<Tile> &tiles() const { return tiles_; }
    // One for each finding that fits.
    [[nodiscard]] std::vector<QRect> cards() const;

protected:
    void paintEvent(QPaintEvent *event) override;
    bool event(QEvent *event) override;
    void mouseMoveEvent(QMouseEvent *event) override;
    void mouseReleaseEvent(QMouseEvent *event) override;

private:
    [[nodiscard]] QRect tile_box(std::size_t place) const;
    [[nodiscard]] QRect cards_room() const;
    [[nodiscard]] int card_at(QPoint point) const;
    [[nodiscard]] QString tooltip_at(QPoint point) const;
    void hover(int card);

    Session &session_;
    std::vector<Tile> tiles_;
    int hovered_ = -1;
};

} // namespace tlog::view
