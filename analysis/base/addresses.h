// Sizes and places of blocks of memory.
#pragma once

#include <cstdint>

namespace tlog
{

constexpr std::uint64_t round_up(std::uint64_t bytes, std::uint64_t step)
{
    return (bytes + step - 1) / step * step;
}

// The entry of a map by address whose size_of() bytes hold `data`, or the map's end.
auto holder_of(auto &by_address, const char *data, auto size_of)
{
    auto entry = by_address.upper_bound(data);
    if (entry == by_address.begin())
        return by_address.end();
    --entry;
    return data < entry->first + size_of(entry->second) ? entry : by_address.end();
}

} // namespace tlog
