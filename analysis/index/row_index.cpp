#include "analysis/index/row_index.h"

#include <cmath>

namespace tlog::index
{
namespace
{

constexpr std::size_t items_per_tile = 192;
constexpr std::size_t steps_per_tile = 128;
constexpr std::size_t fewest_tiles = 8;
constexpr double full_tile = 65535;

} // namespace

void read_items(const Tracks &tracks, Time from, Time to, Shares &shares)
{
    shares.coverage().aim(shares.columns(), from, to);
    for (const auto &track : tracks) {
        Cursor cursor = track->seek(from);
        track->cover(shares.coverage(), cursor);
    }
}

RowIndex::RowIndex(Tracks tracks, std::size_t categories)
    : tracks_(std::move(tracks)), categories_(categories)
{
    cut_tiles();
    if (!edges_.empty())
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
            edges_.push_back(track->begin_of(item));
        phase = std::fmod(phase + golden_ratio, 1);
    }
    if (edges_.size() < fewest_tiles) {
        edges_.clear();
        return;
    }
    Time begin = edges_.front();
    Time end = begin;
    for (const auto &track : tracks_) {
        begin = std::min(begin, track->life().begin);
        end = std::max(end, track->life().end);
    }
    edges_.push_back(begin);
    edges_.push_back(end);
    std::sort(edges_.begin(), edges_.end());
    edges_.erase(std::unique(edges_.begin(), edges_.end()), edges_.end());
}

void RowIndex::sum_tiles()
{
    const std::size_t tiles = edges_.size() - 1;
    before_.resize(edges_.size() * categories_);
    steps_.resize(tiles * (steps_per_tile + 1) * categories_);
    Coverage coverage(categories_, steps_per_tile);
    std::vector<Cursor> cursors(tracks_.size());
    const double per_area =
        1 / (static_cast<double>(tracks_.size() * steps_per_tile) * Coverage::whole);

    for (std::size_t tile = 0; tile < tiles; ++tile) {
        const Time begin = edges_[tile];
        const Time end = edges_[tile + 1];
        coverage.aim(Columns::over(begin, end, steps_per_tile), begin, end);
        for (std::size_t track = 0; track < tracks_.size(); ++track)
            tracks_[track]->cover(coverage, cursors[track]);

        for (Category category = 0; category < categories_; ++category) {
            std::int64_t sum = 0;
            std::uint16_t *out = &steps_[(tile * (steps_per_tile + 1) + 1) * categories_];
            if ((coverage.used() >> category & 1U) != 0)
                coverage.drain(category, [&](std::size_t step, std::int64_t area) {
                    sum += area;
                    const double share = static_cast<double>(sum) * (per_area * full_tile);
                    out[step * categories_ + category] = static_cast<std::uint16_t>(
                        std::min(share + Coverage::nearly_half, full_tile));
                });
            before_[(tile + 1) * categories_ + category] =
                before_[tile * categories_ + category] +
                static_cast<double>(sum) * per_area * static_cast<double>(end - begin);
        }
    }
}

// Adds the tiles from `first` up to `last` to the shares.
void RowIndex::read_sums(std::size_t first, std::size_t last, Shares &shares) const
{
    const Columns &columns = shares.columns();
    const auto count = static_cast<double>(columns.count);
    const double left = std::max(columns.place(edges_[first]), 0.0);
    const double right = std::min(columns.place(edges_[last]), count);
    if (right <= left)
        return;

    // First the places alone, so that the reads that miss the cache overlap.
    struct Place {
        const double *before;
        const std::uint16_t *step;
        float into_step;
        double nanos_per_unit;
    };
    thread_local std::vector<Place> places;
    const auto first_column = static_cast<std::size_t>(left);
    places.resize(static_cast<std::size_t>(std::ceil(right)) - first_column + 1);
    std::size_t tile = first;
    for (std::size_t edge = 0; edge < places.size(); ++edge) {
        const double time =
            std::clamp(static_cast<double>(first_column + edge), left, right) * columns.nanos_each;
        while (tile + 1 < last && static_cast<double>(edges_[tile + 1] - columns.origin) <= time)
            ++tile;
        const auto length = static_cast<double>(edges_[tile + 1] - edges_[tile]);
        const double into = (time - static_cast<double>(edges_[tile] - columns.origin)) / length;
        const double place = std::clamp(into, 0.0, 1.0) * steps_per_tile;
        const int step = std::min(static_cast<int>(place), int{steps_per_tile - 1});
        places[edge] = {&before_[tile * categories_],
                        &steps_[(tile * (steps_per_tile + 1) + step) * categories_],
                        static_cast<float>(place - step), length * (1 / full_tile)};
        __builtin_prefetch(places[edge].step);
    }

    const double per_nano = 1 / columns.nanos_each;
    for (Category category = 0; category < categories_; ++category) {
        if (before_[first * categories_ + category] == before_[last * categories_ + category])
            continue;
        const auto sum_at = [this, category](const Place &place) {
            const int low = place.step[category];
            const int high = place.step[categories_ + category];
            const float units =
                static_cast<float>(low) + static_cast<float>(high - low) * place.into_step;
            return place.before[category] + units * place.nanos_per_unit;
        };
        float *out = shares.values(category) + first_column;
        double previous = sum_at(places.front());
        for (std::size_t edge = 1; edge < places.size(); ++edge) {
            const double sum = sum_at(places[edge]);
            out[edge - 1] += static_cast<float>((sum - previous) * per_nano);
            previous = sum;
        }
    }
}

void RowIndex::measure(Shares &shares) const
{
    shares.clear();
    const Time from = shares.columns().origin;
    const Time to = shares.columns().end();
    if (edges_.empty()) {
        read_items(tracks_, from, to, shares);
    } else {
        const double longest_summed = shares.columns().nanos_each * steps_per_tile / 2;
        const auto summed = [&](std::size_t tile) {
            return static_cast<double>(edges_[tile + 1] - edges_[tile]) <= longest_summed;
        };
        const auto in_view = [&](std::size_t tile) {
            return tile + 1 < edges_.size() && edges_[tile] < to;
        };
        std::size_t first =
            std::upper_bound(edges_.begin() + 1, edges_.end(), from) - edges_.begin() - 1;
        while (in_view(first)) {
            std::size_t last = first + 1;
            while (in_view(last) && summed(last) == summed(first))
                ++last;
            if (summed(first))
                read_sums(first, last, shares);
            else
                read_items(tracks_, std::max(from, edges_[first]), std::min(to, edges_[last]),
                           shares);
            first = last;
        }
    }
    shares.finish(std::max<std::size_t>(tracks_.size(), 1));
}

std::size_t RowIndex::bytes() const
{
    return edges_.size() * sizeof(Time) + before_.size() * sizeof(double) +
           steps_.size() * sizeof(std::uint16_t);
}

} // namespace tlog::index
