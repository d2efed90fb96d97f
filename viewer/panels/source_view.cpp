#include "viewer/panels/source_view.h"

#include "analysis/code/words.h"
#include "analysis/names/own_code.h"
#include "analysis/wording/wording.h"
#include "viewer/panels/sources.h"
#include "viewer/style/text.h"
#include "viewer/style/theme.h"

#include <QBoxLayout>
#include <QFileDialog>
#include <QFontDatabase>
#include <QHeaderView>
#include <QLabel>
#include <QMessageBox>
#include <QScopedValueRollback>
#include <QTableView>
#include <QTimer>

namespace tlog::view
{
namespace
{

QFont fixed_font()
{
    QFont font = QFontDatabase::systemFont(QFontDatabase::FixedFont);
    font.setPointSizeF(QFontInfo(font_of(0.92)).pointSizeF());
    return font;
}

QString why_no_source(const CodeMap &map, const Routine &routine)
{
    if (map.is_exact())
        return "This is a region, and the trace has no source lines for it.";
    const QString module = routine.module.empty() ? "its code" : plain(routine.module);
    const QString remedy = is_runtime(routine) ? "" : " Build it with -g, and run again.";
    switch (routine.no_line) {
    case NoLine::stripped:
        return "No source: " + module + " is stripped of debug information." +
               (remedy.isEmpty()
                    ? ""
                    : " Build it with -g, or install its debug package, and run again.");
    case NoLine::no_debug_info:
        return "No source: " + module + " has no debug information." + remedy;
    case NoLine::file_changed:
        return "No source: " + module + " was rebuilt before the trace was converted.";
    case NoLine::file_gone:
        return "No source: " + module + " was gone when the trace was converted.";
    default:
        return "No source: the trace has no line for this function.";
    }
}

} // namespace

class SourceView::Lines : public QAbstractTableModel
{
public:
    enum Column : std::uint8_t { time, others, caused, mpi, number, code, column_count };

    using QAbstractTableModel::QAbstractTableModel;

    void set(QStringList text, std::map<std::uint32_t, LineCost> costs, RankId rank)
    {
        beginResetModel();
        text_ = std::move(text);
        costs_ = std::move(costs);
        rank_ = rank;
        largest_s_ = {};
        for (const auto &[line, cost] : costs_)
            for (int column = 0; column < number; ++column)
                largest_s_[column] = std::max(largest_s_[column], figure(cost, column));
        largest_s_[time] = std::max(largest_s_[time], largest_s_[others]);
        endResetModel();
    }

    [[nodiscard]] bool has_figures(int column) const { return largest_s_[column] > 0; }
    [[nodiscard]] qsizetype longest_line() const
    {
        return text_.empty() ? 0 : std::ranges::max(text_, {}, &QString::size).size();
    }
    [[nodiscard]] const LineCost *cost_at(int row) const
    {
        const auto found = costs_.find(row + 1);
        return found == costs_.end() ? nullptr : &found->second;
    }

    [[nodiscard]] int rowCount(const QModelIndex &above) const override
    {
        return above.isValid() ? 0 : static_cast<int>(text_.size());
    }
    [[nodiscard]] int columnCount(const QModelIndex &) const override { return column_count; }

    [[nodiscard]] QVariant headerData(int column, Qt::Orientation direction,
                                      int role) const override
    {
        static constexpr const char *titles[][2] = {
            {"Time", "Time outside MPI in the line, with all that it calls"},
            {"Others", "The same on the mean other rank"},
            {"Caused", "The waiting of other ranks that it causes, with all that it calls"},
            {"In MPI", "Time in the MPI calls that it leads to"},
            {"", ""},
            {"", ""}};
        if (direction == Qt::Vertical)
            return {};
        if (role == Qt::DisplayRole && column == time && rank_ != no_rank)
            return rank_text(rank_);
        if (role == Qt::DisplayRole || role == Qt::ToolTipRole)
            return titles[column][role == Qt::ToolTipRole ? 1 : 0];
        return role == Qt::TextAlignmentRole ? alignment_of(column) : QVariant();
    }

    [[nodiscard]] QVariant data(const QModelIndex &index, int role) const override
    {
        const int column = index.column();
        const LineCost *cost = cost_at(index.row());
        const double time_s = cost && column < number ? figure(*cost, column) : 0;
        switch (role) {
        case Qt::DisplayRole:
            return column == code     ? ' ' + text_[index.row()]
                   : column == number ? QString::number(index.row() + 1)
                   : time_s > 0       ? duration_text(time_s)
                                      : QString();
        case Qt::TextAlignmentRole:
            return alignment_of(column);
        case Qt::FontRole:
            return column >= number ? fixed_ : QVariant();
        case Qt::ForegroundRole:
            return column == number ? theme().muted : theme().text;
        case Qt::BackgroundRole:
            return time_s > 0 ? heat(column, time_s) : QVariant();
        case Qt::ToolTipRole:
            return cost ? tooltip_of(index.row() + 1, *cost) : QString();
        default:
            return {};
        }
    }

private:
    static double figure(const LineCost &cost, int column)
    {
        return std::array{cost.total_s, cost.others_total_s, cost.caused_wait_s,
                          cost.mpi_s}[column];
    }
    static QVariant alignment_of(int column)
    {
        return static_cast<int>(Qt::AlignVCenter |
                                (column == code ? Qt::AlignLeft : Qt::AlignRight));
    }
    [[nodiscard]] QVariant heat(int column, double time_s) const
    {
        const Theme &t = theme();
        const QColor full = column == caused ? t.waiting : column == mpi ? t.transfer : t.muted;
        return mixed(t.surface, full,
                     0.08 + 0.42 * time_s / largest_s_[column == others ? int{time} : column]);
    }
    static QString tooltip_of(int line, const LineCost &cost)
    {
        QStringList lines;
        if (cost.total_s > 0)
            lines << "Total: " + duration_text(cost.total_s) +
                         "; self: " + duration_text(cost.self_s)
                  << "From " + plain(wording::counted(cost.samples, "sample"));
        if (cost.caused_wait_s > 0)
            lines << "Caused waiting: " + duration_text(cost.caused_wait_s);
        if (cost.mpi_s > 0)
            lines << "In MPI: " + duration_text(cost.mpi_s) +
                         (cost.wait_s > 0 ? ", of which " + duration_text(cost.wait_s) + " waiting"
                                          : "");
        return tooltip("Line " + QString::number(line), lines);
    }

    QStringList text_;
    std::map<std::uint32_t, LineCost> costs_;
    RankId rank_ = no_rank;
    std::array<double, number> largest_s_{};
    QVariant fixed_ = fixed_font();
};

SourceView::SourceView(Session &session)
    : session_(session), heading_(new QLabel), notice_(new QLabel), table_(new QTableView),
      lines_(new Lines(this))
{
    for (QLabel *label : {heading_, notice_}) {
        label->setTextFormat(Qt::RichText);
        label->setFont(font_of(0.92));
        label->setWordWrap(true);
        label->setAlignment(Qt::AlignTop);
        label->setContentsMargins(10, 4, 8, 2);
        label->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    }
    heading_->setObjectName("function");
    notice_->setObjectName("notice");
    notice_->setTextInteractionFlags(Qt::LinksAccessibleByMouse | Qt::LinksAccessibleByKeyboard);
    connect(notice_, &QLabel::linkActivated, this, [this] { ask_for_sources(session_, this); });

    table_->setAccessibleName("Source");
    table_->setModel(lines_);
    table_->setFont(font_of(0.92));
    table_->setFrameShape(QFrame::NoFrame);
    table_->setFocusPolicy(Qt::TabFocus);
    table_->setTabKeyNavigation(false);
    table_->setShowGrid(false);
    table_->setWordWrap(false);
    table_->setAutoScroll(false);
    table_->setSelectionBehavior(QAbstractItemView::SelectRows);
    table_->setSelectionMode(QAbstractItemView::SingleSelection);
    table_->setHorizontalScrollMode(QAbstractItemView::ScrollPerPixel);
    table_->verticalHeader()->hide();
    table_->verticalHeader()->setMinimumSectionSize(1);
    table_->verticalHeader()->setDefaultSectionSize(QFontMetrics(fixed_font()).height() + 2);
    table_->setCornerWidget(new QWidget);
    QHeaderView &titles = *table_->horizontalHeader();
    titles.setStyleSheet("QHeaderView::section { padding: 1px 3px; }");
    titles.setHighlightSections(false);
    titles.setSectionsClickable(false);
    titles.setDefaultSectionSize(table_->fontMetrics().horizontalAdvance("00.0 ms") + 14);
    connect(table_->selectionModel(), &QItemSelectionModel::currentRowChanged, this,
            [this](const QModelIndex &line) {
                if (line.isValid())
                    table_->scrollTo(line.siblingAtColumn(Lines::number));
            });
    connect(table_, &QTableView::clicked, this, [this](const QModelIndex &line) {
        const QScopedValueRollback choosing(is_choosing_, true);
        if (const LineCost *cost = lines_->cost_at(line.row()); cost && cost->routine != none)
            session_.select_code({cost->routine});
    });

    auto *layout = new QVBoxLayout(this);
    layout->setContentsMargins(0, 0, 0, 0);
    layout->setSpacing(0);
    layout->addWidget(heading_);
    layout->addWidget(notice_);
    layout->addWidget(table_, 1);
    layout->addStretch(0);
}

QString SourceView::heading(const Assessment &figures, const Subject &subject) const
{
    const std::vector<Routine> &routines = figures.code.map->routines();
    const Routine &routine = routines[subject.routine];
    const std::vector<CodeRow> &rows = figures.code.profile.routines;
    const auto found = std::ranges::find(rows, subject.routine, &CodeRow::routine);
    const CodeRow row = found == rows.end() ? CodeRow{} : *found;

    const std::string where =
        subject.caller == none
            ? std::string(wording::whereabouts(session_.trace(), routine, subject.site))
            : "called from " + session_.trace().sites[subject.site].label;
    QStringList facts;
    if (!where.empty())
        facts << plain(where);
    // Without a sample, its time is unknown.
    if (row.total_s > 0 || figures.code.map->is_exact())
        facts << (subject.rank == no_rank ? "total " : "all ranks: total ") +
                     duration_text(row.total_s)
              << "self " + duration_text(row.self_s);
    if (row.caused_wait_s > 0)
        facts << "causes " + duration_text(row.caused_wait_s) + " of waiting";
    for (QString &fact : facts)
        fact = escaped(fact).replace(' ', "&nbsp;");
    return "<b>" + escaped(plain(routine.label).left(120)) +
           "</b> &nbsp;<span style='color:" + theme().muted.name() + "'>" + facts.join(" · ") +
           "</span>";
}

void SourceView::say(const QString &html)
{
    notice_->setText("<span style='color:" + theme().muted.name() + "'>" + html + "</span>");
    notice_->setVisible(!html.isEmpty());
}

void SourceView::show_code(const Assessment &figures, const Subject &subject)
{
    heading_->setText(subject.routine == none ? "" : heading(figures, subject));
    if (is_choosing_)
        return;
    const Trace &trace = session_.trace();
    const bool has_line = !wording::line(trace, subject.site).empty();
    const SourceFile file =
        has_line ? read_source(trace, trace.sites[subject.site].path) : SourceFile();
    const QString link =
        " <a href='#' style='text-decoration:none; color:" + theme().accent.name() +
        "'>Say where the sources are…</a>";
    table_->setVisible(!file.lines.empty());
    heading_->setToolTip(file.path.isEmpty() ? "" : tooltip(plain(file.path.toStdString())));
    if (subject.routine == none)
        return say("Select a function to see its source.");
    if (!has_line)
        return say(escaped(
            why_no_source(*figures.code.map, figures.code.map->routines()[subject.routine])));

    const Site &site = trace.sites[subject.site];
    if (!file.path.isEmpty() && file.lines.size() < site.line)
        say(escaped(plain(file.path.toStdString())) + " has no line " + QString::number(site.line) +
            ", so it is not the file that was compiled." + link);
    else
        say(file.notice.isEmpty() ? "" : escaped(file.notice) + (file.path.isEmpty() ? link : ""));
    if (file.lines.empty())
        return;

    lines_->set(file.lines,
                cost_by_line(trace, figures.code, figures.summary, site.path, subject.rank),
                subject.rank);
    table_->setColumnHidden(Lines::others, !subject.has_others);
    for (const int column : {Lines::caused, Lines::mpi})
        table_->setColumnHidden(column, !lines_->has_figures(column));
    const auto letters = [](qsizetype count) {
        return qRound(QFontMetricsF(fixed_font()).horizontalAdvance('0') *
                      static_cast<double>(count + 2));
    };
    table_->setColumnWidth(Lines::number, letters(QString::number(file.lines.size()).size()));
    table_->setColumnWidth(Lines::code, letters(lines_->longest_line() + 1));
    const QPersistentModelIndex line = lines_->index(static_cast<int>(site.line) - 1, Lines::time);
    table_->setCurrentIndex(line);
    // Once the table has its size.
    QTimer::singleShot(0, table_,
                       [this, line] { table_->scrollTo(line, QTableView::PositionAtCenter); });
}

void ask_for_sources(Session &session, QWidget *parent)
{
    auto *dialog = new QFileDialog(parent, "The folder that holds the sources now");
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setFileMode(QFileDialog::Directory);
    // `parent` does not outlive the session, and the dialog not its parent.
    QObject::connect(dialog, &QFileDialog::fileSelected, parent,
                     [&session, parent](const QString &folder) {
                         if (add_source_folder(session.trace(), folder) > 0)
                             return session.reread_sources();
                         auto *box = new QMessageBox(QMessageBox::Information, "No sources there",
                                                     "None of the trace's source files is in " +
                                                         plain(folder.toStdString()) + ".",
                                                     QMessageBox::Ok, parent);
                         box->setTextFormat(Qt::PlainText);
                         box->setAttribute(Qt::WA_DeleteOnClose);
                         box->open();
                     });
    dialog->open();
}

} // namespace tlog::view
