// The parts of the text report. A part that has nothing to say prints nothing.
#pragma once

#include "cli/report/formats.h"
#include "cli/report/page.h"

#include <algorithm>
#include <span>

namespace tlog::cli
{

// The first screen. The lead is the title, the totals and the warnings.
void write_lead(const Report &report, Page &page);
void write_finding(const Report &report, std::size_t index, Page &page);
void write_smaller_findings(const Report &report, std::size_t in_full, Page &page);
// What the findings do not explain, or that there are none.
void write_losses(const Report &report, Page &page);

// It is followed by these.
void write_positions(const Report &report, Page &page);
void write_ranks(const Report &report, Page &page);
void write_waiting(const Report &report, Page &page);
void write_last_seconds(const Report &report, Page &page);
void write_code(const Report &report, Page &page);
void write_cores(const Report &report, Page &page);
void write_iterations(const Report &report, Page &page);
void write_overlap(const Report &report, Page &page);
void write_threads(const Report &report, Page &page);
void write_profile(const Report &report, Page &page);
void write_regions(const Report &report, Page &page);
void write_messages(const Report &report, Page &page);
void write_one_sided_and_io(const Report &report, Page &page);

// A part of the first screen: what a summary holds.
void write_summary_note(const Report &report, Page &page);
// "65 % computing, 29 % waiting, ..."; empty if there is no time.
std::string shares_of_time(const Report &report);

// A part of write_waiting.
void write_causes_of_waiting(const Report &report, Page &page);

// Parts of write_profile.
void write_missing_lines(const Trace &trace, std::span<const ProfileRow *> rows, Page &page);
void write_call_tree(const Report &report, Page &page);

// " (with 20 % preempted)", of all time; empty if there is little time without a core.
std::string computing_without_core(const Report &report);

template <class Figure>
double sum_over_ranks(const Report &report, Figure figure)
{
    double sum = 0;
    for (const RankSummary &rank : report.figures.summary.ranks)
        sum += static_cast<double>(figure(rank));
    return sum;
}

// If so, a rank's figures are means over its threads, and a function's are sums over them.
inline bool has_several_threads(const Report &report)
{
    return std::ranges::any_of(report.figures.summary.ranks, [&](const RankSummary &rank) {
        return report.trace.ranks[rank.rank].working_threads > 1;
    });
}

inline std::string summed_over(const Report &report)
{
    return has_several_threads(report) ? "summed over all threads of all ranks"
                                       : "summed over the ranks";
}

// A summary's whole run has no figures of waiting, so its tables lack those columns.
void drop_waiting(const Report &report, std::string &layout, std::vector<Page::Row> &rows);

// A column of figures is easier to read if nothing is a dash.
std::string duration_cell(double seconds);
std::string size_cell(double bytes);
std::string site_cell(const Trace &trace, PlaceId place);

} // namespace tlog::cli
