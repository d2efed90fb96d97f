#include "analysis/wording/input.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <stdexcept>
#include <string>

namespace tlog::wording
{
namespace
{

// A job script that was saved on Windows ends its last word with a carriage return.
constexpr std::string_view blanks = " \t\r\n";
constexpr std::size_t most_ranks = 1 << 24;

void skip(std::string_view &text, std::string_view characters)
{
    text.remove_prefix(std::min(text.find_first_not_of(characters), text.size()));
}

std::size_t take_rank(std::string_view &text, std::size_t count)
{
    std::size_t rank = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), rank);
    if (error == std::errc::invalid_argument)
        throw std::invalid_argument("give ranks as in 0-3,8");
    if (error != std::errc() || rank >= count)
        throw std::invalid_argument("the last rank is " + std::to_string(count - 1));
    text.remove_prefix(end - text.data());
    skip(text, blanks);
    return rank;
}

} // namespace

std::optional<Amount> read_amount(std::string_view text)
{
    skip(text, blanks);
    double number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error != std::errc() || !std::isfinite(number))
        return {};
    text.remove_prefix(end - text.data());
    skip(text, blanks);
    return Amount{number, text.substr(0, text.find_last_not_of(blanks) + 1)};
}

std::optional<Time> read_time(std::string_view text)
{
    // The report prints the micro sign, and a Greek keyboard gives the letter.
    const std::pair<std::string_view, double> units[] = {
        {"", 1e9},   {"h", 3600e9}, {"min", 60e9},    {"s", 1e9},       {"sec", 1e9},
        {"ms", 1e6}, {"us", 1e3},   {"\u00b5s", 1e3}, {"\u03bcs", 1e3}, {"ns", 1}};
    const auto amount = read_amount(text);
    for (const auto &[name, nanoseconds] : units)
        if (amount && amount->unit == name && amount->number >= 0 &&
            amount->number * nanoseconds < static_cast<double>(forever))
            return std::llround(amount->number * nanoseconds);
    return {};
}

std::vector<RankId> read_ranks(std::string_view text, std::optional<std::size_t> count)
{
    constexpr std::string_view separators = ", \t\r\n";
    const std::size_t limit = count.value_or(most_ranks);
    std::vector<bool> chosen;
    for (skip(text, separators); !text.empty(); skip(text, separators)) {
        const std::size_t first = take_rank(text, limit);
        std::size_t last = first;
        if (text.starts_with('-')) {
            text.remove_prefix(1);
            skip(text, blanks);
            const bool is_open = count && (text.empty() || text.starts_with(','));
            last = is_open ? limit - 1 : take_rank(text, limit);
        }
        if (last < first)
            throw std::invalid_argument("a range of ranks must not run backwards");
        chosen.resize(std::max(chosen.size(), last + 1));
        for (std::size_t rank = first; rank <= last; ++rank)
            chosen[rank] = true;
    }
    std::vector<RankId> ranks;
    for (std::size_t rank = 0; rank < chosen.size(); ++rank)
        if (chosen[rank])
            ranks.emplace_back(rank);
    return ranks;
}

} // namespace tlog::wording
