// An open trace file of any format: its definitions, and its records on demand.
#pragma once

#include "analysis/base/file.h"
#include "analysis/base/progress.h"
#include "analysis/model/trace.h"
#include "analysis/read/record.h"

#include <functional>
#include <memory>

namespace tlog
{

// How the reading of one thread ended.
struct ReadOutcome {
    std::uint64_t events = 0;
    std::string damage; // a warning that names the file; empty if all was read
    bool unreadable = false;
};

// Gets the threads of a rank in order, and the records of a thread in time order.
// An exception ends the reading.
class RecordSink
{
public:
    virtual ~RecordSink() = default;
    virtual void begin_thread(ThreadId thread, std::uint64_t expected_events) = 0;
    virtual void take(const Record &record) = 0;
    virtual void end_thread(const ReadOutcome &outcome) = 0;
};

class Source
{
public:
    virtual ~Source() = default;

    // Reads ranks `begin` to `end`. Several threads may read different ranks at once.
    virtual void read(RankId begin, RankId end, RecordSink &sink) const = 0;
    virtual std::uint64_t declared_events() const = 0; // for progress alone: it may be wrong
    // The folder into which raw logs were converted; empty for any other trace.
    virtual std::string snapshot() const { return {}; }

    // If it is set, read() may show it a file that it has open, but each only once.
    std::function<void(const std::string &path, const File &)> on_reading;
};

// These fill the definitions, ranks and threads of `trace`, which must outlive the source.
std::unique_ptr<Source> open_source(const std::string &path, Trace &trace,
                                    const Progress &progress);
std::unique_ptr<Source> open_otf2(const std::string &anchor, Trace &trace);
std::unique_ptr<Source> open_classic(const std::string &path, Trace &trace);

// Tells an MPI function's role by its name; other names give a user region.
Function classify_function(std::string name, bool is_mpi);

} // namespace tlog
