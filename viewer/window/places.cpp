#include "viewer/window/places.h"

#include <QHeaderView>
#include <QScrollBar>
#include <QSplitter>
#include <QTreeWidget>

#include <map>
#include <typeindex>

namespace tlog::view
{
namespace
{

// Rows are known by their first text, since they change places as the figures grow.
void copy_rows(const QTreeView &from, const QModelIndex &from_parent, QTreeView &to,
               const QModelIndex &to_parent)
{
    QHash<QString, QModelIndex> twins;
    for (int row = to.model()->rowCount(to_parent) - 1; row >= 0; --row) {
        const QModelIndex index = to.model()->index(row, 0, to_parent);
        twins.insert(index.data().toString(), index);
    }
    for (int row = 0; row < from.model()->rowCount(from_parent); ++row) {
        const QModelIndex index = from.model()->index(row, 0, from_parent);
        const QModelIndex twin = twins.take(index.data().toString());
        if (!twin.isValid())
            continue;
        // In the other trees, the current row is the session's selection.
        if (qobject_cast<QTreeWidget *>(&to) && index == from.currentIndex().siblingAtColumn(0))
            to.setCurrentIndex(twin);
        to.setExpanded(twin, from.isExpanded(index));
        if (from.isExpanded(index))
            copy_rows(from, index, to, twin);
    }
}

void copy_tree(const QTreeView &from, QTreeView &to)
{
    if (!from.model() || !to.model())
        return;
    if (from.isSortingEnabled())
        to.sortByColumn(from.header()->sortIndicatorSection(), from.header()->sortIndicatorOrder());
    copy_rows(from, {}, to, {});
    to.doItemsLayout();
}

// A widget's twin has the same place among its parent's children of that type. That is their
// order of creation, but for the pages of tabs, which have a name.
using Kind = std::pair<std::type_index, QString>;

std::map<Kind, std::vector<QWidget *>> children_of(const QWidget &parent)
{
    std::map<Kind, std::vector<QWidget *>> children;
    for (QWidget *child : parent.findChildren<QWidget *>(Qt::FindDirectChildrenOnly))
        children[{typeid(*child), child->objectName()}].push_back(child);
    return children;
}

} // namespace

void copy_places(const QWidget &from, QWidget &to, const QWidget *focus)
{
    if (const auto *tree = qobject_cast<const QTreeView *>(&from))
        copy_tree(*tree, static_cast<QTreeView &>(to));
    else if (const auto *bar = qobject_cast<const QScrollBar *>(&from))
        static_cast<QScrollBar &>(to).setValue(bar->value());
    else if (const auto *splitter = qobject_cast<const QSplitter *>(&from))
        static_cast<QSplitter &>(to).setSizes(splitter->sizes());
    if (&from == focus)
        to.setFocus();

    auto twins = children_of(to);
    for (const auto &[kind, children] : children_of(from))
        for (std::size_t at = 0; at < std::min(children.size(), twins[kind].size()); ++at)
            copy_places(*children[at], *twins[kind][at], focus);
}

} // namespace tlog::view
