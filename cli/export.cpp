// tlog export: a trace for another viewer.
#include "analysis/load.h"
#include "cli/inputs.h"
#include "cli/naming.h"
#include "cli/perfetto.h"
#include "cli/scope.h"
#include "cli/terminal.h"

namespace tlog::cli
{
namespace
{

constexpr double loading_share = 0.2;

int export_trace(const Arguments &arguments)
{
    protect_inputs(arguments);
    if (const auto format = arguments.get("--format"); format && *format != "perfetto")
        throw UsageError("--format takes perfetto, not '" + *format + "'");
    const Limits limits = parse_limits(arguments);
    Output output(arguments.get("--output"));
    if (output.is_terminal() && !arguments.has("--output"))
        throw UsageError("name a file for the export, as in --output trace.json");

    std::optional<ProgressLine> line(std::in_place);
    const Trace trace =
        load_trace(arguments.operand, line->between(0, loading_share), parse_naming(arguments));
    write_perfetto(trace, select(trace, limits), output, line->between(loading_share, 1));
    line.reset();
    output.finish();
    warn(trace.warnings);
    return has_result;
}

} // namespace

Command export_command()
{
    return {"export",
            "Write a trace as JSON that the Perfetto UI opens",
            "TRACE",
            trace_help,
            with_limit_options(
                with_naming_options({{"--format", "FORMAT", "perfetto, the only one so far"}})),
            "  tlog export -o trace.json my-trace\n"
            "  tlog export --from 10 --to 11 --ranks 0-63 my-trace | gzip > trace.json.gz",
            export_trace};
}

} // namespace tlog::cli
