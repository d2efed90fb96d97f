#include "analysis/assessment/cached.h"

#include "analysis/model/cached.h"

namespace tlog
{

Assessment cached_assessment(const Trace &trace, const Selection &selection,
                             const Progress &progress, const NetworkModel *network)
{
    if (network)
        return assess(trace, selection, progress, network);
    Assessment figures = cached(trace, "assessment" + pack(selection),
                                [&] { return assess(trace, selection, progress); });
    if (!figures.code.map)
        figures.code.map = std::make_shared<const CodeMap>(trace);
    return figures;
}

} // namespace tlog
