#include "analysis/iterations/loop.h"

#include "analysis/model/lookup.h"
#include "analysis/names/own_code.h"

#include <algorithm>
#include <map>
#include <set>

namespace tlog
{
namespace
{

// A loop that takes less of the rank's time is not the main one.
constexpr double least_share = 0.1;
// A phase of the program makes this many times more calls than the small visits of its line.
// Time alone would not tell it from a stall.
constexpr std::size_t unlike_sizes = 20;
constexpr Time most_phases = 30;
// Fewer rounds in a visit are the parts of one step.
constexpr std::size_t least_rounds = 4;

// All that one line of a function leads to.
struct Branch {
    std::vector<PlaceId> places;
    Column<Visit> visits;
};

struct Loop {
    std::vector<Cycle> cycles;
    std::size_t count = 0;
    Time time = 0;
};

class LoopFinder
{
public:
    LoopFinder(const Sequence &sequence, Interval period)
        : sequence_(sequence), trace_(sequence.trace), calls_(sequence.calls()),
          first_(calls_.first_ending_after(period.begin)),
          end_(calls_.first_ending_after(period.end)), first_calls_(trace_.places.size(), none),
          line_of_(trace_.places.size(), none)
    {
        const Interval active = trace_.ranks[trace_.threads[sequence.thread].rank].active;
        least_time_ =
            static_cast<Time>(least_share * static_cast<double>(clip(active, period).length()));
    }

    Loop find()
    {
        Branch all;
        for (CallId call = first_; call < end_; ++call)
            if (const PlaceId place = calls_.place[call];
                first_calls_[place] == none && counts(call)) {
                first_calls_[place] = call;
                if (function_of(trace_, place).role != Role::unrecorded)
                    all.places.push_back(place);
            }
        if (all.places.empty())
            return {};
        for (const PlaceId place : all.places) {
            std::vector<FrameId> &path = paths_[place];
            for (FrameId frame = trace_.places[place].frame; frame != none;
                 frame = trace_.frames[frame].caller)
                path.push_back(frame);
            std::ranges::reverse(path);
        }
        all.visits = {{0, first_, end_ - 1}};
        Loop loop = search(all, 0);
        return loop.time >= least_time_ ? std::move(loop) : Loop();
    }

private:
    // The number of failed polls is chance.
    bool counts(CallId call) const
    {
        return (calls_.flags[call] & (call_failed_poll | call_outside)) == 0;
    }

    Time length_of(const Visit &visit) const
    {
        return calls_.leave[visit.last] - calls_.enter[visit.first];
    }

    bool is_collective(PlaceId place) const
    {
        const OperationRange started = started_by(trace_, {sequence_.thread, first_calls_[place]});
        const Rank &rank = trace_.ranks[trace_.threads[sequence_.thread].rank];
        return started.begin < started.end &&
               rank.operations[started.begin].kind == OperationKind::collective;
    }

    // Sorts places by their frame at `depth`. One that has no deeper frame is a branch of its own.
    std::vector<Branch> branches_of(const std::vector<PlaceId> &places, std::size_t depth) const
    {
        std::vector<Branch> branches;
        std::map<FrameId, std::size_t> by_frame;
        for (const PlaceId place : places) {
            const std::vector<FrameId> &path = paths_.at(place);
            const std::size_t index =
                depth + 1 < path.size()
                    ? by_frame.try_emplace(path[depth], branches.size()).first->second
                    : branches.size();
            branches.resize(std::max(branches.size(), index + 1));
            branches[index].places.push_back(place);
        }
        return branches;
    }

    Column<Visit> visits_within(const Branch &parent, const std::vector<Branch> &branches)
    {
        // A row of sends or receives is one exchange, but each collective of a row may be a step.
        std::vector<char> is_single(branches.size());
        for (std::uint32_t line = 0; line < branches.size(); ++line) {
            const std::vector<PlaceId> &places = branches[line].places;
            is_single[line] =
                places.size() == 1 && (branches.size() == 1 || is_collective(places[0]));
            for (const PlaceId place : places)
                line_of_[place] = line;
        }
        Column<Visit> visits;
        for (const Visit &outer : parent.visits) {
            std::uint32_t current = none;
            for (CallId call = outer.first; call <= outer.last; ++call) {
                const std::uint32_t line = line_of_[calls_.place[call]];
                if (line == none || !counts(call))
                    continue;
                if (line == current && is_single[line] == 0)
                    visits.back().last = call;
                else
                    visits.push_back({line, call, call});
                current = line;
            }
        }
        return visits;
    }

    void append(Loop &loop, Cycle cycle) const
    {
        if (cycle.bounds.empty())
            return;
        loop.count += cycle.bounds.size() - 1;
        loop.time += length_of({0, cycle.bounds.front(), cycle.bounds.back() - 1});
        loop.cycles.push_back(std::move(cycle));
    }

    // The visits that are phases of the program, such as the `run` commands of an input script,
    // and no iterations: there are only one or two, or a few outweigh the others. Else none.
    Column<Visit> phases_among(const Column<Visit> &visits) const
    {
        if (visits.size() < least_iterations)
            return visits;
        Column<std::size_t> sizes;
        sizes.reserve(visits.size());
        for (const Visit &visit : visits)
            sizes.push_back(visit.last + 1 - visit.first);
        const auto small = sizes.begin() + std::ssize(sizes) / 4;
        std::ranges::nth_element(sizes, small);
        Column<Visit> phases;
        Time all = 0, in_phases = 0;
        for (const Visit &visit : visits)
            all += length_of(visit);
        for (const Visit &visit : visits)
            if (const Time length = length_of(visit);
                visit.last - visit.first > unlike_sizes * *small && length * most_phases > all) {
                phases.push_back(visit);
                in_phases += length;
            }
        return 4 * in_phases > 3 * all ? phases : Column<Visit>();
    }

    Loop search_each(const Column<Visit> &phases, const Branch &branch, std::size_t depth)
    {
        Loop loop;
        for (const Visit &phase : phases)
            for (Cycle &cycle : search({branch.places, {phase}}, depth).cycles)
                append(loop, std::move(cycle));
        return loop;
    }

    // Steps that call MPI from one line only, and now and then from another, look like a few long
    // visits of that line. This makes each round of the loop within it a visit of its own.
    static Column<Visit> split_into_rounds(const Column<Visit> &visits, std::uint32_t line,
                                           const Column<CallId> &bounds)
    {
        Column<Visit> split;
        auto bound = bounds.begin();
        for (const Visit &visit : visits) {
            split.push_back(visit);
            for (; visit.line == line && bound + 1 != bounds.end() && *bound <= visit.last; ++bound)
                if (*bound > visit.first) {
                    split.back().last = *bound - 1;
                    split.push_back({line, *bound, visit.last});
                }
        }
        return split;
    }

    // The loop in a function, or in its callees, that takes the most time.
    Loop search(const Branch &parent, std::size_t depth)
    {
        std::vector<Branch> branches = branches_of(parent.places, depth);
        while (branches.size() == 1 && parent.places.size() > 1)
            branches = branches_of(parent.places, ++depth);
        const Column<Visit> visits = visits_within(parent, branches);
        Loop best;
        append(best, find_cycle(sequence_, visits, branches.size()));
        if (branches.size() == 1)
            return best;

        std::vector<std::pair<Time, std::uint32_t>> by_time(branches.size());
        for (const Visit &visit : visits)
            by_time[visit.line] = {by_time[visit.line].first + length_of(visit), visit.line};
        std::ranges::sort(by_time, std::greater());
        bool is_own_loop = best.count > 0;
        for (const auto &[time, line] : by_time) {
            if (time == 0 || time < least_time_ || 4 * time < best.time)
                break;
            Branch &branch = branches[line];
            for (const Visit &visit : visits)
                if (visit.line == line)
                    branch.visits.push_back(visit);
            const CallId middle = branch.visits[branch.visits.size() / 2].first;
            const bool is_inside = is_own_loop && middle >= best.cycles[0].bounds.front() &&
                                   middle < best.cycles[0].bounds.back();
            const Column<Visit> phases = phases_among(branch.visits);
            const bool has_phases = !phases.empty();
            Loop inner =
                has_phases ? search_each(phases, branch, depth + 1) : search(branch, depth + 1);
            if (is_inside && !has_phases) {
                if (inner.cycles.size() != 1 || inner.count < least_rounds * branch.visits.size())
                    continue;
                Loop finer;
                append(finer, find_cycle(sequence_,
                                         split_into_rounds(visits, line, inner.cycles[0].bounds),
                                         branches.size()));
                if (finer.count >= least_rounds * best.count)
                    return finer;
            } else if (inner.time * (is_inside ? 2 : 1) > best.time) {
                best = std::move(inner);
                is_own_loop = false;
            }
        }
        return best;
    }

    const Sequence &sequence_;
    const Trace &trace_;
    const Calls &calls_;
    CallId first_;
    CallId end_;
    Time least_time_ = 0;
    std::vector<CallId> first_calls_;               // by place
    std::vector<std::uint32_t> line_of_;            // by place, in the function being searched
    std::map<PlaceId, std::vector<FrameId>> paths_; // outermost first
};

// The one line of the user's code that leads into the library which makes all calls of a loop.
FrameId library_entry(const Sequence &sequence, const Cycle &cycle)
{
    const Trace &trace = sequence.trace;
    const FrameId marker = trace.places[sequence.calls().place[cycle.marker]].frame;
    const FrameId entry = own_frame(trace, marker);
    if (entry == none || entry == marker)
        return none;
    std::vector<char> checked(trace.places.size());
    for (CallId call = cycle.bounds.front(); call < cycle.bounds.back(); ++call)
        if (const PlaceId place = sequence.calls().place[call];
            !std::exchange(checked[place], 1) &&
            own_frame(trace, trace.places[place].frame) != entry)
            return none;
    return entry;
}

// If a step is one solve and nothing else, no call tells a new solve from a solver's restart. But
// samples show between which two places the program comes back to its own loop.
void join_restarts(const Sequence &sequence, Cycle &cycle)
{
    const FrameId entry = library_entry(sequence, cycle);
    if (entry == none)
        return;
    const Trace &trace = sequence.trace;
    const Calls &calls = sequence.calls();
    const auto is_beside_entry = [&](FrameId id) {
        while (id != none && trace.frames[id].caller != trace.frames[entry].caller)
            id = trace.frames[id].caller;
        return id != none && id != entry && trace.frames[id].routine == trace.frames[entry].routine;
    };
    const auto way_to = [&](CallId call) {
        return std::pair(calls.place[call - 1], calls.place[call]);
    };
    std::set<std::pair<PlaceId, PlaceId>> returns;
    for (const Sample &sample : trace.threads[sequence.thread].samples)
        if (is_beside_entry(sample.frame))
            if (const CallId next = calls.first_ending_after(sample.time);
                next > cycle.bounds.front() && next < cycle.bounds.back())
                returns.insert(way_to(next));
    Column<CallId> bounds = {cycle.bounds.front()};
    for (CallId call = bounds[0] + 1; call < cycle.bounds.back() && !returns.empty(); ++call)
        if (returns.contains(way_to(call)))
            bounds.push_back(call);
    if (bounds.size() < least_iterations || 2 * bounds.size() >= cycle.bounds.size())
        return;
    bounds.push_back(cycle.bounds.back());
    cycle = {bounds, bounds[bounds.size() / 2]};
}

} // namespace

std::vector<Cycle> find_main_loop(const Sequence &sequence, Interval period)
{
    std::vector<Cycle> cycles = LoopFinder(sequence, period).find().cycles;
    for (Cycle &cycle : cycles) {
        cycle.bounds = with_hidden_steps(sequence, std::move(cycle.bounds));
        join_restarts(sequence, cycle);
    }
    return cycles;
}

} // namespace tlog
