// Tells findings about uneven computing which function to change, or why that cannot be told.
#include "analysis/code/other_threads.h"
#include "analysis/code/words.h"
#include "analysis/findings/detectors.h"
#include "analysis/findings/tables.h"
#include "analysis/names/own_code.h"
#include "analysis/wording/wording.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

namespace tlog
{
namespace
{

using namespace wording;

// Parts of a finding's cost:
constexpr double leading_part = 0.25; // a function with less does not head the finding
constexpr double notable_part = 0.1;
constexpr double whole_part = 0.9;
constexpr std::size_t most_others = 3;

// What one function causes of a finding's cost.
struct Culprit {
    RoutineId routine = none;
    double wait_s = 0;
    double finished_early_s = 0;
    double excess_s = 0; // summed over the late ranks
    double vague_s = 0;
    std::map<FrameId, double> by_frame;
    std::map<RankId, double> by_rank;

    double cost_s() const { return wait_s + finished_early_s; }
    FrameId frame() const
    {
        return std::ranges::max_element(by_frame, {}, [](auto &part) { return part.second; })
            ->first;
    }
};

// A function's whole time on the mean late rank, and on the mean other one.
struct Totals {
    double late_s;
    double others_s;
    double late_ranks;
    double other_ranks;
    double late_rest_s; // in all other code
    double others_rest_s;
};

// How much longer the mean late rank was blocked than the mean other one.
struct Blocking {
    double in_stretches_s = 0; // the finding's
    double anywhere_s = 0;
    OtherThreads meanwhile; // in those stretches
};

bool has_stretch(const Finding &finding, PlaceId before)
{
    return finding.stretches.empty() ||
           std::ranges::find(finding.stretches, before) != finding.stretches.end();
}

bool covers(const Finding &finding, const CausedByCode &part)
{
    return std::ranges::binary_search(finding.late_ranks, part.rank) &&
           (!part.of_all_ranks || finding.late_ranks.size() > 1) &&
           has_stretch(finding, part.before);
}

Blocking blocking_of(const Inquiry &inquiry, const Finding &finding)
{
    const Trace &trace = inquiry.trace;
    const Interval range = inquiry.selection.range;
    const auto late = static_cast<double>(finding.late_ranks.size());
    struct Sums {
        std::map<PlaceId, double> by_next_call;
        OtherThreads meanwhile;

        void operator+=(const Sums &other)
        {
            add_each(by_next_call, other.by_next_call);
            meanwhile += other.meanwhile;
        }
    };
    const Sums all = sum_threads<Sums>(trace, [&](ThreadId id, Sums &sums) {
        const Thread &thread = trace.threads[id];
        const double factor = std::ranges::binary_search(finding.late_ranks, thread.rank)
                                  ? 1 / late
                                  : -1 / (static_cast<double>(trace.ranks.size()) - late);
        for (const Outage &outage : thread.outages) {
            if (outage.blocked == 0 || outage.end <= range.begin || outage.begin >= range.end)
                continue;
            const CallId next = thread.calls.first_ending_after(outage.begin);
            if (next == thread.calls.size())
                continue;
            const PlaceId before = thread.calls.place[next];
            sums.by_next_call[before] += factor * seconds(outage.blocked);
            if (outage.blocked > outage.preempted && has_stretch(finding, before))
                sums.meanwhile.add(trace, *inquiry.figures.code.map, id, {outage.begin, outage.end},
                                   true, factor);
        }
    });
    Blocking blocking{0, 0, all.meanwhile};
    for (const auto &[before, excess_s] : all.by_next_call) {
        blocking.anywhere_s += std::max(excess_s, 0.0);
        blocking.in_stretches_s += has_stretch(finding, before) ? std::max(excess_s, 0.0) : 0;
    }
    return blocking;
}

// The costliest first.
std::vector<Culprit> culprits_of(const Code &code, const Finding &finding)
{
    std::map<RoutineId, Culprit> by_routine;
    for (const CodeCauses *causes : {&code.waiting, &code.finished_early}) {
        for (const CausedByCode &part : causes->paths) {
            if (!covers(finding, part))
                continue;
            const RoutineId routine = code.map->frames()[part.to_change].routine;
            Culprit &culprit = by_routine[routine];
            culprit.routine = routine;
            (causes == &code.waiting ? culprit.wait_s : culprit.finished_early_s) += part.cost_s;
            culprit.excess_s += part.excess_s;
            culprit.vague_s += part.is_vague ? part.cost_s : 0;
            culprit.by_frame[part.to_change] += part.cost_s;
            culprit.by_rank[part.rank] += part.cost_s;
        }
    }
    std::vector<Culprit> culprits;
    culprits.reserve(by_routine.size());
    for (auto &[routine, culprit] : by_routine)
        culprits.push_back(std::move(culprit));
    std::ranges::stable_sort(culprits, std::greater(), &Culprit::cost_s);
    return culprits;
}

// The late ranks that run the function. The rest, which cause next to none of its cost, are late
// for other reasons.
std::vector<RankId> ranks_behind(const Culprit &culprit)
{
    const double least_s =
        notable_part * culprit.cost_s() / static_cast<double>(culprit.by_rank.size());
    std::vector<RankId> behind;
    for (const auto &[rank, cost_s] : culprit.by_rank)
        if (cost_s >= least_s)
            behind.push_back(rank);
    return behind;
}

class Namer
{
public:
    Namer(const Inquiry &inquiry, Finding &finding)
        : trace_(inquiry.trace), inquiry_(inquiry), code_(inquiry.figures.code), map_(*code_.map),
          finding_(finding)
    {
    }

    void run()
    {
        std::vector<Culprit> culprits = culprits_of(code_, finding_);
        double named_s = 0;
        for (const Culprit &culprit : culprits)
            named_s += culprit.cost_s();
        std::erase_if(culprits, [&](const Culprit &culprit) {
            return culprit.cost_s() < notable_part * finding_.cost_s;
        });
        if (!culprits.empty() && (culprits[0].cost_s() >= leading_part * finding_.cost_s ||
                                  2 * named_s >= finding_.cost_s)) {
            lead_with(culprits[0]);
            add_others(std::span(culprits).subspan(1), "Next");
        } else {
            add_others(culprits, "Of that");
        }
        if (2 * named_s < finding_.cost_s)
            explain_the_rest(!culprits.empty());
        finding_.evidence.insert(finding_.evidence.begin(), evidence_.begin(), evidence_.end());
    }

private:
    bool is_alone() const { return spenders_.size() == 1; }
    std::string who() const { return capitalized(ranks(spenders_)); }

    std::string name(FrameId id) const
    {
        const Frame &frame = map_.frames()[id];
        return wording::code(trace_, map_.routines()[frame.routine], frame.site);
    }

    void set_code(FrameId id)
    {
        const Frame &frame = map_.frames()[id];
        finding_.routine = frame.routine;
        finding_.code = map_.routines()[frame.routine].name;
        finding_.code_site = frame.site == none ? "" : trace_.sites[frame.site].label;
    }

    void lead_with(const Culprit &culprit)
    {
        set_code(culprit.frame());
        spenders_ = ranks_behind(culprit);
        std::optional<Totals> totals = totals_of(culprit.routine);
        const char *outside = outside_the_range(culprit, totals);
        if (outside)
            totals.reset();
        if (finding_.kind == FindingKind::slow_rank)
            finding_.text = slow_rank_text(culprit, totals);
        else
            finding_.text +=
                fmt::format(" The extra computing is {}in {}.",
                            is_whole(culprit) ? "" : "above all ", name(culprit.frame()));
        if (finding_.contrast > 0 && totals && totals->late_s > 0 &&
            2 * culprit.cost_s() > finding_.cost_s)
            finding_.contrast = totals->others_s > 0 ? totals->late_s / totals->others_s : 0;
        add_own_caller(culprit.frame());
        if (2 * culprit.vague_s > culprit.cost_s())
            evidence_.emplace_back(
                "The time is in the functions that it calls. None of them stands "
                "clear of the sampling error; a longer run would tell more.");
        if (outside)
            evidence_.push_back(fmt::format(
                "The extra computing {} the selected time; only the waiting is cut to that time.",
                outside));
        if (finding_.kind == FindingKind::slow_rank && totals && totals->late_s > 0)
            add_totals(culprit.routine, *totals);
    }

    double mean_excess_s(const Culprit &culprit) const
    {
        return culprit.excess_s / static_cast<double>(spenders_.size());
    }

    // A selected wait is traced back to its whole cause, even outside the selected range, but
    // totals cover only that range. Null if the two agree.
    const char *outside_the_range(const Culprit &culprit, const std::optional<Totals> &totals) const
    {
        const Interval range = inquiry_.selection.range, worst = finding_.worst;
        const double excess_s = mean_excess_s(culprit);
        if (finding_.worst_thread == none || (totals && totals->late_s >= whole_part * excess_s))
            return nullptr;
        if (worst.begin < range.begin &&
            seconds(range.begin - worst.begin) > notable_part * excess_s)
            return "began before";
        if (worst.end > range.end && seconds(worst.end - range.end) > notable_part * excess_s)
            return "goes on after";
        return nullptr;
    }

    bool is_whole(const Culprit &culprit) const
    {
        return culprit.cost_s() >= whole_part * finding_.cost_s;
    }

    std::string slow_rank_text(const Culprit &culprit, const std::optional<Totals> &totals) const
    {
        double excess_s = mean_excess_s(culprit);
        if (totals && totals->late_s > 0)
            excess_s = std::min(excess_s, totals->late_s);
        // The finding leaves out waits that are within the clocks' error.
        const double scale = std::min(1.0, finding_.cost_s / culprit.cost_s());
        const bool waits = culprit.wait_s >= notable_part * culprit.cost_s();
        const bool ends = culprit.finished_early_s >= notable_part * culprit.cost_s();
        std::string effect;
        if (waits)
            effect = fmt::format("causes {} of waiting", duration(scale * culprit.wait_s));
        if (ends)
            effect += fmt::format("{}leaves the others finished {} early", waits ? " and " : "",
                                  duration(scale * culprit.finished_early_s));
        std::string text = fmt::format(
            "{} {} {}{} more in {}, which {}.", who(), is_alone() ? "spends" : "each spend",
            map_.is_exact() ? "" : "about ", duration(excess_s), name(culprit.frame()), effect);
        if (finding_.place != none)
            text += fmt::format(" {} late for {}.", is_alone() ? "It is" : "They are",
                                call(trace_, finding_.place));
        return text;
    }

    // A library's function means little without the user's line that calls it.
    void add_own_caller(FrameId innermost)
    {
        const FrameId id = map_.is_exact() ? innermost : own_frame(trace_, innermost);
        if (id != none && id != innermost)
            evidence_.push_back(fmt::format("Your code reaches it from {}.", name(id)));
    }

    // Empty unless both late and other ranks are selected, and recorded throughout.
    std::optional<Totals> totals_of(RoutineId routine) const
    {
        const std::vector<double> total_s = total_by_rank(trace_, map_, code_.profile, routine);
        double late_s = 0, others_s = 0, late = 0, others = 0, late_rest_s = 0, others_rest_s = 0;
        for (const RankSummary &rank : inquiry_.figures.summary.ranks) {
            if (!map_.is_exact() && !trace_.ranks[rank.rank].why_no_samples.empty())
                continue;
            const bool is_late = std::ranges::binary_search(spenders_, rank.rank);
            (is_late ? late_s : others_s) += total_s[rank.rank];
            ++(is_late ? late : others);
            for (const PathTime &path :
                 std::ranges::equal_range(code_.profile.paths, rank.rank, {}, &PathTime::rank))
                (is_late ? late_rest_s : others_rest_s) += path.self_s;
        }
        if (late == 0 || others == 0 || !inquiry_.can_compare_sums)
            return std::nullopt;
        return Totals{late_s / late,
                      others_s / others,
                      late,
                      others,
                      (late_rest_s - late_s) / late,
                      (others_rest_s - others_s) / others};
    }

    static std::string error_of(const CodeRow &row, const Totals &totals)
    {
        if (row.samples == 0)
            return "";
        return ". " + sampling_error({totals.late_s, totals.late_rest_s, totals.late_ranks},
                                     {totals.others_s, totals.others_rest_s, totals.other_ranks},
                                     row.total_s / static_cast<double>(row.samples), row.samples);
    }

    void add_totals(RoutineId routine, const Totals &totals)
    {
        const CodeRow &row = *std::ranges::find(code_.profile.routines, routine, &CodeRow::routine);
        const char *others = totals.other_ranks == 1 ? "the other rank"
                             : totals.others_s > 0   ? "the mean other rank"
                                                     : "the other ranks";
        evidence_.push_back(fmt::format(
            "In all, `{}` takes {}{} on {}{} and {} on {}{}.", map_.routines()[routine].label,
            map_.is_exact() ? "" : "about ", duration(totals.late_s), is_alone() ? "" : "each of ",
            ranks(spenders_), totals.others_s > 0 ? duration(totals.others_s) : "no time", others,
            map_.is_exact() ? "" : error_of(row, totals)));
    }

    void add_others(std::span<const Culprit> culprits, const char *lead)
    {
        std::string list;
        for (const Culprit &culprit : culprits.first(std::min(culprits.size(), most_others)))
            list += fmt::format("{}{} causes {}", list.empty() ? "" : "; ", name(culprit.frame()),
                                duration(std::min(culprit.cost_s(), finding_.cost_s)));
        if (!list.empty())
            evidence_.push_back(fmt::format("{}, {}.", lead, list));
    }

    // A thread that sleeps for long leaves one sample of no weight.
    std::string where_it_slept() const
    {
        if (finding_.worst_thread == none)
            return "";
        const auto &samples = trace_.threads[finding_.worst_thread].samples;
        for (auto sample =
                 std::ranges::lower_bound(samples, finding_.worst.begin, {}, &Sample::time);
             sample != samples.end() && sample->time < finding_.worst.end; ++sample) {
            if (const FrameId id = own_frame(trace_, sample->frame);
                sample->weight == 0 && id != none)
                return ", in the worst instance in " +
                       wording::code(trace_, trace_.routines[trace_.frames[id].routine],
                                     trace_.frames[id].site);
        }
        return "";
    }

    // False unless most of the finding's cost comes from being blocked.
    bool explain_blocking()
    {
        double blocked_s = 0;
        for (const CodeCauses *causes : {&code_.waiting, &code_.finished_early})
            for (const RankId rank : finding_.late_ranks)
                blocked_s += causes->otherwise[rank].blocked_s;
        if (2 * blocked_s < finding_.cost_s)
            return false;
        // That cost is the whole ranks', of which the finding may cover only some stretches.
        const Blocking blocking = blocking_of(inquiry_, finding_);
        if (2 * blocked_s * blocking.in_stretches_s < finding_.cost_s * blocking.anywhere_s)
            return false;
        // A library's thread may just spin, as for MPI's progress.
        const FrameId id = blocking.meanwhile.busiest(trace_);
        if (id == none || !trace_.routines[trace_.frames[id].routine].is_own ||
            2 * blocking.meanwhile.all_s() < blocking.in_stretches_s) {
            evidence_.push_back(fmt::format(
                "Most of the extra time is not spent running, but asleep or waiting for files{}.",
                where_it_slept()));
            return true;
        }
        evidence_.push_back(fmt::format("For most of the extra time, the thread that calls MPI "
                                        "waits while the rank's other threads run {}.",
                                        name(id)));
        if (finding_.code.empty())
            set_code(id);
        return true;
    }

    void explain_the_rest(bool names_some)
    {
        const auto lacks_samples = [&](RankId rank) {
            return !trace_.ranks[rank].why_no_samples.empty();
        };
        if (explain_blocking())
            return;
        if (map_.is_exact())
            evidence_.emplace_back("Most of the extra time lies outside all regions.");
        else if (names_some)
            evidence_.emplace_back("For the rest, no function stands clear of the sampling error.");
        else if (std::ranges::all_of(finding_.late_ranks, lacks_samples))
            evidence_.emplace_back("Without samples, the function cannot be named.");
        else if (trace_.format == Format::tlog)
            evidence_.emplace_back("There are too few samples to name the function: none stands "
                                   "clear of the sampling error. A longer run would tell.");
    }

    const Trace &trace_;
    const Inquiry &inquiry_;
    const Code &code_;
    const CodeMap &map_;
    Finding &finding_;
    std::vector<RankId> spenders_;      // of the function that leads the finding
    std::vector<std::string> evidence_; // goes before the detector's
};

} // namespace

void name_code_of_findings(const Inquiry &inquiry, Findings &findings)
{
    for (Finding &finding : findings) {
        if (finding.late_ranks.empty() && finding.kind == FindingKind::slow_rank)
            finding.late_ranks = {finding.rank};
        if (!finding.late_ranks.empty())
            Namer(inquiry, finding).run();
    }
}

} // namespace tlog
