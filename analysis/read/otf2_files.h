// Checks OTF2's files before the library sees them. Given a truncated file, the library decodes
// whatever its buffer held before, and may do so for ever.
#pragma once

#include "analysis/base/file.h"

namespace tlog
{

struct FileExtent {
    std::uint64_t events = 0; // that the file holds in full
    bool whole = false;       // it ends as a finished file does
};

FileExtent measure_event_file(const File &file, std::uint64_t chunk_size);
bool is_sound_anchor(const File &file);
bool is_whole_definition_file(const File &file, std::uint64_t chunk_size);

} // namespace tlog
