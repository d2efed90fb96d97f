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
    struct Tiles {
        Column<Time> edges;           // empty if the row has too few items
        Column<double> before;        // [edge][category]: nanoseconds before it, mean of tracks
        Column<std::uint32_t> curves; // [tile][category]: none where its share is even
        Column<std::uint16_t> fine;   // [curve][step]: share of the tile before the step
        Column<std::uint16_t> coarse; // some of those, close together for the sake of the cache
    };

    RowIndex(Tracks tracks, std::size_t categories);
    // With the tiles of an earlier index of the same tracks.
    RowIndex(Tracks tracks, std::size_t categories, Tiles tiles);

    void measure(Shares &shares) const;
    [[nodiscard]] std::size_t categories() const { return categories_; }
    [[nodiscard]] std::size_t bytes() const;
    [[nodiscard]] Tiles take_tiles() && { return std::move(tiles_); }

private:
    void cut_tiles();
    void sum_tiles();
    std::uint32_t add_curve(const std::vector<std::uint16_t> &curve);
    void read_tiles(Shares &shares) const;
    void read_sums(std::size_t first, std::size_t last, Shares &shares) const;

    Tracks tracks_;
    Category categories_;
    std::size_t steps_; // of a tile
    Tiles tiles_;
};

// Adds the tracks' items between two times to the shares' coverage, one by one.
void read_items(const Tracks &tracks, Time from, Time to, Shares &shares);

} // namespace tlog::index
