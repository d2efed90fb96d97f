#include "analysis/model/lookup.h"

#include <algorithm>

namespace tlog
{

CallId Calls::first_ending_after(Time time) const
{
    return static_cast<CallId>(std::ranges::upper_bound(leave, time) - leave.begin());
}

CallId Calls::last_entered_by(Time time) const
{
    return static_cast<CallId>(std::ranges::upper_bound(enter, time) - enter.begin()) - 1;
}

OperationRange started_by(const Trace &trace, CallRef call)
{
    const Thread &thread = trace.threads[call.thread];
    const Operation *all = trace.ranks[thread.rank].operations.data();
    const auto found = std::ranges::equal_range(
        all + thread.first_operation, all + thread.end_operation, call.call, {}, &Operation::start);
    return {static_cast<OperationId>(found.begin() - all),
            static_cast<OperationId>(found.end() - all)};
}

std::span<const OperationId> completed_by(const Trace &trace, CallRef call)
{
    const Thread &thread = trace.threads[call.thread];
    const Column<Operation> &operations = trace.ranks[thread.rank].operations;
    const auto found = std::ranges::equal_range(thread.completions, call.call, {},
                                                [&](OperationId id) { return operations[id].end; });
    return {found.begin(), found.end()};
}

std::uint64_t bytes_of(const Trace &trace, CallRef call)
{
    const Rank &rank = trace.ranks[trace.threads[call.thread].rank];
    const OperationRange range = started_by(trace, call);
    std::uint64_t bytes = 0;
    for (OperationId id = range.begin; id < range.end; ++id)
        bytes += rank.operations[id].bytes;
    return bytes;
}

std::span<const Wait> waits_of(const Thread &thread, CallId call)
{
    const auto first =
        std::ranges::upper_bound(thread.waits, thread.calls.enter[call], {}, &Wait::end);
    auto last = first;
    while (last != thread.waits.end() && last->begin < thread.calls.leave[call])
        ++last;
    return {first, last};
}

Time waiting_in(const Thread &thread, CallId call)
{
    Time total = 0;
    for (const Wait &wait : waits_of(thread, call)) {
        const Time begin = std::max(wait.begin, thread.calls.enter[call]);
        const Time end = std::min(wait.end, thread.calls.leave[call]);
        total += end - begin;
        for (auto interlude =
                 std::ranges::upper_bound(thread.interludes, begin, {}, &Interlude::end);
             interlude != thread.interludes.end() && interlude->begin < end; ++interlude)
            total -= std::min(end, interlude->end) - std::max(begin, interlude->begin);
    }
    return total;
}

CallRef cause_call(const Trace &trace, const Wait &wait)
{
    return {wait.cause, trace.threads[wait.cause].calls.last_entered_by(wait.end)};
}

const Polls *polls_of(const Thread &thread, CallId call)
{
    const auto found = std::ranges::lower_bound(thread.polls, call, {}, &Polls::call);
    return found != thread.polls.end() && found->call == call ? &*found : nullptr;
}

std::uint64_t failed_tests_of(const Trace &trace, OperationRef request)
{
    const Rank &rank = trace.ranks[request.rank];
    const Operation &operation = rank.operations[request.operation];
    const Time begin = arrival_of(trace, rank, operation);
    const Time end = operation.end == none ? forever : leave_of(trace, end_of(rank, operation));
    std::uint64_t count = 0;
    for (std::uint32_t number = 0; number < rank.thread_count; ++number) {
        const Thread &thread = trace.threads[rank.first_thread + number];
        const auto enter = [&](const Polls &polls) { return thread.calls.enter[polls.call]; };
        for (auto polls = std::ranges::lower_bound(thread.polls, begin, {}, enter);
             polls != thread.polls.end() && enter(*polls) <= end; ++polls)
            count += polls->operation == request.operation ? polls->count : 0;
    }
    return count;
}

Time start_of_polling(const Thread &thread, CallId call)
{
    // Interrupts split a polling loop into several calls, so a few long gaps are allowed.
    constexpr Time short_gap = 2'000;
    constexpr Time share_of_long_gaps = 20;
    const Calls &calls = thread.calls;
    Time start = calls.enter[call];
    Time long_gaps = 0;
    for (CallId poll = call; poll > 0 && (calls.flags[poll - 1] & call_failed_poll) != 0; --poll) {
        // An interrupt can make a few polls of a spin look like work.
        if ((calls.flags[poll - 1] & call_between_work) != 0)
            long_gaps += calls.leave[poll - 1] - calls.enter[poll - 1];
        const Time gap = calls.enter[poll] - calls.leave[poll - 1];
        long_gaps += gap > short_gap ? gap : 0;
        if ((calls.flags[poll - 1] & call_between_work) == 0 &&
            long_gaps <= (calls.enter[call] - calls.enter[poll - 1]) / share_of_long_gaps)
            start = calls.enter[poll - 1];
    }
    return start;
}

std::string_view site_label(const Trace &trace, PlaceId place)
{
    if (place == none || trace.places[place].site == none)
        return {};
    return trace.sites[trace.places[place].site].label;
}

FunctionId find_region(const Trace &trace, std::string_view name)
{
    // A trace may define regions that never occur.
    const auto occurs = [&](FunctionId id) {
        return std::ranges::any_of(trace.threads, [id](const Thread &thread) {
            return std::ranges::find(thread.regions, id, &Region::function) != thread.regions.end();
        });
    };
    for (FunctionId id = 0; id < trace.functions.size(); ++id)
        if (trace.functions[id].role == Role::user && trace.functions[id].name == name &&
            occurs(id))
            return id;
    return none;
}

} // namespace tlog
