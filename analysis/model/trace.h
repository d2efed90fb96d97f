// A whole trace: read, matched, on one clock, with its waits. Nothing changes it after
// load_trace(), so any number of threads may read it.
#pragma once

#include "analysis/base/processes.h"
#include "analysis/model/counters.h"
#include "analysis/model/definitions.h"
#include "analysis/model/operation.h"
#include "analysis/model/run_info.h"
#include "analysis/model/thread.h"
#include "analysis/model/totals.h"

#include <memory>
#include <optional>

namespace tlog
{

// How the tracer recorded a rank's calls.
struct TracedCalls {
    std::uint64_t all = 0;
    std::uint64_t first = 0; // the first call from each call path
    std::uint64_t slow = 0;  // later ones that missed the fast path
};

struct Rank {
    std::string host;
    std::optional<std::uint32_t> cores; // that it may use
    std::optional<std::uint32_t> host_cores;
    std::optional<bool> progress_thread;
    bool lacks_threads = false;            // OpenMP was not recorded, or not all of it
    std::optional<Time> clock_error;       // a bound on its offset from rank 0's clock
    std::optional<Time> clock_start_error; // the same at the sync in MPI_Init
    RankId clock = no_rank;                // the lowest rank that reads the very same clock
    Time clock_repair = 0;                 // the most that the analysis moved any of its times
    std::optional<Time> overhead;          // the tracer's estimate of what it cost the rank
    std::optional<Time> last_seen;         // alive, if it has not finished
    std::optional<TracedCalls> traced_calls;
    std::optional<std::uint64_t> peak_memory; // bytes
    std::string binding;                      // the cores that it may use, as "0-3,8"; or empty
    std::string why_no_samples;               // a phrase; empty if it has samples

    ThreadId first_thread = 0; // its threads are consecutive, and there is at least one
    std::uint32_t thread_count = 0;
    std::uint32_t working_threads = 1; // at least 1
    // From leaving MPI_Init to entering MPI_Finalize; without them, its first and last event.
    Interval active;
    bool is_cut_short = false; // it ran on, but its recording stopped or the rest is damaged

    IdColumn<OperationId, Operation> operations; // by starting thread, then in order of their start
    Column<CollectiveDetail> collective_details;
    std::vector<std::vector<RankId>> neighborhoods; // the world ranks that it receives from
};

enum class Format : std::uint8_t { tlog, other_otf2, classic };
enum class RunState : std::uint8_t { finished, killed, running, partial };

struct ReferenceFile; // see analysis/overlap/
struct Shards;        // see shards.h
std::shared_ptr<Shards> new_shards();

struct Trace {
    std::string path;   // as the user gave it
    std::string folder; // that holds the trace, also for raw logs
    Format format = Format::tlog;
    RunState state = RunState::finished;
    bool complete = true; // false for a killed, running or damaged trace
    RunInfo run;
    std::string creator; // the tool that wrote it; may be empty
    std::uint64_t events = 0;
    bool has_calls = false; // false: it records no MPI call, so computing and waiting are unknown
    bool sites_by_path = false; // the user asked for call paths, so `sites` has a row for each

    Interval span;   // the first and the last event
    Interval active; // covers every Rank::active; its length is the run time

    IdVector<FunctionId, Function> functions;
    IdVector<SiteId, Site> sites;
    IdVector<PlaceId, Place> places;
    IdVector<RoutineId, Routine> routines;
    IdVector<FrameId, Frame> frames;
    IdVector<TextId, std::string> texts;
    IdVector<CommId, Communicator> communicators;

    IdVector<RankId, Rank> ranks;
    IdVector<ThreadId, Thread> threads; // by rank, then by number
    Column<Collective> collectives;
    Column<OperationId> collective_members; // none for a member that is missing
    std::vector<OpenCall> open_calls;       // by thread

    std::shared_ptr<Processes> processes = one_process(); // that analyse it: see spread.h
    std::shared_ptr<const ReferenceFile> references;      // null without reference runs

    std::optional<Totals> totals; // if a rank was summarised, so that the events have a gap
    std::shared_ptr<Shards> shards = new_shards();

    std::uint64_t matched_messages = 0;
    Counters counters;
    std::vector<std::string> warnings; // whole sentences; they cover the counters that matter

    std::uint64_t unmatched_messages() const
    {
        return counters[Counter::unmatched_sends] + counters[Counter::unmatched_receives];
    }
};

// Empty unless the collective has `operation_neighborhood`.
const std::vector<RankId> &in_neighbors_of(const Rank &rank, const Operation &collective);

// Sets Trace::span and Trace::active from the threads and ranks.
void find_span(Trace &trace);

} // namespace tlog
