#include "analysis/findings/detectors.h"

#include "analysis/model/lookup.h"
#include "analysis/wording/wording.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace tlog
{
namespace
{

double dilution_of(const Trace &trace, const Summary &summary)
{
    double diluted_s = 0, whole_s = 0;
    for (const RankSummary &row : summary.ranks) {
        const Rank &rank = trace.ranks[row.rank];
        const auto first = trace.threads.begin() + rank.first_thread;
        const auto calling = std::count_if(first, first + rank.thread_count, [](auto &thread) {
            return thread.working && (!thread.worker || thread.calls.size() > 0);
        });
        diluted_s += row.time.mpi();
        whole_s += row.time.mpi() * rank.working_threads /
                   static_cast<double>(calling > 0 ? calling : rank.working_threads);
    }
    return diluted_s > 0 ? whole_s / diluted_s : 1;
}

} // namespace

Inquiry inquire(const Trace &trace, const Selection &selection, const Figures &figures,
                const NetworkModel *network)
{
    Inquiry inquiry = {trace, selection, figures, network};
    for (const RankSummary &rank : figures.summary.ranks) {
        inquiry.total_s += rank.time.total() + rank.finished_early_s;
        inquiry.compute_s += rank.time[State::computing];
    }
    inquiry.dilution = dilution_of(trace, figures.summary);
    inquiry.can_compare_sums = !any_rank_misses_part_of(trace, selection, figures.summary.range);
    return inquiry;
}

void run_detectors(const Inquiry &inquiry, Findings &findings)
{
    // The order matters: some look at what the earlier ones have found.
    constexpr std::array detectors = {
        detect_imbalance,      detect_other_causes,    detect_shared_cores,
        detect_preemption,     detect_poor_overlap,    detect_mergeable_collectives,
        detect_small_messages, detect_latency_bound,   detect_polling,
        detect_idle_threads,   name_code_of_findings,  tell_of_slow_cores,
        tell_of_phases,        tell_of_rare_instances,
    };
    if (inquiry.trace.has_calls)
        for (const auto detector : detectors)
            detector(inquiry, findings);
}

std::string advice_on_progress_thread(const Trace &trace, RankId rank)
{
    const auto is = [&](const char *name) {
        return trace.run.mpi_library.find(name) != std::string::npos;
    };
    if (trace.ranks[rank].progress_thread.value_or(false))
        return "The progress thread does not help here: give it a core of its own, or turn it off.";
    if (is("Open MPI"))
        return "Open MPI has no progress thread for most networks.";
    const char *setting = is("CRAY")    ? " (MPICH_ASYNC_PROGRESS=1)"
                          : is("Intel") ? " (I_MPI_ASYNC_PROGRESS=1)"
                          : is("MPICH") ? " (MPIR_CVAR_ASYNC_PROGRESS=1)"
                                        : "";
    if (const auto host = find_crowded_host(trace, 1))
        return fmt::format("A progress thread{} helps only with a spare core for each rank, and {} "
                           "has {} in all.",
                           setting, host->name, wording::counted(host->cores, "core"));
    return fmt::format("Or turn on a progress thread{}, if each rank has a spare core for it.",
                       setting);
}

double evident_cost(const Cause &cause)
{
    return std::max(0.0, cause.cost_s - cause.no_progress_s - cause.below_clock_error_s);
}

std::map<PlaceId, std::vector<Blame>>
blames_by_call(const std::vector<Cause> &causes, const std::function<double(const Cause &)> &part_s)
{
    struct Sum {
        Blame blame;
        double largest_s = 0;
    };
    std::map<std::pair<PlaceId, RankId>, Sum> sums;
    for (const Cause &cause : causes) {
        const double cost_s = part_s(cause);
        if (cause.before == none || cost_s <= 0)
            continue;
        auto &[blame, largest_s] = sums[{cause.before, cause.rank}];
        blame.rank = cause.rank;
        blame.before = cause.before;
        blame.tally += {cause.waits,         cost_s,     cause.worst_s, cause.worst_thread,
                        cause.worst_stretch, cause.peaks};
        if (cost_s > largest_s) {
            largest_s = cost_s;
            blame.after = cause.after;
        }
    }
    std::map<PlaceId, std::vector<Blame>> by_call;
    for (auto &[key, sum] : sums) {
        if (2 * sum.largest_s < sum.blame.tally.cost_s)
            sum.blame.after = none;
        by_call[key.first].push_back(sum.blame);
    }
    for (auto &[place, blames] : by_call)
        std::stable_sort(blames.begin(), blames.end(), [](const Blame &a, const Blame &b) {
            return a.tally.cost_s > b.tally.cost_s;
        });
    return by_call;
}

Finding start_finding(const Trace &trace, FindingKind kind, RankId rank, PlaceId place,
                      const Tally &tally)
{
    Finding finding;
    finding.kind = kind;
    finding.rank = rank;
    finding.place = place;
    if (place != none)
        finding.site = site_label(trace, place);
    finding.cost_s = tally.cost_s;
    finding.worst_thread = tally.worst_thread;
    if (tally.worst_thread != none)
        finding.worst_rank = trace.threads[tally.worst_thread].rank;
    finding.worst = tally.worst;
    finding.peaks = tally.peaks;
    return finding;
}

} // namespace tlog
