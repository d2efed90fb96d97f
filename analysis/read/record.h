// One event, in the same form whatever file it came from.
#pragma once

#include "analysis/model/code.h"
#include "analysis/model/operation.h"
#include "analysis/read/record_kinds.h"

namespace tlog
{

enum RecordFlag : std::uint8_t {
    record_failed = 1,
    record_released = 2,
    record_unfinished = 4,
    record_undefined = 8, // it refers to something that the trace does not define
    record_resumed = 16,
    record_weighed = 32, // a sample whose weight is known
    record_metric = 64,  // an `other` record with values that the analysis leaves out
};

// Fields that a kind does not have keep these values. Peers and roots are world ranks.
struct Record {
    Time time = 0;
    RecordKind kind = RecordKind::other;
    std::uint8_t flags = 0;
    CollectiveKind collective = CollectiveKind::unknown;
    FunctionId function = none;
    SiteId site = none;
    FrameId frame = none; // that made a call, or was sampled
    TextId text = none;   // a call path, a mark's name, in-neighbours, or awaited requests
    CommId comm = none;
    RankId peer = no_rank;
    std::int32_t tag = any_tag;
    std::uint32_t channel = 0;
    std::int32_t argument = 0;
    std::uint64_t bytes = 0;
    std::uint64_t received = 0;
    std::uint64_t request = 0;
    std::uint64_t count = 0;              // of polls, or of skipped operations
    Time duration = 0;                    // inside folded polls; of a flush, sample or core reading
    const CoreReading *reading = nullptr; // without its time
    const char *other = "";               // the name of an `other` kind
};

// Where windows share a communicator, each one's collectives match in a channel of their own.
constexpr std::uint32_t window_channel = 0x8000'0000;

} // namespace tlog
