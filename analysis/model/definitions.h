// What events refer to: functions, call sites and communicators.
#pragma once

#include "analysis/model/types.h"

#include <string>
#include <vector>

namespace tlog
{

enum class Role : std::uint8_t {
    // Kept in Thread::calls:
    other_call,    // an MPI call that is none of the below
    init,          // listed, but outside the sums
    finalize,      // likewise
    wait,          // MPI_Wait*
    test,          // MPI_Test*, MPI_Request_get_status, MPI_Parrived, MPI_Win_test
    probe,         // MPI_Probe, MPI_Mprobe
    polling_probe, // MPI_Iprobe, MPI_Improbe
    io,            // MPI_File_*
    one_sided,     // MPI_Put, MPI_Win_fence, ...
    unrecorded,    // a call of no length that stands in for one that the trace lacks
    // Kept in Thread::regions:
    user,
    // Kept in Thread::interludes:
    tracer,
    idle, // a thread's wait for other threads, such as an OpenMP barrier
};

enum class SendMode : std::uint8_t { standard, synchronous, buffered };

// An MPI function or a user region. Names are unique among calls, and among regions.
struct Function {
    std::string name;
    Role role = Role::user;
    SendMode send_mode = SendMode::standard;

    bool is_call() const { return role < Role::user; }
};

struct Site {
    std::string label; // "file.c:123", else "function+0xOFFSET"
    std::string path;  // of the source file; empty without debug information
    std::uint32_t line = 0;
};

// A function as called by one path, or from one site where the trace has no paths.
struct Place {
    FunctionId function = none;
    SiteId site = none;           // none: the trace does not say
    TextId call_path = none;      // a frame a line, innermost first
    FrameId frame = none;         // that made the call
    PlaceId first_at_site = none; // the same for all places that share a row of `sites`
    bool is_folded = false; // it stands for many paths of a recursion; `frame` is of the shortest
    std::string label{};    // see wording::place()
};

struct Communicator {
    std::string name;
    std::vector<RankId> members;   // in the communicator's order; empty for MPI_COMM_SELF
    std::uint32_t first_group = 0; // an intercommunicator's first group has this many members
    bool is_self = false;
};

} // namespace tlog
