#include "cli/quantity.h"

#include <fmt/core.h>

#include <charconv>
#include <cmath>

namespace tlog::cli
{

double parse_quantity(const std::string &option, std::string_view text, const Quantity &quantity)
{
    double number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    for (const Unit &unit : quantity.units) {
        const double value = number * unit.value;
        if (error == std::errc() && text.substr(end - text.data()) == unit.name &&
            value >= quantity.least && value <= quantity.most &&
            (!quantity.is_whole || value == std::floor(value)))
            return value;
    }
    throw UsageError(fmt::format("{} takes {}, not '{}'", option, quantity.description, text));
}

std::optional<double> get_quantity(const Arguments &arguments, const std::string &option,
                                   const Quantity &quantity)
{
    const auto text = arguments.get(option);
    return text ? std::optional(parse_quantity(option, *text, quantity)) : std::nullopt;
}

} // namespace tlog::cli
