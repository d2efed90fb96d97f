// tlog replay: what a change would gain, and traffic on a packet network.
#include "analysis/load.h"
#include "analysis/replay/write.h"
#include "analysis/wording/run.h"
#include "cli/inputs.h"
#include "cli/naming.h"
#include "cli/replay/mesh_output.h"
#include "cli/replay/outcome.h"
#include "cli/scope.h"
#include "cli/summaries.h"
#include "cli/terminal.h"

namespace tlog::cli
{
namespace
{

constexpr double loading_share = 0.5;

// Opened before the work, so that a path that cannot be written costs no time.
struct Outputs {
    Output main;
    std::optional<Output> picture;

    explicit Outputs(const Arguments &arguments) : main(arguments.get("--output"))
    {
        if (const auto path = arguments.get("--svg"))
            picture.emplace(path);
    }

    void finish(const std::optional<mesh::Statistics> &run, const std::string &title)
    {
        if (picture && run) {
            write_mesh_svg(*run, title, *picture);
            picture->finish();
        }
        main.finish();
    }
};

void replay_traffic(const Arguments &arguments)
{
    const mesh::Traffic traffic = traffic_from(arguments);
    const mesh::Shape shape = shape_from(arguments);
    Outputs outputs(arguments);
    const mesh::Statistics run = run_traffic(shape, traffic, ProgressLine().between(0, 1));
    if (arguments.has("--json")) {
        write_json({{"schema", replay_schema},
                    {"traffic", name_of(traffic.pattern)},
                    {"network", shape.is_torus ? "torus" : "mesh"}},
                   {{"mesh", mesh_record(run)}}, mesh_tables(run), outputs.main);
    } else {
        TextPage page(outputs.main, true);
        page.title(describe(traffic));
        page.paragraph("  Network     ", "a " + describe(shape));
        write_mesh_text(run, page);
    }
    outputs.finish(run, describe(traffic));
}

void replay_trace(const Arguments &arguments)
{
    ReplayPlan plan = plan_network(arguments);
    const auto folder = arguments.get("--otf2");
    if (folder && folder->empty())
        throw UsageError("--otf2 takes the name of a folder");
    if (folder)
        check_is_vacant(*folder);
    Outputs outputs(arguments);

    std::optional<ProgressLine> line(std::in_place);
    const Trace trace =
        load_trace(arguments.operand, line->between(0, loading_share), parse_naming(arguments));
    refuse_summary(trace, "a replay");
    plan_program(arguments, trace, plan);
    const Outcome outcome = what_happens(trace, plan.what_if, line->between(loading_share, 1));
    line.reset();

    if (arguments.has("--json"))
        write_outcome_json(trace, plan, outcome, outputs.main);
    else
        write_outcome_text(trace, plan, outcome, outputs.main);
    outputs.finish(outcome.changed.mesh,
                   wording::short_name(trace) + ", ranks: " + std::to_string(trace.ranks.size()));
    if (folder) {
        write_prediction(trace, outcome.changed, *folder);
        tell("wrote the predicted run to " + *folder + "; tlogview and tlog report open it");
    }
}

int replay_either(const Arguments &arguments)
{
    protect_inputs(arguments);
    if (arguments.has("--traffic") == !arguments.operand.empty())
        throw UsageError("name either a TRACE or --traffic");
    if (arguments.get("--svg") == arguments.get("--output").value_or("-"))
        throw UsageError("--svg needs a file of its own");
    try {
        (arguments.has("--traffic") ? replay_traffic : replay_trace)(arguments);
    } catch (const std::invalid_argument &error) {
        throw UsageError(error.what());
    }
    return has_result;
}

} // namespace

Command replay_command()
{
    Command command = {
        "replay",
        "Predict the run time after a change to the network or the program",
        "TRACE",
        trace_help,
        {{"--network", "KIND", "ideal, mesh, torus, or a file of 'tlog bench network'"},
         {"--latency", "TIME", "A network with this latency: 2us"},
         {"--bandwidth", "RATE", "A network with this bandwidth: 10GB/s, 100Gbit/s"},
         {"--eager-limit", "SIZE", "Larger sends wait for their receive; default: from the trace"},
         {"--balance", "", "Share all work evenly among the ranks"},
         {"--balance-function", "NAME", "Share the work in this function evenly among all ranks"},
         {"--balance-region", "NAME", "Share the work in this region evenly"},
         {"--each-step", "", "Balance at every moment, not only in total between collectives"},
         {"--faster-rank", "R=F", "These ranks compute F times as fast: 3=2, 0-7=1.5"},
         {"--faster-function", "NAME=F", "This function computes F times as fast: solve=2"},
         {"--faster-region", "NAME=F", "This region computes F times as fast"},
         {"--progress", "", "Requests make full progress in the background"},
         {"--overlap", "SITES", "Overlap these calls with the computing after them: a.c:12"},
         {"--otf2", "FOLDER", "Write the predicted run as a trace"},
         {"--json", "", "Print the result as one JSON object"},
         {"--output", "FILE", "Write the result to this file", "-o"},
         {"--size", "WxH", "Mesh or torus: its nodes (32x32)"},
         {"--routing", "KIND", "Mesh or torus: dimension-order (default) or cross-line"},
         {"--packet-bytes", "SIZE", "Mesh or torus: a packet (64; 128 for random traffic)"},
         {"--link-bytes", "SIZE", "Mesh or torus: what a link moves in a clock (4)"},
         {"--channels", "N", "Mesh or torus: virtual channels on a link (4)"},
         {"--clock", "TIME", "Mesh or torus: the length of a clock, for a trace (1ns)"},
         {"--svg", "FILE", "Mesh or torus: draw latency over time, and link load"},
         {"--traffic", "PATTERN", "In place of a trace: random, cg or mg"},
         {"--load", "SHARE", "random: of the network's capacity (0.25)"},
         {"--raised-load", "SHARE", "random: from clock 20,000 to 40,000 (1)"},
         {"--clocks", "N", "random: how long packets are made (80000)"},
         {"--seed", "N", "random: of the random numbers (1)"},
         {"--messages", "N", "cg, mg: from each node (400)"},
         {"--message-bytes", "SIZE", "cg, mg: of a message (512)"}},
        "  tlog replay --network ideal my-trace\n"
        "  tlog replay --balance-function chemistry my-trace\n"
        "  tlog replay --balance --otf2 balanced my-trace\n"
        "  tlog replay --latency 1us --bandwidth 200Gbit/s --faster-function solve=2 my-trace\n"
        "  tlog replay --traffic cg --routing cross-line --svg cg.svg",
        replay_either};
    command.options = with_naming_options(command.options);
    command.needs_operand = false;
    return command;
}

} // namespace tlog::cli
