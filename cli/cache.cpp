// tlog cache: where analysed traces are kept, and how much room they take.
#include "cli/cache.h"

#include "analysis/choose_cache.h"
#include "analysis/wording/wording.h"
#include "cli/output.h"
#include "cli/terminal.h"

namespace tlog::cli
{
namespace
{

void choose(const Arguments &arguments)
{
    try {
        choose_cache(arguments.get("--cache-dir"), arguments.has("--no-cache"), tell);
    } catch (const std::invalid_argument &error) {
        throw UsageError(error.what());
    }
}

int show_or_clear(const Arguments &arguments)
{
    choose(arguments);
    const CacheSettings &settings = cache_settings();
    if (arguments.has("--clear"))
        clear_cache();
    const CacheUsage usage = cache_usage();
    const auto size = [](std::uint64_t bytes) { return wording::size(static_cast<double>(bytes)); };
    Output output(std::nullopt);
    output.write(settings.folder.empty()
                     ? "The cache is off.\n"
                     : settings.folder + " holds " + size(usage.bytes) + ", with " +
                           (settings.limit ? "a limit of " + size(*settings.limit) : "no limit") +
                           ".\n");
    output.finish();
    if (arguments.has("--clear") && usage.entries > 0)
        tell("the rest is in use, or belongs to another user");
    return has_result;
}

} // namespace

Command with_cache(Command command)
{
    command.options.push_back(
        {"--cache-dir", "FOLDER", "Work here, and keep the analysis here, whatever its size"});
    command.options.push_back({"--no-cache", "", "Neither use nor keep an earlier analysis"});
    command.action = [action = command.action](const Arguments &arguments) {
        choose(arguments);
        return action(arguments);
    };
    return command;
}

Command cache_command()
{
    return {"cache",
            "Show or clear the cache of analysed traces",
            "",
            "",
            {{"--clear", "", "Remove all that no other tlog is using"},
             {"--cache-dir", "FOLDER", "This cache, in place of the usual one"}},
            "  tlog cache\n"
            "  tlog cache --clear --cache-dir /scratch/me/tlog",
            show_or_clear};
}

} // namespace tlog::cli
