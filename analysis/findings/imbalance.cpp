// Waiting that computing causes: a rank that is always slow, or a different one each time.
#include "analysis/findings/stretches.h"
#include "analysis/measure/total_time.h"
#include "analysis/wording/wording.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

namespace tlog
{
namespace
{

using namespace wording;

constexpr double slow_share = 0.05;
// A smaller share counts if the rank stands out clearly, and for longer than system noise lasts.
constexpr double clear_share = 0.01;
constexpr double clear_contrast = 1.5;
constexpr double clear_each_rank_s = 0.02;
// However short the run, a rank that is late in this many waits of each other rank is not just
// noise.
constexpr std::uint64_t habit_waits = 4;
constexpr double moving_share = 0.15;
// Beyond this ratio, the ranks do not run the same code.
constexpr double widest_contrast = 20;
// A core with a busy hyperthread, or a lower clock rate, is at most this much slower.
constexpr double slowest_core = 2;

// The persistent imbalance of a stretch of code: the waiting that it would cause if each rank
// always took its own mean time.
struct Lasting {
    const Stretch *stretch = nullptr;
    const Blame *leader = nullptr;
    std::vector<RankId> slow_ranks; // the slowest rank, and those close to it
    double leader_s = 0;
    double others_s = 0; // the mean of the other ranks that run the stretch; 0 if none does
    Tally caused;        // all waiting that is traced back to the slow ranks
    double cost_s = 0;   // the persistent part of that
    double whole_s = 0;  // with the waiting that noise attributes to other ranks
};

Lasting find_lasting_part(const Stretch &stretch)
{
    Lasting part;
    part.stretch = &stretch;
    part.leader = &stretch.blames.front();
    part.leader_s = stretch.time_s[part.leader->rank];
    double shortfall_s = 0, least_s = part.leader_s;
    for (const double time : stretch.time_s)
        if (time > 0)
            least_s = std::min(least_s, time);
    const auto is_slow = [&](RankId rank) {
        return stretch.time_s[rank] >= part.leader_s - 0.25 * (part.leader_s - least_s);
    };
    std::size_t others = 0;
    for (RankId rank = 0; rank < static_cast<RankId>(stretch.time_s.size()); rank++) {
        if (is_slow(rank)) {
            part.slow_ranks.push_back(rank);
        } else if (stretch.time_s[rank] > 0) {
            part.others_s += stretch.time_s[rank];
            others++;
        }
    }
    part.others_s /= static_cast<double>(std::max<std::size_t>(others, 1));
    for (std::size_t rank = 0; rank < stretch.time_s.size(); rank++)
        shortfall_s += stretch.weight[rank] * std::max(0.0, part.leader_s - stretch.time_s[rank]);

    for (const Blame &blame : stretch.blames)
        if (is_slow(blame.rank))
            part.caused += blame.tally;
    const double caused_s = part.caused.cost_s;
    // If most of it is persistent, balancing the ranks cures all of it.
    part.cost_s = shortfall_s >= 0.75 * caused_s ? caused_s : shortfall_s;
    part.whole_s = std::max(part.cost_s, std::min(shortfall_s, stretch.cost_s));
    return part;
}

bool stands_alone(const Inquiry &inquiry, const Lasting &part)
{
    const bool is_clear = part.leader_s >= clear_contrast * part.others_s;
    const bool is_habit = is_clear && part.leader->tally.instances >=
                                          habit_waits * inquiry.figures.summary.ranks.size();
    return (inquiry.matters(part.whole_s, slow_share, is_habit ? 0 : shortest_wait_s) &&
            inquiry.matters(part.cost_s, clear_share, 0)) ||
           (is_clear && inquiry.matters(part.cost_s, clear_share, clear_each_rank_s));
}

bool is_serial(const Lasting &part)
{
    return part.leader_s > widest_contrast * part.others_s;
}

std::string comparison(const Lasting &part)
{
    const std::string own = fmt::format("Rank {} computes for {} before that call",
                                        part.leader->rank, duration(part.leader_s));
    if (part.others_s == 0)
        return own + "; the other ranks do not run this code.";
    if (is_serial(part))
        return fmt::format("{}, and the other ranks for only {}.", own, duration(part.others_s));
    return fmt::format("{}, {:.2f} times the other ranks' {}.", own, part.leader_s / part.others_s,
                       duration(part.others_s));
}

std::string effect(const Tally &tally)
{
    const double wait_s = tally.cost_s - tally.finished_early_s;
    const std::string waiting = fmt::format("causes {} of waiting", duration(wait_s));
    const std::string early =
        fmt::format("leaves the others finished {} early", duration(tally.finished_early_s));
    return tally.finished_early_s < 0.005 * tally.cost_s ? waiting
           : wait_s < 0.005 * tally.cost_s               ? early
                                                         : waiting + " and " + early;
}

bool knows_preemption(const Trace &trace, RankId rank)
{
    return !trace.threads[trace.ranks[rank].first_thread].core_readings.empty();
}

std::string remedy_for_slow(const Trace &trace, const Lasting &main, const Finding &finding)
{
    if (is_serial(main))
        return "Share this work among the ranks, or give the others something to do meanwhile.";
    return fmt::format("Move work from {} to {}.",
                       finding.late_ranks.size() == 1 ? ranks(finding.late_ranks) : "these ranks",
                       wording::others(trace, finding.rank));
}

// The parts have the same slowest rank, and the costliest comes first.
Finding slow_rank(const Inquiry &inquiry, const std::vector<Lasting> &parts)
{
    const Trace &trace = inquiry.trace;
    const Lasting &main = parts.front();
    const Blame &leader = *main.leader;
    Tally tally;
    double caused_s = 0;
    for (const Lasting &part : parts) {
        tally += part.caused.with_cost(part.cost_s);
        caused_s += part.caused.cost_s;
    }
    Finding finding =
        start_finding(trace, FindingKind::slow_rank, leader.rank, leader.before, tally);
    finding.late_ranks = main.slow_ranks;
    for (const Lasting &part : parts) {
        std::ranges::copy(part.stretch->ends, std::back_inserter(finding.stretches));
        if (part.slow_ranks != main.slow_ranks)
            finding.late_ranks = {leader.rank};
    }

    const bool alone = finding.late_ranks.size() == 1;
    const std::string who = capitalized(ranks(finding.late_ranks));
    finding.title = 2 * tally.finished_early_s > tally.cost_s
                        ? fmt::format("{} {} last", who, alone ? "finishes" : "finish")
                        : fmt::format("{} {} the others wait", who, alone ? "makes" : "make");
    finding.text = fmt::format(
        "{} {} longer than the others {}{}, which {}.", who, alone ? "computes" : "compute",
        parts.size() > 1 ? fmt::format("in {} stretches of code, above all ", parts.size()) : "",
        stretch(trace, leader.after, leader.before), effect(tally));
    if (inquiry.can_compare_sums) {
        finding.evidence.push_back(comparison(main));
        if (leader.tally.instances > 1)
            finding.evidence.back() +=
                fmt::format(" It has a part in {}.", counted(leader.tally.instances, "wait"));
    }
    if (caused_s > 1.05 * tally.cost_s)
        finding.evidence.push_back(fmt::format(
            "In all, {} {} there. The rest comes from steps of uneven length, and would remain.",
            alone ? "it causes" : "they cause", duration(caused_s)));
    else if (inquiry.can_compare_sums && parts.size() == 1 && main.whole_s > 1.25 * main.cost_s)
        finding.evidence.push_back(fmt::format("Equal work there could save up to {} of waiting.",
                                               duration(main.whole_s)));
    finding.remedy = remedy_for_slow(trace, main, finding);
    finding.contrast = is_serial(main) ? 0 : main.leader_s / main.others_s;
    return finding;
}

Finding moving_imbalance(const Inquiry &inquiry, const Stretch &main, const Tally &tally)
{
    const Trace &trace = inquiry.trace;
    const Blame &leader = main.blames.front();
    const std::string where = stretch(trace, leader.after, leader.before);
    Finding finding =
        start_finding(trace, FindingKind::moving_imbalance, no_rank, leader.before, tally);
    for (const Blame &blame : main.blames)
        finding.late_ranks.push_back(blame.rank);
    std::ranges::sort(finding.late_ranks);
    finding.title = "The slow rank keeps changing";
    finding.text = fmt::format("Now one rank and now another computes longer, above all {}, which "
                               "causes {} of waiting that the ranks' totals do not show.",
                               where, duration(tally.cost_s));
    finding.evidence = {
        fmt::format("{} take turns at being late there.", counted(main.blames.size(), "rank")),
        fmt::format("The critical path has {} more computing than the mean rank.",
                    duration(inquiry.figures.critical_path.imbalance_s))};
    finding.remedy = "Balance each step, not only the total, or synchronise less often.";
    if (!knows_preemption(trace, leader.rank))
        finding.remedy += " If the work is even, other processes may be taking the cores.";
    return finding;
}

// Preemption lengthens a run, which must not hide a function that the samples show to be uneven.
Inquiry without_preemption(Inquiry inquiry)
{
    const WaitingByCause waiting = split_waiting(inquiry.figures.code, inquiry.figures.causes);
    if (waiting.functions_s <= waiting.unclear_s + waiting.blocked_s)
        return inquiry;
    double lost_s = waiting.preempted_s;
    for (const RankSummary &rank : inquiry.figures.summary.ranks)
        lost_s += rank.core_use.value_or(CoreUse{}).preempted_s;
    inquiry.total_s = std::max(inquiry.total_s - lost_s, 0.0);
    return inquiry;
}

} // namespace

void tell_of_slow_cores(const Inquiry &inquiry, Findings &findings)
{
    for (Finding &finding : findings) {
        if (finding.contrast == 0 || finding.contrast > widest_contrast)
            continue;
        const bool may_share = !knows_preemption(inquiry.trace, finding.rank);
        const std::string &host = inquiry.trace.ranks[finding.rank].host;
        if (may_share || finding.contrast < slowest_core)
            finding.remedy += fmt::format(" If the work is equal already, look for a {} core{}.",
                                          may_share ? "slow or shared" : "slow",
                                          host.empty() ? "" : " on " + host);
    }
}

void tell_of_phases(const Inquiry &inquiry, Findings &findings)
{
    constexpr double about_even = 1.05;
    const Trace &trace = inquiry.trace;
    if (!trace.totals || !trace.totals->lost_ranks.empty() || first_cut_short(trace, {}) != no_rank)
        return;
    const auto compute_s = [&](RankId rank) {
        return time_in_totals(trace, rank, {distant_past, forever})[State::computing];
    };
    double mean_s = 0;
    for (RankId rank = 0; rank < std::ssize(trace.ranks); ++rank)
        mean_s += compute_s(rank) / static_cast<double>(trace.ranks.size());
    for (Finding &finding : findings) {
        const double own_s = finding.kind == FindingKind::slow_rank ? compute_s(finding.rank) : 0;
        if (own_s > 0 && own_s <= about_even * mean_s)
            finding.remedy = fmt::format("Move work only within this phase: over the whole run, "
                                         "rank {} computes for {}, and the mean rank for {}.",
                                         finding.rank, duration(own_s), duration(mean_s));
    }
}

void detect_imbalance(const Inquiry &whole_run, Findings &findings)
{
    const Inquiry inquiry = without_preemption(whole_run);
    const Causes &causes = inquiry.figures.causes;
    double caused_s = 0;
    for (const auto *list : {&causes.causes, &causes.of_finishing_early})
        for (const Cause &cause : *list)
            caused_s += cause.kind == CauseKind::computing ? evident_cost(cause) : 0;
    if (!inquiry.matters(caused_s, clear_share, 0))
        return;

    const std::vector<Stretch> stretches = find_costly_stretches(inquiry);
    std::map<RankId, std::vector<Lasting>> small_parts;
    const Stretch *most_moving = nullptr;
    double most_moving_s = 0;
    Tally moving;
    for (const Stretch &stretch : stretches) {
        const Lasting part = find_lasting_part(stretch);
        if (stands_alone(inquiry, part))
            findings.push_back(slow_rank(inquiry, {part}));
        else if (part.cost_s > 0)
            small_parts[part.leader->rank].push_back(part);

        const double moving_s = stretch.blames.size() > 1 ? stretch.cost_s - part.whole_s : 0;
        if (moving_s > 0)
            moving += total_of(stretch.blames).with_cost(moving_s);
        if (moving_s > most_moving_s) {
            most_moving = &stretch;
            most_moving_s = moving_s;
        }
    }
    for (const auto &[rank, parts] : small_parts) {
        Finding finding = slow_rank(inquiry, parts);
        if (inquiry.matters(finding.cost_s, slow_share, shortest_wait_s))
            findings.push_back(std::move(finding));
    }
    if (most_moving && !find_crowded_host(inquiry.trace) &&
        inquiry.matters(moving.cost_s, moving_share, shortest_wait_s))
        findings.push_back(moving_imbalance(inquiry, *most_moving, moving));
}

} // namespace tlog
