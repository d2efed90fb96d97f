// Which code each thread ran while it computed. Samples tell that; a trace without any has the
// user's regions, or the functions that another tool instrumented, in their place.
#pragma once

#include "analysis/code/region_stays.h"

#include <span>
#include <string_view>

namespace tlog
{

enum class CodeSource : std::uint8_t { nothing, samples, regions };

class CodeMap
{
public:
    explicit CodeMap(const Trace &trace); // collective
    // Only the names: it has no stays. Routines and frames are those of regions.
    CodeMap(const Trace &trace, CodeSource source, std::vector<Routine> routines = {},
            std::vector<Frame> frames = {})
        : trace_(trace), source_(source), routines_(std::move(routines)), frames_(std::move(frames))
    {
    }

    CodeSource source() const { return source_; }
    bool is_exact() const { return source_ == CodeSource::regions; }

    // The trace's own, or those made from its regions. Ids in analysis/code/ refer to these.
    const std::vector<Routine> &routines() const
    {
        return is_exact() ? routines_ : trace_.routines;
    }
    const std::vector<Frame> &frames() const { return is_exact() ? frames_ : trace_.frames; }

    // The samples in time order, and only those outside MPI. Another process's threads have none.
    const Column<Stay> &stays(ThreadId thread) const { return stays_[thread]; }
    // What delays the thread: its own stays, and its workers' while it waits for them.
    const Column<Stay> &team_stays(ThreadId thread) const
    {
        return team_stays_[thread].empty() ? stays_[thread] : team_stays_[thread];
    }

    // In their place, if is_exact(). Only for this process's working threads.
    RegionStays region_stays(ThreadId thread) const { return {trace_, thread, changes_[thread]}; }
    // Calls visit(stay) for all of an own thread's, of either kind.
    template <class Visit>
    void for_each_stay(ThreadId thread, Visit visit) const
    {
        if (!is_exact())
            std::ranges::for_each(stays_[thread], visit);
        else if (trace_.threads[thread].working)
            region_stays(thread).for_each({distant_past, forever}, visit);
    }

    // Those with this name or label; else those whose name, without arguments, ends in it.
    std::vector<RoutineId> find_routines(std::string_view name) const;
    // For each frame, whether it or one of its callers belongs to one of the routines.
    std::vector<bool> frames_within(std::span<const RoutineId> routines) const;

private:
    void map_regions();

    const Trace &trace_;
    CodeSource source_ = CodeSource::nothing;
    std::vector<Routine> routines_;
    std::vector<Frame> frames_;
    std::vector<Column<Stay>> stays_;
    std::vector<Column<Stay>> team_stays_; // empty for a thread without a team
    std::vector<Column<FrameChange>> changes_;
};

// The first stay at or after `time`, searched from `hint`.
std::size_t first_stay_from(const Column<Stay> &stays, Time time, std::size_t hint = 0);

} // namespace tlog
