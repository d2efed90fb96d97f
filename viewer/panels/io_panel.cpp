// One-sided calls and MPI-IO by rank.
#include "viewer/panels/table.h"
#include "viewer/style/text.h"

#include <algorithm>

namespace tlog::view
{
namespace
{

constexpr int one_sided_column = 1;
constexpr int io_column = 3;

bool does_io(const RankSummary &rank)
{
    return rank.time[State::io] > 0;
}

bool takes_part(const RankSummary &rank)
{
    return rank.one_sided_s > 0 || does_io(rank);
}

class IoPanel : public Table
{
public:
    explicit IoPanel(Session &session)
        : Table(session,
                {{"Rank", "Click a row to go there", false},
                 {"One-sided time", "In puts, gets, atomics and their synchronisation", true},
                 {"Moved", "By this rank's puts, gets and atomics; the matrix says where", true},
                 {"I/O time", "In MPI-IO calls, with any waiting inside a collective one", true},
                 {"Read", "Through MPI-IO", true},
                 {"Written", "Through MPI-IO", true}},
                std::ranges::any_of(session.run().whole.summary.ranks, does_io) ? io_column
                                                                                : one_sided_column)
    {
    }

private:
    QString fill() override
    {
        const auto &ranks = session_.figures().summary.ranks;
        if (std::ranges::none_of(ranks, takes_part))
            return "No one-sided or MPI-IO call lies here.";
        for (const RankSummary &rank : ranks)
            if (takes_part(rank))
                add_row({{rank_text(rank.rank), rank.rank},
                         time_cell(rank.one_sided_s),
                         bytes_cell(rank.one_sided_bytes),
                         time_cell(rank.time[State::io]),
                         bytes_cell(rank.bytes_read),
                         bytes_cell(rank.bytes_written)},
                        [this, id = rank.rank] { session_.point_out(id); });
        return {};
    }
};

} // namespace

bool has_one_sided_or_io(const Run &run)
{
    return std::ranges::any_of(run.whole.summary.ranks, takes_part);
}

Panel *make_io_panel(Session &session)
{
    return new IoPanel(session);
}

} // namespace tlog::view
