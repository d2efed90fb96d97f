#include "analysis/measure/waits.h"

#include "analysis/match/channels.h"
#include "analysis/match/clocks.h"
#include "analysis/model/prefetch.h"
#include "analysis/model/shards.h"
#include "analysis/model/spread.h"

#include <algorithm>

namespace tlog
{
namespace
{

std::optional<WaitKind> pattern_of(const Collective &collective, const Operation &operation)
{
    switch (collective.kind) {
    case CollectiveKind::destroy_handle:
    case CollectiveKind::unknown:
        return std::nullopt;
    case CollectiveKind::broadcast:
    case CollectiveKind::scatter:
    case CollectiveKind::scatterv:
        return WaitKind::late_root;
    case CollectiveKind::reduce:
    case CollectiveKind::gather:
    case CollectiveKind::gatherv:
        return WaitKind::late_member;
    case CollectiveKind::scan:
    case CollectiveKind::exscan:
        return WaitKind::scan;
    default:
        return operation.has(operation_neighborhood) ? WaitKind::neighbor : WaitKind::all_members;
    }
}

bool is_scan(const Collective &collective)
{
    return collective.kind == CollectiveKind::scan || collective.kind == CollectiveKind::exscan;
}

// In a scan each member needs the last lower one, and across an intercommunicator the last of
// the other group. Gives that member for each slot of Trace::collective_members.
Column<std::uint32_t> find_needed_members(const Trace &trace)
{
    const IdRange<std::uint32_t> ids = own_collectives(trace);
    const std::span own(trace.collectives.data() + ids.begin, ids.size());
    const auto needs_some = [&](const Collective &collective) {
        return trace.communicators[collective.comm].first_group != 0 || is_scan(collective);
    };
    if (all_sum(trace, std::ranges::count_if(own, needs_some)) == 0)
        return {};
    Column<std::uint32_t> needed;
    for (const Collective &collective : own) {
        needed.resize(needed.size() + collective.size, none);
        if (!needs_some(collective))
            continue;
        const std::uint32_t split = trace.communicators[collective.comm].first_group;
        std::uint32_t *slots = needed.end() - collective.size;
        std::array<std::pair<Time, std::uint32_t>, 2> last{
            {{distant_past, none}, {distant_past, none}}};
        for (std::uint32_t member = 0; member < collective.size; ++member) {
            auto &group = last[member < split ? 0 : 1];
            slots[member] = group.second;
            const OperationRef ref = member_of(trace, collective, member);
            if (ref && has_known_start(operation_of(trace, ref)))
                group = std::max(
                    group,
                    {arrival_of(trace, trace.ranks[ref.rank], operation_of(trace, ref)), member});
        }
        for (std::uint32_t member = 0; split != 0 && member < collective.size; ++member)
            slots[member] = last[member < split ? 1 : 0].second;
    }
    return concatenate(trace, std::move(needed));
}

// Finds the latest arrival that one call waited for.
class LatestArrival
{
public:
    LatestArrival(const Trace &trace, const MemberIndex &members,
                  const Column<std::uint32_t> &needed, const Thread &thread, CallId call)
        : trace_(trace), members_(members), needed_(needed), thread_(thread),
          rank_(trace.ranks[thread.rank]),
          leave_(thread.calls.leave[call]), wait_{0, distant_past, call, 0, WaitKind::all_members}
    {
    }

    void add(const Operation &operation)
    {
        prefetch_partner_ahead(trace_, rank_, operation);
        if (operation.match == none)
            return;
        if (operation.kind == OperationKind::receive)
            consider(partner_of(operation), WaitKind::late_sender);
        else if (operation.kind == OperationKind::send)
            add_send(operation);
        else
            add_collective(operation, trace_.collectives[operation.match]);
    }

    // A call that never returned waits to its end for a partner that never came.
    void add_open(const OpenCall &open)
    {
        for (const OperationId id : open.operations) {
            const Operation &operation = rank_.operations[id];
            add(operation);
            if (operation.is_message() && operation.has(operation_unmatched | operation_wildcard))
                consider_absent(operation.peer, operation.kind == OperationKind::send
                                                    ? kind_of_send(operation)
                                                    : WaitKind::late_sender);
            else if (operation.match != none && operation.has(operation_unmatched))
                add_missing_member(operation, trace_.collectives[operation.match]);
        }
        if (function_of(trace_, thread_.calls.place[wait_.call]).role == Role::probe &&
            open.comm != none)
            consider_absent(open.peer, WaitKind::late_sender);
    }

    void append_to(Column<Wait> &waits)
    {
        if (wait_.end == distant_past || (thread_.calls.flags[wait_.call] & call_outside) != 0)
            return;
        const Role role = function_of(trace_, thread_.calls.place[wait_.call]).role;
        const bool polls = role == Role::test || role == Role::polling_probe;
        wait_.begin =
            polls ? start_of_polling(thread_, wait_.call) : thread_.calls.enter[wait_.call];
        if (!waits.empty())
            wait_.begin = std::max(wait_.begin, waits.back().end);
        if (wait_.begin < wait_.end)
            waits.push_back(wait_);
    }

private:
    void consider(Time time, ThreadId cause, WaitKind kind)
    {
        if (time > leave_ || time < wait_.end || (time == wait_.end && kind >= wait_.kind))
            return;
        wait_.end = time;
        wait_.cause = cause;
        wait_.kind = kind;
    }

    void consider(OperationRef partner, WaitKind kind)
    {
        if (!partner)
            return;
        const Rank &rank = trace_.ranks[partner.rank];
        const Operation &operation = rank.operations[partner.operation];
        if (has_known_start(operation))
            consider(arrival_of(trace_, rank, operation), start_of(rank, operation).thread, kind);
    }

    // With a wildcard there is nobody to blame but the rank itself.
    void consider_absent(RankId peer, WaitKind kind)
    {
        consider(leave_, trace_.ranks[peer == no_rank ? thread_.rank : peer].first_thread, kind);
    }

    void offer_member(const Collective &collective, std::uint32_t member, WaitKind kind)
    {
        if (member != none)
            consider(member_of(trace_, collective, member), kind);
    }

    SendMode mode_of(const Operation &send) const
    {
        return function_of(trace_, place_of(trace_, start_of(rank_, send))).send_mode;
    }

    WaitKind kind_of_send(const Operation &send) const
    {
        return mode_of(send) == SendMode::synchronous ? WaitKind::late_receiver
                                                      : WaitKind::late_receiver_inferred;
    }

    void add_send(const Operation &send)
    {
        if (mode_of(send) != SendMode::buffered)
            consider(partner_of(send), kind_of_send(send));
    }

    void add_collective(const Operation &operation, const Collective &collective)
    {
        const std::optional<WaitKind> kind = pattern_of(collective, operation);
        const bool is_root = operation.peer == thread_.rank;
        if (!kind || (kind == WaitKind::late_member && !is_root))
            return;
        const bool is_between_groups = trace_.communicators[collective.comm].first_group != 0 &&
                                       collective.kind != CollectiveKind::create_handle;
        if (kind == WaitKind::late_root) {
            if (!is_root && operation.peer != no_rank)
                offer_member(collective, members_.of(collective.comm, operation.peer), *kind);
        } else if (kind == WaitKind::neighbor) {
            for (const RankId neighbor : in_neighbors_of(rank_, operation))
                offer_member(collective, members_.of(collective.comm, neighbor), *kind);
        } else if (kind == WaitKind::scan || is_between_groups) {
            offer_member(
                collective,
                needed_[collective.first_member + members_.of(collective.comm, thread_.rank)],
                *kind);
        } else if (collective.last != none) {
            consider(collective.last_arrival, collective.last_thread, *kind);
        }
    }

    void add_missing_member(const Operation &operation, const Collective &collective)
    {
        const auto members = members_of(trace_, collective);
        auto missing =
            static_cast<std::uint32_t>(std::ranges::find(members, none) - members.begin());
        if (const std::uint32_t root =
                operation.peer == no_rank ? none : members_.of(collective.comm, operation.peer);
            root != none && members[root] == none)
            missing = root;
        consider_absent(member_of(trace_, collective, missing).rank,
                        pattern_of(collective, operation).value_or(WaitKind::all_members));
    }

    const Trace &trace_;
    const MemberIndex &members_;
    const Column<std::uint32_t> &needed_;
    const Thread &thread_;
    const Rank &rank_;
    Time leave_;
    Wait wait_;
};

} // namespace

void measure_late_arrivals(Trace &trace)
{
    const MemberIndex members(trace);
    const Column<std::uint32_t> needed = find_needed_members(trace);
    for_own_threads(trace, [&](ThreadId id, std::size_t) {
        Thread &thread = trace.threads[id];
        const auto &operations = trace.ranks[thread.rank].operations;
        const auto open_calls = std::ranges::equal_range(
            trace.open_calls, id, {}, [](const OpenCall &open) { return open.call.thread; });
        auto open = open_calls.begin();
        auto completion = thread.completions.begin();
        auto probe = thread.probes.begin();
        Column<Wait> waits;
        waits.reserve(std::min<std::size_t>(thread.calls.size(),
                                            thread.completions.size() + thread.probes.size()) +
                      1);
        while (true) {
            const CallId call = std::min(
                {completion != thread.completions.end() ? operations[*completion].end : none,
                 probe != thread.probes.end() ? probe->call : none,
                 open != open_calls.end() ? open->call.call : none});
            if (call == none)
                break;
            LatestArrival latest(trace, members, needed, thread, call);
            for (; completion != thread.completions.end() && operations[*completion].end == call;
                 ++completion)
                if (has_known_end(operations[*completion]))
                    latest.add(operations[*completion]);
            for (; probe != thread.probes.end() && probe->call == call; ++probe)
                if (probe->receive != none)
                    latest.add(operations[probe->receive]);
            for (; open != open_calls.end() && open->call.call == call; ++open)
                latest.add_open(*open);
            latest.append_to(waits);
        }
        waits.shrink_to_fit();
        thread.waits = std::move(waits);
    });
}

} // namespace tlog
