#include "analysis/read/trace_digest.h"

#include "analysis/base/cache.h"
#include "analysis/base/file.h"
#include "analysis/base/parallel.h"
#include "analysis/base/store.h"
#include "analysis/model/cached.h"
#include "libtrace/format/files.h"
#include "libtrace/format/references.h"

#include <dirent.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <filesystem>

namespace tlog
{
namespace
{

namespace fs = std::filesystem;

struct FileStatus {
    std::string name; // within the trace's folder
    std::uint64_t size = 0;
    std::int64_t changed_s = 0;
    std::array<std::int64_t, 5> identity{}; // any change of the file changes this, or that time
};

struct Listing {
    std::string folder;
    std::vector<FileStatus> files; // by name
    bool is_settled = true;        // a later change cannot fall into the same tick of their clock
};

// A trace may have 100,000 files, so they are handled as strings: fs::path is several times slower.
std::vector<std::string> names_in(const fs::path &folder)
{
    std::vector<std::string> names;
    const std::unique_ptr<DIR, int (*)(DIR *)> entries(opendir(folder.c_str()), closedir);
    while (const dirent *entry = entries ? readdir(entries.get()) : nullptr)
        if (const std::string_view name = entry->d_name; name != "." && name != "..")
            names.emplace_back(name);
    return names;
}

std::string path_in(const std::string &folder, const std::string &name)
{
    return folder.empty() || name.starts_with('/') ? name : folder + '/' + name;
}

std::vector<std::string> files_read(const fs::path &path, const fs::path &folder)
{
    std::error_code error;
    if (path != folder && path.extension() != ".otf2")
        return {path.filename()};
    std::vector<std::string> names;
    // Raw logs alone are not all there is to a job: it may be running, or have rings on other
    // hosts.
    if (path == folder && fs::exists(folder / TLOG_RAW_FOLDER, error)) {
        if (!fs::exists(folder / "traces.otf2", error))
            return {};
        for (fs::recursive_directory_iterator file(folder / TLOG_RAW_FOLDER, error);
             !error && file != fs::recursive_directory_iterator(); file.increment(error))
            names.push_back(file->path().lexically_relative(folder));
    }
    for (const std::string &anchor :
         path == folder ? names_in(folder) : std::vector<std::string>{path.filename()}) {
        if (!anchor.ends_with(".otf2"))
            continue;
        const std::string stem = fs::path(anchor).stem();
        names.insert(names.end(), {anchor, stem + ".def", stem + ".marker", TLOG_REFERENCES_FILE});
        for (const std::string &name : names_in(folder / stem))
            names.push_back(path_in(stem, name));
    }
    return names.empty() ? std::vector<std::string>{"trace.log"} : names;
}

Listing list_files(const fs::path &folder, std::vector<std::string> names)
{
    Listing listing;
    listing.folder = folder;
    std::ranges::sort(names);
    const std::time_t now = std::time(nullptr);
    std::vector<FileStatus> &files = listing.files;
    files.resize(names.size());
    constexpr std::size_t batch = 256;
    parallel_for((names.size() + batch - 1) / batch, [&](std::size_t job, std::size_t) {
        for (std::size_t index = job * batch; index < std::min((job + 1) * batch, names.size());
             ++index)
            if (struct stat status = {};
                stat(path_in(listing.folder, names[index]).c_str(), &status) == 0)
                files[index] = {std::move(names[index]),
                                static_cast<std::uint64_t>(status.st_size),
                                status.st_ctim.tv_sec,
                                {static_cast<std::int64_t>(status.st_dev),
                                 static_cast<std::int64_t>(status.st_ino), status.st_mtim.tv_sec,
                                 status.st_mtim.tv_nsec, status.st_ctim.tv_nsec}};
    });
    std::erase_if(files, [](const FileStatus &file) { return file.name.empty(); });
    listing.is_settled = std::ranges::all_of(
        files, [&](const FileStatus &file) { return file.changed_s < now - 2; });
    return listing;
}

Listing list_files(const fs::path &path)
{
    std::error_code error;
    const fs::path folder = fs::is_directory(path, error) ? path : path.parent_path();
    return list_files(folder, files_read(path, folder));
}

// Without the anchor file, whose id is new each time, and the converter's own notes.
Listing list_snapshot(const fs::path &snapshot, const fs::path &run)
{
    std::vector<std::string> names = files_read(snapshot, snapshot);
    std::erase_if(names, [](const fs::path &name) {
        return !name.has_extension() || name.extension() == ".otf2" ||
               name.extension() == ".checkpoint";
    });
    names.push_back(fs::absolute(run / TLOG_REFERENCES_FILE));
    return list_files(snapshot, std::move(names));
}

// Process 0 lists for all, so that they share out the same files. Empty without a cache.
template <typename List>
Listing shared_listing(Processes &processes, List list)
{
    const bool lists = processes.index() == 0 && !cache_settings().folder.empty();
    return unpack<Listing>(processes.broadcast(pack(lists ? list() : Listing())));
}

Digest digest_content(const Listing &listing, Processes &processes, const Progress &progress)
{
    constexpr std::uint64_t block_size = 256 << 10, piece_size = 64 * block_size;
    struct Piece {
        const FileStatus *file;
        std::uint64_t offset;
    };
    std::vector<Piece> pieces;
    std::uint64_t number = 0;
    for (const FileStatus &file : listing.files)
        for (std::uint64_t offset = 0; offset <= file.size; offset += piece_size)
            if (number++ % processes.count() == processes.index())
                pieces.push_back({&file, offset});

    std::mutex mutex;
    Digest sum;
    double done = 0;
    parallel_for(pieces.size(), [&](std::size_t index, std::size_t) {
        const auto [status, first] = pieces[index];
        const File file(path_in(listing.folder, status->name));
        Digest part = digest_of(status->name + "/" + file.error(), status->size);
        const std::uint64_t seed = part.low;
        std::vector<std::uint8_t> block(std::min(block_size, status->size));
        for (std::uint64_t offset = first; offset < std::min(first + piece_size, status->size);
             offset += block_size) {
            const std::size_t size = file.read_into(block, offset);
            part += digest_of({reinterpret_cast<const char *>(block.data()), size}, seed + offset);
        }
        const std::lock_guard lock(mutex);
        sum += part;
        if (progress && !progress("Opening", ++done / static_cast<double>(pieces.size())))
            throw Cancelled();
    });
    return sum_over(processes, sum);
}

} // namespace

TraceDigest::TraceDigest(const std::string &path, const Trace &trace, const Progress &progress)
    : path_(path), processes_(*trace.processes)
{
    const Listing listing = shared_listing(processes_, [&] { return list_files(path); });
    if (listing.files.empty())
        return;
    status_ = cache_key(pack(listing.files));
    // Files that nobody has touched since their digest was taken need not be read again.
    if (recall(trace, status_, key_))
        return;
    key_ = cache_key(digest_content(listing, processes_, progress).hex());
    if (listing.is_settled && is_unchanged())
        remember(trace, status_, key_);
}

bool TraceDigest::is_unchanged() const
{
    return processes_.broadcast(processes_.index() == 0 ? cache_key(pack(list_files(path_).files))
                                                        : "") == status_;
}

std::string snapshot_key(const std::string &snapshot, const Trace &trace, const Progress &progress)
{
    Processes &processes = *trace.processes;
    const Listing listing =
        shared_listing(processes, [&] { return list_snapshot(snapshot, trace.folder); });
    return listing.files.empty() ? ""
                                 : cache_key(digest_content(listing, processes, progress).hex() +
                                             pack(trace.state) + pack(trace.run));
}

} // namespace tlog
