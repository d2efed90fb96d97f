// Each exchange of a thread, and how much of it was hidden. docs/overlap.md defines the figures.
#pragma once

#include "analysis/model/trace.h"
#include "analysis/network/model.h"

#include <functional>

namespace tlog
{

// GCC takes even a scoped `none` to shadow tlog::none.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wshadow"
enum class ReferenceSource : std::uint8_t { measured, trace, model, none }; // best first
#pragma GCC diagnostic pop
constexpr std::size_t reference_source_count = 4;

const char *name_of(ReferenceSource source); // stable, for JSON

// The requests that one call completes, with the blocking sends that answer them.
struct Exchange {
    Time start = 0;     // the entry of its first starting call
    Interval span;      // from when this rank and its peers have arrived, to its completion
    Time window = 0;    // its share of the time outside MPI in the span
    Time inside = 0;    // its starting calls, and all time inside MPI in the span
    Time exposed = 0;   // the part of `inside` in its own calls, less waiting
    Time reference = 0; // this and `hidden` are 0, and unknown, without a source
    Time hidden = 0;    // a lower bound; window - hidden_max went unused for certain
    Time hidden_max = 0;
    std::uint64_t bytes = 0;
    CallId call = none;         // that ends it; Calls::place has its function and site
    PlaceId start_place = none; // of the call that started its first collective, or else request
    std::uint32_t operations = 0;
    bool has_collective = false;
    ReferenceSource source = ReferenceSource::none;
    std::uint8_t run_outcome = 0; // a tlog_reference_outcome: why it is not `measured`
    bool has_window = false;      // false: next to no time outside MPI lay in the span
    bool back_to_back = false;    // nor since its last start: so no late peer is to blame

    bool has_reference() const { return source != ReferenceSource::none; }
};

// Visits the exchanges that a thread ends, in the order of their ends; spans may overlap.
// It takes time in proportion to the thread's calls, and may run on several threads at once.
void for_each_exchange(const Trace &trace, ThreadId thread,
                       const std::function<void(const Exchange &)> &visit,
                       const NetworkModel *network = nullptr);

} // namespace tlog
