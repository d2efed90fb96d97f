// Many small messages to one peer, with no answer between that they could depend on.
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
constexpr std::uint64_t small_bytes = 1024;
constexpr std::size_t shortest_burst = 8;
constexpr std::uint64_t fewest_messages = 100;

struct Bursts {
    Tally tally;
    std::uint64_t messages = 0;
    std::uint64_t bytes = 0;
    RankId peer = no_rank; // of the worst burst

    void merge(const Bursts &other)
    {
        if (other.tally.worst_s > tally.worst_s)
            peer = other.peer;
        tally += other.tally;
        messages += other.messages;
        bytes += other.bytes;
    }
};

using BurstTable = PlaceTable<Bursts>;

bool is_small_send(const Operation &operation)
{
    return operation.kind == OperationKind::send && operation.bytes <= small_bytes &&
           !operation.has(operation_start_unknown | operation_cancelled);
}

// The time of the call that starts an operation, shared among all that it starts.
double starting_cost(const Trace &trace, RankId rank, const Operation &operation)
{
    const CallRef call = start_of(trace.ranks[rank], operation);
    const OperationRange started = started_by(trace, call);
    const Thread &thread = trace.threads[call.thread];
    return rank_seconds(trace, thread, transfer_in(thread, call.call)) /
           std::max<OperationId>(1, started.end - started.begin);
}

void add_burst(const Inquiry &inquiry, ThreadId id, std::span<const Operation *const> sends,
               BurstTable &table)
{
    const Trace &trace = inquiry.trace;
    const Thread &thread = trace.threads[id];
    Bursts burst;
    burst.messages = sends.size();
    burst.peer = sends.front()->peer;
    double saved_s = 0;
    for (const Operation *send : sends) {
        burst.bytes += send->bytes;
        if (send == sends.front())
            continue;
        saved_s += starting_cost(trace, thread.rank, *send);
        if (const OperationRef receive = partner_of(*send);
            receive && inquiry.selection.has_rank(receive.rank))
            saved_s += starting_cost(trace, receive.rank, operation_of(trace, receive));
    }
    const CallId first = sends.front()->start;
    burst.tally.add(saved_s, id,
                    {thread.calls.enter[first], thread.calls.leave[sends.back()->start]});
    table[thread.calls.place[first]][thread.rank].merge(burst);
}

void find_bursts(const Inquiry &inquiry, ThreadId id, BurstTable &table)
{
    const Trace &trace = inquiry.trace;
    const Thread &thread = trace.threads[id];
    const auto &operations = trace.ranks[thread.rank].operations;
    const Windows windows(trace, inquiry.selection, id);
    if (windows.intervals().empty())
        return;

    Column<const Operation *> sends; // since the thread last received anything
    const auto close = [&] {
        if (sends.size() >= shortest_burst) {
            erase_if(sends, [&](const Operation *send) {
                return !windows.contains(thread.calls.enter[send->start]);
            });
            std::ranges::sort(sends, {},
                              [](const Operation *send) { return std::pair(send->peer, send); });
            for (auto *first = sends.begin(), *end = first; first != sends.end(); first = end) {
                end = std::ranges::upper_bound(sends, (*first)->peer, {}, &Operation::peer);
                if (static_cast<std::size_t>(end - first) >= shortest_burst)
                    add_burst(inquiry, id, {first, end}, table);
            }
        }
        sends.clear();
    };
    auto completion = thread.completions.begin();
    for (OperationId index = thread.first_operation; index < thread.end_operation; index++) {
        const Operation &operation = operations[index];
        if (!is_small_send(operation))
            continue;
        for (; completion != thread.completions.end() &&
               operations[*completion].end < operation.start;
             ++completion)
            if (operations[*completion].kind != OperationKind::send)
                close();
        sends.push_back(&operation);
    }
    close();
}

Finding describe(const Trace &trace, PlaceId place, const std::map<RankId, Bursts> &by_rank,
                 const Bursts &all)
{
    const auto &[rank, most] =
        *std::max_element(by_rank.begin(), by_rank.end(), [](auto &a, auto &b) {
            return a.second.tally.cost_s < b.second.tally.cost_s;
        });
    Finding finding = start_finding(trace, FindingKind::small_messages, rank, place, all.tally);
    const auto messages = static_cast<double>(all.messages);
    finding.title = "Many small messages to one peer";
    finding.text = fmt::format(
        "{} {} small messages with {}, {} in a row to one peer; one message for each row would "
        "save up to {}.",
        by_rank.size() == 1 ? fmt::format("Rank {} sends", rank)
                            : counted(by_rank.size(), "rank") + " send",
        number(all.messages), call(trace, place), number(all.messages / all.tally.instances),
        duration(all.tally.cost_s));
    finding.evidence = {fmt::format("They hold {} on average, and cost {} each to send and "
                                    "receive; most of all from rank {} to rank {}.",
                                    size(static_cast<double>(all.bytes) / messages),
                                    duration(all.tally.cost_s / messages), rank, most.peer)};
    finding.remedy = "Collect the data for a peer in one buffer, or describe it with a datatype, "
                     "and send it once.";
    return finding;
}

} // namespace

void detect_small_messages(const Inquiry &inquiry, Findings &findings)
{
    const Trace &trace = inquiry.trace;
    if (inquiry.figures.messages.total.messages < fewest_messages)
        return;
    const BurstTable table = tabulate<Bursts>(
        trace, [&](ThreadId id, BurstTable &part) { find_bursts(inquiry, id, part); });
    for (const auto &[place, by_rank] : table) {
        Bursts all;
        for (const auto &[rank, bursts] : by_rank)
            all.merge(bursts);
        if (all.messages >= fewest_messages && inquiry.matters(all.tally.steady_s(), least_share))
            findings.push_back(describe(trace, place, by_rank, all));
    }
}

} // namespace tlog
