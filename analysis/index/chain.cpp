#include "analysis/index/chain.h"

#include "analysis/code/words.h"
#include "analysis/index/stretch.h"
#include "analysis/measure/period.h"
#include "analysis/model/lookup.h"
#include "analysis/wording/wording.h"

#include <fmt/core.h>

#include <map>
#include <set>

namespace tlog::index
{
namespace
{

constexpr std::size_t most_waits = 50'000; // bounds the time that a key press takes
constexpr double notable_share = 0.02;
// On the way from a cause to the furthest wait:
constexpr std::size_t tried_at_a_step = 3;
constexpr std::size_t most_tried = 96;
// A function that causes less of a stretch's waiting is not named.
constexpr double leading_part = 0.25;
constexpr std::size_t most_named = 3;

Time overlap(Interval a, Interval b)
{
    return std::min(a.end, b.end) - std::max(a.begin, b.begin);
}

std::size_t first_wait_ending_from(const Thread &thread, Time time)
{
    return std::ranges::lower_bound(thread.waits, time, {}, &Wait::end) - thread.waits.begin();
}

// As in the report, the tracer's own time and pauses overrule a wait.
Time waiting_within(const Thread &thread, Interval time)
{
    Time length = time.length();
    for (auto at = std::ranges::upper_bound(thread.interludes, time.begin, {}, &Interlude::end);
         at != thread.interludes.end() && at->begin < time.end; ++at)
        length -= overlap({at->begin, at->end}, time);
    return length;
}

struct Stretch {
    ThreadId thread;
    Interval time;
};

// Hands the cost of one wait back to the late thread's waits, the latest first, and so on.
class Tracer
{
public:
    explicit Tracer(const Trace &trace) : trace_(trace), splitter_(trace, no_observer_, 0) {}

    // With `wanted`, the root must lie there.
    std::optional<Chain> follow(WaitRef start, std::optional<Stretch> wanted = {})
    {
        nodes_.clear();
        charges_.clear();
        credits_.clear();
        pending_.clear();
        pass_on(start, none, 1);
        for (std::size_t visited = 0; !pending_.empty() && visited < most_waits; ++visited)
            visit(pending_.extract(std::prev(pending_.end())).value().second);
        is_cut_ = !pending_.empty();
        pending_.clear();
        node_ids_.clear();
        return assemble(wanted);
    }

private:
    using NodeId = std::uint32_t;
    struct Node {
        WaitRef ref;
        double share = 0;
        double unsettled = 0;
        NodeId from = none; // the wait that gave it most
        double given = 0;
    };
    struct Charge {
        NodeId node;
        Cause cause;
        bool of_cycle = false;

        auto key() const
        {
            return of_cycle ? std::tuple(RankId(no_rank), CauseKind::computing, PlaceId(none),
                                         PlaceId(none))
                            : std::tuple(cause.rank, cause.kind, cause.after, cause.before);
        }
    };

    const Wait &wait_at(WaitRef ref) const { return trace_.threads[ref.thread].waits[ref.index]; }

    ChainLink link_of(WaitRef ref, double share) const
    {
        const Wait &wait = wait_at(ref);
        return {{ref.thread, wait.call}, {wait.begin, wait.end}, wait.cause, share};
    }

    // The late thread's wait that ends at the same time.
    std::optional<WaitRef> ending_with(WaitRef ref) const
    {
        const Wait &wait = wait_at(ref);
        const Thread &late = trace_.threads[wait.cause];
        const WaitRef next{wait.cause, first_wait_ending_from(late, wait.end)};
        if (next.index == late.waits.size() || wait_at(next).end != wait.end)
            return {};
        return next;
    }

    // The waits from this one round to itself, if they end together, as in a deadlock.
    std::vector<WaitRef> cycle_of(WaitRef start) const
    {
        std::vector<WaitRef> members;
        std::set<ThreadId> passed;
        std::optional<WaitRef> next = start;
        while (next && !off_cycles_.contains({next->thread, next->index}) &&
               passed.insert(next->thread).second) {
            members.push_back(*next);
            next = ending_with(*next);
        }
        const auto cycle =
            next ? std::ranges::find(members, next->thread, &WaitRef::thread) : members.end();
        if (cycle == members.begin())
            return members;
        for (const WaitRef member : std::ranges::subrange(members.begin(), cycle))
            off_cycles_.emplace(member.thread, member.index);
        return {};
    }

    void pass_on(WaitRef ref, NodeId from, double share)
    {
        const auto [known, is_new] =
            node_ids_.try_emplace({ref.thread, ref.index}, static_cast<NodeId>(nodes_.size()));
        Node &node = is_new ? nodes_.emplace_back(Node{ref}) : nodes_[known->second];
        node.share += share;
        node.unsettled += share;
        if (share > node.given) {
            node.given = share;
            node.from = from;
        }
        pending_.emplace(wait_at(ref).end, known->second);
    }

    void visit(NodeId id)
    {
        const WaitRef ref = nodes_[id].ref;
        const double share = std::exchange(nodes_[id].unsettled, 0);
        if (!cycle_of(ref).empty()) {
            charges_.push_back({id, {}, true});
            charges_.back().cause.cost_s = share;
            return;
        }
        const Wait &wait = wait_at(ref);
        std::int64_t &credit =
            credits_.try_emplace(ref.thread, credit_of_all_threads / std::ssize(trace_.threads))
                .first->second;
        const Period period = find_period(trace_, ref, wait, splitter_, credit);
        const Comparison comparison{ref.thread,
                                    wait,
                                    period.since,
                                    period.late_call,
                                    0,
                                    wait.end,
                                    trace_.threads[wait.cause].waits.size()};
        for (const CostSplitter::Share &part : splitter_.shares(comparison))
            pass_on({wait.cause, part.wait}, id, share * part.share);
        splitter_.settle(comparison, share);
        for (const Charges::OfCause &charged : splitter_.take().causes)
            charges_.push_back({id, charged.cause});
    }

    std::optional<Chain> assemble(std::optional<Stretch> wanted) const
    {
        std::map<decltype(charges_[0].key()), double> sums;
        for (const Charge &charge : charges_)
            sums[charge.key()] += charge.cause.cost_s;
        const Charge *root = nullptr;
        const auto weight = [&](const Charge &charge) {
            return std::pair(wanted ? 0 : sums[charge.key()], charge.cause.cost_s);
        };
        for (const Charge &charge : charges_)
            if ((!wanted || (charge.cause.worst_thread == wanted->thread &&
                             overlap(charge.cause.worst_stretch, wanted->time) > 0)) &&
                (!root || weight(charge) > weight(*root)))
                root = &charge;
        if (!root)
            return {};

        Chain chain;
        chain.is_cycle = root->of_cycle;
        chain.kind = root->cause.kind;
        chain.stretch = root->cause.worst_stretch;
        chain.before = root->cause.before;
        chain.share = sums[root->key()];
        if (!chain.is_cycle && chain.kind == CauseKind::computing)
            for (const Charge &charge : charges_)
                if (charge.cause.kind == CauseKind::preempted &&
                    charge.cause.rank == root->cause.rank && charge.cause.before == chain.before)
                    chain.preempted_share += charge.cause.cost_s;
        chain.is_cut = is_cut_;
        for (const Charge &charge : charges_)
            if (!chain.is_cycle && charge.key() == root->key() &&
                charge.cause.cost_s >= notable_share &&
                charge.cause.worst_thread == root->cause.worst_thread &&
                charge.cause.worst_stretch != chain.stretch)
                chain.repeats.push_back(charge.cause.worst_stretch);
        add_links(root->node, chain);
        return chain;
    }

    void add_links(NodeId last, Chain &chain) const
    {
        std::vector<bool> on_path(nodes_.size());
        for (NodeId id = last; id != none; id = nodes_[id].from) {
            on_path[id] = true;
            chain.path.push_back(link_of(nodes_[id].ref, nodes_[id].share));
        }
        std::ranges::reverse(chain.path);
        if (chain.is_cycle) {
            chain.path.pop_back();
            for (const WaitRef member : cycle_of(nodes_[last].ref))
                chain.path.push_back(link_of(member, chain.share));
            chain.stretch = chain.path.back().time;
        }
        for (NodeId id = 0; id < nodes_.size(); ++id)
            if (!on_path[id] && nodes_[id].share >= notable_share)
                chain.branches.push_back(link_of(nodes_[id].ref, nodes_[id].share));
        chain.extent = chain.stretch;
        for (const ChainLink &link : chain.path)
            chain.extent = {std::min(chain.extent.begin, link.time.begin),
                            std::max(chain.extent.end, link.time.end)};
    }

    const Trace &trace_;
    const ExcessObserver no_observer_;
    CostSplitter splitter_;
    std::vector<Node> nodes_;
    std::map<std::pair<ThreadId, std::size_t>, NodeId> node_ids_;
    std::set<std::pair<Time, NodeId>> pending_; // by the end of the wait
    std::map<ThreadId, std::int64_t> credits_;
    std::vector<Charge> charges_;
    // In a hung job all waits end together, and each would walk along all those ahead of it.
    mutable std::set<std::pair<ThreadId, std::size_t>> off_cycles_;
    bool is_cut_ = false;
};

// The longest few waits that a thread ends from `time` on, before it next waits itself.
std::vector<WaitRef> waits_ended_by(const Trace &trace, ThreadId late, Time time,
                                    const std::set<ThreadId> &passed)
{
    constexpr std::size_t looked_at = 8; // in each thread
    const Column<Wait> &own = trace.threads[late].waits;
    const auto next = std::ranges::lower_bound(own, time, {}, &Wait::begin);
    const Time until = next == own.end() ? forever : next->begin;
    std::vector<WaitRef> found;
    for (ThreadId id = 0; id < trace.threads.size(); ++id) {
        if (passed.contains(id))
            continue;
        const Column<Wait> &waits = trace.threads[id].waits;
        const std::size_t first = first_wait_ending_from(trace.threads[id], time);
        for (std::size_t at = first;
             at < std::min(first + looked_at, waits.size()) && waits[at].end <= until; ++at)
            if (waits[at].cause == late &&
                waiting_within(trace.threads[id], {waits[at].begin, waits[at].end}) > 0)
                found.push_back({id, at});
    }
    std::ranges::stable_sort(found, std::greater(), [&](WaitRef ref) {
        const Wait &wait = trace.threads[ref.thread].waits[ref.index];
        return wait.end - wait.begin;
    });
    found.resize(std::min(found.size(), tried_at_a_step));
    return found;
}

// Goes from wait to wait for as long as the stretch's code causes most of each, and never back to a
// thread that it has passed.
std::optional<Chain> chain_from_cause(const Trace &trace, const Assessment &whole, Stretch root)
{
    std::set<ThreadId> passed = {root.thread};
    std::vector<WaitRef> next = waits_ended_by(trace, root.thread, root.time.end, passed);
    // The report may know of a wait that comes later.
    for (const Cause &cause : whole.causes.causes)
        if (cause.worst_thread == root.thread && cause.worst_stretch == root.time) {
            const Thread &waiter = trace.threads[cause.worst_waiter.thread];
            for (const Wait &wait : waits_of(waiter, cause.worst_waiter.call))
                next.insert(next.begin(), {cause.worst_waiter.thread,
                                           static_cast<std::size_t>(&wait - waiter.waits.data())});
        }
    Tracer tracer(trace);
    std::optional<Chain> furthest;
    for (std::size_t tried = 0, at = 0; at < next.size() && tried < most_tried; ++tried) {
        std::optional<Chain> chain = tracer.follow(next[at++], root);
        if (!chain ||
            (furthest && (chain->share < 0.5 || chain->path.size() <= furthest->path.size())))
            continue;
        furthest = std::move(chain);
        if (furthest->is_cut)
            break;
        const ChainLink &first = furthest->path.front();
        passed.insert(first.call.thread);
        next = waits_ended_by(trace, first.call.thread, first.time.end, passed);
        at = 0;
    }
    return furthest;
}

// How long a stretch was seen to run a routine, by its samples or its regions.
Time time_in(const Trace &trace, const CodeMap &map, Stretch stretch, RoutineId routine)
{
    const Thread &thread = trace.threads[stretch.thread];
    Time time = 0;
    if (map.is_exact()) {
        // A region that makes MPI calls may have begun long before, and may contain itself.
        Interval rest = stretch.time;
        for (const Region &region : thread.regions) {
            if (region.begin >= rest.end)
                break;
            if (region.end > rest.begin &&
                trace.functions[region.function].name == map.routines()[routine].name) {
                time += overlap({region.begin, region.end}, rest);
                rest.begin = std::min(region.end, rest.end);
            }
        }
        return time;
    }
    const std::vector<bool> within = map.frames_within({&routine, 1});
    for (auto at = std::ranges::lower_bound(thread.samples, stretch.time.begin, {}, &Sample::time);
         at != thread.samples.end() && at->time < stretch.time.end; ++at)
        if (at->frame != none && within[at->frame])
            time += at->weight;
    return time;
}

// One stretch has too few samples to tell which function took longer than on other ranks. So the
// candidates are those that the report blames, and the stretch only chooses among them.
void name_code(const IndexedTrace &run, Chain &chain)
{
    const Trace &trace = run.trace;
    const Assessment &whole = run.whole;
    if (chain.is_cycle || chain.kind != CauseKind::computing)
        return;
    const CodeMap &map = *whole.code.map;
    const RankId rank = trace.threads[chain.root_thread()].rank;
    double all_s = 0;
    for (const Cause &cause : whole.causes.causes)
        if (cause.rank == rank && cause.kind == chain.kind && cause.before == chain.before)
            all_s += cause.cost_s;
    std::map<RoutineId, std::pair<double, FrameId>> blamed; // with its costliest frame
    for (const CausedByCode &part : whole.code.waiting.paths)
        if (part.rank == rank && part.before == chain.before)
            blamed.try_emplace(map.frames()[part.to_change].routine, 0, part.to_change)
                .first->second.first += part.cost_s;

    std::pair<bool, double> best{false, leading_part * all_s};
    for (const auto &[routine, blame] : blamed) {
        const Time seen = time_in(trace, map, {chain.root_thread(), chain.stretch}, routine);
        if (seen > 0)
            chain.seen.push_back(routine);
        const bool leads = blame.first >= leading_part * all_s;
        const bool is_seen = leads ? seen > 0 : 2 * seen > chain.stretch.length();
        if (std::pair(is_seen, blame.first) > best) {
            best = {is_seen, blame.first};
            chain.code = blame.second;
            chain.code_is_seen = is_seen;
            chain.to_change = routine;
        }
    }
    std::ranges::stable_sort(chain.seen, std::greater(),
                             [&](RoutineId routine) { return blamed[routine].first; });
    // What like stretches lend to a short one was not seen in it.
    if (const StretchParts parts = parts_of(run, chain.root_thread(), chain.stretch);
        parts.like_samples == 0)
        for (const StretchParts::Function &function : parts.functions)
            if (const RoutineId routine = map.frames()[function.frame].routine;
                std::ranges::count(chain.seen, routine) == 0)
                chain.seen.push_back(routine);
}

// "`a`, `b` and `c`"
std::string names_of(const CodeMap &map, const std::vector<RoutineId> &routines)
{
    std::string text;
    for (std::size_t at = 0; at < std::min(routines.size(), most_named + 1); ++at) {
        text += at == 0 ? "" : at == most_named || at + 1 == routines.size() ? " and " : ", ";
        text += at == most_named ? fmt::format("{} more", routines.size() - at)
                                 : fmt::format("`{}`", map.routines()[routines[at]].label);
    }
    return text;
}

std::string cause_text(const Trace &trace, const Assessment &whole, const Chain &chain)
{
    if (chain.is_cycle)
        return "These ranks wait for one another";
    const std::string who = fmt::format("Rank {}", trace.threads[chain.root_thread()].rank);
    const std::string call = chain.before == none ? "its end" : wording::call(trace, chain.before);
    if (chain.kind == CauseKind::transfer)
        return who + " spends longer in " + call;
    if (chain.kind == CauseKind::preempted)
        return who + " loses its core before " + call;
    if (chain.kind == CauseKind::unexplained)
        return who + " starts late, pauses or writes the trace before " + call;
    if (chain.code == none && chain.seen.empty())
        return who + " computes longer before " + call;
    // The share is the whole stretch's, so no function is given as its cause.
    const CodeMap &map = *whole.code.map;
    std::string text = who + " computes longer in this stretch";
    if (!chain.seen.empty())
        text += ", which runs " + names_of(map, chain.seen);
    if (chain.code != none &&
        std::ranges::count(chain.seen, map.frames()[chain.code].routine) == 0) {
        const Frame &frame = map.frames()[chain.code];
        text += "; usually " + wording::code(trace, map.routines()[frame.routine], frame.site) +
                " is to blame";
    }
    return text;
}

} // namespace

std::optional<Chain> chain_through(const IndexedTrace &run, ThreadId thread, Interval time)
{
    const Trace &trace = run.trace;
    const Column<Wait> &waits = trace.threads[thread].waits;
    WaitRef longest{thread};
    Time most = 0, waiting = 0;
    for (std::size_t at = first_wait_ending_from(trace.threads[thread], time.begin);
         at < waits.size() && waits[at].begin < time.end; ++at) {
        const Time length =
            waiting_within(trace.threads[thread], {std::max(waits[at].begin, time.begin),
                                                   std::min(waits[at].end, time.end)});
        waiting += length;
        if (length > most) {
            most = length;
            longest.index = at;
        }
    }
    std::optional<Chain> chain;
    if (2 * waiting <= time.length())
        chain = chain_from_cause(trace, run.whole, {thread, time});
    if (!chain && most > 0)
        chain = Tracer(trace).follow(longest);
    if (chain)
        name_code(run, *chain);
    return chain;
}

std::pair<ThreadId, Interval> longest_wait(const Trace &trace, const std::vector<RankId> &ranks,
                                           Interval range)
{
    std::pair<ThreadId, Interval> longest{none, {}};
    Time most = 0;
    for (const RankId id : ranks) {
        const Rank &rank = trace.ranks[id];
        for (ThreadId t = rank.first_thread; t < rank.first_thread + rank.thread_count; ++t) {
            const Column<Wait> &waits = trace.threads[t].waits;
            for (std::size_t at = first_wait_ending_from(trace.threads[t], range.begin + 1);
                 at < waits.size() && waits[at].end <= range.end; ++at)
                if (const Interval time{waits[at].begin, waits[at].end};
                    time.length() > most && waiting_within(trace.threads[t], time) > most) {
                    most = waiting_within(trace.threads[t], time);
                    longest = {t, time};
                }
        }
    }
    return longest;
}

std::pair<std::string, std::string> describe(const Trace &trace, const Assessment &whole,
                                             const Chain &chain)
{
    const ChainLink &first = chain.path.front();
    const char *subject = chain.is_cycle || chain.kind != CauseKind::computing ? "This causes"
                          : chain.preempted_share > 0 ? "The stretch's work causes"
                                                      : "The stretch causes";
    std::string effect = fmt::format(
        "{} {}{} of the {} that rank {} waits",
        chain.repeats.empty() ? subject
                              : fmt::format("{} such stretches cause", chain.repeats.size() + 1),
        chain.is_cut ? "at least " : "", wording::percent(chain.share),
        wording::duration(seconds(waiting_within(trace.threads[first.call.thread], first.time))),
        trace.threads[first.call.thread].rank);
    if (chain.path.size() > 1 && !chain.is_cycle)
        effect += ", through " + wording::counted(chain.path.size() - 1, "other wait");
    if (chain.preempted_share >= 0.005)
        effect += "; preemption causes another " + wording::percent(chain.preempted_share);
    return {cause_text(trace, whole, chain), effect};
}

} // namespace tlog::index
