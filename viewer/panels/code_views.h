// Two views of one tree of functions: the flame graph and the call tree.
#pragma once

#include "analysis/code/flame.h"
#include "viewer/model/session.h"

#include <QAbstractScrollArea>
#include <QTreeView>

class QSortFilterProxyModel;

namespace tlog::view
{

using Node = std::uint32_t; // in Flame::nodes
using OnNode = std::function<void(Node)>;

// The root is at the top. A click selects a box, and a double click widens it to the whole view.
class FlameGraph : public QAbstractScrollArea
{
public:
    FlameGraph(const Run &run, OnNode on_chosen);

    void set_flame(std::shared_ptr<const Flame> flame);
    // Brings it into sight, and marks the other boxes of its function. It may be none.
    void set_current(Node node);
    [[nodiscard]] Node current() const { return current_; }

    // In the viewport.
    [[nodiscard]] QRectF box_of(Node node) const;
    [[nodiscard]] Node node_at(QPoint point) const;
    [[nodiscard]] QString tooltip_at(QPoint point) const;

protected:
    bool event(QEvent *event) override;
    bool viewportEvent(QEvent *event) override;
    void paintEvent(QPaintEvent *event) override;
    void resizeEvent(QResizeEvent *event) override;
    void mousePressEvent(QMouseEvent *event) override;
    void mouseDoubleClickEvent(QMouseEvent *event) override;
    void keyPressEvent(QKeyEvent *event) override;

private:
    [[nodiscard]] QString text_of(const FlameNode &node, int width) const;
    [[nodiscard]] QString root_text() const;
    [[nodiscard]] QColor color_of(const FlameNode &node) const;
    [[nodiscard]] Node neighbor(int key) const;
    void widen(Node node);
    void lay_out();

    const Run &run_;
    OnNode on_chosen_;
    std::shared_ptr<const Flame> flame_;
    std::vector<Node> shown_; // wide enough to be seen
    Node widened_ = 0;
    Node current_ = none;
    int row_height_;
};

class CallTree : public QTreeView
{
public:
    CallTree(const Run &run, OnNode on_chosen);

    // `knows_waiting` is false for the totals of a summary.
    void set_flame(std::shared_ptr<const Flame> flame, bool knows_waiting);
    void set_current(Node node);

protected:
    void currentChanged(const QModelIndex &current, const QModelIndex &previous) override;

private:
    class Rows;

    OnNode on_chosen_;
    Rows *rows_;
    QSortFilterProxyModel *sorted_;
    bool is_following_ = false; // the change is not the user's
};

} // namespace tlog::view
