// Numbers with units on the command line. All throw UsageError, which names the option.
#pragma once

#include "cli/command.h"

#include <cstdint>
#include <string_view>

namespace tlog::cli
{

struct Unit {
    std::string_view name;
    double value;
};

struct Quantity {
    const char *description; // "a time such as 2us"
    double least;
    double most;
    std::vector<Unit> units = {{"", 1}};
    bool is_whole = false;
};

// K, KB and KiB all stand for 1024, as in TLOG_MAX_SIZE.
std::vector<Unit> size_units();

double parse_quantity(const std::string &option, std::string_view text, const Quantity &quantity);

// Empty if the option was not given.
std::optional<double> get_quantity(const Arguments &arguments, const std::string &option,
                                   const Quantity &quantity);

} // namespace tlog::cli
