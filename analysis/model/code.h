// The program's code: its functions, and the stacks on which calls and samples found them.
#pragma once

#include "analysis/model/types.h"

#include <string>

namespace tlog
{

// A function of the program or of one of its libraries, in any language.
struct Routine {
    std::string name;    // demangled, and never shortened
    std::string module;  // the file name of its program or library; empty if it is unknown
    bool is_own = false; // the user's code, which they can change
};

// One line of a routine, as reached from its caller. All frames of a trace form one tree, in which
// a caller comes before its callees, and ranks that ran the same code share its frames.
struct Frame {
    FrameId caller = none;
    RoutineId routine = none;
    SiteId site = none;
    bool inlined = false; // into its caller
};

// The thread had a core for `weight` since its previous sample, and was then in `frame`.
struct Sample {
    Time time;
    Time weight;
    FrameId frame; // none: the stack is unknown, or says nothing about that time
};

// The thread's time without a core between its previous reading and this one.
struct CoreReading {
    Time time;
    Time preempted; // it could have run
    Time blocked;   // it slept, or waited for a file
};

} // namespace tlog
