// The stretches of code whose computing makes ranks wait, with every rank's time in them.
#pragma once

#include "analysis/findings/detectors.h"

namespace tlog
{

// All code that leads up to one call. Where it starts may vary, as in a loop's first round.
struct Stretch {
    PlaceId before = none;
    std::vector<Blame> blames;  // costliest first
    double cost_s = 0;          // their sum
    std::vector<double> time_s; // by rank; 0 where a rank does not run it
};

// The costliest ones, in that order.
std::vector<Stretch> find_costly_stretches(const Inquiry &inquiry);

} // namespace tlog
