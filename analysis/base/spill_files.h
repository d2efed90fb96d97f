// The nameless files that hold the columns for which the heap has no room. All of this may be
// called on any thread.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace tlog::spill_files
{

constexpr std::size_t grain = 64; // of sizes: a cache line, so that two workers share none

// Throws TraceError if the disk is full.
char *take(std::size_t bytes);
// Takes the bytes that follow an allocation, if they are free.
bool extend(char *end, std::size_t more);
void give_back(char *data, std::size_t bytes);

struct Use {
    std::span<const char> mapping; // of a whole file
    std::size_t taken;
};

// Of the files that may be given a name.
std::vector<Use> list();
// Gives a name to the file that is mapped at `start`, so that its columns last without being
// copied. Nothing in it is handed out again. Returns its bytes on disk; empty if it cannot be put
// there.
std::optional<std::uint64_t> link(const char *start, const std::string &path);
// Rises with each call of that.
std::uint64_t links();

} // namespace tlog::spill_files
