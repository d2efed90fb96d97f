#include "cli/scope.h"

#include "analysis/model/lookup.h"
#include "analysis/names/demangle.h"
#include "analysis/wording/input.h"
#include "analysis/wording/wording.h"

#include <fmt/core.h>

#include <algorithm>

namespace tlog::cli
{
namespace
{

Time parse_time(const std::string &option, const std::string &text)
{
    if (const auto time = wording::read_time(text))
        return *time;
    throw UsageError(fmt::format("{} takes a time such as 1.5 or 20ms, not '{}'", option, text));
}

std::vector<RankId> parse_ranks(const std::string &text)
{
    std::string cause = "name at least one";
    try {
        if (auto ranks = wording::read_ranks(text); !ranks.empty())
            return ranks;
    } catch (const std::invalid_argument &error) {
        cause = error.what();
    }
    throw UsageError(fmt::format("--ranks cannot take '{}': {}", text, cause));
}

std::string known_regions(const Trace &trace)
{
    constexpr int most_named = 8;
    std::string names;
    int count = 0;
    std::vector<bool> occurs(trace.functions.size());
    for (const Thread &thread : trace.threads)
        for (const Region &region : thread.regions)
            occurs[region.function] = true;
    for (FunctionId id = 0; id < occurs.size(); id++)
        if (occurs[id] && trace.functions[id].role == Role::user && count++ < most_named)
            names += fmt::format("{}'{}'", names.empty() ? "" : ", ", trace.functions[id].name);
    return count == 0 ? "it has none" : "it has " + names + (count > most_named ? " and more" : "");
}

} // namespace

const char *const trace_help = "A run's folder, an OTF2 anchor file or a classic trace.log";

std::vector<Option> with_limit_options(std::vector<Option> options)
{
    options.insert(options.end(),
                   {{"--from", "TIME", "Only from this time after the trace's start: 1.5, 20ms"},
                    {"--to", "TIME", "Only up to this time"},
                    {"--ranks", "LIST", "Only these ranks: 0-3,8"},
                    {"--region", "NAME", "Only the time in this region of the program"},
                    {"--output", "FILE", "Write to this file", "-o"}});
    return options;
}

Limits parse_limits(const Arguments &arguments)
{
    Limits limits;
    if (const auto from = arguments.get("--from"))
        limits.range.begin = parse_time("--from", *from);
    if (const auto to = arguments.get("--to"))
        limits.range.end = parse_time("--to", *to);
    if (limits.range.end <= std::max<Time>(0, limits.range.begin))
        throw UsageError("--to must be later than --from");
    if (const auto ranks = arguments.get("--ranks"))
        limits.ranks = parse_ranks(*ranks);
    limits.region = arguments.get("--region").value_or("");
    if (arguments.has("--region") && limits.region.empty())
        throw UsageError("--region takes a name");
    return limits;
}

Selection select(const Trace &trace, const Limits &limits)
{
    Selection selection = {limits.range, limits.ranks};
    if (!limits.ranks.empty() && limits.ranks.back() >= static_cast<RankId>(trace.ranks.size()))
        throw UsageError(fmt::format("the trace has no rank {}; its last is {}",
                                     limits.ranks.back(), trace.ranks.size() - 1));
    if (limits.range.begin > trace.span.end)
        throw UsageError(fmt::format("--from lies after the end of the trace, which is at {}",
                                     wording::duration(seconds(trace.span.end))));
    if (!limits.region.empty()) {
        selection.region = find_region(trace, limits.region);
        if (selection.region == none)
            selection.region = find_region(trace, demangle(limits.region));
        if (selection.region == none)
            throw UsageError(fmt::format(
                "the trace has no region '{}'; {}{}", limits.region, known_regions(trace),
                trace.format == Format::classic ? " (a trace.log keeps no names)" : ""));
    }
    return selection;
}

} // namespace tlog::cli
