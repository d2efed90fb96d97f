#include "analysis/code/code_map.h"

#include "analysis/model/search.h"
#include "analysis/model/segments.h"
#include "analysis/model/spread.h"

#include <algorithm>

namespace tlog
{
namespace
{

// Regions tell more than fewer samples than this, as in a short run or one that mostly sleeps.
constexpr std::size_t least_samples = 25;

Column<Stay> sampled_stays(const Trace &trace, ThreadId id)
{
    const Thread &thread = trace.threads[id];
    Column<Stay> stays;
    Segments segments(trace, id, {});
    for (const Sample &sample : thread.samples) {
        segments.seek({sample.time, sample.time + 1});
        // A library's own threads have samples, but no events to tell that they are alive.
        if (sample.weight > 0 && segments.next() &&
            (segments->state == State::computing ||
             (segments->state == State::idle && !thread.working)))
            stays.push_back({sample.time, sample.weight, sample.frame, segments->next});
    }
    return stays;
}

// The workers' samples from the times when a thread idles, weighted to fill those times.
Column<Stay> borrowed_stays(const Trace &trace, ThreadId id, const CodeMap &map)
{
    const Thread &thread = trace.threads[id];
    const Rank &rank = trace.ranks[thread.rank];
    Column<Stay> borrowed;
    double idle = 0, sampled = 0;
    std::vector<std::size_t> hints(rank.thread_count);
    for (const Interlude &interlude : thread.interludes) {
        if (interlude.state != State::idle)
            continue;
        idle += static_cast<double>(interlude.end - interlude.begin);
        for (std::uint32_t number = 0; number < rank.thread_count; ++number) {
            if (!trace.threads[rank.first_thread + number].worker)
                continue;
            const Column<Stay> &stays = map.stays(rank.first_thread + number);
            std::size_t &index = hints[number];
            for (index = first_stay_from(stays, interlude.begin, index);
                 index < stays.size() && stays[index].time < interlude.end; ++index) {
                Stay &stay = borrowed.emplace_back(stays[index]);
                stay.next = thread.calls.first_ending_after(stay.time);
                sampled += static_cast<double>(stay.weight);
            }
        }
    }
    for (Stay &stay : borrowed)
        stay.weight =
            static_cast<Time>(static_cast<double>(stay.weight) * std::min(1.0, idle / sampled));
    return borrowed;
}

// "Pair::compute(int)" ends in "compute" and in "Pair::compute", but not in "pute".
bool ends_in(std::string_view name, std::string_view tail)
{
    name = name.substr(0, name.rfind('('));
    if (!name.ends_with(tail))
        return false;
    name.remove_suffix(tail.size());
    return name.empty() || name.ends_with("::") || name.ends_with('.');
}

} // namespace

CodeMap::CodeMap(const Trace &trace)
    : trace_(trace), stays_(trace.threads.size()), team_stays_(trace.threads.size())
{
    if (!trace.has_calls)
        return;
    for_own_threads(trace,
                    [&](ThreadId id, std::size_t) { stays_[id] = sampled_stays(trace, id); });
    std::size_t samples = 0;
    for (const Column<Stay> &stays : stays_)
        samples += stays.size();
    samples = all_sum(trace, samples);
    if (samples < least_samples && std::ranges::any_of(trace.threads, [](const Thread &thread) {
            return thread.working && !thread.regions.empty();
        })) {
        map_regions();
        return;
    }
    if (samples > 0)
        source_ = CodeSource::samples;
    for_own_threads(trace, [&](ThreadId id, std::size_t) {
        if (samples == 0 || trace.threads[id].worker || trace.threads[id].calls.size() == 0)
            return;
        Column<Stay> &team = team_stays_[id] = borrowed_stays(trace, id, *this);
        if (!team.empty())
            team.insert(team.end(), stays_[id].begin(), stays_[id].end());
        std::ranges::sort(team, {},
                          [](const Stay &stay) { return std::pair(stay.time, stay.frame); });
    });
}

void CodeMap::map_regions()
{
    source_ = CodeSource::regions;
    // A region's routine has the number of its function.
    routines_.resize(trace_.functions.size());
    for (std::size_t id = 0; id < routines_.size(); ++id) {
        if (trace_.functions[id].role != Role::user)
            continue;
        routines_[id].name = routines_[id].label = trace_.functions[id].name;
        routines_[id].is_own = true;
    }
    const auto frames_of_rank = [&](RankId rank, std::size_t) {
        RegionFrames own;
        for (auto [id, end] = threads_of(trace_, rank); id < end; ++id)
            own.add(trace_.threads[id]);
        return own.frames;
    };
    frames_ = sum_ranks(trace_, frames_of_rank,
                        [](std::vector<Frame> &sum, const std::vector<Frame> &more) {
                            RegionFrames both;
                            both.add(sum);
                            both.add(more);
                            sum = std::move(both.frames);
                        });
    RegionFrames all;
    all.add(frames_);
    changes_.resize(trace_.threads.size());
    // It has every frame, so the workers change nothing in it.
    for_own_threads(trace_, [&](ThreadId id, std::size_t) {
        stays_[id] = {};
        changes_[id] = frame_changes(trace_.threads[id], all.add(trace_.threads[id]));
    });
}

std::vector<RoutineId> CodeMap::find_routines(std::string_view name) const
{
    std::vector<RoutineId> exact, partial;
    for (RoutineId id = 0; !name.empty() && id < routines().size(); ++id) {
        const Routine &routine = routines()[id];
        if (routine.name == name || routine.label == name)
            exact.push_back(id);
        else if (ends_in(routine.name, name))
            partial.push_back(id);
    }
    return exact.empty() ? partial : exact;
}

std::vector<bool> CodeMap::frames_within(std::span<const RoutineId> routines) const
{
    std::vector<bool> within(frames().size());
    for (std::size_t id = 0; id < within.size(); ++id) {
        const Frame &frame = frames()[id];
        within[id] = (frame.caller != none && within[frame.caller]) ||
                     std::ranges::find(routines, frame.routine) != routines.end();
    }
    return within;
}

std::size_t first_stay_from(const Column<Stay> &stays, Time time, std::size_t hint)
{
    return partition_point_near(stays, hint, [&](const Stay &stay) { return stay.time < time; });
}

} // namespace tlog
