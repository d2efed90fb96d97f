// Finds out what a path holds.
#include "analysis/read/source.h"

#include "analysis/base/temporary_folder.h"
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

// Raw logs, converted into a temporary folder that lasts as long as the source.
class ConvertedSource final : public Source
{
public:
    ConvertedSource(const std::string &folder, Trace &trace, const Progress &progress)
    {
        struct Context {
            const Progress &progress;
            bool cancelled = false;
        } context{progress};
        const auto report = [](void *data, double fraction) {
            auto &state = *static_cast<Context *>(data);
            state.cancelled |= state.progress && !state.progress("Converting", fraction);
            return !state.cancelled;
        };
        tlog_convert_result result{};
        const bool written =
            tlog_convert_alone(folder.c_str(), scratch_.path().c_str(), report, &context, &result);
        if (context.cancelled)
            throw Cancelled();
        if (!written)
            throw TraceError(fmt::format("cannot read the raw logs in {}: {}", folder,
                                         static_cast<const char *>(result.message)));
        archive_ = open_otf2(scratch_.path() + "/traces.otf2", trace);
        trace.complete &= result.complete;
    }

    void read(RankId begin, RankId end, RecordSink &sink) const override
    {
        archive_->read(begin, end, sink);
    }

    std::uint64_t declared_events() const override { return archive_->declared_events(); }

private:
    TemporaryFolder scratch_;
    std::unique_ptr<Source> archive_;
};

std::unique_ptr<Source> open_folder(const fs::path &folder, Trace &trace, const Progress &progress)
{
    const fs::path anchor = folder / "traces.otf2";
    const bool has_raw = fs::is_directory(folder / TLOG_RAW_FOLDER);
    if (fs::exists(anchor)) {
        const Trace blank = trace;
        try {
            auto source = open_otf2(anchor, trace);
            // An archive that was recovered from a running job is older than its logs.
            if (!has_raw ||
                (trace.state != RunState::running && !tlog_archive_is_outdated(folder.c_str())))
                return source;
        } catch (const TraceError &) {
            if (!has_raw)
                throw;
        }
        trace = blank;
    }
    if (has_raw)
        return std::make_unique<ConvertedSource>(folder, trace, progress);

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
