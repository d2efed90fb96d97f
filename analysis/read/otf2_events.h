// Turns the events of one OTF2 location into records.
#pragma once

#include "analysis/read/otf2_definitions.h"
#include "analysis/read/source.h"

namespace tlog
{

struct EventDecoder {
    const Otf2Tables &tables;
    const Trace &trace;
    RankId rank;
    RecordSink &sink;

    std::uint64_t events = 0; // that the sink has taken
    CoreReading reading{};    // of the latest record that had one
    Time last_time = distant_past;

    // False if the time can only come from damage.
    bool advance_to(Time time)
    {
        // OTF2's interpolation of clock offsets can step back a little.
        constexpr Time longest_step_back = 1'000'000;
        if (time > tables.latest || time < -tables.latest || time < last_time - longest_step_back)
            return false;
        last_time = std::max(last_time, time);
        return true;
    }
};

// Has OTF2's library pass on the events that follow those which the decoder has had, until it has
// had `most`. The location's definitions must have been read. Returns false at damage.
bool read_by_library(OTF2_Reader *reader, OTF2_LocationRef location, std::uint64_t most,
                     EventDecoder &decoder);

// The program and its arguments, if the location's first record is ProgramBegin.
std::vector<std::string> read_program(OTF2_Reader *reader, OTF2_LocationRef location,
                                      const Otf2Tables &tables, const Trace &trace);

} // namespace tlog
