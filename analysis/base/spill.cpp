#include "analysis/base/spill.h"

#include "analysis/base/progress.h"

#include <fmt/core.h>

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <optional>
#include <set>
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
constexpr std::size_t grain = 64; // a cache line, so that two workers share none

std::size_t round_up(std::size_t bytes, std::size_t step)
{
    return (bytes + step - 1) / step * step;
}

std::string megabytes(std::uint64_t bytes)
{
    return bytes < 10'000'000'000 ? fmt::format("{} MB", (bytes + 999'999) / 1'000'000)
                                  : fmt::format("{} GB", (bytes + 999'999'999) / 1'000'000'000);
}

std::optional<std::uint64_t> free_bytes(const std::string &folder)
{
    struct statvfs status = {};
    if (statvfs(folder.c_str(), &status) != 0 || status.f_blocks == 0)
        return std::nullopt;
    return std::uint64_t{status.f_bavail} * status.f_frsize;
}

// Best fit in a few large files, since a process may have only some 65,000 mappings.
class SpillFiles
{
public:
    char *take(std::size_t bytes)
    {
        const std::lock_guard lock(mutex_);
        auto fit = by_size_.lower_bound({bytes, nullptr});
        if (fit == by_size_.end()) {
            add_file(bytes);
            fit = by_size_.lower_bound({bytes, nullptr});
        }
        char *const data = fit->second;
        take_front(gaps_.find(data), bytes);
        return data;
    }

    bool extend(char *end, std::size_t more)
    {
        const std::lock_guard lock(mutex_);
        const auto gap = gaps_.find(end);
        if (gap == gaps_.end() || gap->second < more || files_.contains(end))
            return false;
        take_front(gap, more);
        return true;
    }

    void give_back(char *data, std::size_t bytes)
    {
        const std::lock_guard lock(mutex_);
        if (const auto next = gaps_.find(data + bytes);
            next != gaps_.end() && !files_.contains(next->first))
            bytes += remove_gap(next);
        if (auto before = gaps_.lower_bound(data); before != gaps_.begin() &&
                                                   !files_.contains(data) &&
                                                   (--before)->first + before->second == data) {
            data = before->first;
            bytes += remove_gap(before);
        }
        // One small file is kept, so that a loop does not create and delete a file in each round.
        const auto file = files_.find(data);
        if (file != files_.end() && file->second == bytes &&
            (bytes > least_file || by_size_.lower_bound({least_file, nullptr}) != by_size_.end())) {
            munmap(data, bytes);
            mapped_ -= bytes;
            files_.erase(file);
        } else {
            add_gap(data, bytes);
        }
    }

    void set_folder(const std::string &folder)
    {
        const std::lock_guard lock(mutex_);
        folder_ = folder;
    }

    std::string folder()
    {
        const std::lock_guard lock(mutex_);
        return chosen_folder();
    }

private:
    using Ranges = std::map<char *, std::size_t>;
    static constexpr std::size_t least_file = 32 * mebibyte;

    std::string chosen_folder() const
    {
        const char *temporary = std::getenv("TMPDIR");
        return !folder_.empty() ? folder_ : temporary && *temporary ? temporary : "/tmp";
    }

    // The blocks are reserved first: on a full disk, a write to the mapping would raise SIGBUS.
    void add_file(std::size_t needed)
    {
        const std::size_t bytes =
            round_up(std::max({needed, least_file, mapped_ / 8}), 2 * mebibyte);
        const std::string folder = chosen_folder();
        std::string name = folder + "/tlog-spill-XXXXXX";
        const int file = mkostemp(name.data(), O_CLOEXEC);
        if (file < 0)
            throw TraceError(no_room_message(folder, mapped_ + bytes, errno));
        unlink(name.c_str());
        int error = posix_fallocate(file, 0, static_cast<off_t>(bytes));
        void *data = MAP_FAILED;
        if (error == 0) {
            data = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
            error = errno;
        }
        // NFS may report a full disk or a quota only here.
        if (close(file) != 0 && data != MAP_FAILED) {
            error = errno;
            munmap(data, bytes);
            data = MAP_FAILED;
        }
        if (data == MAP_FAILED)
            throw TraceError(no_room_message(folder, mapped_ + bytes, error));
        mapped_ += bytes;
        files_[static_cast<char *>(data)] = bytes;
        add_gap(static_cast<char *>(data), bytes);
    }

    void add_gap(char *data, std::size_t bytes)
    {
        gaps_[data] = bytes;
        by_size_.emplace(bytes, data);
    }

    std::size_t remove_gap(Ranges::iterator gap)
    {
        const std::size_t bytes = gap->second;
        by_size_.erase({bytes, gap->first});
        gaps_.erase(gap);
        return bytes;
    }

    void take_front(Ranges::iterator gap, std::size_t bytes)
    {
        char *const data = gap->first;
        if (const std::size_t rest = remove_gap(gap) - bytes; rest > 0)
            add_gap(data + bytes, rest);
    }

    std::mutex mutex_;
    std::string folder_;
    Ranges files_;
    Ranges gaps_; // none spans two files
    std::set<std::pair<std::size_t, char *>> by_size_;
    std::size_t mapped_ = 0;
};

// Never destroyed, since static objects may hold columns.
SpillFiles &spill_files()
{
    static SpillFiles &files = *new SpillFiles;
    return files;
}

std::atomic<std::size_t> on_heap = 0;
std::atomic<std::uint64_t> expected = 0;

Allocation allocate(std::size_t bytes)
{
    if (on_heap + bytes > (bytes <= small ? heap_budget_for_small : heap_budget)) {
        bytes = round_up(bytes, grain);
        return {spill_files().take(bytes), bytes, Home::spill_file};
    }
    void *const data = ::operator new(bytes);
    on_heap += bytes;
    return {data, bytes, Home::heap};
}

} // namespace

Allocation reallocate(const Allocation &old, std::size_t used, std::size_t bytes)
{
    if (old.home == Home::spill_file && bytes > 0) {
        char *const data = static_cast<char *>(old.data);
        const std::size_t wanted = round_up(bytes, grain);
        if (wanted < old.bytes)
            spill_files().give_back(data + wanted, old.bytes - wanted);
        if (wanted <= old.bytes || spill_files().extend(data + old.bytes, wanted - old.bytes))
            return {data, wanted, Home::spill_file};
    }
    const Allocation result = bytes > 0 ? allocate(bytes) : Allocation{};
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
            spill_files().give_back(static_cast<char *>(allocation.data), allocation.bytes);
        } catch (const std::bad_alloc &) { // NOLINT(bugprone-empty-catch): the gap stays unused
        }
    }
}

void set_spill_folder(const std::string &folder)
{
    spill_files().set_folder(folder);
}

std::string spill_folder()
{
    return spill_files().folder();
}

void expect_to_spill(std::uint64_t bytes)
{
    expected = bytes;
}

std::string no_room_message(const std::string &folder, std::uint64_t needed, int error)
{
    needed = std::max<std::uint64_t>(needed, expected);
    if (error == ENOMEM)
        return fmt::format("the analysis needs about {} of address space for its files; raise "
                           "the limit of 'ulimit -v'",
                           megabytes(needed));
    const auto room = error == ENOSPC ? free_bytes(folder) : std::nullopt;
    return fmt::format("the analysis needs about {} of disk in {}: {}; {}", megabytes(needed),
                       folder,
                       room ? fmt::format("only {} are free", megabytes(*room))
                            : std::generic_category().message(error),
                       error == EFBIG ? "raise the limit of 'ulimit -f'"
                                      : "name a folder with that much room by --cache-dir");
}

} // namespace tlog
