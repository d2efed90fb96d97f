#include "bench/trace_writer.h"

#include <algorithm>
#include <array>
#include <stdexcept>

namespace tlog::bench
{

ThreadWriter::ThreadWriter(TraceWriter &trace, OTF2_EvtWriter *events)
    : trace_(trace), events_(events), attributes_(OTF2_AttributeList_New())
{
}

ThreadWriter::~ThreadWriter()
{
    OTF2_AttributeList_Delete(attributes_);
}

void ThreadWriter::check(OTF2_ErrorCode code)
{
    if (code != OTF2_SUCCESS)
        throw std::runtime_error(OTF2_Error_GetDescription(code));
}

std::uint64_t ThreadWriter::events() const
{
    std::uint64_t count = 0;
    OTF2_EvtWriter_GetNumberOfEvents(events_, &count);
    return count;
}

ThreadWriter &ThreadWriter::at(std::int64_t time)
{
    now_ = static_cast<OTF2_TimeStamp>(time);
    return *this;
}

ThreadWriter &ThreadWriter::on(OTF2_CommRef comm)
{
    comm_ = comm;
    return *this;
}

ThreadWriter &ThreadWriter::enter(std::string_view name, std::int64_t time, std::uint32_t line)
{
    if (line != 0)
        with_number("tlog:site", OTF2_TYPE_SOURCE_CODE_LOCATION, line - 1);
    trace_.last_line_ = std::max(trace_.last_line_, line);
    stack_.push_back(TraceWriter::intern(trace_.regions_, name));
    return at(time).write(OTF2_EvtWriter_Enter, stack_.back());
}

ThreadWriter &ThreadWriter::leave(std::int64_t time)
{
    at(time).write(OTF2_EvtWriter_Leave, stack_.back());
    stack_.pop_back();
    return on(0);
}

ThreadWriter &ThreadWriter::send(int peer, int tag, std::uint64_t bytes)
{
    return write(OTF2_EvtWriter_MpiSend, peer, comm_, tag, bytes);
}

ThreadWriter &ThreadWriter::receive(int peer, int tag, std::uint64_t bytes)
{
    return write(OTF2_EvtWriter_MpiRecv, peer, comm_, tag, bytes);
}

ThreadWriter &ThreadWriter::start_send(std::uint64_t request, int peer, int tag,
                                       std::uint64_t bytes)
{
    return write(OTF2_EvtWriter_MpiIsend, peer, comm_, tag, bytes, request);
}

ThreadWriter &ThreadWriter::end_send(std::uint64_t request)
{
    return write(OTF2_EvtWriter_MpiIsendComplete, request);
}

ThreadWriter &ThreadWriter::start_receive(std::uint64_t request)
{
    return write(OTF2_EvtWriter_MpiIrecvRequest, request);
}

ThreadWriter &ThreadWriter::end_receive(std::uint64_t request, int peer, int tag,
                                        std::uint64_t bytes)
{
    return write(OTF2_EvtWriter_MpiIrecv, peer, comm_, tag, bytes, request);
}

ThreadWriter &ThreadWriter::test(std::uint64_t request)
{
    return write(OTF2_EvtWriter_MpiRequestTest, request);
}

ThreadWriter &ThreadWriter::cancel(std::uint64_t request)
{
    return write(OTF2_EvtWriter_MpiRequestCancelled, request);
}

ThreadWriter &ThreadWriter::begin_collective()
{
    return write(OTF2_EvtWriter_MpiCollectiveBegin);
}

ThreadWriter &ThreadWriter::end_collective(OTF2_CollectiveOp operation, int root,
                                           std::uint64_t bytes)
{
    return write(OTF2_EvtWriter_MpiCollectiveEnd, operation, comm_, root, bytes, bytes);
}

ThreadWriter &ThreadWriter::start_collective(std::uint64_t request)
{
    return write(OTF2_EvtWriter_NonBlockingCollectiveRequest, request);
}

ThreadWriter &ThreadWriter::complete_collective(std::uint64_t request, OTF2_CollectiveOp operation,
                                                int root, std::uint64_t bytes)
{
    return write(OTF2_EvtWriter_NonBlockingCollectiveComplete, operation, comm_, root, bytes, bytes,
                 request);
}

ThreadWriter &ThreadWriter::mark(std::string_view name)
{
    return write(OTF2_EvtWriter_ParameterString,
                 TraceWriter::intern(trace_.parameters_, "tlog:mark"),
                 TraceWriter::intern(trace_.strings_, name));
}

ThreadWriter &ThreadWriter::sample(std::string_view path)
{
    return write(OTF2_EvtWriter_CallingContextSample, trace_.context_of(path),
                 std::ranges::count(path, '/') + 3, 0);
}

ThreadWriter &ThreadWriter::without_core(std::int64_t window, std::int64_t preempted,
                                         std::int64_t blocked)
{
    trace_.has_core_readings_ = true;
    std::array<OTF2_Type, 5> types{};
    types.fill(OTF2_TYPE_UINT64);
    const std::array<OTF2_MetricValue, 5> values{{{window}, {preempted}, {blocked}, {0}, {0}}};
    return write(OTF2_EvtWriter_Metric, 0, values.size(), types.data(), values.data());
}

ThreadWriter &ThreadWriter::with_call_path(std::string_view path)
{
    trace_.call_paths_.emplace(path, trace_.context_of(path));
    return with_text("tlog:call_path", path);
}

ThreadWriter &ThreadWriter::skipped(std::string_view parameter, std::int64_t count)
{
    return write(OTF2_EvtWriter_ParameterInt, TraceWriter::intern(trace_.parameters_, parameter),
                 count);
}

ThreadWriter &ThreadWriter::with_number(std::string_view name, OTF2_Type type, std::int64_t value)
{
    const std::uint32_t attribute = TraceWriter::intern(trace_.attributes_, name);
    trace_.attribute_types_[attribute] = type;
    OTF2_AttributeValue cell{};
    if (type == OTF2_TYPE_UINT64)
        cell.int64 = value;
    else if (type == OTF2_TYPE_UINT8)
        cell.uint8 = static_cast<std::uint8_t>(value);
    else
        cell.int32 = static_cast<std::int32_t>(value);
    check(OTF2_AttributeList_AddAttribute(attributes_, attribute, type, cell));
    return *this;
}

ThreadWriter &ThreadWriter::with_text(std::string_view name, std::string_view text)
{
    return with_number(name, OTF2_TYPE_STRING, TraceWriter::intern(trace_.strings_, text));
}

ThreadWriter &ThreadWriter::with_envelope(int peer, int tag)
{
    return with_number("tlog:comm", OTF2_TYPE_COMM, comm_)
        .with_number("tlog:peer", OTF2_TYPE_INT32, peer)
        .with_number("tlog:tag", OTF2_TYPE_INT32, tag);
}

ThreadWriter &ThreadWriter::with_polls(std::uint64_t count, std::int64_t inside)
{
    if (count > 1)
        with_number("tlog:polls", OTF2_TYPE_UINT64, static_cast<std::int64_t>(count))
            .with_number("tlog:inside", OTF2_TYPE_UINT64, inside);
    return with_number("tlog:failed", OTF2_TYPE_UINT8, 1);
}

} // namespace tlog::bench
