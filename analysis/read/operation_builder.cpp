#include "analysis/read/operation_builder.h"

#include <algorithm>
#include <charconv>

namespace tlog
{

std::vector<std::uint64_t> parse_numbers(const std::string &list)
{
    std::vector<std::uint64_t> numbers;
    const char *const end = list.data() + list.size();
    for (const char *at = list.data(); at < end;) {
        std::uint64_t number = 0;
        const auto [next, error] = std::from_chars(at, end, number);
        if (error == std::errc())
            numbers.push_back(number);
        at = std::find(next, end, ',');
        at += at < end ? 1 : 0;
    }
    return numbers;
}

OperationBuilder::OperationBuilder(Trace &trace, RankId rank, RankChannels &channels,
                                   Counters &counters)
    : trace_(trace), rank_(trace.ranks[rank]), channels_(channels), counters_(counters)
{
}

void OperationBuilder::begin_thread(Thread &thread, std::uint64_t expected_events)
{
    thread_ = &thread;
    thread_number_ = static_cast<std::uint16_t>(thread.number);
    Column<Operation> &operations = rank_.operations;
    thread.first_operation = static_cast<OperationId>(operations.size());
    const std::size_t most = expected_events * 2 / 5;
    if (operations.size() + most > operations.capacity())
        operations.reserve(std::max(operations.size() + most, 2 * operations.size()));
    thread.completions.reserve(most);
}

void OperationBuilder::end_thread()
{
    thread_->end_operation = static_cast<OperationId>(rank_.operations.size());
}

[[gnu::flatten]] void OperationBuilder::take(const Record &record, CallId call, bool recorded)
{
    const auto blocking = [&](OperationKind kind) {
        end(start(kind, record, call, recorded), call, recorded);
    };
    switch (record.kind) {
    case RecordKind::send:
        return blocking(OperationKind::send);
    case RecordKind::receive:
        return blocking(OperationKind::receive);
    case RecordKind::collective_end:
        return blocking(OperationKind::collective);
    case RecordKind::put:
        return blocking(OperationKind::put);
    case RecordKind::get:
        return blocking(OperationKind::get);
    case RecordKind::atomic:
        return blocking(OperationKind::atomic);
    case RecordKind::send_start:
        return start_request(OperationKind::send, record, call, recorded);
    case RecordKind::receive_start:
        return start_request(OperationKind::receive, record, call, recorded);
    case RecordKind::collective_start:
        return start_request(OperationKind::collective, record, call, recorded);
    case RecordKind::send_complete:
        return end_request(OperationKind::send, record, call, recorded);
    case RecordKind::receive_complete:
    case RecordKind::request_cancelled:
        return end_request(OperationKind::receive, record, call, recorded);
    case RecordKind::collective_complete:
        return end_request(OperationKind::collective, record, call, recorded);
    default:
        return take_io(record, call);
    }
}

OperationId OperationBuilder::start(OperationKind kind, const Record &record, CallId call,
                                    bool recorded)
{
    const auto id = static_cast<OperationId>(rank_.operations.size());
    Operation &operation = rank_.operations.emplace_back();
    operation.kind = kind;
    operation.start = call;
    operation.start_thread = thread_number_;
    operation.flags = recorded ? 0 : operation_start_unknown;
    describe(id, record);
    return id;
}

void OperationBuilder::start_request(OperationKind kind, const Record &record, CallId call,
                                     bool recorded)
{
    const OperationId id = start(kind, record, call, recorded);
    Operation &operation = rank_.operations[id];
    operation.flags |= operation_request;
    if (kind == OperationKind::receive && record.comm != none &&
        (record.peer == no_rank || record.tag == any_tag))
        operation.flags |= operation_wildcard;
    if (std::exchange(requests_.at(record.request, none), id) != none)
        ++counters_[Counter::requests_never_completed];
}

void OperationBuilder::end(OperationId id, CallId call, bool recorded)
{
    Operation &operation = rank_.operations[id];
    operation.end = call;
    operation.end_thread = thread_number_;
    operation.flags |= recorded ? 0 : operation_end_unknown;
    thread_->completions.push_back(id);
}

void OperationBuilder::end_request(OperationKind kind, const Record &record, CallId call,
                                   bool recorded)
{
    OperationId id = requests_.take(record.request, none);
    if (id == none) {
        id = start(kind, record, call, false);
        rank_.operations[id].flags |= operation_request;
        orphans_.push_back({id, record});
    }
    describe_end(id, record);
    end(id, call, recorded);
}

void OperationBuilder::take_io(const Record &record, CallId call)
{
    if (record.kind == RecordKind::read_begin || record.kind == RecordKind::write_begin) {
        const bool reads = record.kind == RecordKind::read_begin;
        io_requests_.at(record.request) =
            start(reads ? OperationKind::read : OperationKind::write, record, call, true);
    } else if (record.kind == RecordKind::io_issued) {
        if (const OperationId *id = io_requests_.find(record.request))
            rank_.operations[*id].flags |= operation_request;
    } else if (const OperationId id = io_requests_.take(record.request, none); id != none) {
        rank_.operations[id].bytes = record.bytes;
        end(id, call, true);
    }
}

void OperationBuilder::describe(OperationId id, const Record &record)
{
    Operation &operation = rank_.operations[id];
    operation.bytes = record.bytes + record.received;
    operation.comm = record.comm;
    operation.peer = record.peer;
    operation.tag = record.tag;
    if (record.channel != 0)
        channels_.numbers.at(id) = record.channel;
    if (operation.kind == OperationKind::collective) {
        operation.collective = record.collective;
        operation.tag = detail_of(record);
        operation.flags |= record.text != none ? operation_neighborhood : 0;
    }
}

void OperationBuilder::describe_end(OperationId id, const Record &record)
{
    Operation &operation = rank_.operations[id];
    if ((record.flags & record_released) != 0)
        operation.flags |= operation_released;
    else if (record.kind == RecordKind::request_cancelled)
        operation.flags |= operation_cancelled;
    has_odd_ends_ = has_odd_ends_ || operation.has(operation_released | operation_cancelled);
    if ((record.kind == RecordKind::receive_complete && operation.kind == OperationKind::receive) ||
        (record.kind == RecordKind::collective_complete &&
         operation.kind == OperationKind::collective))
        describe(id, record);
}

std::uint32_t OperationBuilder::neighborhood_of(const Record &record)
{
    if (record.text == none || record.comm == none)
        return none;
    const auto next = static_cast<std::uint32_t>(rank_.neighborhoods.size());
    const std::uint32_t index = neighborhoods_.at(pair_key(record.text, record.comm), next);
    if (index == next) {
        std::vector<RankId> &neighbors = rank_.neighborhoods.emplace_back();
        const std::vector<RankId> &members = trace_.communicators[record.comm].members;
        for (const std::uint64_t neighbor : parse_numbers(trace_.texts[record.text]))
            if (neighbor < members.size())
                neighbors.push_back(members[neighbor]);
    }
    return index;
}

std::int32_t OperationBuilder::detail_of(const Record &record)
{
    // Bounded, since a program may never repeat a size.
    constexpr std::size_t most_remembered = 4096;
    if (details_.size() == most_remembered)
        details_.clear();
    const std::uint32_t neighborhood = neighborhood_of(record);
    const auto [entry, is_new] = details_.try_emplace({record.bytes, record.received, neighborhood},
                                                      rank_.collective_details.size());
    if (is_new)
        rank_.collective_details.push_back({record.bytes, record.received, neighborhood});
    return entry->second;
}

void OperationBuilder::skip(const Record &record)
{
    Channel channel{record.comm, record.peer, record.tag, record.channel, OperationKind::send};
    if (record.kind == RecordKind::skipped_receives)
        channel.kind = OperationKind::receive;
    if (record.kind == RecordKind::skipped_collectives)
        channel = {record.comm, no_rank, any_tag, record.channel, OperationKind::collective};
    channels_.skips.push_back({channel, record.count, record.time, thread_->number,
                               static_cast<OperationId>(rank_.operations.size())});
    counters_[Counter::skipped_operations] += record.count;
}

void OperationBuilder::leave_open(const Record &leave, CallId call, const Function &function)
{
    Open open{{{rank_.first_thread + thread_->number, call}, leave.comm, leave.peer, leave.tag, {}},
              {}};
    // A send is recorded at the entry, as though it had ended.
    while (!thread_->completions.empty()) {
        Operation &operation = rank_.operations[thread_->completions.back()];
        if (operation.end != call || operation.kind != OperationKind::send ||
            operation.has(operation_request))
            break;
        operation.end = none;
        open.call.operations.push_back(thread_->completions.back());
        thread_->completions.pop_back();
        if (leave.comm == none) {
            open.call.comm = operation.comm;
            open.call.peer = operation.peer;
            open.call.tag = operation.tag;
        }
    }

    Record envelope = leave;
    envelope.text = none;
    const bool receives =
        function.name.starts_with("MPI_Recv") || function.name.starts_with("MPI_Sendrecv");
    if (leave.comm != none && leave.collective != CollectiveKind::unknown) {
        if (function.role == Role::one_sided && leave.collective == CollectiveKind::barrier)
            envelope.collective = CollectiveKind::fence;
        open.call.operations.push_back(start(OperationKind::collective, envelope, call, true));
    } else if (leave.comm != none && receives && !function.name.starts_with("MPI_Recv_init")) {
        open.call.operations.push_back(start(OperationKind::receive, envelope, call, true));
        if (leave.peer == no_rank || leave.tag == any_tag)
            rank_.operations.back().flags |= operation_wildcard;
    }
    if (leave.text != none)
        open.requests = parse_numbers(trace_.texts[leave.text]);
    open_.push_back(std::move(open));
}

void OperationBuilder::adopt_orphans()
{
    Scratch<OperationId> successors;
    for (const Orphan &orphan : orphans_) {
        const Operation stand_in = rank_.operations[orphan.stand_in];
        const OperationId id = requests_.get(orphan.record.request, none);
        if (id == none || rank_.operations[id].start_thread == stand_in.end_thread) {
            ++counters_[Counter::requests_never_started];
            continue;
        }
        requests_.take(orphan.record.request, none);
        describe_end(id, orphan.record);
        Operation &operation = rank_.operations[id];
        operation.end = stand_in.end;
        operation.end_thread = stand_in.end_thread;
        operation.flags |= stand_in.flags & operation_end_unknown;
        successors.resize(rank_.operations.size(), none);
        successors[orphan.stand_in] = id;
    }
    if (!successors.empty())
        renumber(successors);
}

// Removes each operation that has a successor, which takes over the references to it.
void OperationBuilder::renumber(const Scratch<OperationId> &successors)
{
    Scratch<OperationId> kept_before(successors.size() + 1);
    for (OperationId id = 0; id < successors.size(); ++id) {
        rank_.operations[kept_before[id]] = rank_.operations[id];
        kept_before[id + 1] = kept_before[id] + (successors[id] == none ? 1 : 0);
    }
    rank_.operations.resize(kept_before.back());

    const auto update = [&](OperationId &id) {
        if (id != none)
            id = kept_before[successors[id] == none ? id : successors[id]];
    };
    for (std::uint32_t number = 0; number < rank_.thread_count; ++number) {
        Thread &thread = trace_.threads[rank_.first_thread + number];
        thread.first_operation = kept_before[thread.first_operation];
        thread.end_operation = kept_before[thread.end_operation];
        std::ranges::for_each(thread.completions, update);
        std::ranges::for_each(thread.polls, update, &Polls::operation);
        std::ranges::for_each(thread.probes, update, &Probe::receive);
    }
    for (Open &open : open_)
        std::ranges::for_each(open.call.operations, update);
    for (Skip &skip : channels_.skips)
        skip.before = kept_before[skip.before];
    std::exchange(channels_.numbers, {}).for_each([&](std::uint64_t old_id, std::uint32_t number) {
        auto id = static_cast<OperationId>(old_id);
        update(id);
        channels_.numbers.at(id) = number;
    });
}

std::vector<OpenCall> OperationBuilder::finish()
{
    for (Open &open : open_)
        for (const std::uint64_t request : open.requests)
            if (const OperationId id = requests_.get(request, io_requests_.get(request, none));
                id != none)
                open.call.operations.push_back(id);
    adopt_orphans();
    counters_[Counter::requests_never_completed] += requests_.size();
    for (std::size_t index = 0; has_odd_ends_ && index < rank_.operations.size(); ++index) {
        const Operation &operation = rank_.operations[index];
        counters_[Counter::cancelled_requests] += operation.has(operation_cancelled) ? 1 : 0;
        counters_[Counter::released_requests] += operation.has(operation_released) ? 1 : 0;
    }

    std::vector<OpenCall> calls;
    calls.reserve(open_.size());
    for (Open &open : open_)
        calls.push_back(std::move(open.call));
    return calls;
}

} // namespace tlog
