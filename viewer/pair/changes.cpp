// The tables of `tlog compare`.
#include "analysis/model/lookup.h"
#include "analysis/names/labels.h"
#include "analysis/wording/run.h"
#include "viewer/pair/run_pair.h"
#include "viewer/panels/table.h"
#include "viewer/style/text.h"

#include <QTabWidget>

namespace tlog::view
{
namespace
{

using Sessions = std::array<Session *, 2>;

// It sorts by its size, so that the largest gains and losses lie together.
Cell change_cell(std::optional<double> change_s)
{
    if (!change_s)
        return time_cell({});
    return {change_text(*change_s), std::abs(*change_s)};
}

// A row's first cell sorts in the comparison's own order.
Cell first_cell(std::string_view text, std::size_t place)
{
    return {plain(text), -static_cast<double>(place)};
}

class Changes : public Table
{
protected:
    Changes(const RunPair &pair, Sessions sessions, std::vector<Column> columns)
        : Table(*sessions[0], std::move(columns), 0), pair_(pair), sessions_(sessions)
    {
    }

    [[nodiscard]] static bool has_summary(const RunPair &pair)
    {
        return !both_know_waiting(pair.profiles[0], pair.profiles[1]);
    }

    // A summary knows its time in MPI, and not the parts of that.
    static std::vector<Column> with_times(const RunPair &pair, std::vector<Column> columns)
    {
        columns.push_back({"Computing", "B's less A's", true});
        if (has_summary(pair))
            columns.push_back({"In MPI", "B's less A's", true});
        else
            columns.insert(columns.end(),
                           {{"Waiting", "B's less A's", true},
                            {"Transfer", "B's less A's", true},
                            {"Other", "I/O, polling, idle threads, pauses and the tracer", true},
                            {"Hidden", "Communication that ran during computing", true}});
        return columns;
    }

    [[nodiscard]] std::vector<Cell> with_times(std::vector<Cell> cells,
                                               const Spending &change) const
    {
        cells.push_back(change_cell(change.compute_s));
        if (has_summary(pair_))
            cells.push_back(change_cell(change.mpi_s));
        else
            for (const auto &part :
                 {change.wait_s, change.transfer_s, change.other_s, change.hidden_s})
                cells.push_back(change_cell(part));
        return cells;
    }

    const RunPair &pair_;
    Sessions sessions_;
};

class ByFunction : public Changes
{
public:
    ByFunction(const RunPair &pair, Sessions sessions)
        : Changes(
              pair, sessions,
              {{"Function", "Or region. Changes beyond noise first, and the largest first", false},
               {"Mean self in A", "Its own time outside MPI, on the mean thread", true},
               {"Mean self in B", "Its own time outside MPI, on the mean thread", true},
               {"Change", "B's less A's", true},
               {"±", "The standard error that sampling gives the change", true},
               {"Total change", "With all that it calls", true},
               {"Caused wait change", "In the waiting of others that it causes", true},
               {"Beyond sampling error",
                "Whether its own time, or the waiting that it causes, changed by three such errors",
                false}})
    {
    }

private:
    QString fill() override
    {
        std::size_t place = 0;
        for (const FunctionChange &change : pair_.comparison.functions) {
            const FunctionProfile &a = change.a, &b = change.b;
            add_row({first_cell(a.label, place++),
                     time_cell(a.self_s),
                     time_cell(b.self_s),
                     change_cell(b.self_s - a.self_s),
                     time_cell(change.error_s),
                     change_cell(b.total_s - a.total_s),
                     has_summary(pair_) ? time_cell({})
                                        : change_cell(b.caused_wait_s - a.caused_wait_s),
                     {change.is_clear ? "yes" : "no"}},
                    [this, &a] { select(a); });
        }
        return {};
    }

    void select(const FunctionProfile &function)
    {
        for (Session *session : sessions_) {
            const std::vector<RoutineId> found =
                session->run().whole.code.map->find_routines(function.name);
            session->select_code(found.empty() ? CodeChoice{} : CodeChoice{found.front()});
        }
    }
};

class BySite : public Changes
{
public:
    BySite(const RunPair &pair, Sessions sessions)
        : Changes(
              pair, sessions,
              with_times(
                  pair, {{"Call", "The largest change first. Its computing is that before the call",
                          false},
                         {"Site", "One with A: or B: is in that run alone", false}}))
    {
    }

private:
    QString fill() override
    {
        const RunComparison &comparison = pair_.comparison;
        std::size_t place = 0;
        for (const SitePair &site : comparison.paths.empty() ? comparison.sites : comparison.paths)
            add_row(with_times({first_cell((site.a ? site.a : site.b)->function, place++),
                                {plain(place_label(site))}},
                               change_of(site)),
                    [this, &site] { go_to(site); });
        return {};
    }

    // The view goes to the longer of the two runs' longest calls.
    void go_to(const SitePair &site)
    {
        Session *leader = nullptr;
        Time longest = -1;
        for (const auto &[session, side] :
             {std::pair(sessions_[0], site.a), std::pair(sessions_[1], site.b)}) {
            const Item call = side ? longest_call(session->run(), *side) : Item{};
            session->select({});
            session->point_out(call);
            if (call && session->run().time_of(call).length() > longest) {
                longest = session->run().time_of(call).length();
                leader = session;
            }
        }
        if (leader)
            leader->reveal(leader->item());
    }

    [[nodiscard]] Item longest_call(const Run &run, const SiteProfile &site) const
    {
        const bool by_path = !pair_.comparison.paths.empty();
        const ProfileRow *longest = nullptr;
        for (const ProfileRow &row : run.whole.summary.places) {
            if (row.longest_thread != none &&
                function_of(run.trace, row.place).name == site.function &&
                (by_path ? run.trace.places[row.place].label : site_label(run.trace, row.place)) ==
                    site.place &&
                (!longest || row.longest_s > longest->longest_s))
                longest = &row;
        }
        return longest ? run.item_for(longest->longest_thread, longest->longest) : Item{};
    }
};

class ByRank : public Changes
{
public:
    ByRank(const RunPair &pair, Sessions sessions)
        : Changes(pair, sessions, with_times(pair, {{"Rank", "Those that both runs have", false}}))
    {
    }

private:
    QString fill() override
    {
        const auto &[a, b] = pair_.profiles;
        for (RankId rank = 0; rank < std::min(std::ssize(a.ranks), std::ssize(b.ranks)); ++rank)
            add_row(with_times({{QString::number(rank), -rank}},
                               change_of(a.ranks[rank], b.ranks[rank])),
                    [this, rank] {
                        for (Session *session : sessions_)
                            session->point_out(rank);
                    });
        return {};
    }
};

class Differences : public Changes
{
public:
    Differences(const RunPair &pair, Sessions sessions)
        : Changes(pair, sessions, {{"What", "", false}, {"A", "", false}, {"B", "", false}})
    {
    }

private:
    QString fill() override
    {
        std::size_t place = 0;
        for (const wording::RunDifference &difference : pair_.comparison.differences)
            add_row({first_cell(difference.title, place++),
                     {plain(difference.values[0].value_or("unknown"))},
                     {plain(difference.values[1].value_or("unknown"))}},
                    {});
        QStringList notes;
        if (place == 0)
            notes << "The runs differ in nothing that both traces record of them.";
        for (const std::string &warning : pair_.comparison.warnings)
            notes << plain(warning);
        return notes.join('\n');
    }
};

} // namespace

QTabWidget *make_changes(const RunPair &pair, Session &a, Session &b)
{
    const Sessions sessions{&a, &b};
    const RunComparison &comparison = pair.comparison;
    auto *tabs = new QTabWidget;
    tabs->setAccessibleName("Changes from A to B");
    if (!comparison.functions.empty())
        tabs->addTab(new ByFunction(pair, sessions), "Changes by function");
    if (!comparison.sites.empty()) {
        tabs->addTab(new BySite(pair, sessions), "Changes by site");
        tabs->addTab(new ByRank(pair, sessions), "Changes by rank");
    }
    tabs->addTab(new Differences(pair, sessions), "How the runs differ");
    if (!comparison.functions.empty() && !comparison.functions.front().is_clear)
        tabs->setCurrentIndex(1);
    return tabs;
}

} // namespace tlog::view
