// What sums over the whole run can show. They cannot tell who waited for whom, so a finding here
// claims only that some ranks spend longer outside MPI, and the others that much longer in it.
#include "analysis/code/words.h"
#include "analysis/model/lookup.h"
#include "analysis/names/own_code.h"
#include "analysis/whole_run/parts.h"
#include "analysis/wording/wording.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>
#include <utility>

namespace tlog::whole_run
{
namespace
{

using namespace wording;

// The thresholds are those of a trace's findings.
constexpr double notable_share = 0.05, small_share = 0.01, clear_ratio = 1.5;
constexpr double least_cost_s = 0.02, poor_efficiency = 0.8;

// A rank's time as the others see it. A thread that idles for its OpenMP team counts as computing.
struct Pace {
    RankId rank = 0;
    double outside_s = 0; // without preemption
    double held_up_s = 0; // in MPI, or finished early
    double blocked_s = 0;
    double preempted_in_mpi_s = 0;
};

Pace pace_of(const Trace &trace, const RankSummary &rank)
{
    Pace pace{rank.rank, 0, 0};
    double callers = 0;
    for (const ThreadTotals &thread : totals_of(trace, rank.rank)) {
        if (thread.course.empty() || thread.is_worker || thread.course.back().mpi == 0)
            continue;
        ++callers;
        pace.held_up_s += seconds(thread.course.back().mpi - thread.io);
        pace.outside_s += seconds(thread.course.back().computing + thread.course.back().idle);
    }
    const CoreUse use = rank.core_use.value_or(CoreUse{});
    const double outside_s = callers == 0 ? rank.time[State::computing] : pace.outside_s / callers;
    // A stretch that never ends is left to the diagnosis of hangs.
    const Rank &owner = trace.ranks[rank.rank];
    const Thread &first = trace.threads[owner.first_thread];
    const bool is_stuck = trace.state != RunState::finished && first.calls.size() > 0;
    const double stuck_s =
        is_stuck ? seconds(std::max<Time>(owner.active.end - first.calls.leave.back(), 0)) : 0;
    return {rank.rank,
            std::max(0.0, outside_s - use.preempted_s - stuck_s / std::max(callers, 1.0)),
            pace.held_up_s / std::max(callers, 1.0) + rank.finished_early_s,
            use.blocked_s - seconds(blocked_at_end(trace, first).length()) / owner.working_threads,
            use.preempted_in_mpi_s};
}

// The ranks nearer to the slowest than to the mean, and the others.
class Sides
{
public:
    Sides(const Trace &trace, const Summary &summary) : weights_(trace.ranks.size())
    {
        double mean_s = 0;
        for (const RankSummary &rank : summary.ranks) {
            paces_.push_back(pace_of(trace, rank));
            mean_s += paces_.back().outside_s / static_cast<double>(summary.ranks.size());
        }
        slowest = *std::ranges::max_element(paces_, {}, &Pace::outside_s);
        for (const Pace &pace : paces_)
            (2 * pace.outside_s > mean_s + slowest.outside_s ? slow : others).push_back(pace.rank);
        for (const RankId rank : slow)
            weights_[rank] = 1 / static_cast<double>(slow.size());
        for (const RankId rank : others)
            weights_[rank] = -1 / static_cast<double>(others.size());
    }

    Pace slowest;
    std::vector<RankId> slow, others;

    // The means of both sides, gathered rank by rank.
    struct Means {
        double slow = 0;
        double others = 0;
        double excess() const { return slow - others; }
    };
    void add(Means &means, RankId rank, double value) const
    {
        (weights_[rank] > 0 ? means.slow : means.others) += std::abs(weights_[rank]) * value;
    }
    double weight(RankId rank) const { return weights_[rank]; }

    Means means_of(double Pace::*figure) const
    {
        Means means;
        for (const Pace &pace : paces_)
            add(means, pace.rank, pace.*figure);
        return means;
    }

    double cost_s() const
    {
        double sum_s = 0;
        for (const Pace &pace : paces_)
            if (weights_[pace.rank] < 0)
                sum_s += std::max(0.0, std::min(slowest.outside_s - pace.outside_s,
                                                pace.held_up_s - slowest.held_up_s));
        return sum_s;
    }

private:
    std::vector<Pace> paces_;
    std::vector<double> weights_; // by rank
};

// The call before which the slow ranks compute most beyond the others.
PlaceId late_call(const Trace &trace, const Sides &sides)
{
    std::map<PlaceId, Sides::Means> by_place;
    for (const std::vector<RankId> *side : {&sides.slow, &sides.others})
        for (const RankId rank : *side)
            for (const ThreadTotals &thread : totals_of(trace, rank))
                for (const TotalRow &row : thread.rows)
                    if (row.place != none)
                        sides.add(by_place[row.place], rank, seconds(row.computing));
    const auto most = std::ranges::max_element(
        by_place, {}, [](const auto &entry) { return entry.second.excess(); });
    return most == by_place.end() ? PlaceId(none) : most->first;
}

struct CodeExcess {
    Sides::Means time_s; // with all that it calls
    double variance = 0;
    std::uint64_t samples = 0;
    std::size_t depth = 0;
    std::map<SiteId, Sides::Means> lines;
    const PathTime *counted_for = nullptr; // so that recursion counts once

    double error_s() const { return 3 * std::sqrt(variance); }
};

std::map<RoutineId, CodeExcess> compare_code(const Trace &trace, const CodeProfile &profile,
                                             const Sides &sides)
{
    std::map<RoutineId, CodeExcess> routines;
    std::vector<FrameId> stack;
    for (const PathTime &path : profile.paths) {
        stack.clear();
        for (FrameId id = path.frame; id != none; id = trace.frames[id].caller)
            stack.push_back(id);
        const double time_s = path.self_s / trace.ranks[path.rank].working_threads;
        for (std::size_t index = 0; index < stack.size(); ++index) {
            const Frame &frame = trace.frames[stack[index]];
            CodeExcess &code = routines[frame.routine];
            if (std::exchange(code.counted_for, &path) == &path)
                continue;
            sides.add(code.time_s, path.rank, time_s);
            sides.add(code.lines[frame.site], path.rank, time_s);
            code.variance += std::pow(sides.weight(path.rank) * time_s, 2) /
                             static_cast<double>(std::max<std::uint64_t>(path.samples, 1));
            code.samples += path.samples;
            code.depth = std::max(code.depth, stack.size() - index);
        }
    }
    return routines;
}

std::string error_of(const Trace &trace, const CodeProfile &profile, const Sides &sides,
                     const CodeExcess &code)
{
    Sides::Means all_s;
    for (const PathTime &path : profile.paths)
        sides.add(all_s, path.rank, path.self_s / trace.ranks[path.rank].working_threads);
    const auto side = [](double own_s, double whole_s, const std::vector<RankId> &members) {
        return SampledSide{own_s, std::max(whole_s - own_s, 0.0),
                           static_cast<double>(members.size())};
    };
    const SampledSide slow = side(code.time_s.slow, all_s.slow, sides.slow);
    const SampledSide others = side(code.time_s.others, all_s.others, sides.others);
    const double sampled_s = slow.own_s * slow.ranks + others.own_s * others.ranks;
    return sampling_error(slow, others, sampled_s / static_cast<double>(code.samples),
                          code.samples);
}

// The innermost function that holds most of the excess, clear of the sampling error; the user's
// own if there is one.
void name_code(const Trace &trace, const CodeProfile &profile, const Sides &sides, double excess_s,
               Finding &finding)
{
    const std::map<RoutineId, CodeExcess> routines = compare_code(trace, profile, sides);
    const CodeExcess *best = nullptr;
    std::tuple<bool, double, std::size_t> best_order;
    for (const auto &[id, code] : routines) {
        const Routine &routine = trace.routines[id];
        const std::tuple order(routine.is_own, -code.time_s.slow, code.depth);
        if (has_name(routine) && !is_runtime(routine) &&
            code.time_s.excess() > std::max(excess_s / 2, code.error_s()) &&
            (!best || order > best_order)) {
            best = &code;
            best_order = order;
            finding.routine = id;
        }
    }
    if (!best) {
        if (!routines.empty())
            finding.evidence.emplace_back("No function holds most of the difference, clear of the "
                                          "sampling error.");
        return;
    }
    const Routine &routine = trace.routines[finding.routine];
    const SiteId site = std::ranges::max_element(best->lines, {}, [](const auto &entry) {
                            return entry.second.excess();
                        })->first;
    finding.code = routine.name;
    finding.code_site = line(trace, site);
    finding.text += fmt::format(" About {} of that is in {}.",
                                duration(std::min(excess_s, best->time_s.excess())),
                                code(trace, routine, site));
    finding.evidence.push_back(fmt::format("In all, `{}` takes about {} on {} and {} on the "
                                           "others. {}.",
                                           routine.label, duration(best->time_s.slow),
                                           ranks(sides.slow), duration(best->time_s.others),
                                           error_of(trace, profile, sides, *best)));
}

// Time without a core is left to the finding on that.
std::optional<Finding> find_slow_ranks(const Trace &trace, const Assessment &figures,
                                       double total_s)
{
    const Sides sides(trace, figures.summary);
    const auto is_cut_short = [&](const RankSummary &rank) {
        return trace.ranks[rank.rank].is_cut_short &&
               misses_part_of(trace, rank.rank, figures.summary.range);
    };
    if (sides.slow.empty() || sides.others.empty() ||
        std::ranges::any_of(figures.summary.ranks, is_cut_short))
        return std::nullopt;
    const Sides::Means outside = sides.means_of(&Pace::outside_s);
    const Sides::Means held_up = sides.means_of(&Pace::held_up_s);
    Finding finding;
    finding.cost_s = sides.cost_s();
    const bool is_clear = outside.slow >= clear_ratio * outside.others;
    if (finding.cost_s < (is_clear ? small_share : notable_share) * total_s ||
        finding.cost_s < least_cost_s * static_cast<double>(sides.others.size()))
        return std::nullopt;

    // Among short calls, a loss of the core that counts as in MPI may have fallen between them.
    if (outside.excess() <= sides.means_of(&Pace::preempted_in_mpi_s).slow)
        return std::nullopt;

    const bool is_one = sides.slow.size() == 1;
    finding.rank = sides.slowest.rank;
    finding.late_ranks = sides.slow;
    finding.place = late_call(trace, sides);
    finding.title = fmt::format("{} {} the others wait", capitalized(ranks(sides.slow)),
                                is_one ? "makes" : "make");
    finding.text =
        fmt::format("Over the whole run, {} {} {} longer than the others.", ranks(sides.slow),
                    is_one ? "computes" : "compute", duration(outside.excess()));
    finding.evidence.push_back(fmt::format(
        "That is {} against {}, not counting preemption. The others spend {} in MPI or finished "
        "early, against {}.",
        duration(outside.slow), duration(outside.others), duration(held_up.others),
        duration(held_up.slow)));
    if (finding.place != none) {
        finding.site = site_label(trace, finding.place);
        finding.evidence.push_back(
            fmt::format("The difference is largest before {}.", call(trace, finding.place)));
    }
    const double blocked_s =
        std::clamp(sides.means_of(&Pace::blocked_s).excess(), 0.0, outside.excess());
    if (2 * blocked_s > outside.excess()) {
        finding.text += fmt::format(" For {} of that, {} asleep or waiting for files.",
                                    duration(blocked_s), is_one ? "it is" : "they are");
        finding.remedy = "Share that sleeping or I/O among the ranks, or do it less often.";
    } else {
        name_code(trace, figures.code.profile, sides, outside.excess() - blocked_s, finding);
        finding.remedy =
            fmt::format("Move work from {} to {}.", ranks(sides.slow), ranks(sides.others));
    }
    return finding;
}

std::optional<Finding> find_preemption(const Summary &summary, double total_s)
{
    Finding finding;
    std::vector<RankId> losers;
    for (const RankSummary &rank : summary.ranks) {
        const double lost_s = rank.core_use.value_or(CoreUse{}).preempted_s;
        if (lost_s >= std::max(notable_share * rank.time.total(), least_cost_s)) {
            losers.push_back(rank.rank);
            finding.cost_s += lost_s;
        }
    }
    if (losers.empty() || finding.cost_s < notable_share * total_s)
        return std::nullopt;
    finding.kind = FindingKind::preempted;
    finding.rank = losers.size() == 1 ? losers.front() : no_rank;
    finding.title = fmt::format("{} {} for a core", capitalized(ranks(losers)),
                                losers.size() == 1 ? "waits" : "wait");
    finding.text = fmt::format("Over the whole run, {} had no core for {} in all outside MPI.",
                               ranks(losers), duration(finding.cost_s));
    finding.evidence = {"The summary cannot tell how much waiting this causes."};
    finding.remedy = "Find what else runs on those cores: another rank, process or thread.";
    return finding;
}

void explain_losses(const Trace &trace, double total_s, Assessment &figures)
{
    const Summary &summary = figures.summary;
    double explained_s = 0, mpi_s = 0, idle_s = 0, without_core_s = 0;
    for (const Finding &finding : figures.findings)
        explained_s += finding.cost_s;
    if (!summary.efficiency || summary.efficiency->parallel >= poor_efficiency ||
        2 * explained_s >= (1 - summary.efficiency->parallel) * total_s)
        return;
    for (const RankSummary &rank : summary.ranks) {
        mpi_s += rank.time.mpi();
        idle_s += rank.time[State::idle];
        without_core_s += rank.core_use.value_or(CoreUse{}).preempted_in_mpi_s;
    }
    const auto top = std::ranges::find_if(summary.places, [&](const ProfileRow &row) {
        const Role role = trace.functions[row.function].role;
        return role != Role::init && role != Role::finalize;
    });
    if (mpi_s >= notable_share * total_s && top != summary.places.end())
        figures.losses.push_back(
            fmt::format("MPI takes {} of the time. The costliest call is {}, with {}.",
                        percent(mpi_s / total_s), call(trace, top->place), duration(top->time_s)));
    if (without_core_s >= notable_share * total_s)
        figures.losses.push_back(fmt::format("For {} of the time in MPI, the ranks had no core.",
                                             duration(without_core_s)));
    if (idle_s >= notable_share * total_s)
        figures.losses.push_back(
            fmt::format("Threads idle for {} of the time.", percent(idle_s / total_s)));
    figures.losses.emplace_back("Sums cannot tell transfer from waiting, or show an imbalance that "
                                "moves from rank to rank. The last seconds can.");
}

} // namespace

void add_findings(const Trace &trace, WholeRun &run)
{
    Assessment &figures = run.figures;
    double total_s = 0;
    for (const RankSummary &rank : figures.summary.ranks)
        total_s += rank.time.total() + rank.finished_early_s;
    if (total_s <= 0)
        return;
    std::vector<Finding> &findings = figures.findings;
    for (const std::optional<Finding> &finding :
         {find_slow_ranks(trace, figures, total_s), find_preemption(figures.summary, total_s)})
        if (finding)
            findings.push_back(*finding);
    for (Finding &finding : findings)
        finding.share = std::min(1.0, finding.cost_s / total_s);
    std::ranges::stable_sort(findings, std::greater(), &Finding::cost_s);
    explain_losses(trace, total_s, figures);
}

} // namespace tlog::whole_run
