// Tests and probes that find nothing.
#include "analysis/findings/detectors.h"
#include "analysis/findings/tables.h"
#include "analysis/measure/tracer_cost.h"
#include "analysis/model/call_costs.h"
#include "analysis/wording/wording.h"

#include <fmt/core.h>

namespace tlog
{
namespace
{

using namespace wording;

constexpr double least_share = 0.05;
constexpr std::uint64_t fewest_polls = 100;

// Returns the rank that polls longest at a place.
RankId tally_polls(const Inquiry &inquiry, PlaceId place, Tally &all)
{
    const Trace &trace = inquiry.trace;
    const auto add_thread = [&](ThreadId id, Tally &tally) {
        const Thread &thread = trace.threads[id];
        const Windows windows(trace, inquiry.selection, id);
        for (const Polls &polls : thread.polls) {
            const std::uint8_t flags = thread.calls.flags[polls.call];
            if (thread.calls.place[polls.call] != place || (flags & call_then_sleeps) != 0)
                continue;
            const Interval run = {thread.calls.enter[polls.call], thread.calls.leave[polls.call]};
            double run_s = seconds(windows.overlap(run));
            if ((flags & call_between_work) != 0)
                run_s = std::min(run_s, seconds(polls.inside));
            tally.add(run_s, id, run);
        }
    };
    const std::vector<Tally> tallies = by_rank(trace, [&](RankId rank, std::size_t) {
        Tally tally;
        for (auto [id, end] = threads_of(trace, rank); id < end; ++id)
            add_thread(id, tally);
        return tally;
    });
    for (const Tally &tally : tallies)
        all += tally;
    return std::ranges::max_element(tallies, {}, &Tally::cost_s) - tallies.begin();
}

// The polls' part of the tracer's estimate, at the mean cost of a call.
double tracer_s(const Trace &trace, const ProfileRow &row)
{
    const TracerCost cost = tracer_cost(trace);
    if (!cost.overhead_s || !cost.calls || cost.calls->all == 0)
        return 0;
    return *cost.overhead_s * static_cast<double>(row.failed_polls) /
           static_cast<double>(cost.calls->all);
}

// Time in which the polling thread was preempted kept no core busy.
ProfileRow without_preemption(const Inquiry &inquiry, ProfileRow row)
{
    const Trace &trace = inquiry.trace;
    const auto lost_s = sum_threads<double>(trace, [&](ThreadId id, double &sum_s) {
        const Calls &calls = trace.threads[id].calls;
        const Windows windows(trace, inquiry.selection, id);
        for (const Polls &polls : trace.threads[id].polls) {
            const Interval run = {calls.enter[polls.call], calls.leave[polls.call]};
            if (calls.place[polls.call] == row.place && windows.contains(run.begin) &&
                (calls.flags[polls.call] & call_then_sleeps) == 0)
                sum_s += seconds(preempted_in(trace.threads[id], run));
        }
    });
    const double kept = std::max(0.0, 1 - lost_s / row.polling_s);
    row.polling_s *= kept;
    row.wait_s *= kept;
    return row;
}

Finding describe(const Inquiry &inquiry, const ProfileRow &row)
{
    const Trace &trace = inquiry.trace;
    Tally tally;
    const RankId rank = tally_polls(inquiry, row.place, tally);
    // A blocking call would have waited as long.
    const double waiting_s = std::min(row.wait_s, row.polling_s);
    tally.cost_s = row.polling_s - waiting_s;
    // Interrupts split a polling loop at random, so its parts are no real instances.
    tally.peaks = {};

    Finding finding = start_finding(trace, FindingKind::polling, rank, row.place, tally);
    finding.title = fmt::format("{} mostly finds nothing", function_of(trace, row.place).name);
    finding.text = fmt::format("{} finds nothing {} times, which keeps a core busy for {}, most of "
                               "all on rank {}.",
                               call(trace, row.place), number(row.failed_polls),
                               duration(row.polling_s), rank);
    finding.evidence = {fmt::format("It finds something in {} of {}.",
                                    number(row.calls - row.failed_polls),
                                    counted(row.calls, "call"))};
    if (waiting_s > 0)
        finding.evidence.push_back(fmt::format(
            "Of that time, {} counts as waiting for a peer. Very little work between two polls "
            "cannot be told from none, so some of it may be work.",
            duration(waiting_s)));
    if (const double own_s = tracer_s(trace, row); own_s > 0.2 * row.polling_s)
        finding.evidence.push_back(fmt::format("About {} of all that time is the tracer's own.",
                                               duration(std::min(own_s, row.polling_s))));
    finding.remedy = fmt::format(
        "Do more work between two polls. With nothing else to do, block in {}.",
        function_of(trace, row.place).role == Role::polling_probe ? "MPI_Probe or MPI_Recv"
                                                                  : "MPI_Wait or MPI_Waitsome");
    return finding;
}

} // namespace

void detect_polling(const Inquiry &inquiry, Findings &findings)
{
    for (const ProfileRow &row : inquiry.figures.summary.places)
        if (row.failed_polls >= fewest_polls && 2 * row.failed_polls > row.calls &&
            inquiry.matters(row.polling_s, least_share))
            if (const ProfileRow busy = without_preemption(inquiry, row);
                inquiry.matters(busy.polling_s, least_share))
                findings.push_back(describe(inquiry, busy));
}

} // namespace tlog
