#include "viewer/model/description.h"

#include "analysis/index/stretch.h"
#include "analysis/model/lookup.h"
#include "analysis/model/outages.h"
#include "analysis/wording/wording.h"

#include <fmt/core.h>

#include <algorithm>

namespace tlog::view
{
namespace
{

using Facts = std::vector<Description::Fact>;
using std::to_string;

constexpr std::size_t most_operations = 12;
constexpr std::size_t most_functions = 6;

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
    const Interval time{enter_of(trace, call), leave_of(trace, call)};
    if (const Time lost = lost_in(trace.threads[call.thread], time).preempted_in_mpi; lost > 0)
        facts.push_back({"Preempted", length(lost) + " of the call"});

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

std::string conclusion_of(const index::Band &band)
{
    if (!band.has_window)
        return "There was next to no work between start and wait, so nothing could be hidden.";
    if (band.source == ReferenceSource::none)
        return "Without its cost alone, it is unknown how much moved during the work.";
    const std::string costs = fmt::format("It costs {} alone, and {} in MPI here, so ",
                                          length(band.reference), length(band.inside));
    if (band.hidden > 0)
        return costs + "at least " + length(band.hidden) + " moved during the work.";
    return costs + (band.hidden_max > 0 ? "nothing is known to have moved during the work."
                                        : "the work hid nothing.");
}

void add_band(const Run &run, Item item, Facts &facts)
{
    const index::Band band = run.bands(item.thread)->at(item.id);
    std::array<Time, index::band_categories> times{};
    for (const auto &[part, time] : band.pieces(run.time_of(item).length()))
        times[part] += time;
    for (index::Category part = 1; part < index::band_categories; ++part)
        if (times[part] > 0)
            facts.push_back({words_for(static_cast<index::BandPart>(part)).name,
                             length(times[part]),
                             {},
                             true});
    static constexpr const char *origins[reference_source_count] = {
        ", measured at the end of the run", ", from like exchanges in the trace",
        ", by the network's model", ""};
    facts.push_back(
        {"Alone", (band.source == ReferenceSource::none ? "unknown" : length(band.reference)) +
                      origins[static_cast<std::size_t>(band.source)]});
    facts.push_back({"", conclusion_of(band)});
    const CallRef end{item.thread, band.call};
    facts.push_back(
        {"Completed by", wording::call(run.trace, place_of(run.trace, end)), Item::of(end)});
}

std::string share_of(Time part, Time whole)
{
    return length(part) + " (" +
           wording::percent(static_cast<double>(part) / static_cast<double>(whole)) + ")";
}

void add_stretch_parts(const Run &run, const index::StretchParts &parts, Time whole, Facts &facts)
{
    const CodeMap &map = *run.whole.code.map;
    const auto add = [&](const std::string &name, Time time, CodeChoice code = {}) {
        if (time > 0)
            facts.push_back({name, share_of(time, whole), {}, true, code});
    };
    Time rest = 0;
    for (std::size_t n = 0; n < parts.functions.size(); ++n) {
        const RoutineId routine = map.frames()[parts.functions[n].frame].routine;
        if (n < most_functions)
            add(map.routines()[routine].label, parts.functions[n].time, {routine});
        else
            rest += parts.functions[n].time;
    }
    add(map.is_exact() ? "Other regions" : "Other functions", rest);
    add("Preempted", parts.preempted);
    add("Blocked", parts.blocked);
    for (const auto &[state, name] : {std::pair{State::idle, "Idle"},
                                      {State::polling, "Polling"},
                                      {State::waiting, "Waiting between polls"},
                                      {State::paused, "Paused"},
                                      {State::tracer, "Tracer"},
                                      {State::outside, "Before MPI_Init or after MPI_Finalize"}})
        add(name, parts.other_states[static_cast<std::size_t>(state)]);
    if (map.source() != CodeSource::nothing)
        add(map.is_exact() ? "In no region" : "Not sampled", parts.unknown);
    else if (parts.unknown < whole)
        add("Running", parts.unknown);
}

void add_samples(const index::StretchParts &parts, Facts &facts)
{
    std::string text = parts.own_samples > 0 ? wording::number(parts.own_samples) +
                                                   " of its own, each reaching halfway to the next"
                                             : "";
    if (parts.like_samples > 0)
        text += (text.empty() ? "" : ", and ") + wording::number(parts.like_samples) +
                " of like stretches between the same calls";
    if (!text.empty())
        facts.push_back({"Samples", text});
}

void add_stretch(const Run &run, Item item, Description &description)
{
    const Trace &trace = run.trace;
    Facts &facts = description.facts;
    const Interval time = run.time_of(item);
    const index::StretchParts parts = index::parts_of(run, item.thread, time);
    add_stretch_parts(run, parts, time.length(), facts);
    add_samples(parts, facts);
    if (!parts.functions.empty())
        description.frame = parts.functions.front().frame;
    for (const auto &[label, id] : {std::pair{"After", item.id - 1}, {"Before", item.id}})
        if (const CallRef call{item.thread, id}; id < trace.threads[item.thread].calls.size())
            facts.push_back({label, wording::call(trace, place_of(trace, call)), Item::of(call)});
    if (const CallRef waiter = index::longest_waiter(trace, item.thread, time))
        facts.push_back({"First to wait",
                         rank_name(trace.threads[waiter.thread].rank) + ", in " +
                             function_of(trace, place_of(trace, waiter)).name,
                         Item::of(waiter)});
}

void add_function(const Run &run, Item item, Description &description)
{
    const auto [node, share] = run.stack(item.thread, item.depth)->leader_of(item.id);
    const Frame &frame = run.trace.frames[node];
    const Time period = run.code_of_threads[item.thread].period;
    Facts &facts = description.facts;
    facts.push_back({"Duration", "about " + length(run.time_of(item).length()) +
                                     "; there is a sample every " + length(period)});
    if (share < 1)
        facts.push_back({"Share", wording::percent(share) + " of the samples of like stretches"});
    if (frame.caller != none) {
        const RoutineId caller = run.trace.frames[frame.caller].routine;
        facts.push_back(
            {"Called by", run.trace.routines[caller].label, {}, false, {caller, frame.caller}});
    }
    if (const std::string &module = run.trace.routines[frame.routine].module; !module.empty())
        facts.push_back({"In", module});
    description.frame = node;
}

std::string title_of(const Run &run, Item item)
{
    if (item.kind == Item::Kind::function)
        return run.trace.routines[run.code_of(item).routine].label;
    return std::string(item.kind == Item::Kind::exchange ? "Exchange"
                                                         : index::name_of(run.trace, item));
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

PartWords words_for(index::BandPart part)
{
    static constexpr PartWords words[index::band_categories - 1] = {
        {"In MPI, own calls", "The calls that start and complete the exchange, without waiting"},
        {"In MPI, other", "Waiting, and other MPI calls, while the exchange was under way"},
        {"Hidden",
         "The data moved during this much of the work: the cost alone, less the time in MPI"},
        {"Perhaps hidden",
         "This much more was hidden, unless the data moved during the other time in MPI. Without "
         "a cost alone, it is the whole window."},
        {"Unused window", "Work between start and wait that hid nothing"},
        {"Not under way",
         "Before this rank and its peers had all started the exchange, and the work that counts "
         "for other open exchanges"}};
    return words[part - 1];
}

Description describe(const Run &run, Item item)
{
    const Trace &trace = run.trace;
    const Thread &thread = trace.threads[item.thread];
    Description result;
    result.title = title_of(run, item);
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
        result.place = thread.calls.place[run.bands(item.thread)->at(item.id).call];
        add_duration(false);
        add_band(run, item, facts);
    } else if (item.kind == Item::Kind::region) {
        add_duration(thread.regions[item.id].unfinished);
        argument = thread.regions[item.id].argument;
    } else if (item.kind == Item::Kind::computing) {
        add_duration(false);
        add_stretch(run, item, result);
    } else if (item.kind == Item::Kind::function) {
        add_function(run, item, result);
    } else {
        argument = thread.marks[item.id].argument;
    }
    if (argument != 0)
        facts.push_back({"Argument", to_string(argument)});
    return result;
}

} // namespace tlog::view
