#include "analysis/index/prepared.h"

#include "analysis/index/indexed_trace.h"
#include "analysis/model/cached.h"
#include "analysis/model/spread.h"

namespace tlog::index
{
namespace
{

constexpr std::size_t most_long_waits = 2000;
constexpr std::size_t overview_columns = 7680;

using Values = std::vector<std::vector<float>>;

Columns columns_of(const Trace &trace)
{
    const Interval main_part = main_part_of(trace);
    return Columns::over(main_part.begin, main_part.end, overview_columns);
}

std::vector<unsigned> levels_of(const Trace &trace)
{
    const IdRange<ThreadId> own = own_threads(trace);
    std::vector<unsigned> levels(own.size());
    for_own_threads(trace, [&](ThreadId id, std::size_t) {
        levels[id - own.begin] = region_levels(trace.threads[id]);
    });
    return all_gather(trace, std::move(levels));
}

void add(std::vector<float> &sum, const float *part)
{
    for (std::size_t column = 0; column < sum.size(); ++column)
        sum[column] += part[column];
}

Values measure_overview(const Trace &trace, const Assessment &whole)
{
    const StateCategories states(trace);
    const FunctionCategories regions(trace, whole.summary.functions, false, CodeCategories::colors);
    const std::size_t categories = trace.has_calls ? states.count() : regions.count();
    const Columns columns = columns_of(trace);
    std::vector<Shares> parts(worker_count(), Shares(categories, columns));
    for_own_threads(trace, [&](ThreadId id, std::size_t worker) {
        const Thread &thread = trace.threads[id];
        if (thread.working)
            read_items({trace.has_calls ? state_track(trace, id, states)
                                        : std::make_shared<RegionTrack>(thread, 0, regions)},
                       columns.origin, columns.end(), parts[worker]);
    });

    const std::size_t tracks = std::ranges::count(trace.threads, true, &Thread::working);
    Values own(categories, std::vector<float>(columns.count));
    for (Shares &part : parts) {
        part.finish(std::max<std::size_t>(tracks, 1));
        for (Category category = 0; category < part.categories(); ++category)
            add(own[category], part.of(category));
    }
    return all_reduce(trace, std::move(own), [](Values &sum, const Values &part) {
        for (std::size_t category = 0; category < sum.size(); ++category)
            add(sum[category], part[category].data());
    });
}

} // namespace

Prepared prepare(const Trace &trace, const Assessment &whole)
{
    return cached(trace, "index", [&] {
        return Prepared{levels_of(trace), ArrowIndex::find_sends(trace),
                        find_long_waits(trace, most_long_waits), measure_overview(trace, whole),
                        find_extents(trace, *whole.code.map)};
    });
}

Interval main_part_of(const Trace &trace)
{
    if (trace.active.length() <= 0)
        return trace.span;
    const Time end = trace.open_calls.empty() ? trace.active.end : trace.span.end;
    const bool has_last_seconds = trace.totals && trace.totals->gap.end < end;
    return {has_last_seconds ? trace.totals->gap.end : trace.active.begin, end};
}

Shares overview_of(const Trace &trace, const Prepared &prepared)
{
    Shares shares(prepared.overview.size(), columns_of(trace));
    for (Category category = 0; category < shares.categories(); ++category)
        std::ranges::copy(prepared.overview[category], shares.values(category));
    return shares;
}

} // namespace tlog::index
