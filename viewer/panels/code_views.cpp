#include "viewer/panels/code_views.h"

#include "analysis/code/words.h"
#include "analysis/wording/wording.h"
#include "viewer/style/key.h"
#include "viewer/style/text.h"
#include "viewer/style/theme.h"

#include <QHeaderView>
#include <QHelpEvent>
#include <QPainter>
#include <QScopedValueRollback>
#include <QScrollBar>
#include <QSortFilterProxyModel>
#include <QToolTip>

#include <cmath>

namespace tlog::view
{
namespace
{

using Kind = FlameNode::Kind;

constexpr int side_margin = 10;
constexpr double least_box_width = 0.5;

QString name_of(const Run &run, const FlameNode &node)
{
    return plain(label_of(*run.whole.code.map, node));
}

QString whereabouts_of(const Run &run, const FlameNode &node)
{
    if (node.routine == none)
        return {};
    return plain(
        wording::whereabouts(run.trace, run.whole.code.map->routines()[node.routine], node.site));
}

// A caller in a bottom-up tree has only a part of its function's self time.
bool has_total(const Flame &flame, const FlameNode &node)
{
    return !flame.options.bottom_up || node.depth <= 1;
}

double others_of(const Flame &flame, const FlameNode &node)
{
    return flame.options.bottom_up ? node.others_self_s : node.others_total_s;
}

bool compares_time(const Flame &flame)
{
    return flame.other_ranks > 0 && flame.options.weight == Weight::time;
}

QString tooltip_of(const Run &run, const Flame &flame, const FlameNode &node)
{
    QStringList lines;
    if (const QString where = whereabouts_of(run, node); !where.isEmpty())
        lines << where;
    if (node.kind > Kind::unknown)
        lines << (node.kind == Kind::preempted ? "The late rank could run, but had no core"
                  : node.kind == Kind::blocked ? "The late rank slept, or waited for a file"
                  : node.kind == Kind::unclear
                      ? "It computed for longer, but no function stands clear of the sampling error"
                      : "It was slow in an MPI call, started later, or was held up by the tracer");
    if (node.depth > 0 && node.width_s > 0)
        lines << percent_text(node.width_s / flame.nodes[0].width_s) +
                     (flame.options.weight == Weight::time ? " of the time" : " of the waiting");
    if (node.kind <= Kind::unknown) {
        lines << (has_total(flame, node) ? "Total: " + duration_text(node.total_s) +
                                               "; self: " + duration_text(node.self_s)
                                         : "Through this caller: " + duration_text(node.self_s));
        if (flame.other_ranks > 0)
            lines << "On the mean other rank: " + duration_text(others_of(flame, node)) +
                         (flame.options.bottom_up ? " self" : " total") +
                         (flame.difference(node) == 0 && flame.sample_s > 0
                              ? ", the same within the sampling error"
                              : "");
    }
    if (node.caused_wait_s > 0)
        lines << "Caused waiting: " + duration_text(node.caused_wait_s);
    if (node.samples > 0)
        lines << "From " + plain(wording::counted(node.samples, "sample"));
    return tooltip(node.routine == none ? name_of(run, node)
                                        : plain(run.whole.code.map->routines()[node.routine].name),
                   lines);
}

bool is_arrow_or_enter(int key)
{
    return (key >= Qt::Key_Left && key <= Qt::Key_Down) || key == Qt::Key_Return ||
           key == Qt::Key_Enter;
}

} // namespace

FlameGraph::FlameGraph(const Run &run, OnNode on_chosen)
    : run_(run), on_chosen_(std::move(on_chosen)),
      row_height_(QFontMetrics(font_of(0.92)).height() + 5)
{
    setAccessibleName("Flame graph");
    setFrameShape(QFrame::NoFrame);
    // A click leaves the arrow keys to the timeline.
    setFocusPolicy(Qt::TabFocus);
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    // Boxes would shift under the pointer if it came and went.
    setVerticalScrollBarPolicy(Qt::ScrollBarAlwaysOn);
}

void FlameGraph::set_flame(std::shared_ptr<const Flame> flame)
{
    flame_ = std::move(flame);
    current_ = none;
    widen(0);
}

void FlameGraph::widen(Node node)
{
    widened_ = node;
    lay_out();
}

void FlameGraph::lay_out()
{
    shown_.clear();
    std::uint32_t deepest = 0;
    if (flame_ && flame_->nodes[0].width_s > 0)
        shown_.push_back(0);
    for (std::size_t place = 0; place < shown_.size(); ++place) {
        const FlameNode &node = flame_->nodes[shown_[place]];
        deepest = node.depth;
        for (const Node child : node.children)
            if (box_of(child).width() >= least_box_width)
                shown_.push_back(child);
    }
    const int rows = std::max(viewport()->height() / row_height_, 1);
    verticalScrollBar()->setRange(0, std::max(static_cast<int>(deepest) + 1 - rows, 0));
    verticalScrollBar()->setPageStep(rows);
    viewport()->update();
}

void FlameGraph::set_current(Node node)
{
    current_ = node;
    viewport()->update();
    if (node == none || flame_->nodes[node].width_s <= 0)
        return;
    if (box_of(node).width() < least_box_width)
        widen(0);
    QScrollBar &bar = *verticalScrollBar();
    const auto row = static_cast<int>(flame_->nodes[node].depth);
    if (row <= bar.value() && row > 0)
        bar.setValue(row - 1);
    else if (row >= bar.value() + bar.pageStep())
        bar.setValue(std::min(row + 2 - bar.pageStep(), row - 1));
}

// The first row in sight is always the root's, which says what the graph shows.
QRectF FlameGraph::box_of(Node id) const
{
    const FlameNode &node = flame_->nodes[id], &whole = flame_->nodes[widened_];
    const double room = viewport()->width() - side_margin;
    const auto x = [&](double at_s) {
        return side_margin + room * std::clamp((at_s - whole.left_s) / whole.width_s, 0.0, 1.0);
    };
    const int row = id == 0 ? 0 : static_cast<int>(node.depth) - verticalScrollBar()->value();
    const double left = x(node.left_s);
    return {left, static_cast<double>(row * row_height_), x(node.left_s + node.width_s) - left,
            static_cast<double>(row_height_)};
}

Node FlameGraph::node_at(QPoint point) const
{
    for (const Node node : shown_)
        if (box_of(node).contains(QPointF(point) + QPointF(0.5, 0.5)))
            return node;
    return none;
}

QString FlameGraph::tooltip_at(QPoint point) const
{
    const Node node = node_at(point);
    return node == none ? QString() : tooltip_of(run_, *flame_, flame_->nodes[node]);
}

QString FlameGraph::root_text() const
{
    const FlameNode &root = flame_->nodes[0];
    const RankId rank = flame_->options.rank;
    const QString time = duration_text(root.width_s);
    QString text;
    if (flame_->options.weight == Weight::caused_wait)
        text = rank == no_rank ? "What causes all " + time + " of waiting"
                               : rank_text(rank) + " causes " + time + " of waiting";
    else if (compares_time(*flame_))
        text = rank_text(rank) + ": " + time +
               ". Orange takes longer than on the mean other rank, blue less long";
    else if (rank != no_rank)
        text = rank_text(rank) + ": " + time + ". No other selected rank has samples";
    else if (root.samples > 0)
        text = "Running outside MPI: " + time + ", from " +
               plain(wording::counted(root.samples, "sample"));
    else
        text = "Outside MPI: " + time;
    return widened_ == 0 ? text : text + " · double-click here to see all";
}

QString FlameGraph::text_of(const FlameNode &node, int width) const
{
    const QFontMetrics metrics(font_of(0.92));
    if (node.kind == Kind::root)
        return metrics.elidedText(root_text(), Qt::ElideRight, width);
    const QString name = name_of(run_, node);
    const QString timed = name + "  " + duration_text(node.width_s);
    const QString compared = timed + ", others " + duration_text(others_of(*flame_, node));
    for (const QString &text : {compares_time(*flame_) ? compared : timed, timed})
        if (metrics.horizontalAdvance(text) <= width)
            return text;
    const bool keeps_both_ends = width > 16 * metrics.averageCharWidth();
    return metrics.elidedText(name, keeps_both_ends ? Qt::ElideMiddle : Qt::ElideRight, width);
}

QColor FlameGraph::color_of(const FlameNode &node) const
{
    const Theme &t = theme();
    if (node.kind == Kind::root)
        return t.surface;
    if (compares_time(*flame_)) {
        const double difference = flame_->difference(node);
        return mixed(t.computing, difference > 0 ? t.waiting : t.transfer, std::abs(difference));
    }
    if (node.kind == Kind::preempted || node.kind == Kind::blocked)
        return node.kind == Kind::preempted ? t.preempted : t.blocked;
    if (node.kind != Kind::function)
        return t.setup;
    const QColor color = function_color(run_, node.routine);
    const bool is_own = run_.whole.code.map->routines()[node.routine].is_own;
    return is_own || color != t.other_code ? color : mixed(color, t.surface, 0.45);
}

void FlameGraph::paintEvent(QPaintEvent *)
{
    QPainter painter(viewport());
    painter.fillRect(viewport()->rect(), theme().surface);
    painter.setFont(font_of(0.92));
    const RoutineId chosen = current_ == none ? RoutineId(none) : flame_->nodes[current_].routine;
    for (const Node id : shown_) {
        const QRectF exact = box_of(id);
        if ((id != 0 && exact.top() < row_height_) || exact.top() > viewport()->height())
            continue;
        const int left = qRound(exact.left()), width = qRound(exact.right()) - left;
        const QRect box(left, qRound(exact.top()), width > 2 ? width - 1 : width, row_height_ - 1);
        const FlameNode &node = flame_->nodes[id];
        const QColor color = color_of(node);
        painter.fillRect(box, color);
        if (id == current_ || (chosen != none && node.routine == chosen)) {
            const double pen = id == current_ ? 2 : 1;
            painter.setPen(QPen(id == current_ && hasFocus() ? theme().accent : theme().text, pen,
                                Qt::SolidLine, Qt::SquareCap, Qt::MiterJoin));
            painter.drawRect(QRectF(box).adjusted(pen / 2, pen / 2, -pen / 2, -pen / 2));
        }
        if (box.width() < 3 * painter.fontMetrics().height())
            continue;
        painter.setPen(id == 0 ? theme().muted : ink_on(color));
        painter.drawText(box.adjusted(5, 0, 0, -2), Qt::AlignVCenter,
                         text_of(node, box.width() - 9));
    }
}

void FlameGraph::resizeEvent(QResizeEvent *)
{
    lay_out();
    set_current(current_);
}

bool FlameGraph::viewportEvent(QEvent *event)
{
    if (event->type() != QEvent::ToolTip)
        return QAbstractScrollArea::viewportEvent(event);
    const auto *help = static_cast<QHelpEvent *>(event);
    QToolTip::showText(help->globalPos(), tooltip_at(help->pos()), this);
    return true;
}

void FlameGraph::mousePressEvent(QMouseEvent *event)
{
    if (const Node node = node_at(event->pos()); node != none && event->button() == Qt::LeftButton)
        on_chosen_(node);
}

void FlameGraph::mouseDoubleClickEvent(QMouseEvent *event)
{
    if (const Node node = node_at(event->pos()); node != none)
        widen(node);
}

bool FlameGraph::event(QEvent *event)
{
    const bool wants_key = event->type() == QEvent::ShortcutOverride &&
                           static_cast<QKeyEvent *>(event)->modifiers() == Qt::NoModifier &&
                           is_arrow_or_enter(static_cast<QKeyEvent *>(event)->key());
    if (!wants_key)
        return QAbstractScrollArea::event(event);
    event->accept();
    return true;
}

Node FlameGraph::neighbor(int key) const
{
    const auto at = std::ranges::find(shown_, current_);
    if (at == shown_.end())
        return shown_.front();
    const FlameNode &node = flame_->nodes[current_];
    if (key == Qt::Key_Up)
        return node.parent;
    // The list goes row by row, from left to right.
    if (key == Qt::Key_Down) {
        const auto child = std::find_if(at, shown_.end(),
                                        [&](Node id) { return flame_->nodes[id].parent == *at; });
        return child == shown_.end() ? none : *child;
    }
    if (at == (key == Qt::Key_Left ? shown_.begin() : shown_.end() - 1))
        return none;
    const Node next = at[key == Qt::Key_Left ? -1 : 1];
    return flame_->nodes[next].depth == node.depth ? next : none;
}

void FlameGraph::keyPressEvent(QKeyEvent *event)
{
    if (shown_.empty() || !is_arrow_or_enter(event->key()))
        return QAbstractScrollArea::keyPressEvent(event);
    if (event->key() == Qt::Key_Return || event->key() == Qt::Key_Enter)
        widen(current_ == widened_ || std::ranges::count(shown_, current_) == 0 ? 0 : current_);
    else if (const Node next = neighbor(event->key()); next != none)
        on_chosen_(next);
}

// An index's internal id is its node. Qt::UserRole gives the value to sort by.
class CallTree::Rows : public QAbstractItemModel
{
public:
    enum Column : std::uint8_t { function, total, self, others, caused, site, column_count };

    Rows(const Run &run, QObject *owner) : QAbstractItemModel(owner), run_(run) {}

    [[nodiscard]] const Flame *flame() const { return flame_.get(); }

    void set_flame(std::shared_ptr<const Flame> flame)
    {
        beginResetModel();
        flame_ = std::move(flame);
        endResetModel();
    }

    [[nodiscard]] QModelIndex index_of(Node node) const
    {
        if (node == none || node == 0)
            return {};
        const std::vector<Node> &siblings = flame_->nodes[flame_->nodes[node].parent].children;
        return createIndex(static_cast<int>(std::ranges::find(siblings, node) - siblings.begin()),
                           0, node);
    }

    [[nodiscard]] QModelIndex index(int row, int column, const QModelIndex &above) const override
    {
        return hasIndex(row, column, above) ? createIndex(row, column, node_of(above).children[row])
                                            : QModelIndex();
    }
    [[nodiscard]] QModelIndex parent(const QModelIndex &child) const override
    {
        return index_of(node_of(child).parent);
    }
    [[nodiscard]] int rowCount(const QModelIndex &above) const override
    {
        return flame_ && above.column() <= 0 ? static_cast<int>(node_of(above).children.size()) : 0;
    }
    [[nodiscard]] int columnCount(const QModelIndex &) const override { return column_count; }

    [[nodiscard]] QVariant headerData(int column, Qt::Orientation, int role) const override
    {
        static constexpr const char *titles[][2] = {
            {"Function", "Opens into its callees, or bottom-up into its callers"},
            {"Total", "Time outside MPI, with all that it calls"},
            {"Self", "Time in its own instructions; bottom-up, divided among its callers"},
            {"Others", "The mean other rank's total time; bottom-up, its self time"},
            {"Caused", "The waiting of other ranks that it causes; top-down, with its callees"},
            {"Site", "Its heaviest line, or its module"}};
        if (role == Qt::DisplayRole || role == Qt::ToolTipRole)
            return titles[column][role == Qt::ToolTipRole ? 1 : 0];
        if (role == Qt::InitialSortOrderRole)
            return is_figure(column) ? Qt::DescendingOrder : Qt::AscendingOrder;
        return role == Qt::TextAlignmentRole ? alignment_of(column) : QVariant();
    }

    [[nodiscard]] QVariant data(const QModelIndex &index, int role) const override
    {
        const FlameNode &node = node_of(index);
        const int column = index.column();
        if (role == Qt::TextAlignmentRole)
            return alignment_of(column);
        if (role == Qt::ToolTipRole)
            return tooltip_of(run_, *flame_, node);
        if (role == Qt::ForegroundRole)
            return node.routine != none && run_.whole.code.map->routines()[node.routine].is_own
                       ? theme().text
                       : theme().muted;
        if (role != Qt::DisplayRole && role != Qt::UserRole)
            return {};
        if (!is_figure(column))
            return column == function ? name_of(run_, node) : whereabouts_of(run_, node);
        const double time_s = column == total    ? node.total_s
                              : column == self   ? node.self_s
                              : column == others ? others_of(*flame_, node)
                                                 : node.caused_wait_s;
        if (role == Qt::UserRole)
            return time_s;
        // The spaces line it up with its title, which leaves room for the sign of sorting.
        return time_s > 0 ? duration_text(time_s) + QString(4, QChar::Nbsp) : QString();
    }

private:
    static bool is_figure(int column) { return column != function && column != site; }
    static QVariant alignment_of(int column)
    {
        return static_cast<int>(Qt::AlignVCenter |
                                (is_figure(column) ? Qt::AlignRight : Qt::AlignLeft));
    }
    [[nodiscard]] const FlameNode &node_of(const QModelIndex &index) const
    {
        return flame_->nodes[index.internalId()];
    }

    const Run &run_;
    std::shared_ptr<const Flame> flame_;
};

CallTree::CallTree(const Run &run, OnNode on_chosen)
    : on_chosen_(std::move(on_chosen)), rows_(new Rows(run, this)),
      sorted_(new QSortFilterProxyModel(this))
{
    setAccessibleName("Call tree");
    sorted_->setSourceModel(rows_);
    sorted_->setSortRole(Qt::UserRole);
    QTreeView::setModel(sorted_);
    setFont(font_of(0.92));
    setUniformRowHeights(true);
    setIndentation(12);
    setTextElideMode(Qt::ElideMiddle);
    setSortingEnabled(true);
    header()->setStretchLastSection(false);
    header()->setDefaultSectionSize(fontMetrics().horizontalAdvance("000.0 ms") + 32);
    header()->setSectionResizeMode(Rows::function, QHeaderView::Stretch);
    header()->resizeSection(Rows::site, fontMetrics().horizontalAdvance("wavefront.c:1000") + 16);
}

void CallTree::set_flame(std::shared_ptr<const Flame> flame, bool knows_waiting)
{
    const QScopedValueRollback following(is_following_, true);
    const FlameOptions options = flame->options;
    const bool is_same_kind = rows_->flame() && rows_->flame()->options == options;
    const bool compares = flame->other_ranks > 0;
    rows_->set_flame(std::move(flame));
    setColumnHidden(Rows::others, !compares);
    setColumnHidden(Rows::caused, !knows_waiting);
    if (!is_same_kind)
        sortByColumn(options.weight == Weight::caused_wait ? Rows::caused
                     : options.bottom_up                   ? Rows::self
                                                           : Rows::total,
                     Qt::DescendingOrder);
}

void CallTree::set_current(Node node)
{
    const QScopedValueRollback following(is_following_, true);
    const QModelIndex index = sorted_->mapFromSource(rows_->index_of(node));
    if (index == currentIndex().siblingAtColumn(0))
        return;
    setCurrentIndex(index);
    scrollTo(index);
}

void CallTree::currentChanged(const QModelIndex &current, const QModelIndex &previous)
{
    QTreeView::currentChanged(current, previous);
    if (current.isValid() && !is_following_)
        on_chosen_(static_cast<Node>(sorted_->mapToSource(current).internalId()));
}

} // namespace tlog::view
