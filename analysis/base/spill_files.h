// The nameless files that hold the columns for which the heap has no room. All of this may be
// called on any thread.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

namespace tlog::spill_files
{

constexpr std::size_t grain = 64; // of sizes: a cache line, so that two workers share none

// Throws TraceError if the disk is full.
char *take(std::size_t bytes);
// Takes the bytes that follow an allocation, if they are free.
bool extend(char *end, std::size_t more);
void give_back(char *data, std::size_t bytes);

struct Linked {
    std::span<const char> mapping; // of the whole file
    std::uint64_t bytes_on_disk;
};

// Gives a name to the file that holds `address`, so that its columns last without being copied.
// Nothing in it is handed out again. Empty if there is no such file, or it cannot be put there.
std::optional<Linked> link(const char *address, const std::string &path);

} // namespace tlog::spill_files
