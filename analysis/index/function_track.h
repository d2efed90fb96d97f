// A thread's calls by function, and its user regions by depth.
#pragma once

#include "analysis/index/track.h"
#include "analysis/measure/summary.h"

namespace tlog::index
{

// The costliest calls, or regions, get a category each, from 1 on; the others share the last.
// Regions that are the routines `first` come before them.
struct FunctionCategories {
    FunctionCategories(const Trace &trace, const std::vector<ProfileRow> &longest_first,
                       bool of_calls, std::size_t most, const std::vector<RoutineId> &first = {});

    [[nodiscard]] std::size_t count() const { return named.size() + 2; }
    [[nodiscard]] Category others() const { return static_cast<Category>(named.size() + 1); }

    std::vector<FunctionId> named;
    bool has_others = false;
    std::vector<Category> by_function;
    std::vector<Category> by_place;
};

// The trace and the categories must outlive a track.
std::shared_ptr<const Track> function_track(const Trace &trace, ThreadId thread,
                                            const FunctionCategories &categories);

// The regions of one depth, which never overlap.
class RegionTrack final : public Track
{
public:
    RegionTrack(const Thread &thread, unsigned depth, const FunctionCategories &categories);

    [[nodiscard]] std::size_t size() const override { return regions_.size(); }
    [[nodiscard]] Time begin_of(std::size_t item) const override { return at(item).begin; }
    [[nodiscard]] Interval life() const override { return thread_.span; }
    [[nodiscard]] Cursor seek(Time time) const override;
    void cover(Coverage &coverage, Cursor &cursor) const override;

    [[nodiscard]] const Region &at(std::size_t item) const { return thread_.regions[id_of(item)]; }
    // Its place in Thread::regions.
    [[nodiscard]] std::uint32_t id_of(std::size_t item) const { return regions_[item]; }

private:
    const Thread &thread_;
    const FunctionCategories &categories_;
    Column<std::uint32_t> regions_;
};

// How many levels of regions the thread has.
unsigned region_levels(const Thread &thread);

} // namespace tlog::index
