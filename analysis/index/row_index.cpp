#include "analysis/index/row_index.h"

#include "analysis/model/search.h"

#include <cmath>
#include <span>

namespace tlog::index
{
namespace
{

constexpr std::size_t items_per_tile = 192;
constexpr std::size_t coarse_steps = 16;
constexpr std::size_t fewest_tiles = 8;
constexpr double full_tile = 65535;
constexpr double widest_step = 0.5; // in columns: the most by which an edge is blurred

// Items that are spread over many tracks are slow to read, so there the sums reach further.
std::size_t steps_for(const Tracks &tracks)
{
    return tracks.size() < 8 ? 128 : 512;
}

// One category's sums within one tile. Places and sums are in columns.
class TileReader
{
public:
    // What the categories of a tile share.
    struct Tile {
        double begin;
        double width;
        double per_width;
        const std::uint16_t *curves; // null if the tile is too narrow to need them
        int steps;
    };

    TileReader(const Tile &tile, std::uint32_t curve, double before, double after)
        : begin_(tile.begin), before_(before)
    {
        static constexpr std::uint16_t ramp[] = {0, 1};
        if (!tile.curves || curve == none) {
            values_ = ramp;
            unit_ = after - before;
        } else {
            values_ = tile.curves + curve * static_cast<std::size_t>(tile.steps + 1);
            steps_ = tile.steps;
            unit_ = tile.width * (1 / full_tile);
        }
        steps_per_column_ = steps_ * tile.per_width;
    }

    [[nodiscard]] double sum_at(double place) const
    {
        const double steps = (place - begin_) * steps_per_column_;
        const int step = std::min(static_cast<int>(steps), steps_ - 1);
        const int low = values_[step];
        return before_ + (low + (values_[step + 1] - low) * (steps - step)) * unit_;
    }

private:
    const std::uint16_t *values_;
    int steps_ = 1;
    double begin_;
    double before_;
    double unit_;
    double steps_per_column_;
};

} // namespace

void read_items(const Tracks &tracks, Time from, Time to, Shares &shares)
{
    shares.coverage().aim(shares.columns(), from, to);
    for (const auto &track : tracks) {
        Cursor cursor = track->seek(from);
        track->cover(shares.coverage(), cursor);
    }
}

RowIndex::RowIndex(Tracks tracks, std::size_t categories, Tiles tiles)
    : tracks_(std::move(tracks)), categories_(static_cast<Category>(categories)),
      steps_(steps_for(tracks_)), tiles_(std::move(tiles))
{
}

RowIndex::RowIndex(Tracks tracks, std::size_t categories)
    : RowIndex(std::move(tracks), categories, {})
{
    cut_tiles();
    if (!tiles_.edges.empty())
        sum_tiles();
}

void RowIndex::cut_tiles()
{
    // Ranks run in step, so each is sampled at another phase, or all edges would fall together.
    constexpr double golden_ratio = 0.6180339887;
    double phase = 0;
    for (const auto &track : tracks_) {
        for (auto item = static_cast<std::size_t>(phase * items_per_tile); item < track->size();
             item += items_per_tile)
            tiles_.edges.push_back(track->begin_of(item));
        phase = std::fmod(phase + golden_ratio, 1);
    }
    if (tiles_.edges.size() < fewest_tiles) {
        tiles_.edges.clear();
        return;
    }
    Time begin = tiles_.edges.front();
    Time end = begin;
    for (const auto &track : tracks_) {
        begin = std::min(begin, track->life().begin);
        end = std::max(end, track->life().end);
    }
    tiles_.edges.push_back(begin);
    tiles_.edges.push_back(end);
    std::sort(tiles_.edges.begin(), tiles_.edges.end());
    tiles_.edges.erase(std::unique(tiles_.edges.begin(), tiles_.edges.end()), tiles_.edges.end());
}

void RowIndex::sum_tiles()
{
    const std::size_t tiles = tiles_.edges.size() - 1;
    tiles_.before.resize(tiles_.edges.size() * categories_);
    tiles_.curves.assign(tiles * categories_, none);
    tiles_.fine.reserve(tiles_.curves.size() * (steps_ + 1));
    Coverage coverage(categories_, steps_);
    std::vector<Cursor> cursors(tracks_.size());
    std::vector<std::uint16_t> curve(steps_ + 1);
    const double per_area = 1 / (static_cast<double>(tracks_.size() * steps_) * Coverage::whole);

    for (std::size_t tile = 0; tile < tiles; ++tile) {
        const Time begin = tiles_.edges[tile];
        const Time end = tiles_.edges[tile + 1];
        coverage.aim(Columns::over(begin, end, steps_), begin, end);
        for (std::size_t track = 0; track < tracks_.size(); ++track)
            tracks_[track]->cover(coverage, cursors[track]);

        for (Category category = 0; category < categories_; ++category) {
            std::int64_t sum = 0;
            if ((coverage.used() >> category & 1U) != 0) {
                std::int64_t least = std::numeric_limits<std::int64_t>::max();
                coverage.drain(category, [&](std::size_t step, std::int64_t area) {
                    sum += area;
                    least = std::min(least, area);
                    const double share = static_cast<double>(sum) * (per_area * full_tile);
                    curve[step + 1] = static_cast<std::uint16_t>(
                        std::min(share + Coverage::nearly_half, full_tile));
                });
                if (least * static_cast<std::int64_t>(steps_) != sum)
                    tiles_.curves[tile * categories_ + category] = add_curve(curve);
            }
            tiles_.before[(tile + 1) * categories_ + category] =
                tiles_.before[tile * categories_ + category] +
                static_cast<double>(sum) * per_area * static_cast<double>(end - begin);
        }
    }
    tiles_.fine.shrink_to_fit();
    tiles_.coarse.shrink_to_fit();
}

std::uint32_t RowIndex::add_curve(const std::vector<std::uint16_t> &curve)
{
    tiles_.fine.insert(tiles_.fine.end(), curve.begin(), curve.end());
    for (std::size_t step = 0; step <= steps_; step += steps_ / coarse_steps)
        tiles_.coarse.push_back(curve[step]);
    return static_cast<std::uint32_t>(tiles_.fine.size() / curve.size() - 1);
}

// Adds the tiles from `first` up to `last` to the shares.
void RowIndex::read_sums(std::size_t first, std::size_t last, Shares &shares) const
{
    const Columns &columns = shares.columns();
    const double left = std::max(columns.place(tiles_.edges[first]), 0.0);
    const double right =
        std::min(columns.place(tiles_.edges[last]), static_cast<double>(columns.count));
    if (right <= left)
        return;
    const auto first_column = static_cast<int>(left);
    const auto end_column = static_cast<int>(std::ceil(right));
    const double per_nano = 1 / columns.nanos_each;
    const auto place_of = [&](std::size_t edge) {
        return static_cast<double>(tiles_.edges[edge] - columns.origin) * per_nano;
    };

    const auto before = [&](std::size_t edge, Category category) {
        return tiles_.before[edge * categories_ + category];
    };

    thread_local std::vector<Category> present;
    present.clear();
    for (Category category = 0; category < categories_; ++category) {
        const double total = before(last, category) - before(first, category);
        if (std::abs(total - static_cast<double>(tiles_.edges[last] - tiles_.edges[first])) < 0.5) {
            float *out = shares.values(category);
            for (int column = first_column; column < end_column; ++column)
                out[column] += static_cast<float>(std::min<double>(column + 1, right) -
                                                  std::max<double>(column, left));
        } else if (total != 0) {
            present.push_back(category);
        }
    }

    // For each category and edge of a column: how many columns' worth of it lie before that edge.
    // A tile's categories lie side by side in memory, so they are read together.
    thread_local std::vector<double> buffer;
    const std::size_t stride = columns.count + 1;
    buffer.resize(present.size() * stride);
    const std::span<const Category> categories = present;
    double *const all_sums = buffer.data();
    const auto read_tile = [&](std::size_t tile, auto read) {
        const double begin = place_of(tile);
        const double width = place_of(tile + 1) - begin;
        const bool is_coarse = width <= coarse_steps * widest_step;
        const TileReader::Tile shared{begin, width, 1 / width,
                                      width <= widest_step ? nullptr
                                      : is_coarse          ? tiles_.coarse.data()
                                                           : tiles_.fine.data(),
                                      static_cast<int>(is_coarse ? coarse_steps : steps_)};
        double *sums = all_sums;
        for (const Category category : categories) {
            const std::uint32_t curve =
                shared.curves ? tiles_.curves[tile * categories_ + category] : none;
            read(TileReader(shared, curve, before(tile, category) * per_nano,
                            before(tile + 1, category) * per_nano),
                 sums);
            sums += stride;
        }
    };
    const std::span<const Time> ends(tiles_.edges.data() + 1, last - 1); // but the last tile's
    std::size_t tile = first;
    for (int edge = first_column + 1; edge < end_column;) {
        // Many tiles may lie within one column.
        tile = partition_point_near(ends, tile, [&](Time end) {
            return static_cast<double>(end - columns.origin) * per_nano < edge;
        });
        const int end = tile + 1 == last
                            ? end_column
                            : std::min(static_cast<int>(place_of(tile + 1)) + 1, end_column);
        read_tile(tile, [=](const TileReader &reader, double *sums) {
            for (int at = edge; at < end; ++at)
                sums[at] = reader.sum_at(at);
        });
        edge = end;
    }
    read_tile(first, [=](const TileReader &reader, double *sums) {
        sums[first_column] = reader.sum_at(left);
    });
    read_tile(last - 1, [=](const TileReader &reader, double *sums) {
        sums[end_column] = reader.sum_at(right);
    });

    const double *sums = all_sums;
    for (const Category category : categories) {
        float *out = shares.values(category);
        for (int column = first_column; column < end_column; ++column)
            out[column] += static_cast<float>(sums[column + 1] - sums[column]);
        sums += stride;
    }
}

void RowIndex::read_tiles(Shares &shares) const
{
    const Time from = shares.columns().origin;
    const Time to = shares.columns().end();
    const double longest_summed =
        shares.columns().nanos_each * static_cast<double>(steps_) * widest_step;
    const auto summed = [&](std::size_t tile) {
        return static_cast<double>(tiles_.edges[tile + 1] - tiles_.edges[tile]) <= longest_summed;
    };
    const auto in_view = [&](std::size_t tile) {
        return tile + 1 < tiles_.edges.size() && tiles_.edges[tile] < to;
    };
    std::vector<Cursor> cursors;
    std::size_t first = std::upper_bound(tiles_.edges.begin() + 1, tiles_.edges.end(), from) -
                        tiles_.edges.begin() - 1;
    for (std::size_t last = first; in_view(first); first = last) {
        while (in_view(last) && summed(last) == summed(first))
            ++last;
        if (summed(first)) {
            read_sums(first, last, shares);
            // Over a few items of each track, walking on is cheaper than seeking.
            if (last - first > tracks_.size() / 4)
                cursors.clear();
            continue;
        }
        const Time begin = std::max(from, tiles_.edges[first]);
        shares.coverage().aim(shares.columns(), begin, std::min(to, tiles_.edges[last]));
        for (std::size_t track = cursors.size(); track < tracks_.size(); ++track)
            cursors.push_back(tracks_[track]->seek(begin));
        for (std::size_t track = 0; track < tracks_.size(); ++track)
            tracks_[track]->cover(shares.coverage(), cursors[track]);
    }
}

void RowIndex::measure(Shares &shares) const
{
    shares.clear();
    if (tiles_.edges.empty())
        read_items(tracks_, shares.columns().origin, shares.columns().end(), shares);
    else
        read_tiles(shares);
    shares.finish(std::max<std::size_t>(tracks_.size(), 1));
}

std::size_t RowIndex::bytes() const
{
    return tiles_.edges.size() * sizeof(Time) + tiles_.before.size() * sizeof(double) +
           tiles_.curves.size() * sizeof(std::uint32_t) +
           (tiles_.fine.size() + tiles_.coarse.size()) * sizeof(std::uint16_t);
}

} // namespace tlog::index
