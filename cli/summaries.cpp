#include "cli/summaries.h"

#include "analysis/wording/wording.h"
#include "cli/command.h"

#include <fmt/core.h>

#include <algorithm>

namespace tlog::cli
{

std::string options_for_events(const Trace &trace, bool asked_for_start)
{
    // The times are rounded away from the gap, so that they can be pasted.
    constexpr Time microsecond = 1000;
    const Interval gap = trace.totals->gap;
    const bool misses_last = any_rank_misses_part_of(trace, {}, {gap.end, trace.active.end});
    const Time first = gap.begin - trace.active.begin;
    const Time last = misses_last ? 0 : trace.active.end - gap.end;
    const std::string from = fmt::format("--from {:.6f} reports on the last {} in full",
                                         seconds((gap.end / microsecond + 1) * microsecond),
                                         wording::duration(seconds(std::max<Time>(last, 0))));
    const std::string to =
        fmt::format("--to {:.6f} {}on the first {}", seconds(gap.begin / microsecond * microsecond),
                    last > 0 ? "" : "reports ", wording::duration(seconds(first)));
    if (last <= 0)
        return first > 0 ? to : "no time has the events of all ranks";
    return first > last || (asked_for_start && first > 0) ? from + ", and " + to : from;
}

void follow_running_summary(Trace &trace, Selection &selection)
{
    Interval &range = selection.range;
    if (!trace.totals || trace.state != RunState::running)
        return;
    const Interval gap = trace.totals->gap;
    if (range.begin <= gap.begin || range.begin >= gap.end ||
        std::min(range.end, trace.active.end) <= gap.end)
        return;
    range.begin = gap.end;
    trace.warnings.push_back(fmt::format(
        "The job has moved on, so the figures start at {:.6f} s, where its last seconds now begin.",
        seconds(gap.end)));
}

void require_events(const Trace &trace, const Selection &selection)
{
    if (!trace.totals)
        return;
    const Interval gap = trace.totals->gap;
    if (selection.range.begin >= gap.end || selection.range.end <= gap.begin)
        return;
    const std::string end = trace.totals->has_moved_on
                                ? "on, as the job overwrites its last seconds while they are read"
                                : "to " + wording::duration(seconds(gap.end));
    throw UsageError(fmt::format("{} is a summary, which has only totals from {} {}; {}",
                                 trace.path, wording::duration(seconds(gap.begin)), end,
                                 options_for_events(trace, selection.range.end != forever)));
}

void refuse_summary(const Trace &trace, const std::string &what)
{
    if (trace.totals)
        throw std::runtime_error(fmt::format(
            "{} is a summary, and {} needs all events; trace a shorter run", trace.path, what));
}

} // namespace tlog::cli
