// All members of a communicator start its collectives in the same order. Each process puts together
// a range of the collectives, from what their members' owners tell it.
#include "analysis/match/channels.h"

#include "analysis/model/delivery.h"
#include "analysis/model/lookup.h"
#include "analysis/model/shards.h"

#include <fmt/core.h>

#include <map>

namespace tlog
{
namespace
{

using Positions = IdRange<std::uint64_t>;

// The collectives of one channel.
struct Series {
    // The ranges of positions that occur, sorted and disjoint. Only a pause leaves gaps.
    std::vector<Positions> runs;
    std::uint64_t operations = 0;
    // Of the ranks that were ever paused: how many collectives they passed, recorded or not.
    std::map<RankId, std::uint64_t> totals;
    std::uint64_t first = 0;        // in Trace::collectives
    std::uint64_t first_member = 0; // in Trace::collective_members

    std::uint64_t size() const
    {
        std::uint64_t sum = 0;
        for (const Positions &run : runs)
            sum += run.size();
        return sum;
    }

    void add(Positions next)
    {
        if (!runs.empty() && next.begin <= runs.back().end)
            runs.back().end = std::max(runs.back().end, next.end);
        else
            runs.push_back(next);
    }

    void merge(Series other)
    {
        std::vector<Positions> both;
        std::ranges::merge(std::exchange(runs, {}), other.runs, std::back_inserter(both), {},
                           &Positions::begin, &Positions::begin);
        for (const Positions &run : both)
            add(run);
        operations += other.operations;
        totals.merge(other.totals);
    }
};

// By communicator and Channel::number, which is the order of Trace::collectives.
using AllSeries = std::map<std::uint64_t, Series>;

std::uint64_t key_of(const Channel &channel)
{
    return pair_key(channel.comm, channel.number);
}

void merge_series(AllSeries &all, AllSeries &&more)
{
    for (auto &[key, series] : more)
        all[key].merge(std::move(series));
}

// The processes share the collectives by their number of members.
struct Shares {
    std::uint64_t slots; // in Trace::collective_members
    std::uint64_t processes;

    std::size_t process_of(std::uint64_t first_member) const
    {
        return processes == 1 ? 0 : first_member * processes / slots;
    }
    // The values of Collective::first_member that a process has.
    Positions of(std::size_t process) const
    {
        return {(process * slots + processes - 1) / processes,
                ((process + 1) * slots + processes - 1) / processes};
    }
};

class CollectiveMatcher
{
public:
    CollectiveMatcher(Trace &trace, std::vector<RankChannels> &channels)
        : trace_(trace), channels_(channels), members_(trace), shares_{0, trace.processes->count()}
    {
    }

    void match()
    {
        find_series();
        if (!allocate())
            return;
        Records<Enrolment> remote;
        for_own_ranks(trace_,
                      [&](RankId rank, std::size_t worker) { enrol(rank, remote.of(worker)); });
        deliver(trace_, remote, [](const Enrolment &enrolment) { return enrolment.process; });
        for (const Enrolment &enrolment : remote.joined())
            own_members_[enrolment.slot - first_slot_] = enrolment.operation;
        check();
        trace_.collective_members = concatenate(trace_, std::move(own_members_));
        trace_.collectives = concatenate(trace_, std::move(own_collectives_));
        find_last_arrivals(trace_);
    }

private:
    struct Enrolment {
        std::uint64_t slot;
        OperationId operation;
        std::uint32_t process;
    };

    template <class Visit>
    void for_each_collective(RankId rank, Visit visit)
    {
        if (trace_.ranks[rank].collective_details.empty())
            return;
        const RankChannels &own = channels_[rank];
        auto &operations = trace_.ranks[rank].operations;
        for (std::size_t index = 0; index < operations.size(); ++index) {
            const OperationId id = own.at(index);
            Operation &operation = operations[id];
            if (operation.kind == OperationKind::collective && is_matchable(operation) &&
                !trace_.communicators[operation.comm].is_self)
                visit(id, operation, key_of(own.channel_of(operation, id)));
        }
    }

    std::uint32_t size_of(std::uint64_t key) const
    {
        return static_cast<std::uint32_t>(trace_.communicators[key >> 32].members.size());
    }

    void find_series()
    {
        std::vector<AllSeries> parts(worker_count());
        for_own_ranks(trace_, [&](RankId rank, std::size_t worker) {
            AllSeries own;
            const RankChannels &channels = channels_[rank];
            for_each_collective(rank, [&](OperationId id, Operation &, std::uint64_t key) {
                Series &series = own[key];
                const std::uint64_t position =
                    channels.positions.empty() ? series.operations : channels.positions[id];
                series.add({position, position + 1});
                ++series.operations;
            });
            channels.totals.for_each([&](const Channel &channel, std::uint64_t total) {
                if (channel.kind == OperationKind::collective && channel.comm != none)
                    own[key_of(channel)].totals[rank] = total;
            });
            merge_series(parts[worker], std::move(own));
        });
        for (AllSeries &part : parts)
            merge_series(series_, std::move(part));
        series_ = all_reduce(trace_, std::move(series_), merge_series);
    }

    bool allocate()
    {
        std::uint64_t collectives = 0, operations = 0;
        for (auto &[key, series] : series_) {
            series.first = collectives;
            series.first_member = shares_.slots;
            // Nobody can be a member of a communicator that the trace leaves empty.
            collectives += size_of(key) > 0 ? series.size() : 0;
            shares_.slots += series.size() * size_of(key);
            operations += series.operations;
        }
        // A corrupt trace with a huge communicator and few events must not fill the disk.
        constexpr std::uint64_t most_missing = 100'000'000;
        if (collectives >= none || shares_.slots > 4 * operations + most_missing) {
            trace_.counters[Counter::incomplete_collectives] += collectives;
            trace_.warnings.push_back(fmt::format(
                "Most members of {} collectives are missing, so no collective is matched.",
                collectives));
            return false;
        }
        std::uint64_t own_slots = 0;
        for_each_own([&](std::uint64_t key, const Series &, std::uint64_t, std::uint64_t slot) {
            if (own_collectives_.empty())
                first_slot_ = slot;
            own_collectives_.push_back({slot, key >> 32, size_of(key)});
            own_slots += size_of(key);
        });
        own_members_.assign(own_slots, none);
        return true;
    }

    // Calls visit(key, series, position, first slot) for each of this process's collectives.
    template <class Visit>
    void for_each_own(Visit visit) const
    {
        const Positions own = shares_.of(trace_.processes->index());
        for (const auto &[key, series] : series_) {
            const std::uint64_t size = size_of(key);
            std::uint64_t slot = series.first_member;
            for (const Positions &run : series.runs) {
                const auto count_below = [&](std::uint64_t limit) {
                    return limit <= slot || size == 0
                               ? 0
                               : std::min<std::uint64_t>(run.size(), (limit - slot - 1) / size + 1);
                };
                const std::uint64_t end = count_below(own.end);
                for (std::uint64_t index = count_below(own.begin); index < end; ++index)
                    visit(key, series, run.begin + index, slot + index * size);
                slot += run.size() * size;
            }
        }
    }

    void enrol(RankId rank, Column<Enrolment> &remote)
    {
        struct Cursor {
            const Series *series = nullptr;
            std::uint32_t member = none;
            std::uint32_t size = 0;
            std::uint64_t position = 0;
            const Positions *run = nullptr;
            std::uint64_t before_run = 0; // the series' collectives
        };
        FlatMap<std::uint64_t, Cursor> cursors;
        const auto &positions = channels_[rank].positions;
        const Positions own = shares_.of(trace_.processes->index());
        for_each_collective(rank, [&](OperationId id, Operation &operation, std::uint64_t key) {
            Cursor &cursor = cursors.at(key);
            if (!cursor.series) {
                const Series &series = series_.at(key);
                cursor = {&series, members_.of(operation.comm, rank), size_of(key), 0,
                          series.runs.data()};
            }
            if (cursor.member == none) {
                operation.flags |= operation_unmatched;
                return;
            }
            const std::uint64_t position = positions.empty() ? cursor.position++ : positions[id];
            for (; position >= cursor.run->end; ++cursor.run)
                cursor.before_run += cursor.run->size();
            const std::uint64_t index = cursor.before_run + position - cursor.run->begin;
            channels_[rank].matches[id] = static_cast<std::uint32_t>(cursor.series->first + index);
            const std::uint64_t slot = cursor.series->first_member + index * cursor.size;
            if (own.contains(slot))
                own_members_[slot + cursor.member - first_slot_] = id;
            else
                remote.push_back({slot + cursor.member, id,
                                  static_cast<std::uint32_t>(shares_.process_of(slot))});
        });
    }

    // Counts the collectives that lack a member which did not merely skip them.
    void check()
    {
        Records<OperationRef> unmatched;
        std::uint64_t incomplete = 0;
        Collective *collective = own_collectives_.data();
        for_each_own([&](std::uint64_t key, const Series &series, std::uint64_t position,
                         std::uint64_t slot) {
            const std::vector<RankId> &ranks = trace_.communicators[key >> 32].members;
            const OperationId *members = &own_members_[slot - first_slot_];
            bool lacks = false;
            for (std::size_t member = 0; member < ranks.size() && !lacks; ++member) {
                if (members[member] != none)
                    continue;
                collective->complete = false;
                const auto total = series.totals.find(ranks[member]);
                lacks = total == series.totals.end() || total->second <= position;
            }
            ++collective;
            incomplete += lacks ? 1 : 0;
            for (std::size_t member = 0; lacks && member < ranks.size(); ++member)
                if (members[member] != none)
                    unmatched.of(0).push_back({ranks[member], members[member]});
        });
        deliver(trace_, unmatched, [&](OperationRef ref) { return owner_of(trace_, ref.rank); });
        for (const OperationRef ref : unmatched.joined())
            trace_.ranks[ref.rank].operations[ref.operation].flags |= operation_unmatched;
        trace_.counters[Counter::incomplete_collectives] += all_sum(trace_, incomplete);
    }

    Trace &trace_;
    std::vector<RankChannels> &channels_;
    MemberIndex members_;
    AllSeries series_;
    Shares shares_;
    Column<Collective> own_collectives_;
    Column<OperationId> own_members_;
    std::uint64_t first_slot_ = 0; // of those
};

// What some members of a collective have in common, and the last of them.
struct Arrivals {
    std::uint32_t collective = none; // none: there is no member yet
    RankId root = no_rank;
    Time last_arrival = distant_past;
    std::uint32_t last = none;
    ThreadId last_thread = none;
    CollectiveKind kind = CollectiveKind::unknown;
    bool differs = false;

    void merge(const Arrivals &other)
    {
        if (collective == none) {
            *this = other;
            return;
        }
        differs |= other.differs || other.kind != kind || other.root != root;
        if (other.last_arrival > last_arrival ||
            (other.last_arrival == last_arrival && other.last < last)) {
            last_arrival = other.last_arrival;
            last = other.last;
            last_thread = other.last_thread;
        }
    }
};

// Goes member by member through collectives of one communicator, to read each rank's memory in
// order.
std::vector<Arrivals> own_arrivals(const Trace &trace, IdRange<std::uint32_t> block)
{
    const Collective *collectives = &trace.collectives[block.begin];
    const Communicator &comm = trace.communicators[collectives->comm];
    const IdRange<RankId> own = own_ranks(trace);
    std::vector<Arrivals> found(block.size());
    for (std::uint32_t member = 0; member < comm.members.size(); ++member) {
        if (!own.contains(comm.members[member]))
            continue;
        const Rank &rank = trace.ranks[comm.members[member]];
        for (std::uint32_t index = 0; index < found.size(); ++index) {
            const OperationId id =
                trace.collective_members[collectives[index].first_member + member];
            if (id == none)
                continue;
            const Operation &operation = rank.operations[id];
            const bool is_known = !operation.has(operation_start_unknown);
            // The two groups of an intercommunicator name the root differently.
            found[index].merge({block.begin + index,
                                comm.first_group == 0 ? operation.peer : no_rank,
                                is_known ? arrival_of(trace, rank, operation) : distant_past,
                                is_known ? member : std::uint32_t{none},
                                is_known ? start_of(rank, operation).thread : ThreadId(none),
                                operation.collective});
        }
    }
    return found;
}

// Ranges of the collectives in which this process has members, each within one communicator.
Column<IdRange<std::uint32_t>> blocks_with_own_members(const Trace &trace)
{
    constexpr std::uint32_t block_size = 256;
    const IdRange<RankId> own = own_ranks(trace);
    const Collective *all = trace.collectives.data();
    Column<IdRange<std::uint32_t>> blocks;
    for (CommId comm = 0; comm < trace.communicators.size(); ++comm) {
        if (std::ranges::none_of(trace.communicators[comm].members,
                                 [&](RankId rank) { return own.contains(rank); }))
            continue;
        const auto found = std::ranges::equal_range(trace.collectives, comm, {}, &Collective::comm);
        const auto end = static_cast<std::uint32_t>(found.end() - all);
        for (auto begin = static_cast<std::uint32_t>(found.begin() - all); begin < end;
             begin = blocks.back().end)
            blocks.push_back({begin, begin + std::min(block_size, end - begin)});
    }
    return blocks;
}

} // namespace

IdRange<std::uint32_t> own_collectives(const Trace &trace)
{
    const Positions own = Shares{trace.collective_members.size(), trace.processes->count()}.of(
        trace.processes->index());
    const auto index_at = [&](std::uint64_t slot) {
        return static_cast<std::uint32_t>(
            std::ranges::lower_bound(trace.collectives, slot, {}, &Collective::first_member) -
            trace.collectives.begin());
    };
    return {index_at(own.begin), index_at(own.end)};
}

std::size_t owner_of_collective(const Trace &trace, std::uint32_t collective)
{
    return Shares{trace.collective_members.size(), trace.processes->count()}.process_of(
        trace.collectives[collective].first_member);
}

// Members that disagree on the kind or the root leave the kind unknown.
void find_last_arrivals(Trace &trace)
{
    const IdRange<std::uint32_t> own = own_collectives(trace);
    const Column<IdRange<std::uint32_t>> blocks = blocks_with_own_members(trace);
    Column<Arrivals> found(own.size());
    Records<Arrivals> remote;
    parallel_for(blocks.size(), [&](std::size_t block, std::size_t worker) {
        for (const Arrivals &arrivals : own_arrivals(trace, blocks[block])) {
            if (own.contains(arrivals.collective))
                found[arrivals.collective - own.begin] = arrivals;
            else if (arrivals.collective != none)
                remote.of(worker).push_back(arrivals);
        }
    });
    deliver(trace, remote, [&](const Arrivals &arrivals) {
        return owner_of_collective(trace, arrivals.collective);
    });
    for (const Arrivals &arrivals : remote.joined())
        found[arrivals.collective - own.begin].merge(arrivals);

    Column<Collective> part(trace.collectives.begin() + own.begin,
                            trace.collectives.begin() + own.end);
    std::uint64_t mismatched = 0;
    for (std::size_t index = 0; index < part.size(); ++index) {
        const Arrivals &arrivals = found[index];
        part[index].kind = arrivals.differs ? CollectiveKind::unknown : arrivals.kind;
        part[index].last = arrivals.last;
        part[index].last_thread = arrivals.last_thread;
        part[index].last_arrival = arrivals.last_arrival;
        mismatched += arrivals.differs ? 1 : 0;
    }
    trace.counters[Counter::mismatched_collectives] = all_sum(trace, mismatched);
    trace.collectives = concatenate(trace, std::move(part));
}

void match_collectives(Trace &trace, std::vector<RankChannels> &channels)
{
    CollectiveMatcher(trace, channels).match();
}

} // namespace tlog
