// The program's code: its functions, and the stacks on which calls and samples found them.
#pragma once

#include "analysis/model/types.h"

#include <string>

namespace tlog
{

// Why code has no source lines.
enum class NoLine : std::uint8_t {
    unknown, // also if it has lines
    no_debug_info,
    stripped,
    file_changed,
    file_gone,
    no_file,
    c_library,
};

// A function of the program or of one of its libraries, in any language.
struct Routine {
    std::string name;    // demangled, and never shortened
    std::string module;  // the file name of its program or library; empty if it is unknown
    bool is_own = false; // the user's code, which they can change
    std::string label{}; // the name for a reader: short, yet unlike any other routine's
    std::string module_path{};
    std::string source_path{}; // of the file that defines it; may be empty
    NoLine no_line = NoLine::unknown;
};

// One line of a routine, as reached from its caller. All frames of a trace form one tree, in which
// a caller comes before its callees, and ranks that ran the same code share its frames.
struct Frame {
    FrameId caller = none;
    RoutineId routine = none;
    SiteId site = none;
    bool inlined = false;   // into its caller
    bool cut_short = false; // it had callers, which were not recorded
};

// The thread had a core for `weight` since its previous sample, and was then in `frame`. With a
// weight of 0, it was blocked there. Our tracer takes no samples inside MPI calls.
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
    // The parts of those that were found at the end of an MPI call, and so lie in one, or at most
    // a millisecond before it. The rest was found at a call's entry.
    Time preempted_in_mpi = 0;
    Time blocked_in_mpi = 0;
};

// Time off the CPU, placed in the call or the computing that it lengthened. The exact moments are
// unknown, so it is spread evenly from `begin` to `end`.
struct Outage {
    Time begin;
    Time end;
    Time preempted;
    Time blocked; // 0 in MPI, where sleeping is one way to wait
    bool in_mpi;
    bool of_team = false; // an OpenMP worker lost the time, and this thread waited for it
};

} // namespace tlog
