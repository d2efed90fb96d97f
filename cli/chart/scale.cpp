#include "cli/chart/scale.h"

#include "analysis/wording/wording.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace tlog::cli::chart
{
namespace
{

constexpr double rounding = 1e-9;

// With the largest of the units, each `factor` times the last, that keeps the value at 1 or more.
std::string with_prefix(double value, double factor, const std::array<const char *, 5> &units)
{
    std::size_t unit = 0;
    for (; unit + 1 < units.size() && std::abs(value) >= factor * (1 - rounding); unit++)
        value /= factor;
    return fmt::format("{:.7g}{}", value, units.at(unit));
}

// Ticks are round, so they need no trailing zeros.
std::string tick_text(double value, Unit unit)
{
    if (value == 0)
        return "0";
    switch (unit) {
    case Unit::seconds:
        return std::abs(value) >= 1
                   ? fmt::format("{:.10g} s", value)
                   : with_prefix(value * 1e12, 1000, {" ps", " ns", " us", " ms", " s"});
    case Unit::bytes:
        return with_prefix(value, 1024, {" B", " KiB", " MiB", " GiB", " TiB"});
    case Unit::bytes_per_second:
        return with_prefix(value, 1000, {" B/s", " kB/s", " MB/s", " GB/s", " TB/s"});
    case Unit::fraction:
        return fmt::format("{:g} %", 100 * value);
    case Unit::number:
        break;
    }
    const bool is_thousands = std::abs(value) >= 1e4 && std::fmod(value, 500) == 0;
    return is_thousands ? with_prefix(value, 1000, {"", "k", "M", "G", "T"})
                        : fmt::format("{:.9g}", value);
}

} // namespace

std::string value_text(double value, Unit unit)
{
    switch (unit) {
    case Unit::seconds:
        return wording::duration(value);
    case Unit::bytes:
        return wording::size(value);
    case Unit::fraction:
        return wording::percent(value);
    case Unit::bytes_per_second:
        return tick_text(std::stod(fmt::format("{:.3g}", value)), unit);
    case Unit::number:
        break;
    }
    return std::abs(value) < 100 ? fmt::format("{:.3g}", value) : fmt::format("{:.0f}", value);
}

Scale::Scale(const Axis &axis, std::vector<double> values, double most_steps)
    : is_logarithmic_(axis.logarithmic)
{
    values.insert(values.end(), axis.ticks.begin(), axis.ticks.end());
    values.push_back(0);
    std::erase_if(values, [&](double value) { return !can_show(value); });
    if (values.empty())
        values = {1};
    span_ = {std::ranges::min(values), std::ranges::max(values)};
    span_ = axis.span.value_or(span_);
    if (span_.low == span_.high)
        span_ = is_logarithmic_ ? Range{span_.low / 2, span_.low * 2} : Range{0, 1};

    most_steps = std::max(2.0, std::floor(most_steps));
    for (const double tick : !axis.ticks.empty() ? axis.ticks
                             : is_logarithmic_
                                 ? round_logarithmic(most_steps, axis.unit == Unit::bytes)
                                 : round_linear(most_steps))
        if (can_show(tick))
            ticks_.push_back({tick, tick_text(tick, axis.unit)});
    if (axis.span && axis.span->low < axis.span->high) {
        span_ = *axis.span;
        std::erase_if(ticks_, [&](const Tick &tick) { return !reaches(tick.value); });
    }
}

std::vector<double> Scale::round_linear(double most_steps)
{
    const double least_step = (span_.high - span_.low) / most_steps * (1 - rounding);
    const double power = std::pow(10, std::floor(std::log10(least_step)));
    double step = 10 * power;
    for (const double factor : {5.0, 2.5, 2.0, 1.0})
        step = factor * power >= least_step ? factor * power : step;
    std::vector<double> ticks;
    const long long last = std::llround(std::ceil(span_.high / step - rounding));
    for (auto tick = std::llround(std::floor(span_.low / step + rounding)); tick <= last; tick++)
        ticks.push_back(static_cast<double>(tick) * step);
    span_ = {ticks.front(), ticks.back()};
    return ticks;
}

// Powers of ten, with 2 and 5 between them if there is room; for sizes, powers of two.
std::vector<double> Scale::round_logarithmic(double most_steps, bool is_binary)
{
    const double base = is_binary ? 2 : 10;
    const auto power_of = [&](double value) { return std::log(value) / std::log(base); };
    const int first = static_cast<int>(std::floor(power_of(span_.low) + rounding));
    const int last = static_cast<int>(std::ceil(power_of(span_.high) - rounding));
    const bool is_fine = !is_binary && 3 * power_of(span_.high / span_.low) + 1 <= most_steps;
    std::vector<double> ticks;
    for (int power = first; power <= last; power++)
        for (const double factor : {1, 2, 5})
            if (const double tick = factor * std::pow(base, power); factor == 1 || is_fine) {
                if (tick <= span_.low * (1 + rounding))
                    ticks.clear();
                if (ticks.empty() || ticks.back() < span_.high * (1 - rounding))
                    ticks.push_back(tick);
            }
    span_ = {std::min(span_.low, ticks.front()), std::max(span_.high, ticks.back())};

    auto stride = static_cast<int>(std::ceil((last - first) / most_steps));
    // So that 1 KiB and 1 MiB are among the ticks.
    while (is_binary && stride > 1 && stride < 10 && 10 % stride != 0)
        stride++;
    if (!is_fine && stride > 1)
        std::erase_if(ticks,
                      [&](double tick) { return std::lround(power_of(tick)) % stride != 0; });
    return ticks;
}

void Scale::place(double begin, double end)
{
    begin_ = begin;
    end_ = end;
}

double Scale::operator()(double value) const
{
    value = std::isnan(value) ? span_.low : std::clamp(value, span_.low, span_.high);
    const double share = is_logarithmic_
                             ? std::log(value / span_.low) / std::log(span_.high / span_.low)
                             : (value - span_.low) / (span_.high - span_.low);
    return begin_ + share * (end_ - begin_);
}

bool Scale::can_show(double value) const
{
    return std::isfinite(value) && (!is_logarithmic_ || value > 0);
}

} // namespace tlog::cli::chart
