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
        QStringList facts{}; // for its tooltip
    };

    explicit SummaryStrip(Session &session, QWidget *parent = nullptr);

    [[nodiscard]] const std::vector<Tile> &tiles() const { return tiles_; }
    // One for each finding that fits.
    [[nodiscard]] std::vector<QWidget *> cards() const;

protected:
    void paintEvent(QPaintEvent *event) override;
    bool event(QEvent *event) override;
    void resizeEvent(QResizeEvent *event) override;

private:
    class Card;

    void lay_out();
    [[nodiscard]] QRect tile_box(std::size_t place) const;
    [[nodiscard]] QRect cards_room() const;
    [[nodiscard]] QString tooltip_at(QPoint point) const;

    Session &session_;
    std::vector<Tile> tiles_;
    std::vector<Card *> cards_;
};

} // namespace tlog::view
