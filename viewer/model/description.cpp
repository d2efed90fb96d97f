#include "viewer/model/description.h"

#include "analysis/model/lookup.h"
#include "analysis/wording/wording.h"

#include <algorithm>

namespace tlog::view
{
namespace
{

using Facts = std::vector<Description::Fact>;
using std::to_string;

constexpr std::size_t most_operations = 12;

std::string length(double nanos)
{
    return wording::duration(nanos / 1e9);
}

std::string rank_name(RankId rank)
{
    return rank == no_rank ? "any rank" : "rank " + to_string(rank);
}

const char *reason_of(WaitKind kind)
{
    static constexpr const char *reasons[wait_kind_count] = {
        "which arrived last",
        "the root, which came late",
        "which arrived last",
        "the last of the lower ranks",
        "the last of its neighbours",
        "which sent late",
        "which received late",
        "which received late (inferred)",
        "which stayed outside MPI, so nothing moved (inferred)"};
    return reasons[static_cast<std::size_t>(kind)];
}

void add_waits(const Trace &trace, CallRef call, Facts &facts)
{
    const Thread &thread = trace.threads[call.thread];
    const auto waits = waits_of(thread, call.call);
    if (!waits.empty())
        facts.push_back({"Waiting", length(waiting_in(thread, call.call))});
    for (const Wait &wait : waits)
        facts.push_back({"Waited for",
                         rank_name(trace.threads[wait.cause].rank) + ", " + reason_of(wait.kind),
                         Item::of(cause_call(trace, wait))});
}

Description::Fact message_fact(const Trace &trace, OperationRef ref)
{
    const Operation &operation = operation_of(trace, ref);
    const bool sends = operation.kind == OperationKind::send;
    const bool size_known = sends || operation.end != none;
    std::string text = size_known ? wording::size(operation.bytes) + " " : "";
    text += (sends ? "to " : "from ") + rank_name(operation.peer);
    text += operation.tag == any_tag ? ", any tag" : ", tag " + to_string(operation.tag);
    if (operation.has(operation_cancelled))
        text += ", cancelled";
    else if (operation.has(operation_unmatched))
        text += ", unmatched";
    const auto arrow = index::arrow_of(trace, ref);
    return {sends ? "Send" : "Receive", text,
            arrow ? Item::of(sends ? arrow->receive : arrow->send) : Item{}};
}

void add_collective(const Trace &trace, OperationRef ref, Facts &facts)
{
    const Operation &operation = operation_of(trace, ref);
    const CollectiveDetail &detail = trace.ranks[ref.rank].collective_details[operation.tag];
    std::string text = wording::communicator(trace, operation.comm);
    if (operation.peer != no_rank)
        text += ", root " + to_string(operation.peer);
    facts.push_back({"Collective", text});
    if (operation.bytes > 0)
        facts.push_back({"Bytes", wording::size(detail.sent) + " sent, " +
                                      wording::size(detail.received) + " received"});
    if (operation.match == none)
        return;
    const Collective &collective = trace.collectives[operation.match];
    if (!collective.complete)
        facts.push_back({"Members", "not all of them are in the trace"});
    if (collective.last != none && collective.complete) {
        const OperationRef last = member_of(trace, collective, collective.last);
        facts.push_back({"Came last", rank_name(last.rank) + " of " + to_string(collective.size),
                         Item::of(start_of(trace.ranks[last.rank], operation_of(trace, last)))});
    }
}

void add_operation(const Trace &trace, OperationRef ref, Facts &facts)
{
    const Operation &operation = operation_of(trace, ref);
    const std::string size = wording::size(operation.bytes);
    const std::string peer = rank_name(operation.peer);
    switch (operation.kind) {
    case OperationKind::send:
    case OperationKind::receive:
        return facts.push_back(message_fact(trace, ref));
    case OperationKind::collective:
        return add_collective(trace, ref, facts);
    case OperationKind::put:
        return facts.push_back({"Put", size + " to " + peer});
    case OperationKind::get:
        return facts.push_back({"Get", size + " from " + peer});
    case OperationKind::atomic:
        return facts.push_back({"Atomic", size + " at " + peer});
    case OperationKind::read:
        return facts.push_back({"Read", size});
    case OperationKind::write:
        return facts.push_back({"Write", size});
    }
}

void add_call(const Run &run, CallRef call, Facts &facts)
{
    const Trace &trace = run.trace;
    if (const Polls *polls = polls_of(trace.threads[call.thread], call.call))
        facts.push_back({"Failed polls", wording::number(polls->count) + ", with " +
                                             length(polls->inside) + " inside MPI"});
    if ((trace.threads[call.thread].calls.flags[call.call] & call_unfinished) != 0)
        for (const Position &position : run.whole.positions)
            if (position.thread == call.thread && !position.needs.empty())
                facts.push_back({"Needs", describe_needs(position)});
    add_waits(trace, call, facts);

    const auto operations = operations_of(trace, call, most_operations + 1);
    for (std::size_t n = 0; n < std::min(operations.size(), most_operations); ++n)
        add_operation(trace, operations[n], facts);
    if (operations.size() > most_operations)
        facts.push_back({"", "and more"});
    if (operations.empty())
        return;
    const Rank &rank = trace.ranks[operations.front().rank];
    const Operation &first = operation_of(trace, operations.front());
    const bool starts_here = start_of(rank, first) == call;
    if (const CallRef other = starts_here ? end_of(rank, first) : start_of(rank, first);
        other && other != call)
        facts.push_back({starts_here ? "Completed by" : "Started by",
                         wording::call(trace, place_of(trace, other)), Item::of(other)});
}

void add_band(const Trace &trace, const index::Band &band, ThreadId thread, Facts &facts)
{
    const bool known = band.source != ReferenceSource::none;
    const std::string most = length(band.hidden_max);
    facts.push_back(
        {"Hidden", known ? length(band.hidden) + ", at most " + most : "unknown, at most " + most});
    facts.push_back({"Exposed", length(band.exposed)});
    facts.push_back({"Window", length(band.window) + ", of which " +
                                   length(band.window - band.hidden_max) + " unused"});
    facts.push_back({"Reference", known ? length(band.reference) + " (" + name_of(band.source) + ")"
                                        : "unknown"});
    const CallRef end{thread, band.call};
    facts.push_back({"Completed by", wording::call(trace, place_of(trace, end)), Item::of(end)});
}

} // namespace

std::vector<OperationRef> operations_of(const Trace &trace, CallRef call, std::size_t most)
{
    const RankId rank = trace.threads[call.thread].rank;
    const OperationRange started = started_by(trace, call);
    std::vector<OperationRef> found;
    for (OperationId id = started.begin; id < started.end && found.size() < most; ++id)
        found.push_back({rank, id});
    for (const OperationId id : completed_by(trace, call))
        if ((id < started.begin || id >= started.end) && found.size() < most)
            found.push_back({rank, id});
    return found;
}

Description describe(const Run &run, Item item)
{
    const Trace &trace = run.trace;
    const Thread &thread = trace.threads[item.thread];
    Description result;
    result.title = item.kind == Item::Kind::exchange ? "Exchange" : index::name_of(trace, item);
    result.title += " on " + rank_name(thread.rank);
    if (trace.ranks[thread.rank].thread_count > 1)
        result.title += ", thread " + to_string(thread.number);

    Facts &facts = result.facts;
    const auto add_duration = [&](bool unfinished) {
        const std::string time = length(run.time_of(item).length());
        facts.push_back(
            {"Duration", unfinished ? "at least " + time +
                                          (trace.state == RunState::running ? ": in progress"
                                                                            : ": it never ended")
                                    : time});
    };
    std::int32_t argument = 0;
    if (item.kind == Item::Kind::call) {
        result.place = place_of(trace, item.call());
        add_duration((thread.calls.flags[item.id] & call_unfinished) != 0);
        add_call(run, item.call(), facts);
    } else if (item.kind == Item::Kind::exchange) {
        const index::Band band = run.bands(item.thread)->at(item.id);
        result.place = thread.calls.place[band.call];
        add_duration(false);
        add_band(trace, band, item.thread, facts);
    } else if (item.kind == Item::Kind::region) {
        add_duration(thread.regions[item.id].unfinished);
        argument = thread.regions[item.id].argument;
    } else if (item.kind == Item::Kind::computing) {
        add_duration(false);
    } else {
        argument = thread.marks[item.id].argument;
    }
    if (argument != 0)
        facts.push_back({"Argument", to_string(argument)});
    return result;
}

} // namespace tlog::view
