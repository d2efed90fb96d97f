// What an exchange costs with nothing between start and wait, and nobody late.
#pragma once

#include "analysis/base/flat_map.h"
#include "analysis/measure/waits.h"
#include "analysis/overlap/exchange.h"
#include "analysis/overlap/measured.h"
#include "analysis/overlap/samples.h"

namespace tlog
{

struct Reference {
    Time time = 0;
    ReferenceSource source = ReferenceSource::none;
    tlog_reference_outcome outcome = TLOG_REFERENCE_NOT_CHOSEN;
};

class References
{
public:
    // Walks the thread's exchanges once, and shows each to `visit` with its signature.
    References(const Trace &trace, ThreadId thread, const NetworkModel *network,
               const std::function<void(std::uint64_t, const Group &, const Span &)> &visit);

    // From the best source that has one. `place` is that of the ending call.
    Reference find(std::uint64_t signature, PlaceId place) const;

private:
    Measurements measurements_;
    Samples samples_;
    FlatMap<std::uint64_t, Time> modelled_; // by signature; negative where the model says nothing
};

// For measure_missing_progress(): the reference of the exchange that a long call belongs to.
CallReference call_reference(const Trace &trace, ThreadId thread);

} // namespace tlog
