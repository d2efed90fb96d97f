// Ranks that could run, but had no core.
#include "analysis/code/other_threads.h"
#include "analysis/code/words.h"
#include "analysis/findings/detectors.h"
#include "analysis/measure/outages.h"
#include "analysis/model/spread.h"
#include "analysis/wording/wording.h"

#include <fmt/core.h>

#include <algorithm>

namespace tlog
{
namespace
{

using namespace wording;

constexpr double least_share = 0.05;
// Any machine stalls now and then. That is worth a finding only if it distorts the run's figures.
constexpr double least_share_of_stalls = 0.2;
constexpr double least_each_rank_s = 0.01;
constexpr double notable_part = 0.25; // of the loss of the rank that loses most
constexpr double own_part = 0.4; // of a loss, which the rank's other threads must run to explain it

struct Victim {
    RankId rank = 0;
    double lost_s = 0;      // in MPI or not
    double computing_s = 0; // the part outside MPI
    double stalled_s = 0;   // the part in its two longest stalls
    Tally caused;           // the waiting that follows
    PlaceId place = none;   // for which it is late most

    double cost_s() const { return std::max(caused.cost_s, computing_s); }
};

// A rank's two longest unbroken times without a core.
double stalls_s(const Inquiry &inquiry, RankId id)
{
    const Rank &rank = inquiry.trace.ranks[id];
    const Interval range = inquiry.selection.range;
    Time longest = 0, second = 0;
    for (ThreadId thread = rank.first_thread; thread < rank.first_thread + rank.thread_count;
         ++thread) {
        for (const Outage &outage : inquiry.trace.threads[thread].outages) {
            // A long call or stretch may have lost its time in many slices.
            if (outage.of_team || outage.end <= range.begin || outage.begin >= range.end ||
                4 * outage.preempted < 3 * (outage.end - outage.begin))
                continue;
            second = std::max(second, std::min(longest, outage.preempted));
            longest = std::max(longest, outage.preempted);
        }
    }
    return seconds(longest + second) / rank.working_threads;
}

// The costliest first. The cause of the selected waiting may lie on any rank.
std::vector<Victim> find_victims(const Inquiry &inquiry)
{
    const Trace &trace = inquiry.trace;
    std::vector<Victim> victims = by_rank(trace, [&](RankId rank, std::size_t) {
        const bool is_selected = inquiry.selection.has_rank(rank);
        const Selection own{inquiry.selection.range, {rank}, inquiry.selection.region};
        const CoreUse use = core_use_of(trace, own, rank).value_or(CoreUse{});
        return Victim{rank,
                      use.preempted_s + use.preempted_in_mpi_s,
                      is_selected ? use.preempted_s : 0,
                      stalls_s(inquiry, rank),
                      {}};
    });
    for (const Cause &cause : inquiry.figures.causes.causes) {
        if (cause.kind != CauseKind::preempted)
            continue;
        Victim &victim = victims[cause.rank];
        if (victim.caused.instances == 0)
            victim.place = cause.before;
        victim.caused +=
            {cause.waits, cause.cost_s, cause.worst_s, cause.worst_thread, cause.worst_stretch};
    }
    std::ranges::stable_sort(victims, std::greater(), &Victim::cost_s);
    const double least_s = victims.empty() ? 0 : notable_part * victims[0].cost_s();
    std::erase_if(victims, [&](const Victim &victim) { return victim.cost_s() <= least_s; });
    return victims;
}

// The code that the rank's other threads ran while it lost its core; empty if they ran too little.
std::string own_rival(const Inquiry &inquiry, const Victim &victim)
{
    const Trace &trace = inquiry.trace;
    const Rank &rank = trace.ranks[victim.rank];
    const Interval range = inquiry.selection.range;
    OtherThreads others;
    for (ThreadId id = rank.first_thread; id < rank.first_thread + rank.thread_count; ++id) {
        if (!trace.threads[id].working)
            continue;
        for (const Outage &outage : trace.threads[id].outages)
            if (!outage.of_team && outage.preempted > outage.blocked)
                others.add(trace, *inquiry.figures.code.map, id,
                           {std::max(outage.begin, range.begin), std::min(outage.end, range.end)},
                           false, 1.0 / rank.working_threads);
    }
    const FrameId id = others.busiest(trace);
    if (id == none || others.all_s() < own_part * victim.lost_s)
        return "";
    return wording::code(trace, trace.routines[trace.frames[id].routine], trace.frames[id].site);
}

std::string remedy_for(const Trace &trace, RankId id, const std::string &rival, bool is_stall)
{
    const Rank &rank = trace.ranks[id];
    const std::string host = rank.host.empty() ? "its host" : rank.host;
    const char *noun = rank.cores == 1 ? "core" : "cores";
    std::vector<RankId> sharers;
    std::uint32_t threads = 0;
    for (RankId other = 0; other < std::ssize(trace.ranks); ++other) {
        if (trace.ranks[other].host == rank.host && trace.ranks[other].binding == rank.binding) {
            sharers.push_back(other);
            threads += trace.ranks[other].working_threads;
        }
    }
    const bool knows_cores = !rank.binding.empty() && rank.cores;
    if (knows_cores && threads >= *rank.cores && !rival.empty())
        return fmt::format("Give rank {} more cores, or fewer threads: a thread of its own runs {} "
                           "on the same {} ({} of {}).",
                           id, rival, noun, rank.binding, host);
    if (is_stall)
        return "Run again: the machine stalled, and the program needs no change.";
    if (knows_cores && threads > *rank.cores)
        return fmt::format("Give each thread a core: {} {} {} on {} {} of {}.", ranks(sharers),
                           sharers.size() > 1 ? "have" : "has", counted(threads, "thread"), noun,
                           rank.binding, host);
    const bool is_bound = !rank.binding.empty() && rank.cores < rank.host_cores;
    return fmt::format(
        "Find what else runs on {}{}: another process or thread, or another guest of "
        "the hypervisor.{}",
        is_bound ? fmt::format("{} {} of ", noun, rank.binding) : "", host,
        rival.empty() ? "" : fmt::format(" The rank's own threads run {} meanwhile.", rival));
}

} // namespace

void detect_preemption(const Inquiry &inquiry, Findings &findings)
{
    if (std::ranges::count(findings, FindingKind::shared_cores, &Finding::kind) > 0)
        return;
    const std::vector<Victim> victims = find_victims(inquiry);
    Victim all;
    double stalled_s = 0;
    std::vector<RankId> losers;
    for (const Victim &victim : victims) {
        all.lost_s += victim.lost_s;
        all.computing_s += victim.computing_s;
        all.caused += victim.caused;
        stalled_s += victim.stalled_s;
        losers.push_back(victim.rank);
    }
    const bool is_stall = 2 * stalled_s > all.lost_s;
    if (!inquiry.matters(all.cost_s(), is_stall ? least_share_of_stalls : least_share,
                         least_each_rank_s))
        return;
    std::ranges::sort(losers);

    const Victim &first = victims.front();
    const bool alone = losers.size() == 1;
    const std::string who = capitalized(ranks(losers));
    Finding finding = start_finding(inquiry.trace, FindingKind::preempted, first.rank, first.place,
                                    all.caused.with_cost(all.cost_s()));
    finding.title = who + (alone ? " loses its core" : " lose their cores");
    finding.text = fmt::format("{} could run but had no core for {}{}", who, duration(all.lost_s),
                               alone ? "" : " in all");
    finding.text += all.caused.cost_s > 0
                        ? fmt::format(", which causes {} of waiting.", duration(all.caused.cost_s))
                        : ".";
    finding.evidence = {fmt::format(
        "Of the time without a core, {} counts as computing, and the rest as time in MPI.",
        duration(all.computing_s))};
    if (!inquiry.selection.ranks.empty())
        finding.evidence.clear();
    if (is_stall)
        finding.evidence.push_back(
            fmt::format("One or two stalls{} make most of it.", alone ? "" : " of each rank"));
    const std::string rival =
        ask_owner(inquiry.trace, first.rank, [&] { return own_rival(inquiry, first); });
    finding.remedy = remedy_for(inquiry.trace, first.rank, rival, is_stall);
    findings.push_back(std::move(finding));
}

} // namespace tlog
