#include "analysis/iterations/cycle.h"

#include <algorithm>
#include <numeric>

namespace tlog
{
namespace
{

// A line that is visited this often is in a loop, and no helper that is merely used a few times.
constexpr std::size_t evident_visits = 5;
// The lines of the main loop are visited over at least this share of the longest-lived line's time.
constexpr double least_lifetime = 0.75;
// Bounds the passes over the visits.
constexpr std::size_t most_outer_candidates = 32;

using Positions = Column<std::uint32_t>; // in the visits

class CycleFinder
{
public:
    CycleFinder(const Sequence &sequence, const Column<Visit> &visits, std::size_t lines)
        : sequence_(sequence), visits_(visits), by_line_(lines)
    {
        for (std::uint32_t position = 0; position < visits.size(); ++position)
            by_line_[visits[position].line].push_back(position);
    }

    Cycle find()
    {
        std::vector<std::uint32_t> lines(by_line_.size());
        std::iota(lines.begin(), lines.end(), 0);
        std::erase_if(lines, [&](auto line) { return by_line_[line].size() < least_iterations; });
        if (lines.empty())
            return {};
        std::ranges::sort(lines, {}, [&](auto line) {
            return std::pair(-std::ssize(by_line_[line]), by_line_[line].front());
        });

        // Begin with the innermost loop, and move out while a rarer line marks a loop around it.
        marks_ = by_line_[innermost_of(lines)];
        bool is_nested = false;
        std::size_t tried = 0;
        for (const std::uint32_t line : lines)
            if (by_line_[line].size() <= marks_.size() && tried++ < most_outer_candidates)
                is_nested |= move_out_to(line);

        Cycle cycle = {split(), visits_[marks_[marks_.size() / 2]].first};
        if (!is_nested)
            join_rounds(cycle.bounds);
        return cycle.bounds.size() > least_iterations ? std::move(cycle) : Cycle();
    }

private:
    double lifetime(std::uint32_t line) const
    {
        const Calls &calls = sequence_.calls();
        return seconds(calls.leave[visits_[by_line_[line].back()].last] -
                       calls.enter[visits_[by_line_[line].front()].first]);
    }

    // `lines` has the most visited first.
    std::uint32_t innermost_of(const std::vector<std::uint32_t> &lines) const
    {
        const std::size_t least = std::min(evident_visits, by_line_[lines.front()].size());
        double longest = 0;
        for (const std::uint32_t line : lines)
            if (by_line_[line].size() >= least)
                longest = std::max(longest, lifetime(line));
        return *std::ranges::find_if(
            lines, [&](auto line) { return lifetime(line) >= least_lifetime * longest; });
    }

    Column<CallId> first_calls(const Positions &positions) const
    {
        Column<CallId> calls;
        calls.reserve(positions.size());
        for (const std::uint32_t position : positions)
            calls.push_back(visits_[position].first);
        return calls;
    }

    // A line's first visit after each mark.
    Positions once_a_round(std::uint32_t line) const
    {
        Positions firsts;
        auto next_mark = marks_.begin();
        for (const std::uint32_t position : by_line_[line]) {
            const auto passed = next_mark;
            while (next_mark != marks_.end() && *next_mark <= position)
                ++next_mark;
            if (firsts.empty() || next_mark != passed)
                firsts.push_back(position);
        }
        return firsts;
    }

    // The lines that most rounds visit.
    const std::vector<bool> &members()
    {
        if (members_.empty())
            for (std::uint32_t line = 0; line < by_line_.size(); ++line)
                members_.push_back(2 * by_line_[line].size() > marks_.size() &&
                                   2 * once_a_round(line).size() > marks_.size());
        return members_;
    }

    // A line after which the round goes on in its middle is a branch within the loop.
    bool lies_between_rounds(const Positions &positions)
    {
        const std::vector<bool> &is_member = members();
        const auto next_member = [&](std::uint32_t from) {
            return std::find_if(visits_.begin() + from, visits_.end(),
                                [&](const Visit &visit) { return is_member[visit.line]; });
        };
        const std::uint32_t first_line = next_member(0)->line;
        return std::ranges::all_of(positions, [&](std::uint32_t position) {
            const auto next = next_member(position);
            return next == visits_.end() || next->line == first_line;
        });
    }

    bool move_out_to(std::uint32_t line)
    {
        if (members()[line])
            return false;
        // A second inner loop marks the step too, with its first round.
        Positions outer = once_a_round(line);
        if (2 * outer.size() > by_line_[line].size() + 1)
            outer = by_line_[line];
        if (outer.size() < least_iterations || !lies_between_rounds(outer) ||
            !is_outer_loop(sequence_, first_calls(marks_), first_calls(outer)))
            return false;
        marks_ = std::move(outer);
        members_.clear();
        return true;
    }

    // Cuts the visits between each two marks where the first iteration shows the loop to begin.
    Column<CallId> split()
    {
        const auto is_in_loop = [&](std::uint32_t position) {
            const Positions &others = by_line_[visits_[position].line];
            const auto inside = std::ranges::lower_bound(others, marks_.front());
            return others.size() > 1 && inside != others.end() && *inside <= marks_.back();
        };
        const std::uint32_t marker = visits_[marks_.front()].line;
        std::vector<bool> comes_before(by_line_.size());
        std::uint32_t begin = marks_.front();
        while (begin > 0 && is_in_loop(begin - 1))
            comes_before[visits_[--begin].line] = true;
        const bool begins_with_marker = begin == marks_.front();

        const std::vector<bool> &is_member = members();
        Column<CallId> bounds = {visits_[begin].first};
        bounds.reserve(marks_.size() + 1);
        for (std::size_t round = 1; round < marks_.size(); ++round) {
            std::uint32_t cut = begins_with_marker ? marks_[round] : marks_[round - 1] + 1;
            for (std::uint32_t at = cut; at < marks_[round]; ++at) {
                const std::uint32_t line = visits_[at].line;
                if (comes_before[line]) {
                    cut = at;
                    break;
                }
                // Without the usual first line, a branch that replaces it begins the iteration.
                if (is_member[line] || line == marker)
                    cut = at + 1;
            }
            bounds.push_back(visits_[cut].first);
        }
        std::uint32_t end = marks_.back() + 1;
        while (end < visits_.size() && is_in_loop(end) && !comes_before[visits_[end].line])
            ++end;
        bounds.emplace_back(visits_[end - 1].last + 1);
        return bounds;
    }

    void join_rounds(Column<CallId> &bounds) const
    {
        const std::size_t rounds = rounds_per_step(sequence_, {bounds.data(), bounds.size() - 1});
        const std::size_t steps = (bounds.size() - 1) / rounds;
        for (std::size_t step = 1; step <= steps && rounds > 1; ++step)
            bounds[step] = bounds[step * rounds];
        bounds.resize(steps + 1);
    }

    const Sequence &sequence_;
    const Column<Visit> &visits_;
    std::vector<Positions> by_line_;
    Positions marks_; // one visit in each round of the loop found so far
    std::vector<bool> members_;
};

} // namespace

Cycle find_cycle(const Sequence &sequence, const Column<Visit> &visits, std::size_t lines)
{
    return CycleFinder(sequence, visits, lines).find();
}

} // namespace tlog
