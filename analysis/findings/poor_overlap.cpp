// Non-blocking calls that gain nothing over blocking ones.
#include "analysis/findings/detectors.h"
#include "analysis/findings/tables.h"
#include "analysis/model/call_costs.h"
#include "analysis/wording/wording.h"

#include <fmt/core.h>

#include <algorithm>

namespace tlog
{
namespace
{

using namespace wording;

// The programmer meant this time to be hidden, so a smaller share is worth a finding.
constexpr double unhidden_share = 0.005;
constexpr double empty_share = 0.02;
// Starting and ending a request costs about this much, whatever lies between.
constexpr double unhideable_s = 2e-6;

// A window this much shorter than its exchange is as good as none, whatever the reference.
constexpr Time negligible_window = 50;

struct EmptyWindows {
    std::uint64_t count = 0;
    Time exposed = 0;
    Time window = 0; // 0 if the waits follow the starts at once
};

EmptyWindows empty_windows(const OverlapSums &sums)
{
    const bool are_short =
        sums.window * negligible_window < sums.exposed ||
        (verdict_of(sums) == OverlapVerdict::no_window && sums.rated() > sums.back_to_back);
    if (!are_short || sums.count == sums.without_window)
        return {sums.back_to_back, sums.back_to_back_exposed, 0};
    // The other exchanges had computing between start and wait, but their peer came too late to use
    // it.
    const std::uint64_t count = sums.back_to_back + sums.count - sums.without_window;
    const double share = static_cast<double>(count) / static_cast<double>(sums.count);
    return {count, static_cast<Time>(share * static_cast<double>(sums.exposed)), sums.window};
}

std::uint64_t without_reference(const OverlapSums &sums)
{
    return sums.by_source[static_cast<std::size_t>(ReferenceSource::none)];
}

// What the exchanges would take alone, and so the most that work could hide of them. Where no
// reference tells, they take no longer than on a slow network.
double hideable_s(const OverlapSums &sums, std::uint64_t count)
{
    constexpr double slow_latency_s = 100e-6, slow_bytes_per_s = 100e6;
    const auto all = static_cast<double>(sums.count);
    const auto unknown = static_cast<double>(without_reference(sums));
    const double slow_s = slow_latency_s + static_cast<double>(sums.bytes) / all / slow_bytes_per_s;
    return (seconds(sums.reference) + unknown * slow_s) * static_cast<double>(count) / all;
}

// The part of the calls' transfer that is not that of one or two stalls.
double steady_part(const Inquiry &inquiry, PlaceId place)
{
    const Trace &trace = inquiry.trace;
    const auto tally = sum_threads<Tally>(trace, [&](ThreadId id, Tally &part) {
        const Thread &thread = trace.threads[id];
        const Windows windows(trace, inquiry.selection, id);
        for (CallId call = 0; call < thread.calls.size(); ++call)
            if (thread.calls.place[call] == place && windows.contains(thread.calls.enter[call]))
                part.add(seconds(transfer_in(thread, call)), id,
                         {thread.calls.enter[call], thread.calls.leave[call]});
    });
    constexpr std::size_t fewest_calls = 8; // among fewer, any two may make most
    return tally.instances >= fewest_calls * trace.ranks.size() &&
                   2 * tally.steady_s() < tally.cost_s
               ? tally.steady_s() / tally.cost_s
               : 1;
}

// What work could hide of exposed time, if that is worth a finding; else 0.
double notable_s(const Inquiry &inquiry, PlaceId place, double exposed_s, double most_s,
                 double share)
{
    if (!inquiry.matters(std::min(exposed_s, most_s), share))
        return 0;
    const double cost_s = std::min(exposed_s * steady_part(inquiry, place), most_s);
    return inquiry.matters(cost_s, share) ? cost_s : 0;
}

Finding start(const Trace &trace, FindingKind kind, const OverlapRow &row, double cost_s)
{
    Tally tally;
    tally.cost_s = cost_s;
    if (row.example) {
        tally.worst_thread = row.example.thread;
        tally.worst = {enter_of(trace, row.example), leave_of(trace, row.example)};
        const Rank &rank = trace.ranks[trace.threads[row.example.thread].rank];
        for (const OperationId operation : completed_by(trace, row.example))
            tally.worst.begin =
                std::min(tally.worst.begin, arrival_of(trace, rank, rank.operations[operation]));
    }
    return start_finding(trace, kind, row.most_exposed, row.place, tally);
}

std::string mean(Time sum, std::uint64_t count)
{
    return duration(seconds(sum) / static_cast<double>(count));
}

Finding no_overlap(const Trace &trace, const OverlapRow &row, double cost_s)
{
    const OverlapSums &sums = row.sums;
    Finding finding = start(trace, FindingKind::no_overlap, row, cost_s);
    finding.title = "Non-blocking calls hide nothing";
    finding.text =
        fmt::format("The exchanges that end in {} have work to hide behind, but their data "
                    "moves only inside MPI calls, which costs {}, most of all on rank {}.",
                    call(trace, row.place), duration(cost_s), finding.rank);
    finding.evidence = {fmt::format(
        "Alone, one takes {} ({}). With {} of work between start and wait, it still takes {} of "
        "transfer, not counting any waiting.",
        mean(sums.rated_reference, sums.rated()),
        sums.source() == ReferenceSource::trace ? "elsewhere in the trace" : name_of(sums.source()),
        mean(sums.rated_window, sums.rated()), mean(sums.rated_exposed, sums.rated()))};
    finding.remedy = "Send less or less often, or call MPI_Test now and then in the window. " +
                     advice_on_progress_thread(trace, finding.rank);
    return finding;
}

Finding empty_window(const Trace &trace, const OverlapRow &row, double cost_s)
{
    const OverlapSums &sums = row.sums;
    const EmptyWindows empty = empty_windows(sums);
    Finding finding = start(trace, FindingKind::empty_window, row, cost_s);
    const bool is_empty = 2 * sums.back_to_back > empty.count;
    finding.title =
        is_empty ? "Requests are waited for at once" : "Requests are waited for too soon";
    finding.text = fmt::format(
        "{} is computed between the start of the requests and {}, so up "
        "to {} of transfer that work could hide is paid for, most of all on rank {}.",
        is_empty ? "Nothing" : "Little", call(trace, row.place), duration(cost_s), finding.rank);
    finding.evidence = {fmt::format(
        "{} of {} have {}, and cost {} each.", number(empty.count), counted(sums.count, "exchange"),
        is_empty ? "an empty window" : "a window of only " + mean(empty.window, empty.count),
        mean(empty.exposed, empty.count))};
    if (2 * without_reference(sums) < sums.count)
        finding.evidence.back() += fmt::format(
            " Alone, one takes {}.", mean(sums.reference, sums.count - without_reference(sums)));
    finding.remedy =
        "Move work that does not need the data between the start and the wait. Then trace "
        "again: whether MPI moves data meanwhile depends on the library.";
    return finding;
}

} // namespace

void detect_poor_overlap(const Inquiry &inquiry, Findings &findings)
{
    for (const OverlapRow &row : inquiry.figures.overlap.rows) {
        const OverlapSums &sums = row.sums;
        if (row.most_exposed == no_rank)
            continue;
        // No more can be hidden than there is work to hide it behind.
        if (verdict_of(sums) == OverlapVerdict::hides_nothing)
            if (const double cost_s = notable_s(
                    inquiry, row.place, seconds(sums.rated_exposed),
                    seconds(std::min(sums.rated_window, sums.rated_reference)), unhidden_share);
                cost_s > 0)
                findings.push_back(no_overlap(inquiry.trace, row, cost_s));

        // Only work that is not in the window yet can move there.
        const EmptyWindows empty = empty_windows(sums);
        if (2 * empty.count <= sums.count)
            continue;
        const double fixed_s = unhideable_s * static_cast<double>(empty.count);
        if (const double cost_s = notable_s(
                inquiry, row.place, seconds(empty.exposed) - fixed_s,
                std::min(inquiry.compute_s - seconds(sums.window), hideable_s(sums, empty.count)),
                empty_share);
            cost_s > 0)
            findings.push_back(empty_window(inquiry.trace, row, cost_s));
    }
}

} // namespace tlog
