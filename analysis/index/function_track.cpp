#include "analysis/index/function_track.h"

namespace tlog::index
{
namespace
{

class FunctionTrack final : public Track
{
public:
    FunctionTrack(const Thread &thread, const FunctionCategories &categories)
        : thread_(thread), calls_(thread.calls), categories_(categories)
    {
    }

    [[nodiscard]] std::size_t size() const override { return calls_.size(); }
    [[nodiscard]] Time begin_of(std::size_t item) const override { return calls_.enter[item]; }
    [[nodiscard]] Interval life() const override { return thread_.span; }
    [[nodiscard]] Cursor seek(Time time) const override
    {
        return {calls_.first_ending_after(time)};
    }

    void cover(Coverage &coverage, Cursor &cursor) const override
    {
        coverage.add(background, thread_.span.begin, thread_.span.end);
        const Coverage::Pen pen = coverage.pen({coverage.from(), coverage.to()});
        const std::size_t calls = calls_.size();
        unsigned used = 0;
        std::size_t call = cursor.item;
        for (; call < calls && calls_.enter[call] < pen.range.end; ++call) {
            const Category category = categories_.by_place[calls_.place[call]];
            used |= 1U << category;
            pen.add(category, calls_.enter[call], calls_.leave[call]);
        }
        coverage.use(used);
        cursor.item = std::max(cursor.item + 1, call) - 1;
    }

private:
    const Thread &thread_;
    const Calls &calls_;
    const FunctionCategories &categories_;
};

} // namespace

FunctionCategories::FunctionCategories(const Trace &trace,
                                       const std::vector<ProfileRow> &longest_first, bool of_calls,
                                       std::size_t most, const std::vector<RoutineId> &first)
{
    for (const RoutineId routine : first)
        named.emplace_back(std::uint32_t{routine});
    for (const ProfileRow &row : longest_first) {
        const Function &function = trace.functions[row.function];
        if (function.is_call() != of_calls || std::ranges::count(named, row.function) > 0)
            continue;
        // MPI_Init is often the longest call, and seldom the one of interest.
        if (named.size() < most && function.role != Role::init && function.role != Role::finalize)
            named.push_back(row.function);
        else
            has_others = true;
    }
    by_function.assign(trace.functions.size(), others());
    for (std::size_t place = 0; place < named.size(); ++place)
        by_function[named[place]] = static_cast<Category>(place + 1);
    for (const Place &place : trace.places)
        by_place.push_back(by_function[place.function]);
}

std::shared_ptr<const Track> function_track(const Trace &trace, ThreadId thread,
                                            const FunctionCategories &categories)
{
    return std::make_shared<FunctionTrack>(trace.threads[thread], categories);
}

RegionTrack::RegionTrack(const Thread &thread, unsigned depth, const FunctionCategories &categories)
    : thread_(thread), categories_(categories)
{
    for (std::uint32_t region = 0; region < thread.regions.size(); ++region)
        if (thread.regions[region].depth == depth)
            regions_.push_back(region);
}

Cursor RegionTrack::seek(Time time) const
{
    const auto first = std::partition_point(regions_.begin(), regions_.end(), [&](auto region) {
        return thread_.regions[region].end <= time;
    });
    return {static_cast<std::size_t>(first - regions_.begin())};
}

void RegionTrack::cover(Coverage &coverage, Cursor &cursor) const
{
    coverage.add(background, thread_.span.begin, thread_.span.end);
    std::size_t item = cursor.item;
    for (; item < size() && at(item).begin < coverage.to(); ++item)
        coverage.add(categories_.by_function[at(item).function], at(item).begin, at(item).end);
    cursor.item = std::max(cursor.item + 1, item) - 1;
}

unsigned region_levels(const Thread &thread)
{
    unsigned levels = 0;
    for (const Region &region : thread.regions)
        levels = std::max(levels, region.depth + 1U);
    return levels;
}

} // namespace tlog::index
