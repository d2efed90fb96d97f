// Gives each pixel of a row its shares, at a cost that does not grow with the events.
#pragma once

#include "analysis/index/shares.h"
#include "analysis/index/track.h"

namespace tlog::index
{

// The row's time is cut into tiles of about the same number of items, so tiles are short where
// the program is busy. A tile keeps prefix sums at equal steps. Where such a step is at most half
// a column, the sums answer; elsewhere the view holds few items, and those are read one by one.
// No time is ever lost: the sums can only blur an edge, by less than half a column.
class RowIndex
{
public:
    RowIndex(Tracks tracks, std::size_t categories);

    void measure(Shares &shares) const;
    [[nodiscard]] std::size_t categories() const { return categories_; }
    [[nodiscard]] std::size_t bytes() const;

private:
    void cut_tiles();
    void sum_tiles();
    std::uint32_t add_curve(const std::vector<std::uint16_t> &curve);
    void read_tiles(Shares &shares) const;
    void read_sums(std::size_t first, std::size_t last, Shares &shares) const;

    Tracks tracks_;
    Category categories_;
    std::size_t steps_;                 // of a tile
    std::vector<Time> edges_;           // of the tiles; empty if the row has too few items
    std::vector<double> before_;        // [edge][category]: nanoseconds before it, mean of tracks
    std::vector<std::uint32_t> curves_; // [tile][category]: none where its share is even
    std::vector<std::uint16_t> fine_;   // [curve][step]: share of the tile before the step
    std::vector<std::uint16_t> coarse_; // some of those, close together for the sake of the cache
};

// Adds the tracks' items between two times to the shares' coverage, one by one.
void read_items(const Tracks &tracks, Time from, Time to, Shares &shares);

} // namespace tlog::index
