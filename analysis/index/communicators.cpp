#include "analysis/index/communicators.h"

#include "analysis/base/parallel.h"
#include "analysis/model/lookup.h"
#include "analysis/model/segments.h"

#include <algorithm>
#include <map>

namespace tlog::index
{
namespace
{

constexpr std::uint32_t several = std::uint32_t{none} - 1;

using Rows = std::map<std::pair<CommId, FunctionId>, ProfileRow>;

CommId communicator_of(const Trace &trace, CallRef call)
{
    const Thread &thread = trace.threads[call.thread];
    const Rank &rank = trace.ranks[thread.rank];
    CommId found = none;
    const auto add = [&](CommId comm) {
        if (comm != none)
            found = found == none || found == comm ? comm : CommId(several);
    };
    for (auto [id, end] = started_by(trace, call); id < end; ++id)
        add(rank.operations[id].comm);
    for (const OperationId id : completed_by(trace, call))
        add(rank.operations[id].comm);
    if (const Polls *polls = polls_of(thread, call.call); polls && polls->operation != none)
        add(rank.operations[polls->operation].comm);
    if (const auto probe = std::ranges::lower_bound(thread.probes, call.call, {}, &Probe::call);
        probe != thread.probes.end() && probe->call == call.call)
        add(probe->comm);
    if ((thread.calls.flags[call.call] & call_unfinished) != 0)
        for (const OpenCall &open :
             std::ranges::equal_range(trace.open_calls, call.thread, {},
                                      [](const OpenCall &one) { return one.call.thread; }))
            if (open.call == call)
                add(open.comm);
    return found;
}

void add(ProfileRow &sum, const ProfileRow &part)
{
    sum.calls += part.calls;
    sum.bytes += part.bytes;
    sum.time_s += part.time_s;
    sum.wait_s += part.wait_s;
    if (part.longest_s > sum.longest_s ||
        (part.longest_s == sum.longest_s && part.longest_thread < sum.longest_thread)) {
        sum.longest = part.longest;
        sum.longest_thread = part.longest_thread;
        sum.longest_s = part.longest_s;
    }
}

void add_thread(const Trace &trace, ThreadId id, Interval range, Rows &rows)
{
    const Thread &thread = trace.threads[id];
    const Calls &calls = thread.calls;
    Segments segments(trace, id, range);
    bool has_segment = thread.working && segments.next();
    const CallId first = std::min<CallId>(calls.first_ending_after(range.begin),
                                          calls.last_entered_by(range.begin - 1) + 1);
    for (CallId call = first; call < calls.size() && (has_segment || calls.enter[call] < range.end);
         ++call) {
        ProfileRow one;
        // A wait that spans several polls has gaps between them, which go to the next call.
        for (; has_segment && segments->next <= call; has_segment = segments.next()) {
            const State state = segments->state;
            if ((segments->call == none && state != State::waiting) || state == State::paused ||
                state == State::tracer)
                continue;
            const Time length = segments->end - segments->begin;
            one.time_s += seconds(state == State::computing ? segments->inside : length);
            one.wait_s += state == State::waiting ? seconds(length) : 0;
        }
        const FunctionId function = trace.places[calls.place[call]].function;
        const Role role = trace.functions[function].role;
        if (role == Role::init || role == Role::finalize || role == Role::unrecorded)
            continue;
        if (calls.enter[call] >= range.begin && calls.enter[call] < range.end) {
            const Polls *polls = polls_of(thread, call);
            one.calls = polls ? polls->count : 1;
            for (auto [index, end] = started_by(trace, {id, call}); index < end; ++index)
                if (const Operation &operation = trace.ranks[thread.rank].operations[index];
                    !operation.has(operation_cancelled | operation_start_unknown))
                    one.bytes += operation.bytes;
            one.longest = {calls.enter[call], calls.leave[call]};
            one.longest_thread = id;
            one.longest_s = std::min(one.time_s, polls ? seconds(polls->inside) /
                                                             static_cast<double>(polls->count)
                                                       : seconds(one.longest.length()));
        }
        if (one.calls > 0 || one.time_s > 0)
            add(rows[{communicator_of(trace, {id, call}), function}], one);
    }
}

} // namespace

std::vector<CommunicatorRow> profile_communicators(const Trace &trace, const Selection &selection,
                                                   const std::atomic<bool> *stop)
{
    std::vector<Rows> parts(worker_count());
    parallel_for(trace.threads.size(), [&](std::size_t id, std::size_t worker) {
        if (stop && *stop)
            throw Cancelled();
        if (selection.has_rank(trace.threads[id].rank))
            add_thread(trace, id, selection.range, parts[worker]);
    });
    Rows all;
    for (const Rows &part : parts)
        for (const auto &[key, row] : part)
            add(all[key], row);

    std::vector<CommunicatorRow> rows;
    CommId last = none;
    for (auto &[key, row] : all) {
        const auto [comm, function] = key;
        if (rows.empty() || comm != last)
            rows.push_back({comm == several ? CommId(none) : comm, comm == several, {}, {}});
        last = comm;
        row.function = function;
        add(rows.back().sum, row);
        rows.back().functions.push_back(row);
    }
    return rows;
}

} // namespace tlog::index
