// Decodes a location's files several times faster than OTF2's library, by otf2_layout.h.
// It stops at the first thing that it does not know, and leaves the rest to the library.
#pragma once

#include "analysis/base/file.h"
#include "analysis/read/otf2_events.h"

#include <array>

namespace tlog
{

struct LocalDefinitions {
    struct ClockOffset {
        OTF2_TimeStamp tick;
        std::int64_t offset;
    };

    std::array<RefMap<std::uint32_t>, OTF2_MAPPING_MAX> global_ids; // by OTF2_MappingType
    std::vector<ClockOffset> clock_offsets;                         // by time
};

// The file must be whole. Returns false if it is for the library to read.
bool read_directly(const File &file, std::uint64_t chunk_size, LocalDefinitions &definitions);

// Passes on events until the decoder has had `most`.
void read_directly(const File &file, std::uint64_t chunk_size, std::uint64_t most,
                   const LocalDefinitions &definitions, EventDecoder &decoder);

} // namespace tlog
