// A thread's time by state.
#pragma once

#include "analysis/index/track.h"
#include "analysis/model/trace.h"

#include <array>

namespace tlog::index
{

// The states that can occur in a trace, numbered without gaps. Computing is the background.
struct StateCategories {
    explicit StateCategories(const Trace &trace);

    [[nodiscard]] Category of(State state) const
    {
        return by_state[static_cast<std::size_t>(state)];
    }

    [[nodiscard]] std::size_t count() const { return end; }

    std::vector<State> states; // by category
    // These follow, and are the background if the trace has none of them. The first two are taken
    // out of the computing, and the last out of the time in MPI_Finalize.
    Category preempted = background;
    Category blocked = background;
    Category finished_early = background;
    Category end = 0;
    std::array<Category, state_count> by_state{};
    std::array<Category, 256> by_flags{}; // of a call's time that is not waiting
};

// The trace and the categories must outlive it.
std::shared_ptr<const Track> state_track(const Trace &trace, ThreadId thread,
                                         const StateCategories &categories);

} // namespace tlog::index
