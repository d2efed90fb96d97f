#include "analysis/read/trace_files.h"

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

void add_archive(const fs::path &anchor, Paths &paths)
{
    const auto with = [&](const char *ending) {
        return fs::path(anchor).replace_extension(ending);
    };
    paths.insert(paths.end(), {anchor, with(".def"), with(".marker")});
    for (const fs::path &path : entries_of(with("")))
        if (path.extension() == ".evt" || path.extension() == ".def" || path.extension() == ".snap")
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

} // namespace

bool is_file_of_trace(const std::string &file, const std::string &trace_path)
{
    std::error_code error;
    return fs::is_regular_file(file, error) &&
           std::ranges::any_of(files_of(trace_path), [&](const fs::path &path) {
               return fs::equivalent(file, path, error);
           });
}

} // namespace tlog
