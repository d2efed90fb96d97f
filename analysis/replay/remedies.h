// The change to a run that follows a finding's remedy.
#pragma once

#include "analysis/code/code_map.h"
#include "analysis/findings/finding.h"
#include "analysis/measure/selection.h"
#include "analysis/model/trace.h"
#include "analysis/replay/what_if.h"

namespace tlog
{

struct Remedy {
    WhatIf what_if;
    std::string change; // follows "With"
    bool is_upper_bound = false;
};

// Empty if no replay models it.
std::optional<Remedy> remedy_for(const Trace &trace, const Selection &selection,
                                 const CodeMap &code, const Finding &finding);

} // namespace tlog
