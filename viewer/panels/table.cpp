#include "viewer/panels/table.h"

#include "viewer/style/text.h"

#include <QBoxLayout>
#include <QHeaderView>
#include <QLabel>
#include <QStyledItemDelegate>
#include <QTreeWidget>

namespace tlog::view
{
namespace
{

class Row : public QTreeWidgetItem
{
public:
    bool operator<(const QTreeWidgetItem &other) const override
    {
        const int column = treeWidget()->sortColumn();
        const QVariant mine = data(column, Qt::UserRole);
        if (!mine.isValid())
            return text(column) < other.text(column);
        return mine.toDouble() < other.data(column, Qt::UserRole).toDouble();
    }

    std::function<void()> click;
};

// Lines the figures up with their titles, which leave room for the sign of sorting.
class FigureDelegate : public QStyledItemDelegate
{
public:
    using QStyledItemDelegate::QStyledItemDelegate;

protected:
    void initStyleOption(QStyleOptionViewItem *option, const QModelIndex &index) const override
    {
        QStyledItemDelegate::initStyleOption(option, index);
        if (option->displayAlignment.testFlag(Qt::AlignRight))
            option->text += QString(4, QChar::Nbsp);
    }
};

} // namespace

Cell time_cell(std::optional<double> seconds)
{
    return seconds ? Cell{duration_text(*seconds), seconds} : Cell{unknown_text(), -1};
}

Cell bytes_cell(std::uint64_t bytes)
{
    const auto value = static_cast<double>(bytes);
    return {bytes > 0 ? bytes_text(value) : "", value};
}

Cell count_cell(std::uint64_t count)
{
    return {count_text(count), static_cast<double>(count)};
}

Table::Table(Session &session, std::vector<Column> columns, int sorted_by)
    : Panel(session, figures_changed), columns_(std::move(columns)), tree_(new QTreeWidget),
      notes_(new QLabel)
{
    auto *titles = new QTreeWidgetItem;
    for (int place = 0; place < static_cast<int>(columns_.size()); ++place) {
        titles->setText(place, columns_[place].title);
        titles->setToolTip(place, columns_[place].meaning);
        titles->setData(
            place, Qt::TextAlignmentRole,
            static_cast<int>(Qt::AlignVCenter |
                             (columns_[place].is_figure ? Qt::AlignRight : Qt::AlignLeft)));
        titles->setData(place, Qt::InitialSortOrderRole,
                        columns_[place].is_figure ? Qt::DescendingOrder : Qt::AscendingOrder);
    }
    tree_->setHeaderItem(titles);
    tree_->setItemDelegate(new FigureDelegate(this));
    tree_->header()->setStretchLastSection(!columns_.back().is_figure);
    tree_->setUniformRowHeights(true);
    tree_->setAlternatingRowColors(true);
    tree_->setIndentation(16);
    tree_->sortByColumn(sorted_by, Qt::DescendingOrder);
    const auto go = [](QTreeWidgetItem *item) {
        if (const auto click = static_cast<Row *>(item)->click)
            click();
    };
    connect(tree_, &QTreeWidget::itemClicked, this, go);
    connect(tree_, &QTreeWidget::itemActivated, this, go);

    notes_->setTextFormat(Qt::PlainText);
    notes_->setWordWrap(true);
    notes_->setForegroundRole(QPalette::PlaceholderText);
    notes_->setContentsMargins(22, 3, 14, 5);
    auto *layout = new QVBoxLayout(this);
    layout->setContentsMargins(0, 0, 0, 0);
    layout->setSpacing(0);
    layout->addWidget(tree_, 1);
    layout->addWidget(notes_);
}

QTreeWidgetItem *Table::add_row(const std::vector<Cell> &cells, std::function<void()> click,
                                QTreeWidgetItem *parent)
{
    auto *row = new Row;
    row->click = std::move(click);
    for (int place = 0; place < static_cast<int>(cells.size()); ++place) {
        row->setText(place, cells[place].text);
        if (cells[place].value)
            row->setData(place, Qt::UserRole, *cells[place].value);
        if (columns_[place].is_figure)
            row->setData(place, Qt::TextAlignmentRole,
                         static_cast<int>(Qt::AlignVCenter | Qt::AlignRight));
    }
    (parent ? parent : tree_->invisibleRootItem())->addChild(row);
    return row;
}

void Table::refresh()
{
    tree_->setSortingEnabled(false);
    tree_->clear();
    const QString notes = fill();
    tree_->setSortingEnabled(true);
    const bool empty = tree_->topLevelItemCount() == 0;
    tree_->setVisible(!empty);
    notes_->setText(notes);
    notes_->setAlignment(empty ? Qt::AlignCenter : Qt::AlignLeft);
    notes_->setVisible(!notes.isEmpty());
    for (int place = 0; place < tree_->columnCount(); ++place) {
        tree_->resizeColumnToContents(place);
        tree_->setColumnWidth(place,
                              std::clamp(tree_->columnWidth(place), place == 0 ? 190 : 84, 320));
    }
}

} // namespace tlog::view
