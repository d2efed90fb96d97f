// What matched operations tell about the difference of two clocks.
#pragma once

#include "analysis/match/corridor.h"
#include "analysis/model/trace.h"

#include <map>

namespace tlog
{

// The most that a small message is taken to need when its receiver is waiting for it.
constexpr double assumed_latency = 100'000;

// A call that blocks ends soon after its partner arrives. If many such ends lie on one line against
// their partners' arrivals, that line gives the clocks' difference, to within the latency.
struct Alignment {
    Point first;
    Point last;
    double latency = 0;      // the most that it is taken to be
    std::uint32_t votes = 0; // the points on the line; 0: there is none
};

// Of calls on one clock that could not end before a partner on another had arrived. A point's time
// is such an end, and its value is the partner's arrival minus that, each by its own clock.
struct ClockLink {
    std::vector<Point> hull; // the upper one
    Alignment alignment;
};

// By Rank::clock of the partner that arrives, then of the call that ends.
using ClockLinks = std::map<std::pair<RankId, RankId>, ClockLink>;

// Collective. Each rank adds a few links, of a few points each, from its own operations.
ClockLinks find_clock_links(const Trace &trace);

} // namespace tlog
