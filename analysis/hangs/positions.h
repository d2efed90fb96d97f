// Where each rank of a running or killed job is, since when, and for whom it waits.
#pragma once

#include "analysis/model/trace.h"

#include <memory>

namespace tlog
{

enum class Activity : std::uint8_t {
    in_call,     // that never returned
    polling,     // its last calls are failed polls
    outside_mpi, // or dead
    finalizing,  // it has entered MPI_Finalize, and will start nothing more
    unknown,     // it has no call in the trace
    unrecorded,  // it is paused, or its log ends early: it may be anywhere
};

const char *name_of(Activity activity); // stable, for JSON

// An operation whose other side is not in the trace.
struct Need {
    OperationId operation = none; // none for a probe, which has only an envelope
    OperationKind kind = OperationKind::receive;
    CommId comm = none;
    RankId peer = no_rank;
    std::int32_t tag = any_tag;
    // The sorted ranks that must act; a collective's members share one list. It is null for a
    // receive from any source, unless only one other rank could send.
    std::shared_ptr<const std::vector<RankId>> ranks;
    bool certain = true; // false: MPI may finish the operation without them
};

struct Position {
    RankId rank = 0;
    ThreadId thread = none;
    Activity activity = Activity::unknown;
    PlaceId place = none; // the call that it is in, or else its last one
    Time since = 0;
    Time length = 0; // up to the end of the trace; a killed job may have lived longer
    std::vector<OperationId> operations; // that its call would complete
    std::vector<Need> needs;             // those of them that lack another rank
    bool any_need_suffices = false;      // as in MPI_Waitany
    bool only_polls = false;             // its rank has done nothing else of late
    bool has_free_thread = false; // another thread of the rank has called MPI, and is outside it
};

// By rank: one for each thread that is in a call, or else one for the rank.
// It is empty for a run that ended.
std::vector<Position> find_positions(const Trace &trace);

// The sorted ranks that a position waits for, at most `limit` of each need.
std::vector<RankId> awaited_ranks(const Position &position, std::size_t limit);

std::string describe_place(const Trace &trace, const Position &position); // "in MPI_Recv at a.c:3"
// What it waits for: "rank 1 to send tag 7"; empty if it needs nothing.
std::string describe_needs(const Position &position);

} // namespace tlog
