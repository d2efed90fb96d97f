// Waiting that computing causes: a rank that is always slow, or a different one each time.
#include "analysis/findings/stretches.h"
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
// A smaller share counts if the rank stands out clearly, and for longer than a hiccup.
constexpr double clear_share = 0.01;
constexpr double clear_contrast = 1.5;
constexpr double clear_each_rank_s = 0.02;
// However short the run, a rank that stands out in this many waits of each rank had no hiccup.
constexpr std::uint64_t habit_waits = 4;
constexpr double moving_share = 0.15;

// The waiting that a stretch would cause if each rank took its own mean time in each instance.
struct Lasting {
    const Stretch *stretch = nullptr;
    const Blame *leader = nullptr;
    std::vector<RankId> slow_ranks; // the leader and those like it
    double leader_s = 0;
    double others_s = 0; // the mean of the other ranks that run the stretch; 0 if none does
    double cost_s = 0;   // of that, what the causes lay on the slow ranks
    double whole_s = 0;  // also what noise lets other ranks seem to cause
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
    for (const double time : stretch.time_s)
        shortfall_s += std::max(0.0, part.leader_s - time);

    double caused_s = 0;
    for (const Blame &blame : stretch.blames)
        if (is_slow(blame.rank))
            caused_s += blame.tally.cost_s;
    // If most of it lasts, evening out the ranks is the cure for all of it.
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

// The times of a stretch are means like the costs, but are told as the calling thread sees them.
std::string comparison(const Lasting &part, double dilution)
{
    const std::string own = fmt::format("Rank {} computes for {} there", part.leader->rank,
                                        duration(dilution * part.leader_s));
    if (part.others_s == 0)
        return own + "; the ranks that wait do not run this code.";
    return fmt::format("{}, {:.2f} times the other ranks' {}.", own, part.leader_s / part.others_s,
                       duration(dilution * part.others_s));
}

// The parts have one leader, and the costliest comes first.
Finding slow_rank(const Inquiry &inquiry, const std::vector<Lasting> &parts)
{
    const Trace &trace = inquiry.trace;
    const Lasting &main = parts.front();
    Tally tally;
    for (const Lasting &part : parts)
        tally += part.leader->tally.with_cost(part.cost_s);
    const RankId rank = main.leader->rank;
    Finding finding =
        start_finding(trace, FindingKind::slow_rank, rank, main.stretch->before, tally);

    const bool alone = parts.size() > 1 || main.slow_ranks.size() == 1;
    const std::string who =
        alone ? fmt::format("Rank {}", rank) : capitalized(ranks(main.slow_ranks));
    const std::string where = stretch(trace, main.leader->after, main.stretch->before);
    finding.title = fmt::format("{} {} the others wait", who, alone ? "makes" : "make");
    finding.text = fmt::format(
        "{} {} longer than the others {}{}, which causes {} of waiting.", who,
        alone ? "computes" : "compute",
        parts.size() > 1 ? fmt::format("in {} stretches of code, above all ", parts.size()) : "",
        where, duration(tally.cost_s));
    finding.evidence.push_back(comparison(main, inquiry.dilution));
    if (tally.instances > 1)
        finding.evidence.back() +=
            fmt::format(" It has a part in {}.", counted(tally.instances, "wait"));
    if (parts.size() == 1 && main.whole_s > 1.25 * main.cost_s)
        finding.evidence.push_back(fmt::format("Equal work there could save up to {} of waiting.",
                                               duration(main.whole_s)));
    finding.remedy =
        main.others_s == 0
            ? "Share this work among the ranks, or give the others something to do meanwhile."
            : fmt::format("Move work from {} to the others. If the work is equal already, look for "
                          "a slow or shared core{}.",
                          alone ? fmt::format("rank {}", rank) : "these ranks",
                          trace.ranks[rank].host.empty() ? "" : " on " + trace.ranks[rank].host);
    return finding;
}

Finding moving_imbalance(const Inquiry &inquiry, const Stretch &main, const Tally &tally)
{
    const Trace &trace = inquiry.trace;
    const std::string where = stretch(trace, main.blames.front().after, main.before);
    Finding finding =
        start_finding(trace, FindingKind::moving_imbalance, no_rank, main.before, tally);
    finding.title = "The slow rank keeps changing";
    finding.text = fmt::format("Now one rank and now another computes longer, above all {}, which "
                               "causes {} of waiting that the ranks' totals do not show.",
                               where, duration(tally.cost_s));
    finding.evidence = {
        fmt::format("{} take turns at being late there.", counted(main.blames.size(), "rank")),
        fmt::format("The critical path has {} more computing than the mean rank.",
                    duration(inquiry.figures.critical_path.imbalance_s))};
    finding.remedy =
        "Balance each step, not only the total, or synchronise less often. If the work "
        "is even, other processes are taking the cores: bind the ranks.";
    return finding;
}

} // namespace

void detect_imbalance(const Inquiry &inquiry, Findings &findings)
{
    double caused_s = 0;
    for (const Cause &cause : inquiry.figures.causes.causes)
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
            moving += part.leader->tally.with_cost(moving_s);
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
