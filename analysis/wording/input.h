// Numbers, times and ranks as users type them, for the command and the viewer alike.
#pragma once

#include "analysis/model/definitions.h"

#include <optional>
#include <string_view>
#include <vector>

namespace tlog::wording
{

struct Amount {
    double number;
    std::string_view unit; // may be empty
};

// "1.5G" or " 500 ms". Empty if the text does not begin with a number.
std::optional<Amount> read_amount(std::string_view text);

// "1.5" is seconds; "2 h", "5min", "20ms", "3us" and "7ns" name their unit.
std::optional<Time> read_time(std::string_view text);

// "0-3, 8, 16-" as sorted ranks; an open range needs the `count` of ranks. Throws
// std::invalid_argument, with the cause.
std::vector<RankId> read_ranks(std::string_view text, std::optional<std::size_t> count = {});

} // namespace tlog::wording
