// Time by function, each of which opens into its call sites, or by communicator.
#include "analysis/index/communicators.h"
#include "analysis/wording/wording.h"
#include "viewer/model/worker.h"
#include "viewer/panels/choice.h"
#include "viewer/panels/table.h"
#include "viewer/style/text.h"

#include <QStackedWidget>

#include <map>

namespace tlog::view
{
namespace
{

class ProfileTable : public Table
{
protected:
    ProfileTable(Session &session, Column first, Column last)
        : Table(session,
                {first,
                 {"Time",
                  "Summed over all threads of all ranks; a region includes all that it contains",
                  true},
                 {"Waiting", "The part of the time spent waiting for another rank", true},
                 {"Calls", "Each failed poll counts", true},
                 {"Longest", "Click a row to go there", true},
                 {"Bytes", "Of the operations that the calls started", true},
                 last},
                1)
    {
    }

    QTreeWidgetItem *add(const std::string &name, const ProfileRow &row, const QString &remark,
                         QTreeWidgetItem *parent = nullptr)
    {
        const bool has_longest = row.longest_thread != none;
        return add_row(
            {{plain(name)},
             time_cell(row.time_s),
             time_cell(session_.trace().has_calls ? std::optional(row.wait_s) : std::nullopt),
             count_cell(row.calls),
             time_cell(has_longest ? std::optional(row.longest_s) : std::nullopt),
             bytes_cell(row.bytes),
             {remark}},
            [this, row, has_longest] {
                if (has_longest)
                    session_.show(row.longest_thread, row.longest);
            },
            parent);
    }
};

class FunctionTable : public ProfileTable
{
public:
    explicit FunctionTable(Session &session)
        : ProfileTable(session, {"Function", "An MPI function or a region of the program", false},
                       {"Site", "Open a function for each of its call sites", false})
    {
    }

private:
    QString fill() override
    {
        const Trace &trace = session_.trace();
        const Summary &summary = session_.figures().summary;
        std::map<FunctionId, std::vector<const ProfileRow *>> places;
        for (const ProfileRow &row : summary.places)
            places[row.function].push_back(&row);
        for (const ProfileRow &row : summary.functions) {
            const auto &sites = places[row.function];
            const Function &function = trace.functions[row.function];
            QString where = function.is_call() ? "" : "region";
            if (sites.size() == 1)
                where = plain(trace.places[sites.front()->place].label);
            else if (sites.size() > 1)
                where = count_text(sites.size()) + " sites";
            QTreeWidgetItem *parent = add(function.name, row, where);
            for (std::size_t site = 0; sites.size() > 1 && site < sites.size(); ++site)
                add(function.name, *sites[site], plain(trace.places[sites[site]->place].label),
                    parent);
        }
        return summary.functions.empty() ? "No call or region lies here." : "";
    }
};

class CommunicatorTable : public ProfileTable
{
public:
    explicit CommunicatorTable(Session &session)
        : ProfileTable(session, {"Communicator", "It opens into its MPI functions", false},
                       {"Members", "As ranks of MPI_COMM_WORLD", false})
    {
    }

    [[nodiscard]] bool busy() const override { return worker_.busy(); }

private:
    void refresh() override
    {
        // A new range is announced both before and after it is measured.
        const Selection selection = session_.selection();
        if (asked_ && asked_->range == selection.range && asked_->ranks == selection.ranks)
            return Table::refresh();
        asked_ = selection;
        worker_.start([this, selection](const Worker::Stale &stale) {
            std::vector<index::CommunicatorRow> found;
            std::string trouble;
            try {
                found = index::profile_communicators(session_.trace(), selection, &stale);
            } catch (const std::exception &error) {
                trouble = error.what();
            }
            return [this, found, trouble] {
                rows_ = found;
                trouble_ = trouble;
                Table::refresh();
            };
        });
        if (!rows_)
            Table::refresh();
    }

    [[nodiscard]] QString members_of(const index::CommunicatorRow &row) const
    {
        if (row.comm >= session_.trace().communicators.size())
            return row.is_several ? "calls that work on more than one at once"
                                  : "calls for which the trace names no communicator";
        std::vector<RankId> members = session_.trace().communicators[row.comm].members;
        std::ranges::sort(members);
        return members.empty() ? "each rank alone" : plain(wording::ranks(members));
    }

    QString fill() override
    {
        if (!rows_)
            return "Measuring…";
        if (!trouble_.empty())
            return "Cannot measure this: " + plain(trouble_);
        const Trace &trace = session_.trace();
        for (const index::CommunicatorRow &row : *rows_) {
            QTreeWidgetItem *parent = add(row.comm != none ? wording::communicator(trace, row.comm)
                                          : row.is_several ? "Several"
                                                           : "None",
                                          row.sum, members_of(row));
            for (const ProfileRow &function : row.functions)
                add(trace.functions[function.function].name, function, {}, parent);
        }
        return rows_->empty() ? "No call lies here." : "";
    }

    std::optional<std::vector<index::CommunicatorRow>> rows_;
    std::optional<Selection> asked_;
    std::string trouble_;
    Worker worker_;
};

class ProfilePanel : public Panel
{
public:
    explicit ProfilePanel(Session &session) : Panel(session, 0), tables_(new QStackedWidget)
    {
        struct Kept {
            int table = 0;
        };
        auto *layout = new QHBoxLayout(this);
        layout->addWidget(tables_, 1);
        tables_->addWidget(new FunctionTable(session));
        int &chosen = session.kept<Kept>().table;
        auto *choice = new Choice(
            {{"By function", "MPI functions and regions"}, {"By communicator", "MPI calls alone"}},
            [this, &chosen](int place) { show_table(chosen = place); }, QBoxLayout::TopToBottom);
        choice->set(chosen);
        show_table(chosen);
        choice->setContentsMargins(10, 6, 6, 0);
        layout->insertWidget(0, choice, 0, Qt::AlignTop);
        layout->setContentsMargins(0, 0, 0, 0);
        layout->setSpacing(0);
    }

    [[nodiscard]] bool busy() const override
    {
        return static_cast<const Panel *>(tables_->currentWidget())->busy();
    }

private:
    void refresh() override {}

    void show_table(int place)
    {
        if (place == tables_->count())
            tables_->addWidget(new CommunicatorTable(session_));
        tables_->setCurrentIndex(place);
    }

    QStackedWidget *tables_;
};

} // namespace

Panel *make_profile_panel(Session &session)
{
    return new ProfilePanel(session);
}

} // namespace tlog::view
