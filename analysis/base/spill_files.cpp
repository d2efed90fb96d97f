#include "analysis/base/spill_files.h"

#include "analysis/base/addresses.h"
#include "analysis/base/progress.h"
#include "analysis/base/spill.h"

#include <fmt/core.h>

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <map>
#include <mutex>
#include <set>
#include <utility>

namespace tlog::spill_files
{
namespace
{

constexpr std::size_t huge_page = 2 << 20;
constexpr std::size_t least_file = 32 << 20;
// Empty files are kept for the next pass, since the kernel must clear a new one's pages.
constexpr std::size_t most_idle = 64 << 20;

// Best fit in a few large files, since a process may have only some 65,000 mappings.
class Allocator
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
        const auto file = file_of(data);
        auto &[start, facts] = *file;
        facts.taken -= bytes;
        if (facts.is_linked) {
            if (facts.taken == 0)
                remove_file(file);
            return;
        }
        if (const auto next = gaps_.find(data + bytes);
            next != gaps_.end() && next->first < start + facts.size)
            bytes += remove_gap(next);
        if (auto before = gaps_.lower_bound(data); before != gaps_.begin() && data != start &&
                                                   (--before)->first + before->second == data) {
            data = before->first;
            bytes += remove_gap(before);
        }
        if (facts.taken == 0 && idle_bytes() > most_idle)
            remove_file(file);
        else
            add_gap(data, bytes);
    }

    std::vector<Use> list()
    {
        const std::lock_guard lock(mutex_);
        std::vector<Use> uses;
        for (const auto &[start, file] : files_)
            if (file.descriptor >= 0)
                uses.push_back({{start, file.size}, file.taken});
        return uses;
    }

    std::optional<std::uint64_t> link(const char *address, const std::string &path)
    {
        const std::lock_guard lock(mutex_);
        const auto file = file_of(address);
        if (file == files_.end() || file->second.descriptor < 0)
            return std::nullopt;
        auto &[start, facts] = *file;
        const std::string nameless = fmt::format("/proc/self/fd/{}", facts.descriptor);
        facts.is_linked =
            linkat(AT_FDCWD, nameless.c_str(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW) == 0;
        const std::uint64_t freed = facts.is_linked ? drop_gaps(start, facts) : 0;
        close(std::exchange(facts.descriptor, -1));
        if (!facts.is_linked)
            return std::nullopt;
        return facts.size - freed;
    }

private:
    struct File {
        std::size_t size;
        int descriptor; // -1: it cannot be given a name
        std::size_t taken = 0;
        bool is_linked = false; // then it has no gaps
    };
    using Files = std::map<char *, File, std::less<>>;
    using Gaps = std::map<char *, std::size_t>;

    Files::iterator file_of(const char *address)
    {
        return holder_of(files_, address, [](const File &file) { return file.size; });
    }

    std::size_t idle_bytes() const
    {
        std::size_t bytes = 0;
        for (const auto &[start, file] : files_)
            bytes += file.taken == 0 ? file.size : 0;
        return bytes;
    }

    // The blocks are reserved first: on a full disk, a write to the mapping would raise SIGBUS.
    void add_file(std::size_t needed)
    {
        const std::size_t least = std::max({needed, least_file, mapped_ / 8});
        const std::size_t bytes = round_up(least, huge_page);
        const std::string folder = spill_folder();
        // Only such a file can be given a name later. NFS has none.
        int file = open(folder.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
        const bool may_be_linked = file >= 0;
        if (std::string name = folder + "/tlog-spill-XXXXXX";
            !may_be_linked && (file = mkostemp(name.data(), O_CLOEXEC)) >= 0)
            unlink(name.c_str());
        if (file < 0)
            throw TraceError(no_room_message(folder, mapped_, bytes, errno));
        int error = posix_fallocate(file, 0, static_cast<off_t>(bytes));
        void *data = MAP_FAILED;
        if (error == 0) {
            data = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
            error = errno;
        }
        // NFS may report a full disk or a quota only when the file is closed.
        if ((!may_be_linked || data == MAP_FAILED) && close(std::exchange(file, -1)) != 0 &&
            data != MAP_FAILED) {
            error = errno;
            munmap(std::exchange(data, MAP_FAILED), bytes);
        }
        if (data == MAP_FAILED)
            throw TraceError(no_room_message(folder, mapped_, bytes, error));
        // The passes jump between ranks, so small pages would miss the TLB.
        madvise(data, bytes, MADV_HUGEPAGE);
        mapped_ += bytes;
        files_.emplace(static_cast<char *>(data), File{bytes, file});
        add_gap(static_cast<char *>(data), bytes);
    }

    void remove_file(Files::iterator file)
    {
        munmap(file->first, file->second.size);
        if (file->second.descriptor >= 0)
            close(file->second.descriptor);
        mapped_ -= file->second.size;
        files_.erase(file);
    }

    // Returns how much disk that has freed. Only whole huge pages go, since writing to a part of
    // one would need the blocks of the rest again.
    std::uint64_t drop_gaps(char *start, const File &file)
    {
        std::uint64_t freed = 0;
        for (auto gap = gaps_.lower_bound(start);
             gap != gaps_.end() && gap->first < start + file.size; remove_gap(gap++)) {
            const std::size_t offset = gap->first - start;
            const std::size_t begin = round_up(offset, huge_page);
            const std::size_t end = (offset + gap->second) / huge_page * huge_page;
            if (begin < end &&
                fallocate(file.descriptor, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                          static_cast<off_t>(begin), static_cast<off_t>(end - begin)) == 0)
                freed += end - begin;
        }
        return freed;
    }

    void add_gap(char *data, std::size_t bytes)
    {
        gaps_[data] = bytes;
        by_size_.emplace(bytes, data);
    }

    std::size_t remove_gap(Gaps::iterator gap)
    {
        const std::size_t bytes = gap->second;
        by_size_.erase({bytes, gap->first});
        gaps_.erase(gap);
        return bytes;
    }

    void take_front(Gaps::iterator gap, std::size_t bytes)
    {
        char *const data = gap->first;
        file_of(data)->second.taken += bytes;
        if (const std::size_t rest = remove_gap(gap) - bytes; rest > 0)
            add_gap(data + bytes, rest);
    }

    std::mutex mutex_;
    Files files_;
    Gaps gaps_; // none spans two files
    std::set<std::pair<std::size_t, char *>> by_size_;
    std::size_t mapped_ = 0;
};

std::atomic<std::uint64_t> link_count = 0;

// Never destroyed, since static objects may hold columns.
Allocator &allocator()
{
    static Allocator &files = *new Allocator;
    return files;
}

} // namespace

char *take(std::size_t bytes)
{
    return allocator().take(bytes);
}

bool extend(char *end, std::size_t more)
{
    return allocator().extend(end, more);
}

void give_back(char *data, std::size_t bytes)
{
    allocator().give_back(data, bytes);
}

std::vector<Use> list()
{
    return allocator().list();
}

std::optional<std::uint64_t> link(const char *start, const std::string &path)
{
    ++link_count;
    return allocator().link(start, path);
}

std::uint64_t links()
{
    return link_count;
}

} // namespace tlog::spill_files
