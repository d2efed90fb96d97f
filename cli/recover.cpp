// tlog recover: raw logs to an OTF2 archive.
#include "cli/command.h"
#include "cli/escape.h"
#include "cli/terminal.h"
#include "libtrace/convert/convert.h"

#include <fmt/core.h>

#include <unistd.h>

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

int recover(const Arguments &arguments)
{
    const std::string &folder = arguments.operand;
    const std::string output = arguments.get("--output").value_or(folder);
    if (exists(folder + "/traces.otf2") && !exists(folder + "/raw")) {
        fmt::print("{}/traces.otf2 is there already, and there are no raw logs to add.\n",
                   printable(folder));
        return output == folder ? has_result : no_result;
    }

    tlog_convert_result result = {};
    if (!convert(folder, output, result)) {
        const bool read_only = exists(output) && access(output.c_str(), W_OK) != 0;
        throw std::runtime_error(std::string(result.message) +
                                 (read_only ? "; name another folder with --output" : ""));
    }
    if (result.message[0])
        tell(std::string("warning: ") + result.message);
    fmt::print("Wrote {}/traces.otf2 with {} events{}.\n", printable(output), result.events,
               result.complete ? "" : "; it does not hold a whole run");
    return has_result;
}

} // namespace

Command recover_command()
{
    return {"recover",
            "Turn the raw logs of a killed job into an OTF2 archive",
            "FOLDER",
            "A run's folder",
            {{"--output", "FOLDER", "Write the archive there, and leave the run as it is", "-o"}},
            "  tlog recover my-trace\n"
            "  tlog recover --output snapshot still-running",
            recover};
}

} // namespace tlog::cli
