// Each stuck rank gets the most specific explanation that fits. Ranks that only wait behind it get
// no finding of their own.
#include "analysis/hangs/diagnosis.h"

#include "analysis/findings/detectors.h"
#include "analysis/hangs/cycles.h"
#include "analysis/model/lookup.h"
#include "analysis/model/spread.h"
#include "analysis/wording/wording.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

namespace tlog
{
namespace
{

using namespace wording;
using Group = std::vector<const Position *>;

// A healthy job is in the middle of some call at any moment.
constexpr Time shortest_stall = 250'000'000;
constexpr std::size_t most_named = 4;

std::vector<RankId> ranks_of(const Group &group)
{
    std::vector<RankId> result;
    for (const Position *position : group)
        result.push_back(position->rank);
    std::sort(result.begin(), result.end());
    result.erase(std::unique(result.begin(), result.end()), result.end());
    return result;
}

// A question that takes a pass over one rank's events, and so is answered by the process that owns
// it.
struct Search {
    RankId rank;
    // Whether the thread's call at `place` is overdue, if there is a thread.
    ThreadId thread = none;
    PlaceId place = none;
    Interval lasted{};
    // Otherwise, the rank's send that nearly meets this receive.
    RankId receiver = no_rank;
    CommId comm = none;
    std::int32_t tag = any_tag;
};

// In a running job, a call may just be as slow as it has been before. Returns one such call.
std::uint32_t find_slow_call(const Trace &trace, const Search &search)
{
    const Calls &calls = trace.threads[search.thread].calls;
    for (CallId call = 0; call + 1 < calls.size(); ++call)
        if (calls.place[call] == search.place && calls.leave[call] < search.lasted.begin &&
            2 * (calls.leave[call] - calls.enter[call]) > search.lasted.length())
            return call;
    return none;
}

// The latest send that has no partner, and would be the receive's but for its envelope.
std::uint32_t find_near_miss(const Trace &trace, const Search &search)
{
    const auto &operations = trace.ranks[search.rank].operations;
    for (OperationId id = operations.size(); id-- > 0;) {
        const Operation &send = operations[id];
        const bool tags_meet =
            send.tag == search.tag || send.tag == any_tag || search.tag == any_tag;
        // A summary that has forgotten a channel no longer knows of its earlier receives.
        if (trace.totals && trace.totals->lacks_channels &&
            arrival_of(trace, trace.ranks[search.rank], send) < trace.totals->gap.end)
            continue;
        // One whose receive passed during a pause has no match either.
        if (send.kind == OperationKind::send && send.has(operation_unmatched) &&
            !send.has(operation_cancelled) &&
            (send.peer == search.receiver || send.peer == no_rank) &&
            tags_meet != (send.comm == search.comm))
            return id;
    }
    return none;
}

// What those two find, by the Position or the Need that was asked about.
using Found = std::map<const void *, std::uint32_t>;

Found search_events(const Trace &trace, const std::vector<Position> &positions)
{
    std::vector<Search> searches;
    std::vector<const void *> subjects;
    for (const Position &position : positions) {
        if (trace.state == RunState::running && !position.needs.empty()) {
            searches.push_back({position.rank,
                                position.thread,
                                position.place,
                                {position.since, position.since + position.length}});
            subjects.push_back(&position);
        }
        for (const Need &need : position.needs) {
            if (need.kind != OperationKind::receive || !need.ranks)
                continue;
            searches.push_back(
                {need.ranks->front(), none, none, {}, position.rank, need.comm, need.tag});
            subjects.push_back(&need);
        }
    }
    searches = all_gather(trace, std::move(searches));
    std::vector<std::uint32_t> results(searches.size(), none);
    parallel_for(searches.size(), [&](std::size_t index, std::size_t) {
        if (const Search &search = searches[index]; own_ranks(trace).contains(search.rank))
            results[index] =
                (search.thread != none ? find_slow_call : find_near_miss)(trace, search);
    });
    results = all_reduce(trace, std::move(results), [](auto &all, const auto &more) {
        std::ranges::transform(all, more, all.begin(), std::ranges::min);
    });
    Found found;
    for (std::size_t index = 0; index < subjects.size(); ++index)
        if (results[index] != none)
            found[subjects[index]] = results[index];
    return found;
}

class Diagnosis
{
public:
    Diagnosis(const Trace &trace, const std::vector<Position> &positions, const Found &found)
        : trace_(trace), positions_(positions), found_(found), by_rank_(trace.ranks.size()),
          explained_(trace.ranks.size())
    {
        for (const Position &position : positions)
            if (!by_rank_[position.rank])
                by_rank_[position.rank] = &position;
    }

    std::vector<Finding> run()
    {
        find_collective_mismatches();
        find_envelope_mismatches();
        find_cycles();
        find_absent_ranks();
        if (findings_.empty())
            find_standstill();
        return std::move(findings_);
    }

private:
    // Whether it has stopped for good, or at least for long.
    bool is_stuck(const Position &position) const
    {
        return trace_.state != RunState::running || position.length >= shortest_stall;
    }

    bool is_overdue(const Position &position) const { return !found_.contains(&position); }

    bool is_blocked(const Position &position) const
    {
        return !position.needs.empty() && is_stuck(position);
    }

    // A rank whose record is cut short may have done anything since.
    bool is_recorded(RankId rank) const
    {
        const Activity activity = by_rank_[rank]->activity;
        return activity != Activity::unknown && activity != Activity::unrecorded;
    }

    std::string sentence(const Position &position) const
    {
        const std::string needs = describe_needs(position);
        return fmt::format("Rank {} is {}{}.", position.rank, describe_place(trace_, position),
                           needs.empty() ? "" : ", and waits for " + needs);
    }

    Finding &add(FindingKind kind, const Position &culprit, const Group &waiters)
    {
        Tally tally;
        for (const Position *waiter : waiters) {
            tally.add(seconds(waiter->length), waiter->thread, {waiter->since, trace_.span.end});
            explained_[waiter->rank] = true;
        }
        return findings_.emplace_back(
            start_finding(trace_, kind, culprit.rank, culprit.place, tally));
    }

    void list(Finding &finding, const Group &group) const
    {
        for (std::size_t i = 0; i < std::min(group.size(), most_named); i++)
            finding.evidence.push_back(sentence(*group[i]));
        if (group.size() > most_named)
            finding.evidence.push_back(
                fmt::format("And so on for {} more.", group.size() - most_named));
    }

    void find_collective_mismatches();
    void find_envelope_mismatches();
    void find_cycles();
    void find_absent_ranks();
    void find_standstill();

    const Trace &trace_;
    const std::vector<Position> &positions_;
    const Found &found_;
    std::vector<const Position *> by_rank_;
    std::vector<bool> explained_;
    std::vector<Finding> findings_;
};

// The first member that called another operation, or named another root.
OperationRef find_dissenter(const Trace &trace, const Operation &own)
{
    const Collective &collective = trace.collectives[own.match];
    const bool one_group = trace.communicators[collective.comm].first_group == 0;
    for (std::uint32_t member = 0; member < collective.size; member++)
        if (const OperationRef ref = member_of(trace, collective, member)) {
            const Operation &other = operation_of(trace, ref);
            if (other.collective != CollectiveKind::unknown &&
                own.collective != CollectiveKind::unknown &&
                (other.collective != own.collective || (one_group && other.peer != own.peer)))
                return ref;
        }
    return {};
}

void Diagnosis::find_collective_mismatches()
{
    std::map<std::uint32_t, std::pair<OperationRef, Group>> by_collective;
    for (const Position &position : positions_)
        for (const OperationId id : position.operations) {
            const Operation &operation = trace_.ranks[position.rank].operations[id];
            if (operation.kind != OperationKind::collective || operation.match == none)
                continue;
            auto &[first, waiters] = by_collective[operation.match];
            if (waiters.empty())
                first = {position.rank, id};
            waiters.push_back(&position);
        }
    const auto what = [&](OperationRef ref) {
        const Operation &operation = operation_of(trace_, ref);
        return call(trace_, place_of(trace_, start_of(trace_.ranks[ref.rank], operation))) +
               (operation.peer == no_rank ? "" : fmt::format(" with root {}", operation.peer));
    };
    for (const auto &[index, entry] : by_collective) {
        const auto &[first, waiters] = entry;
        const Operation &own = operation_of(trace_, first);
        const OperationRef other = find_dissenter(trace_, own);
        if (!other)
            continue;
        Finding &finding = add(FindingKind::collective_mismatch, *waiters.front(), waiters);
        finding.title = "Ranks disagree about a collective";
        finding.text = fmt::format("Where rank {} calls {}, rank {} calls {}.", first.rank,
                                   what(first), other.rank, what(other));
        finding.evidence = {
            fmt::format("Both stand at the same position among the collectives of {}.",
                        communicator(trace_, own.comm))};
        finding.remedy = "All members must call the same collectives, in the same order and with "
                         "the same root. Look for a branch that depends on the rank.";
    }
}

void Diagnosis::find_envelope_mismatches()
{
    struct Miss {
        const Need *need = nullptr;
        RankId sender = no_rank;
        const Operation *send = nullptr;
        Group waiters;
    };
    std::map<PlaceId, Miss> by_place;
    for (const Position &position : positions_)
        for (const Need &need : position.needs) {
            if (need.kind != OperationKind::receive || !need.ranks || !is_stuck(position))
                continue;
            // A sender that is still running may yet send the right message.
            const Position &sender = *by_rank_[need.ranks->front()];
            const bool has_stopped = sender.activity == Activity::finalizing ||
                                     is_blocked(sender) || sender.length >= shortest_stall;
            if (!found_.contains(&need) || !has_stopped || !is_recorded(sender.rank))
                continue;
            const Operation *send = &trace_.ranks[sender.rank].operations[found_.at(&need)];
            Miss &miss = by_place.try_emplace(position.place, Miss{&need, sender.rank, send, {}})
                             .first->second;
            miss.waiters.push_back(&position);
            break;
        }
    for (const auto &[place, miss] : by_place) {
        const Position &receiver = *miss.waiters.front();
        const bool tags = miss.send->comm == miss.need->comm;
        const auto envelope = [&](CommId comm, std::int32_t tag) {
            return tags ? fmt::format("with tag {}", tag) : "on " + communicator(trace_, comm);
        };
        Finding &finding = add(FindingKind::envelope_mismatch, receiver, miss.waiters);
        finding.title = tags ? "Tags do not meet" : "Communicators do not meet";
        finding.text = fmt::format(
            "Rank {} waits in {} for a message {}, but rank {} sent one {}, in {}.", receiver.rank,
            call(trace_, place), envelope(miss.need->comm, miss.need->tag), miss.sender,
            envelope(miss.send->comm, miss.send->tag),
            call(trace_, place_of(trace_, start_of(trace_.ranks[miss.sender], *miss.send))));
        finding.evidence = {"Nothing has received that message.", sentence(*by_rank_[miss.sender])};
        if (miss.waiters.size() > 1)
            finding.evidence.push_back("The same holds for " + ranks(ranks_of(miss.waiters)) + ".");
        finding.remedy = fmt::format("Give the send and the receive the same {}. If they are two "
                                     "messages, receive them in the order in which they are sent.",
                                     tags ? "tag" : "communicator");
    }
}

void Diagnosis::find_cycles()
{
    // Pairs of ranks that hang in the same lines are one fault.
    std::map<PlaceId, std::pair<Group, Group>> by_place;
    for (const Group &cycle : find_wait_cycles(positions_, trace_.ranks.size())) {
        const auto is_new = [&](const Position *member) {
            return !explained_[member->rank] && is_stuck(*member);
        };
        if (!std::all_of(cycle.begin(), cycle.end(), is_new))
            continue;
        auto &[first, all] = by_place[cycle.front()->place];
        if (first.empty())
            first = cycle;
        all.insert(all.end(), cycle.begin(), cycle.end());
    }
    for (const auto &[place, entry] : by_place) {
        const auto &[cycle, all] = entry;
        std::string ring;
        for (std::size_t i = 0; i < cycle.size(); i++)
            if (i < most_named || i + 1 == cycle.size())
                ring += fmt::format("{} -> ", cycle[i]->rank);
            else if (i == most_named)
                ring += "... -> ";
        Finding &finding = add(FindingKind::deadlock, *cycle.front(), all);
        finding.title =
            cycle.size() == 1
                ? fmt::format("Deadlock: rank {} waits for itself", finding.rank)
                : fmt::format("Deadlock: {} wait for each other", ranks(ranks_of(cycle)));
        finding.text = fmt::format("The waits form a cycle, {}{}, and rank {} is stuck in {}.",
                                   ring, finding.rank, finding.rank, call(trace_, place));
        list(finding, cycle);
        if (all.size() > cycle.size())
            finding.evidence.push_back(
                fmt::format("{} are in cycles like it.", counted(all.size(), "rank")));
        if (std::any_of(cycle.begin(), cycle.end(),
                        [](auto *member) { return member->has_free_thread; }))
            finding.evidence.emplace_back(
                "Another thread of these ranks could still end the cycle.");
        const bool collective = std::any_of(cycle.begin(), cycle.end(), [](auto *member) {
            return member->needs.front().kind == OperationKind::collective;
        });
        finding.remedy =
            collective ? "Let all ranks take their collectives and messages in the same order."
                       : "Use MPI_Sendrecv, or start the receives with MPI_Irecv before "
                         "any call that blocks. MPI_Send may wait for its receive.";
    }
}

std::string advice_on_absent(const Trace &trace, const Position &culprit)
{
    if (function_of(trace, culprit.place).name == "MPI_Abort")
        return fmt::format("Rank {} ended the job there. See what made it call MPI_Abort.",
                           culprit.rank);
    if (culprit.activity == Activity::finalizing)
        return fmt::format("Rank {} will never come. Look for a branch or an early exit that skips "
                           "the call, or for a loop that it leaves too soon.",
                           culprit.rank);
    if (trace.state == RunState::running)
        return fmt::format("Look again later. If rank {} is still there, see what it does from "
                           "that call on: it may be in an endless loop.",
                           culprit.rank);
    return fmt::format("See what rank {} does from that call on: it may be slow, in an endless "
                       "loop, or dead. If the job was stopped in mid-run, nothing need be wrong.",
                       culprit.rank);
}

void Diagnosis::find_absent_ranks()
{
    struct Absence {
        Group absent, waiters;
    };
    // By the kind of need, then by where the first absent rank is.
    std::map<std::pair<bool, PlaceId>, Absence> absences;
    std::map<const std::vector<RankId> *, Absence *> by_list;
    for (const Position &position : positions_) {
        if (explained_[position.rank] || !is_stuck(position))
            continue;
        for (const Need &need : position.needs) {
            if (!need.ranks)
                continue;
            const auto [entry, is_new] = by_list.try_emplace(need.ranks.get(), nullptr);
            Absence *&absence = entry->second;
            for (std::size_t i = 0; is_new && i < need.ranks->size(); i++) {
                const Position &other = *by_rank_[(*need.ranks)[i]];
                if (!other.needs.empty() || explained_[other.rank] || !is_recorded(other.rank))
                    continue;
                if (other.activity != Activity::finalizing && !is_overdue(position))
                    break;
                if (!absence)
                    absence = &absences[{need.kind == OperationKind::collective, other.place}];
                absence->absent.push_back(&other);
            }
            if (absence && (absence->waiters.empty() || absence->waiters.back() != &position))
                absence->waiters.push_back(&position);
        }
    }
    for (const auto &[key, absence] : absences) {
        const bool collective = key.first;
        const Position &culprit = *absence.absent.front(), &waiter = *absence.waiters.front();
        const std::vector<RankId> absent = ranks_of(absence.absent),
                                  waiting = ranks_of(absence.waiters);
        Finding &finding =
            add(collective ? FindingKind::missing_rank : FindingKind::missing_partner, culprit,
                absence.waiters);
        const std::string who = capitalized(ranks(absent));
        const bool may_come =
            trace_.state == RunState::running && culprit.activity != Activity::finalizing;
        finding.title =
            may_come ? fmt::format("{} {} not come yet", who, absent.size() == 1 ? "has" : "have")
            : collective ? fmt::format("{} {} missing from a collective", who,
                                       absent.size() == 1 ? "is" : "are")
                         : fmt::format("{} {} not answer", who, absent.size() == 1 ? "does" : "do");
        finding.text = fmt::format(
            "{} {} in {} for {}; rank {} is {}.", capitalized(ranks(waiting)),
            waiting.size() == 1 ? "waits" : "wait", call(trace_, waiter.place),
            collective || waiting.size() > 1 ? ranks(absent) : describe_needs(waiter), culprit.rank,
            collective && culprit.activity == Activity::in_call && culprit.place == waiter.place
                ? "still in an earlier call there"
                : describe_place(trace_, culprit));
        finding.evidence = {sentence(waiter)};
        if (culprit.length >= shortest_stall)
            finding.evidence.push_back(
                fmt::format("Rank {} has made no progress in MPI for {} or more.", culprit.rank,
                            duration(seconds(culprit.length))));
        finding.remedy = advice_on_absent(trace_, culprit);
    }
}

// Receives from any source have no single rank to blame, and polls are part of no cycle.
void Diagnosis::find_standstill()
{
    Group waiters;
    for (const Position &position : positions_) {
        const auto is_certain = [](const Need &need) { return need.certain; };
        const bool waits = is_blocked(position) && !position.has_free_thread &&
                           (position.only_polls || std::ranges::all_of(position.needs, is_certain));
        if (waits)
            waiters.push_back(&position);
        else if (position.activity != Activity::finalizing)
            return;
    }
    if (waiters.empty())
        return;
    Finding &finding = add(FindingKind::deadlock, *waiters.front(), waiters);
    finding.title = "Deadlock: no rank is left to send";
    finding.text =
        fmt::format("Every rank waits or is in MPI_Finalize, and rank {} is stuck in {}.",
                    finding.rank, call(trace_, finding.place));
    list(finding, waiters);
    if (std::ranges::any_of(waiters, &Position::only_polls)) {
        finding.title = "Probably a deadlock: no rank is left to send";
        finding.evidence.emplace_back("A loop of polls could still give up, as at a time limit.");
    }
    finding.remedy =
        "Compare the number of messages that are sent with the number that is expected.";
}

} // namespace

std::vector<Finding> diagnose_hang(const Trace &trace, const std::vector<Position> &positions)
{
    const Found found = search_events(trace, positions);
    return positions.empty() ? std::vector<Finding>() : Diagnosis(trace, positions, found).run();
}

} // namespace tlog
