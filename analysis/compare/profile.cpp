#include "analysis/compare/profile.h"

#include "analysis/assessment/cached.h"
#include "analysis/base/parallel.h"
#include "analysis/model/cached.h"
#include "analysis/model/lookup.h"
#include "analysis/model/segments.h"
#include "analysis/names/labels.h"
#include "analysis/whole_run/whole_run.h"
#include "analysis/wording/wording.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <map>
#include <stdexcept>
#include <utility>

namespace tlog
{
namespace
{

Spending spending_of(const TimeSplit &time, std::optional<double> hidden_s)
{
    const double compute_s = time[State::computing], wait_s = time[State::waiting],
                 transfer_s = time[State::transfer];
    return {compute_s,
            wait_s,
            transfer_s,
            time[State::io] + time[State::polling] + time[State::idle] + time[State::paused] +
                time[State::tracer],
            hidden_s,
            wait_s + transfer_s + time[State::polling]};
}

// Each moment belongs to the call that it lies in or leads up to. Means over the ranks.
std::vector<TimeSplit> times_by_place(const Trace &trace)
{
    // In fixed point, so that the sums do not depend on which worker had which thread.
    constexpr std::int64_t one = std::int64_t{1} << 50;
    using Sums = std::array<__int128, state_count>;
    std::vector<std::vector<Sums>> parts(worker_count(), std::vector<Sums>(trace.places.size()));
    parallel_for(trace.threads.size(), [&](std::size_t id, std::size_t worker) {
        const Thread &thread = trace.threads[id];
        if (!thread.working)
            return;
        const __int128 weight = one / trace.ranks[thread.rank].working_threads;
        for (Segments segments(trace, static_cast<ThreadId>(id)); segments.next();)
            if (segments->next < thread.calls.size()) {
                Sums &sums = parts[worker][thread.calls.place[segments->next]];
                sums[static_cast<std::size_t>(segments->state)] +=
                    weight * (segments->end - segments->begin - segments->inside);
                sums[static_cast<std::size_t>(State::transfer)] += weight * segments->inside;
            }
    });
    const double per_second = 1e9 * one * static_cast<double>(trace.ranks.size());
    std::vector<TimeSplit> times(trace.places.size());
    for (std::size_t place = 0; place < times.size(); ++place) {
        for (std::size_t state = 0; state < state_count; ++state) {
            __int128 sum = 0;
            for (const std::vector<Sums> &part : parts)
                sum += part[place][state];
            times[place].by_state.at(state) = static_cast<double>(sum) / per_second;
        }
    }
    return times;
}

std::vector<TimeSplit> totals_by_place(const Trace &trace)
{
    std::vector<TimeSplit> times(trace.places.size());
    for (ThreadId id = 0; id < trace.threads.size(); ++id) {
        const double weight = 1.0 / trace.ranks[trace.threads[id].rank].working_threads /
                              static_cast<double>(trace.ranks.size());
        for (const TotalRow &row : trace.totals->threads[id].rows) {
            const Role role = trace.functions[row.function].role;
            if (row.place == none)
                continue;
            times[row.place][State::computing] += weight * seconds(row.computing);
            if (role != Role::init && role != Role::finalize)
                times[row.place][role == Role::io ? State::io : State::transfer] +=
                    weight * seconds(row.time);
        }
    }
    return times;
}

// The totals hold all time in MPI as transfer, and by site no idling or time of the tracer's.
void forget_events(Profile &profile)
{
    const auto forget = [](Spending &spent) {
        spent.wait_s = spent.transfer_s = spent.hidden_s = std::nullopt;
    };
    profile.is_summary = true;
    forget(profile.mean);
    std::ranges::for_each(profile.ranks, forget);
    for (std::vector<SiteProfile> *sites : {&profile.sites, &profile.paths})
        for (SiteProfile &site : *sites) {
            forget(site.spent);
            site.spent.other_s.reset();
        }
}

std::string route_of(const Trace &trace, PlaceId place)
{
    std::string route;
    for (FrameId id = trace.places[place].frame; id != none; id = trace.frames[id].caller)
        if (const Routine &routine = trace.routines[trace.frames[id].routine]; has_name(routine))
            route.append(routine.name).append("\n");
    return route;
}

std::string frames_of(const Trace &trace, PlaceId place)
{
    std::string frames = trace.places[place].is_folded ? "folded\n" : "";
    for (FrameId id = trace.places[place].frame; id != none; id = trace.frames[id].caller) {
        const SiteId site = trace.frames[id].site;
        frames += fmt::format("{} {}\n", trace.routines[trace.frames[id].routine].name,
                              site == none ? "" : trace.sites[site].label);
    }
    return frames;
}

std::vector<SiteProfile> sites_of(const Trace &trace, const Summary &summary,
                                  const Overlap &overlap, const std::vector<TimeSplit> &times,
                                  bool by_path)
{
    struct Sums {
        SiteProfile site;
        TimeSplit time;
        OverlapSums exchanges;
    };
    std::map<std::tuple<std::string, std::uint64_t, std::string, std::string>, Sums> all;
    std::vector<Sums *> of_place(trace.places.size());
    const auto sums_at = [&](PlaceId place) -> Sums & {
        if (!of_place[place]) {
            const SiteProfile site = site_at(trace, place, by_path);
            of_place[place] =
                &all.try_emplace({site.file, site.position, site.function, site.place},
                                 Sums{site, {}, {}})
                     .first->second;
        }
        return *of_place[place];
    };
    for (PlaceId place = 0; place < trace.places.size(); ++place)
        for (std::size_t state = 0; state < state_count && times[place].total() > 0; ++state)
            sums_at(place).time.by_state.at(state) += times[place].by_state.at(state);
    for (const ProfileRow &row : summary.places) {
        SiteProfile &site = sums_at(row.place).site;
        site.calls += row.calls - row.failed_polls;
        site.bytes += row.bytes;
    }
    for (const OverlapRow &row : overlap.rows)
        sums_at(row.place).exchanges += row.sums;

    double threads = 0;
    for (const Rank &rank : trace.ranks)
        threads += rank.working_threads;
    std::vector<SiteProfile> sites;
    for (auto &[key, sums] : all) {
        std::optional<double> hidden_s = sums.exchanges.hidden_s();
        if (sums.exchanges.count == sums.exchanges.without_window)
            hidden_s = 0;
        else if (hidden_s)
            *hidden_s /= threads;
        sums.site.spent = spending_of(sums.time, hidden_s);
        sites.push_back(std::move(sums.site));
    }
    return sites;
}

void add_functions(const Trace &trace, const Code &code, Profile &profile)
{
    const auto ranks = static_cast<double>(trace.ranks.size());
    double threads = 0;
    for (const Rank &rank : trace.ranks)
        threads += rank.working_threads;
    profile.code_source = code.map->source();
    for (const CodeRow &row : code.profile.routines) {
        const Routine &routine = code.map->routines()[row.routine];
        profile.functions.push_back({routine.name, routine.label, routine.module,
                                     row.self_s / threads, row.total_s / threads,
                                     row.caused_wait_s / ranks});
    }
    if (code.profile.samples > 0)
        profile.sample_s = code.profile.all_s / static_cast<double>(code.profile.samples) / threads;
}

// Unknown where one of them is.
Spending mean_spending(const std::vector<Spending> &repeats)
{
    Spending mean = {0, 0, 0, 0, 0, 0};
    for (const Spending &spent : repeats)
        for (const auto figure : spending_figures)
            if (mean.*figure && spent.*figure)
                *(mean.*figure) += *(spent.*figure) / static_cast<double>(repeats.size());
            else
                (mean.*figure).reset();
    return mean;
}

std::vector<SiteProfile> take_mean_sites(std::vector<Profile> &repeats,
                                         std::vector<SiteProfile> Profile::*list)
{
    // A path's label depends on the run's other paths, so it cannot be the key.
    std::map<std::tuple<std::string, std::string, std::string>, SiteProfile> all;
    const bool all_know = std::ranges::none_of(
        repeats, [&](const Profile &repeat) { return (repeat.*list).empty(); });
    for (std::size_t index = 0; index < repeats.size(); ++index)
        for (const SiteProfile &site : std::exchange(repeats[index].*list, {})) {
            const auto [entry, is_new] =
                all.try_emplace({site.function, site.label, site.frames}, site);
            SiteProfile &sum = entry->second;
            sum.calls += is_new ? 0 : site.calls;
            sum.bytes += is_new ? 0 : site.bytes;
            sum.repeats.resize(repeats.size(), {0, 0, 0, 0, 0, 0});
            for (const auto figure : spending_figures) {
                std::optional<double> &sum_s = sum.repeats[index].*figure;
                const std::optional<double> &own_s = site.spent.*figure;
                sum_s = sum_s && own_s ? std::optional(*sum_s + *own_s) : std::nullopt;
            }
            // The longer label tells it from more paths.
            if (site.place.size() > sum.place.size())
                sum.place = site.place;
        }
    std::vector<SiteProfile> sites;
    if (!all_know)
        return sites;
    for (auto &[key, site] : all) {
        site.calls = (site.calls + repeats.size() / 2) / repeats.size();
        site.bytes /= repeats.size();
        site.spent = mean_spending(site.repeats);
        sites.push_back(std::move(site));
    }
    std::ranges::stable_sort(sites, {}, [](const SiteProfile &site) {
        return std::tie(site.file, site.position, site.function, site.place);
    });
    return sites;
}

std::vector<FunctionProfile> take_mean_functions(std::vector<Profile> &repeats)
{
    const auto count = static_cast<double>(repeats.size());
    std::map<std::string, FunctionProfile> all;
    for (std::size_t index = 0; index < repeats.size(); ++index)
        for (const FunctionProfile &function : std::exchange(repeats[index].functions, {})) {
            FunctionProfile &mean =
                all.try_emplace(function.name,
                                FunctionProfile{function.name, function.label, function.module, 0,
                                                0, 0, Repeats(repeats.size()),
                                                Repeats(repeats.size())})
                    .first->second;
            mean.self_s += function.self_s / count;
            mean.total_s += function.total_s / count;
            mean.caused_wait_s += function.caused_wait_s / count;
            mean.self_repeats_s[index] += function.self_s;
            mean.caused_repeats_s[index] += function.caused_wait_s;
        }
    std::vector<FunctionProfile> functions;
    functions.reserve(all.size());
    for (auto &[name, function] : all)
        functions.push_back(std::move(function));
    return functions;
}

void require_alike(const Profile &one, const Profile &other)
{
    if (one.ranks.size() != other.ranks.size())
        throw std::runtime_error(fmt::format(
            "{} has {} and {} has {}, so they are no repeats; 'tlog scaling' compares sizes",
            one.path, wording::counted(one.ranks.size(), "rank"), other.path, other.ranks.size()));
    if (one.run.program != other.run.program && !one.run.program.empty() &&
        !other.run.program.empty())
        throw std::runtime_error(
            fmt::format("{} is a run of {} and {} is one of {}, so they are no repeats", one.path,
                        one.run.program, other.path, other.run.program));
}

} // namespace

Repeats Profile::runtimes_s() const
{
    Repeats times_s;
    for (const Profile &repeat : runs())
        times_s.push_back(repeat.runtime_s);
    return times_s;
}

SiteProfile site_at(const Trace &trace, PlaceId place, bool by_path)
{
    SiteProfile site;
    site.function = function_of(trace, place).name;
    site.label = site_label(trace, place);
    site.place = by_path ? trace.places[place].label : site.label;
    SiteId id = trace.places[place].site;
    if (const FrameId leading = leading_frame(trace, place); by_path && leading != none) {
        id = trace.frames[leading].site;
        site.own_site = own_site_label(trace, place);
        site.route = route_of(trace, place);
    }
    if (by_path)
        site.frames = frames_of(trace, place);
    if (id == none)
        return site;
    const std::string &label = site.file = trace.sites[id].label;
    if (trace.sites[id].line != 0) {
        site.position = trace.sites[id].line;
        site.file.erase(label.rfind(':'));
    } else if (const std::size_t plus = label.rfind("+0x"); plus != std::string::npos) {
        std::from_chars(label.data() + plus + 3, label.data() + label.size(), site.position, 16);
        site.file.erase(plus);
    }
    return site;
}

Profile totals_of(const Trace &trace, const Summary &summary, const Overlap &overlap)
{
    Profile profile;
    profile.path = trace.path;
    profile.run = trace.run;
    profile.complete = trace.complete;
    profile.runtime_s = summary.runtime_s;
    profile.warnings = trace.warnings;
    profile.ranks.resize(trace.ranks.size());
    if (!trace.has_calls)
        return profile;

    const auto ranks = static_cast<double>(summary.ranks.size());
    TimeSplit mean;
    std::optional<double> hidden_s = 0;
    constexpr double notable_loss = 0.1;
    double without_core_s = 0;
    for (const RankSummary &row : summary.ranks) {
        const CoreUse use = row.core_use.value_or(CoreUse{});
        without_core_s += (use.preempted_s + use.preempted_in_mpi_s) / ranks;
        const RankId rank = row.rank;
        const RankOverlap own = overlap.ranks.empty() ? RankOverlap{} : overlap.ranks[rank];
        profile.ranks[rank] = spending_of(row.time, own.hidden_s);
        profile.window_s += seconds(own.sums.window) / trace.ranks[rank].working_threads / ranks;
        for (std::size_t state = 0; state < state_count; ++state)
            mean.by_state.at(state) += row.time.by_state.at(state) / ranks;
        hidden_s = hidden_s && own.hidden_s ? std::optional(*hidden_s + *own.hidden_s / ranks)
                                            : std::nullopt;
    }
    profile.mean = spending_of(mean, hidden_s);
    if (without_core_s > notable_loss * mean.total())
        profile.warnings.push_back(fmt::format(
            "The mean rank had no core for {} of its time, which lengthens the figures.",
            wording::percent(without_core_s / mean.total())));
    return profile;
}

Profile profile_of(const Trace &trace, const Progress &progress)
{
    const Assessment figures = trace.totals ? assess_whole_run(trace, {}, {}).figures
                                            : cached_assessment(trace, {}, progress);
    const Summary &summary = figures.summary;
    const Overlap &overlap = figures.overlap;
    Profile profile = totals_of(trace, summary, overlap);
    if (trace.has_calls) {
        const std::vector<TimeSplit> times = cached(trace, "times by place", [&] {
            return trace.totals ? totals_by_place(trace) : times_by_place(trace);
        });
        profile.sites = sites_of(trace, summary, overlap, times, false);
        if (std::ranges::any_of(trace.places, [](const Place &at) { return at.frame != none; }))
            profile.paths = sites_of(trace, summary, overlap, times, true);
        add_functions(trace, figures.code, profile);
    }
    if (trace.totals)
        forget_events(profile);
    return profile;
}

Profile mean_of(std::vector<Profile> repeats)
{
    if (repeats.size() == 1)
        return std::move(repeats.front());
    const auto count = static_cast<double>(repeats.size());
    Profile mean;
    mean.path = repeats.front().path;
    mean.run = repeats.front().run;
    mean.code_source = repeats.front().code_source;
    std::vector<Spending> spent;
    for (const Profile &repeat : repeats) {
        require_alike(repeats.front(), repeat);
        mean.complete &= repeat.complete;
        mean.is_summary |= repeat.is_summary;
        mean.runtime_s += repeat.runtime_s / count;
        mean.window_s += repeat.window_s / count;
        mean.sample_s += repeat.sample_s / count / count;
        if (repeat.code_source != mean.code_source)
            mean.code_source = CodeSource::nothing;
        for (const std::string &warning : repeat.warnings)
            if (std::ranges::find(mean.warnings, warning) == mean.warnings.end())
                mean.warnings.push_back(warning);
        spent.push_back(repeat.mean);
    }
    mean.mean = mean_spending(spent);
    for (std::size_t rank = 0; rank < repeats.front().ranks.size(); ++rank) {
        std::ranges::transform(repeats, spent.begin(),
                               [&](const Profile &repeat) { return repeat.ranks[rank]; });
        mean.ranks.push_back(mean_spending(spent));
    }
    mean.sites = take_mean_sites(repeats, &Profile::sites);
    mean.paths = take_mean_sites(repeats, &Profile::paths);
    mean.functions = take_mean_functions(repeats);
    if (mean.code_source == CodeSource::nothing)
        mean.functions.clear();
    mean.repeats = std::move(repeats);
    return mean;
}

} // namespace tlog
