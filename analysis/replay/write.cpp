#include "analysis/replay/write.h"

#include "analysis/model/lookup.h"
#include "analysis/replay/write_events.h"

extern "C" {
#include "libtrace/convert/simulated.h"
}

#include <filesystem>
#include <memory>
#include <unistd.h>

namespace tlog
{
namespace
{

namespace fs = std::filesystem;

void write_archive(const Trace &trace, const Replay &replay, const std::string &folder)
{
    failure fault{};
    staging stage{};
    const std::unique_ptr<staging, void (*)(staging *)> staged(&stage, staging_end);
    staging_begin(&stage, folder.c_str(), &fault);
    const std::string locations = folder + "/" STAGED_LOCATIONS;

    NewDefinitions ids(trace);
    const MemberIndex members(trace);
    std::vector<std::uint32_t> threads(trace.ranks.size());
    std::vector<std::uint64_t> counts;
    Time length = 0;
    for (ThreadId id = 0; id < trace.threads.size() && !failed(&fault); ++id) {
        const RankId rank = trace.threads[id].rank;
        struct events file = {};
        if (!events_open(&file, locations.c_str(), location_id(rank, threads[rank]++), &fault))
            break;
        std::unique_ptr<struct events, void (*)(struct events *)> open(&file, events_close);
        write_events(trace, replay, members, id, ids, file);
        open.reset();
        counts.push_back(file.count);
        length = std::max(length, file.time);
    }

    const std::string program =
        trace.run.program.empty() ? "prediction" : trace.run.program + " (predicted)";
    const simulated_run run{.program = program.c_str(),
                            .ranks = static_cast<std::uint32_t>(threads.size()),
                            .threads = threads.data(),
                            .events = counts.data(),
                            .length = length + 1,
                            .is_whole = stop_reason(trace, replay).empty(),
                            .is_call_path_set = trace.sites_by_path};
    if (failed(&fault) || !archive_finish_simulated(&run, &ids.all, &stage, &fault))
        throw TraceError(static_cast<const char *>(fault.text));
}

} // namespace

void check_is_vacant(const std::string &folder)
{
    std::error_code error;
    if (fs::exists(folder, error) &&
        !(fs::is_directory(folder, error) && fs::is_empty(folder, error)))
        throw TraceError(folder + " exists already; name a new folder for the predicted run");
}

void write_prediction(const Trace &trace, const Replay &replay, const std::string &folder)
{
    check_is_vacant(folder);
    const fs::path whole = folder.substr(0, folder.find_last_not_of('/') + 1);
    const fs::path unfinished = whole.string() + ".part" + std::to_string(getpid());
    const auto give_up = [&](const std::string &cause) {
        std::error_code ignored;
        fs::remove_all(unfinished, ignored);
        return TraceError("cannot write " + folder + ": " + cause);
    };
    try {
        fs::create_directories(unfinished);
        write_archive(trace, replay, unfinished);
        fs::rename(unfinished, whole);
    } catch (const fs::filesystem_error &error) {
        throw give_up(error.code().message());
    } catch (const std::exception &error) {
        throw give_up(error.what());
    }
}

} // namespace tlog
