// Builds the operations of one rank, and ties each request's end to its start.
#pragma once

#include "analysis/model/channels.h"
#include "analysis/model/trace.h"
#include "analysis/read/record.h"

#include <map>

namespace tlog
{

class OperationBuilder
{
public:
    OperationBuilder(Trace &trace, RankId rank, RankChannels &channels, Counters &counters);

    void begin_thread(Thread &thread, std::uint64_t expected_events);
    void end_thread();

    // `recorded` is false if the call only stands in for one that the trace lacks.
    void take(const Record &record, CallId call, bool recorded);
    void skip(const Record &record);
    OperationId pending_request(std::uint64_t id) const { return requests_.get(id, none); }

    // A call never returned: gives it the operations that it waits for.
    void leave_open(const Record &leave, CallId call, const Function &function);

    // Returns the rank's open calls, once all of its threads have been read.
    std::vector<OpenCall> finish();

private:
    // A request's end, met before any start: another thread may yet prove to have started it.
    struct Orphan {
        OperationId stand_in;
        Record record;
    };
    struct Open {
        OpenCall call;
        std::vector<std::uint64_t> requests;
    };

    OperationId start(OperationKind kind, const Record &record, CallId call, bool recorded);
    void start_request(OperationKind kind, const Record &record, CallId call, bool recorded);
    void end(OperationId id, CallId call, bool recorded);
    void end_request(OperationKind kind, const Record &record, CallId call, bool recorded);
    void take_io(const Record &record, CallId call);
    void describe(OperationId id, const Record &record);
    void describe_end(OperationId id, const Record &record);
    std::uint32_t neighborhood_of(const Record &record);
    std::int32_t detail_of(const Record &record);
    void adopt_orphans();
    void renumber(const Scratch<OperationId> &successors);

    Trace &trace_;
    Rank &rank_;
    RankChannels &channels_;
    Counters &counters_;
    Thread *thread_ = nullptr;
    std::uint16_t thread_number_ = 0; // the original shares a cache line with another worker's data
    bool has_odd_ends_ = false;       // a request was cancelled or released
    FlatMap<std::uint64_t, OperationId> requests_;
    FlatMap<std::uint64_t, OperationId> io_requests_;
    std::map<std::tuple<std::uint64_t, std::uint64_t, std::uint32_t>, std::int32_t> details_;
    FlatMap<std::uint64_t, std::uint32_t> neighborhoods_; // by their text and communicator
    Scratch<Orphan> orphans_;
    std::vector<Open> open_;
};

// The numbers in a list such as "1,3".
std::vector<std::uint64_t> parse_numbers(const std::string &list);

} // namespace tlog
