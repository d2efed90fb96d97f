#include "analysis/replay/write_events.h"

#include <algorithm>

namespace tlog
{
namespace
{

// Regions, marks and interludes, in the order in which they nest.
struct Aside {
    enum Kind : std::uint8_t { leave, resume, enter, pause, mark };

    Time time; // recorded
    Kind kind;
    std::uint32_t id;
};

Scratch<Aside> asides_of(const Trace &trace, const Thread &thread)
{
    Column<Region> regions = thread.regions;
    Scratch<Aside> asides;
    for (const Interlude &interlude : thread.interludes) {
        if (interlude.state == State::paused && thread.number == 0) {
            asides.push_back({interlude.begin, Aside::pause, 0});
            asides.push_back({interlude.end, Aside::resume, 0});
        } else if (interlude.state != State::paused && interlude.begin >= thread.span.begin &&
                   interlude.end <= thread.span.end) {
            regions.push_back(
                {interlude.begin, interlude.end,
                 added_function(trace, interlude.state == State::idle ? AddedRegion::idle
                                                                      : AddedRegion::tracer),
                 0, 0, false});
        }
    }
    std::ranges::stable_sort(regions, {}, &Region::begin);
    Column<Region> open;
    const auto close_until = [&](Time time) {
        for (; !open.empty() && open.back().end <= time; open.pop_back())
            asides.push_back({open.back().end, Aside::leave, open.back().function});
    };
    for (Region region : regions) {
        close_until(region.begin);
        region.end = std::min(region.end, open.empty() ? forever : open.back().end);
        asides.push_back({region.begin, Aside::enter, region.function});
        open.push_back(region);
    }
    close_until(forever);
    for (const Mark &mark : thread.marks)
        asides.push_back({mark.time, Aside::mark, mark.name});
    std::ranges::stable_sort(asides, {}, &Aside::time);
    return asides;
}

class EventWriter
{
public:
    EventWriter(const Trace &trace, const Replay &replay, const MemberIndex &members, ThreadId id,
                NewDefinitions &ids, struct events &file)
        : trace_(trace), replay_(replay), members_(members), id_(id), thread_(trace.threads[id]),
          rank_(trace.ranks[thread_.rank]), ids_(ids), file_(file),
          asides_(asides_of(trace, thread_))
    {
    }

    void run()
    {
        const Track &track = replay_.tracks[id_];
        const auto reached = static_cast<CallId>(track.times.size() / 2);
        auto late = track.late_waits.begin();
        for (CallId call = 0; call <= reached; ++call) {
            const bool waits = late != track.late_waits.end() && late->before == call;
            const Time next = call < reached ? track.times[entry_moment(call)] : forever;
            write_asides(call < thread_.calls.size() ? thread_.calls.enter[call] : forever,
                         waits ? late->when.begin : next);
            if (waits)
                write_late_wait(*late++);
            if (call < reached)
                write_call(call, late != track.late_waits.end() && late->first <= call);
        }
        for (; !open_.empty(); open_.pop_back())
            leave(open_.back());
    }

private:
    void write(event_kind kind, auto... fields)
    {
        const std::uint64_t values[MOST_FIELDS] = {static_cast<std::uint64_t>(fields)...};
        event_record(event(), kind, values);
    }

    // The event that is being written, which its first attribute or its record begins.
    struct events *event()
    {
        if (!file_.attributes)
            event_at(&file_, now_);
        return &file_;
    }

    void move_to(Time time) { now_ = std::max(now_, time - trace_.span.begin); }
    void with(attribute name, std::uint64_t value) { event_attribute(event(), name, value); }
    void enter(FunctionId function) { write(EVENT_ENTER, ids_.region(function)); }
    void leave(FunctionId function) { write(EVENT_LEAVE, ids_.region(function)); }

    std::uint32_t on(CommId comm, definition_kind kind = DEFINE_COMM)
    {
        return ids_.on_comm(kind, comm, thread_.rank);
    }

    void with_envelope(CommId comm, RankId peer, std::int32_t tag)
    {
        with(ATTRIBUTE_COMM, on(comm));
        with(ATTRIBUTE_PEER, relative(comm, peer));
        with(ATTRIBUTE_TAG, static_cast<std::uint32_t>(tag));
    }

    std::uint32_t relative(CommId comm, RankId rank) const
    {
        if (rank == no_rank)
            return OTF2_COLLECTIVE_ROOT_NONE;
        return trace_.communicators[comm].is_self ? 0 : members_.of(comm, rank);
    }

    // Those up to a recorded time, and none later than `latest` in the new run.
    void write_asides(Time until, Time latest)
    {
        for (; aside_ < asides_.size() && asides_[aside_].time <= until; ++aside_) {
            const Aside &aside = asides_[aside_];
            move_to(std::min(latest, replay_.time_of(trace_, id_, aside.time)));
            if (aside.kind == Aside::enter) {
                enter(open_.emplace_back(aside.id));
            } else if (aside.kind == Aside::leave) {
                leave(aside.id);
                open_.pop_back();
            } else if (aside.kind == Aside::mark && aside.id != none) {
                write(EVENT_PARAMETER_STRING, PARAMETER_MARK, ids_.text(aside.id));
            } else if (aside.kind != Aside::mark) {
                event_switch(&file_, now_, aside.kind == Aside::resume);
            }
        }
    }

    // Only whole regions fit inside a call; any other edge moves to the call's end.
    void write_asides_within(Time end)
    {
        while (aside_ + 1 < asides_.size() && asides_[aside_].kind == Aside::enter &&
               asides_[aside_ + 1].kind == Aside::leave && asides_[aside_ + 1].time <= end &&
               asides_[aside_].time < end) {
            for (const bool enters : {true, false}) {
                move_to(replay_.time_of(trace_, id_, asides_[aside_].time));
                write(enters ? EVENT_ENTER : EVENT_LEAVE, ids_.region(asides_[aside_++].id));
            }
        }
    }

    void with_site(CallId call)
    {
        const Place &place = trace_.places[thread_.calls.place[call]];
        if (place.site != none)
            with(ATTRIBUTE_SITE, ids_.site(place.site));
        if (place.call_path != none)
            with(ATTRIBUTE_CALL_PATH, ids_.text(place.call_path));
    }

    // An overlapped call only starts its operations.
    void write_call(CallId call, bool is_overlapped)
    {
        const Column<Time> &times = replay_.tracks[id_].times;
        const FunctionId function = trace_.places[thread_.calls.place[call]].function;
        const bool is_recorded = trace_.functions[function].role != Role::unrecorded;
        move_to(times[entry_moment(call)]);
        if (is_recorded) {
            with_site(call);
            enter(function);
        }
        for (; started_ < thread_.end_operation && rank_.operations[started_].start == call;
             ++started_)
            write_start(started_, is_overlapped);
        write_asides_within(thread_.calls.leave[call]);
        move_to(times[exit_moment(call)]);
        if (!is_overlapped)
            write_ends(call, false);
        if (!is_recorded)
            return;
        with_outcome(call, times[exit_moment(call)] - times[entry_moment(call)]);
        leave(function);
    }

    void with_outcome(CallId call, Time length)
    {
        if (const Polls *polls = polls_of(thread_, call)) {
            const double recorded = seconds(thread_.calls.leave[call] - thread_.calls.enter[call]);
            const double share = recorded > 0 ? seconds(polls->inside) / recorded : 0;
            with(ATTRIBUTE_FAILED, 1);
            with(ATTRIBUTE_POLLS, polls->count);
            with(ATTRIBUTE_INSIDE, static_cast<std::uint64_t>(share * static_cast<double>(length)));
        }
        const auto probe = std::ranges::lower_bound(thread_.probes, call, {}, &Probe::call);
        if (probe != thread_.probes.end() && probe->call == call && probe->comm != none)
            with_envelope(probe->comm, probe->peer, probe->tag);
    }

    void write_late_wait(const LateWait &wait)
    {
        const FunctionId region = added_function(trace_, AddedRegion::wait);
        move_to(wait.when.begin);
        with_site(wait.first);
        enter(region);
        move_to(wait.when.end);
        write_ends(wait.before - 1, true);
        leave(region);
    }

    // Half of a message would shift the matching of all that follow it.
    static bool is_left_out(const Operation &operation)
    {
        return operation.kind < OperationKind::read &&
               (operation.comm == none || (operation.is_message() && operation.match == none));
    }

    void write_start(OperationId id, bool is_overlapped)
    {
        const Operation &op = rank_.operations[id];
        if (is_left_out(op))
            return;
        const bool is_request = op.has(operation_request) || is_overlapped;
        const std::uint32_t peer = op.comm == none ? 0 : relative(op.comm, op.peer);
        if (op.kind == OperationKind::send && is_request) {
            write(EVENT_ISEND, peer, on(op.comm), op.tag, op.bytes, id);
        } else if (op.kind == OperationKind::send) {
            write(EVENT_SEND, peer, on(op.comm), op.tag, op.bytes);
        } else if (op.kind == OperationKind::receive && is_request) {
            with_envelope(op.comm, op.peer, op.tag);
            write(EVENT_IRECV_REQUEST, id);
        } else if (op.collective == CollectiveKind::fence) {
            write(EVENT_RMA_COLLECTIVE_BEGIN);
        } else if (op.kind == OperationKind::collective) {
            write_collective(is_request ? PARAMETER_COLLECTIVE_REQUEST : PARAMETER_COLLECTIVE_BEGIN,
                             id, peer, is_request);
        } else if (op.kind == OperationKind::put || op.kind == OperationKind::get) {
            write(op.kind == OperationKind::put ? EVENT_RMA_PUT : EVENT_RMA_GET,
                  on(op.comm, DEFINE_WINDOW), peer, op.bytes, id);
        } else if (op.kind == OperationKind::atomic) {
            write(EVENT_RMA_ATOMIC, on(op.comm, DEFINE_WINDOW), peer,
                  OTF2_RMA_ATOMIC_TYPE_ACCUMULATE, op.bytes, 0, id);
        } else if (op.kind >= OperationKind::read) {
            write(EVENT_IO_BEGIN, on(none, DEFINE_FILE),
                  op.kind == OperationKind::read ? OTF2_IO_OPERATION_MODE_READ
                                                 : OTF2_IO_OPERATION_MODE_WRITE,
                  OTF2_IO_OPERATION_FLAG_NONE, op.bytes, id);
            if (is_request)
                write(EVENT_IO_ISSUED, on(none, DEFINE_FILE), id);
        }
    }

    void write_ends(CallId last_call, bool is_overlapped)
    {
        for (; ended_ < thread_.completions.size(); ++ended_) {
            const OperationId id = thread_.completions[ended_];
            const Operation &op = rank_.operations[id];
            if (op.end > last_call)
                break;
            if (!is_left_out(op))
                write_end(id, op, op.has(operation_request) || is_overlapped);
        }
    }

    void write_end(OperationId id, const Operation &op, bool is_request)
    {
        const std::uint32_t peer = op.comm == none ? 0 : relative(op.comm, op.peer);
        if (op.has(operation_released) && op.is_message()) {
            with(ATTRIBUTE_RELEASED, 1);
            write(op.kind == OperationKind::send ? EVENT_ISEND_COMPLETE : EVENT_REQUEST_CANCELLED,
                  id);
        } else if (op.kind == OperationKind::send && is_request) {
            write(EVENT_ISEND_COMPLETE, id);
        } else if (op.kind == OperationKind::receive && is_request) {
            write(EVENT_IRECV, peer, on(op.comm), op.tag, op.bytes, id);
        } else if (op.kind == OperationKind::receive) {
            write(EVENT_RECV, peer, on(op.comm), op.tag, op.bytes);
        } else if (op.collective == CollectiveKind::fence) {
            write(EVENT_RMA_COLLECTIVE_END, OTF2_COLLECTIVE_OP_BARRIER, OTF2_RMA_SYNC_LEVEL_PROCESS,
                  on(op.comm, DEFINE_WINDOW), OTF2_COLLECTIVE_ROOT_NONE, 0, 0);
        } else if (op.kind == OperationKind::collective) {
            write_collective(is_request ? PARAMETER_COLLECTIVE_COMPLETE : PARAMETER_COLLECTIVE_END,
                             id, peer, is_request);
        } else if (op.kind >= OperationKind::read) {
            write(EVENT_IO_COMPLETE, on(none, DEFINE_FILE), op.bytes, id);
        }
    }

    void write_collective(parameter step, OperationId id, std::uint32_t root, bool is_request)
    {
        const Operation &op = rank_.operations[id];
        const CollectiveDetail &detail = rank_.collective_details[op.tag];
        std::string list;
        if (op.has(operation_neighborhood)) {
            for (const RankId neighbor : in_neighbors_of(rank_, op))
                list += (list.empty() ? "" : ",") + std::to_string(relative(op.comm, neighbor));
        }
        const OTF2_CollectiveOp kind = op.collective == CollectiveKind::unknown
                                           ? OTF2_UNDEFINED_UINT8
                                           : static_cast<OTF2_CollectiveOp>(op.collective);
        event_collective(event(), step,
                         {.sent = detail.sent,
                          .received = detail.received,
                          .request = is_request ? std::uint64_t{id} : 0,
                          .comm = on(op.comm),
                          .root = root,
                          .neighbors = op.has(operation_neighborhood) ? ids_.string(list) : NO_ID,
                          .operation = kind,
                          .is_neighborhood = op.has(operation_neighborhood)});
    }

    const Trace &trace_;
    const Replay &replay_;
    const MemberIndex &members_;
    ThreadId id_;
    const Thread &thread_;
    const Rank &rank_;
    NewDefinitions &ids_;
    struct events &file_;
    Scratch<Aside> asides_;
    std::vector<FunctionId> open_;
    std::size_t aside_ = 0;
    OperationId started_ = thread_.first_operation;
    std::size_t ended_ = 0;
    Time now_ = 0;
};

} // namespace

void write_events(const Trace &trace, const Replay &replay, const MemberIndex &members,
                  ThreadId thread, NewDefinitions &ids, struct events &file)
{
    EventWriter(trace, replay, members, thread, ids, file).run();
}

} // namespace tlog
