// tlog report: what to change, and the figures behind it.
#include "analysis/assessment/cached.h"
#include "analysis/load.h"
#include "analysis/network/traffic.h"
#include "cli/inputs.h"
#include "cli/naming.h"
#include "cli/report/formats.h"
#include "cli/scope.h"
#include "cli/terminal.h"

#include <algorithm>

namespace tlog::cli
{
namespace
{

// Loading is about this much of the work.
constexpr double loading_share = 0.7;

std::string table_list()
{
    std::string list;
    for (const std::string &name : table_names())
        list += (list.empty() ? "" : ", ") + name;
    return list;
}

int report(const Arguments &arguments)
{
    protect_inputs(arguments);
    const auto table = arguments.get("--csv");
    if (table && arguments.has("--json"))
        throw UsageError("choose either --json or --csv");
    const std::vector<std::string> names = table_names();
    if (table && std::find(names.begin(), names.end(), *table) == names.end())
        throw UsageError("there is no table '" + *table + "'; --csv takes one of " + table_list());
    const Limits limits = parse_limits(arguments);

    std::optional<NetworkModel> network;
    if (const auto path = arguments.get("--network"))
        network = load_network(*path);

    std::optional<ProgressLine> line(std::in_place);
    Trace trace =
        load_trace(arguments.operand, line->between(0, loading_share), parse_naming(arguments));

    if (network)
        for (const std::string &sentence : mismatches(trace, *network))
            trace.warnings.push_back(sentence);
    const Selection selection = select(trace, limits);
    const Assessment figures = cached_assessment(trace, selection, line->between(loading_share, 1),
                                                 network ? &*network : nullptr);
    std::optional<Predictions> predictions;
    if (arguments.has("--predict"))
        predictions = predict(trace, selection, figures, line->between(0, 1));
    line.reset();

    const Report content = {trace, selection, figures, predictions ? &*predictions : nullptr,
                            table || arguments.has("--all")};
    Output output(arguments.get("--output"));
    if (arguments.has("--json")) {
        write_json(content, output);
    } else if (table) {
        write_csv(content, *table, output);
        warn(trace.warnings);
    } else {
        write_text(content, arguments.has("--all"), output);
    }
    output.finish();
    return has_result;
}

} // namespace

Command report_command()
{
    return {"report",
            "Say what to change: who waits, for whom, and where",
            "TRACE",
            trace_help,
            with_limit_options(with_naming_options(
                {{"--all", "", "Show every finding, every row and whole names", "-a"},
                 {"--network", "FILE", "Judge messages by a file of 'tlog bench network'"},
                 {"--predict", "", "Replay the run, and say what each finding's cure would gain"},
                 {"--json", "", "Print all figures as one JSON object"},
                 {"--csv", "TABLE", "Print one table: ranks, functions, sites, findings, ..."}})),
            "  tlog report my-trace\n"
            "  tlog report --from 2.5 --ranks 0-15 --region solve my-trace\n"
            "  tlog report --csv sites my-trace > sites.csv",
            report};
}

} // namespace tlog::cli
