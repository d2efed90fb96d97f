// Matches the entries of the reference file to a thread's exchanges.
#pragma once

#include "analysis/overlap/reference_file.h"

namespace tlog
{

struct Measurement {
    tlog_reference_outcome outcome = TLOG_REFERENCE_NOT_CHOSEN;
    Time time = 0;
    bool has_variants = false; // others of this signature differ, in their datatypes for one
};

class Measurements
{
public:
    Measurements(const Trace &trace, ThreadId thread);

    Measurement find(std::uint64_t signature, PlaceId place) const;

private:
    struct Entry {
        std::uint64_t signature;
        PlaceId place; // none: any
        Measurement measurement;
    };
    std::vector<Entry> entries_; // by signature
};

} // namespace tlog
