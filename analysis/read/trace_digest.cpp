#include "analysis/read/trace_digest.h"

#include "analysis/base/cache.h"
#include "analysis/base/parallel.h"
#include "analysis/base/store.h"
#include "analysis/model/cached.h"
#include "analysis/model/spread.h"

#include <algorithm>

namespace tlog
{
namespace
{

constexpr std::uint64_t block_size = 256 << 10, piece_size = 64 * block_size;

// Process 0 lists for all, so that they share out the same files. Empty without a cache.
template <typename List>
FileListing shared_listing(Processes &processes, List list)
{
    FileListing listing;
    if (processes.index() == 0 && !cache_settings().folder.empty())
        listing = list();
    return processes.is_alone() ? listing : unpack<FileListing>(processes.broadcast(pack(listing)));
}

// A file's pieces begin at each multiple of piece_size up to its size, and their digests add up.
Digest digest_piece(const FileStatus &status, const File &file, std::uint64_t first)
{
    Digest sum = digest_of(status.name + "/" + file.error(), status.size);
    const std::uint64_t seed = sum.low;
    std::vector<std::uint8_t> block(std::min(block_size, status.size));
    for (std::uint64_t offset = first; offset < std::min(first + piece_size, status.size);
         offset += block_size) {
        const std::size_t size = file.read_into(block, offset);
        sum += digest_of({reinterpret_cast<const char *>(block.data()), size}, seed + offset);
    }
    return sum;
}

// Of all files but those with the sorted indices in `skipped`.
Digest digest_files(const FileListing &listing, const std::vector<std::uint64_t> &skipped,
                    Processes &processes, const Progress &progress)
{
    struct Piece {
        const FileStatus *file;
        std::uint64_t offset;
    };
    std::vector<Piece> pieces;
    std::uint64_t number = 0;
    for (const FileStatus &file : listing.files)
        if (!std::ranges::binary_search(skipped,
                                        static_cast<std::uint64_t>(&file - listing.files.data())))
            for (std::uint64_t offset = 0; offset <= file.size; offset += piece_size)
                if (number++ % processes.count() == processes.index())
                    pieces.push_back({&file, offset});

    std::mutex mutex;
    Digest sum;
    double done = 0;
    parallel_for(pieces.size(), [&](std::size_t index, std::size_t) {
        const auto [status, first] = pieces[index];
        const Digest part = digest_piece(*status, File(path_in(listing, *status)), first);
        const std::lock_guard lock(mutex);
        sum += part;
        if (progress && !progress("Opening", ++done / static_cast<double>(pieces.size())))
            throw Cancelled();
    });
    return sum_over(processes, sum);
}

} // namespace

TraceDigest::TraceDigest(const std::string &path, const Trace &trace)
    : trace_(trace), listing_(shared_listing(*trace.processes, [&] { return list_trace(path); }))
{
    if (listing_.files.empty())
        return;
    status_ = cache_key(pack(listing_.files));
    std::string sizes;
    for (const FileStatus &file : listing_.files)
        sizes.append(file.name).append(pack(file.size));
    sizes_key_ = cache_key(sizes);
    // Damaged notes tell as much, and the trace's own entry must then be checked too.
    const bool has_notes = trace.processes->index() == 0 && CacheEntry::open(sizes_key_);
    may_be_known_ = unpack<bool>(trace.processes->broadcast(pack(has_notes)));
    has_sound_notes_ = recall(trace, sizes_key_, notes_);
}

const TraceDigest::Note *TraceDigest::own_note() const
{
    const auto note = std::ranges::find(notes_, status_, &Note::status);
    return note == notes_.end() ? nullptr : &*note;
}

void TraceDigest::add(const std::string &path, const File &file)
{
    const FileStatus *status = may_be_known() ? nullptr : find_file(listing_, path);
    if (!status)
        return;
    Digest sum;
    for (std::uint64_t offset = 0; offset <= status->size; offset += piece_size)
        sum += digest_piece(*status, file, offset);
    const std::lock_guard lock(mutex_);
    added_.push_back(status - listing_.files.data());
    added_digest_ += sum;
}

std::string TraceDigest::key(const Progress &progress)
{
    if (listing_.files.empty())
        return {};
    // Files that nobody has touched since their digest was taken need not be read again.
    if (key_.empty() && own_note())
        return key_ = own_note()->key;
    Processes &processes = *trace_.processes;
    if (key_.empty()) {
        std::vector<std::uint64_t> added = all_gather(trace_, std::move(added_));
        std::ranges::sort(added);
        Digest sum = sum_over(processes, added_digest_);
        sum += digest_files(listing_, added, processes, progress);
        key_ = cache_key(sum.hex());
    }
    const bool holds = processes.index() == 0 && is_unchanged(listing_);
    return unpack<bool>(processes.broadcast(pack(holds))) ? key_ : "";
}

void TraceDigest::note_in_cache() const
{
    constexpr std::size_t most_notes = 16;
    std::vector<Note> notes = notes_;
    if (listing_.is_settled && !own_note())
        notes.insert(notes.begin(), {status_, key_});
    else if (has_sound_notes_)
        return;
    notes.resize(std::min(notes.size(), most_notes));
    if (const auto old = trace_.processes->index() == 0 ? CacheEntry::open(sizes_key_) : nullptr)
        old->discard();
    // Taking the entry keeps it locked, so that the trace's figures cannot push it out.
    remember_bytes(
        trace_, sizes_key_, [&](Store *) { return pack(notes); },
        [](std::string_view, Store *) { return true; });
}

std::string snapshot_key(const std::string &snapshot, const Trace &trace, const Progress &progress)
{
    Processes &processes = *trace.processes;
    const FileListing listing =
        shared_listing(processes, [&] { return list_snapshot(snapshot, trace.folder); });
    return listing.files.empty() ? ""
                                 : cache_key(digest_files(listing, {}, processes, progress).hex() +
                                             pack(trace.state) + pack(trace.run));
}

} // namespace tlog
