// What the JSON says of the run as a whole. These names are for ever.
#include "analysis/measure/tracer_cost.h"
#include "analysis/model/lookup.h"
#include "analysis/wording/run.h"
#include "cli/report/record.h"

namespace tlog::cli
{
namespace
{

constexpr int schema = 1;

Record selection_record(const Report &report)
{
    const Selection &selection = report.selection;
    const Interval range = report.figures.summary.range;
    return {{"from_s", seconds(range.begin)},
            {"to_s", seconds(range.end)},
            {"ranks", known_if(!selection.ranks.empty(), selection.ranks)},
            {"region",
             selection.region == none ? Value() : report.trace.functions[selection.region].name}};
}

Record messages_record(const Report &report)
{
    const Traffic &traffic = report.figures.messages.total;
    return {{"matched", known_if(!report.trace.totals, report.trace.matched_messages)},
            {"unmatched", known_if(!report.trace.totals, report.trace.unmatched_messages())},
            {"sent", traffic.messages},
            {"bytes", traffic.bytes},
            {"mean_latency_s", traffic.mean_latency_s()}};
}

Record waiting_record(const Report &report)
{
    Record record;
    for (std::size_t kind = 0; kind < wait_kind_count; kind++) {
        double sum_s = 0;
        for (const RankSummary &rank : report.figures.summary.ranks)
            sum_s += rank.wait_by_kind[kind];
        record.push_back(
            {name_of(static_cast<WaitKind>(kind)), known_if(report.knows_events(), sum_s)});
    }
    return record;
}

Record wait_causes_record(const Report &report)
{
    const WaitingByCause parts = split_waiting(report.figures.code, report.figures.causes);
    const bool known = report.knows_events();
    return {{"code", known_if(known, parts.functions_s)},
            {"preempted", known_if(known, parts.preempted_s)},
            {"blocked", known_if(known, parts.blocked_s)},
            {"unexplained", known_if(known, parts.unclear_s + parts.other_s)}};
}

Record critical_path_record(const Report &report)
{
    const CriticalPath &path = report.figures.critical_path;
    const bool known = report.trace.has_calls && !path.steps.empty();
    return {{"compute_s", known_if(known, path.compute_s)},
            {"imbalance_s", known_if(known, path.imbalance_s)}};
}

Record tracer_record(const Trace &trace)
{
    const TracerCost cost = tracer_cost(trace);
    const TracedCalls calls = cost.calls.value_or(TracedCalls{});
    return {{"overhead_s", cost.overhead_s},
            {"largest_share", cost.largest_share},
            {"calls", known_if(cost.calls.has_value(), calls.all)},
            {"first_calls", known_if(cost.calls.has_value(), calls.first)},
            {"slow_calls", known_if(cost.calls.has_value(), calls.slow)},
            {"fast_path_share", cost.fast_path_share()}};
}

Record summary_record(const Report &report)
{
    const Interval gap = report.trace.totals->gap;
    return {{"scope", report.whole_run ? "whole_run" : "events"},
            {"gap_from_s", seconds(gap.begin)},
            {"gap_to_s", seconds(gap.end)},
            {"unknown_tables", unknown_tables(report)}};
}

Record counters_record(const Trace &trace)
{
    Record record;
    for (std::size_t counter = 0; counter < counter_count; counter++)
        record.push_back({name_of(static_cast<Counter>(counter)), trace.counters.values[counter]});
    return record;
}

} // namespace

Record efficiency_record(const std::optional<Efficiency> &efficiency)
{
    const Efficiency values = efficiency.value_or(Efficiency{});
    return {{"parallel", known_if(efficiency.has_value(), values.parallel)},
            {"load_balance", known_if(efficiency.has_value(), values.load_balance)},
            {"communication", known_if(efficiency.has_value(), values.communication)}};
}

Record run_record(const Report &report)
{
    const Trace &trace = report.trace;
    return {{"schema", schema},
            {"complete", trace.complete},
            {"state", name_of(trace.state)},
            {"program", text_or_unknown(trace.run.program)},
            {"mpi_library", text_or_unknown(trace.run.mpi_library)},
            {"creator", text_or_unknown(trace.creator)},
            {"events", trace.events},
            {"runtime_s", report.figures.summary.runtime_s},
            {"warnings", trace.warnings},
            {"overlap_notes", report.figures.overlap.notes}};
}

Record run_info_record(const RunInfo &run)
{
    return {{"command", text_or_unknown(wording::command_line(run))},
            {"label", text_or_unknown(run.label)},
            {"started", text_or_unknown(wording::start_time(run))},
            {"hosts", known_if(!run.hosts.empty(), run.hosts)},
            {"directory", text_or_unknown(run.directory)},
            {"ranks", run.ranks},
            {"threads", run.threads},
            {"processor", text_or_unknown(run.processor)},
            {"binding", text_or_unknown(run.binding)},
            {"mpi_library", text_or_unknown(run.mpi_library)},
            {"settings", run.settings}};
}

NamedRecords objects_of(const Report &report)
{
    Record efficiency = efficiency_record(report.figures.summary.efficiency);
    const Predictions *predictions = report.predictions;
    if (predictions)
        efficiency.insert(efficiency.end(), {{"serialisation", predictions->serialisation},
                                             {"transfer", predictions->transfer}});
    NamedRecords objects = {{"run", run_info_record(report.trace.run)},
                            {"selection", selection_record(report)},
                            {"efficiency", efficiency},
                            {"messages", messages_record(report)},
                            {"wait_by_kind_s", waiting_record(report)},
                            {"critical_path", critical_path_record(report)},
                            {"tracer", tracer_record(report.trace)},
                            {"wait_by_cause_s", wait_causes_record(report)},
                            {"loop", loop_record(report)},
                            {"counters", counters_record(report.trace)}};
    if (report.trace.totals)
        objects.emplace_back("summary", summary_record(report));
    if (predictions)
        objects.push_back({"replay",
                           {{"baseline_error", predictions->baseline_error},
                            {"ideal_s", predictions->ideal_s},
                            {"note", text_or_unknown(predictions->note)}}});
    return objects;
}

} // namespace tlog::cli
