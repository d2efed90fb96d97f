#include "analysis/index/indexed_trace.h"

#include "analysis/assessment/cached.h"
#include "analysis/base/parallel.h"
#include "analysis/load.h"
#include "analysis/model/cached.h"

namespace tlog::index
{
namespace
{

// Rows with fewer items are indexed in no time.
constexpr std::size_t least_cached_items = 200'000;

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
    : trace(std::move(loaded)), whole(cached_assessment(trace, {}, progress)), states(trace),
      code(trace, whole, named_functions),
      calls(trace, whole.summary.functions, true, named_functions),
      regions(trace, whole.summary.functions, false, named_functions),
      prepared_(prepare(trace, whole)), levels(std::move(prepared_.levels)),
      arrows(trace, std::move(prepared_.sends)), long_waits(std::move(prepared_.long_waits)),
      main_part(main_part_of(trace)), overview(overview_of(trace, prepared_))
{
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

std::vector<std::shared_ptr<const RowIndex>>
IndexedTrace::index_rows(const std::vector<Row> &rows) const
{
    std::vector<Tracks> by_row(rows.size());
    parallel_for(rows.size(), [&](std::size_t index, std::size_t) {
        const Row &row = rows[index];
        by_row[index] = tracks(row.content, row.ranks, row.thread, row.depth);
    });
    std::size_t items = 0;
    for (const Tracks &own : by_row)
        for (const auto &track : own)
            items += track->size();

    const auto cut = [&] {
        std::vector<RowIndex::Tiles> tiles(rows.size());
        parallel_for(rows.size(), [&](std::size_t index, std::size_t) {
            tiles[index] = RowIndex(by_row[index], categories(rows[index].content)).take_tiles();
        });
        return tiles;
    };
    auto tiles = items < least_cached_items ? cut() : cached(trace, "rows" + pack(rows), cut);
    std::vector<std::shared_ptr<const RowIndex>> indexes;
    indexes.reserve(rows.size());
    for (std::size_t index = 0; index < rows.size(); ++index)
        indexes.push_back(std::make_shared<RowIndex>(
            std::move(by_row[index]), categories(rows[index].content), std::move(tiles[index])));
    return indexes;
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
    if (const Item computing = computing_at(trace, id, stretch.begin);
        stretch.length() > 0 && time_of(computing).begin <= stretch.begin &&
        time_of(computing).end >= stretch.end)
        return computing;
    return call < thread.calls.size() ? Item::of({id, call}) : Item{};
}

CodeChoice IndexedTrace::code_of(Item item) const
{
    const CodeMap &map = *whole.code.map;
    if (item.kind == Item::Kind::region && map.is_exact())
        return {std::uint32_t{trace.threads[item.thread].regions[item.id].function}};
    if (item.kind != Item::Kind::computing || map.source() != CodeSource::samples)
        return {};
    const Interval time = time_of(item);
    const Column<Sample> &samples = trace.threads[item.thread].samples;
    std::map<RoutineId, Time> weights;
    for (auto at = std::ranges::lower_bound(samples, time.begin, {}, &Sample::time);
         at != samples.end() && at->time < time.end; ++at)
        if (at->frame != none)
            weights[trace.frames[code.shown_as[at->frame]].routine] += at->weight;
    const auto most = std::ranges::max_element(weights, {}, [](auto &one) { return one.second; });
    return most == weights.end() ? CodeChoice{} : CodeChoice{most->first};
}

std::shared_ptr<const IndexedTrace> load_indexed(const std::string &path, const Progress &progress,
                                                 const Naming &naming)
{
    constexpr double loading = 0.75;
    return std::make_shared<IndexedTrace>(load_trace(path, part_of(progress, 0, loading), naming),
                                          part_of(progress, loading, 0.97));
}

} // namespace tlog::index
