#include "analysis/read/trace_files.h"

#include "analysis/base/file.h"
#include "libtrace/convert/otf2_layout.h"
#include "libtrace/format/files.h"
#include "libtrace/format/references.h"

#include <algorithm>
#include <filesystem>
#include <vector>

namespace tlog
{
namespace
{

namespace fs = std::filesystem;
using Paths = std::vector<fs::path>;

// Empty if it cannot be listed, which the reader will report.
Paths entries_of(const fs::path &folder)
{
    Paths paths;
    std::error_code error;
    for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
         entry.increment(error))
        paths.push_back(entry->path());
    return paths;
}

bool has_ending_of_location(const fs::path &path)
{
    return path.extension() == ".evt" || path.extension() == ".def" || path.extension() == ".snap";
}

void add_archive(const fs::path &anchor, Paths &paths)
{
    const auto with = [&](const char *ending) {
        return fs::path(anchor).replace_extension(ending);
    };
    paths.insert(paths.end(), {anchor, with(".def"), with(".marker")});
    for (const fs::path &path : entries_of(with("")))
        if (has_ending_of_location(path))
            paths.push_back(path);
}

// Some may not exist.
Paths files_of(const fs::path &trace)
{
    std::error_code error;
    const bool is_folder = fs::is_directory(trace, error);
    if (!is_folder && trace.extension() != ".otf2")
        return {trace};
    const fs::path folder = is_folder ? trace : trace.parent_path();
    Paths paths = entries_of(folder / TLOG_RAW_FOLDER);
    for (const fs::path &entry : Paths(paths))
        if (!entry.has_extension())
            std::ranges::copy(entries_of(entry), std::back_inserter(paths));
    paths.push_back(folder / TLOG_REFERENCES_FILE);
    if (!is_folder) {
        add_archive(trace, paths);
        return paths;
    }
    paths.push_back(folder / "trace.log");
    for (const fs::path &path : entries_of(folder))
        if (path.extension() == ".otf2")
            add_archive(path, paths);
    return paths;
}

// The folder above, in the user's own spelling as far as that goes.
fs::path parent_of(const fs::path &path)
{
    std::error_code error;
    if (path.filename() == "." || path.filename() == "..")
        return fs::weakly_canonical(path, error).parent_path();
    return path.has_parent_path() ? path.parent_path() : ".";
}

fs::path name_of(const fs::path &path)
{
    std::error_code error;
    const bool is_dots = path.filename() == "." || path.filename() == "..";
    return (is_dots ? fs::weakly_canonical(path, error) : path).filename();
}

bool begins_like_otf2(const fs::path &path)
{
    const std::vector<std::uint8_t> start = File(path).read(0, 2);
    return start.size() == 2 && start[0] == MARKER_CHUNK &&
           (start[1] == MARKER_LITTLE_ENDIAN || start[1] == MARKER_BIG_ENDIAN);
}

// A missing anchor is still named, for the error's sake, unless raw logs can stand in for it.
fs::path anchor_or_run(const fs::path &folder, const fs::path &name)
{
    std::error_code error;
    const fs::path anchor = folder / (name.string() + ".otf2");
    return !fs::exists(anchor, error) && fs::is_directory(folder / TLOG_RAW_FOLDER, error) ? folder
                                                                                           : anchor;
}

bool is_location_file(const fs::path &path)
{
    return has_ending_of_location(path) &&
           path.stem().string().find_first_not_of("0123456789") == std::string::npos;
}

fs::path whole_of_folder(const fs::path &folder)
{
    std::error_code error;
    const fs::path name = name_of(folder);
    const bool may_be_part =
        name == TLOG_RAW_FOLDER || fs::exists(parent_of(folder) / (name.string() + ".otf2"), error);
    if (!may_be_part)
        return folder;
    const Paths entries = entries_of(folder);
    if (std::ranges::any_of(entries, is_location_file))
        return anchor_or_run(parent_of(folder), name);
    const auto is_log = [](const fs::path &path) { return path.extension() == ".rank"; };
    return name == TLOG_RAW_FOLDER && std::ranges::any_of(entries, is_log) ? parent_of(folder)
                                                                           : folder;
}

fs::path whole_of_file(const fs::path &file)
{
    std::error_code error;
    fs::path folder = parent_of(file);
    const fs::path ending = file.extension();
    if (file.filename() == TLOG_REFERENCES_FILE)
        return folder;
    if (name_of(folder) == TLOG_RAW_FOLDER && file.filename() != "trace.log" &&
        (ending == ".rank" || ending == ".log" || ending == ".ring"))
        return whole_of_folder(folder) == folder ? file : parent_of(folder);
    // NAME.def, NAME.marker and NAME.NUMBER.thumb lie beside NAME.otf2.
    const fs::path name = ending == ".thumb" ? file.stem().stem() : file.stem();
    const bool is_global = ending == ".def" || ending == ".marker" || ending == ".thumb";
    if (is_global && fs::exists(folder / (name.string() + ".otf2"), error))
        return anchor_or_run(folder, name);
    if (is_location_file(file) && (begins_like_otf2(file) || whole_of_folder(folder) != folder))
        return anchor_or_run(parent_of(folder), name_of(folder));
    return ending != ".otf2" && begins_like_otf2(file) ? anchor_or_run(folder, name) : file;
}

} // namespace

std::string whole_trace_of(const std::string &path)
{
    std::error_code error;
    if (fs::is_regular_file(path, error))
        return whole_of_file(path);
    const fs::path folder = path.substr(0, path.find_last_not_of('/') + 1);
    const fs::path whole = fs::is_directory(folder, error) ? whole_of_folder(folder) : folder;
    return whole == folder ? path : whole.string();
}

bool is_file_of_trace(const std::string &file, const std::string &trace_path)
{
    std::error_code error;
    return fs::is_regular_file(file, error) &&
           std::ranges::any_of(files_of(whole_trace_of(trace_path)), [&](const fs::path &path) {
               return fs::equivalent(file, path, error);
           });
}

} // namespace tlog
