// Finds out what a path holds.
#include "analysis/read/source.h"

#include "analysis/base/processes.h"
#include "analysis/read/snapshot.h"
#include "analysis/read/trace_files.h"
#include "libtrace/convert/convert.h"
#include "libtrace/format/files.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

namespace tlog
{
namespace
{

namespace fs = std::filesystem;

bool needs_raw_logs(const fs::path &folder)
{
    if (!fs::is_directory(folder / TLOG_RAW_FOLDER))
        return false;
    try {
        Trace trace;
        open_otf2(folder / "traces.otf2", trace);
        // An archive that was recovered from a running job is older than its logs.
        return trace.state == RunState::running || tlog_archive_is_outdated(folder.c_str());
    } catch (const TraceError &) {
        return true;
    }
}

std::unique_ptr<Source> open_folder(const fs::path &folder, Trace &trace, const Progress &progress)
{
    const fs::path anchor = folder / "traces.otf2";
    // The job may end at any moment, so one process decides for all.
    const bool is_raw = trace.processes->index() == 0 && needs_raw_logs(folder);
    if (trace.processes->broadcast(is_raw ? "raw" : "") == "raw")
        return open_snapshot(folder, trace, progress);
    if (fs::exists(anchor)) {
        forget_snapshot(folder);
        return open_otf2(anchor, trace);
    }

    std::vector<std::string> anchors;
    for (const fs::directory_entry &entry : fs::directory_iterator(folder))
        if (entry.path().extension() == ".otf2")
            anchors.push_back(entry.path());
    std::ranges::sort(anchors);
    if (anchors.size() > 1)
        throw TraceError(fmt::format("{} holds several traces; name one, such as {}",
                                     folder.string(), anchors.front()));
    if (anchors.size() == 1)
        return open_otf2(anchors.front(), trace);
    if (fs::is_regular_file(folder / "trace.log"))
        return open_classic(folder / "trace.log", trace);
    throw TraceError(
        fmt::format("{} holds no trace: no .otf2 file, raw logs or trace.log", folder.string()));
}

} // namespace

std::unique_ptr<Source> open_source(const std::string &given, Trace &trace,
                                    const Progress &progress)
{
    const std::string path = whole_trace_of(given);
    trace.path = path;
    try {
        const fs::path file = path;
        std::error_code error;
        const fs::file_status status = fs::status(file, error);
        if (error)
            throw TraceError(fmt::format("cannot open {}: {}", path, error.message()));
        if (fs::is_directory(status)) {
            trace.folder = path;
            return open_folder(file, trace, progress);
        }
        if (!fs::is_regular_file(status))
            throw TraceError(fmt::format("{} is neither a file nor a folder", path));
        trace.folder = file.has_parent_path() ? file.parent_path().string() : ".";
        return file.extension() == ".otf2" ? open_otf2(path, trace) : open_classic(path, trace);
    } catch (const fs::filesystem_error &error) {
        throw TraceError(fmt::format("cannot open {}: {}", path, error.code().message()));
    }
}

} // namespace tlog
