// Memory for columns. Small ones and those of a small trace come from the heap. The rest lie in
// mapped files, which the kernel can write out and drop, so that private memory stays bounded.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

namespace tlog
{

enum class Home : std::uint8_t {
    heap,
    spill_file,
    store, // borrowed from a Store, which must outlive the column
};

struct Allocation {
    void *data = nullptr;
    std::size_t bytes = 0;
    Home home = Home::heap;
};

// These may be called on any thread.

// Gives room for `bytes`, with the first `used` bytes of `old`, which it frees. Throws TraceError
// if the disk is full, and then leaves `old` as it is.
Allocation reallocate(const Allocation &old, std::size_t used, std::size_t bytes);
void release(const Allocation &allocation) noexcept;

// Where new spill files go; if empty, TMPDIR or else /tmp.
void set_spill_folder(const std::string &folder);
std::string spill_folder();

// Rounded up, for a message about room.
std::string megabytes(std::uint64_t bytes);
// How much the work in hand will probably take, for the message on a full disk.
void expect_to_spill(std::uint64_t bytes);
// Likewise, for the archive that raw logs are converted into.
void expect_snapshot(std::uint64_t bytes);
// That message, for an `errno` in `folder`, where the work has `held` bytes and wanted `more`.
std::string no_room_message(const std::string &folder, std::uint64_t held, std::uint64_t more,
                            int error);

} // namespace tlog
