// tlog scaling: how a program scales over ranks and threads, and why it stops.
#include "cli/html/page.h"
#include "cli/inputs.h"
#include "cli/naming.h"
#include "cli/runs.h"
#include "cli/scaling_page.h"
#include "cli/terminal.h"

#include <algorithm>

namespace tlog::cli
{
namespace
{

constexpr int schema = 1;
constexpr std::array<std::string_view, 4> csv_tables = {"runs", "causes", "call_paths",
                                                        "forecasts"};

Record with_size(const StudySize &size, const Record &rest)
{
    Record record = {{"ranks", size.info.ranks}, {"threads", size.info.threads}};
    record.insert(record.end(), rest.begin(), rest.end());
    return record;
}

Value cause_key(std::optional<LossKind> cause)
{
    return cause ? Value(names_of(*cause).key) : Value();
}

Record size_record(const StudySize &size)
{
    const Efficiency pop = size.pop.value_or(Efficiency());
    Record record = with_size(
        size, {{"all_threads", size.all_threads},
               {"repeats", size.paths.size()},
               {"runtime_s", size.runtime_s},
               {"runtime_spread_s", deviation_of(size.runtimes_s)},
               {"speedup", size.speedup},
               {"speedup_spread", size.speedup_spread},
               {"ideal_speedup", size.ideal_speedup},
               {"efficiency", size.efficiency},
               {"global_efficiency", size.global_efficiency},
               {"parallel_efficiency", known_if(size.pop.has_value(), pop.parallel)},
               {"load_balance", known_if(size.pop.has_value(), pop.load_balance)},
               {"communication_efficiency", known_if(size.pop.has_value(), pop.communication)},
               {"computation_scalability", size.computation_scalability},
               {"ideal_s", size.ideal_s},
               {"loss_s", size.lost.change},
               {"loss_margin_s", size.lost.margin},
               {"clear", size.lost.is_clear},
               {"cause", cause_key(size.cause)},
               {"likely_cause", cause_key(size.likely_cause)}});
    for (std::size_t kind = 0; kind < loss_names.size(); ++kind)
        record.push_back({loss_names.at(kind).field,
                          size.loss ? Value(size.loss->by_kind.at(kind).change) : Value()});
    record.insert(record.end(), {{"summary", size.has_summary},
                                 {"label", text_or_unknown(size.info.label)},
                                 {"command", text_or_unknown(wording::command_line(size.info))},
                                 {"paths", size.paths},
                                 {"runtimes_s", Value::list(size.runtimes_s)}});
    return record;
}

Record part_record(const StudySize &size, const LossPart &part)
{
    return with_size(size, {{"cause", names_of(part.kind).key},
                            {"function", text_or_unknown(part.name.function)},
                            {"site", text_or_unknown(part.name.site)},
                            {"path", text_or_unknown(part.name.path)},
                            {"loss_s", part.loss_s},
                            {"why", text_or_unknown(part.why)}});
}

Record path_record(const StudySize &size, const PathLoss &path)
{
    return with_size(size, {{"function", path.name.function},
                            {"site", text_or_unknown(path.name.site)},
                            {"path", text_or_unknown(path.name.path)},
                            {"base_s", path.base_s},
                            {"time_s", path.time_s},
                            {"loss_s", path.loss_s()},
                            {"before_loss_s", path.before_loss_s},
                            {"mpi_loss_s", path.mpi_loss_s},
                            {"wait_loss_s", path.wait_loss_s},
                            {"clear", path.is_clear}});
}

Record forecast_record(const Forecast &forecast)
{
    return {{"ranks", forecast.ranks},
            {"threads", forecast.threads},
            {"runtime_low_s", forecast.runtime_s[0]},
            {"runtime_high_s", forecast.runtime_s[1]},
            {"speedup_low", forecast.speedup[0]},
            {"speedup_high", forecast.speedup[1]},
            {"efficiency_low", forecast.efficiency[0]},
            {"efficiency_high", forecast.efficiency[1]}};
}

template <class Row>
Table table_of(const char *name, const std::vector<Row> &rows, Record (*record_of)(const Row &))
{
    return {name, rows.size(), [&rows, record_of](std::size_t row) {
                return record_of(row < rows.size() ? rows[row] : Row());
            }};
}

// The rows of all sizes, one size after another.
template <class Row>
Table table_of(const char *name, const Study &study, std::vector<Row> Loss::*list,
               Record (*record_of)(const StudySize &, const Row &))
{
    std::vector<std::pair<const StudySize *, const Row *>> rows;
    for (const StudySize &size : study.sizes)
        if (size.loss)
            for (const Row &row : (*size.loss).*list)
                rows.emplace_back(&size, &row);
    return {name, rows.size(), [rows, record_of](std::size_t row) {
                return row < rows.size() ? record_of(*rows[row].first, *rows[row].second)
                                         : record_of({}, {});
            }};
}

std::vector<Table> tables_of(const Study &study)
{
    return {table_of("runs", study.sizes, size_record),
            table_of("causes", study, &Loss::parts, part_record),
            table_of("call_paths", study, &Loss::paths, path_record),
            table_of("forecasts", study.forecasts, forecast_record),
            difference_table(study.differences)};
}

Record head_of(const Study &study)
{
    const RunInfo none_yet;
    const RunInfo &efficient =
        study.efficient_size ? study.sizes[*study.efficient_size].info : none_yet;
    return {{"schema", schema},
            {"scaling", study.is_weak ? "weak" : "strong"},
            {"program", text_or_unknown(study.sizes.front().info.program)},
            {"cause", cause_key(study.sizes.back().cause)},
            {"likely_cause", cause_key(study.sizes.back().likely_cause)},
            {"efficient_ranks", known_if(study.efficient_size.has_value(), efficient.ranks)},
            {"efficient_threads", known_if(study.efficient_size.has_value(), efficient.threads)},
            {"headline", study.headline},
            {"cause_text", study.cause},
            {"limit_text", study.limit},
            {"forecast_text", study.outlook},
            {"warnings", study.warnings}};
}

int study_runs(const Arguments &arguments)
{
    protect_inputs(arguments);
    const bool is_html = wants_html(arguments);
    const auto table = arguments.get("--csv");
    if (table && arguments.has("--json"))
        throw UsageError("choose either --json or --csv");
    if (table && std::ranges::find(csv_tables, *table) == csv_tables.end())
        throw UsageError("there is no table '" + *table +
                         "'; --csv takes one of runs, causes, call_paths, forecasts");
    if (arguments.operands.size() < 2)
        throw UsageError("a scaling study needs runs on at least two numbers of ranks or threads");
    require_distinct(arguments.operands);

    Output output(arguments.get("--output"));
    std::vector<ScalingRun> runs;
    for_each_trace(arguments.operands, arguments,
                   [&](const Trace &trace, const Progress &progress) {
                       runs.push_back(measure_for_scaling(trace, progress));
                   });
    const Study study = study_scaling(std::move(runs), arguments.has("--weak"));

    if (is_html) {
        HtmlPage page("tlog scaling", arguments.has("--all"));
        write_study(study, page, &page);
        page.write(output);
    } else if (table) {
        const std::vector<Table> tables = tables_of(study);
        write_csv(*std::ranges::find(tables, *table, &Table::name), output);
        warn(study.warnings);
    } else if (arguments.has("--json")) {
        write_json(head_of(study), {}, tables_of(study), output);
    } else {
        TextPage page(output, arguments.has("--all"));
        write_study(study, page, nullptr);
    }
    output.finish();
    return has_result;
}

} // namespace

Command scaling_command()
{
    return {"scaling",
            "Say how a program scales over ranks and threads, and why it stops",
            "RUN...",
            "Traces or summaries of one program, in any order; those of one size are repeats",
            with_naming_options(
                {{"--weak", "", "The problem grows with the ranks, so the ideal run time stays"},
                 {"--all", "", "Explain every size, with every row and whole names", "-a"},
                 {"--json", "", "Print all figures as one JSON object"},
                 {"--csv", "TABLE", "Print one table: runs, causes, call_paths or forecasts"},
                 html_option(),
                 {"--output", "FILE", "Write to this file", "-o"}}),
            "  for n in 1 2 4 8; do mpiexec -n $n tlog run --dir run-$n ./app; done\n"
            "  tlog scaling run-*\n"
            "  tlog scaling --weak -o scaling.html run-*",
            study_runs};
}

} // namespace tlog::cli
