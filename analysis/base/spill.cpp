#include "analysis/base/spill.h"

#include "analysis/base/addresses.h"
#include "analysis/base/small_blocks.h"
#include "analysis/base/spill_files.h"

#include <fmt/core.h>

#include <sys/statvfs.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <optional>
#include <system_error>

namespace tlog
{
namespace
{

constexpr std::size_t mebibyte = 1 << 20;
// Columns use the heap up to this budget, so a small trace needs no disk. Small short-lived lists
// always do, as it is quicker.
constexpr std::size_t heap_budget = 16 * mebibyte;
constexpr std::size_t heap_budget_for_small = 24 * mebibyte;
constexpr std::size_t small = 4096;

std::optional<std::uint64_t> free_bytes(const std::string &folder)
{
    struct statvfs status = {};
    if (statvfs(folder.c_str(), &status) != 0 || status.f_blocks == 0)
        return std::nullopt;
    return std::uint64_t{status.f_bavail} * status.f_frsize;
}

std::mutex folder_mutex;
std::string chosen_folder;
std::atomic<std::size_t> on_heap = 0;
std::atomic<std::uint64_t> expected = 0;
std::atomic<std::uint64_t> snapshot = 0;

Allocation allocate(std::size_t bytes, bool may_grow)
{
    // A large trace spills anyway, and the cache takes spill files without a copy.
    const std::size_t budget = bytes <= small               ? heap_budget_for_small
                               : expected > 4 * heap_budget ? 0
                                                            : heap_budget;
    if (on_heap + bytes > budget) {
        bytes = round_up(bytes, spill_files::grain);
        bytes = may_grow && bytes <= small_blocks::largest ? std::bit_ceil(bytes) : bytes;
        return {small_blocks::take(bytes), bytes, Home::spill_file};
    }
    void *const data = ::operator new(bytes);
    on_heap += bytes;
    return {data, bytes, Home::heap};
}

} // namespace

Allocation reallocate(const Allocation &old, std::size_t used, std::size_t bytes)
{
    if (old.home == Home::spill_file && round_up(bytes, spill_files::grain) == old.bytes)
        return old;
    if (old.home == Home::spill_file && bytes > 0 && old.bytes > small_blocks::largest) {
        char *const data = static_cast<char *>(old.data);
        const std::size_t wanted = round_up(bytes, spill_files::grain);
        if (wanted < old.bytes)
            spill_files::give_back(data + wanted, old.bytes - wanted);
        if (wanted <= old.bytes || spill_files::extend(data + old.bytes, wanted - old.bytes))
            return {data, wanted, Home::spill_file};
    }
    const Allocation result = bytes > 0 ? allocate(bytes, bytes > used) : Allocation{};
    if (used > 0 && bytes > 0)
        std::memcpy(result.data, old.data, used);
    release(old);
    return result;
}

void release(const Allocation &allocation) noexcept
{
    if (allocation.home == Home::heap) {
        on_heap -= allocation.bytes;
        ::operator delete(allocation.data);
    } else if (allocation.home == Home::spill_file) {
        try {
            small_blocks::give_back(static_cast<char *>(allocation.data), allocation.bytes);
        } catch (const std::bad_alloc &) { // NOLINT(bugprone-empty-catch): the gap stays unused
        }
    }
}

void set_spill_folder(const std::string &folder)
{
    const std::lock_guard lock(folder_mutex);
    chosen_folder = folder;
}

std::string spill_folder()
{
    const std::lock_guard lock(folder_mutex);
    const char *temporary = std::getenv("TMPDIR");
    return !chosen_folder.empty() ? chosen_folder : temporary && *temporary ? temporary : "/tmp";
}

void expect_to_spill(std::uint64_t bytes)
{
    expected = bytes;
}

void expect_snapshot(std::uint64_t bytes)
{
    snapshot = bytes;
}

std::string megabytes(std::uint64_t bytes)
{
    return bytes < 10'000'000'000 ? fmt::format("{} MB", (bytes + 999'999) / 1'000'000)
                                  : fmt::format("{} GB", (bytes + 999'999'999) / 1'000'000'000);
}

std::string no_room_message(const std::string &folder, std::uint64_t held, std::uint64_t more,
                            int error)
{
    // Better too much than a second failure. Passes need scratch lists, and files have gaps.
    constexpr std::uint64_t slack = 192 * mebibyte, columns_per_snapshot = 3;
    const std::uint64_t columns = expected > 0 ? expected.load() : columns_per_snapshot * snapshot;
    const std::uint64_t needed = snapshot + std::max(columns + slack, (held + more) / 2 * 3);
    if (error == ENOMEM)
        return fmt::format("the analysis needs about {} of address space for its files; raise "
                           "the limit of 'ulimit -v'",
                           megabytes(needed));
    const auto room = error == ENOSPC ? free_bytes(folder) : std::nullopt;
    return fmt::format(
        "the analysis needs about {} of disk in {}: {}; {}", megabytes(needed), folder,
        room ? fmt::format("only {} are free",
                           megabytes(*room + held + (expected > 0 ? snapshot.load() : 0)))
             : std::generic_category().message(error),
        error == EFBIG ? "raise the limit of 'ulimit -f'"
                       : "name a folder with that much room by --cache-dir");
}

} // namespace tlog
