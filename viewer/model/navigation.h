// The moves that take more than a step of the view: along a chain of waits, from iteration to
// iteration, and measuring from the keyboard.
#pragma once

#include "viewer/model/session.h"

namespace tlog::view
{

// Draws the chain that a wait or a cause belongs to, zooms to all of it, and selects its root.
// False, and nothing changes, if the thread neither waits then nor makes another wait.
bool show_chain(Session &session, ThreadId thread, Interval time);
// The same for the selected item. With none in view, for the costliest cause of the whole run, or
// for the longest wait of a closer view.
bool follow_wait(Session &session);
// Selects the stretch that a finding is about. Where it blames a rank, with the waits that follow.
void show_worst_instance(Session &session, const Finding &finding);
// The calls that wait, from the chain's first one, and then its root.
std::vector<Item> stops_of(const Run &run, const index::Chain &chain);
// Selects the next of those, going round.
void step_along_chain(Session &session);

// Iterations are those of the whole run, counted from 0. The current one is the measured range.
[[nodiscard]] inline bool has_iterations(const Session &session)
{
    return !session.run().whole.iterations.times.empty();
}
[[nodiscard]] std::optional<std::size_t> current_iteration(const Session &session);
// Look::second_iteration, if this run has it.
[[nodiscard]] std::optional<std::size_t> second_iteration(const Session &session);
// Measures it, and fills the view with it, or with as much time as the second one needs.
void show_iteration(Session &session, std::size_t iteration);
// Shows one below the current one; or, with nothing, the current one alone.
void show_second_iteration(Session &session, std::optional<std::size_t> second);
// Without a current one, these start at the selected item, or else at an end of the view.
void step_iteration(Session &session, bool forward);
void step_second_iteration(Session &session, bool forward);
// Each call goes on to the next in order of length.
void show_longest_iteration(Session &session);
void show_typical_iteration(Session &session);
// Puts a typical one below the current or the longest, or takes the second one away.
void toggle_second_iteration(Session &session);

// These measure the selected item, and from the range's beginning up to the item's end.
void measure_item(Session &session);
void measure_to_item(Session &session);
// Moves the range's end to the next or previous edge on the selected thread, or the first shown.
void move_range_end(Session &session, bool forward);

} // namespace tlog::view
