// tlog report: what to change, and the figures behind it.
#include "cli/html/report.h"
#include "analysis/assessment/cached.h"
#include "analysis/base/cache.h"
#include "analysis/base/serial.h"
#include "analysis/index/prepared.h"
#include "analysis/load.h"
#include "analysis/model/shards.h"
#include "analysis/names/rename.h"
#include "analysis/network/traffic.h"
#include "cli/inputs.h"
#include "cli/mpi/job.h"
#include "cli/naming.h"
#include "cli/report/formats.h"
#include "cli/report/record.h"
#include "cli/scope.h"
#include "cli/summaries.h"
#include "cli/terminal.h"

#include <algorithm>
#include <utility>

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

// Puts into the cache what the viewer starts with: all of the run, short names, and no network.
void prepare_for_viewer(Trace &trace, const Naming &naming, const Progress &progress)
{
    rename_code(trace, {naming.own_code});
    index::prepare(trace, cached_assessment(trace, {}, progress));
    rename_code(trace, naming);
}

std::string why_not_cached(const Trace &trace)
{
    if (trace.state == RunState::running)
        return "the job is still running";
    return "the trace could not be read whole, or changed meanwhile";
}

// All processes analyse the trace, and the first one prints.
int report(const Arguments &arguments, const std::shared_ptr<Processes> &processes)
{
    protect_inputs(arguments);
    const auto table = arguments.get("--csv");
    if (table && arguments.has("--json"))
        throw UsageError("choose either --json or --csv");
    const bool is_html = wants_html(arguments);
    if (arguments.has("--source") && !is_html)
        throw UsageError("--source needs --html");
    const std::vector<std::string> names = table_names();
    if (table && std::find(names.begin(), names.end(), *table) == names.end())
        throw UsageError("there is no table '" + *table + "'; --csv takes one of " + table_list());
    const Limits limits = parse_limits(arguments);

    std::optional<NetworkModel> network;
    if (const auto path = arguments.get("--network"))
        network = load_network(*path);

    const bool prints = processes->index() == 0;
    std::optional<ProgressLine> line(std::in_place);
    const auto progress = [&](double begin, double end) {
        return prints ? line->between(begin, end) : Progress();
    };
    const Naming naming = parse_naming(arguments);
    Trace trace = load_trace(arguments.operand, progress(0, loading_share), naming, processes);

    if (network)
        for (const std::string &sentence : mismatches(trace, *network))
            trace.warnings.push_back(sentence);
    Selection selection = select(trace, limits);
    follow_running_summary(trace, selection);
    const bool is_whole_run = selects_whole_run(trace, selection);
    if (arguments.has("--predict"))
        refuse_summary(trace, "--predict");
    if (!is_whole_run)
        require_events(trace, selection);
    Assessment figures = cached_assessment(trace, selection, progress(loading_share, 1),
                                           network ? &*network : nullptr);
    const bool prepares = arguments.has("--mpi") && !cache_settings().folder.empty();
    if (prepares && !trace.shards->key.empty()) {
        if (!network && !naming.whole_names && pack(selection) == pack(Selection{}))
            index::prepare(trace, figures);
        else
            prepare_for_viewer(trace, naming, progress(0, 1));
    }
    std::optional<WholeRun> whole_run;
    if (is_whole_run && prints) {
        trace.processes =
            one_process(); // the totals are small, and the others have no part in them
        whole_run = assess_whole_run(trace, selection, std::exchange(figures, {}));
    }
    Report content = {trace, selection, whole_run ? whole_run->figures : figures, nullptr,
                      table || arguments.has("--all")};
    content.whole_run = whole_run ? &*whole_run : nullptr;
    if (!is_whole_run && (arguments.has("--json") || table == "iterations"))
        iteration_table(content).row(0); // while the other processes can help
    index::RankOverview overview;
    if (is_html && (!is_whole_run || prints))
        overview = overview_for_page(content);
    if (!prints) {
        processes->barrier(); // keeps the shared files until the report is out
        return has_result;
    }
    trace.processes = one_process();

    std::optional<Predictions> predictions;
    if (arguments.has("--predict")) {
        content.predictions =
            &predictions.emplace(predict(trace, selection, figures, progress(0, 1)));
    }
    line.reset();
    if (prepares && trace.shards->key.empty())
        tell("this analysis is not kept for the viewer, since " + why_not_cached(trace));

    Output output(arguments.get("--output"));
    if (arguments.has("--json")) {
        write_json(content, output);
    } else if (table) {
        write_csv(content, *table, output);
        warn(trace.warnings);
        if (const auto unknown = unknown_tables(content); std::ranges::count(unknown, *table) > 0)
            tell("a summary has no table '" + *table + "' of its whole run; " +
                 options_for_events(trace));
    } else if (is_html) {
        write_html(content, overview, {arguments.has("--all"), arguments.has("--source")}, output);
    } else {
        write_text(content, arguments.has("--all"), output);
    }
    output.finish();
    processes->barrier();
    return has_result;
}

int start(const Arguments &arguments)
{
    return arguments.has("--mpi") ? run_on_mpi(std::bind_front(report, arguments))
                                  : report(arguments, one_process());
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
                 {"--mpi", "", "Share the work among the processes that mpiexec starts"},
                 html_option(),
                 {"--source", "", "Put the source lines that matter into that page"},
                 {"--json", "", "Print all figures as one JSON object"},
                 {"--csv", "TABLE", "Print one table: ranks, functions, sites, findings, ..."}})),
            "  tlog report my-trace\n"
            "  tlog report --from 2.5 --ranks 0-15 --region solve my-trace\n"
            "  tlog report -o report.html my-trace\n"
            "  tlog report --csv sites my-trace > sites.csv\n"
            "  mpiexec -n 64 tlog report --mpi --cache-dir /scratch/me/cache my-trace",
            start};
}

} // namespace tlog::cli
