#pragma once

#include <cstddef>

namespace tlog
{

// Columns are reserved generously, since untouched pages cost nothing and growing would hold two
// copies at once. A small one shares its pages with others, though, and is cut to size.
template <class Vector>
void trim(Vector &vector)
{
    constexpr std::size_t small = 128 << 10;
    if (vector.capacity() * sizeof(vector[0]) <= small || vector.size() < vector.capacity() / 16)
        vector.shrink_to_fit();
}

} // namespace tlog
