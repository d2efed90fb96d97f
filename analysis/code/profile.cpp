#include "analysis/code/profile.h"

#include "analysis/base/flat_map.h"
#include "analysis/model/shards.h"
#include "analysis/model/spread.h"
#include "analysis/names/own_code.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>
#include <utility>

namespace tlog
{
namespace
{

// Only the working threads have a part in the rank's computing, so only theirs is scaled.
std::vector<PathTime> paths_of(const Trace &trace, const CodeMap &map, const Selection &selection,
                               const RankSummary &summary)
{
    const Rank &rank = trace.ranks[summary.rank];
    struct Sum {
        PathTime path;
        double working_s = 0;
    };
    FlatMap<std::uint64_t, Sum> by_frame;
    double sampled_s = 0;
    std::uint64_t samples = 0;
    for (ThreadId id = rank.first_thread; id < rank.first_thread + rank.thread_count; ++id) {
        const Windows windows(trace, selection, id);
        const bool is_scaled = trace.threads[id].working && !map.is_exact();
        map.for_each_stay(id, [&](const Stay &stay) {
            const Time time = map.is_exact() ? windows.overlap({stay.time, stay.time + stay.weight})
                              : windows.contains(stay.time) ? stay.weight
                                                            : 0;
            if (time == 0)
                return;
            auto &[path, working_s] = by_frame.at(stay.frame, {{summary.rank, stay.frame}});
            path.samples += map.is_exact() ? 0 : 1;
            (is_scaled ? working_s : path.self_s) += seconds(time);
            sampled_s += is_scaled ? seconds(time) : 0;
            samples += is_scaled ? 1 : 0;
        });
    }
    const double scale = sample_scale(trace, summary, sampled_s, samples);
    std::vector<PathTime> paths;
    by_frame.for_each([&](std::uint64_t, const Sum &sum) {
        paths.emplace_back(sum.path).self_s += scale * sum.working_s;
    });
    std::ranges::sort(paths, {}, &PathTime::frame);
    return paths;
}

// The rows of functions, or of lines.
class Rows
{
public:
    Rows(const CodeMap &map, bool by_line) : frames_(map.frames()), by_line_(by_line) {}

    void add_time(const PathTime &path)
    {
        row_of(path.frame).row.self_s += path.self_s;
        for (FrameId frame = path.frame; frame != none; frame = frames_[frame].caller) {
            auto &[row, counted_for] = row_of(frame);
            if (std::exchange(counted_for, path.frame) == path.frame)
                continue;
            row.total_s += path.self_s;
            row.samples += path.samples;
        }
    }

    void add_caused(const CausedByCode &caused)
    {
        row_of(caused.to_change).row.caused_wait_s += caused.cost_s;
    }

    std::vector<CodeRow> sorted() const
    {
        std::vector<CodeRow> rows;
        entries_.for_each([&](std::uint64_t, const Entry &entry) { rows.push_back(entry.row); });
        std::ranges::sort(rows, [](const CodeRow &a, const CodeRow &b) {
            return std::tie(b.self_s, b.total_s, a.routine, a.site) <
                   std::tie(a.self_s, a.total_s, b.routine, b.site);
        });
        return rows;
    }

private:
    struct Entry {
        CodeRow row;
        FrameId counted_for = none; // the last path, so that recursion counts once
    };

    Entry &row_of(FrameId id)
    {
        const Frame &frame = frames_[id];
        const SiteId site = by_line_ ? frame.site : SiteId(none);
        return entries_.at(pair_key(frame.routine, site), {{frame.routine, site}});
    }

    const std::vector<Frame> &frames_;
    bool by_line_;
    FlatMap<std::uint64_t, Entry> entries_;
};

void find_costliest_lines(const CodeMap &map, CodeProfile &profile)
{
    std::vector<const CodeRow *> costliest(map.routines().size());
    for (const CodeRow &line : profile.lines)
        if (const CodeRow *&best = costliest[line.routine]; !best || line.total_s > best->total_s)
            best = &line;
    for (CodeRow &row : profile.routines)
        row.site = costliest[row.routine]->site;
}

void add_rows(const CodeMap &map, const std::map<FrameId, PathTime> &by_frame,
              std::span<const CausedByCode> caused, CodeProfile &profile)
{
    for (const auto &[frame, path] : by_frame) {
        profile.all_s += path.self_s;
        profile.samples += path.samples;
        profile.unknown_s += frame == none ? path.self_s : 0;
    }
    for (const bool by_line : {false, true}) {
        Rows rows(map, by_line);
        for (const auto &[frame, path] : by_frame)
            if (frame != none)
                rows.add_time(path);
        for (const CausedByCode &part : caused)
            if (part.to_change != none)
                rows.add_caused(part);
        (by_line ? profile.lines : profile.routines) = rows.sorted();
    }
    find_costliest_lines(map, profile);
}

} // namespace

CodeProfile profile_paths(const CodeMap &map, Column<PathTime> paths)
{
    std::map<FrameId, PathTime> by_frame;
    for (const PathTime &path : paths) {
        PathTime &sum = by_frame[path.frame];
        sum = {no_rank, path.frame, sum.self_s + path.self_s, sum.samples + path.samples};
    }
    CodeProfile profile;
    profile.paths = std::move(paths);
    add_rows(map, by_frame, {}, profile);
    return profile;
}

double sample_scale(const Trace &trace, const RankSummary &rank, double sampled_s,
                    std::uint64_t samples)
{
    if (samples == 0)
        return 1;
    const std::optional<CoreUse> &use = rank.core_use;
    const double running_s =
        (rank.time[State::computing] - (use ? use->preempted_s + use->blocked_s : 0)) *
        trace.ranks[rank.rank].working_threads;
    const double most = use ? 1 + 3 / std::sqrt(static_cast<double>(samples)) : 1;
    return std::clamp(running_s / sampled_s, 0.0, most);
}

CodeProfile profile_code(const Trace &trace, const CodeMap &map, const Selection &selection,
                         const Summary &summary, std::span<const CausedByCode> caused)
{
    CodeProfile profile;
    if (map.source() == CodeSource::nothing)
        return profile;
    const IdRange<RankId> own = own_ranks(trace);
    std::vector<std::vector<PathTime>> own_paths(own.size());
    // By frame, with `none` last.
    using Sums = std::map<FrameId, PathTime>;
    const Sums by_frame = sum_ranks(
        trace,
        [&](RankId rank, std::size_t) {
            Sums sums;
            const auto row = std::ranges::lower_bound(summary.ranks, rank, {}, &RankSummary::rank);
            if (row != summary.ranks.end() && row->rank == rank)
                own_paths[rank - own.begin] = paths_of(trace, map, selection, *row);
            for (const PathTime &path : own_paths[rank - own.begin])
                sums.emplace_hint(sums.end(), path.frame, path);
            return sums;
        },
        [](Sums &sums, Sums more) {
            sums.merge(more);
            for (const auto &[frame, path] : more) {
                sums[frame].self_s += path.self_s;
                sums[frame].samples += path.samples;
            }
        });
    for (std::vector<PathTime> &paths : own_paths)
        for (const PathTime &path : std::exchange(paths, {}))
            profile.paths.push_back(path);
    profile.paths = concatenate(trace, std::move(profile.paths));
    add_rows(map, by_frame, caused, profile);
    return profile;
}

RoutineId usual_caller(const CodeMap &map, const CodeProfile &profile, RoutineId routine)
{
    const std::vector<Frame> &frames = map.frames();
    const auto tells_nothing = [&](RoutineId id) {
        return id == routine || !has_name(map.routines()[id]) || is_runtime(map.routines()[id]);
    };
    // A header's code, such as std::sin, is compiled into the user's function that calls it.
    const auto own_in_same_module = [&](FrameId first) {
        for (FrameId id = first; id != none; id = frames[id].caller) {
            const Routine &caller = map.routines()[frames[id].routine];
            if (caller.module != map.routines()[frames[first].routine].module)
                break;
            if (caller.is_own && !tells_nothing(frames[id].routine))
                return id;
        }
        return first;
    };
    std::map<RoutineId, double> by_caller;
    double all_s = 0;
    for (const PathTime &path : profile.paths) {
        FrameId id = path.frame;
        if (id == none || frames[id].routine != routine)
            continue;
        while (id != none && tells_nothing(frames[id].routine))
            id = frames[id].caller;
        id = own_in_same_module(id);
        by_caller[id == none ? RoutineId(none) : frames[id].routine] += path.self_s;
        all_s += path.self_s;
    }
    for (const auto &[caller, self_s] : by_caller)
        if (2 * self_s > all_s)
            return caller;
    return none;
}

std::vector<double> total_by_rank(const Trace &trace, const CodeMap &map,
                                  const CodeProfile &profile, RoutineId routine)
{
    const std::vector<bool> within = map.frames_within({&routine, 1});
    return by_rank(trace, [&](RankId rank, std::size_t) {
        double total_s = 0;
        for (const PathTime &path :
             std::ranges::equal_range(profile.paths, rank, {}, &PathTime::rank))
            if (path.frame != none && within[path.frame])
                total_s += path.self_s;
        return total_s;
    });
}

} // namespace tlog
