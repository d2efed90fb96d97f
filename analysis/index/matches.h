// All that a search finds. Making it reads every event; no answer after that does.
#pragma once

#include "analysis/base/progress.h"
#include "analysis/index/items.h"
#include "analysis/index/subset.h"

#include <array>

namespace tlog::index
{

// Calls match by their function, or by a function or line of their call path; stretches of
// computing by the path of a sample in them; regions and marks by name. Case does not matter.
class Matches
{
public:
    static constexpr std::array kinds = {Item::Kind::call, Item::Kind::computing,
                                         Item::Kind::region, Item::Kind::mark};
    using Counts = std::array<std::uint64_t, kinds.size()>;

    // Throws Cancelled.
    Matches(const Trace &trace, std::string_view text, const Progress &progress = {});

    [[nodiscard]] Counts count(const std::vector<RankId> &ranks) const;
    // Its place in time among the matches on these ranks, from 1; 0 if it is not one of them.
    [[nodiscard]] std::uint64_t number_of(const std::vector<RankId> &ranks, Item item) const;
    // The match on these ranks that follows or precedes `from` in time, going round at the ends.
    // With no such item it starts at `time`.
    [[nodiscard]] Item next(const std::vector<RankId> &ranks, Item from, Time time,
                            bool forward) const;
    // For each of `width` equal parts of the view, whether one of the threads has a match there.
    // Of computing, only the time of the matching samples counts. It may be off by one part.
    [[nodiscard]] std::vector<char> columns(std::span<const ThreadId> threads, Interval view,
                                            std::size_t width) const;

private:
    // The matching items of one of a thread's lists, which are sorted by their beginning.
    struct List {
        Column<SubsetBlock> blocks; // empty if nothing matches
        Column<Time> latest_ends;   // of regions, which nest: of all matches before each block
    };
    struct OfThread {
        std::array<List, kinds.size()> items;
        List samples;
        // Time is cut into cells of 2^shift ns, each with a bit that says if a match lies there.
        // Every further level has cells twice as long. Empty if nothing matches.
        unsigned shift = 0;
        std::vector<Column<std::uint64_t>> levels;
    };
    struct Names;
    using Key = std::tuple<Time, ThreadId, Item::Kind, std::uint32_t>;

    void search(ThreadId thread, const Names &names);
    void fill_cells(ThreadId thread);
    // Calls visit(list, size, time_of) for each list whose matches are lit.
    template <class Visit>
    void for_lit_lists(ThreadId thread, Visit visit) const;
    // Calls visit(item, subset) for each list of items that has matches; the item has no id.
    template <class Visit>
    void for_item_lists(const std::vector<RankId> &ranks, Visit visit) const;
    [[nodiscard]] Key key_of(Item item) const;
    [[nodiscard]] std::uint32_t count_before(Item list, Subset subset, const Key &key) const;

    const Trace &trace_;
    std::vector<OfThread> threads_;
};

} // namespace tlog::index
