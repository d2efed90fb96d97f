#include "cli/replay/outcome.h"

#include "analysis/names/own_code.h"
#include "analysis/wording/run.h"
#include "analysis/wording/wording.h"
#include "cli/replay/mesh_output.h"

#include <fmt/core.h>

#include <cmath>

namespace tlog::cli
{
namespace
{

using namespace wording;

std::string gain_text(const Outcome &outcome)
{
    const Time predicted = outcome.changed.predicted;
    const std::string time =
        (outcome.is_upper_bound ? "at best " : "") + duration(seconds(predicted));
    if (!outcome.gain_s)
        return time + ", for another part of the run than the unchanged replay covers";
    const double gain_s = *outcome.gain_s;
    if (gain_s == 0 || outcome.baseline == 0)
        return time + (gain_s == 0 ? ": no gain" : "");
    return fmt::format("{}: {} ({}) {}{}", time, duration(std::abs(gain_s)),
                       percent(std::abs(gain_s) / seconds(outcome.baseline)),
                       gain_s > 0 ? "sooner" : "later",
                       outcome.is_upper_bound ? ", an upper bound on the gain" : "");
}

std::string function_text(const NamedFunction &function)
{
    std::string text =
        fmt::format("{} takes {} on the mean rank, and {} on rank {}", function.label,
                    duration(function.mean_s), duration(function.most_s), function.busiest);
    // A count of n samples has a standard error of about its square root.
    if (function.samples)
        text += fmt::format("; {} tell that to within {}", counted(*function.samples, "sample"),
                            percent(2 / std::sqrt(static_cast<double>(*function.samples))));
    return text;
}

Record function_record(const NamedFunction &function)
{
    return {{"name", function.name},
            {"mean_s", function.mean_s},
            {"max_s", function.most_s},
            {"busiest_rank", function.busiest},
            {"samples", function.samples}};
}

Record stop_record(const Trace &trace, const Stop &stop)
{
    const PlaceId place = place_of(trace, stop.call);
    const Thread &thread = trace.threads[stop.call.thread];
    return {{"rank", thread.rank},
            {"thread", thread.number},
            {"kind", name_of(stop.kind)},
            {"function", function_of(trace, place).name},
            {"site", text_or_unknown(site_label(trace, place))},
            {"peer", known_if(stop.peer != no_rank, stop.peer)},
            {"time_s", seconds(enter_of(trace, stop.call))},
            {"own_site", text_or_unknown(own_site_label(trace, place))}};
}

} // namespace

void write_outcome_text(const Trace &trace, const ReplayPlan &plan, const Outcome &outcome,
                        Output &output)
{
    TextPage page(output, true);
    page.title(fmt::format("{}: {}, {}", wording::short_name(trace),
                           counted(trace.ranks.size(), "rank"),
                           duration(seconds(trace.active.length()))),
               counted(outcome.changed.calls, "call") + " replayed");
    page.paragraph("  Unchanged   ",
                   !outcome.baseline_error
                       ? "The replay stops before any time has passed."
                       : fmt::format("{}, an error of {} against the {} that were recorded{}",
                                     duration(seconds(outcome.baseline)),
                                     percent(*outcome.baseline_error),
                                     duration(seconds(outcome.recorded)),
                                     outcome.stop_reason.empty() ? "" : " up to the stop"));
    if (outcome.fitted && outcome.model_error)
        page.paragraph(
            "  Model       ",
            fmt::format("an error of {} on the network that fits this trace's messages ({}{})",
                        percent(*outcome.model_error), duration(outcome.fitted->latency_s),
                        outcome.fitted->s_per_byte > 0
                            ? fmt::format(", {:.3g} GB/s", 1e-9 / outcome.fitted->s_per_byte)
                            : " each"));
    for (const NamedFunction &function : plan.functions)
        page.paragraph("  Recorded    ", function_text(function));
    const char *label = "  With        ";
    for (const std::string &change : plan.changes)
        page.paragraph(std::exchange(label, "  and         "), change);
    page.paragraph("  Predicted   ",
                   plan.changes.empty() && !plan.what_if.eager_limit
                       ? "Name a change, such as --network ideal or --balance; --help lists them."
                       : gain_text(outcome));
    if (outcome.changed.mesh)
        write_mesh_text(*outcome.changed.mesh, page);
    if (!outcome.stop_reason.empty())
        page.paragraph("  Stopped     ", outcome.stop_reason);
    for (const std::string &warning : outcome.warnings)
        page.paragraph("  Warning     ", warning);
}

void write_outcome_json(const Trace &trace, const ReplayPlan &plan, const Outcome &outcome,
                        Output &output)
{
    const Replay &run = outcome.changed;
    const Record head = {{"schema", replay_schema},
                         {"complete", outcome.stop_reason.empty()},
                         {"runtime_s", seconds(trace.active.length())},
                         {"replayed_s", seconds(outcome.recorded)},
                         {"baseline_s", seconds(outcome.baseline)},
                         {"baseline_error", outcome.baseline_error},
                         {"model_error", outcome.model_error},
                         {"network", plan.network},
                         {"eager_limit", outcome.eager_limit},
                         {"changes", plan.changes},
                         {"predicted_s", seconds(run.predicted)},
                         {"gain_s", outcome.gain_s},
                         {"upper_bound", outcome.is_upper_bound},
                         {"stop_reason", text_or_unknown(outcome.stop_reason)},
                         {"warnings", outcome.warnings}};
    NamedRecords objects;
    std::vector<Table> tables;
    if (run.mesh) {
        objects.emplace_back("mesh", mesh_record(*run.mesh));
        objects.back().second.push_back({"clock_s", plan.what_if.clock_ps / 1e12});
        tables = mesh_tables(*run.mesh);
    }
    tables.push_back({"functions", plan.functions.size(),
                      [&](std::size_t row) { return function_record(plan.functions.at(row)); }});
    tables.push_back({"stops", run.stops.size(),
                      [&](std::size_t row) { return stop_record(trace, run.stops.at(row)); }});
    write_json(head, objects, tables, output);
}

} // namespace tlog::cli
