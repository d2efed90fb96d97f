#include "analysis/read/file_listing.h"

#include "analysis/base/parallel.h"
#include "libtrace/format/files.h"
#include "libtrace/format/references.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <atomic>
#include <ctime>
#include <filesystem>
#include <memory>

namespace tlog
{
namespace
{

namespace fs = std::filesystem;

using Folder = std::unique_ptr<DIR, int (*)(DIR *)>;

Folder open_folder(const fs::path &folder)
{
    return {opendir(folder.empty() ? "." : folder.c_str()), closedir};
}

// A trace may have 100,000 files, so they are handled as strings: fs::path is several times slower.
std::vector<std::string> names_in(const fs::path &folder)
{
    std::vector<std::string> names;
    const Folder entries = open_folder(folder);
    while (const dirent *entry = entries ? readdir(entries.get()) : nullptr)
        if (const std::string_view name = entry->d_name; name != "." && name != "..")
            names.emplace_back(name);
    return names;
}

// That of an absent file has only its name.
FileStatus status_in(int folder, std::string name)
{
    struct stat status = {};
    if (fstatat(folder, name.c_str(), &status, 0) != 0)
        return {std::move(name)};
    return {std::move(name),
            static_cast<std::uint64_t>(status.st_size),
            status.st_ctim.tv_sec,
            {static_cast<std::int64_t>(status.st_dev), static_cast<std::int64_t>(status.st_ino),
             status.st_mtim.tv_sec, status.st_mtim.tv_nsec, status.st_ctim.tv_nsec}};
}

bool is_absent(const FileStatus &file)
{
    return file.identity == FileStatus().identity;
}

// Adds the subfolders that it lists to `watched`.
std::vector<std::string> files_read(const fs::path &path, const fs::path &folder,
                                    std::vector<FileStatus> &watched)
{
    const auto watch = [&](const fs::path &listed) {
        std::error_code ignored;
        watched.push_back(status_in(AT_FDCWD, fs::absolute(listed, ignored)));
    };
    std::error_code error;
    if (path != folder && path.extension() != ".otf2")
        return {path.filename()};
    std::vector<std::string> names;
    // Raw logs alone are not all there is to a job: it may be running, or have rings on other
    // hosts.
    if (path == folder && fs::exists(folder / TLOG_RAW_FOLDER, error)) {
        if (!fs::exists(folder / "traces.otf2", error))
            return {};
        watch(folder / TLOG_RAW_FOLDER);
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
        watch(folder / stem);
        for (const std::string &name : names_in(folder / stem))
            names.push_back(stem + '/' + name);
    }
    return names.empty() ? std::vector<std::string>{"trace.log"} : names;
}

FileListing list_files(const fs::path &folder, std::vector<std::string> names,
                       std::vector<FileStatus> watched)
{
    FileListing listing{.folder = folder, .files = {}, .watched = std::move(watched)};
    // From its descriptor, the folder's path is not looked up again for each file.
    const Folder opened = open_folder(folder);
    if (!opened)
        return listing;
    std::ranges::sort(names);
    const std::time_t now = std::time(nullptr);
    std::vector<FileStatus> &files = listing.files;
    files.resize(names.size());
    parallel_for(names.size(), [&](std::size_t index, std::size_t) {
        files[index] = status_in(dirfd(opened.get()), std::move(names[index]));
    });
    std::ranges::copy_if(files, std::back_inserter(listing.watched), is_absent);
    std::erase_if(files, is_absent);
    listing.is_settled = std::ranges::all_of(
        files, [&](const FileStatus &file) { return file.changed_s < now - 2; });
    return listing;
}

} // namespace

std::string path_in(const FileListing &listing, const FileStatus &file)
{
    return listing.folder.empty() || file.name.starts_with('/') ? file.name
                                                                : listing.folder + '/' + file.name;
}

const FileStatus *find_file(const FileListing &listing, std::string_view path)
{
    if (!path.starts_with(listing.folder))
        return nullptr;
    path.remove_prefix(listing.folder.size() + path.substr(listing.folder.size()).starts_with('/'));
    const auto file = std::ranges::lower_bound(listing.files, path, {}, &FileStatus::name);
    return file != listing.files.end() && file->name == path ? &*file : nullptr;
}

bool is_unchanged(const FileListing &listing)
{
    const Folder opened = open_folder(listing.folder);
    if (!opened)
        return false;
    const auto is_as_listed = [&](const FileStatus &file) {
        return status_in(dirfd(opened.get()), file.name) == file;
    };
    std::atomic<bool> is_same = std::ranges::all_of(listing.watched, is_as_listed);
    parallel_for(listing.files.size(), [&](std::size_t index, std::size_t) {
        if (!is_as_listed(listing.files[index]))
            is_same = false;
    });
    return is_same;
}

FileListing list_trace(const std::string &path)
{
    std::error_code error;
    const fs::path folder =
        fs::is_directory(path, error) ? fs::path(path) : fs::path(path).parent_path();
    std::vector<FileStatus> watched;
    std::vector<std::string> names = files_read(path, folder, watched);
    return list_files(folder, std::move(names), std::move(watched));
}

// Without the anchor file, whose id is new each time, and the converter's own notes.
FileListing list_snapshot(const std::string &snapshot, const std::string &run)
{
    std::vector<FileStatus> watched;
    std::vector<std::string> names = files_read(snapshot, snapshot, watched);
    std::erase_if(names, [](const fs::path &name) {
        return !name.has_extension() || name.extension() == ".otf2" ||
               name.extension() == ".checkpoint";
    });
    names.push_back(fs::absolute(fs::path(run) / TLOG_REFERENCES_FILE));
    return list_files(snapshot, std::move(names), std::move(watched));
}

} // namespace tlog
