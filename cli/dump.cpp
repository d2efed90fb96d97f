// tlog dump: the events of a trace, one a line.
#include "analysis/events.h"
#include "cli/escape.h"
#include "cli/inputs.h"
#include "cli/output.h"
#include "cli/scope.h"
#include "cli/terminal.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>

namespace tlog::cli
{
namespace
{

constexpr std::uint32_t deepest_indent = 16;

std::string exact_seconds(Time time)
{
    const Time magnitude = std::abs(time);
    return fmt::format("{}{}.{:09}", time < 0 ? "-" : "", magnitude / 1'000'000'000,
                       magnitude % 1'000'000'000);
}

// Quoted only if it would not read as one word.
std::string word(std::string_view text)
{
    const auto is_plain = [](char byte) {
        return byte > ' ' && byte <= '~' && byte != '"' && byte != '=';
    };
    return !text.empty() && std::all_of(text.begin(), text.end(), is_plain) ? std::string(text)
                                                                            : json_string(text);
}

void add_text(const Event &event, std::string &line)
{
    fmt::format_to(std::back_inserter(line), "{:>15} {:>5} {:>6}  {:{}}{}",
                   exact_seconds(event.time), int(event.rank), event.thread, "",
                   2 * std::min(event.depth, deepest_indent), event.kind);
    if (!event.name.empty())
        line.append(" ").append(word(event.name));
    for (const EventField &field : event.fields)
        line.append(" ").append(word(field.name)).append("=").append(word(field.value));
}

void add_json(const Event &event, std::string &line)
{
    fmt::format_to(std::back_inserter(line),
                   R"({{"time_s": {}, "rank": {}, "thread": {}, "depth": {}, "event": "{}")",
                   exact_seconds(event.time), event.rank, event.thread, event.depth, event.kind);
    if (!event.name.empty())
        line.append(", \"name\": ").append(json_string(event.name));
    for (const EventField &field : event.fields)
        line.append(", ")
            .append(json_string(field.name))
            .append(": ")
            .append(field.is_number ? field.value : json_string(field.value));
    line += '}';
}

int dump(const Arguments &arguments)
{
    protect_inputs(arguments);
    const Limits limits = parse_limits(arguments);
    const bool json = arguments.has("--json");
    Output output(arguments.get("--output"));
    std::string line =
        json ? "" : fmt::format("{:>15} {:>5} {:>6}  event\n", "time_s", "rank", "thread");
    bool any = false;
    const auto warnings = list_events(
        arguments.operand, {limits.range, limits.ranks, limits.region}, [&](const Event &event) {
            (json ? add_json : add_text)(event, line);
            output.write(line += '\n');
            line.clear();
            return any = true;
        });
    warn(warnings);
    if (!any)
        throw std::runtime_error(arguments.operand + " has no event within these limits");
    output.finish();
    return has_result;
}

} // namespace

Command dump_command()
{
    return {
        "dump",
        "List the events of a trace, thread by thread",
        "TRACE",
        trace_help,
        with_limit_options({{"--json", "", "Print each event as a JSON object on its own line"}}),
        "  tlog dump --ranks 3 my-trace | tail\n"
        "  tlog dump --from 1.2 --to 1.3 my-trace | sort -sn",
        dump};
}

} // namespace tlog::cli
