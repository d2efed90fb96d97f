#pragma once

#include <cstdint>

namespace tlog
{

// A sum in fixed point, which does not depend on the order of its terms. They must not be negative.
class ExactSum
{
public:
    static constexpr double resolution = 0x1p-60;

    ExactSum() = default;
    explicit ExactSum(double value)
    {
        // Only a corrupt trace has more seconds.
        const double scaled = (value < 0x1p42 ? value : 0x1p42) * 0x1p20;
        high_ = static_cast<std::int64_t>(scaled);
        low_ = static_cast<std::int64_t>((scaled - static_cast<double>(high_)) * 0x1p40);
    }

    ExactSum &operator+=(const ExactSum &other)
    {
        low_ += other.low_;
        high_ += other.high_ + (low_ >> 40);
        low_ &= (std::uint64_t{1} << 40) - 1;
        return *this;
    }
    ExactSum &operator+=(double value) { return *this += ExactSum(value); }

    double value() const
    {
        return static_cast<double>(high_) * 0x1p-20 + static_cast<double>(low_) * resolution;
    }

private:
    std::uint64_t high_ = 0;
    std::uint64_t low_ = 0;
};

} // namespace tlog
