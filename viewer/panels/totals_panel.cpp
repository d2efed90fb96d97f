// The totals of a summarised run. All else in the window shows only its last seconds.
#include "analysis/index/grouping.h"
#include "analysis/whole_run/whole_run.h"
#include "analysis/wording/wording.h"
#include "viewer/panels/page.h"
#include "viewer/style/text.h"
#include "viewer/style/theme.h"

#include <algorithm>

namespace tlog::view
{
namespace
{

constexpr std::size_t most_rows = 40;

// A row whose first `names` cells stand on the left. The cells are HTML already.
QString row(const QStringList &cells, qsizetype names, const char *tag = "td")
{
    QString text = "<tr>";
    for (qsizetype index = 0; index < cells.size(); ++index)
        text += QString("<%1 align='%2'>").arg(tag, index < names ? "left" : "right") +
                cells[index] + QString("&nbsp;&nbsp;&nbsp;</%1>").arg(tag);
    return text + "</tr>";
}

class TotalsPanel : public Page
{
public:
    explicit TotalsPanel(Session &session) : Page(session, order_changed | look_changed) {}

private:
    QString write() override
    {
        const Trace &trace = session_.trace();
        if (!trace.totals)
            return "<p>" + muted("This is a whole trace, not a summary.") + "</p>";
        const WholeRun run =
            assess_whole_run(trace, {{distant_past, forever}, session_.order().filter}, {});
        return write_overview(run.figures) + write_ranks(run) + write_code(run.figures.code) +
               write_calls(run.figures.summary);
    }

    static QString write_overview(const Assessment &figures)
    {
        const Summary &summary = figures.summary;
        QString page = "<p><b>The whole run: " + duration_text(summary.runtime_s) + "</b>";
        if (const auto &efficiency = summary.efficiency)
            page +=
                QString("<br>%1 parallel efficiency = %2 load balance × %3 %4")
                    .arg(percent_text(efficiency->parallel), percent_text(efficiency->load_balance),
                         percent_text(efficiency->communication),
                         index::idle_threads_in(summary) ? "for idle threads and MPI"
                                                         : "communication");
        page +=
            "<br>Parallel efficiency over time: <span style='color:" + theme().accent.name() + "'>";
        for (const TimeBin &bin : summary.over_time)
            page += bin.efficiency ? QChar(u'▁' + std::min(7, int(8 * bin.efficiency->parallel)))
                                   : QChar(u'·');
        page += "</span></p>";
        for (const Finding &finding : figures.findings) {
            page += "<p><b>" + html(finding.title) + "</b><br>" + html(finding.text);
            for (const std::string &evidence : finding.evidence)
                page += "<br>" + muted(plain(evidence));
            page += "<br><b>Try:</b> " + html(finding.remedy) + "</p>";
        }
        for (const std::string &loss : figures.losses)
            page += "<p>" + html(loss) + "</p>";
        return page;
    }

    static QString end_table(std::size_t rows)
    {
        return "</table>" + (rows > most_rows ? "<p>" +
                                                    muted("and " + count_text(rows - most_rows) +
                                                          " more; tlog report --all shows them") +
                                                    "</p>"
                                              : QString("<br>"));
    }

    static QString write_ranks(const WholeRun &run)
    {
        std::vector<RankSummary> ranks = run.figures.summary.ranks;
        if (ranks.size() > most_rows)
            std::ranges::stable_sort(ranks, std::greater(), [](const RankSummary &rank) {
                return rank.time[State::computing];
            });
        QString page =
            "<table>" + row({"Rank", "Computing", "In MPI", "Idle", "Preempted outside MPI",
                             "Preempted in MPI", "Blocked", "Calls", "Sent"},
                            1, "th");
        for (std::size_t index = 0; index < std::min(ranks.size(), most_rows); ++index) {
            const RankSummary &rank = ranks[index];
            const std::optional<CoreUse> &use = rank.core_use;
            page += row({rank_text(rank.rank), duration_text(rank.time[State::computing]),
                         duration_text(rank.time.mpi()), duration_text(rank.time[State::idle]),
                         use ? duration_text(use->preempted_s) : unknown_text(),
                         use ? duration_text(use->preempted_in_mpi_s) : unknown_text(),
                         use ? duration_text(use->blocked_s) : unknown_text(),
                         count_text(rank.calls), bytes_text(static_cast<double>(rank.bytes_sent))},
                        1);
        }
        return page + end_table(ranks.size());
    }

    static QString write_code(const Code &code)
    {
        const std::vector<CodeRow> &routines = code.profile.routines;
        if (routines.empty())
            return {};
        QString page = "<table>" + row({"Function", "Self", "Share", "Total"}, 1, "th");
        for (std::size_t index = 0; index < std::min(routines.size(), most_rows); ++index) {
            const CodeRow &function = routines[index];
            page += row({html(code.map->routines()[function.routine].label),
                         duration_text(function.self_s),
                         percent_text(function.self_s / code.profile.all_s),
                         duration_text(function.total_s)},
                        1);
        }
        return page + end_table(routines.size());
    }

    QString write_calls(const Summary &summary) const
    {
        const Trace &trace = session_.trace();
        std::vector<ProfileRow> rows = summary.places;
        std::ranges::copy_if(
            summary.functions, std::back_inserter(rows),
            [&](const ProfileRow &one) { return !trace.functions[one.function].is_call(); });
        std::ranges::stable_sort(rows, std::greater(), &ProfileRow::time_s);
        QString page =
            "<table>" +
            row({"Call or region", "Site", "Time", "Count", "Longest", "Bytes"}, 2, "th");
        for (std::size_t index = 0; index < std::min(rows.size(), most_rows); ++index) {
            const ProfileRow &one = rows[index];
            page += row({html(trace.functions[one.function].name),
                         one.place == none ? "region" : html(wording::place(trace, one.place)),
                         duration_text(one.time_s), count_text(one.calls),
                         duration_text(one.longest_s), bytes_text(static_cast<double>(one.bytes))},
                        2);
        }
        return page + end_table(rows.size());
    }
};

} // namespace

bool has_totals(const Run &run)
{
    return run.trace.totals.has_value();
}

Panel *make_totals_panel(Session &session)
{
    return new TotalsPanel(session);
}

} // namespace tlog::view
