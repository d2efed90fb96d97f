// Which of the program's functions get a colour of their own.
#pragma once

#include "analysis/assessment/assessment.h"
#include "analysis/index/coverage.h"

namespace tlog::index
{

// The routines that cause most waiting or take most time get a category each, from 1 on; the
// others share the last. Ids are those of the assessment's CodeMap.
struct CodeCategories {
    // Where a trace has both samples and regions, the regions get the colours that are left.
    static constexpr std::size_t colors = 9;
    static constexpr std::size_t colors_beside_regions = 5;

    CodeCategories(const Trace &trace, const Assessment &whole);

    [[nodiscard]] std::size_t count() const { return named.size() + 2; }
    [[nodiscard]] Category others() const { return static_cast<Category>(named.size() + 1); }
    [[nodiscard]] Category of(RoutineId routine) const;

    std::vector<RoutineId> named;
    bool has_others = false;
    // By frame: itself, or the caller that its time is shown under, as in the findings.
    std::vector<FrameId> shown_as;
};

} // namespace tlog::index
