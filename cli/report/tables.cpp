// The lists of the JSON, which are the tables of the CSV. These names are for ever.
#include "analysis/hangs/stacks.h"
#include "analysis/model/lookup.h"
#include "analysis/names/own_code.h"
#include "analysis/wording/places.h"
#include "cli/report/by_site.h"
#include "cli/report/record.h"

#include <algorithm>
#include <memory>

namespace tlog::cli
{
namespace
{

constexpr std::size_t most_awaited_ranks = 64;

// Each function here must also take a default row, which refers to nothing.
template <class Rows, class Row>
Table table(const char *name, const Report &report, const Rows &rows,
            Record (*record)(const Report &, const Row &))
{
    return {name, rows.size(), [report, &rows, record](std::size_t index) {
                return index < rows.size() ? record(report, rows[index]) : record(report, Row{});
            }};
}

template <class Row>
Table table_by_site(const char *name, const Report &report, const std::vector<Row> &rows,
                    Record (*record)(const Report &, const Row &))
{
    auto merged = std::make_shared<std::vector<AtSite<Row>>>(by_site(report.trace, rows));
    return {name, merged->size(), [report, merged, record](std::size_t index) {
                const AtSite<Row> row = index < merged->size() ? (*merged)[index] : AtSite<Row>{};
                Record fields = record(report, row);
                fields.push_back({"own_site", text_or_unknown(row.own_site)});
                return fields;
            }};
}

Record operator+(Record first, const Record &second)
{
    first.insert(first.end(), second.begin(), second.end());
    return first;
}

template <class Item>
Item element(const std::vector<Item> &items, std::size_t index)
{
    return index < items.size() ? items[index] : Item{};
}

Value rank_value(RankId rank)
{
    return known_if(rank != no_rank, rank);
}

Value function_name(const Report &report, FunctionId function)
{
    return function == none ? Value() : report.trace.functions[function].name;
}

Value function_at(const Report &report, PlaceId place)
{
    return place == none ? Value() : function_of(report.trace, place).name;
}

Value site_of(const Report &report, PlaceId place)
{
    return place == none ? Value() : text_or_unknown(site_label(report.trace, place));
}

Value own_site_of(const Report &report, PlaceId place)
{
    return text_or_unknown(own_site_label(report.trace, place));
}

Record range_record(Interval range)
{
    return {{"from_s", seconds(range.begin)}, {"to_s", seconds(range.end)}};
}

Record rank_record(const Report &report, const RankSummary &row)
{
    static const Rank blank;
    const Trace &trace = report.trace;
    const Assessment &figures = report.figures;
    const Rank &rank = trace.ranks.empty() ? blank : trace.ranks[row.rank];
    const std::vector<RankOverlap> &hidden = figures.overlap.ranks;
    const auto overlap =
        std::partition_point(hidden.begin(), hidden.end(),
                             [&](const RankOverlap &other) { return other.rank < row.rank; });
    const std::vector<RankThreads> &ranks = figures.threads.ranks;
    const RankThreads threads = element(
        ranks, std::ranges::lower_bound(ranks, row.rank, {}, &RankThreads::rank) - ranks.begin());
    const auto of_threads = [&](double time_s) {
        return known_if(threads.hidden_s.has_value(), time_s);
    };
    const auto of_calls = [&](Value value) { return known_if(trace.has_calls, std::move(value)); };
    const auto of_events = [&](Value value) {
        return known_if(report.knows_events(), std::move(value));
    };
    const auto core_use = row.core_use;
    const auto of_cores = [&](double CoreUse::*part) {
        return core_use ? Value((*core_use).*part) : Value();
    };
    return {
        {"rank", row.rank},
        {"compute_s", of_calls(row.time[State::computing])},
        {"mpi_s", of_calls(row.time.mpi())},
        {"wait_s", of_events(row.time[State::waiting])},
        {"caused_wait_s", of_events(element(figures.causes.caused_wait_s, row.rank))},
        {"hidden_s",
         overlap == hidden.end() || overlap->rank != row.rank ? Value() : overlap->hidden_s},
        {"hidden_by_threads_s", threads.hidden_s},
        {"transfer_s", of_events(row.time[State::transfer])},
        {"io_s", of_calls(row.time[State::io])},
        {"polling_s", of_events(row.time[State::polling])},
        {"idle_s", row.time[State::idle]},
        {"paused_s", row.time[State::paused]},
        {"tracer_s", row.time[State::tracer]},
        {"total_s", row.time.total()},
        {"critical_path_s", of_calls(known_if(!figures.critical_path.steps.empty(),
                                              element(figures.critical_path.by_rank_s, row.rank)))},
        {"calls", of_calls(row.calls)},
        {"bytes_sent", of_calls(row.bytes_sent)},
        {"bytes_received", of_calls(row.bytes_received)},
        {"one_sided_s", of_calls(row.one_sided_s)},
        {"one_sided_bytes", of_calls(row.one_sided_bytes)},
        {"bytes_read", of_calls(row.bytes_read)},
        {"bytes_written", of_calls(row.bytes_written)},
        {"host", text_or_unknown(rank.host)},
        {"threads", rank.working_threads},
        {"cores", rank.cores},
        {"host_cores", rank.host_cores},
        {"progress_thread", rank.progress_thread},
        {"thread_imbalance_s", of_threads(threads.use.imbalance_s)},
        {"idle_outside_teams_s", of_threads(threads.use.serial_s)},
        {"idle_during_mpi_s", of_threads(threads.use.idle_in_mpi_s)},
        {"idle_together_s", of_threads(threads.use.all_idle_s)},
        {"idle_not_running_s", of_threads(threads.use.absent_s)},
        {"pipeline_estimate_s",
         known_if(rank.working_threads > 1, of_threads(threads.use.estimate_s))},
        {"clock_error_s",
         known_if(rank.clock_error.has_value(), seconds(rank.clock_error.value_or(0)))},
        {"clock_repair_s", seconds(rank.clock_repair)},
        {"finished_early_s", of_calls(row.finished_early_s)},
        {"preempted_s", of_cores(&CoreUse::preempted_s)},
        {"blocked_s", of_cores(&CoreUse::blocked_s)},
        {"preempted_in_mpi_s", of_cores(&CoreUse::preempted_in_mpi_s)},
        {"peak_memory_bytes", rank.peak_memory},
        {"binding", text_or_unknown(rank.binding)},
        {"why_no_samples", text_or_unknown(rank.why_no_samples)},
        {"overhead_s", known_if(rank.overhead.has_value(), seconds(rank.overhead.value_or(0)))}};
}

Record thread_record(const Report &report, const ThreadRow &row)
{
    static const Thread blank;
    const Thread &thread = report.trace.threads.empty() ? blank : report.trace.threads[row.thread];
    const bool known = !report.whole_run;
    return {{"rank", thread.rank},
            {"thread", thread.number},
            {"compute_s", row.time[State::computing]},
            {"idle_s", row.time[State::idle]},
            {"mpi_s", row.time.mpi()},
            {"wait_s", known_if(known, row.time[State::waiting])},
            {"transfer_s", known_if(known, row.time[State::transfer])},
            {"calls", row.calls},
            {"messages", known_if(known, row.messages)},
            {"bytes", row.bytes},
            {"messages_per_s", known_if(known, row.messages_per_s())},
            {"mpi_per_message_s", known_if(known, row.mpi_per_message_s())}};
}

Record parallel_record(const Report &report, const ParallelRow &row)
{
    return {{"name", function_name(report, row.function)},
            {"count", row.count},
            {"ranks", row.ranks},
            {"threads", row.threads},
            {"time_s", row.use.time_s},
            {"compute_s", row.use.compute_s},
            {"transfer_s", row.use.transfer_s},
            {"pipeline_estimate_s", row.use.estimate_s},
            {"hidden_by_threads_s", row.use.hidden_s},
            {"thread_imbalance_s", row.use.imbalance_s},
            {"idle_during_mpi_s", row.use.idle_in_mpi_s}};
}

Record profile_record(const Report &report, const ProfileRow &row)
{
    return {{"calls", row.calls},
            {"time_s", row.time_s},
            {"wait_s", known_if(report.knows_events(), row.wait_s)},
            {"bytes", known_if(report.trace.has_calls, row.bytes)},
            {"failed_polls", row.failed_polls},
            {"longest_s", row.longest_s}};
}

Record function_record(const Report &report, const ProfileRow &row)
{
    const bool is_call = row.function != none && report.trace.functions[row.function].is_call();
    return Record{{"name", function_name(report, row.function)}} + profile_record(report, row) +
           Record{{"kind", is_call ? "mpi" : "region"}};
}

Record site_record(const Report &report, const ProfileRow &row)
{
    const Trace &trace = report.trace;
    const Place place = element(trace.places, row.place);
    return Record{{"function", function_name(report, row.function)},
                  {"site", site_of(report, row.place)}} +
           profile_record(report, row) +
           Record{{"file", text_or_unknown(element(trace.sites, place.site).path)},
                  {"call_path", known_if(trace.sites_by_path,
                                         text_or_unknown(element(trace.texts, place.call_path)))}};
}

Record call_path_record(const Report &report, const ProfileRow &row)
{
    const Trace &trace = report.trace;
    const bool known = row.place != none;
    return Record{{"function", function_name(report, row.function)},
                  {"site", site_of(report, row.place)},
                  {"own_site", own_site_of(report, row.place)},
                  {"path", known ? text_or_unknown(wording::path(trace, row.place)) : Value()}} +
           profile_record(report, row) +
           Record{
               {"label", text_or_unknown(element(trace.places, row.place).label)},
               {"no_line", known ? text_or_unknown(name_of(wording::missing_line(trace, row.place)))
                                 : Value()}};
}

Record region_record(const Report &report, const RegionSummary &row)
{
    const bool known = report.trace.has_calls;
    return Record{{"name", function_name(report, row.function)},
                  {"mean_compute_s", known_if(known, row.mean_compute_s)},
                  {"max_compute_s", known_if(known, row.max_compute_s)},
                  {"busiest_rank", rank_value(row.busiest)}} +
           efficiency_record(row.efficiency);
}

Record overlap_record(const Report &report, const OverlapRow &row)
{
    const OverlapSums &sums = row.sums;
    return {{"function", function_at(report, row.place)},
            {"site", site_of(report, row.place)},
            {"count", sums.count},
            {"window_s", seconds(sums.window)},
            {"inside_s", seconds(sums.inside)},
            {"exposed_s", seconds(sums.exposed)},
            {"reference_s", sums.reference_s()},
            {"reference_source", name_of(sums.source())},
            {"hidden_s", sums.hidden_s()},
            {"hidden_max_s", seconds(sums.hidden_max)},
            {"hidden_fraction", sums.hidden_fraction()},
            {"verdict", name_of(verdict_of(sums))},
            {"without_window", sums.without_window},
            {"without_reference", sums.without_reference},
            {"bytes", sums.bytes},
            {"start_function", function_at(report, row.start_place)},
            {"start_site", site_of(report, row.start_place)}};
}

Record gain_record(const Report &report, const Finding &row)
{
    if (!report.predictions)
        return {};
    Gain gain;
    for (std::size_t index = 0; index < report.figures.findings.size(); index++)
        if (&report.figures.findings[index] == &row)
            gain = report.predictions->gains[index];
    return {{"predicted_gain_s", gain.gain_s},
            {"predicted_upper_bound", known_if(gain.gain_s.has_value(), gain.is_upper_bound)},
            {"predicted_change", text_or_unknown(gain.change)}};
}

Record scope_record(const Report &report, const Finding &row)
{
    if (!report.whole_run)
        return {};
    return {{"scope", is_of_last_seconds(*report.whole_run, row) ? "last_seconds" : "whole_run"}};
}

Record finding_record(const Report &report, const Finding &row)
{
    const bool has_worst = row.worst_rank != no_rank;
    return Record{{"kind", name_of(row.kind)},
                  {"rank", rank_value(row.rank)},
                  {"site", text_or_unknown(row.site)},
                  {"cost_s", row.cost_s},
                  {"text", row.text},
                  {"function", function_at(report, row.place)},
                  {"share", row.share},
                  {"title", row.title},
                  {"evidence", row.evidence},
                  {"remedy", row.remedy},
                  {"worst_rank", rank_value(row.worst_rank)},
                  {"worst_from_s", known_if(has_worst, seconds(row.worst.begin))},
                  {"worst_to_s", known_if(has_worst, seconds(row.worst.end))},
                  {"code", text_or_unknown(row.code)},
                  {"code_site", text_or_unknown(row.code_site)},
                  {"own_site", row.place == none ? text_or_unknown(row.site)
                                                 : own_site_of(report, row.place)}} +
           gain_record(report, row) + scope_record(report, row);
}

Record code_record(const Report &report, const CodeRow &row)
{
    const CodeMap *map = report.figures.code.map.get();
    const Routine routine = row.routine == none ? Routine{} : map->routines()[row.routine];
    const Site site = element(report.trace.sites, row.site);
    return {{"function", routine.name},
            {"site", text_or_unknown(site.label)},
            {"module", text_or_unknown(routine.module)},
            {"self_s", row.self_s},
            {"total_s", row.total_s},
            {"caused_wait_s", known_if(!report.whole_run, row.caused_wait_s)},
            {"samples", known_if(row.routine != none && !map->is_exact(), row.samples)},
            {"own", routine.is_own},
            {"file", text_or_unknown(site.path)}};
}

Record cause_record(const Report &report, const Cause &row)
{
    constexpr std::array kinds = {"computing", "transfer", "unexplained", "preempted"};
    return {{"rank", row.rank},
            {"kind", kinds.at(static_cast<std::size_t>(row.kind))},
            {"after_function", function_at(report, row.after)},
            {"after_site", site_of(report, row.after)},
            {"function", function_at(report, row.before)},
            {"site", site_of(report, row.before)},
            {"cost_s", row.cost_s},
            {"no_progress_s", row.no_progress_s},
            {"waits", row.waits}};
}

Record time_bin_record(const Report &report, const TimeBin &row)
{
    const bool known = report.trace.has_calls;
    return range_record(row.range) +
           Record{{"compute_s", known_if(known, row.time[State::computing])},
                  {"mpi_s", known_if(known, row.time.mpi())},
                  {"wait_s", known_if(report.knows_events(), row.time[State::waiting])}} +
           efficiency_record(row.efficiency);
}

Record traffic_record(const Traffic &traffic)
{
    return {{"messages", traffic.messages},
            {"bytes", traffic.bytes},
            {"mean_latency_s", traffic.mean_latency_s()},
            {"max_latency_s", known_if(traffic.timed > 0, traffic.latency_max_s)}};
}

Record matrix_record(const Report &, const MatrixCell &row)
{
    return Record{{"from", row.from}, {"to", row.to}} + traffic_record(row.traffic);
}

Record one_sided_record(const Report &, const MatrixCell &row)
{
    return {{"from", row.from},
            {"to", row.to},
            {"transfers", row.traffic.messages},
            {"bytes", row.traffic.bytes}};
}

Record size_record(const Report &, const SizeBin &row)
{
    return Record{{"min_bytes", row.min_bytes}, {"max_bytes", row.max_bytes}} +
           traffic_record(row.traffic);
}

Record traffic_bin_record(const Report &, const TrafficBin &row)
{
    return range_record(row.range) + traffic_record(row.traffic) +
           Record{{"messages_per_s", row.messages_per_s()}, {"bytes_per_s", row.bytes_per_s()}};
}

Record position_record(const Report &report, const Position &row)
{
    const bool known = row.activity != Activity::unknown;
    const Sample *sample = last_sample(report.trace, row);
    return {{"rank", row.rank},
            {"thread", known ? Value(report.trace.threads[row.thread].number) : Value()},
            {"activity", name_of(row.activity)},
            {"function", function_at(report, row.place)},
            {"site", site_of(report, row.place)},
            {"since_s", known_if(known, seconds(row.since))},
            {"duration_s", known_if(known, seconds(row.length))},
            {"waits_for", awaited_ranks(row, most_awaited_ranks)},
            {"needs", text_or_unknown(describe_needs(row))},
            {"stack", sample ? Value(stack_of(report.trace, *sample)) : Value()},
            {"own_site", own_site_of(report, row.place)}};
}

Record open_call_record(const Report &report, const OpenCall &row)
{
    const Trace &trace = report.trace;
    const PlaceId place = row.call ? place_of(trace, row.call) : none;
    const RankId rank = row.call ? trace.threads[row.call.thread].rank : no_rank;
    RankId peer = row.peer;
    std::int32_t tag = row.tag;
    // A wait has no envelope of its own: give that of its first message without a partner.
    for (const OperationId id : row.operations) {
        const Operation &operation = trace.ranks[rank].operations[id];
        if (operation.is_message() && operation.match == none) {
            peer = operation.peer;
            tag = operation.tag;
            break;
        }
    }
    return {{"rank", rank},
            {"function", function_at(report, place)},
            {"site", site_of(report, place)},
            {"peer", rank_value(peer)},
            {"tag", known_if(tag != any_tag, tag)},
            {"since_s", row.call ? Value(seconds(enter_of(trace, row.call))) : Value()},
            {"own_site", own_site_of(report, place)}};
}

} // namespace

std::vector<Table> tables_of(const Report &report)
{
    const Assessment &figures = report.figures;
    return {table("findings", report, figures.findings, finding_record),
            table("ranks", report, figures.summary.ranks, rank_record),
            table("functions", report, figures.summary.functions, function_record),
            table_by_site("sites", report, figures.summary.places, site_record),
            table("call_paths", report, figures.summary.places, call_path_record),
            table("regions", report, figures.summary.regions, region_record),
            table_by_site("overlap", report, figures.overlap.rows, overlap_record),
            table("threads", report, figures.threads.threads, thread_record),
            table("parallel_regions", report, figures.threads.regions, parallel_record),
            table_by_site("causes", report, figures.causes.causes, cause_record),
            table("code", report, figures.code.profile.routines, code_record),
            table("code_lines", report, figures.code.profile.lines, code_record),
            table("over_time", report, figures.summary.over_time, time_bin_record),
            iteration_table(report),
            table("matrix", report, figures.messages.matrix, matrix_record),
            table("one_sided", report, figures.messages.one_sided, one_sided_record),
            table("message_sizes", report, figures.messages.sizes, size_record),
            table("messages_over_time", report, figures.messages.over_time, traffic_bin_record),
            table("open_calls", report, figures.open_calls, open_call_record),
            table("positions", report, figures.positions, position_record)};
}

std::vector<std::string> unknown_tables(const Report &report)
{
    if (!report.whole_run)
        return {};
    std::vector<std::string> names = {"overlap", "parallel_regions", "causes", "iterations",
                                      "messages_over_time"};
    if (report.trace.totals->lacks_pairs)
        names.insert(names.end(), {"matrix", "one_sided"});
    if (report.trace.totals->has_moved_on)
        names.insert(names.end(), {"open_calls", "positions"});
    return names;
}

} // namespace tlog::cli
