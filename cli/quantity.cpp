#include "cli/quantity.h"

#include "analysis/wording/input.h"

#include <fmt/core.h>

#include <cmath>

namespace tlog::cli
{

std::vector<Unit> size_units()
{
    std::vector<Unit> units = {{"", 1}, {"B", 1}};
    for (const char *name : {"k", "K", "kB", "KB", "KiB"})
        units.push_back({name, 1 << 10});
    for (const char *name : {"m", "M", "MB", "MiB"})
        units.push_back({name, 1 << 20});
    for (const char *name : {"g", "G", "GB", "GiB"})
        units.push_back({name, 1 << 30});
    return units;
}

double parse_quantity(const std::string &option, std::string_view text, const Quantity &quantity)
{
    if (const auto amount = wording::read_amount(text))
        for (const Unit &unit : quantity.units) {
            const double value = amount->number * unit.value;
            if (amount->unit == unit.name && value >= quantity.least && value <= quantity.most &&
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
