// The text report's first screen, and the order of the rest.
#include "analysis/model/lookup.h"
#include "analysis/wording/run.h"
#include "analysis/wording/wording.h"
#include "cli/report/sections.h"

#include <fmt/core.h>

#include <algorithm>

namespace tlog::cli
{
namespace
{

using namespace wording;

constexpr double shortest_telling_run_s = 0.02;
constexpr double least_shown_share = 0.001;
constexpr std::size_t findings_in_full = 3, findings_listed = 6, warnings_shown = 3;

// The start of a long text, unless the report shows all.
std::string shortened(const std::string &text, const Page &page)
{
    constexpr std::size_t two_lines = 150;
    const std::size_t cut = text.find(' ', two_lines);
    return page.shows_all() || cut == text.npos ? text : text.substr(0, cut) + " ... (see --all)";
}

void write_run(const Trace &trace, Page &page)
{
    std::string circumstances, settings;
    for (const RunFact &fact : run_facts(trace.run)) {
        const auto add = [&](const std::string &text) {
            circumstances += (circumstances.empty() ? "" : "; ") + text;
        };
        if (fact.is_setting)
            settings += fmt::format("{}{}={}", settings.empty() ? "" : " ", fact.key, fact.value);
        else if (fact.key == "command" && (fact.value != short_name(trace) || page.shows_all()))
            page.paragraph("  Command     ", shortened(fact.value, page));
        else if (fact.key == "directory" && page.shows_all())
            page.paragraph("  Directory   ", fact.value);
        else if (fact.key == "started" || fact.key == "mpi_library" || fact.key == "binding" ||
                 (fact.key == "processor" && page.shows_all()))
            add(fact.value);
        else if (fact.key == "hosts")
            add("on " + fact.value);
    }
    page.paragraph("  Run         ", circumstances);
    page.paragraph("  Settings    ", shortened(settings, page));
}

void write_header(const Report &report, Page &page)
{
    const Trace &trace = report.trace;
    const char *state = trace.state == RunState::running  ? ", still running"
                        : trace.state == RunState::killed ? ", did not finish"
                        : trace.complete                  ? ""
                                                          : ", incomplete trace";
    page.title(fmt::format("{}: {}, {}{}", short_name(trace), counted(trace.ranks.size(), "rank"),
                           duration(report.whole_run ? report.figures.summary.runtime_s
                                                     : seconds(trace.active.length())),
                           state),
               report.whole_run
                   ? "a summary of " + counted(static_cast<std::uint64_t>(sum_over_ranks(
                                                   report, [](auto &rank) { return rank.calls; })),
                                               "call")
                   : counted(trace.events, "event"));
    write_run(trace, page);

    const Selection &selection = report.selection;
    const Summary &summary = report.figures.summary;
    std::string limits;
    if (selection.range.begin != distant_past || selection.range.end != forever)
        limits += summary.range.length() <= 0
                      ? "; a time before MPI_Init or after MPI_Finalize"
                      : fmt::format("; from {} to {}", duration(seconds(summary.range.begin)),
                                    duration(seconds(summary.range.end)));
    if (!selection.ranks.empty())
        limits += "; " + ranks(selection.ranks);
    if (selection.region != none)
        limits += "; region " + trace.functions[selection.region].name;
    if (!limits.empty())
        page.paragraph("  Only        ", limits.substr(2));
}

void write_totals(const Report &report, Page &page)
{
    const double early_s = sum_over_ranks(report, [](auto &rank) { return rank.finished_early_s; });
    const double total_s =
        early_s + sum_over_ranks(report, [](auto &rank) { return rank.time.total(); });
    if (!report.trace.has_calls) {
        page.paragraph("  Time        ",
                       "The trace records no MPI calls, so computing and waiting are unknown. "
                       "--region NAME gives each rank's time in a region.");
    } else if (total_s > 0) {
        page.paragraph("  Time        ", shares_of_time(report));
    }
    const auto &efficiency = report.figures.summary.efficiency;
    if (!efficiency)
        return;
    if (!page.has_charts() || report.predictions)
        page.paragraph("  Efficiency  ",
                       fmt::format("{} parallel = {} load balance x {} communication",
                                   percent(efficiency->parallel), percent(efficiency->load_balance),
                                   percent(efficiency->communication)));
    const double idle_s = sum_over_ranks(report, [](auto &rank) { return rank.time[State::idle]; });
    const double mpi_s = sum_over_ranks(report, [](auto &rank) { return rank.time.mpi(); });
    if (idle_s > least_shown_share * total_s && efficiency->communication < 0.95)
        page.paragraph("              ",
                       fmt::format("Idle threads lower \"communication\" too: they take {} of the "
                                   "time, and MPI {}.",
                                   percent(idle_s / total_s), percent(mpi_s / total_s)));
}

void write_predictions(const Predictions &predictions, Page &page)
{
    if (predictions.serialisation && predictions.transfer)
        page.paragraph("              ",
                       fmt::format("communication = {} serialisation x {} transfer",
                                   percent(*predictions.serialisation),
                                   percent(*predictions.transfer)));
    page.paragraph("  Replay      ", predictions.text);
}

void write_warnings(const std::vector<std::string> &warnings, Page &page)
{
    const std::size_t shown = page.shown(warnings.size(), warnings_shown);
    for (std::size_t i = 0; i < shown; i++)
        page.paragraph("  Warning     ", warnings[i]);
    if (shown < warnings.size())
        page.paragraph("              ", fmt::format("and {} more; --all shows them",
                                                     number(warnings.size() - shown)));
}

} // namespace

void write_finding(const Report &report, std::size_t index, Page &page)
{
    const Finding &finding = report.figures.findings[index];
    const bool is_recent = report.whole_run && is_of_last_seconds(*report.whole_run, finding);
    page.blank_line();
    page.title(fmt::format("{}. {}", index + 1, finding.title),
               is_hang(finding.kind) ? ""
                                     : fmt::format("{} over all ranks, {} of {}",
                                                   duration(finding.cost_s), percent(finding.share),
                                                   is_recent ? "the last seconds" : "their time"));
    page.paragraph("   ", finding.text);
    for (const std::string &evidence : finding.evidence)
        page.paragraph("   - ", evidence);
    if (finding.worst_rank != no_rank && !is_hang(finding.kind))
        page.paragraph("   - ",
                       fmt::format("The worst instance is on rank {}, from {:.6f} s to {:.6f} s.",
                                   finding.worst_rank, seconds(finding.worst.begin),
                                   seconds(finding.worst.end)));
    page.paragraph("   Try: ", finding.remedy);
    if (report.predictions && !is_hang(finding.kind))
        page.paragraph("   Gain: ", report.predictions->gains[index].text);
}

void write_smaller_findings(const Report &report, std::size_t in_full, Page &page)
{
    const std::vector<Finding> &findings = report.figures.findings;
    if (in_full == findings.size())
        return;
    page.heading("Smaller findings", "--all explains them");
    const std::size_t end = in_full + page.shown(findings.size() - in_full, findings_listed);
    std::vector<Page::Row> rows = {{"", "cost", "finding", "site"}};
    for (std::size_t i = in_full; i < end; i++)
        rows.push_back({fmt::format("{}.", i + 1), duration(findings[i].cost_s),
                        report.whole_run && is_of_last_seconds(*report.whole_run, findings[i])
                            ? "Last seconds: " + findings[i].title
                            : findings[i].title,
                        findings[i].place == none ? findings[i].site
                                                  : place(report.trace, findings[i].place)});
    if (report.predictions) {
        rows[0].emplace_back("gain");
        for (std::size_t i = in_full; i < end; i++) {
            const Gain &gain = report.predictions->gains[i];
            rows[i - in_full + 1].push_back(
                !gain.gain_s        ? "unknown"
                : *gain.gain_s <= 0 ? "-"
                                    : (gain.is_upper_bound ? "<= " : "") + duration(*gain.gain_s));
        }
    }
    page.table(report.predictions ? "rrLLr" : "rrLL", rows, findings.size() - end);
}

void write_losses(const Report &report, Page &page)
{
    const std::vector<Finding> &findings = report.figures.findings;
    if (!report.figures.losses.empty()) {
        page.blank_line();
        page.title(report.whole_run   ? "The totals explain less than half of the loss"
                   : findings.empty() ? "Time is lost, but to no known fault"
                                      : "The findings explain less than half of the loss");
        for (const std::string &loss : report.figures.losses)
            page.paragraph("   - ", loss);
        return;
    }
    if (!findings.empty() || !report.trace.has_calls)
        return;

    // A run can be dominated by MPI without any of the known patterns.
    const double total_s = sum_over_ranks(report, [](auto &rank) { return rank.time.total(); });
    const double mpi_s = sum_over_ranks(report, [](auto &rank) { return rank.time.mpi(); });
    const std::vector<ProfileRow> &places = report.figures.summary.places;
    const auto top = std::find_if(places.begin(), places.end(), [&](const ProfileRow &row) {
        const Role role = report.trace.functions[row.function].role;
        return role != Role::init && role != Role::finalize;
    });
    page.blank_line();
    page.title("No findings");
    const bool is_short = report.figures.summary.runtime_s < shortest_telling_run_s;
    const bool lacks_end =
        any_rank_misses_part_of(report.trace, report.selection, report.figures.summary.range);
    page.paragraph(
        "   ", lacks_end ? "Nothing stands out in what was recorded, but an imbalance may not show."
               : report.whole_run ? "No rank stands out in the totals, and no known pattern "
                                    "of calls in the last seconds."
               : is_short ? "The time is too short to tell most faults from the machine's noise."
                          : "No rank and no known pattern of calls stands out.");
    if (mpi_s > 0.1 * total_s && top != places.end())
        page.paragraph("   ",
                       fmt::format("MPI takes {} of the time. The costliest call is {}, with {}.",
                                   percent(mpi_s / total_s), call(report.trace, top->place),
                                   duration(top->time_s)));
    const double idle_s = sum_over_ranks(report, [](auto &rank) { return rank.time[State::idle]; });
    if (idle_s > 0.1 * total_s)
        page.paragraph("   ", fmt::format("Threads idle for {} of the time; see Threads below.",
                                          percent(idle_s / total_s)));
    const double blocked_s = sum_over_ranks(
        report, [](auto &rank) { return rank.core_use.value_or(CoreUse{}).blocked_s; });
    if (blocked_s > 0.1 * total_s)
        page.paragraph(
            "   ", fmt::format("The ranks sleep, or wait for files, devices or threads, for {} of "
                               "the time, which counts as computing; see Cores and memory below.",
                               percent(blocked_s / total_s)));
}

std::string shares_of_time(const Report &report)
{
    const double early_s = sum_over_ranks(report, [](auto &rank) { return rank.finished_early_s; });
    const double total_s =
        early_s + sum_over_ranks(report, [](auto &rank) { return rank.time.total(); });
    if (total_s <= 0)
        return "";
    const std::pair<State, const char *> states[] = {
        {State::computing, "computing"},
        {State::waiting, "waiting"},
        {State::transfer, report.whole_run ? "in MPI" : "transfer"},
        {State::io, "I/O"},
        {State::polling, "polling"},
        {State::idle, "idle threads"},
        {State::paused, "paused"},
        {State::tracer, "tracer"}};
    std::string shares;
    for (const auto &entry : states) {
        const double share =
            sum_over_ranks(report, [&](auto &rank) { return rank.time[entry.first]; }) / total_s;
        if (entry.first == State::waiting && report.whole_run)
            continue;
        if (entry.first <= State::transfer || share >= least_shown_share)
            shares +=
                fmt::format("{}{} {}", shares.empty() ? "" : ", ", percent(share), entry.second);
        if (entry.first == State::computing)
            shares += computing_without_core(report);
    }
    if (early_s >= least_shown_share * total_s)
        shares += fmt::format(", {} finished early", percent(early_s / total_s));
    return shares;
}

std::string duration_cell(double seconds)
{
    return seconds == 0 ? "-" : duration(seconds);
}

std::string size_cell(double bytes)
{
    return bytes == 0 ? "-" : size(bytes);
}

std::string site_cell(const Trace &trace, PlaceId place)
{
    const std::string label = wording::place(trace, place);
    return label.empty() ? "unknown" : label;
}

void write_lead(const Report &report, Page &page)
{
    write_header(report, page);
    write_totals(report, page);
    if (report.predictions)
        write_predictions(*report.predictions, page);
    write_summary_note(report, page);
    write_warnings(report.trace.warnings, page);
}

void write_text(const Report &report, bool every_row, Output &output)
{
    TextPage page(output, every_row);
    write_lead(report, page);
    const std::size_t in_full = page.shown(report.figures.findings.size(), findings_in_full);
    for (std::size_t index = 0; index < in_full; index++)
        write_finding(report, index, page);
    write_smaller_findings(report, in_full, page);
    write_losses(report, page);
    for (const auto section :
         {write_positions, write_ranks, write_waiting, write_last_seconds, write_code, write_cores,
          write_iterations, write_overlap, write_threads, write_profile, write_regions,
          write_messages, write_one_sided_and_io})
        section(report, page);
}

} // namespace tlog::cli
