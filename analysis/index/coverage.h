// How much of each column of a time range a set of intervals covers, by category.
#pragma once

#include "analysis/model/types.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace tlog::index
{

using Category = std::uint8_t; // below 32

// Whatever time of a track no other category claims, such as computing.
constexpr Category background = 0;

// A range of time cut into equal columns. The origin is kept apart so that doubles stay exact.
struct Columns {
    Time origin = 0;
    double nanos_each = 1;
    std::size_t count = 0;

    static Columns over(Time begin, Time end, std::size_t count)
    {
        const auto length = static_cast<double>(std::max<Time>(end - begin, 1));
        return {begin, length / static_cast<double>(count), count};
    }
    [[nodiscard]] Time end() const
    {
        return origin + std::llround(nanos_each * static_cast<double>(count));
    }
    [[nodiscard]] double place(Time time) const
    {
        return static_cast<double>(time - origin) / nanos_each;
    }
};

// Works as a font rasteriser does: an interval leaves a mark at each of its ends, whatever its
// length, and one running sum at the end turns the marks into areas.
class Coverage
{
public:
    static constexpr int fraction_bits = 16;
    static constexpr std::int64_t whole = std::int64_t{1} << fraction_bits;

    // Rounds what is never negative, without a call into libm.
    static constexpr double nearly_half = 0.499;

    // Marks what lies in a range. Hot loops hold one by value, which keeps it in registers, and
    // report the categories that they marked with use().
    struct Pen {
        std::int64_t *marks;
        std::size_t stride;
        Interval range;
        Time origin;
        double scale;

        void add(Category category, Time begin, Time end, std::int64_t weight = whole) const
        {
            mark(category, position(begin), weight);
            mark(category, position(end), -weight);
        }
        // Hands an interval that was added to another category.
        void move(Category from, Category to, Time begin, Time end) const
        {
            const std::int64_t first = position(begin);
            const std::int64_t last = position(end);
            mark(from, first, -whole);
            mark(from, last, whole);
            mark(to, first, whole);
            mark(to, last, -whole);
        }

        [[nodiscard]] std::int64_t position(Time time) const
        {
            const Time offset = std::min(std::max(time, range.begin), range.end) - origin;
            return static_cast<std::int64_t>(static_cast<double>(offset) * scale + nearly_half);
        }
        void mark(Category category, std::int64_t at, std::int64_t weight) const
        {
            std::int64_t *column = marks + category * stride + (at >> fraction_bits);
            const std::int64_t later = weight * (at & (whole - 1)) / whole;
            column[0] += weight - later;
            column[1] += later;
        }
    };

    Coverage(std::size_t categories, std::size_t columns)
        : stride_(columns + 2), marks_(categories * stride_)
    {
    }

    // Only what lies between `from` and `to`, which lie within the columns, will count.
    void aim(const Columns &columns, Time from, Time to)
    {
        origin_ = columns.origin;
        scale_ = static_cast<double>(whole) / columns.nanos_each;
        range_ = {from, to};
    }
    [[nodiscard]] Time from() const { return range_.begin; }
    [[nodiscard]] Time to() const { return range_.end; }
    Pen pen(Interval range) { return {marks_.data(), stride_, range, origin_, scale_}; }

    // A track adds its whole life as background; the other categories are taken out of that.
    void add(Category category, Time begin, Time end)
    {
        use(1U << category);
        pen(range_).add(category, begin, end);
    }
    // For an interval of which the category holds a known share, at unknown places.
    void add_share(Category category, Time begin, Time end, double share)
    {
        use(1U << category);
        pen(range_).add(category, begin, end, std::llround(share * whole));
    }

    // A bit for each category that has marks.
    [[nodiscard]] unsigned used() const { return used_; }
    void use(unsigned categories) { used_ |= categories; }

    // Calls take(column, area) for each column, with `whole` for a full one, and wipes the marks.
    template <typename Take>
    void drain(Category category, Take take)
    {
        std::int64_t *marks = &marks_[category * stride_];
        const std::size_t columns = stride_ - 2;
        std::int64_t area = 0;
        for (std::size_t column = 0; column < columns; ++column) {
            area += marks[column];
            take(column, area);
        }
        std::fill_n(marks, stride_, 0);
        used_ &= ~(1U << category);
    }

private:
    std::size_t stride_;
    std::vector<std::int64_t> marks_;
    unsigned used_ = 0;
    Time origin_ = 0;
    double scale_ = 1;
    Interval range_;
};

} // namespace tlog::index
