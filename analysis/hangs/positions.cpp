#include "analysis/hangs/positions.h"

#include "analysis/model/lookup.h"

#include <algorithm>
#include <map>
#include <span>

namespace tlog
{
namespace
{

using RankList = std::shared_ptr<const std::vector<RankId>>;

// A smaller standard send may be on its way without its receive, unless it has lasted this long.
constexpr std::uint64_t eager_bytes = 64 * 1024;
constexpr Time eager_time = 100'000'000;

// After this long, a rank has stopped polling.
constexpr Time longest_poll_gap = 1'000'000'000;
constexpr std::size_t most_polls_in_turn = 16;

// Whether the failed polls from `first` on fill three quarters of the last second, with no work
// in them.
bool polls_without_work(const Calls &calls, CallId first, Time end)
{
    constexpr Time period = 1'000'000'000;
    const Time begin = end - period;
    Time polled = 0;
    for (CallId call = calls.size(); call-- > first && calls.leave[call] > begin;)
        if ((calls.flags[call] & call_between_work) == 0)
            polled += calls.leave[call] - std::max(calls.enter[call], begin);
    return calls.enter[first] <= begin && 4 * polled > 3 * period;
}

RankList list_of(std::vector<RankId> ranks)
{
    std::sort(ranks.begin(), ranks.end());
    return std::make_shared<const std::vector<RankId>>(std::move(ranks));
}

// Only a pause that was never resumed extends past all of the rank's events.
bool ends_unrecorded(const Trace &trace, const Rank &rank)
{
    const auto threads = std::span(trace.threads).subspan(rank.first_thread, rank.thread_count);
    const Column<Interlude> &interludes = threads.front().interludes;
    return !interludes.empty() && interludes.back().state == State::paused &&
           std::ranges::all_of(threads, [&](const Thread &thread) {
               return thread.span.end < interludes.back().end;
           });
}

class Locator
{
public:
    explicit Locator(const Trace &trace) : trace_(trace) {}

    Position in_call(const OpenCall &open)
    {
        Position position = at(open.call, Activity::in_call, enter_of(trace_, open.call));
        const Function &function = function_of(trace_, position.place);
        if (function.role == Role::test || function.role == Role::polling_probe)
            return polling(open.call, open.operations);
        if (function.role == Role::finalize) {
            position.activity = Activity::finalizing;
            return position;
        }
        for (const OperationId operation : open.operations)
            add_need(position, operation);
        if (function.role == Role::probe && open.operations.empty())
            position.needs.push_back({none, OperationKind::receive, open.comm, open.peer, open.tag,
                                      senders(position.rank, open.comm, open.peer)});
        position.any_need_suffices =
            function.name.ends_with("any") || function.name.ends_with("some");
        if (position.any_need_suffices && position.needs.size() < open.operations.size())
            position.needs.clear();
        return position;
    }

    Position after_last_call(ThreadId id)
    {
        const Thread &thread = trace_.threads[id];
        const Calls &calls = thread.calls;
        CallId call = calls.size() - 1;
        if (function_of(trace_, calls.place[call]).role == Role::finalize)
            return at({id, call}, Activity::finalizing, calls.enter[call]);
        if (ends_unrecorded(trace_, trace_.ranks[thread.rank]))
            return at({id, call}, Activity::unrecorded, calls.leave[call]);
        if (!polls_of(thread, call) || trace_.span.end - calls.leave[call] > longest_poll_gap)
            return at({id, call}, Activity::outside_mpi, calls.leave[call]);
        return polling({id, call}, {});
    }

private:
    Position at(CallRef call, Activity activity, Time since) const
    {
        Position position;
        position.rank = trace_.threads[call.thread].rank;
        position.thread = call.thread;
        position.activity = activity;
        position.place = place_of(trace_, call);
        position.since = since;
        position.length = trace_.span.end - since;
        return position;
    }

    Position polling(CallRef call, std::vector<OperationId> operations)
    {
        const Thread &thread = trace_.threads[call.thread];
        const Calls &calls = thread.calls;
        CallId first = call.call;
        while (first > 0 && (calls.flags[first - 1] & call_failed_poll))
            first--;
        Position position = at(call, Activity::polling, calls.enter[first]);
        position.only_polls = trace_.ranks[thread.rank].thread_count == 1 &&
                              polls_without_work(calls, first, trace_.span.end);
        // A loop may take turns with several requests.
        for (const Polls &polls :
             std::span(thread.polls).last(std::min(thread.polls.size(), most_polls_in_turn)))
            if (polls.call >= first && polls.operation != none &&
                std::ranges::count(operations, polls.operation) == 0)
                operations.push_back(polls.operation);
        for (const OperationId operation : operations)
            add_need(position, operation);
        const Column<Probe> &probes = thread.probes;
        if (!probes.empty() && probes.back().call >= first && probes.back().receive == none) {
            const Probe &probe = probes.back();
            position.needs.push_back({none, OperationKind::receive, probe.comm, probe.peer,
                                      probe.tag, senders(position.rank, probe.comm, probe.peer)});
        }
        // A polling rank may give up, or do other work, so its needs are not certain.
        for (Need &need : position.needs)
            need.certain = false;
        return position;
    }

    RankList senders(RankId rank, CommId comm, RankId peer) const
    {
        if (peer != no_rank)
            return list_of({peer});
        if (comm == none || trace_.communicators[comm].members.size() != 2)
            return nullptr;
        const std::vector<RankId> &pair = trace_.communicators[comm].members;
        return list_of({pair[0] == rank ? pair[1] : pair[0]});
    }

    RankList absent_members(std::uint32_t index)
    {
        RankList &list = absent_[index];
        if (!list) {
            const Collective &collective = trace_.collectives[index];
            std::vector<RankId> absent;
            for (std::uint32_t member = 0; member < collective.size; member++)
                if (const OperationRef ref = member_of(trace_, collective, member); !ref)
                    absent.push_back(ref.rank);
            list = list_of(std::move(absent));
        }
        return list;
    }

    // Leaves the ranks null or empty if all have come.
    void find_members(Need &need, const Position &position, const Operation &operation)
    {
        if (operation.match == none)
            return;
        need.ranks = absent_members(operation.match);
        const auto is_absent = [&](RankId rank) {
            return std::binary_search(need.ranks->begin(), need.ranks->end(), rank);
        };
        const CollectiveKind kind = operation.collective;
        if (operation.has(operation_neighborhood)) {
            std::vector<RankId> absent;
            for (const RankId rank : in_neighbors_of(trace_.ranks[position.rank], operation))
                if (is_absent(rank))
                    absent.push_back(rank);
            need.ranks = list_of(std::move(absent));
        } else if (kind == CollectiveKind::broadcast || kind == CollectiveKind::scatter ||
                   kind == CollectiveKind::scatterv) {
            if (is_absent(operation.peer))
                need.ranks = list_of({operation.peer});
            else
                need.certain = position.length >= eager_time;
        } else if (operation.peer != no_rank
                       ? operation.peer != position.rank
                       : kind == CollectiveKind::scan || kind == CollectiveKind::exscan) {
            need.certain = position.length >= eager_time;
        }
    }

    void add_need(Position &position, OperationId id)
    {
        const Rank &rank = trace_.ranks[position.rank];
        const Operation &operation = rank.operations[id];
        position.operations.push_back(id);
        Need need = {id, operation.kind, operation.comm, operation.peer, any_tag, nullptr};
        if (operation.kind == OperationKind::collective) {
            find_members(need, position, operation);
            if (!need.ranks || need.ranks->empty())
                return;
        } else if (operation.is_message() && operation.match == none) {
            need.tag = operation.tag;
            need.ranks = senders(position.rank, operation.comm, operation.peer);
            const SendMode mode =
                function_of(trace_, place_of(trace_, start_of(rank, operation))).send_mode;
            need.certain = operation.kind == OperationKind::receive ||
                           mode == SendMode::synchronous ||
                           (mode == SendMode::standard &&
                            (operation.bytes > eager_bytes || position.length >= eager_time));
        } else {
            return;
        }
        position.needs.push_back(std::move(need));
    }

    const Trace &trace_;
    std::map<std::uint32_t, RankList> absent_; // by collective
};

// Of the threads outside any call, the one that called MPI last; none if there is no such thread.
ThreadId latest_free_thread(const Trace &trace, const Rank &rank)
{
    ThreadId latest = none;
    for (ThreadId id = rank.first_thread; id < rank.first_thread + rank.thread_count; id++) {
        const Calls &calls = trace.threads[id].calls;
        if (calls.size() > 0 && !(calls.flags.back() & call_unfinished) &&
            (latest == none || calls.leave.back() > trace.threads[latest].calls.leave.back()))
            latest = id;
    }
    return latest;
}

} // namespace

std::vector<Position> find_positions(const Trace &trace)
{
    std::vector<Position> positions;
    const bool cut_short = trace.state == RunState::killed || trace.state == RunState::running;
    if (trace.state == RunState::finished && trace.open_calls.empty())
        return positions;

    Locator locator(trace);
    auto open = trace.open_calls.begin();
    for (RankId id = 0; id < static_cast<RankId>(trace.ranks.size()); id++) {
        const ThreadId free_thread = latest_free_thread(trace, trace.ranks[id]);
        const std::size_t before = positions.size();
        for (; open != trace.open_calls.end() && trace.threads[open->call.thread].rank == id;
             ++open) {
            positions.push_back(locator.in_call(*open));
            positions.back().has_free_thread = free_thread != none;
        }
        if (positions.size() == before) {
            positions.push_back(free_thread == none ? Position{}
                                                    : locator.after_last_call(free_thread));
            positions.back().rank = id;
        }
    }
    // A partial trace may be that of a run that ended.
    if (!cut_short && trace.open_calls.empty() &&
        std::ranges::count(positions, Activity::polling, &Position::activity) == 0)
        positions.clear();
    return positions;
}

std::vector<RankId> awaited_ranks(const Position &position, std::size_t limit)
{
    std::vector<RankId> ranks;
    for (const Need &need : position.needs)
        for (std::size_t i = 0; need.ranks && i < std::min(limit, need.ranks->size()); i++)
            ranks.push_back((*need.ranks)[i]);
    std::sort(ranks.begin(), ranks.end());
    ranks.erase(std::unique(ranks.begin(), ranks.end()), ranks.end());
    return ranks;
}

} // namespace tlog
