#include "analysis/index/indexed_trace.h"

#include "analysis/assessment/cached.h"
#include "analysis/base/parallel.h"
#include "analysis/index/stretch.h"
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

FunctionCategories region_categories(const Trace &trace, const Assessment &whole,
                                     const CodeCategories &code)
{
    if (whole.code.map->is_exact())
        return {trace, whole.summary.functions, false, CodeCategories::colors, code.named};
    return {trace, whole.summary.functions, false, CodeCategories::colors - code.named.size()};
}

} // namespace

IndexedTrace::IndexedTrace(Trace loaded, const Progress &progress)
    : trace(std::move(loaded)), whole(cached_assessment(trace, {}, progress)), states(trace),
      code(trace, whole), nodes(*whole.code.map),
      calls(trace, whole.summary.functions, true, CodeCategories::colors),
      regions(region_categories(trace, whole, code)), prepared_(prepare(trace, whole)),
      levels(std::move(prepared_.levels)), code_of_threads(std::move(prepared_.code)),
      arrows(trace, std::move(prepared_.sends)), long_waits(std::move(prepared_.long_waits)),
      main_part(main_part_of(trace)), overview(overview_of(trace, prepared_))
{
}

std::size_t IndexedTrace::categories(Content content) const
{
    switch (content) {
    case Content::states:
        return states.count();
    case Content::functions:
        return calls.count();
    case Content::regions:
        return regions.count();
    case Content::exchanges:
        return band_categories;
    case Content::stack:
        return code.count();
    case Content::code:
        return states.count() + code.others();
    case Content::innermost_region:
        return states.count() + regions.others();
    case Content::chosen_code:
        break;
    }
    return states.count() + 1;
}

FrameCategories IndexedTrace::frame_categories(Content content, CodeChoice chosen) const
{
    std::vector<Category> found;
    if (content == Content::innermost_region)
        found = regions.by_function;
    else if (content == Content::code)
        for (const FrameId shown : code.shown_as)
            found.push_back(code.of(nodes.frames[shown].routine));
    else if (content == Content::chosen_code)
        std::ranges::copy(chosen.frame == none ? whole.code.map->frames_within({&chosen.routine, 1})
                                               : nodes.within(chosen.frame),
                          std::back_inserter(found));
    for (Category &category : found)
        category = category == background ? background : category + states.count() - 1;
    return std::make_shared<std::vector<Category>>(std::move(found));
}

Tracks IndexedTrace::tracks(Content content, const std::vector<RankId> &ranks, ThreadId thread,
                            unsigned depth, CodeChoice chosen) const
{
    Tracks found;
    const FrameCategories by_frame = frame_categories(content, chosen);
    const auto code_in = [&](ThreadId id) -> const ThreadCode & {
        if (content != Content::innermost_region)
            return code_of_threads[id];
        return *remembered(made_.mutex, made_.innermost_regions, id, [&] {
            return std::make_shared<const ThreadCode>(region_extents(trace, id));
        });
    };
    const auto add = [&](ThreadId id) {
        if (content == Content::states)
            found.push_back(state_track(trace, id, states));
        else if (has_states(content))
            found.push_back(code_track(state_track(trace, id, states), code_in(id), by_frame));
        else if (content == Content::functions)
            found.push_back(function_track(trace, id, calls));
        else if (content == Content::regions)
            found.push_back(level(id, depth));
        else if (content == Content::stack)
            found.push_back(stack(id, depth));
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
        by_row[index] = tracks(row.content, row.ranks, row.thread, row.depth, row.chosen);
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
    // Each click may choose other code, and those rows would crowd the cache.
    const bool is_passing = std::ranges::count(rows, Content::chosen_code, &Row::content) > 0;
    auto tiles =
        items < least_cached_items || is_passing ? cut() : cached(trace, "rows" + pack(rows), cut);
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

std::shared_ptr<const StackLevel> IndexedTrace::stack(ThreadId thread, unsigned depth) const
{
    return remembered(made_.mutex, made_.stacks, {thread, depth}, [&] {
        std::vector<Category> by_routine;
        for (RoutineId routine = 0; routine < trace.routines.size(); ++routine)
            by_routine.push_back(code.of(routine));
        return std::make_shared<StackLevel>(trace, thread, code_of_threads[thread], nodes, depth,
                                            by_routine);
    });
}

Interval IndexedTrace::time_of(Item item) const
{
    if (item.kind == Item::Kind::function) {
        const Extent box = stack(item.thread, item.depth)->at(item.id);
        return {box.begin, box.end};
    }
    return item.kind == Item::Kind::exchange ? bands(item.thread)->time_of(item.id)
                                             : index::time_of(trace, item);
}

Item IndexedTrace::step_from(Item item, bool forward) const
{
    if (item.kind != Item::Kind::exchange && item.kind != Item::Kind::function)
        return index::step_from(trace, item, forward);
    item.id = forward ? item.id + 1 : item.id - 1;
    const std::size_t size = item.kind == Item::Kind::exchange
                                 ? bands(item.thread)->size()
                                 : stack(item.thread, item.depth)->size();
    return item.id < size ? item : Item{};
}

Item IndexedTrace::item_at(Content content, ThreadId thread, unsigned depth, Time time,
                           Time reach) const
{
    if (has_states(content) || content == Content::functions)
        return call_near(trace, thread, time, reach);
    for (const Time from : {time, time - reach}) {
        Item item{Item::Kind::exchange, thread};
        if (content == Content::exchanges) {
            const auto track = bands(thread);
            item.id = static_cast<std::uint32_t>(track->seek(from).item);
            if (item.id == track->size())
                continue;
        } else if (content == Content::stack) {
            const auto track = stack(thread, depth);
            item = {Item::Kind::function, thread,
                    static_cast<std::uint32_t>(track->seek(from).item),
                    static_cast<std::uint16_t>(depth)};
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
    if (item.kind == Item::Kind::region && code_source() == CodeSource::regions)
        return {std::uint32_t{trace.threads[item.thread].regions[item.id].function}};
    if (item.kind == Item::Kind::function) {
        const FrameId node = stack(item.thread, item.depth)->leader_of(item.id).node;
        return {nodes.frames[node].routine, node};
    }
    if (item.kind != Item::Kind::computing)
        return {};
    const StretchParts parts = parts_of(*this, item.thread, time_of(item));
    return parts.functions.empty() ? CodeChoice{}
                                   : CodeChoice{nodes.frames[parts.functions[0].frame].routine};
}

std::shared_ptr<const IndexedTrace> load_indexed(const std::string &path, const Progress &progress,
                                                 const Naming &naming)
{
    constexpr double loading = 0.75;
    return std::make_shared<IndexedTrace>(load_trace(path, part_of(progress, 0, loading), naming),
                                          part_of(progress, loading, 0.97));
}

} // namespace tlog::index
