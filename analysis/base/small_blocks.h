// A trace of many ranks makes millions of small columns, and the spill files' allocator has one
// lock. So each thread cuts them from a chunk of its own, and reuses the blocks that columns have
// outgrown.
#pragma once

#include <cstddef>

namespace tlog::small_blocks
{

constexpr std::size_t largest = 16 << 10;

// As in spill_files.h, to which they pass on larger blocks.
char *take(std::size_t bytes);
void give_back(char *data, std::size_t bytes);

} // namespace tlog::small_blocks
