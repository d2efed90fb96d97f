// Time by function, each of which opens into its call sites.
#include "analysis/model/lookup.h"
#include "viewer/panels/table.h"
#include "viewer/style/text.h"

#include <map>

namespace tlog::view
{
namespace
{

class ProfilePanel : public Table
{
public:
    explicit ProfilePanel(Session &session)
        : Table(session,
                {{"Function", "An MPI function or a region of the program", false},
                 {"Time",
                  "Summed over all threads of all ranks; a region includes all that it contains",
                  true},
                 {"Waiting", "The part of the time spent waiting for another rank", true},
                 {"Calls", "Each failed poll counts", true},
                 {"Longest", "Click a row to go there", true},
                 {"Bytes", "Of the operations that the calls started", true},
                 {"Site", "Open a function for each of its call sites", false}},
                1)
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
            QString where = trace.functions[row.function].is_call() ? "" : "region";
            if (sites.size() == 1)
                where = plain(trace.places[sites.front()->place].label);
            else if (sites.size() > 1)
                where = count_text(sites.size()) + " sites";
            QTreeWidgetItem *parent = add(row, where, nullptr);
            for (std::size_t site = 0; sites.size() > 1 && site < sites.size(); ++site)
                add(*sites[site], plain(trace.places[sites[site]->place].label), parent);
        }
        return summary.functions.empty() ? "No call or region lies here." : "";
    }

    QTreeWidgetItem *add(const ProfileRow &row, const QString &where, QTreeWidgetItem *parent)
    {
        const Trace &trace = session_.trace();
        const bool has_longest = row.longest_thread != none;
        return add_row(
            {{plain(trace.functions[row.function].name)},
             time_cell(row.time_s),
             time_cell(trace.has_calls ? std::optional(row.wait_s) : std::nullopt),
             count_cell(row.calls),
             time_cell(has_longest ? std::optional(row.longest_s) : std::nullopt),
             bytes_cell(row.bytes),
             {where}},
            [this, row, has_longest] {
                if (has_longest)
                    session_.show(row.longest_thread, row.longest);
            },
            parent);
    }
};

} // namespace

Panel *make_profile_panel(Session &session)
{
    return new ProfilePanel(session);
}

} // namespace tlog::view
