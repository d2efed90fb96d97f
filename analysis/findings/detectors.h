// The detectors, one for each family of findings, and what they share.
#pragma once

#include "analysis/findings/figures.h"
#include "analysis/findings/finding.h"
#include "analysis/measure/cores.h"

#include <map>

namespace tlog
{

// What a detector looks at.
struct Inquiry {
    const Trace &trace;
    const Selection &selection;
    const Figures &figures;
    const NetworkModel *network = nullptr; // if the user gave one
    double total_s = 0;                    // of all selected ranks, up to the last MPI_Finalize
    double compute_s = 0;
    // The working threads for each one that calls MPI, weighted by time in MPI. A rank's times are
    // means over its threads, which divides a call's cost by this much.
    double dilution = 1;
    bool can_compare_sums = true; // false if a rank is recorded for only a part of the time

    // Whether a cost reaches a share of the total, and a time for each rank.
    bool matters(double cost_s, double share, double each_rank_s = 0.5e-3) const
    {
        const auto ranks = static_cast<double>(figures.summary.ranks.size());
        cost_s *= dilution;
        return cost_s > 0 && cost_s >= share * total_s && cost_s >= each_rank_s * ranks;
    }
};

// For each rank. The operating system alone delays a rank about this long now and then.
constexpr double shortest_wait_s = 2e-3;

using Findings = std::vector<Finding>;

Inquiry inquire(const Trace &trace, const Selection &selection, const Figures &figures,
                const NetworkModel *network);
void run_detectors(const Inquiry &inquiry, Findings &findings);

void detect_imbalance(const Inquiry &inquiry, Findings &findings);
void detect_other_causes(const Inquiry &inquiry, Findings &findings);
void detect_shared_cores(const Inquiry &inquiry, Findings &findings); // after the two above
void detect_preemption(const Inquiry &inquiry, Findings &findings);   // after the one above
void detect_poor_overlap(const Inquiry &inquiry, Findings &findings);
void detect_mergeable_collectives(const Inquiry &inquiry, Findings &findings);
void detect_small_messages(const Inquiry &inquiry, Findings &findings);
void detect_latency_bound(const Inquiry &inquiry, Findings &findings); // after the one above
void detect_polling(const Inquiry &inquiry, Findings &findings);
void detect_idle_threads(const Inquiry &inquiry, Findings &findings);    // after all the others
void name_code_of_findings(const Inquiry &inquiry, Findings &findings);  // after that
void tell_of_slow_cores(const Inquiry &inquiry, Findings &findings);     // and that
void tell_of_phases(const Inquiry &inquiry, Findings &findings);         // of a summary
void tell_of_rare_instances(const Inquiry &inquiry, Findings &findings); // last

// A sentence on how this run's MPI can be made to move data while a rank computes.
std::string advice_on_progress_thread(const Trace &trace, RankId rank);

// A cause's cost, without the parts that may be clock error or that come from missing progress.
double evident_cost(const Cause &cause);

// The sums over a finding's instances: their number and cost, and the worst of them.
struct Tally {
    std::uint64_t instances = 0;
    double cost_s = 0;
    double worst_s = -1;
    ThreadId worst_thread = none;
    Interval worst;
    Peaks peaks{};
    double finished_early_s = 0; // a part of the cost

    void add(double instance_s, ThreadId thread, Interval interval)
    {
        *this += {1, instance_s, instance_s, thread, interval};
        peaks.add(instance_s, interval);
    }

    // A pattern of calls is worth changing only if it costs enough without its stalls.
    double steady_s() const { return cost_s - peaks.worst_two_s(); }

    Tally with_cost(double part_s) const
    {
        Tally part = *this;
        part.cost_s = part_s;
        part.finished_early_s *= cost_s > 0 ? std::min(1.0, part_s / cost_s) : 0;
        return part;
    }

    Tally &operator+=(const Tally &other)
    {
        instances += other.instances;
        cost_s += other.cost_s;
        finished_early_s += other.finished_early_s;
        peaks += other.peaks;
        if (other.worst_s > worst_s) {
            worst_s = other.worst_s;
            worst_thread = other.worst_thread;
            worst = other.worst;
        }
        return *this;
    }
};

// The waiting that one rank causes at one call.
struct Blame {
    RankId rank = 0;
    PlaceId after = none; // where most of it starts; none if no place has most
    PlaceId before = none;
    Tally tally;
};

inline Tally total_of(const std::vector<Blame> &blames)
{
    Tally total;
    for (const Blame &blame : blames)
        total += blame.tally;
    return total;
}

// For each call, the ranks that have a part in its causes, costliest first.
std::map<PlaceId, std::vector<Blame>>
blames_by_call(const std::vector<Cause> &causes,
               const std::function<double(const Cause &)> &part_s);

// A finding that lacks only its words.
Finding start_finding(const Trace &trace, FindingKind kind, RankId rank, PlaceId place,
                      const Tally &tally);

} // namespace tlog
