#include "analysis/replay/write_events.h"

#include "libtrace/convert/attributes.h"

#include <algorithm>
#include <memory>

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

std::vector<Aside> asides_of(const Trace &trace, const Thread &thread)
{
    std::vector<Region> regions = thread.regions;
    std::vector<Aside> asides;
    const auto added = [&](AddedRegion region) {
        return FunctionId(trace.functions.size() + static_cast<std::size_t>(region));
    };
    for (const Interlude &interlude : thread.interludes) {
        if (interlude.state == State::paused && thread.number == 0)
            asides.insert(asides.end(),
                          {{interlude.begin, Aside::pause, 0}, {interlude.end, Aside::resume, 0}});
        else if (interlude.state != State::paused && interlude.begin >= thread.span.begin &&
                 interlude.end <= thread.span.end)
            regions.push_back(
                {interlude.begin, interlude.end,
                 added(interlude.state == State::idle ? AddedRegion::idle : AddedRegion::tracer), 0,
                 0, false});
    }
    std::ranges::stable_sort(regions, {}, &Region::begin);
    std::vector<Region> open;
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
                const InternString &intern, OTF2_EvtWriter *writer)
        : trace_(trace), replay_(replay), members_(members), id_(id), thread_(trace.threads[id]),
          rank_(trace.ranks[thread_.rank]), intern_(intern), writer_(writer),
          asides_(asides_of(trace, thread_))
    {
    }

    Time run()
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
            write(OTF2_EvtWriter_Leave, open_.back());
        return now_;
    }

private:
    template <class Write, class... Arguments>
    void write(Write function, Arguments... arguments)
    {
        check_writing(
            function(writer_, list_.get(), static_cast<OTF2_TimeStamp>(now_), arguments...));
    }

    void move_to(Time time) { now_ = std::max(now_, time - trace_.span.begin); }

    void with(attribute name, OTF2_AttributeValue value)
    {
        check_writing(
            OTF2_AttributeList_AddAttribute(list_.get(), name, attributes[name].type, value));
    }

    void with_envelope(CommId comm, RankId peer, std::int32_t tag)
    {
        with(ATTRIBUTE_COMM, {.commRef = comm});
        with(ATTRIBUTE_PEER, {.int32 = static_cast<std::int32_t>(relative(comm, peer))});
        with(ATTRIBUTE_TAG, {.int32 = tag});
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
                write(OTF2_EvtWriter_Enter, open_.emplace_back(aside.id));
            } else if (aside.kind == Aside::leave) {
                write(OTF2_EvtWriter_Leave, aside.id);
                open_.pop_back();
            } else if (aside.kind == Aside::mark && aside.id != none) {
                write(OTF2_EvtWriter_ParameterString, PARAMETER_MARK, aside.id);
            } else if (aside.kind != Aside::mark) {
                write(OTF2_EvtWriter_MeasurementOnOff,
                      aside.kind == Aside::pause ? OTF2_MEASUREMENT_OFF : OTF2_MEASUREMENT_ON);
            }
        }
    }

    // Only whole regions fit inside a call; any other edge moves to the call's end.
    void write_asides_within(Time leave)
    {
        while (aside_ + 1 < asides_.size() && asides_[aside_].kind == Aside::enter &&
               asides_[aside_ + 1].kind == Aside::leave && asides_[aside_ + 1].time <= leave &&
               asides_[aside_].time < leave) {
            for (const bool enters : {true, false}) {
                move_to(replay_.time_of(trace_, id_, asides_[aside_].time));
                write(enters ? OTF2_EvtWriter_Enter : OTF2_EvtWriter_Leave, asides_[aside_++].id);
            }
        }
    }

    void with_site(CallId call)
    {
        const Place &place = trace_.places[thread_.calls.place[call]];
        if (place.site != none)
            with(ATTRIBUTE_SITE, {.sourceCodeLocationRef = place.site});
        if (place.call_path != none)
            with(ATTRIBUTE_CALL_PATH, {.stringRef = place.call_path});
    }

    // An overlapped call only starts its operations.
    void write_call(CallId call, bool is_overlapped)
    {
        const std::vector<Time> &times = replay_.tracks[id_].times;
        const FunctionId function = trace_.places[thread_.calls.place[call]].function;
        const bool is_recorded = trace_.functions[function].role != Role::unrecorded;
        move_to(times[entry_moment(call)]);
        if (is_recorded) {
            with_site(call);
            write(OTF2_EvtWriter_Enter, function);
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
        write(OTF2_EvtWriter_Leave, function);
    }

    void with_outcome(CallId call, Time length)
    {
        if (const Polls *polls = polls_of(thread_, call)) {
            const double recorded = seconds(thread_.calls.leave[call] - thread_.calls.enter[call]);
            const double share = recorded > 0 ? seconds(polls->inside) / recorded : 0;
            with(ATTRIBUTE_FAILED, {.uint8 = 1});
            with(ATTRIBUTE_POLLS, {.uint64 = polls->count});
            with(ATTRIBUTE_INSIDE,
                 {.uint64 = static_cast<std::uint64_t>(share * static_cast<double>(length))});
        }
        const auto probe = std::ranges::lower_bound(thread_.probes, call, {}, &Probe::call);
        if (probe != thread_.probes.end() && probe->call == call && probe->comm != none)
            with_envelope(probe->comm, probe->peer, probe->tag);
    }

    void write_late_wait(const LateWait &wait)
    {
        const auto region = static_cast<OTF2_RegionRef>(trace_.functions.size());
        move_to(wait.when.begin);
        with_site(wait.first);
        write(OTF2_EvtWriter_Enter, region);
        move_to(wait.when.end);
        write_ends(wait.before - 1, true);
        write(OTF2_EvtWriter_Leave, region);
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
            write(OTF2_EvtWriter_MpiIsend, peer, op.comm, op.tag, op.bytes, id);
        } else if (op.kind == OperationKind::send) {
            write(OTF2_EvtWriter_MpiSend, peer, op.comm, op.tag, op.bytes);
        } else if (op.kind == OperationKind::receive && is_request) {
            with_envelope(op.comm, op.peer, op.tag);
            write(OTF2_EvtWriter_MpiIrecvRequest, id);
        } else if (op.collective == CollectiveKind::fence) {
            write(OTF2_EvtWriter_RmaCollectiveBegin);
        } else if (op.kind == OperationKind::collective && is_request) {
            write(OTF2_EvtWriter_NonBlockingCollectiveRequest, id);
        } else if (op.kind == OperationKind::collective) {
            write(OTF2_EvtWriter_MpiCollectiveBegin);
        } else if (op.kind == OperationKind::put || op.kind == OperationKind::get) {
            write(op.kind == OperationKind::put ? OTF2_EvtWriter_RmaPut : OTF2_EvtWriter_RmaGet,
                  op.comm, peer, op.bytes, id);
        } else if (op.kind == OperationKind::atomic) {
            write(OTF2_EvtWriter_RmaAtomic, op.comm, peer, OTF2_RMA_ATOMIC_TYPE_ACCUMULATE,
                  op.bytes, 0, id);
        } else if (op.kind >= OperationKind::read) {
            write(OTF2_EvtWriter_IoOperationBegin, 0,
                  op.kind == OperationKind::read ? OTF2_IO_OPERATION_MODE_READ
                                                 : OTF2_IO_OPERATION_MODE_WRITE,
                  OTF2_IO_OPERATION_FLAG_NONE, op.bytes, id);
            if (is_request)
                write(OTF2_EvtWriter_IoOperationIssued, 0, id);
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
            with(ATTRIBUTE_RELEASED, {.uint8 = 1});
            write(op.kind == OperationKind::send ? OTF2_EvtWriter_MpiIsendComplete
                                                 : OTF2_EvtWriter_MpiRequestCancelled,
                  id);
        } else if (op.kind == OperationKind::send && is_request) {
            write(OTF2_EvtWriter_MpiIsendComplete, id);
        } else if (op.kind == OperationKind::receive && is_request) {
            write(OTF2_EvtWriter_MpiIrecv, peer, op.comm, op.tag, op.bytes, id);
        } else if (op.kind == OperationKind::receive) {
            write(OTF2_EvtWriter_MpiRecv, peer, op.comm, op.tag, op.bytes);
        } else if (op.collective == CollectiveKind::fence) {
            write(OTF2_EvtWriter_RmaCollectiveEnd, OTF2_COLLECTIVE_OP_BARRIER,
                  OTF2_RMA_SYNC_LEVEL_PROCESS, op.comm, OTF2_COLLECTIVE_ROOT_NONE, 0, 0);
        } else if (op.kind == OperationKind::collective) {
            write_collective_end(id, op, peer, is_request);
        } else if (op.kind >= OperationKind::read) {
            write(OTF2_EvtWriter_IoOperationComplete, 0, op.bytes, id);
        }
    }

    void write_collective_end(OperationId id, const Operation &op, std::uint32_t root,
                              bool is_request)
    {
        const CollectiveDetail &detail = rank_.collective_details[op.tag];
        if (op.has(operation_neighborhood)) {
            std::string list;
            for (const RankId neighbor : detail.in_neighbors)
                list += (list.empty() ? "" : ",") + std::to_string(relative(op.comm, neighbor));
            with(ATTRIBUTE_NEIGHBORS, {.stringRef = intern_(list)});
        }
        const OTF2_CollectiveOp kind = op.collective == CollectiveKind::unknown
                                           ? OTF2_UNDEFINED_UINT8
                                           : static_cast<OTF2_CollectiveOp>(op.collective);
        if (is_request)
            write(OTF2_EvtWriter_NonBlockingCollectiveComplete, kind, op.comm, root, detail.sent,
                  detail.received, id);
        else
            write(OTF2_EvtWriter_MpiCollectiveEnd, kind, op.comm, root, detail.sent,
                  detail.received);
    }

    const Trace &trace_;
    const Replay &replay_;
    const MemberIndex &members_;
    ThreadId id_;
    const Thread &thread_;
    const Rank &rank_;
    const InternString &intern_;
    OTF2_EvtWriter *writer_;
    std::unique_ptr<OTF2_AttributeList, decltype(&OTF2_AttributeList_Delete)> list_{
        OTF2_AttributeList_New(), OTF2_AttributeList_Delete};
    std::vector<Aside> asides_;
    std::vector<OTF2_RegionRef> open_;
    std::size_t aside_ = 0;
    OperationId started_ = thread_.first_operation;
    std::size_t ended_ = 0;
    Time now_ = 0;
};

} // namespace

void check_writing(OTF2_ErrorCode code)
{
    if (code != OTF2_SUCCESS)
        throw TraceError(OTF2_Error_GetDescription(code));
}

Time write_events(const Trace &trace, const Replay &replay, const MemberIndex &members,
                  ThreadId thread, const InternString &intern, OTF2_EvtWriter *writer)
{
    return EventWriter(trace, replay, members, thread, intern, writer).run();
}

} // namespace tlog
