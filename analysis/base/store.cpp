#include "analysis/base/store.h"

#include "analysis/base/parallel.h"
#include "analysis/base/progress.h"
#include "analysis/base/spill.h"

#include <fmt/core.h>

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <mutex>
#include <system_error>
#include <utility>

namespace tlog
{
namespace
{

constexpr std::uint64_t block_size = 1 << 20;
constexpr std::uint64_t column_alignment = 16;
// Hosts write whole pages back, so no page may hold columns of two processes.
constexpr std::uint64_t largest_page = 64 << 10;

std::uint64_t round_up(std::uint64_t bytes, std::uint64_t step)
{
    return (bytes + step - 1) / step * step;
}

struct Descriptor {
    int number;

    explicit Descriptor(int opened) : number(opened) {}
    Descriptor(const Descriptor &) = delete;
    Descriptor &operator=(const Descriptor &) = delete;
    ~Descriptor()
    {
        if (number >= 0)
            close(number);
    }

    // NFS may report a full disk or a quota only here.
    bool finish() { return close(std::exchange(number, -1)) == 0; }
};

std::string host_name()
{
    std::string name(256, '\0');
    gethostname(name.data(), name.size() - 1);
    return name;
}

// Collective. Each process hashes some of the blocks.
Digest digest_together(const char *data, std::uint64_t size, Processes &processes)
{
    const std::uint64_t blocks = round_up(size, block_size) / block_size;
    const std::uint64_t first = blocks * processes.index() / processes.count();
    const std::uint64_t end = blocks * (processes.index() + 1) / processes.count();
    std::mutex mutex;
    Digest sum;
    parallel_for(end - first, [&](std::size_t index, std::size_t) {
        const std::uint64_t offset = (first + index) * block_size;
        const Digest part = digest_of({data + offset, std::min(block_size, size - offset)}, offset);
        const std::lock_guard lock(mutex);
        sum += part;
    });
    return sum_over(processes, sum);
}

} // namespace

void require_shared_folder(const std::string &folder)
{
    if (access(folder.c_str(), W_OK) != 0)
        throw TraceError(fmt::format("host {} cannot use {}: {}; name a folder that all hosts "
                                     "share by --cache-dir",
                                     host_name().c_str(), folder,
                                     std::generic_category().message(errno)));
}

Store::Store(std::string folder, std::shared_ptr<void> keeper)
    : folder_(std::move(folder)), keeper_(std::move(keeper))
{
}

Store::Store(std::string folder, std::shared_ptr<void> keeper, Processes &processes)
    : Store(std::move(folder), std::move(keeper))
{
    part_ = static_cast<std::uint32_t>(processes.index());
    require_shared_folder(folder_);
    const bool is_elsewhere = processes.broadcast(host_name()) != host_name();
    spans_hosts_ = sum_over(processes, std::uint64_t{is_elsewhere}) > 0;
}

std::shared_ptr<Store> Store::open(std::string folder, std::shared_ptr<void> keeper,
                                   const std::vector<Segment> &segments, Processes &processes)
{
    std::shared_ptr<Store> store(new Store(std::move(folder), std::move(keeper)));
    std::uint64_t failures = 0;
    for (const Segment &segment : segments)
        failures += store->map(store->mappings_.emplace_back(Mapping{segment}), false) != 0;
    if (sum_over(processes, failures) > 0)
        return nullptr;
    for (const Mapping &mapping : store->mappings_)
        if (digest_together(mapping.data, mapping.size(), processes) != mapping.segment.digest)
            return nullptr;
    return store;
}

Store::~Store()
{
    for (const Mapping &mapping : mappings_) {
        if (mapping.data)
            munmap(mapping.data, mapping.size());
        if (removes_unused_ && !mapping.is_used)
            unlink(path_of(mapping.segment).c_str());
    }
}

std::string Store::path_of(const Segment &segment) const
{
    return fmt::format("{}/{}.columns", folder_, segment.number);
}

void Store::fail(std::uint64_t more, int error) const
{
    for (const Mapping &mapping : mappings_)
        more += mapping.size();
    throw TraceError(no_room_message(folder_, more, error));
}

// Opening the file again is what makes NFS fetch the changes of other hosts.
int Store::map(Mapping &mapping, bool writable) const
{
    const Descriptor file(::open(path_of(mapping.segment).c_str(),
                                 (writable ? O_RDWR : O_RDONLY) | O_CLOEXEC | O_NONBLOCK));
    struct stat status = {};
    if (file.number < 0 || fstat(file.number, &status) != 0)
        return errno;
    if (static_cast<std::uint64_t>(status.st_size) != mapping.size())
        return EIO;
    void *const data = mmap(mapping.data, mapping.size(), PROT_READ | (writable ? PROT_WRITE : 0),
                            MAP_SHARED | (mapping.data ? MAP_FIXED : 0), file.number, 0);
    if (data == MAP_FAILED)
        return errno;
    mapping.data = static_cast<char *>(data);
    return 0;
}

// By write() and not through a mapping, so that a full disk gives an error and no signal.
void Store::write(int file, const std::vector<Piece> &pieces, std::uint64_t start,
                  std::uint64_t segment_size) const
{
    const std::uint64_t size = pieces.empty() ? 0 : pieces.back().end();
    std::string buffer;
    auto piece = pieces.begin();
    for (std::uint64_t begin = 0, end = 0; begin < size; begin = end) {
        end = std::min(begin + block_size, size);
        while (piece->end() <= begin)
            ++piece;
        const bool is_one_piece = piece->offset <= begin && piece->end() >= end;
        if (!is_one_piece) {
            buffer.assign(end - begin, '\0');
            for (auto part = piece; part != pieces.end() && part->offset < end; ++part) {
                const std::uint64_t from = std::max(part->offset, begin);
                std::memcpy(&buffer[from - begin], part->data + (from - part->offset),
                            std::min(part->end(), end) - from);
            }
        }
        const char *data = is_one_piece ? piece->data + (begin - piece->offset) : buffer.data();
        const ssize_t written = pwrite(file, data, end - begin, static_cast<off_t>(start + begin));
        if (written < 0 && errno != EINTR)
            fail(segment_size, errno);
        end = begin + static_cast<std::uint64_t>(std::max<ssize_t>(written, 0));
    }
}

void Store::add_segment(Processes &processes, const std::vector<Piece> &pieces, std::uint64_t step)
{
    const std::uint64_t own_size = round_up(pieces.empty() ? 0 : pieces.back().end(), step);
    const std::string sizes = processes.all_reduce(
        pack(own_size), [](std::string &lower, const std::string &higher) { lower += higher; });
    Mapping mapping{{static_cast<std::uint32_t>(mappings_.size()), {0}}};
    std::vector<std::uint64_t> &edges = mapping.segment.edges;
    for (std::size_t at = 0; at < sizes.size(); at += sizeof own_size)
        edges.push_back(edges.back() + unpack<std::uint64_t>(std::string_view(sizes).substr(at)));
    if (mapping.size() == 0)
        return;

    const std::string path = path_of(mapping.segment);
    if (part_ == 0) {
        const Descriptor file(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
        if (file.number < 0 || ftruncate(file.number, static_cast<off_t>(mapping.size())) != 0)
            fail(mapping.size(), errno);
        // Allocating first makes writing quicker. Not every file system can do it.
        if (!spans_hosts_ &&
            fallocate(file.number, 0, 0, static_cast<off_t>(mapping.size())) != 0 &&
            (errno == ENOSPC || errno == EDQUOT))
            fail(mapping.size(), errno);
    }
    processes.barrier();
    if (own_size > 0) {
        Descriptor file(::open(path.c_str(), O_WRONLY | O_CLOEXEC));
        if (file.number < 0)
            fail(mapping.size(), errno);
        write(file.number, pieces, edges[part_], mapping.size());
        if ((spans_hosts_ && fdatasync(file.number) != 0) || !file.finish())
            fail(mapping.size(), errno);
    }
    processes.barrier();
    if (const int error = map(mapping, true); error != 0)
        fail(mapping.size(), error);
    mappings_.push_back(std::move(mapping));
}

void Store::commit(Processes &processes)
{
    // The processes of one host share their pages, and need no trip to the disk.
    const std::size_t older = spans_hosts_ ? mappings_.size() : 0;
    for (std::size_t index = 0; index < older; ++index)
        if (msync(mappings_[index].data, mappings_[index].size(), MS_SYNC) != 0)
            fail(0, errno);
    add_segment(processes, std::exchange(pending_, {}), spans_hosts_ ? largest_page : 64);
    for (std::size_t index = 0; index < older; ++index)
        if (const int error = map(mappings_[index], true); error != 0)
            fail(0, error);
}

void *Store::concatenate(Processes &processes, const void *own, std::size_t &size)
{
    const std::size_t number = mappings_.size();
    add_segment(processes, {{static_cast<const char *>(own), size, 0}}, 1);
    size = mappings_.size() > number ? mappings_.back().size() : 0;
    return size > 0 ? mappings_.back().data : nullptr;
}

void Store::forget_uses()
{
    pending_.clear();
    for (Mapping &mapping : mappings_)
        mapping.is_used = false;
}

std::uint64_t Store::bytes_in_use() const
{
    std::uint64_t bytes = pending_.empty() ? 0 : pending_.back().end();
    for (const Mapping &mapping : mappings_)
        bytes += mapping.is_used ? mapping.size() : 0;
    return bytes;
}

std::vector<Store::Segment> Store::seal(Processes &processes)
{
    std::string used;
    for (const Mapping &mapping : mappings_)
        used += mapping.is_used ? '1' : '0';
    used = processes.broadcast(used);
    std::vector<Segment> segments;
    for (Mapping &mapping : mappings_) {
        if (used[mapping.segment.number] == '1') {
            mapping.segment.digest = digest_together(mapping.data, mapping.size(), processes);
            segments.push_back(mapping.segment);
        }
    }
    removes_unused_ = part_ == 0;
    return segments;
}

StorePlace place_in(Store &store, const void *data, std::size_t size)
{
    const auto address = reinterpret_cast<std::uintptr_t>(data);
    for (Store::Mapping &mapping : store.mappings_) {
        const std::uint64_t offset = address - reinterpret_cast<std::uintptr_t>(mapping.data);
        if (offset < mapping.size()) {
            mapping.is_used = true;
            return {mapping.segment.number, 0, offset};
        }
    }
    const std::uint64_t offset =
        store.pending_.empty() ? 0 : round_up(store.pending_.back().end(), column_alignment);
    store.pending_.push_back({static_cast<const char *>(data), size, offset});
    return {static_cast<std::uint32_t>(store.mappings_.size()), store.part_, offset};
}

void *find_in(Store &store, StorePlace place, std::size_t size)
{
    for (const Store::Mapping &mapping : store.mappings_) {
        const std::vector<std::uint64_t> &edges = mapping.segment.edges;
        if (mapping.segment.number == place.segment && place.part < edges.size() &&
            edges[place.part] + place.offset + size <= mapping.size())
            return mapping.data + edges[place.part] + place.offset;
    }
    throw std::runtime_error("a column lies outside its store");
}

} // namespace tlog
