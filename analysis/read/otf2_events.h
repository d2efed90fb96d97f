// Turns the events of one OTF2 location into records.
#pragma once

#include "analysis/read/otf2_definitions.h"
#include "analysis/read/source.h"

namespace tlog
{

// The user data of the callbacks.
struct EventDecoder {
    const Otf2Tables &tables;
    const Trace &trace;
    RankId rank;
    RecordSink &sink;

    Time last_time = dawn;
    std::exception_ptr failure = nullptr; // the sink's, which must not pass through OTF2's C frames
};

void set_event_callbacks(OTF2_EvtReaderCallbacks *set);

} // namespace tlog
