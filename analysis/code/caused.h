// Which code causes the waiting: docs/code.md has the method.
#pragma once

#include "analysis/code/code_map.h"
#include "analysis/measure/causes.h"

namespace tlog
{

// The waiting that one rank causes at the end of one call path.
struct CausedByCode {
    RankId rank = 0;
    FrameId frame = none;     // as deep as the samples can tell
    FrameId to_change = none; // that frame or one of its callers: the one that findings name
    PlaceId before = none;    // the call that followed the code
    double cost_s = 0;
    double excess_s = 0;       // how much longer the rank spent there than those that waited
    bool is_vague = false;     // it lies somewhere in what `to_change` calls
    bool of_all_ranks = false; // it only stands out in the samples of several late ranks together
};

// Of the waiting that one rank's computing causes, what no function explains.
struct CausedOtherwise {
    double blocked_s = 0; // it slept or waited for files for longer
    double unclear_s = 0; // nothing stands clear of the sampling error
};

struct CodeCauses {
    std::vector<CausedByCode> paths;        // costliest first
    std::vector<CausedOtherwise> otherwise; // by rank
};

class Pools;

// Collective.
CodeCauses name_causes(Pools &pools);

} // namespace tlog
