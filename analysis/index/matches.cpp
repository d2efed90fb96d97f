#include "analysis/index/matches.h"

#include "analysis/base/parallel.h"
#include "analysis/model/lookup.h"

#include <mutex>
#include <ranges>

namespace tlog::index
{
namespace
{

using Kind = Item::Kind;

// A view that is closer than the finest cells reads the matches themselves. With this many cells,
// it has few of them.
constexpr std::size_t cells_for_an_item = 4;
constexpr std::size_t spare_cells = 1 << 27; // shared by the threads
constexpr std::size_t most_spare_cells = 1 << 15;

bool contains(std::string_view name, std::string_view text)
{
    const auto lower = [](char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; };
    return std::search(name.begin(), name.end(), text.begin(), text.end(),
                       [&](char a, char b) { return lower(a) == lower(b); }) != name.end();
}

// The first id from `low` to `high` for which `is_before` is false.
template <class Predicate>
std::uint32_t partition(std::uint32_t low, std::uint32_t high, Predicate is_before)
{
    while (low < high)
        if (const std::uint32_t middle = low + (high - low) / 2; is_before(middle))
            low = middle + 1;
        else
            high = middle;
    return low;
}

// The time that a sample stands for, as far as it lies in the sample's stretch of computing.
Interval extent_of(const Thread &thread, std::uint32_t id)
{
    const Sample &sample = thread.samples[id];
    const CallId next = thread.calls.first_ending_after(sample.time);
    return {std::max({sample.time - sample.weight,
                      id > 0 ? thread.samples[id - 1].time : thread.span.begin,
                      next > 0 ? thread.calls.leave[next - 1] : thread.span.begin}),
            sample.time};
}

void set_bits(Column<std::uint64_t> &words, std::size_t first, std::size_t last)
{
    for (std::size_t word = first / 64; word <= last / 64; ++word)
        words[word] |= (word == first / 64 ? UINT64_MAX << first % 64 : UINT64_MAX) &
                       (word == last / 64 ? UINT64_MAX >> (63 - last % 64) : UINT64_MAX);
}

// Each two bits become one.
Column<std::uint64_t> halved(const Column<std::uint64_t> &words)
{
    Column<std::uint64_t> half((words.size() + 1) / 2, 0);
    for (std::size_t word = 0; word < words.size(); ++word)
        for (std::uint64_t pairs = (words[word] | words[word] >> 1) & 0x5555'5555'5555'5555;
             pairs != 0; pairs &= pairs - 1)
            half[word / 2] |= std::uint64_t{1} << (word % 2 * 32 + std::countr_zero(pairs) / 2);
    return half;
}

} // namespace

// Which of the trace's definitions match.
struct Matches::Names {
    std::vector<char> functions, frames, places, texts;

    Names(const Trace &trace, std::string_view text)
    {
        const auto at_site = [&](SiteId site) {
            return site != none && contains(trace.sites[site].label, text);
        };
        std::vector<char> routines;
        for (const Routine &routine : trace.routines)
            routines.push_back(contains(routine.label, text) || contains(routine.name, text));
        for (const Function &function : trace.functions)
            functions.push_back(contains(function.name, text));
        for (const std::string &name : trace.texts)
            texts.push_back(contains(name, text));
        for (const Frame &frame : trace.frames)
            frames.push_back((frame.caller != none && frames[frame.caller]) ||
                             (frame.routine != none && routines[frame.routine]) ||
                             at_site(frame.site));
        for (const Place &place : trace.places)
            places.push_back(functions[place.function] || at_site(place.site) ||
                             contains(place.label, text) ||
                             (place.frame != none && frames[place.frame]) ||
                             (place.call_path != none && texts[place.call_path]));
    }
};

Matches::Matches(const Trace &trace, std::string_view text, const Progress &progress)
    : trace_(trace), threads_(trace.threads.size())
{
    const Names names(trace, text);
    std::mutex mutex;
    parallel_for(threads_.size(), [&](std::size_t thread, std::size_t) {
        if (const std::lock_guard lock(mutex);
            progress && !progress("Searching", static_cast<double>(thread) /
                                                   static_cast<double>(threads_.size())))
            throw Cancelled();
        search(thread, names);
        fill_cells(thread);
    });
}

void Matches::search(ThreadId id, const Names &names)
{
    const Thread &thread = trace_.threads[id];
    const auto add = [](List &list, std::size_t size, std::size_t item) {
        if (list.blocks.empty())
            list.blocks.assign(blocks_for(size), {});
        add_member(list.blocks, item);
    };
    auto &[calls, computing, regions, marks] = threads_[id].items;
    List &samples = threads_[id].samples;
    for (CallId call = 0; call < thread.calls.size(); ++call)
        if (names.places[thread.calls.place[call]])
            add(calls, thread.calls.size(), call);
    for (std::size_t at = 0; at < thread.samples.size(); ++at)
        if (const Sample &sample = thread.samples[at];
            sample.frame != none && names.frames[sample.frame]) {
            add(samples, thread.samples.size(), at);
            add(computing, thread.calls.size() + 1, computing_at(trace_, id, sample.time).id);
        }
    for (std::size_t at = 0; at < thread.marks.size(); ++at)
        if (names.texts[thread.marks[at].name])
            add(marks, thread.marks.size(), at);
    Time latest = distant_past;
    for (std::size_t at = 0; at <= thread.regions.size(); ++at) {
        if (at % 64 == 0 && !thread.regions.empty())
            regions.latest_ends.push_back(latest);
        if (at < thread.regions.size() && names.functions[thread.regions[at].function]) {
            add(regions, thread.regions.size(), at);
            latest = std::max(latest, thread.regions[at].end);
        }
    }
    for (List *list : {&calls, &computing, &regions, &marks, &samples})
        count_members(list->blocks);
}

template <class Visit>
void Matches::for_lit_lists(ThreadId id, Visit visit) const
{
    const Thread &thread = trace_.threads[id];
    const OfThread &found = threads_[id];
    for (std::size_t kind = 0; kind < kinds.size(); ++kind)
        if (const Item list{kinds[kind], id};
            list.kind != Kind::computing && !found.items[kind].blocks.empty())
            visit(found.items[kind], list_size(trace_, list), [&](std::uint32_t item) {
                return time_of(trace_, {list.kind, id, item});
            });
    if (!found.samples.blocks.empty())
        visit(found.samples, thread.samples.size(),
              [&](std::uint32_t sample) { return extent_of(thread, sample); });
}

void Matches::fill_cells(ThreadId id)
{
    std::size_t items = 0;
    for_lit_lists(id, [&](const List &, std::size_t size, auto) { items += size; });
    if (items == 0)
        return;
    const Interval span = trace_.span;
    const std::size_t cells =
        cells_for_an_item * items + std::min(spare_cells / threads_.size(), most_spare_cells);
    OfThread &found = threads_[id];
    found.shift = std::bit_width(static_cast<std::size_t>(span.length()) / cells / 2);
    const auto cell_of = [&](Time time) {
        return static_cast<std::size_t>(std::clamp(time, span.begin, span.end) - span.begin) >>
               found.shift;
    };
    Column<std::uint64_t> words(cell_of(span.end) / 64 + 1, 0);
    for_lit_lists(id, [&](const List &list, std::size_t size, auto time_of) {
        const Subset subset(list.blocks);
        Time done = distant_past;
        for (std::uint32_t item = 0; item < size; ++item)
            if (const Interval time = subset.has(item) ? time_of(item) : Interval{done, done};
                time.end > done) {
                set_bits(words, cell_of(std::max(time.begin, done)), cell_of(time.end));
                done = time.end;
            }
    });
    found.levels.push_back(std::move(words));
    while (found.levels.back().size() > 1)
        found.levels.push_back(halved(found.levels.back()));
}

std::vector<char> Matches::columns(std::span<const ThreadId> threads, Interval view,
                                   std::size_t width) const
{
    std::vector<char> lit(width);
    const double nanos = static_cast<double>(view.length()) / static_cast<double>(width);
    const auto column_of = [&](Time time) {
        const auto from = static_cast<double>(std::max<Time>(time - view.begin, 0));
        return static_cast<std::ptrdiff_t>(std::min(from / nanos, static_cast<double>(width - 1)));
    };
    const auto light = [&](Interval time) {
        if (time.end >= view.begin && time.begin < view.end)
            std::fill(lit.begin() + column_of(time.begin), lit.begin() + column_of(time.end) + 1,
                      1);
    };

    // Goes from one column with a match to the next, over any matches between.
    const auto read_matches = [&](const List &list, std::size_t size, auto time_of) {
        const Subset subset(list.blocks);
        const auto first_from = [&](std::uint32_t low, Time time) {
            const auto is_before = [&](std::uint32_t id) { return time_of(id).begin < time; };
            return low < size && is_before(low) ? partition(low + 1, size, is_before) : low;
        };
        const auto latest_end_before = [&](std::uint32_t id) {
            const std::uint32_t count = subset.count_before(id);
            if (list.latest_ends.empty())
                return count == 0 ? distant_past : time_of(subset.nth(count - 1, id)).end;
            Time latest = list.latest_ends[id / 64];
            for (std::uint32_t other = id / 64 * 64; other < id; ++other)
                latest = subset.has(other) ? std::max(latest, time_of(other).end) : latest;
            return latest;
        };
        std::uint32_t id = first_from(0, view.begin);
        light({view.begin, latest_end_before(id)});
        while (subset.count_before(id) < subset.count()) {
            id = subset.nth(subset.count_before(id), id);
            const Time begin = time_of(id).begin;
            if (begin >= view.end)
                break;
            const auto next_column = static_cast<double>(column_of(begin) + 1);
            id = first_from(id + 1, view.begin + static_cast<Time>(next_column * nanos));
            light({begin, latest_end_before(id)});
        }
    };

    // The longest cells that fit into a column.
    const unsigned shift = std::bit_width(static_cast<std::size_t>(nanos) / 2);
    const Time origin = trace_.span.begin;
    const auto word_of = [&](Time time) {
        return static_cast<std::size_t>(std::max<Time>(time - origin, 0)) >> shift >> 6;
    };
    const std::size_t first_word = word_of(view.begin);
    std::vector<std::uint64_t> words(word_of(view.end) - first_word + 1);
    for (const ThreadId thread : threads) {
        const OfThread &found = threads_[thread];
        if (nanos < 1 || shift < found.shift || shift - found.shift >= found.levels.size()) {
            for_lit_lists(thread, read_matches);
            continue;
        }
        const Column<std::uint64_t> &level = found.levels[shift - found.shift];
        for (std::size_t at = 0; at < words.size() && first_word + at < level.size(); ++at)
            words[at] |= level[first_word + at];
    }
    for (std::size_t at = 0; at < words.size(); ++at)
        for (std::uint64_t bits = words[at]; bits != 0; bits &= bits - 1) {
            const auto cell = static_cast<Time>((first_word + at) * 64 + std::countr_zero(bits));
            const Time middle = origin + ((2 * cell + 1) << shift) / 2;
            light({middle, middle});
        }
    return lit;
}

template <class Visit>
void Matches::for_item_lists(const std::vector<RankId> &ranks, Visit visit) const
{
    for (const RankId id : ranks) {
        const Rank &rank = trace_.ranks[id];
        for (ThreadId t = rank.first_thread; t < rank.first_thread + rank.thread_count; ++t)
            for (std::size_t kind = 0; kind < kinds.size(); ++kind)
                if (const List &list = threads_[t].items[kind]; !list.blocks.empty())
                    visit(Item{kinds[kind], t}, Subset(list.blocks));
    }
}

Matches::Key Matches::key_of(Item item) const
{
    return {time_of(trace_, item).begin, item.thread, item.kind, item.id};
}

std::uint32_t Matches::count_before(Item list, Subset subset, const Key &key) const
{
    return subset.count_before(partition(0, list_size(trace_, list), [&](std::uint32_t id) {
        return key_of({list.kind, list.thread, id}) < key;
    }));
}

Matches::Counts Matches::count(const std::vector<RankId> &ranks) const
{
    Counts counts{};
    for_item_lists(ranks, [&](Item list, Subset subset) {
        counts[std::ranges::find(kinds, list.kind) - kinds.begin()] += subset.count();
    });
    return counts;
}

std::uint64_t Matches::number_of(const std::vector<RankId> &ranks, Item item) const
{
    bool is_match = false;
    for_item_lists(ranks, [&](Item list, Subset subset) {
        is_match |= list.kind == item.kind && list.thread == item.thread && subset.has(item.id);
    });
    std::uint64_t number = is_match ? 1 : 0;
    if (is_match)
        for_item_lists(ranks, [&, key = key_of(item)](Item list, Subset subset) {
            number += count_before(list, subset, key);
        });
    return number;
}

Item Matches::next(const std::vector<RankId> &ranks, Item from, Time time, bool forward) const
{
    const auto first_beyond = [&](const Key &start) {
        Item best;
        for_item_lists(ranks, [&](Item item, Subset subset) {
            const std::uint32_t ordinal = count_before(item, subset, start) - (forward ? 0 : 1);
            if (ordinal >= subset.count())
                return;
            item.id = subset.nth(ordinal);
            if (!best || (key_of(item) < key_of(best)) == forward)
                best = item;
        });
        return best;
    };
    Key start{time, 0, Kind::nothing, 0};
    if (std::ranges::find(kinds, from.kind) != kinds.end()) {
        start = key_of(from);
        std::get<3>(start) += forward ? 1 : 0;
    }
    const Item found = first_beyond(start);
    return found ? found : first_beyond({forward ? distant_past : forever, 0, Kind::nothing, 0});
}

} // namespace tlog::index
