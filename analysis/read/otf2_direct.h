// Decodes the frequent records of an event file itself, several times faster than OTF2's library.
// It stops at the first thing that it does not know, and leaves the rest to the library.
#pragma once

#include "analysis/base/file.h"
#include "analysis/read/otf2_events.h"

namespace tlog
{

struct LocalDefinitions {
    FlatMap<std::uint64_t, std::uint32_t> global_ids; // by OTF2_MappingType and local id
    bool has_clock_offsets = false;                   // which only the library applies
};

// Has the reader note in `definitions` what it reads.
OTF2_ErrorCode collect_local_definitions(OTF2_Reader *reader, OTF2_DefReader *source,
                                         LocalDefinitions &definitions);

// Returns how many events it has passed on, at most `most`. The one that the decoder refused or
// failed on is not among them.
std::uint64_t read_directly(const File &file, std::uint64_t chunk_size, std::uint64_t most,
                            const LocalDefinitions &definitions, EventDecoder &decoder);

} // namespace tlog
