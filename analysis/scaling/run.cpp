#include "analysis/scaling/run.h"

#include "analysis/assessment/cached.h"
#include "analysis/code/function_tree.h"
#include "analysis/model/segments.h"
#include "analysis/model/spread.h"
#include "analysis/names/labels.h"
#include "analysis/whole_run/whole_run.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

namespace tlog
{
namespace
{

// Until divide() makes means of them, `mean_s`, `rank_s` and `caused_s` are sums over ranks.
void add(Load &sum, const Load &part)
{
    sum.mean_s += part.mean_s;
    sum.rank_s += part.rank_s;
    sum.caused_s += part.caused_s;
    sum.second_most_s =
        std::max({sum.second_most_s, part.second_most_s, std::min(sum.most_s, part.most_s)});
    if (part.most_s > sum.most_s) {
        sum.most_s = part.most_s;
        sum.busiest = part.busiest;
    }
}

Load divided(Load load, double ranks)
{
    load.mean_s /= ranks;
    load.rank_s /= ranks;
    load.caused_s /= ranks;
    return load;
}

Load load_of_rank(RankId rank, double mean_s, double busiest_thread_s)
{
    return {mean_s, busiest_thread_s, busiest_thread_s, 0, rank};
}

// The share of its computing in which a rank was not preempted.
double share_with_core(const RankSummary &rank)
{
    const double compute_s = rank.time[State::computing];
    return rank.core_use && compute_s > 0
               ? std::max(0.0, 1 - rank.core_use->preempted_s / compute_s)
               : 1;
}

void add_times(const Trace &trace, const Assessment &figures, ScalingRun &run)
{
    const auto ranks = static_cast<double>(trace.ranks.size());
    std::vector<double> busiest_thread_s(trace.ranks.size());
    for (const ThreadRow &row : figures.threads.threads) {
        double &most_s = busiest_thread_s[trace.threads[row.thread].rank];
        most_s = std::max(most_s, row.time[State::computing]);
    }
    Load all, running;
    for (const RankSummary &rank : figures.summary.ranks) {
        for (std::size_t state = 0; state < state_count; ++state)
            run.time.by_state.at(state) += rank.time.by_state.at(state) / ranks;
        run.finished_early_s += rank.finished_early_s / ranks;
        run.idle_beside_mpi_s +=
            std::min(rank.time[State::idle],
                     rank.time.mpi() * (trace.ranks[rank.rank].working_threads - 1)) /
            ranks;
        if (rank.core_use) {
            CoreUse &use = run.core_use ? *run.core_use : run.core_use.emplace();
            use.preempted_s += rank.core_use->preempted_s / ranks;
            use.blocked_s += rank.core_use->blocked_s / ranks;
            use.preempted_in_mpi_s += rank.core_use->preempted_in_mpi_s / ranks;
        }
        const double compute_s = std::max(busiest_thread_s[rank.rank], rank.time[State::computing]);
        add(all, load_of_rank(rank.rank, 0, compute_s));
        add(running, load_of_rank(rank.rank, 0, compute_s * share_with_core(rank)));
    }
    run.uneven_s = all.most_s - all.rank_s / ranks;
    run.uneven_running_s = running.most_s - running.rank_s / ranks;
    if (run.is_summary)
        return;

    Delays &delays = run.delays.emplace();
    for (const Cause &cause : figures.causes.causes) {
        delays.for_computing_s += cause.kind == CauseKind::computing ? cause.cost_s / ranks : 0;
        delays.for_core_s += cause.kind == CauseKind::preempted ? cause.cost_s / ranks : 0;
    }
    for (const RankThreads &rank : figures.threads.ranks) {
        delays.idle_in_mpi_s += rank.use.idle_in_mpi_s / ranks;
        delays.all_idle_s += rank.use.all_idle_s / ranks;
    }
}

// Adds up the profile by the function that a user would change: time in exp() is its caller's.
class FunctionLoads
{
public:
    FunctionLoads(const Trace &trace, const Code &code)
        : trace_(trace), code_(code), map_(*code.map), tree_(trace, map_)
    {
        // A map from the cache has no stays.
        if (!trace.totals && trace.threads.size() > trace.ranks.size())
            stays_.emplace(trace);
    }

    void add_rank(const RankSummary &summary);
    void finish(ScalingRun &run);

private:
    // The keys of what no function holds. No function has such a name.
    static constexpr const char *blocked = "(asleep, or waiting for files)";
    static constexpr const char *unknown = "(outside the known functions)";

    const Routine &routine_of(FrameId frame) const
    {
        return map_.routines()[map_.frames()[frame].routine];
    }
    std::map<FrameId, std::vector<double>> weights_by_thread(const Rank &rank) const;
    CodeName name_at(FrameId frame) const;

    const Trace &trace_;
    const Code &code_;
    const CodeMap &map_;
    FunctionTree tree_;
    std::optional<CodeMap> stays_;
    std::map<std::string_view, Load> loads_;
    std::map<FrameId, double> by_frame_s_;
};

std::map<FrameId, std::vector<double>> FunctionLoads::weights_by_thread(const Rank &rank) const
{
    std::map<FrameId, std::vector<double>> weights;
    for (std::uint32_t number = 0; number < rank.thread_count; ++number) {
        const auto count = [&](FrameId frame, Time time) {
            weights.try_emplace(frame, rank.thread_count).first->second[number] += seconds(time);
        };
        if (trace_.totals)
            for (const SampledStack &stack :
                 trace_.totals->threads[rank.first_thread + number].stacks)
                count(stack.frame, stack.time);
        else
            stays_->for_each_stay(rank.first_thread + number,
                                  [&](const Stay &stay) { count(stay.frame, stay.weight); });
    }
    return weights;
}

void FunctionLoads::add_rank(const RankSummary &summary)
{
    const Rank &rank = trace_.ranks[summary.rank];
    // The profile is by rank, so these share it out among the threads.
    std::map<FrameId, std::vector<double>> weights;
    if (rank.thread_count > 1)
        weights = weights_by_thread(rank);
    // Samples leave out preemption by themselves.
    const double scale = map_.is_exact() ? share_with_core(summary) : 1;
    std::map<std::string_view, std::vector<double>> by_thread_s = {
        {unknown, std::vector<double>(rank.thread_count)}};
    for (const PathTime &path :
         std::ranges::equal_range(code_.profile.paths, summary.rank, {}, &PathTime::rank)) {
        std::string_view key = unknown;
        if (path.frame != none) {
            const FrameId frame = tree_.telling_frame(path.frame);
            by_frame_s_[frame] += path.self_s;
            key = routine_of(frame).name;
        }
        std::vector<double> &times_s =
            by_thread_s.try_emplace(key, rank.thread_count).first->second;
        const std::vector<double> &own = weights.try_emplace(path.frame, 1, 1.0).first->second;
        const double all = std::accumulate(own.begin(), own.end(), 0.0);
        for (std::uint32_t number = 0; number < own.size() && all > 0; ++number)
            if (trace_.threads[rank.first_thread + number].working)
                times_s[number] += scale * path.self_s * own[number] / all;
    }

    const auto mean_of_threads = [&](const std::vector<double> &times_s) {
        return std::accumulate(times_s.begin(), times_s.end(), 0.0) / rank.working_threads;
    };
    const double blocked_s = summary.core_use && !map_.is_exact() ? summary.core_use->blocked_s : 0;
    add(loads_[blocked], load_of_rank(summary.rank, blocked_s, blocked_s));
    double rest_s = summary.time[State::computing] * share_with_core(summary) - blocked_s;
    for (const auto &[key, times_s] : by_thread_s)
        rest_s -= mean_of_threads(times_s);
    for (const auto &[key, times_s] : by_thread_s) {
        const double more_s = key == unknown ? rest_s : 0;
        add(loads_[key], load_of_rank(summary.rank, mean_of_threads(times_s) + more_s,
                                      std::ranges::max(times_s) + more_s));
    }
}

CodeName FunctionLoads::name_at(FrameId frame) const
{
    constexpr std::size_t most_steps = 8;
    const Routine &routine = routine_of(frame);
    const SiteId site = map_.frames()[frame].site;
    CodeName name{routine.name, routine.label,
                  site != none && trace_.sites[site].line != 0 ? trace_.sites[site].label : "",
                  routine.label};
    std::size_t steps = 1;
    for (FrameId id = map_.frames()[frame].caller; id != none; id = map_.frames()[id].caller) {
        const Routine &caller = routine_of(id);
        if (!has_name(caller) || is_runtime(caller))
            continue;
        if (steps == 1)
            name.caller = caller.label;
        const bool is_cut = ++steps > most_steps;
        name.path = fmt::format("{}{}{}", is_cut ? "…" : caller.label, calls_sign, name.path);
        if (is_cut)
            break;
    }
    return name;
}

void FunctionLoads::finish(ScalingRun &run)
{
    for (const CodeCauses *causes : {&code_.waiting, &code_.finished_early}) {
        for (const CausedByCode &caused : causes->paths)
            if (caused.to_change != none && !caused.is_vague)
                loads_[routine_of(caused.to_change).name].caused_s += caused.cost_s;
        for (const CausedOtherwise &rank : causes->otherwise)
            loads_[blocked].caused_s += map_.is_exact() ? 0 : rank.blocked_s;
    }
    std::map<std::string_view, std::pair<double, FrameId>> costliest;
    for (const auto &[frame, time_s] : by_frame_s_)
        if (auto &best = costliest[routine_of(frame).name]; time_s >= best.first)
            best = {time_s, frame};
    for (const auto &[key, sum] : loads_) {
        const std::string name(key);
        const auto found = costliest.find(key);
        const Load load = divided(sum, static_cast<double>(trace_.ranks.size()));
        run.functions[name] = {found == costliest.end() ? CodeName{name, name, "", ""}
                                                        : name_at(found->second.second),
                               load};
        run.named_s += key == blocked || key == unknown ? 0 : load.mean_s;
    }
}

void add_functions(const Trace &trace, const Assessment &figures, ScalingRun &run)
{
    const CodeProfile &profile = figures.code.profile;
    run.code_source = figures.code.map->source();
    if (profile.samples > 0)
        run.sample_s = profile.all_s / static_cast<double>(profile.samples);
    FunctionLoads loads(trace, figures.code);
    for (const RankSummary &rank : figures.summary.ranks)
        loads.add_rank(rank);
    loads.finish(run);
}

// Of one path, over some ranks.
struct PathSums {
    Load stretch;
    double before_s = 0;
    double mpi_s = 0;
    double io_s = 0;
    double wait_s = 0;
    double least_s = 0;
    std::uint32_t callers = 0; // that spend time in the call
    std::uint32_t ranks = 0;   // that spend time in it, or before it
};

void merge(std::vector<PathSums> &sums, const std::vector<PathSums> &parts)
{
    for (std::size_t index = 0; index < sums.size(); ++index) {
        PathSums &sum = sums[index];
        const PathSums &part = parts[index];
        add(sum.stretch, part.stretch);
        sum.before_s += part.before_s;
        sum.mpi_s += part.mpi_s;
        sum.io_s += part.io_s;
        sum.wait_s += part.wait_s;
        if (part.callers > 0)
            sum.least_s = sum.callers > 0 ? std::min(sum.least_s, part.least_s) : part.least_s;
        sum.callers += part.callers;
        sum.ranks += part.ranks;
    }
}

// `index_of` leads from a place to one of the `count` rows. The last row is for no place.
std::vector<PathSums> sums_of_rank(const Trace &trace, const RankSummary &summary,
                                   const std::vector<std::size_t> &index_of, std::size_t count)
{
    std::vector<TimeSplit> times(count);
    double callers = 0;
    for (auto [id, end] = threads_of(trace, summary.rank); id < end; ++id) {
        const Thread &thread = trace.threads[id];
        if (!thread.working || thread.calls.size() == 0)
            continue;
        ++callers;
        if (trace.totals) {
            for (const TotalRow &row : trace.totals->threads[id].rows) {
                const Role role = trace.functions[row.function].role;
                if (row.place == none)
                    continue;
                TimeSplit &time = times[index_of[row.place]];
                time[State::computing] += seconds(row.computing);
                if (role != Role::init && role != Role::finalize)
                    time[role == Role::io ? State::io : State::transfer] += seconds(row.time);
            }
            continue;
        }
        for (Segments segments(trace, id); segments.next();) {
            TimeSplit &time = segments->next < thread.calls.size()
                                  ? times[index_of[thread.calls.place[segments->next]]]
                                  : times.back();
            time[segments->state] += seconds(segments->end - segments->begin - segments->inside);
            time[State::transfer] += seconds(segments->inside);
        }
    }

    std::vector<PathSums> sums(count);
    double all_before_s = 0;
    for (std::size_t index = 0; index < count && callers > 0; ++index) {
        const TimeSplit &time = times[index];
        PathSums &sum = sums[index];
        all_before_s += sum.before_s = (time[State::computing] + time[State::idle]) / callers;
        sum.least_s = sum.mpi_s = (time.mpi() - time[State::io]) / callers;
        sum.io_s = time[State::io] / callers;
        sum.wait_s = time[State::waiting] / callers;
        sum.callers = sum.mpi_s > 0;
        sum.ranks = time.total() > 0;
    }
    // Workers make no calls, so their computing follows that of the thread that they work for.
    const double with_core = share_with_core(summary);
    const double running_s = summary.time[State::computing] * with_core;
    for (PathSums &sum : sums)
        if (sum.before_s > 0)
            sum.stretch = load_of_rank(summary.rank, running_s * sum.before_s / all_before_s,
                                       sum.before_s * with_core);
    return sums;
}

// Sets Load::other_branches_s.
void add_other_branches(const Trace &trace, const Summary &summary,
                        const std::vector<std::size_t> &index_of, std::vector<PathSums> &sums)
{
    std::map<RankId, double> by_rank_s;
    for (PathSums &sum : sums) {
        const RankId rank = sum.stretch.busiest;
        if (rank == no_rank || sum.ranks == trace.ranks.size())
            continue;
        const auto [entry, is_new] = by_rank_s.try_emplace(rank);
        if (is_new) {
            const std::vector<PathSums> own =
                sums_of_rank(trace, summary.ranks[rank], index_of, sums.size());
            for (std::size_t index = 0; index < sums.size(); ++index)
                entry->second += own[index].ranks == 0 ? sums[index].stretch.rank_s : 0;
        }
        sum.stretch.other_branches_s = entry->second / static_cast<double>(trace.ranks.size());
    }
}

void add_paths(const Trace &trace, const Assessment &figures, ScalingRun &run)
{
    // A label depends on the run's other paths, so it cannot be the key.
    std::map<std::string, std::size_t> index_of_key;
    std::vector<std::size_t> index_of;
    std::vector<PathCost> paths;
    for (PlaceId place = 0; place < trace.places.size(); ++place) {
        const SiteProfile site = site_at(trace, place, true);
        const auto [entry, is_new] = index_of_key.try_emplace(
            fmt::format("{}\n{}\n{}\n{}", site.function, site.file, site.position, site.route),
            paths.size());
        index_of.push_back(entry->second);
        if (is_new)
            paths.push_back({{site.function, site.function,
                              site.own_site.empty() ? site.label : site.own_site, site.place},
                             site.file});
    }
    std::vector<PathSums> sums = sum_ranks(
        trace,
        [&](RankId rank, std::size_t) {
            return sums_of_rank(trace, figures.summary.ranks[rank], index_of, paths.size() + 1);
        },
        merge);
    add_other_branches(trace, figures.summary, index_of, sums);

    const auto ranks = static_cast<double>(trace.ranks.size());
    for (const ProfileRow &row : figures.summary.places) {
        paths[index_of[row.place]].calls +=
            static_cast<double>(row.calls - row.failed_polls) / ranks;
        paths[index_of[row.place]].bytes += static_cast<double>(row.bytes) / ranks;
    }
    for (const auto *causes : {&figures.causes.causes, &figures.causes.of_finishing_early})
        for (const Cause &cause : *causes)
            if (cause.kind == CauseKind::computing && cause.before != none)
                sums[index_of[cause.before]].stretch.caused_s += cause.cost_s;
    for (const auto &[key, index] : index_of_key) {
        const PathSums &sum = sums[index];
        PathCost &path = run.paths[key] = std::move(paths[index]);
        path.before_s = sum.before_s / ranks;
        path.mpi_s = sum.mpi_s / ranks;
        path.io_s = sum.io_s / ranks;
        path.wait_s = sum.wait_s / ranks;
        path.share_of_ranks = sum.ranks / ranks;
        path.least_s = sum.least_s * sum.callers / ranks;
        const std::string name = "the code before " + path.name.function;
        run.stretches[key] = {{name, name, path.name.site, path.name.path},
                              divided(sum.stretch, ranks)};
    }
    const std::string last = "the code after the last call";
    run.stretches[last] = {{last, last, "", ""}, divided(sums.back().stretch, ranks)};
}

} // namespace

ScalingRun measure_for_scaling(const Trace &trace, const Progress &progress)
{
    const Assessment figures = trace.totals ? assess_whole_run(trace, {}, {}).figures
                                            : cached_assessment(trace, {}, progress);
    ScalingRun run;
    run.path = trace.path;
    run.info = trace.run;
    for (const Rank &rank : trace.ranks)
        run.all_threads += rank.working_threads;
    run.runtime_s = figures.summary.runtime_s;
    run.complete = trace.complete && figures.summary.ranks.size() == trace.ranks.size();
    run.has_calls = trace.has_calls;
    run.is_summary = trace.totals.has_value();
    run.warnings = trace.warnings;
    run.crowded = find_crowded_host(trace);
    run.efficiency = figures.summary.efficiency;
    if (run.complete && run.has_calls) {
        add_times(trace, figures, run);
        add_functions(trace, figures, run);
        add_paths(trace, figures, run);
    }
    return run;
}

} // namespace tlog
