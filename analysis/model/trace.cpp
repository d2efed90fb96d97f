#include "analysis/model/trace.h"

#include "analysis/model/shards.h"

#include <algorithm>

namespace tlog
{

std::shared_ptr<Shards> new_shards()
{
    return std::make_shared<Shards>();
}

const std::vector<RankId> &in_neighbors_of(const Rank &rank, const Operation &collective)
{
    static const std::vector<RankId> nobody;
    const std::uint32_t index = rank.collective_details[collective.tag].neighborhood;
    return index == none ? nobody : rank.neighborhoods[index];
}

void find_span(Trace &trace)
{
    const auto widen = [](Interval &hull, Interval part) {
        hull = {std::min(hull.begin, part.begin), std::max(hull.end, part.end)};
    };
    Interval span{forever, distant_past};
    Interval active{forever, distant_past};
    for (const Thread &thread : trace.threads)
        if (thread.span.begin != 0 || thread.span.end != 0)
            widen(span, thread.span);
    for (const Rank &rank : trace.ranks)
        if (rank.active.length() > 0)
            widen(active, rank.active);
    trace.span = span.begin <= span.end ? span : Interval{};
    trace.active = active.begin <= active.end ? active : Interval{trace.span.end, trace.span.end};
}

} // namespace tlog
