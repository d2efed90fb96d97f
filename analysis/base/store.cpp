#include "analysis/base/store.h"

#include "analysis/base/addresses.h"
#include "analysis/base/parallel.h"
#include "analysis/base/progress.h"
#include "analysis/base/spill.h"
#include "analysis/base/spill_files.h"

#include <fmt/core.h>

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <system_error>
#include <utility>

namespace tlog
{
namespace
{

constexpr std::uint64_t block_size = 1 << 20;
constexpr std::uint64_t column_alignment = 16;
// Hosts write whole pages back, so no page may hold columns of two processes.
constexpr std::uint64_t largest_page = 2 << 20;
// Fewer bytes are quicker to copy than a new spill file is to make.
constexpr std::uint64_t least_linked = 4 << 20;
// The processes number the spill files that they link in turn, from here on.
constexpr std::uint32_t first_linked_number = 1'000'000;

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

// Sorts them, and joins those that only a column's padding parts.
void join_extents(std::vector<Store::Extent> &extents)
{
    std::ranges::sort(extents, {}, &Store::Extent::begin);
    std::vector<Store::Extent> joined;
    for (const Store::Extent &extent : extents) {
        if (!joined.empty() && extent.begin <= round_up(joined.back().end, spill_files::grain))
            joined.back().end = std::max(joined.back().end, extent.end);
        else
            joined.push_back(extent);
    }
    extents = std::move(joined);
}

// Collective. Each process hashes some of the blocks.
Digest digest_together(const char *data, const std::vector<Store::Extent> &extents,
                       Processes &processes)
{
    std::vector<Store::Extent> blocks;
    for (const auto &[begin, end] : extents)
        for (std::uint64_t offset = begin; offset < end; offset += block_size)
            blocks.push_back({offset, std::min(offset + block_size, end)});
    const std::size_t first = blocks.size() * processes.index() / processes.count();
    const std::size_t last = blocks.size() * (processes.index() + 1) / processes.count();
    std::vector<Digest> parts(worker_count());
    parallel_for(last - first, [&](std::size_t index, std::size_t worker) {
        const auto [begin, end] = blocks[first + index];
        parts[worker] += digest_of({data + begin, end - begin}, begin);
    });
    Digest sum;
    for (const Digest &part : parts)
        sum += part;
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
    parts_ = static_cast<std::uint32_t>(processes.count());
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
        failures += store->map(store->mappings_[segment.number] = {segment}, false) != 0;
    if (sum_over(processes, failures) > 0)
        return nullptr;
    for (const auto &[number, mapping] : store->mappings_)
        if (digest_together(mapping.data, mapping.segment.extents, processes) !=
            mapping.segment.digest)
            return nullptr;
    return store;
}

Store::~Store()
{
    for (const auto &[number, mapping] : mappings_) {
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
    std::uint64_t held = 0;
    for (const auto &[number, mapping] : mappings_)
        held += mapping.segment.bytes_on_disk;
    throw TraceError(no_room_message(folder_, held, more, error));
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
    madvise(data, mapping.size(), MADV_HUGEPAGE); // as for a spill file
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

Store::Mapping &Store::add_mapping(Segment segment)
{
    const std::uint32_t number = segment.number;
    Mapping &mapping = mappings_[number] = {std::move(segment)};
    if (const int error = map(mapping, true); error != 0)
        fail(0, error);
    by_address_[mapping.data] = &mapping;
    return mapping;
}

// Returns null if no process has any bytes.
Store::Mapping *Store::add_segment(Processes &processes, const std::vector<Piece> &pieces,
                                   std::uint64_t step)
{
    const std::uint64_t own_size = pieces.empty() ? 0 : pieces.back().end();
    const std::string sizes = processes.all_gather(pack(own_size));
    Segment segment{common_segments_, {0}};
    std::vector<std::uint64_t> &edges = segment.edges;
    for (std::size_t at = 0; at < sizes.size(); at += sizeof own_size) {
        const auto part = unpack<std::uint64_t>(std::string_view(sizes).substr(at));
        segment.extents.push_back({edges.back(), edges.back() + part});
        segment.bytes_on_disk += part;
        edges.push_back(edges.back() + round_up(part, step));
    }
    const std::uint64_t size = edges.back();
    if (size == 0)
        return nullptr;
    join_extents(segment.extents);
    ++common_segments_;

    const std::string path = path_of(segment);
    if (part_ == 0) {
        const Descriptor file(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
        if (file.number < 0 || ftruncate(file.number, static_cast<off_t>(size)) != 0)
            fail(size, errno);
        // Allocating first makes writing quicker. Not every file system can do it.
        if (!spans_hosts_ && fallocate(file.number, 0, 0, static_cast<off_t>(size)) != 0 &&
            (errno == ENOSPC || errno == EDQUOT))
            fail(size, errno);
    }
    processes.barrier();
    if (own_size > 0) {
        Descriptor file(::open(path.c_str(), O_WRONLY | O_CLOEXEC));
        if (file.number < 0)
            fail(size, errno);
        write(file.number, pieces, edges[part_], size);
        if ((spans_hosts_ && fdatasync(file.number) != 0) || !file.finish())
            fail(size, errno);
    }
    processes.barrier();
    return &add_mapping(std::move(segment));
}

void Store::add_linked_segments(Processes &processes)
{
    Archive<false> own;
    for (auto &[address, segment] : std::exchange(linked_, {})) {
        join_extents(segment.extents);
        own(segment);
    }
    const std::string all = processes.all_gather(std::move(own.buffer));
    for (Archive<true> reader{all}; !reader.buffer.empty();) {
        Segment segment;
        reader(segment);
        add_mapping(std::move(segment));
    }
}

void Store::commit(Processes &processes)
{
    // The processes of one host share their pages, and need no trip to the disk.
    std::vector<Mapping *> older;
    if (spans_hosts_)
        for (auto &[number, mapping] : mappings_)
            older.push_back(&mapping);
    for (const Mapping *mapping : older)
        if (msync(mapping->data, mapping->size(), MS_SYNC) != 0)
            fail(0, errno);
    add_segment(processes, std::exchange(pending_, {}), spans_hosts_ ? largest_page : 64);
    for (Mapping *mapping : older)
        if (const int error = map(*mapping, true); error != 0)
            fail(0, error);
    add_linked_segments(processes);
}

void *Store::concatenate(Processes &processes, const void *own, std::size_t &size)
{
    const Mapping *all = add_segment(processes, {{static_cast<const char *>(own), size, 0}}, 1);
    size = all ? all->size() : 0;
    return all ? all->data : nullptr;
}

void Store::forget_uses()
{
    pending_.clear();
    for (auto &[number, mapping] : mappings_)
        mapping.is_used = false;
}

std::uint64_t Store::bytes_in_use() const
{
    std::uint64_t bytes = pending_.empty() ? 0 : pending_.back().end();
    for (const auto &[address, segment] : linked_)
        bytes += segment.bytes_on_disk;
    for (const auto &[number, mapping] : mappings_)
        bytes += mapping.is_used ? mapping.segment.bytes_on_disk : 0;
    return bytes;
}

std::vector<Store::Segment> Store::seal(Processes &processes)
{
    std::string used;
    for (const auto &[number, mapping] : mappings_)
        used += mapping.is_used ? '1' : '0';
    used = processes.broadcast(used);
    std::vector<Segment> segments;
    std::size_t index = 0;
    for (auto &[number, mapping] : mappings_) {
        if (used[index++] == '1') {
            Segment &segment = mapping.segment;
            segment.digest = digest_together(mapping.data, segment.extents, processes);
            segments.push_back(segment);
        }
    }
    removes_unused_ = part_ == 0;
    return segments;
}

// Returns whether it has linked any.
bool Store::link_spill_files()
{
    struct Candidate {
        spill_files::Use use;
        std::uint64_t pending = 0;
    };
    std::map<const char *, Candidate> files;
    for (const spill_files::Use &use : spill_files::list())
        files.emplace(use.mapping.data(), Candidate{use});
    const auto size_of = [](const Candidate &one) { return one.use.mapping.size(); };
    for (const Piece &piece : pending_)
        if (const auto file = holder_of(files, piece.data, size_of); file != files.end())
            file->second.pending += piece.size;
    for (const auto &[start, file] : files) {
        if (file.pending < least_linked || 2 * file.pending < file.use.taken)
            continue;
        Segment segment{first_linked_number + own_segments_ * parts_ + part_, {0, size_of(file)}};
        if (const auto bytes = spill_files::link(start, path_of(segment))) {
            ++own_segments_;
            segment.bytes_on_disk = *bytes;
            linked_.emplace(start, std::move(segment));
        }
    }
    return !linked_.empty();
}

std::string Store::take_in(const std::function<std::string(Store *)> &pack_into)
{
    if (std::string packed = pack_into(this); spans_hosts_ || !link_spill_files())
        return packed;
    pending_.clear();
    return pack_into(this);
}

StorePlace place_in(Store &store, const void *data, std::size_t size)
{
    const auto *bytes = static_cast<const char *>(data);
    const auto holder =
        holder_of(store.by_address_, bytes, [](const Store::Mapping *one) { return one->size(); });
    if (holder != store.by_address_.end()) {
        holder->second->is_used = true;
        return {holder->second->segment.number, 0,
                static_cast<std::uint64_t>(bytes - holder->first)};
    }
    const auto linked =
        holder_of(store.linked_, bytes, [](const Store::Segment &one) { return one.edges.back(); });
    if (linked != store.linked_.end()) {
        const std::uint64_t begin = bytes - linked->first;
        linked->second.extents.push_back({begin, begin + size});
        return {linked->second.number, 0, begin};
    }
    const std::uint64_t offset =
        store.pending_.empty() ? 0 : round_up(store.pending_.back().end(), column_alignment);
    store.pending_.push_back({bytes, size, offset});
    return {store.common_segments_, store.part_, offset};
}

void *find_in(Store &store, StorePlace place, std::size_t size)
{
    if (const auto found = store.mappings_.find(place.segment); found != store.mappings_.end()) {
        const Store::Mapping &mapping = found->second;
        const std::vector<std::uint64_t> &edges = mapping.segment.edges;
        if (place.part < edges.size() && edges[place.part] + place.offset + size <= mapping.size())
            return mapping.data + edges[place.part] + place.offset;
    }
    throw std::runtime_error("a column lies outside its store");
}

} // namespace tlog
