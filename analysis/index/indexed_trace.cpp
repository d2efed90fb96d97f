#include "analysis/index/indexed_trace.h"

#include "analysis/base/parallel.h"
#include "analysis/index/row_index.h"
#include "analysis/load.h"

namespace tlog::index
{
namespace
{

constexpr std::size_t most_long_waits = 2000;
constexpr std::size_t overview_columns = 7680;

std::vector<unsigned> levels_of(const Trace &trace)
{
    std::vector<unsigned> levels;
    levels.reserve(trace.threads.size());
    for (const Thread &thread : trace.threads)
        levels.push_back(region_levels(thread));
    return levels;
}

Interval main_part_of(const Trace &trace)
{
    if (trace.active.length() <= 0)
        return trace.span;
    return {trace.active.begin, trace.open_calls.empty() ? trace.active.end : trace.span.end};
}

// Makes a missing value outside the lock, so that several threads can make theirs at once.
template <typename Map, typename Make>
auto remembered(std::mutex &mutex, Map &map, const typename Map::key_type &key, Make make)
{
    std::unique_lock lock(mutex);
    if (const auto found = map.find(key); found != map.end())
        return found->second;
    lock.unlock();
    auto made = make();
    lock.lock();
    return map.emplace(key, std::move(made)).first->second;
}

Progress part_of(const Progress &progress, double from, double to)
{
    if (!progress)
        return {};
    return
        [=](const char *stage, double done) { return progress(stage, from + (to - from) * done); };
}

} // namespace

IndexedTrace::IndexedTrace(Trace loaded, const Progress &progress)
    : trace(std::move(loaded)), whole(assess(trace, {}, progress)), states(trace),
      calls(trace, whole.summary.functions, true, named_functions),
      regions(trace, whole.summary.functions, false, named_functions), levels(levels_of(trace)),
      arrows(trace), long_waits(find_long_waits(trace, most_long_waits)),
      main_part(main_part_of(trace)), overview(measure_overview())
{
}

Shares IndexedTrace::measure_overview() const
{
    const Content content = trace.has_calls ? Content::states : Content::regions;
    const Columns columns = Columns::over(main_part.begin, main_part.end, overview_columns);
    std::vector<RankId> ranks(trace.ranks.size());
    for (std::size_t rank = 0; rank < ranks.size(); ++rank)
        ranks[rank] = static_cast<RankId>(rank);
    const Tracks all = tracks(content, ranks, none);

    std::vector<Shares> parts(worker_count(), Shares(categories(content), columns));
    parallel_for(all.size(), [&](std::size_t track, std::size_t worker) {
        read_items({all[track]}, columns.origin, columns.end(), parts[worker]);
    });
    Shares sum(categories(content), columns);
    for (Shares &part : parts) {
        part.finish(std::max<std::size_t>(all.size(), 1));
        for (Category category = 0; category < sum.categories(); ++category) {
            float *out = sum.values(category);
            for (std::size_t column = 0; column < columns.count; ++column)
                out[column] += part.of(category)[column];
        }
    }
    return sum;
}

std::size_t IndexedTrace::categories(Content content) const
{
    if (content == Content::states)
        return states.states.size();
    if (content == Content::exchanges)
        return band_categories;
    return content == Content::functions ? calls.count() : regions.count();
}

Tracks IndexedTrace::tracks(Content content, const std::vector<RankId> &ranks, ThreadId thread,
                            unsigned depth) const
{
    Tracks found;
    const auto add = [&](ThreadId id) {
        if (content == Content::states)
            found.push_back(state_track(trace, id, states));
        else if (content == Content::functions)
            found.push_back(function_track(trace, id, calls));
        else if (content == Content::regions)
            found.push_back(level(id, depth));
        else if (trace.threads[id].calls.size() > 0)
            found.push_back(bands(id));
    };
    if (thread != none) {
        add(thread);
        return found;
    }
    for (const RankId id : ranks) {
        const Rank &rank = trace.ranks[id];
        for (ThreadId t = rank.first_thread; t < rank.first_thread + rank.thread_count; ++t)
            if (trace.threads[t].working)
                add(t);
    }
    return found;
}

std::shared_ptr<const BandTrack> IndexedTrace::bands(ThreadId thread) const
{
    return remembered(made_.mutex, made_.bands, thread,
                      [&] { return std::make_shared<BandTrack>(trace, thread); });
}

std::shared_ptr<const RegionTrack> IndexedTrace::level(ThreadId thread, unsigned depth) const
{
    return remembered(made_.mutex, made_.levels, {thread, depth}, [&] {
        return std::make_shared<RegionTrack>(trace.threads[thread], depth, regions);
    });
}

Interval IndexedTrace::time_of(Item item) const
{
    return item.kind == Item::Kind::exchange ? bands(item.thread)->time_of(item.id)
                                             : index::time_of(trace, item);
}

Item IndexedTrace::step_from(Item item, bool forward) const
{
    if (item.kind != Item::Kind::exchange)
        return index::step_from(trace, item, forward);
    item.id = forward ? item.id + 1 : item.id - 1;
    return item.id < bands(item.thread)->size() ? item : Item{};
}

Item IndexedTrace::item_at(Content content, ThreadId thread, unsigned depth, Time time,
                           Time reach) const
{
    if (content == Content::states || content == Content::functions)
        return call_near(trace, thread, time, reach);
    for (const Time from : {time, time - reach}) {
        Item item{Item::Kind::exchange, thread};
        if (content == Content::exchanges) {
            const auto track = bands(thread);
            item.id = static_cast<std::uint32_t>(track->seek(from).item);
            if (item.id == track->size())
                continue;
        } else {
            const auto track = level(thread, depth);
            const std::size_t place = track->seek(from).item;
            if (place == track->size())
                continue;
            item = {Item::Kind::region, thread, track->id_of(place)};
        }
        if (time_of(item).begin <= (from == time ? time : time + reach))
            return item;
    }
    return {};
}

Item IndexedTrace::exchange_ended_by(CallRef call) const
{
    const auto track = bands(call.thread);
    for (std::uint32_t band = 0; band < track->size(); ++band)
        if (track->at(band).call == call.call)
            return {Item::Kind::exchange, call.thread, band};
    return {};
}

Item IndexedTrace::item_for(ThreadId id, Interval stretch) const
{
    const Thread &thread = trace.threads[id];
    auto region = std::partition_point(thread.regions.begin(), thread.regions.end(),
                                       [&](const Region &r) { return r.begin < stretch.begin; });
    for (; region != thread.regions.end() && region->begin == stretch.begin; ++region)
        if (region->end == stretch.end)
            return {Item::Kind::region, id,
                    static_cast<std::uint32_t>(region - thread.regions.begin())};
    const CallId call = thread.calls.first_ending_after(stretch.end - 1);
    return call < thread.calls.size() ? Item::of({id, call}) : Item{};
}

std::shared_ptr<const IndexedTrace> load_indexed(const std::string &path, const Progress &progress,
                                                 const Naming &naming)
{
    constexpr double loading = 0.75;
    return std::make_shared<IndexedTrace>(load_trace(path, part_of(progress, 0, loading), naming),
                                          part_of(progress, loading, 0.97));
}

} // namespace tlog::index
