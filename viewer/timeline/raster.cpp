#include "viewer/timeline/raster.h"

#include <QImage>

#include <array>
#include <cstring>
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
    top = std::max(top, 0);
    bottom = std::min(bottom, image.height());
    if (top >= bottom)
        return;
    const std::size_t width = shares.columns().count;
    const auto channels = [](QRgb color) {
        return std::array{static_cast<float>(qRed(color)), static_cast<float>(qGreen(color)),
                          static_cast<float>(qBlue(color))};
    };
    const auto base = channels(empty);
    thread_local std::vector<float> sums;
    sums.assign(3 * width, 0);
    float *red = sums.data();
    float *green = red + width;
    float *blue = green + width;
    for (const KeyEntry &entry : key) {
        if (!shares.has(entry.category))
            continue;
        const auto color = channels(entry.color.rgb());
        const std::array step{color[0] - base[0], color[1] - base[1], color[2] - base[2]};
        const float *share = shares.of(entry.category);
        for (std::size_t x = 0; x < width; ++x) {
            red[x] += share[x] * step[0];
            green[x] += share[x] * step[1];
            blue[x] += share[x] * step[2];
        }
    }
    const auto level = [](float value) {
        return static_cast<QRgb>(std::min(std::max(static_cast<int>(value + nearly_half), 0), 255));
    };
    QRgb *first = line_of(image, top);
    for (std::size_t x = 0; x < width; ++x)
        first[x] = 0xff000000U | level(base[0] + red[x]) << 16 | level(base[1] + green[x]) << 8 |
                   level(base[2] + blue[x]);
    if (static_cast<int>(width) < image.width())
        for (int x = image.width() - 1; x > 0; --x)
            first[x] = first[x / 2];
    for (int y = top + 1; y < bottom; ++y)
        std::memcpy(line_of(image, y), first, image.width() * sizeof(QRgb));
}

} // namespace tlog::view
