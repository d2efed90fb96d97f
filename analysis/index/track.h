// Anything that can be drawn along time: a thread's calls, a rank's exchanges, a level of regions.
#pragma once

#include "analysis/index/coverage.h"

#include <memory>

namespace tlog::index
{

// A place in each of a track's lists. All zero is the track's start.
struct Cursor {
    std::size_t item = 0;
    std::size_t wait = 0;
    std::size_t interlude = 0;
    std::size_t polls = 0;
    std::size_t outage = 0;
    std::size_t extent = 0;
};

// Its items are whatever takes time to draw, and tell a RowIndex where the track is busy.
class Track
{
public:
    virtual ~Track() = default;

    [[nodiscard]] virtual std::size_t size() const = 0;
    [[nodiscard]] virtual Time begin_of(std::size_t item) const = 0;
    [[nodiscard]] virtual Interval life() const = 0;

    [[nodiscard]] virtual Cursor seek(Time time) const = 0;
    // Adds what lies in the coverage's range, and moves the cursor on for a later range.
    virtual void cover(Coverage &coverage, Cursor &cursor) const = 0;
};

// The tracks that share a row, which shows their mean.
using Tracks = std::vector<std::shared_ptr<const Track>>;

// The first of some sorted, disjoint intervals that ends after a time.
template <typename Item>
std::size_t first_ending_after(const Column<Item> &items, Time time)
{
    return std::partition_point(items.begin(), items.end(),
                                [time](const Item &item) { return item.end <= time; }) -
           items.begin();
}

} // namespace tlog::index
