// The files that an analysis reads, and what the file system says of them.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace tlog
{

struct FileStatus {
    std::string name; // within the listing's folder
    std::uint64_t size = 0;
    std::int64_t changed_s = 0;
    std::array<std::int64_t, 5> identity{}; // any change of the file changes this, or that time

    bool operator==(const FileStatus &) const = default;
};

struct FileListing {
    std::string folder;
    std::vector<FileStatus> files; // by name
    // These show a file that is added later: the folders that were listed, and the absent files.
    std::vector<FileStatus> watched;
    bool is_settled = true; // a later change cannot fall into the same tick of their clock
};

std::string path_in(const FileListing &listing, const FileStatus &file);
// Null unless the path is that of a listed file.
const FileStatus *find_file(const FileListing &listing, std::string_view path);
// Whether no file has been changed or removed since, and none added to the listed archive or logs.
bool is_unchanged(const FileListing &listing);

// The path is one that open_source() takes. Raw logs without an archive give no files.
FileListing list_trace(const std::string &path);
// Of the archive that a run's raw logs were converted into.
FileListing list_snapshot(const std::string &snapshot, const std::string &run);

} // namespace tlog
