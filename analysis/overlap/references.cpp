#include "analysis/overlap/references.h"

#include "analysis/network/traffic.h"

#include <algorithm>

namespace tlog
{

References::References(const Trace &trace, ThreadId thread, const NetworkModel *network,
                       const std::function<void(std::uint64_t, const Group &, const Span &)> &visit)
    : measurements_(trace, thread), samples_(trace, thread)
{
    const Thread &own = trace.threads[thread];
    std::optional<ModelledCosts> costs;
    if (network)
        costs.emplace(trace, *network, own.rank);
    Spans spans(trace, thread);
    for (Groups groups(trace, thread); groups.next();) {
        const std::uint64_t signature = signature_of(trace, own.rank, *groups);
        const Span span = spans.of(*groups);
        const PlaceId place = own.calls.place[groups->last_ending_call];
        if (measurements_.find(signature, place).outcome != TLOG_REFERENCE_MEASURED)
            samples_.observe(signature, *groups, span);
        if (costs && !modelled_.find(signature))
            modelled_.at(signature) = costs->of(groups->operations).value_or(-1);
        visit(signature, *groups, span);
    }
    samples_.finish();
}

Reference References::find(std::uint64_t signature, PlaceId place) const
{
    const Measurement measured = measurements_.find(signature, place);
    if (measured.outcome == TLOG_REFERENCE_MEASURED)
        return {measured.time, ReferenceSource::measured, measured.outcome};
    // The trace cannot tell variants apart, so another one's time might be taken for this one's.
    if (const std::optional<Time> seen = samples_.find(signature); seen && !measured.has_variants)
        return {*seen, ReferenceSource::trace, measured.outcome};
    if (const Time time = modelled_.get(signature, -1); time >= 0)
        return {time, ReferenceSource::model, measured.outcome};
    return {0, ReferenceSource::none, measured.outcome};
}

namespace
{

struct LongCall {
    CallId call;
    PlaceId ending_place;
    std::uint64_t signature;
};

struct LongCalls {
    Column<LongCall> calls; // sorted
    std::unique_ptr<References> references;

    void find_all(const Trace &trace, ThreadId thread)
    {
        const Calls &all = trace.threads[thread].calls;
        const auto note = [&](std::uint64_t signature, const Group &group, const Span &) {
            for (const Operation *operation : group.operations) {
                const CallId call = operation->end;
                const bool after_polls = call > 0 && (all.flags[call - 1] & call_failed_poll) != 0;
                if ((after_polls || all.leave[call] - all.enter[call] >= no_progress_floor) &&
                    (calls.empty() || calls.back().call != call))
                    calls.push_back({call, all.place[group.last_ending_call], signature});
            }
        };
        // A model is too rough to blame a call that outlasts it.
        references = std::make_unique<References>(trace, thread, nullptr, note);
        std::sort(calls.begin(), calls.end(),
                  [](const LongCall &a, const LongCall &b) { return a.call < b.call; });
    }
};

} // namespace

CallReference call_reference(const Trace &trace, ThreadId thread)
{
    const auto calls = std::make_shared<LongCalls>();
    return [&trace, thread, calls](CallId call) -> std::optional<Time> {
        LongCalls &own = *calls;
        if (!own.references)
            own.find_all(trace, thread);
        const auto found = std::ranges::lower_bound(own.calls, call, {}, &LongCall::call);
        if (found == own.calls.end() || found->call != call)
            return std::nullopt;
        const Reference reference = own.references->find(found->signature, found->ending_place);
        if (reference.source == ReferenceSource::none)
            return std::nullopt;
        return reference.time;
    };
}

} // namespace tlog
