#include "analysis/findings/losses.h"

#include "analysis/wording/wording.h"

#include <fmt/core.h>

#include <algorithm>

namespace tlog
{
namespace
{

using namespace wording;

constexpr double good_efficiency = 0.8;
constexpr double notable_part = 0.15; // of all that is lost
constexpr double shortest_telling_run_s = 0.02;

template <class Figure>
double sum(const Summary &summary, Figure figure)
{
    double total = 0;
    for (const RankSummary &rank : summary.ranks)
        total += figure(rank);
    return total;
}

// "; 1 s in MPI_Recv at a.c:3", for the call that has most of some kind of time.
template <class Figure>
std::string costliest_call(const Inquiry &inquiry, Figure figure)
{
    const ProfileRow *most = nullptr;
    for (const ProfileRow &row : inquiry.figures.summary.places) {
        const Role role = inquiry.trace.functions[row.function].role;
        if (role != Role::init && role != Role::finalize &&
            figure(row) > (most ? figure(*most) : 0))
            most = &row;
    }
    return most ? fmt::format(", most of all in {} ({})", call(inquiry.trace, most->place),
                              duration(figure(*most)))
                : "";
}

std::string why_no_cause(const Inquiry &inquiry, double wait_s)
{
    const auto &causes = inquiry.figures.causes.causes;
    double uncertain_s = 0;
    for (const Cause &cause : causes)
        uncertain_s += cause.below_clock_error_s;
    if (2 * uncertain_s > wait_s)
        return "Most waits are shorter than the clocks' error, so their cause cannot be told.";
    const auto largest = std::ranges::max_element(causes, {}, &Cause::cost_s);
    return largest != causes.end() && 2 * largest->cost_s > wait_s
               ? fmt::format("Rank {} causes most of it.", largest->rank)
               : "Its causes are many and small.";
}

} // namespace

std::vector<std::string> explain_losses(const Inquiry &inquiry, const Findings &findings)
{
    const Summary &summary = inquiry.figures.summary;
    if (!summary.efficiency || summary.efficiency->parallel >= good_efficiency)
        return {};
    const double all_s = inquiry.compute_s / summary.efficiency->parallel;
    const double lost_s = all_s - inquiry.compute_s;
    double found_s = 0;
    for (const Finding &finding : findings)
        found_s += is_hang(finding.kind) ? lost_s : finding.cost_s;
    if (2 * found_s >= lost_s)
        return {};

    const auto in = [&](State state) {
        return sum(summary, [&](const RankSummary &rank) { return rank.time[state]; });
    };
    std::multimap<double, std::string, std::greater<>> losses;
    double rest_s = lost_s;
    const auto add = [&](double loss_s, const char *what, const std::string &more) {
        rest_s -= loss_s;
        losses.emplace(loss_s,
                       fmt::format("{} of the time {}{}", percent(loss_s / all_s), what, more));
    };
    const double wait_s = in(State::waiting);
    add(wait_s, "is waiting",
        costliest_call(inquiry, [](const ProfileRow &row) { return row.wait_s; }) + "." +
            (findings.empty() ? " " + why_no_cause(inquiry, wait_s) : ""));
    add(in(State::transfer) + in(State::io) + in(State::polling), "is in MPI with nobody late",
        costliest_call(inquiry, [](const ProfileRow &row) { return row.time_s - row.wait_s; }) +
            ".");
    add(in(State::idle), "is that of idle threads", ".");
    add(in(State::tracer), "is the tracer's own", ".");
    add(sum(summary, [](const RankSummary &rank) { return rank.finished_early_s; }),
        "is that of ranks that have finished early", ".");
    add(rest_s, "is not recorded", ": ranks start later, pause, or their trace ends early.");

    std::vector<std::string> sentences;
    for (const auto &[loss_s, sentence] : losses)
        if (loss_s >= notable_part * lost_s)
            sentences.push_back(sentence);
    const double without_core_s = sum(summary, [&](const RankSummary &rank) {
        return rank.core_use.value_or(CoreUse{}).preempted_in_mpi_s;
    });
    // A faster network would not save that.
    if (without_core_s >= notable_part * lost_s)
        sentences.push_back(fmt::format("For {} of the time in MPI, the ranks had no core.",
                                        duration(without_core_s)));
    if (summary.runtime_s < shortest_telling_run_s)
        sentences.emplace_back(
            "The time is too short to tell most faults from the machine's noise.");
    return sentences;
}

} // namespace tlog
