#include "analysis/code/code.h"

#include "analysis/code/pools.h"

namespace tlog
{

Causes find_causes_in_code(const Trace &trace, const Selection &selection, const Progress &progress,
                           Code &code)
{
    code.map = std::make_shared<const CodeMap>(trace);
    Pools waiting(trace, *code.map), finished_early(trace, *code.map);
    Causes causes =
        find_causes(trace, selection, progress, [&](const Excess &excess, std::size_t worker) {
            (excess.finished_early ? finished_early : waiting).add(excess, worker);
        });
    code.waiting = name_causes(waiting);
    code.finished_early = name_causes(finished_early);
    return causes;
}

WaitingByCause split_waiting(const Code &code, const Causes &causes)
{
    WaitingByCause parts;
    for (const CausedByCode &path : code.waiting.paths)
        parts.functions_s += path.cost_s;
    for (const CausedOtherwise &rank : code.waiting.otherwise) {
        parts.blocked_s += rank.blocked_s;
        parts.unclear_s += rank.unclear_s;
    }
    for (const Cause &cause : causes.causes)
        if (cause.kind != CauseKind::computing)
            (cause.kind == CauseKind::preempted ? parts.preempted_s : parts.other_s) +=
                cause.cost_s;
    return parts;
}

} // namespace tlog
