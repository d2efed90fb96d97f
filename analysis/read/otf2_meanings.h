// What each of OTF2's records means. Both the direct decoder and the library's callbacks call
// these, so the two can differ only in how they find a record's fields.
#pragma once

#include "analysis/read/otf2_events.h"

#include <algorithm>
#include <cmath>

namespace tlog
{

inline Time time_of(const Otf2Tables &tables, OTF2_TimeStamp tick)
{
    const auto ticks = static_cast<Time>(tick - tables.first_tick);
    if (tables.nanoseconds_per_tick == 1)
        return ticks;
    const double time = static_cast<double>(ticks) * tables.nanoseconds_per_tick;
    return std::abs(time) < static_cast<double>(forever) ? std::llround(time) : forever;
}

inline CollectiveKind kind_of(OTF2_CollectiveOp operation)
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

// A record on its way from the file to the sink. It gets its attributes first, then its fields.
class Decoded : public Record
{
public:
    Decoded(EventDecoder &decoder, Time at) : decoder_(decoder) { time = at; }

    const Otf2Tables &tables() const { return decoder_.tables; }

    void take_attribute(OTF2_AttributeRef ref, OTF2_Type type, OTF2_AttributeValue value)
    {
        if (type == OTF2_TYPE_SOURCE_CODE_LOCATION) {
            site = tables().sites.get(value.sourceCodeLocationRef, none);
            return;
        }
        switch (tables().attributes.get(ref, ATTRIBUTE_COUNT)) {
        case ATTRIBUTE_COMM:
            comm_ref_ = value.commRef;
            break;
        case ATTRIBUTE_PEER:
            if (value.int32 >= 0)
                peer_ = value.uint32;
            break;
        case ATTRIBUTE_SENT:
            bytes = value.uint64;
            break;
        case ATTRIBUTE_RECEIVED:
            received = value.uint64;
            break;
        case ATTRIBUTE_CALL_PATH:
            if (const Otf2Tables::CallPath *path = tables().call_paths.find(value.stringRef)) {
                text = path->text;
                frame = path->frame;
                break;
            }
            [[fallthrough]];
        case ATTRIBUTE_NEIGHBORS:
        case ATTRIBUTE_AWAITS:
            text = tables().texts.get(value.stringRef, none);
            break;
        case ATTRIBUTE_POLLS:
            count = value.uint64;
            break;
        case ATTRIBUTE_INSIDE:
            duration = value.int64;
            break;
        case ATTRIBUTE_WEIGHT:
            duration = length_of(value.uint64);
            flags |= record_weighed;
            break;
        case ATTRIBUTE_TAG:
            tag = value.int32;
            break;
        case ATTRIBUTE_CHANNEL:
            channel = value.uint32;
            break;
        case ATTRIBUTE_ARGUMENT:
            argument = value.int32;
            break;
        case ATTRIBUTE_OPERATION:
            collective = kind_of(value.uint8);
            break;
        case ATTRIBUTE_FAILED:
            flags |= value.uint8 ? record_failed : 0;
            break;
        case ATTRIBUTE_RELEASED:
            flags |= value.uint8 ? record_released : 0;
            break;
        case ATTRIBUTE_RESUMED:
            flags |= value.uint8 ? record_resumed : 0;
            break;
        case ATTRIBUTE_UNFINISHED:
            flags |= value.uint8 ? record_unfinished : 0;
            break;
        default:
            break;
        }
    }

    void end_attributes()
    {
        if (comm_ref_)
            set_envelope(tables().comms.get(*comm_ref_, none), peer_);
    }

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

    EventDecoder &decoder_;
    std::optional<OTF2_CommRef> comm_ref_;
    std::uint32_t peer_ = OTF2_COLLECTIVE_ROOT_NONE;
};

// Each function has the name and the fields of a record.
namespace meaning
{

using Kind = RecordKind;

inline void Enter(Decoded &record, OTF2_RegionRef ref)
{
    record.kind = Kind::enter;
    record.function = record.tables().functions.get(ref, none);
}

inline void Leave(Decoded &record, OTF2_RegionRef ref)
{
    record.kind = Kind::leave;
    record.function = record.tables().functions.get(ref, none);
}

inline void CallingContextLeave(Decoded &record, OTF2_CallingContextRef ref)
{
    const Otf2Tables::Context context = record.tables().contexts.get(ref, {});
    record.kind = Kind::leave;
    record.function = context.function;
    record.site = context.site;
    record.frame = context.caller;
}

inline void CallingContextEnter(Decoded &record, OTF2_CallingContextRef ref,
                                std::uint32_t /*distance*/)
{
    CallingContextLeave(record, ref);
    record.kind = Kind::enter;
}

inline void CallingContextSample(Decoded &record, OTF2_CallingContextRef ref,
                                 std::uint32_t /*distance*/, OTF2_InterruptGeneratorRef timer)
{
    record.kind = Kind::sample;
    record.frame = record.tables().contexts.get(ref, {}).frame;
    if (record.frame == none && ref != OTF2_UNDEFINED_CALLING_CONTEXT)
        record.flags |= record_undefined;
    if (const Time *period = record.tables().sample_periods.find(timer);
        period && !(record.flags & record_weighed)) {
        record.duration = *period;
        record.flags |= record_weighed;
    }
}

inline void Metric(Decoded &record, OTF2_MetricRef ref, std::uint8_t count,
                   const OTF2_Type * /*types*/, const OTF2_MetricValue *values)
{
    if (ref != record.tables().core_metric || count < CORE_MEMBERS) {
        record.other = "Metric";
        record.flags |= record_metric;
        return;
    }
    const auto value = [&](core_member member) {
        return record.length_of(values[member].unsigned_int);
    };
    record.kind = Kind::core_reading;
    record.duration = value(CORE_WINDOW);
    record.set_reading({0, value(CORE_PREEMPTED) + value(CORE_PREEMPTED_IN_MPI),
                        value(CORE_BLOCKED) + value(CORE_BLOCKED_IN_MPI),
                        value(CORE_PREEMPTED_IN_MPI), value(CORE_BLOCKED_IN_MPI)});
}

template <Kind kind>
inline void request(Decoded &record, std::uint64_t id)
{
    record.kind = kind;
    record.request = id;
}

template <Kind kind>
inline void message(Decoded &record, std::uint32_t peer, OTF2_CommRef comm, std::uint32_t tag,
                    std::uint64_t bytes)
{
    record.kind = kind;
    record.set_envelope(record.tables().comms.get(comm, none), peer);
    record.tag = static_cast<std::int32_t>(tag);
    record.bytes = bytes;
}

template <Kind kind>
inline void message_request(Decoded &record, std::uint32_t peer, OTF2_CommRef comm,
                            std::uint32_t tag, std::uint64_t bytes, std::uint64_t id)
{
    message<kind>(record, peer, comm, tag, bytes);
    record.request = id;
}

constexpr auto MpiSend = message<Kind::send>;
constexpr auto MpiRecv = message<Kind::receive>;
constexpr auto MpiIsend = message_request<Kind::send_start>;
constexpr auto MpiIsendComplete = request<Kind::send_complete>;
constexpr auto MpiIrecvRequest = request<Kind::receive_start>;
constexpr auto MpiIrecv = message_request<Kind::receive_complete>;
constexpr auto MpiRequestTest = request<Kind::request_test>;
constexpr auto MpiRequestCancelled = request<Kind::request_cancelled>;
constexpr auto NonBlockingCollectiveRequest = request<Kind::collective_start>;

inline void MpiCollectiveBegin(Decoded &record)
{
    record.kind = Kind::collective_begin;
}

inline void MpiCollectiveEnd(Decoded &record, OTF2_CollectiveOp operation, OTF2_CommRef comm,
                             std::uint32_t root, std::uint64_t sent, std::uint64_t received)
{
    record.kind = Kind::collective_end;
    record.set_envelope(record.tables().comms.get(comm, none), root);
    record.collective = kind_of(operation);
    record.bytes = sent;
    record.received = received;
}

inline void NonBlockingCollectiveComplete(Decoded &record, OTF2_CollectiveOp operation,
                                          OTF2_CommRef comm, std::uint32_t root, std::uint64_t sent,
                                          std::uint64_t received, std::uint64_t id)
{
    MpiCollectiveEnd(record, operation, comm, root, sent, received);
    request<Kind::collective_complete>(record, id);
}

// Other paradigms have windows too, such as for copies to an accelerator.
template <Kind kind>
inline void one_sided(Decoded &record, OTF2_RmaWinRef window, std::uint32_t peer,
                      std::uint64_t bytes, std::uint64_t /*id*/)
{
    const CommId comm = record.tables().windows.get(window, none);
    if (comm == none) {
        record.other = "Rma";
        return;
    }
    record.kind = kind;
    record.set_envelope(comm, peer);
    record.bytes = bytes;
}

constexpr auto RmaPut = one_sided<Kind::put>;
constexpr auto RmaGet = one_sided<Kind::get>;

inline void RmaAtomic(Decoded &record, OTF2_RmaWinRef window, std::uint32_t peer,
                      OTF2_RmaAtomicType /*type*/, std::uint64_t sent, std::uint64_t received,
                      std::uint64_t id)
{
    one_sided<Kind::atomic>(record, window, peer, sent, id);
    record.received = received;
}

inline void RmaCollectiveEnd(Decoded &record, OTF2_CollectiveOp operation,
                             OTF2_RmaSyncLevel /*level*/, OTF2_RmaWinRef window,
                             std::uint32_t /*root*/, std::uint64_t /*sent*/,
                             std::uint64_t /*received*/)
{
    one_sided<Kind::collective_end>(record, window, OTF2_COLLECTIVE_ROOT_NONE, 0, 0);
    if (record.tables().windows_share_communicators)
        record.channel = window_channel | window;
    record.collective =
        operation == OTF2_COLLECTIVE_OP_BARRIER ? CollectiveKind::fence : kind_of(operation);
}

inline void IoOperationIssued(Decoded &record, OTF2_IoHandleRef /*handle*/, std::uint64_t id)
{
    request<Kind::io_issued>(record, id);
}

inline void IoOperationComplete(Decoded &record, OTF2_IoHandleRef /*handle*/, std::uint64_t bytes,
                                std::uint64_t id)
{
    request<Kind::io_complete>(record, id);
    record.bytes = bytes == OTF2_UNDEFINED_UINT64 ? 0 : bytes;
}

inline void IoOperationBegin(Decoded &record, OTF2_IoHandleRef handle, OTF2_IoOperationMode mode,
                             OTF2_IoOperationFlag /*flags*/, std::uint64_t bytes, std::uint64_t id)
{
    IoOperationComplete(record, handle, mode == OTF2_IO_OPERATION_MODE_FLUSH ? 0 : bytes, id);
    record.kind = mode == OTF2_IO_OPERATION_MODE_READ ? Kind::read_begin : Kind::write_begin;
}

inline void IoOperationCancelled(Decoded &record, OTF2_IoHandleRef handle, std::uint64_t id)
{
    IoOperationComplete(record, handle, 0, id);
}

inline void ThreadFork(Decoded &record, OTF2_Paradigm /*model*/, std::uint32_t requested)
{
    record.kind = Kind::fork;
    record.count = requested;
}

template <Kind kind>
inline void team(Decoded &record, std::uint32_t /*its communicator or paradigm*/)
{
    record.kind = kind;
}

constexpr auto ThreadJoin = team<Kind::join>;
constexpr auto ThreadTeamBegin = team<Kind::team_begin>;
constexpr auto ThreadTeamEnd = team<Kind::team_end>;

inline void MeasurementOnOff(Decoded &record, OTF2_MeasurementMode mode)
{
    record.other = "MeasurementOnOff";
    // Such a record exists only for the tools that need them in pairs.
    if ((record.flags & record_unfinished) == 0)
        record.kind = mode == OTF2_MEASUREMENT_OFF ? Kind::pause : Kind::resume;
}

inline void BufferFlush(Decoded &record, OTF2_TimeStamp stop)
{
    record.kind = Kind::flush;
    const Time end = time_of(record.tables(), stop);
    if (record.time >= -record.tables().latest && end > record.time && end < record.tables().latest)
        record.duration = end - record.time;
}

inline void ParameterString(Decoded &record, OTF2_ParameterRef ref, OTF2_StringRef value)
{
    record.other = "ParameterString";
    record.text = record.tables().texts.get(value, none);
    if (record.tables().parameters.get(ref, PARAMETER_COUNT) == PARAMETER_MARK)
        record.kind = Kind::mark;
}

inline void ParameterInt(Decoded &record, OTF2_ParameterRef ref, std::int64_t value)
{
    const auto number = static_cast<std::uint64_t>(std::max<std::int64_t>(value, 0));
    switch (record.tables().parameters.get(ref, PARAMETER_COUNT)) {
    case PARAMETER_COLLECTIVE_BEGIN:
        return MpiCollectiveBegin(record);
    case PARAMETER_COLLECTIVE_END:
        return request<Kind::collective_end>(record, 0);
    case PARAMETER_COLLECTIVE_REQUEST:
        return request<Kind::collective_start>(record, number);
    case PARAMETER_COLLECTIVE_COMPLETE:
        return request<Kind::collective_complete>(record, number);
    case PARAMETER_SKIPPED_SENDS:
        record.kind = Kind::skipped_sends;
        break;
    case PARAMETER_SKIPPED_RECEIVES:
        record.kind = Kind::skipped_receives;
        break;
    case PARAMETER_SKIPPED_COLLECTIVES:
        record.kind = Kind::skipped_collectives;
        break;
    default:
        record.other = "ParameterInt";
    }
    record.count = number;
}

inline void Unknown(Decoded &record)
{
    record.kind = Kind::unknown;
}

// The analysis has no use for these, and `tlog dump` shows their names.
#define TLOG_NAME_ONLY(name)                                                                       \
    inline void name(Decoded &record, auto...)                                                     \
    {                                                                                              \
        record.other = #name;                                                                      \
    }
TLOG_NAME_ONLY(ProgramBegin)
TLOG_NAME_ONLY(ProgramEnd)
TLOG_NAME_ONLY(CommCreate)
TLOG_NAME_ONLY(CommDestroy)
TLOG_NAME_ONLY(ParameterUnsignedInt)
TLOG_NAME_ONLY(RmaWinCreate)
TLOG_NAME_ONLY(RmaWinDestroy)
TLOG_NAME_ONLY(RmaCollectiveBegin)
TLOG_NAME_ONLY(RmaGroupSync)
TLOG_NAME_ONLY(RmaRequestLock)
TLOG_NAME_ONLY(RmaAcquireLock)
TLOG_NAME_ONLY(RmaTryLock)
TLOG_NAME_ONLY(RmaReleaseLock)
TLOG_NAME_ONLY(RmaSync)
TLOG_NAME_ONLY(RmaWaitChange)
TLOG_NAME_ONLY(RmaOpCompleteBlocking)
TLOG_NAME_ONLY(RmaOpCompleteNonBlocking)
TLOG_NAME_ONLY(RmaOpCompleteRemote)
TLOG_NAME_ONLY(RmaOpTest)
TLOG_NAME_ONLY(ThreadAcquireLock)
TLOG_NAME_ONLY(ThreadReleaseLock)
TLOG_NAME_ONLY(ThreadTaskCreate)
TLOG_NAME_ONLY(ThreadTaskSwitch)
TLOG_NAME_ONLY(ThreadTaskComplete)
TLOG_NAME_ONLY(ThreadCreate)
TLOG_NAME_ONLY(ThreadBegin)
TLOG_NAME_ONLY(ThreadWait)
TLOG_NAME_ONLY(ThreadEnd)
TLOG_NAME_ONLY(IoCreateHandle)
TLOG_NAME_ONLY(IoDestroyHandle)
TLOG_NAME_ONLY(IoDuplicateHandle)
TLOG_NAME_ONLY(IoSeek)
TLOG_NAME_ONLY(IoChangeStatusFlags)
TLOG_NAME_ONLY(IoDeleteFile)
TLOG_NAME_ONLY(IoOperationTest)
TLOG_NAME_ONLY(IoAcquireLock)
TLOG_NAME_ONLY(IoReleaseLock)
TLOG_NAME_ONLY(IoTryLock)
#undef TLOG_NAME_ONLY

} // namespace meaning
} // namespace tlog
