// tlog recover: raw logs to an OTF2 archive.
#include "analysis/read/source.h"
#include "analysis/wording/wording.h"
#include "cli/command.h"
#include "cli/escape.h"
#include "cli/terminal.h"
#include "libtrace/convert/convert.h"

#include <fmt/core.h>

#include <unistd.h>

#include <set>

namespace tlog::cli
{
namespace
{

bool exists(const std::string &path)
{
    return access(path.c_str(), F_OK) == 0;
}

bool convert(const std::string &folder, const std::string &output, tlog_convert_result &result)
{
    ProgressLine progress;
    const auto show = [](void *line, double fraction) {
        static_cast<ProgressLine *>(line)->show("Converting", fraction);
        return true;
    };
    return tlog_convert_alone(folder.c_str(), output.c_str(), show, &progress, &result);
}

void collect(const std::string &folder, bool asked)
{
    tlog_convert_result result = {};
    if (!tlog_collect_raw_logs(folder.c_str(), &result)) {
        if (asked)
            throw std::runtime_error(result.message);
    } else if (asked || result.events > 0) {
        fmt::print("Moved {} from this host's local storage; {}.\n",
                   wording::counted(result.events, "file"),
                   result.complete ? "all logs are in the folder"
                                   : "other logs are still elsewhere");
    }
}

void copy_logs(const std::string &folder, const std::string &output)
{
    tlog_convert_result result = {};
    if (!tlog_copy_raw_logs(folder.c_str(), output.c_str(), &result))
        throw std::runtime_error(result.message);
    fmt::print("Copied the logs of {} on this host to {}.\n",
               wording::counted(result.events, "rank"), printable(output));
}

// The program's files whose lines the archive lacks, as they are no longer those of the run. A
// library that is gone may have been a temporary one.
std::string lost_files(const std::string &folder)
{
    Trace trace;
    try {
        open_otf2(folder + "/traces.otf2", trace);
    } catch (const TraceError &) {
        return {};
    }
    std::set<std::string> names;
    for (const Routine &routine : trace.routines)
        if (routine.no_line == NoLine::file_changed ||
            (routine.no_line == NoLine::file_gone && routine.module == trace.run.program))
            names.insert(routine.module);
    return wording::listed({names.begin(), names.end()});
}

void write_archive(const std::string &folder, const std::string &output)
{
    tlog_convert_result result = {};
    if (!convert(folder, output, result)) {
        const bool read_only = exists(output) && access(output.c_str(), W_OK) != 0;
        throw std::runtime_error(std::string(result.message) +
                                 (read_only ? "; name another folder with --output" : ""));
    }
    if (result.message[0])
        warn({result.message});
    fmt::print("Wrote {}/traces.otf2 with {}{}.\n", printable(output),
               wording::counted(result.events, "event"),
               result.complete ? "" : "; it does not hold a whole run");
}

int recover(const Arguments &arguments)
{
    if (arguments.options.size() > 1 && arguments.has("--remove-raw"))
        throw UsageError("--remove-raw goes with neither --output nor --collect");
    const std::string &folder = arguments.operand;
    const auto output = arguments.get("--output");
    if (output && arguments.has("--collect")) {
        copy_logs(folder, *output);
    } else if (arguments.has("--collect")) {
        collect(folder, true);
    } else if (output) {
        if (!exists(folder + "/raw") && exists(folder + "/traces.otf2"))
            throw std::runtime_error(fmt::format(
                "{0} has no raw logs left; {0}/traces.otf2 is its archive already", folder));
        write_archive(folder, *output);
    } else {
        collect(folder, false);
        if (exists(folder + "/traces.otf2") && !tlog_archive_is_outdated(folder.c_str()))
            fmt::print("{}/traces.otf2 is there already.\n", printable(folder));
        else
            write_archive(folder, folder);
    }
    if (arguments.has("--collect") || !exists(folder + "/raw"))
        return has_result;
    const std::string lost = lost_files(output.value_or(folder));
    if (!lost.empty())
        warn({fmt::format(
            "the archive lacks the functions and lines of {}, which changed or went after the run. "
            "To get them, restore that, remove the archive, and recover again{}",
            lost, arguments.has("--remove-raw") ? "; so the raw logs stay" : "")});
    if (!arguments.has("--remove-raw") || !lost.empty())
        return has_result;
    if (tlog_convert_result result = {}; tlog_remove_raw_logs(folder.c_str(), &result))
        fmt::print("Removed the raw logs.\n");
    else
        warn({std::string("the raw logs stay: ") + result.message});
    return has_result;
}

} // namespace

Command recover_command()
{
    return {"recover",
            "Turn the raw logs of a killed job into an OTF2 archive",
            "FOLDER",
            "A run's folder",
            {{"--output", "FOLDER", "Write the archive there, and leave the run as it is", "-o"},
             {"--collect", "", "Only fetch this host's logs; with --output, copy them there"},
             {"--remove-raw", "", "Remove the raw logs once the archive holds them"}},
            "  tlog recover my-trace\n"
            "  tlog recover --output snapshot still-running\n"
            "  srun --overlap --ntasks-per-node=1 tlog recover --collect -o snapshot still-running",
            recover};
}

} // namespace tlog::cli
