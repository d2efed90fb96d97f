// The ruler and a row for each rank.
#pragma once

#include "viewer/model/worker.h"
#include "viewer/timeline/frame.h"

#include <QImage>
#include <QWidget>

class QScrollBar;

namespace tlog::view
{

class Timeline : public QWidget
{
public:
    explicit Timeline(Session &session, QWidget *parent = nullptr);

    [[nodiscard]] Frame frame() const;
    [[nodiscard]] bool shows_bands() const;
    // Whether the rows for a newly lit function are still being indexed.
    [[nodiscard]] bool busy() const { return worker_.busy(); }
    // Gets a note on the messages that a frame leaves out.
    std::function<void(const QString &)> on_note;

    // At the pointer, if it is over the lanes. A factor above 1 zooms in.
    void zoom(double factor);
    void pan(double share_of_view);
    void zoom_ranks(double factor, std::optional<int> anchor_y = {});
    void fit_ranks();
    // Selects the next or previous item, or the one at the same time on the rank above or below.
    void step(bool forward);
    void step_rank(bool down);
    // For the selected rank, or else the one at the pointer.
    void toggle_pinned();
    void toggle_expanded();

    [[nodiscard]] Item item_at(QPoint point) const;
    [[nodiscard]] QString tooltip_at(QPoint point) const;

protected:
    void paintEvent(QPaintEvent *event) override;
    void resizeEvent(QResizeEvent *event) override;
    bool event(QEvent *event) override;
    void wheelEvent(QWheelEvent *event) override;
    void mousePressEvent(QMouseEvent *event) override;
    void mouseMoveEvent(QMouseEvent *event) override;
    void mouseReleaseEvent(QMouseEvent *event) override;
    void mouseDoubleClickEvent(QMouseEvent *event) override;
    void keyPressEvent(QKeyEvent *event) override;

private:
    struct Drag {
        enum class Kind : std::uint8_t { pan, measure, names };
        Kind kind;
        QPoint start;
        Interval view;
        int scroll;
        bool moved = false;
    };

    [[nodiscard]] QRect plot() const;
    [[nodiscard]] const Lane *lane_at(int y) const;
    [[nodiscard]] std::optional<QPoint> pointer() const;
    [[nodiscard]] std::optional<RankId> current_rank() const;
    [[nodiscard]] QString shares_tooltip(const Lane &lane, int x) const;
    [[nodiscard]] QString rank_tooltip(const Lane &lane) const;
    // Where a measurement that is dragged to this point ends.
    [[nodiscard]] Time measured_time(QPoint point, Qt::KeyboardModifiers modifiers) const;
    void lay_out();
    void follow_lit_code();
    void fit_chain();
    void bring_into_sight(Item item);
    void click_name(const Lane &lane);
    void show_menu(QPoint point);
    void toggle(std::set<RankId> RankOrder::*set, std::optional<RankId> rank);

    Session &session_;
    Lanes lanes_;
    CodeChoice lit_;    // that the lanes show alone
    Lanes unlit_lanes_; // meanwhile, with their indexes
    std::optional<double> pitch_;
    QScrollBar *scroll_bar_;
    QImage buffer_;
    std::optional<Drag> drag_;
    Worker worker_;
};

} // namespace tlog::view
