#include "analysis/assessment/cached.h"

#include "analysis/model/cached.h"

namespace tlog
{
namespace
{

// Of the code map only the names are kept: its stays are many, and only assess() reads them.
struct Kept {
    Assessment figures;
    CodeSource source = CodeSource::nothing;
    std::vector<Routine> routines{};
    std::vector<Frame> frames{};
};

} // namespace

Assessment cached_assessment(const Trace &trace, const Selection &selection,
                             const Progress &progress, const NetworkModel *network)
{
    if (network)
        return assess(trace, selection, progress, network);
    Kept kept = cached(trace, "assessment" + pack(selection), [&] {
        Kept made{assess(trace, selection, progress)};
        const CodeMap &map = *made.figures.code.map;
        made.source = map.source();
        if (map.is_exact()) {
            made.routines = map.routines();
            made.frames = map.frames();
        }
        return made;
    });
    kept.figures.code.map = std::make_shared<const CodeMap>(
        trace, kept.source, std::move(kept.routines), std::move(kept.frames));
    return std::move(kept.figures);
}

} // namespace tlog
