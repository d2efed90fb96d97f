// Builds one rank's threads from their records.
#pragma once

#include "analysis/read/operation_builder.h"
#include "analysis/read/source.h"

namespace tlog
{

// What a rank adds to the trace's shared tables. They are merged in rank order, so that no id
// depends on which worker was faster.
struct RankTotals {
    std::vector<Place> places; // the rank's calls refer to these until then
    std::vector<OpenCall> open_calls;
    std::vector<std::string> damage;
    Counters counters;
    std::uint64_t events = 0;
    bool has_events = false;
};

class RankBuilder
{
public:
    // `unrecorded` is the function of calls that stand in for missing ones.
    RankBuilder(Trace &trace, RankId rank, FunctionId unrecorded, RankChannels &channels,
                RankTotals &totals);

    void begin_thread(ThreadId thread, std::uint64_t expected_events);
    void take(const Record &record);
    void end_thread(const ReadOutcome &outcome);
    void finish();

private:
    struct Frame {
        FunctionId function;
        Role role;
        std::uint32_t index; // in the thread's regions or calls; none for a call inside a call
        Time begin;
    };
    struct CallState {
        CallId id = none;
        std::size_t depth = 0; // of its frame
        std::size_t first_completion = 0;
        OperationId tested = none;
        bool has_tested = false;
        bool in_collective = false;
    };

    struct Team {
        std::optional<Time> forked; // by this thread
        FunctionId region = none;
    };

    void enter(const Record &record);
    void leave(const Record &record);
    void close(std::size_t depth, const Record &record);
    CallId add_call(const Record &record, FunctionId function);
    void end_call(const Frame &frame, const Record &record);
    void take_thread_record(const Record &record);
    void take_operation(const Record &record);
    void take_team_record(RecordKind kind);
    void place_in_team(Region &region);
    void track_idleness();
    void find_active_time();

    Trace &trace_;
    Rank &rank_;
    FunctionId unrecorded_;
    RankTotals &totals_;
    OperationBuilder operations_;
    FlatMap<std::uint64_t, PlaceId> places_;       // by function and site
    FlatMap<std::uint64_t, PlaceId> frame_places_; // by function and frame
    FlatMap<std::uint64_t, PlaceId> text_places_;  // by function and a call path that is only text
    Scratch<std::pair<Time, bool>> switches_;      // true: recording pauses
    std::optional<Time> initialized_;
    std::optional<Time> finalized_;
    Interval span_{forever, distant_past};

    Thread *thread_ = nullptr;
    Time now_ = distant_past;
    std::vector<Frame> stack_;
    CallState call_;
    std::optional<Probe> failed_probe_; // the latest
    bool idle_outside_regions_ = false;
    std::optional<Time> idle_since_;
    std::vector<Team> teams_;
    std::optional<Time> forked_; // a team that has not begun yet
    bool parked_ = false;        // a worker between teams, or a thread that is starting one
};

} // namespace tlog
