#include "analysis/index/shares.h"

namespace tlog::index
{

Shares::Shares(std::size_t categories, const Columns &columns)
    : categories_(static_cast<Category>(categories)), columns_(columns),
      coverage_(categories, columns.count), values_(categories * columns.count)
{
}

void Shares::clear()
{
    for (Category category = 0; category < categories_; ++category)
        if (has(category))
            std::fill_n(values(category), columns_.count, 0.0F);
    used_ = 0;
}

float *Shares::values(Category category)
{
    used_ |= 1U << category;
    return &values_[category * columns_.count];
}

void Shares::finish(std::size_t tracks)
{
    const float unit = 1.0F / (static_cast<float>(tracks) * Coverage::whole);
    for (Category category = 0; category < categories_; ++category) {
        if ((coverage_.used() >> category & 1U) == 0)
            continue;
        float *out = values(category);
        coverage_.drain(category, [out, unit](std::size_t column, std::int64_t area) {
            out[column] += static_cast<float>(area) * unit;
        });
    }
    if (!has(background))
        return;
    float *rest = values(background);
    const std::size_t count = columns_.count;
    for (Category category = 1; category < categories_; ++category) {
        if (!has(category))
            continue;
        const float *claimed = of(category);
        for (std::size_t column = 0; column < count; ++column)
            rest[column] = std::max(rest[column] - claimed[column], 0.0F);
    }
}

Shares Shares::resampled(std::size_t count) const
{
    Shares result(categories_, Columns::over(columns_.origin, columns_.end(), count));
    // In units of 1 / (count * columns_.count) of the range, every edge is an integer.
    const std::size_t old_width = count;
    const std::size_t new_width = columns_.count;
    for (Category category = 0; category < categories_; ++category) {
        if (!has(category))
            continue;
        float *out = result.values(category);
        for (std::size_t at = 0; at < old_width * new_width;) {
            const std::size_t from = at / old_width;
            const std::size_t to = at / new_width;
            const std::size_t next = std::min((from + 1) * old_width, (to + 1) * new_width);
            out[to] +=
                of(category)[from] * static_cast<float>(next - at) / static_cast<float>(new_width);
            at = next;
        }
    }
    return result;
}

} // namespace tlog::index
