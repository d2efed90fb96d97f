// The results of the tracer's reference runs.
#pragma once

#include "analysis/model/trace.h"
#include "libtrace/format/references.h"

namespace tlog
{

struct ReferenceFile {
    std::uint32_t version = 0;
    std::vector<tlog_reference_entry> entries; // by rank
};

// Sets Trace::references if the archive has such a file. One that cannot be trusted is left out,
// with a warning.
void load_reference_file(Trace &trace);

} // namespace tlog
