// Many MPI libraries move a started operation only while both sides are inside an MPI call.
#include "analysis/measure/waits.h"

#include "analysis/match/channels.h"
#include "analysis/match/clocks.h"
#include "analysis/model/shards.h"
#include "analysis/model/spread.h"

#include <algorithm>

namespace tlog
{
namespace
{

// In a larger collective, only the members that re-entered MPI at about the right time are
// searched.
constexpr std::uint32_t searched_members = 16;
// A peer that made more calls than this in the meantime let the library make progress.
constexpr CallId most_peer_calls = 256;

// When a rank entered the call that ended its operation.
Time return_of(const Trace &trace, OperationRef ref)
{
    if (!ref)
        return forever;
    const Operation &operation = operation_of(trace, ref);
    return has_known_end(operation) ? enter_of(trace, end_of(trace.ranks[ref.rank], operation))
                                    : forever;
}

bool is_large_request(const Trace &trace, const Collective &collective)
{
    if (collective.size <= searched_members)
        return false;
    // MPI matches no blocking collective with a non-blocking one.
    for (std::uint32_t member = 0; member < collective.size; ++member)
        if (const OperationRef ref = member_of(trace, collective, member))
            return operation_of(trace, ref).has(operation_request);
    return false;
}

// The members of large non-blocking collectives in the order of return_of(). It is laid out like
// Trace::collective_members, or empty if there are none.
using MemberOrder = Column<std::uint32_t>;

MemberOrder order_members(const Trace &trace)
{
    const IdRange<std::uint32_t> ids = own_collectives(trace);
    const std::span own(trace.collectives.data() + ids.begin, ids.size());
    const auto is_wanted = [&](const Collective &one) { return is_large_request(trace, one); };
    if (all_sum(trace, std::ranges::any_of(own, is_wanted) ? 1 : 0) == 0)
        return {};
    const std::uint64_t first = own.empty() ? 0 : own.front().first_member;
    MemberOrder order(own.empty() ? 0 : own.back().first_member + own.back().size - first);
    const std::size_t jobs = std::min(own.size(), 8 * worker_count());
    parallel_for(jobs, [&](std::size_t job, std::size_t) {
        std::vector<std::pair<Time, std::uint32_t>> returns;
        for (std::size_t at = job * own.size() / jobs; at < (job + 1) * own.size() / jobs; ++at) {
            const Collective &collective = own[at];
            returns.resize(is_wanted(collective) ? collective.size : 0);
            for (std::uint32_t member = 0; member < returns.size(); ++member)
                returns[member] = {return_of(trace, member_of(trace, collective, member)), member};
            std::ranges::sort(returns);
            std::ranges::transform(returns, &order[collective.first_member - first],
                                   [](auto entry) { return entry.second; });
        }
    });
    return concatenate(trace, std::move(order));
}

// Finds the peer whose absence from MPI held up a call, from `begin` on.
class AbsentPeer
{
public:
    AbsentPeer(const Trace &trace, const MemberIndex &members, const MemberOrder &order,
               RankId rank, Interval stall)
        : trace_(trace), members_(members), order_(order), rank_(rank), stall_(stall)
    {
    }

    void add(const Operation &operation)
    {
        if (operation.match == none || !has_known_end(operation))
            return;
        if (operation.is_message())
            return consider(partner_of(operation));
        if (!operation.has(operation_request))
            return;
        const Collective &collective = trace_.collectives[operation.match];
        if (operation.has(operation_neighborhood)) {
            for (const RankId neighbor : in_neighbors_of(trace_.ranks[rank_], operation))
                if (const std::uint32_t member = members_.of(collective.comm, neighbor);
                    member != none)
                    consider(member_of(trace_, collective, member));
        } else if (collective.size <= searched_members) {
            for (std::uint32_t member = 0; member < collective.size; ++member)
                consider(member_of(trace_, collective, member));
        } else if (!order_.empty()) {
            add_large(collective, {&order_[collective.first_member], collective.size});
        }
    }

    Time until() const { return until_; } // distant_past if there is no such peer
    ThreadId thread() const { return thread_; }

private:
    void add_large(const Collective &collective, std::span<const std::uint32_t> order)
    {
        const auto back = std::ranges::lower_bound(
                              order, stall_.end, {},
                              [&](std::uint32_t member) {
                                  return return_of(trace_, member_of(trace_, collective, member));
                              }) -
                          order.begin();
        const std::size_t first = std::clamp<std::ptrdiff_t>(back - searched_members / 2, 0,
                                                             collective.size - searched_members);
        for (const std::uint32_t member : order.subspan(first, searched_members))
            consider(member_of(trace_, collective, member));
    }

    void consider(OperationRef partner)
    {
        if (!partner || partner.rank == rank_)
            return;
        const Rank &peer = trace_.ranks[partner.rank];
        const Operation &operation = peer.operations[partner.operation];
        if (!operation.has(operation_request) || peer.progress_thread.value_or(false) ||
            arrival_of(trace_, peer, operation) > stall_.begin)
            return;
        // Once the peer has ended its side, nothing more is needed of it.
        const Time latest = std::min(stall_.end - 1, return_of(trace_, partner));
        if (latest - stall_.begin < no_progress_floor || latest <= until_)
            return;

        Time entry = distant_past;
        ThreadId entering = none;
        for (ThreadId id = peer.first_thread; id < peer.first_thread + peer.thread_count; ++id) {
            const Calls &calls = trace_.threads[id].calls;
            if (const CallId call = calls.last_entered_by(latest);
                call != none && calls.enter[call] > entry) {
                entry = calls.enter[call];
                entering = id;
            }
        }
        if (entry - stall_.begin >= no_progress_floor && entry > until_ &&
            was_mostly_outside(peer, entry)) {
            until_ = entry;
            thread_ = entering;
        }
    }

    bool was_mostly_outside(const Rank &peer, Time end) const
    {
        Time inside = 0;
        CallId seen = 0;
        for (ThreadId id = peer.first_thread; id < peer.first_thread + peer.thread_count; ++id) {
            const Calls &calls = trace_.threads[id].calls;
            for (CallId call = calls.first_ending_after(stall_.begin);
                 call < calls.size() && calls.enter[call] < end; ++call) {
                inside +=
                    std::min(end, calls.leave[call]) - std::max(stall_.begin, calls.enter[call]);
                if (++seen > most_peer_calls)
                    return false;
            }
        }
        return inside <= (end - stall_.begin) / 2;
    }

    const Trace &trace_;
    const MemberIndex &members_;
    const MemberOrder &order_;
    RankId rank_;
    Interval stall_;
    Time until_ = distant_past;
    ThreadId thread_ = none;
};

bool far_outlasts(const CallReference &reference, CallId call, Time length, double bytes)
{
    if (const std::optional<Time> known = reference ? reference(call) : std::nullopt)
        return length / no_progress_factor > *known;
    return seconds(length - no_progress_threshold) > bytes / no_progress_bytes_per_s;
}

Column<Wait> find_stalls(const Trace &trace, const MemberIndex &members, const MemberOrder &order,
                         const CallReference &reference, ThreadId id)
{
    const Thread &thread = trace.threads[id];
    const auto &operations = trace.ranks[thread.rank].operations;
    Column<Wait> stalls;
    auto late = thread.waits.begin();
    for (auto first = thread.completions.begin(), last = first; first != thread.completions.end();
         first = last) {
        const CallId call = operations[*first].end;
        double bytes = 0;
        for (; last != thread.completions.end() && operations[*last].end == call; ++last)
            bytes += static_cast<double>(operations[*last].bytes);

        const bool polls = function_of(trace, thread.calls.place[call]).role == Role::test;
        Interval stall{polls ? start_of_polling(thread, call) : thread.calls.enter[call],
                       thread.calls.leave[call]};
        for (; late != thread.waits.end() && late->call <= call; ++late)
            stall.begin = std::max(stall.begin, late->end);
        if (!stalls.empty())
            stall.begin = std::max(stall.begin, stalls.back().end);
        if (stall.length() <= no_progress_floor || (thread.calls.flags[call] & call_outside) != 0)
            continue;

        AbsentPeer absent(trace, members, order, thread.rank, stall);
        std::for_each(first, last,
                      [&](OperationId operation) { absent.add(operations[operation]); });
        if (absent.until() != distant_past && far_outlasts(reference, call, stall.length(), bytes))
            stalls.push_back(
                {stall.begin, absent.until(), call, absent.thread(), WaitKind::no_progress});
    }
    return stalls;
}

} // namespace

void measure_missing_progress(Trace &trace, const std::function<CallReference(ThreadId)> &reference)
{
    const MemberIndex members(trace);
    const MemberOrder order = order_members(trace);
    const IdRange<ThreadId> own = own_threads(trace);
    std::vector<Column<Wait>> stalls(own.size());
    for_own_threads(trace, [&](ThreadId id, std::size_t) {
        stalls[id - own.begin] = find_stalls(trace, members, order, reference(id), id);
    });
    for_own_threads(trace, [&](ThreadId id, std::size_t) {
        const Column<Wait> more = std::move(stalls[id - own.begin]);
        if (more.empty())
            return;
        Column<Wait> &waits = trace.threads[id].waits;
        Column<Wait> both(waits.size() + more.size());
        std::ranges::merge(waits, more, both.begin(), {}, &Wait::end, &Wait::end);
        waits = std::move(both);
    });
}

} // namespace tlog
