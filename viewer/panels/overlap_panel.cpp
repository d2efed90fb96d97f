// Hidden communication by site.
#include "analysis/model/lookup.h"
#include "analysis/wording/wording.h"
#include "viewer/panels/table.h"
#include "viewer/style/text.h"

#include <QStringList>

namespace tlog::view
{
namespace
{

class OverlapPanel : public Table
{
public:
    explicit OverlapPanel(Session &session)
        : Table(session,
                {{"Ends in", "The call that completes the exchanges", false},
                 {"Count", "Exchanges, over all ranks", true},
                 {"Window", "The work between start and wait", true},
                 {"In MPI", "Its starting calls, and all time in MPI until it was complete", true},
                 {"Own calls", "The part of that in its own calls, without waiting", true},
                 {"Alone", "What it costs with no work between start and wait", true},
                 {"Hidden", "The cost alone, less the time in MPI: a lower bound", true},
                 {"Perhaps hidden", "From there to the upper bound", true},
                 {"Share", "Hidden, as a share of the cost alone", true},
                 {"Verdict", "With the source of the cost alone", false},
                 {"Starts in", "The call that starts most of them", false}},
                3)
    {
    }

private:
    QString fill() override
    {
        const Trace &trace = session_.trace();
        const Overlap &overlap = session_.figures().overlap;
        if (overlap.rows.empty())
            return "No non-blocking exchange ends here, so nothing could be hidden.";
        for (const OverlapRow &row : overlap.rows) {
            const OverlapSums &sums = row.sums;
            const auto fraction = sums.hidden_fraction();
            QString verdict = meaning_of(verdict_of(sums));
            if (sums.source() != ReferenceSource::none)
                verdict += QString(" (alone: %1)").arg(name_of(sums.source()));
            add_row({{plain(function_of(trace, row.place).name) + "  " +
                      plain(trace.places[row.place].label)},
                     count_cell(sums.count),
                     time_cell(seconds(sums.window)),
                     time_cell(seconds(sums.inside)),
                     time_cell(seconds(sums.exposed)),
                     time_cell(sums.reference_s()),
                     time_cell(sums.hidden_s()),
                     time_cell(seconds(sums.hidden_max - sums.hidden)),
                     {fraction ? percent_text(*fraction) : unknown_text(), fraction.value_or(-1)},
                     {verdict},
                     {plain(wording::call(trace, row.start_place))}},
                    [this, call = row.example] { go_to(call); });
        }
        QStringList notes;
        for (const std::string &note : overlap.notes)
            notes << plain(note);
        return notes.join(' ');
    }

    void go_to(CallRef call)
    {
        if (!call)
            return;
        const Item exchange = session_.run().exchange_ended_by(call);
        session_.reveal(exchange ? exchange : Item::of(call));
        session_.focus();
    }
};

} // namespace

Panel *make_overlap_panel(Session &session)
{
    return new OverlapPanel(session);
}

} // namespace tlog::view
