#include "analysis/wording/wording.h"

#include "analysis/model/lookup.h"

#include <fmt/core.h>

#include <cmath>

namespace tlog::wording
{
namespace
{

std::string three_digits(double value, const char *unit)
{
    const double magnitude = std::abs(value);
    return fmt::format("{:.{}f} {}", value,
                       magnitude < 9.995   ? 2
                       : magnitude < 99.95 ? 1
                                           : 0,
                       unit);
}

} // namespace

std::string duration(double seconds)
{
    const double magnitude = std::abs(seconds);
    if (magnitude < 0.5e-9)
        return "0 s";
    if (magnitude < 999.5e-9)
        return fmt::format("{:.0f} ns", seconds * 1e9);
    if (magnitude < 999.5e-6)
        return three_digits(seconds * 1e6, "us");
    if (magnitude < 999.5e-3)
        return three_digits(seconds * 1e3, "ms");
    return three_digits(seconds, "s");
}

std::string size(double bytes)
{
    if (bytes < 1023.5)
        return fmt::format("{:.0f} B", bytes);
    for (const char *unit : {"KiB", "MiB", "GiB", "TiB", "PiB"}) {
        bytes /= 1024;
        if (bytes < 1023.5)
            return three_digits(bytes, unit);
    }
    return three_digits(bytes / 1024, "EiB");
}

std::string percent(double fraction)
{
    const double value = 100 * fraction;
    return fmt::format("{:.{}f} %", value, value >= 0.05 && value < 9.95 ? 1 : 0);
}

std::string number(std::uint64_t count)
{
    std::string digits = std::to_string(count);
    for (std::size_t end = digits.size(); end > 3; end -= 3)
        digits.insert(end - 3, 1, ',');
    return digits;
}

std::string counted(std::uint64_t count, std::string_view noun)
{
    return fmt::format("{} {}{}", number(count), noun, count == 1 ? "" : "s");
}

std::string ranks(std::span<const RankId> sorted)
{
    constexpr int most_runs = 4;
    if (sorted.empty())
        return "no rank";
    std::string text = sorted.size() == 1 ? "rank " : "ranks ";
    std::size_t first = 0;
    for (int runs = 0; first < sorted.size() && runs < most_runs; runs++) {
        std::size_t last = first;
        while (last + 1 < sorted.size() && sorted[last + 1] == sorted[last] + 1)
            last++;
        text += fmt::format("{}{}", runs ? ", " : "", sorted[first]);
        if (last > first)
            text += fmt::format("-{}", sorted[last]);
        first = last + 1;
    }
    if (first < sorted.size())
        text += fmt::format(" and {} more", number(sorted.size() - first));
    return text;
}

std::string others(const Trace &trace, RankId rank)
{
    return trace.ranks.size() == 2 ? fmt::format("rank {}", 1 - rank) : "the others";
}

std::string listed(const std::vector<std::string> &names)
{
    constexpr std::size_t most = 3;
    std::string text;
    for (std::size_t index = 0; index < std::min(names.size(), most); ++index)
        text += (index == 0 ? "" : ", ") + names[index];
    return names.size() > most ? fmt::format("{} and {} more", text, names.size() - most) : text;
}

std::string capitalized(std::string text)
{
    if (!text.empty() && text[0] >= 'a' && text[0] <= 'z')
        text[0] += 'A' - 'a';
    return text;
}

std::string place(const Trace &trace, PlaceId id)
{
    return id == none ? "" : trace.places[id].label;
}

std::string call(const Trace &trace, PlaceId id)
{
    if (id == none)
        return "an unrecorded call";
    const std::string &name = function_of(trace, id).name;
    const std::string &label = trace.places[id].label;
    return label.empty() ? name : fmt::format("{} at {}", name, label);
}

std::string stretch(const Trace &trace, PlaceId after, PlaceId before)
{
    if (after == none)
        return "before " + call(trace, before);
    if (before == none)
        return "after " + call(trace, after);
    if (after == before)
        return "between calls of " + call(trace, before);
    return fmt::format("between {} and {}", call(trace, after), call(trace, before));
}

std::string communicator(const Trace &trace, CommId comm)
{
    if (comm >= trace.communicators.size())
        return "an unknown communicator";
    const std::string &name = trace.communicators[comm].name;
    return name.empty() ? fmt::format("communicator {}", comm) : name;
}

} // namespace tlog::wording
