// The analysis tells calls apart by their whole path. In JSON and CSV, `sites`, `overlap` and
// `causes` have a row for each immediate caller, so these add up the paths that share one.
#pragma once

#include "analysis/assessment/assessment.h"

namespace tlog::cli
{

template <class Row>
struct AtSite : Row {
    std::string own_site{}; // empty unless all of its paths have the same
};

std::vector<AtSite<ProfileRow>> by_site(const Trace &trace, const std::vector<ProfileRow> &rows);
std::vector<AtSite<OverlapRow>> by_site(const Trace &trace, const std::vector<OverlapRow> &rows);
std::vector<AtSite<Cause>> by_site(const Trace &trace, const std::vector<Cause> &rows);

} // namespace tlog::cli
