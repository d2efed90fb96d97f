// The stretches of code whose computing makes ranks wait, with every rank's time in them.
#pragma once

#include "analysis/findings/detectors.h"

namespace tlog
{

// A stretch is all code that leads up to one MPI call, or to the calls that other ranks make in its
// place. Where it starts may vary, as in a loop's first round.
struct Stretch {
    std::vector<PlaceId> ends;
    std::vector<Blame> blames;  // one for each rank, costliest first
    double cost_s = 0;          // their sum
    std::vector<double> time_s; // by rank, of the mean thread that runs it; 0 if none does
    std::vector<double> weight; // by rank: those threads' part in its means
};

// The costliest ones, in that order. Their costs include finishing early.
std::vector<Stretch> find_costly_stretches(const Inquiry &inquiry);

} // namespace tlog
