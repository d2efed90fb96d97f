// Small collectives that follow each other with next to nothing between.
#include "analysis/findings/detectors.h"
#include "analysis/findings/tables.h"
#include "analysis/model/call_costs.h"
#include "analysis/wording/wording.h"

#include <fmt/core.h>

#include <map>
#include <span>

namespace tlog
{
namespace
{

using namespace wording;

constexpr double least_share = 0.02;
constexpr std::uint64_t small_bytes = 2048; // sent plus received
constexpr Time longest_gap = 2'000;
// A longer run, or one whose length varies, is a loop of short steps that need each other.
constexpr std::size_t longest_run = 64;
constexpr double regularity = 0.7;

struct Shape {
    PlaceId first, last;
    std::size_t length;

    auto operator<=>(const Shape &) const = default;
};

struct Runs {
    std::map<Shape, Tally> by_shape;
    std::map<PlaceId, std::uint64_t> begun_at; // runs of any length

    void operator+=(const Runs &other)
    {
        add_each(by_shape, other.by_shape);
        add_each(begun_at, other.begun_at);
    }
};

bool is_candidate(const Operation &operation)
{
    return operation.kind == OperationKind::collective && operation.bytes <= small_bytes &&
           operation.collective < CollectiveKind::create_handle && operation.end != none &&
           !operation.has(operation_request | operation_start_unknown);
}

void add_run(const Trace &trace, ThreadId id, std::span<const Operation> run, Runs &runs)
{
    const Thread &thread = trace.threads[id];
    const Calls &calls = thread.calls;
    Time saved = 0;
    for (const Operation &operation : run.subspan(1))
        saved += transfer_in(thread, operation.start);
    const CallId first = run.front().start, last = run.back().start;
    runs.by_shape[{calls.place[first], calls.place[last], run.size()}].add(
        rank_seconds(trace, thread, saved), id, {calls.enter[first], calls.leave[last]});
}

void find_runs(const Inquiry &inquiry, ThreadId id, Runs &runs)
{
    const Trace &trace = inquiry.trace;
    const Thread &thread = trace.threads[id];
    const Calls &calls = thread.calls;
    const Windows windows(trace, inquiry.selection, id);
    if (windows.intervals().empty())
        return;
    const std::span operations =
        std::span(trace.ranks[thread.rank].operations)
            .subspan(thread.first_operation, thread.end_operation - thread.first_operation);

    // A step back to a place that came earlier begins the loop's next round.
    std::vector<CallId> first_call(trace.places.size(), none);
    const auto order = [&](const Operation &operation) {
        CallId &first = first_call[calls.place[operation.start]];
        return first = std::min(first, operation.start);
    };
    const auto continues = [&](const Operation &before, const Operation &next) {
        const CallId order_before = order(before);
        return next.start == before.start + 1 && is_candidate(next) && next.comm == before.comm &&
               next.collective == before.collective && next.peer == before.peer &&
               order(next) >= order_before &&
               (calls.enter[next.start] - calls.leave[before.start] <= longest_gap ||
                computing_before(thread, next.start) <= longest_gap);
    };
    for (std::size_t begin = 0, end = 1; begin < operations.size(); begin = end++) {
        if (!is_candidate(operations[begin]))
            continue;
        while (end < operations.size() && continues(operations[end - 1], operations[end]))
            end++;
        const CallId first = operations[begin].start;
        if (!windows.contains(calls.enter[first]))
            continue;
        runs.begun_at[calls.place[first]]++;
        if (end - begin > 1 && end - begin <= longest_run)
            add_run(trace, id, operations.subspan(begin, end - begin), runs);
    }
}

Finding describe(const Trace &trace, const Shape &shape, const Tally &tally)
{
    Finding finding =
        start_finding(trace, FindingKind::mergeable_collectives, no_rank, shape.first, tally);
    const std::string &name = function_of(trace, shape.first).name;
    const std::string first = place(trace, shape.first), last = place(trace, shape.last);
    std::string where;
    if (!first.empty())
        where = last.empty() || last == first ? ", at " + first + ","
                                              : fmt::format(", from {} to {},", first, last);
    finding.title = fmt::format("{} calls of {} could be one", shape.length, name);
    finding.text = fmt::format("{} small calls of {}{} follow each other at once; one call in "
                               "their place would save about {}, summed over the ranks.",
                               shape.length, name, where, duration(tally.cost_s));
    finding.evidence = {fmt::format(
        "This happens {} over all ranks, on one communicator, and all calls but the first cost {} "
        "each time.",
        counted(tally.instances, "time"),
        duration(tally.cost_s / static_cast<double>(tally.instances)))};
    finding.remedy = name == "MPI_Barrier"
                         ? "Keep one of them."
                         : "If none needs another's result, put the values in one array and make "
                           "one call. Reductions must have the same operator.";
    return finding;
}

} // namespace

void detect_mergeable_collectives(const Inquiry &inquiry, Findings &findings)
{
    const Trace &trace = inquiry.trace;
    const Runs all =
        sum_threads<Runs>(trace, [&](ThreadId id, Runs &runs) { find_runs(inquiry, id, runs); });
    for (const auto &[shape, tally] : all.by_shape) {
        const auto begun = static_cast<double>(all.begun_at.at(shape.first));
        // A sequence of calls at one place may just be a short loop, so it must recur.
        const bool recurs = shape.first != shape.last || tally.instances > 2 * trace.ranks.size();
        if (recurs && static_cast<double>(tally.instances) >= regularity * begun &&
            inquiry.matters(tally.steady_s(), least_share))
            findings.push_back(describe(trace, shape, tally));
    }
}

} // namespace tlog
