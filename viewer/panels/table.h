// A panel that is a sortable table, with a line of notes under it.
#pragma once

#include "viewer/panels/panel.h"

class QLabel;
class QTreeWidget;
class QTreeWidgetItem;

namespace tlog::view
{

struct Cell {
    QString text;
    std::optional<double> value{}; // to sort by; a cell without one sorts by its text
};

Cell time_cell(std::optional<double> seconds);
// Empty for 0.
Cell bytes_cell(std::uint64_t bytes);
Cell count_cell(std::uint64_t count);

class Table : public Panel
{
protected:
    struct Column {
        const char *title;
        const char *meaning;
        bool is_figure;
    };

    Table(Session &session, std::vector<Column> columns, int sorted_by);

    // Adds the rows, and returns the notes.
    virtual QString fill() = 0;
    QTreeWidgetItem *add_row(const std::vector<Cell> &cells, std::function<void()> click,
                             QTreeWidgetItem *parent = nullptr);
    void refresh() override;

private:
    std::vector<Column> columns_;
    QTreeWidget *tree_;
    QLabel *notes_;
};

} // namespace tlog::view
