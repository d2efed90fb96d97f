// The times that a view steps to and that a measurement snaps to: iterations, and events' edges.
#pragma once

#include "analysis/iterations/iterations.h"

namespace tlog::index
{

// Iterations are given by their place in Iterations::times, which must not be empty.

// The one that is exactly this time, if there is one. Here the list may be empty.
std::optional<std::size_t> iteration_of(const Iterations &all, Interval time);
// How many end by this time.
std::size_t iterations_over_by(const Iterations &all, Time time);
// The longest but for a warm-up. With `after`, the next in order of length, going round.
std::size_t longest_iteration(const Iterations &all, std::optional<std::size_t> after = {});
// One that lasts the median time.
std::size_t typical_iteration(const Iterations &all);

// Consecutive iterations that share a bar of a chart.
struct IterationBar {
    std::size_t first;
    std::size_t end;
    std::size_t longest;
    Time mean;
};

// Those from `first` up to `end`, in at most `most` bars.
std::vector<IterationBar> iteration_bars(const Iterations &all, std::size_t first, std::size_t end,
                                         std::size_t most);

// The first beginning or end of a call, wait or region, or the first mark, that lies strictly after
// or before a time.
std::optional<Time> next_edge(const Trace &trace, ThreadId thread, Time time, bool forward);
// The edge on these threads, or of an iteration, that is nearest to a time and at most `reach`
// away. Without one, the time itself.
Time snapped(const Trace &trace, const Iterations &all, std::span<const ThreadId> threads,
             Time time, Time reach);

} // namespace tlog::index
