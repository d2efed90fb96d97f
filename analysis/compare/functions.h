// The change in each function's time from one run to another.
#pragma once

#include "analysis/compare/profile.h"

namespace tlog
{

// A function that one run lacks has no time there.
struct FunctionChange {
    FunctionProfile a;
    FunctionProfile b;
    double error_s = 0;    // the standard error that sampling gives the change in self time
    bool is_clear = false; // its self time, or the waiting that it causes, changed beyond doubt
};

// Clear changes first, and the largest first. Empty unless both runs know their code in one way.
std::vector<FunctionChange> compare_functions(const Profile &a, const Profile &b);

} // namespace tlog
