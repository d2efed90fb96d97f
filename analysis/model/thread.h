// All that happened on one thread. Every list is in time order.
#pragma once

#include "analysis/model/code.h"

#include <string>

namespace tlog
{

// What a thread does at an instant.
enum class State : std::uint8_t {
    computing,
    waiting,
    transfer,
    io,
    polling, // spinning or sleeping between failed polls
    idle,
    paused,
    tracer,
    outside, // up to the end of MPI_Init and from the start of MPI_Finalize; in no sum
};
constexpr std::size_t state_count = 9;

enum CallFlag : std::uint8_t {
    call_failed_poll = 1,   // one or more polls that found nothing; see Thread::polls
    call_unfinished = 2,    // never returned; see Trace::open_calls
    call_io = 4,            // an MPI-IO call, or one that completes nothing but I/O
    call_outside = 8,       // MPI_Init or MPI_Finalize
    call_between_work = 16, // failed polls whose gaps are computing
    call_then_sleeps = 32,  // a failed poll that includes the sleep up to the next poll
};

// The MPI calls, as columns of one length. Calls never overlap, so both time columns are sorted.
struct Calls {
    IdColumn<CallId, Time> enter;
    IdColumn<CallId, Time> leave;
    IdColumn<CallId, PlaceId> place;
    IdColumn<CallId, std::uint8_t> flags; // CallFlag

    CallId size() const { return static_cast<CallId>(enter.size()); }
    // The two calls around the stretch that leads up to `next`; none at either end of the thread.
    PlaceId place_behind(CallId next) const { return next > 0 ? place[next - 1] : PlaceId(none); }
    PlaceId place_ahead(CallId next) const { return next < size() ? place[next] : PlaceId(none); }
    CallId first_ending_after(Time time) const; // size() if there is no such call
    CallId last_entered_by(Time time) const;    // enter <= time; none if there is no such call
};

enum class WaitKind : std::uint8_t {
    all_members, // barrier, all-reduce, all-to-all, fence, creating a handle, ...
    late_root,   // broadcast, scatter
    late_member, // the root of a reduce or gather
    scan,
    neighbor,
    late_sender,
    late_receiver,          // of a synchronous send
    late_receiver_inferred, // of a standard send, which is taken to be a rendezvous
    no_progress,            // inferred too
};
constexpr std::size_t wait_kind_count = 9;

// Waits never overlap. A call has at most two: for a late arrival, then for progress.
struct Wait {
    Time begin; // the entry of the call, or of the run of failed polls that leads up to it
    Time end;   // when `cause` entered the call that ended the wait: see cause_call()
    CallId call;
    std::uint32_t cause : 24; // the ThreadId that was waited for; the first cause may be another
    WaitKind kind : 8;
};
static_assert(sizeof(Wait) == 24);

// Consecutive failed polls, such as of MPI_Test, which the trace holds as one call.
struct Polls {
    CallId call;
    OperationId operation; // the first request that was tested; none for a probe or if unknown
    std::uint64_t count;
    Time inside; // the part of the call's length that was spent inside MPI
};

// Time that is neither the program's nor MPI's. It overrules any call or wait that it overlaps.
struct Interlude {
    Time begin;
    Time end;
    State state; // tracer, paused or idle
};

// An instance of a user region. A parent comes before its children. Regions of one depth never
// overlap; the classic API's intervals may outlast their "parent".
struct Region {
    Time begin;
    Time end;
    FunctionId function;
    std::int32_t argument; // of tlog_log2
    std::uint16_t depth;
    bool unfinished;
    bool resumed = false; // continues an instance that was split so that regions nest
    bool forked = false;  // a parallel region, on the thread that started its OpenMP team
};

struct Mark {
    Time time;
    TextId name;
    std::int32_t argument;
};

// A probe that found a message.
struct Probe {
    CallId call;
    CommId comm;
    RankId peer;
    std::int32_t tag;
    OperationId receive; // that later took the message, or none
};

struct Thread {
    RankId rank = 0;
    std::uint32_t number = 0; // within the rank; 0 is the main thread
    std::string name;
    bool working = true; // counts in its rank's means; false for accelerators and empty threads
    bool worker = false; // it has been in an OpenMP team that another thread started
    bool has_pauses = false;
    Interval span; // its first and last event

    Calls calls;
    Column<Wait> waits;
    Column<Polls> polls;
    Column<Interlude> interludes; // never overlap
    Column<Region> regions;
    Column<Mark> marks;
    Column<Probe> probes;
    Column<Sample> samples;
    Column<CoreReading> core_readings; // empty: its time without a core is unknown
    Column<Outage> outages;            // from those; they never overlap

    // It started these of its rank's operations, which are sorted by Operation::start.
    OperationId first_operation = 0;
    OperationId end_operation = 0;
    Column<OperationId> completions; // those that it ended, sorted by Operation::end
};

} // namespace tlog
