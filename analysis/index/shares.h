// The share of each category in each column of a row.
#pragma once

#include "analysis/index/coverage.h"

namespace tlog::index
{

// Shares run from 0 to 1. A column's add up to less than 1 where a track had not yet begun or
// had ended. One object serves row after row, which saves its allocations.
class Shares
{
public:
    Shares(std::size_t categories, const Columns &columns);

    [[nodiscard]] const Columns &columns() const { return columns_; }
    [[nodiscard]] Category categories() const { return categories_; }
    // False only if the category's shares are all 0.
    [[nodiscard]] bool has(Category category) const { return (used_ >> category & 1U) != 0; }
    [[nodiscard]] const float *of(Category category) const
    {
        return &values_[category * columns_.count];
    }

    // To fill it: clear, then add to the coverage or to the values, then finish.
    void clear();
    Coverage &coverage() { return coverage_; }
    float *values(Category category);
    void finish(std::size_t tracks);

    // The same range in another number of columns, with each category's area kept.
    [[nodiscard]] Shares resampled(std::size_t count) const;

private:
    Category categories_;
    Columns columns_;
    Coverage coverage_;
    std::vector<float> values_;
    unsigned used_ = 0;
};

} // namespace tlog::index
