#include "analysis/overlap/measured.h"

#include "analysis/overlap/groups.h"

#include <algorithm>

namespace tlog
{

namespace
{

// Variants of one exchange whose times are this close share the lowest.
bool agree(Time lowest, Time highest)
{
    return highest <= lowest + lowest / 4 + 1'000;
}

// The places of the calls in which a thread completed requests.
Column<PlaceId> completing_places(const Trace &trace, const Thread &thread)
{
    const Rank &rank = trace.ranks[thread.rank];
    Column<PlaceId> places;
    CallId last = none;
    for (const OperationId id : thread.completions) {
        const Operation &operation = rank.operations[id];
        if (operation.end != last && is_exchanged(trace, rank, operation) &&
            !operation.has(operation_end_unknown)) {
            last = operation.end;
            places.push_back(thread.calls.place[last]);
        }
    }
    return places;
}

} // namespace

Measurements::Measurements(const Trace &trace, ThreadId id)
{
    if (!trace.references)
        return;
    const Thread &thread = trace.threads[id];
    const auto rank = static_cast<std::uint32_t>(thread.rank);
    const auto &all = trace.references->entries;
    std::optional<Column<PlaceId>> places;
    auto entry =
        std::partition_point(all.begin(), all.end(), [&](auto &e) { return e.rank < rank; });
    for (; entry != all.end() && entry->rank == rank; ++entry) {
        const bool has_site = entry->example != TLOG_AT_ANY_SITE;
        if (has_site && entry->thread != thread.number)
            continue;
        if (has_site && !places)
            places = completing_places(trace, thread);
        // If the tracer and the analysis count different numbers of such calls, `example` cannot be
        // trusted.
        const bool located =
            has_site && places->size() == entry->completions && entry->example < places->size();
        entries_.push_back({entry->signature,
                            located ? (*places)[entry->example] : none,
                            {static_cast<tlog_reference_outcome>(entry->outcome),
                             static_cast<Time>(entry->nanoseconds), has_site}});
    }
    std::sort(entries_.begin(), entries_.end(),
              [](const Entry &a, const Entry &b) { return a.signature < b.signature; });
}

Measurement Measurements::find(std::uint64_t signature, PlaceId place) const
{
    auto entry = std::partition_point(entries_.begin(), entries_.end(),
                                      [&](const Entry &e) { return e.signature < signature; });
    Measurement found;
    Time highest = 0;
    std::size_t variants = 0;
    std::size_t matches = 0;
    for (; entry != entries_.end() && entry->signature == signature; ++entry) {
        const Measurement &next = entry->measurement;
        variants += next.has_variants ? 2 : 1;
        if (entry->place != none && entry->place != place)
            continue;
        if (matches++ == 0 || next.outcome != TLOG_REFERENCE_MEASURED)
            found = next;
        found.time = std::min(found.time, next.time);
        highest = std::max(highest, next.time);
    }
    if (found.outcome == TLOG_REFERENCE_MEASURED && !agree(found.time, highest))
        found.outcome = TLOG_REFERENCE_AMBIGUOUS;
    found.has_variants = variants > 1 || found.outcome == TLOG_REFERENCE_AMBIGUOUS;
    return found;
}

} // namespace tlog
