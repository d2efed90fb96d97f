#include "analysis/read/otf2_events.h"

#include <algorithm>
#include <cmath>

namespace tlog
{
namespace
{

using Kind = RecordKind;

// OTF2's interpolation of clock offsets can step back a little; a longer step is damage.
constexpr Time longest_step_back = 1'000'000;

Time time_of(const Otf2Tables &tables, OTF2_TimeStamp tick)
{
    const auto ticks = static_cast<Time>(tick - tables.first_tick);
    if (tables.nanoseconds_per_tick == 1)
        return ticks;
    const double time = static_cast<double>(ticks) * tables.nanoseconds_per_tick;
    return std::abs(time) < static_cast<double>(forever) ? std::llround(time) : forever;
}

CollectiveKind kind_of(OTF2_CollectiveOp operation)
{
    if (operation <= OTF2_COLLECTIVE_OP_DESTROY_HANDLE)
        return static_cast<CollectiveKind>(operation);
    if (operation == OTF2_COLLECTIVE_OP_ALLOCATE ||
        operation == OTF2_COLLECTIVE_OP_CREATE_HANDLE_AND_ALLOCATE)
        return CollectiveKind::create_handle;
    if (operation == OTF2_COLLECTIVE_OP_DEALLOCATE ||
        operation == OTF2_COLLECTIVE_OP_DESTROY_HANDLE_AND_DEALLOCATE)
        return CollectiveKind::destroy_handle;
    return CollectiveKind::unknown;
}

// A record on its way from a callback to the sink.
class Decoded : public Record
{
public:
    Decoded(Kind record_kind, OTF2_TimeStamp tick, void *data, OTF2_AttributeList *attributes)
        : decoder_(*static_cast<EventDecoder *>(data))
    {
        kind = record_kind;
        time = time_of(tables(), tick);
        const std::size_t size = attributes ? OTF2_AttributeList_GetNumberOfElements(attributes)
                                            : decoder_.attributes.size();
        if (size > 0)
            read_attributes(attributes, size);
    }

    const Otf2Tables &tables() const { return decoder_.tables; }

    // Whatever the file says, sums of these do not overflow.
    Time length_of(std::uint64_t nanoseconds) const
    {
        return static_cast<Time>(
            std::min(nanoseconds, static_cast<std::uint64_t>(tables().latest)));
    }

    void set_reading(const CoreReading &values)
    {
        decoder_.reading = values;
        reading = &decoder_.reading;
    }

    void set_envelope(CommId id, std::uint32_t relative_peer)
    {
        comm = id;
        peer = comm == none ? no_rank : world_rank(relative_peer);
        const bool names_no_peer = relative_peer >= OTF2_COLLECTIVE_ROOT_THIS_GROUP;
        if (comm == none || (peer == no_rank && !names_no_peer))
            flags |= record_undefined;
    }

    OTF2_CallbackCode deliver()
    {
        if (time > tables().latest || time < -tables().latest ||
            time < decoder_.last_time - longest_step_back) {
            return OTF2_CALLBACK_INTERRUPT;
        }
        decoder_.last_time = std::max(decoder_.last_time, time);
        try {
            decoder_.sink.take(*this);
        } catch (...) {
            decoder_.failure = std::current_exception();
            return OTF2_CALLBACK_INTERRUPT;
        }
        return OTF2_CALLBACK_SUCCESS;
    }

private:
    RankId world_rank(std::uint32_t relative) const
    {
        const Communicator &communicator = decoder_.trace.communicators[comm];
        const Otf2Tables::Numbering &numbering = tables().numbering[comm];
        if (relative == OTF2_COLLECTIVE_ROOT_SELF || (communicator.is_self && relative == 0))
            return decoder_.rank;
        if (numbering.global)
            return relative < decoder_.trace.ranks.size() ? static_cast<RankId>(relative) : no_rank;
        std::size_t index = relative;
        if (std::ranges::binary_search(numbering.first_group, decoder_.rank))
            index += communicator.first_group;
        return index < communicator.members.size() ? communicator.members[index] : no_rank;
    }

    Attribute attribute_at(OTF2_AttributeList *attributes, std::uint32_t index) const
    {
        if (!attributes)
            return decoder_.attributes[index];
        Attribute found;
        OTF2_AttributeList_GetAttributeByIndex(attributes, index, &found.ref, &found.type,
                                               &found.value);
        return found;
    }

    void read_attributes(OTF2_AttributeList *attributes, std::size_t size)
    {
        std::optional<OTF2_CommRef> comm_ref;
        std::uint32_t relative_peer = OTF2_COLLECTIVE_ROOT_NONE;
        for (std::uint32_t index = 0; index < size; ++index) {
            const auto [ref, type, value] = attribute_at(attributes, index);
            if (type == OTF2_TYPE_SOURCE_CODE_LOCATION) {
                site = tables().sites.get(value.sourceCodeLocationRef, none);
                continue;
            }
            const Key key = tables().attributes.get(ref, Key::foreign);
            if (key == Key::comm)
                comm_ref = value.commRef;
            else if (key == Key::peer && value.int32 >= 0)
                relative_peer = static_cast<std::uint32_t>(value.int32);
            else
                set_attribute(key, value);
        }
        if (comm_ref)
            set_envelope(tables().comms.get(*comm_ref, none), relative_peer);
    }

    void set_attribute(Key key, OTF2_AttributeValue value)
    {
        switch (key) {
        case Key::call_path:
            if (const Otf2Tables::CallPath *path = tables().call_paths.find(value.stringRef)) {
                text = path->text;
                frame = path->frame;
                break;
            }
            [[fallthrough]];
        case Key::neighbors:
        case Key::awaits:
            text = tables().texts.get(value.stringRef, none);
            break;
        case Key::polls:
            count = value.uint64;
            break;
        case Key::inside:
            duration = value.int64;
            break;
        case Key::weight:
            duration = length_of(value.uint64);
            flags |= record_weighed;
            break;
        case Key::tag:
            tag = value.int32;
            break;
        case Key::channel:
            channel = value.uint32;
            break;
        case Key::argument:
            argument = value.int32;
            break;
        case Key::operation:
            collective = kind_of(value.uint8);
            break;
        case Key::failed:
            flags |= value.uint8 ? record_failed : 0;
            break;
        case Key::released:
            flags |= value.uint8 ? record_released : 0;
            break;
        case Key::resumed:
            flags |= value.uint8 ? record_resumed : 0;
            break;
        case Key::unfinished:
            flags |= value.uint8 ? record_unfinished : 0;
            break;
        default:
            break;
        }
    }

    EventDecoder &decoder_;
};

// Gives OTF2 a callback that passes an event's own arguments to `fill`.
template <Kind kind, auto fill, class... Arguments>
OTF2_CallbackCode callback(OTF2_LocationRef /*location*/, OTF2_TimeStamp tick,
                           std::uint64_t /*position*/, void *data, OTF2_AttributeList *attributes,
                           Arguments... arguments)
{
    Decoded record(kind, tick, data, attributes);
    fill(record, arguments...);
    return record.deliver();
}

void nothing(Decoded & /*record*/) {}

void region(Decoded &record, OTF2_RegionRef ref)
{
    record.function = record.tables().functions.get(ref, none);
}

void context_leave(Decoded &record, OTF2_CallingContextRef ref)
{
    const Otf2Tables::Context context = record.tables().contexts.get(ref, {});
    record.function = context.function;
    record.site = context.site;
    record.frame = context.caller;
}

void context_enter(Decoded &record, OTF2_CallingContextRef ref, std::uint32_t /*distance*/)
{
    context_leave(record, ref);
}

void sample(Decoded &record, OTF2_CallingContextRef ref, std::uint32_t /*distance*/,
            OTF2_InterruptGeneratorRef timer)
{
    record.frame = record.tables().contexts.get(ref, {}).frame;
    if (record.frame == none && ref != OTF2_UNDEFINED_CALLING_CONTEXT)
        record.flags |= record_undefined;
    if (const Time *period = record.tables().sample_periods.find(timer);
        period && !(record.flags & record_weighed)) {
        record.duration = *period;
        record.flags |= record_weighed;
    }
}

void metric(Decoded &record, OTF2_MetricRef ref, std::uint8_t count, const OTF2_Type * /*types*/,
            const OTF2_MetricValue *values)
{
    enum Member { window, preempted, blocked, preempted_in_mpi, blocked_in_mpi, members };
    if (ref != record.tables().core_metric || count < members) {
        record.other = "Metric";
        record.flags |= record_metric;
        return;
    }
    const auto value = [&](Member member) { return record.length_of(values[member].unsigned_int); };
    record.kind = Kind::core_reading;
    record.duration = value(window);
    record.set_reading({0, value(preempted) + value(preempted_in_mpi),
                        value(blocked) + value(blocked_in_mpi), value(preempted_in_mpi),
                        value(blocked_in_mpi)});
}

void request(Decoded &record, std::uint64_t id)
{
    record.request = id;
}

void message(Decoded &record, std::uint32_t peer, OTF2_CommRef comm, std::uint32_t tag,
             std::uint64_t bytes)
{
    record.set_envelope(record.tables().comms.get(comm, none), peer);
    record.tag = static_cast<std::int32_t>(tag);
    record.bytes = bytes;
}

void message_request(Decoded &record, std::uint32_t peer, OTF2_CommRef comm, std::uint32_t tag,
                     std::uint64_t bytes, std::uint64_t id)
{
    message(record, peer, comm, tag, bytes);
    record.request = id;
}

void collective(Decoded &record, OTF2_CollectiveOp operation, OTF2_CommRef comm, std::uint32_t root,
                std::uint64_t sent, std::uint64_t received)
{
    record.set_envelope(record.tables().comms.get(comm, none), root);
    record.collective = kind_of(operation);
    record.bytes = sent;
    record.received = received;
}

void collective_request(Decoded &record, OTF2_CollectiveOp operation, OTF2_CommRef comm,
                        std::uint32_t root, std::uint64_t sent, std::uint64_t received,
                        std::uint64_t id)
{
    collective(record, operation, comm, root, sent, received);
    record.request = id;
}

// Other paradigms have windows too, such as for copies to an accelerator.
void one_sided(Decoded &record, OTF2_RmaWinRef window, std::uint32_t peer, std::uint64_t bytes,
               std::uint64_t /*id*/)
{
    const CommId comm = record.tables().windows.get(window, none);
    if (comm == none) {
        record.kind = Kind::other;
        record.other = "Rma";
        return;
    }
    record.set_envelope(comm, peer);
    record.bytes = bytes;
}

void atomic(Decoded &record, OTF2_RmaWinRef window, std::uint32_t peer, OTF2_RmaAtomicType /*type*/,
            std::uint64_t sent, std::uint64_t received, std::uint64_t id)
{
    one_sided(record, window, peer, sent, id);
    record.received = received;
}

void window_collective(Decoded &record, OTF2_CollectiveOp operation, OTF2_RmaSyncLevel /*level*/,
                       OTF2_RmaWinRef window, std::uint32_t /*root*/, std::uint64_t /*sent*/,
                       std::uint64_t /*received*/)
{
    one_sided(record, window, OTF2_COLLECTIVE_ROOT_NONE, 0, 0);
    if (record.tables().windows_share_communicators)
        record.channel = window_channel | window;
    record.collective =
        operation == OTF2_COLLECTIVE_OP_BARRIER ? CollectiveKind::fence : kind_of(operation);
}

void io_request(Decoded &record, OTF2_IoHandleRef /*handle*/, std::uint64_t id)
{
    record.request = id;
}

void io_bytes(Decoded &record, OTF2_IoHandleRef /*handle*/, std::uint64_t bytes, std::uint64_t id)
{
    record.bytes = bytes == OTF2_UNDEFINED_UINT64 ? 0 : bytes;
    record.request = id;
}

void io_begin(Decoded &record, OTF2_IoHandleRef handle, OTF2_IoOperationMode mode,
              OTF2_IoOperationFlag /*flags*/, std::uint64_t bytes, std::uint64_t id)
{
    io_bytes(record, handle, mode == OTF2_IO_OPERATION_MODE_FLUSH ? 0 : bytes, id);
    record.kind = mode == OTF2_IO_OPERATION_MODE_READ ? Kind::read_begin : Kind::write_begin;
}

void io_cancelled(Decoded &record, OTF2_IoHandleRef handle, std::uint64_t id)
{
    io_bytes(record, handle, 0, id);
}

void thread_fork(Decoded &record, OTF2_Paradigm /*model*/, std::uint32_t requested)
{
    record.count = requested;
}

void thread_join(Decoded & /*record*/, OTF2_Paradigm /*model*/) {}

void team(Decoded & /*record*/, OTF2_CommRef /*team*/) {}

void measurement(Decoded &record, OTF2_MeasurementMode mode)
{
    record.kind = mode == OTF2_MEASUREMENT_OFF ? Kind::pause : Kind::resume;
}

void flush(Decoded &record, OTF2_TimeStamp stop)
{
    const Time end = time_of(record.tables(), stop);
    if (record.time >= -record.tables().latest && end > record.time && end < record.tables().latest)
        record.duration = end - record.time;
}

void string_parameter(Decoded &record, OTF2_ParameterRef parameter, OTF2_StringRef value)
{
    record.other = "ParameterString";
    record.text = record.tables().texts.get(value, none);
    if (record.tables().parameters.get(parameter, Key::foreign) == Key::mark)
        record.kind = Kind::mark;
}

void integer_parameter(Decoded &record, OTF2_ParameterRef parameter, std::int64_t value)
{
    record.other = "ParameterInt";
    record.count = static_cast<std::uint64_t>(std::max<std::int64_t>(value, 0));
    switch (record.tables().parameters.get(parameter, Key::foreign)) {
    case Key::skipped_sends:
        record.kind = Kind::skipped_sends;
        break;
    case Key::skipped_receives:
        record.kind = Kind::skipped_receives;
        break;
    case Key::skipped_collectives:
        record.kind = Kind::skipped_collectives;
        break;
    default:
        break;
    }
}

} // namespace

DirectCallbacks direct_callbacks()
{
    return {.enter = callback<Kind::enter, region>,
            .leave = callback<Kind::leave, region>,
            .send = callback<Kind::send, message>,
            .receive = callback<Kind::receive, message>,
            .isend = callback<Kind::send_start, message_request>,
            .isend_complete = callback<Kind::send_complete, request>,
            .irecv_request = callback<Kind::receive_start, request>,
            .irecv = callback<Kind::receive_complete, message_request>,
            .request_test = callback<Kind::request_test, request>,
            .collective_begin = callback<Kind::collective_begin, nothing>,
            .collective_end = callback<Kind::collective_end, collective>,
            .icollective_request = callback<Kind::collective_start, request>,
            .icollective_complete = callback<Kind::collective_complete, collective_request>,
            .thread_fork = callback<Kind::fork, thread_fork>,
            .thread_join = callback<Kind::join, thread_join>,
            .team_begin = callback<Kind::team_begin, team>,
            .team_end = callback<Kind::team_end, team>,
            .sample = callback<Kind::sample, sample>,
            .metric = callback<Kind::other, metric>};
}

#define DECODE(event, kind, fill)                                                                  \
    OTF2_EvtReaderCallbacks_Set##event##Callback(set, callback<Kind::kind, fill>)
#define NAME_ONLY(event)                                                                           \
    OTF2_EvtReaderCallbacks_Set##event##Callback(                                                  \
        set, [](auto, auto tick, auto, void *data, auto attributes, auto...) {                     \
            return deliver_other(#event, tick, data, attributes);                                  \
        })

[[gnu::noinline]] static OTF2_CallbackCode deliver_other(const char *name, OTF2_TimeStamp tick,
                                                         void *data, OTF2_AttributeList *attributes)
{
    Decoded record(Kind::other, tick, data, attributes);
    record.other = name;
    return record.deliver();
}

void set_event_callbacks(OTF2_EvtReaderCallbacks *set)
{
    DECODE(Enter, enter, region);
    DECODE(Leave, leave, region);
    DECODE(CallingContextEnter, enter, context_enter);
    DECODE(CallingContextLeave, leave, context_leave);
    DECODE(MpiSend, send, message);
    DECODE(MpiRecv, receive, message);
    DECODE(MpiIsend, send_start, message_request);
    DECODE(MpiIsendComplete, send_complete, request);
    DECODE(MpiIrecvRequest, receive_start, request);
    DECODE(MpiIrecv, receive_complete, message_request);
    DECODE(MpiRequestTest, request_test, request);
    DECODE(MpiRequestCancelled, request_cancelled, request);
    DECODE(MpiCollectiveBegin, collective_begin, nothing);
    DECODE(MpiCollectiveEnd, collective_end, collective);
    DECODE(NonBlockingCollectiveRequest, collective_start, request);
    DECODE(NonBlockingCollectiveComplete, collective_complete, collective_request);
    DECODE(RmaCollectiveEnd, collective_end, window_collective);
    DECODE(RmaPut, put, one_sided);
    DECODE(RmaGet, get, one_sided);
    DECODE(RmaAtomic, atomic, atomic);
    DECODE(IoOperationBegin, read_begin, io_begin);
    DECODE(IoOperationIssued, io_issued, io_request);
    DECODE(IoOperationComplete, io_complete, io_bytes);
    DECODE(IoOperationCancelled, io_complete, io_cancelled);
    DECODE(MeasurementOnOff, pause, measurement);
    DECODE(BufferFlush, flush, flush);
    DECODE(ParameterString, other, string_parameter);
    DECODE(ParameterInt, other, integer_parameter);
    DECODE(ThreadFork, fork, thread_fork);
    DECODE(ThreadJoin, join, thread_join);
    DECODE(ThreadTeamBegin, team_begin, team);
    DECODE(ThreadTeamEnd, team_end, team);
    DECODE(CallingContextSample, sample, sample);
    DECODE(Metric, other, metric);
    DECODE(Unknown, unknown, nothing);

    NAME_ONLY(ProgramBegin);
    NAME_ONLY(ProgramEnd);
    NAME_ONLY(CommCreate);
    NAME_ONLY(CommDestroy);
    NAME_ONLY(ParameterUnsignedInt);
    NAME_ONLY(RmaWinCreate);
    NAME_ONLY(RmaWinDestroy);
    NAME_ONLY(RmaCollectiveBegin);
    NAME_ONLY(RmaGroupSync);
    NAME_ONLY(RmaRequestLock);
    NAME_ONLY(RmaAcquireLock);
    NAME_ONLY(RmaTryLock);
    NAME_ONLY(RmaReleaseLock);
    NAME_ONLY(RmaSync);
    NAME_ONLY(RmaWaitChange);
    NAME_ONLY(RmaOpCompleteBlocking);
    NAME_ONLY(RmaOpCompleteNonBlocking);
    NAME_ONLY(RmaOpCompleteRemote);
    NAME_ONLY(RmaOpTest);
    NAME_ONLY(ThreadAcquireLock);
    NAME_ONLY(ThreadReleaseLock);
    NAME_ONLY(ThreadTaskCreate);
    NAME_ONLY(ThreadTaskSwitch);
    NAME_ONLY(ThreadTaskComplete);
    NAME_ONLY(ThreadCreate);
    NAME_ONLY(ThreadBegin);
    NAME_ONLY(ThreadWait);
    NAME_ONLY(ThreadEnd);
    NAME_ONLY(IoCreateHandle);
    NAME_ONLY(IoDestroyHandle);
    NAME_ONLY(IoDuplicateHandle);
    NAME_ONLY(IoSeek);
    NAME_ONLY(IoChangeStatusFlags);
    NAME_ONLY(IoDeleteFile);
    NAME_ONLY(IoOperationTest);
    NAME_ONLY(IoAcquireLock);
    NAME_ONLY(IoReleaseLock);
    NAME_ONLY(IoTryLock);
}

} // namespace tlog
