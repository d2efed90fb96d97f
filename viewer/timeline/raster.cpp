#include "viewer/timeline/raster.h"

#include <QImage>

#include <array>
#include <cmath>
#include <cstring>
#include <functional>
#include <span>
#include <utility>

namespace tlog::view
{
namespace
{

constexpr float nearly_half = index::Coverage::nearly_half;

QRgb *line_of(QImage &image, int y)
{
    return reinterpret_cast<QRgb *>(image.scanLine(y));
}

// A colour with room for each channel to be summed in 256ths without a carry.
std::uint64_t spread(QRgb color)
{
    return (color & 0xff00ffULL) | (color & 0xff00ULL) << 24;
}

QRgb gathered(std::uint64_t sum)
{
    return 0xff000000U | static_cast<QRgb>((sum >> 8 & 0xff00ff) | (sum >> 32 & 0xff00));
}

struct Layer {
    const float *shares;
    QRgb color;
};

// Pours colours into a column from the bottom up, in 256ths of a pixel.
class Column
{
public:
    Column(QRgb *bottom, std::ptrdiff_t stride) : pixel_(bottom), stride_(stride) {}

    void pour(QRgb color, int level)
    {
        if (const int room = -level_ & 255; room > 0) {
            const int part = std::min(room, level - level_);
            mix_ += spread(color) * part;
            level_ += part;
            if (part < room)
                return;
            put(gathered(mix_));
        }
        for (; level_ + 256 <= level; level_ += 256)
            put(color);
        mix_ = spread(color) * (level - level_);
        level_ = level;
    }
    [[nodiscard]] int level() const { return level_; }

private:
    void put(QRgb color)
    {
        *pixel_ = color;
        pixel_ -= stride_;
    }

    QRgb *pixel_;
    std::ptrdiff_t stride_;
    int level_ = 0;
    std::uint64_t mix_ = 0;
};

constexpr float nearly_all = 0.99F;

// The layer that fills a column, or null.
const Layer *filler_of(std::span<const Layer> layers, std::ptrdiff_t x)
{
    for (const Layer &layer : layers)
        if (layer.shares[x] >= nearly_all)
            return &layer;
    return nullptr;
}

QRgb mix_of(std::span<const Layer> layers, std::ptrdiff_t x, QRgb empty)
{
    std::uint64_t mix = 0;
    float sum = 0;
    int level = 0;
    for (const Layer &layer : layers) {
        sum += layer.shares[x];
        const int next = std::clamp(static_cast<int>(sum * 256 + nearly_half), level, 256);
        mix += spread(layer.color) * (next - level);
        level = next;
    }
    return gathered(mix + spread(empty) * (256 - level));
}

using Channels = std::array<float, 3>;

Channels channels_of(QRgb color)
{
    return {static_cast<float>(qRed(color)), static_cast<float>(qGreen(color)),
            static_cast<float>(qBlue(color))};
}

struct Tint {
    const float *shares;
    Channels step; // from the empty colour to its own
};

// Blends a few columns at a time, so that their sums stay in registers.
template <std::size_t count>
void blend(QRgb *colors, std::size_t x, const Channels &empty, std::span<const Tint> tints)
{
    std::array<std::array<float, count>, 3> sums{};
    for (const Tint &tint : tints)
#pragma GCC unroll 3
        for (std::size_t channel = 0; channel < 3; ++channel)
            for (std::size_t at = 0; at < count; ++at)
                sums[channel][at] += tint.shares[x + at] * tint.step[channel];
    for (std::size_t at = 0; at < count; ++at) {
        const auto level = [&](std::size_t channel) {
            const auto rounded =
                static_cast<int>(sums[channel][at] + (empty[channel] + nearly_half));
            return static_cast<QRgb>(std::min(std::max(rounded, 0), 255));
        };
        colors[x + at] = 0xff000000U | level(0) << 16 | level(1) << 8 | level(2);
    }
}

void blend(std::span<QRgb> colors, const Channels &empty, std::span<const Tint> tints)
{
    constexpr std::size_t block = 4;
    std::size_t x = 0;
    for (; x + block <= colors.size(); x += block)
        blend<block>(colors.data(), x, empty, tints);
    for (; x < colors.size(); ++x)
        blend<1>(colors.data(), x, empty, tints);
}

// The lines of a thin row, of which each pixel has the colour of one of several kinds of time.
// Over a few columns, each kind gets its exact share of the pixels.
class Dither
{
public:
    // `ground` has the blend of all else.
    void aim(std::span<const QRgb> ground, std::span<const Tint> kinds)
    {
        width_ = ground.size();
        kinds_ = kinds.size();
        sums_.assign((kinds_ + 1) * width_, 0);
        for (std::size_t kind = 0; kind < kinds_; ++kind)
            std::transform(kinds[kind].shares, kinds[kind].shares + width_, sums(kind),
                           sums(kind + 1), std::plus());
        colors_.resize(kinds_ * width_);
        for (std::size_t kind = 0; kind < kinds_; ++kind)
            tint(ground, sums(kinds_), kinds[kind].step, &colors_[kind * width_]);
        // Steps of the golden ratio fill the range from 0 to 1 most evenly.
        while (offsets_.size() < width_ + phases)
            offsets_.push_back(static_cast<float>(
                std::fmod(static_cast<double>(offsets_.size() + 1) * 0.6180339887, 1)));
    }

    // Lines count from the bottom. Rows with other phases do not line their patterns up.
    void draw(QRgb *out, int line, int lines, int phase)
    {
        const std::size_t width = width_;
        const float *offsets = &offsets_[static_cast<std::size_t>(phase) % phases];
        const float *all = sums(kinds_);
        const auto first = static_cast<float>(line);
        const auto count = static_cast<float>(lines);
        std::copy_n(colors_.begin(), width, out);
        for (std::size_t kind = 1; kind < kinds_; ++kind) {
            const float *below = sums(kind);
            const QRgb *colors = &colors_[kind * width];
            for (std::size_t x = 0; x < width; ++x) {
                const QRgb takes = below[x] * count < (first + offsets[x]) * all[x] ? ~0U : 0U;
                out[x] = (colors[x] & takes) | (out[x] & ~takes);
            }
        }
    }

private:
    static constexpr std::size_t phases = 89;

    static void tint(std::span<const QRgb> ground, const float *shares, Channels step, QRgb *out)
    {
        for (std::size_t x = 0; x < ground.size(); ++x) {
            const auto level = [&](int shift, float change) {
                const auto from = static_cast<float>(static_cast<int>(ground[x] >> shift & 255));
                const auto rounded = static_cast<int>(from + shares[x] * change + nearly_half);
                return static_cast<QRgb>(std::min(std::max(rounded, 0), 255)) << shift;
            };
            out[x] = 0xff000000U | level(16, step[0]) | level(8, step[1]) | level(0, step[2]);
        }
    }
    // The shares of the kinds before this one.
    float *sums(std::size_t kind) { return &sums_[kind * width_]; }

    std::size_t width_ = 0;
    std::size_t kinds_ = 0;
    std::vector<float> sums_;
    std::vector<QRgb> colors_; // by kind
    std::vector<float> offsets_;
};

} // namespace

void paint_stacked(QImage &image, int top, int bottom, const index::Shares &shares, const Key &key,
                   QRgb empty)
{
    const auto width = static_cast<std::ptrdiff_t>(shares.columns().count);
    const int height = bottom - top;
    const QRgb ground = key.back().color.rgb();
    const float *ground_shares = shares.of(key.back().category);
    std::vector<Layer> layers;
    for (const KeyEntry &entry : key)
        if (&entry != &key.back() && shares.has(entry.category))
            layers.push_back({shares.of(entry.category), entry.color.rgb()});
    layers.push_back({ground_shares, ground});
    const std::span above_ground(layers.data(), layers.size() - 1);

    // A spare line above, since a column's pointer ends there.
    thread_local std::vector<QRgb> pixels;
    pixels.assign((height + 1) * width, ground);
    const int full = height * 256;
    const auto level_of = [full](float share) {
        return std::clamp(static_cast<int>(share * static_cast<float>(full) + nearly_half), 0,
                          full);
    };
    const Layer *here = nullptr;
    const Layer *next = width > 0 ? filler_of(layers, 0) : nullptr;
    for (std::ptrdiff_t x = 0; x < width; ++x) {
        const Layer *before = std::exchange(here, next);
        next = x + 1 < width ? filler_of(layers, x + 1) : nullptr;
        Column column(&pixels[height * width + x], width);
        // Stacked, the edge of a wide item would look like a notch in it.
        const auto ends_here = [&](const Layer *beside) {
            return beside != nullptr && beside != &layers.back() && beside->shares[x] > 0;
        };
        if (here == nullptr && before != next && (ends_here(before) || ends_here(next))) {
            column.pour(mix_of(layers, x, empty), full);
            continue;
        }
        float sum = 0;
        for (const Layer &layer : above_ground) {
            sum += layer.shares[x];
            if (const int level = level_of(sum); level > column.level())
                column.pour(layer.color, level);
        }
        if (sum += ground_shares[x]; sum < nearly_all) {
            column.pour(ground, std::max(level_of(sum), column.level()));
            column.pour(empty, full);
        } else {
            column.pour(ground, (column.level() + 255) & ~255);
        }
    }
    for (int y = std::max(top, 0); y < std::min(bottom, image.height()); ++y)
        std::memcpy(line_of(image, y), &pixels[(y - top + 1) * width], width * sizeof(QRgb));
}

void paint_blended(QImage &image, int top, int bottom, const index::Shares &shares, const Key &key,
                   QRgb empty)
{
    const int first = std::max(top, 0);
    const int end = std::min(bottom, image.height());
    if (first >= end)
        return;
    const Channels base = channels_of(empty);
    std::vector<Tint> blended;
    std::vector<Tint> apart;
    for (const KeyEntry &entry : key) {
        const Channels color = channels_of(entry.color.rgb());
        if (shares.has(entry.category))
            (entry.is_computing ? blended : apart)
                .push_back({shares.of(entry.category),
                            {color[0] - base[0], color[1] - base[1], color[2] - base[2]}});
    }
    if (apart.size() == 1)
        blended.push_back(std::exchange(apart, {}).front());

    const std::size_t width = shares.columns().count;
    const auto pixels = static_cast<std::size_t>(image.width());
    thread_local std::vector<QRgb> buffer;
    thread_local Dither dither;
    buffer.resize(width);
    QRgb *const colors = buffer.data();
    blend(buffer, base, blended);
    if (!apart.empty())
        dither.aim(buffer, apart);
    for (int y = first; y < end; ++y) {
        if (!apart.empty())
            dither.draw(colors, bottom - 1 - y, bottom - top, first);
        QRgb *const line = line_of(image, y);
        if (width == pixels) {
            std::copy_n(colors, width, line);
            continue;
        }
        for (std::size_t x = 0; x < pixels / 2; ++x)
            line[2 * x] = line[2 * x + 1] = colors[x];
        line[pixels - 1] = colors[width - 1];
    }
}

} // namespace tlog::view
