#include "cli/scope.h"

#include "analysis/model/lookup.h"
#include "analysis/names/demangle.h"
#include "analysis/wording/wording.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

namespace tlog::cli
{
namespace
{

constexpr RankId highest_rank = (1 << 24) - 1;

// Takes a number off the front of the text.
template <class Number>
bool take(std::string_view &text, Number &number)
{
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    text.remove_prefix(end - text.data());
    return error == std::errc();
}

bool skip(std::string_view &text, char sign)
{
    const bool found = text.starts_with(sign);
    text.remove_prefix(found);
    return found;
}

Time parse_time(const std::string &option, const std::string &text)
{
    if (const auto time = wording::read_time(text))
        return *time;
    throw UsageError(fmt::format("{} takes a time such as 1.5 or 20ms, not '{}'", option, text));
}

std::vector<RankId> parse_ranks(const std::string &text)
{
    std::vector<std::pair<RankId, RankId>> runs;
    std::string_view rest = text;
    bool valid = true;
    do {
        int first = 0;
        valid = take(rest, first);
        int last = first;
        if (valid && skip(rest, '-'))
            valid = take(rest, last);
        valid = valid && first >= 0 && first <= last && last <= highest_rank;
        runs.emplace_back(first, last);
    } while (valid && skip(rest, ','));
    if (!valid || !rest.empty())
        throw UsageError(fmt::format("--ranks takes a list such as 0-3,8, not '{}'", text));

    std::sort(runs.begin(), runs.end());
    std::vector<RankId> ranks;
    for (const auto &[first, last] : runs)
        for (RankId rank = ranks.empty() ? first : std::max<RankId>(first, ranks.back() + 1);
             rank <= last; rank++)
            ranks.push_back(rank);
    return ranks;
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
