// The time in MPI, as a tree from the program's outermost function down to the calls.
#pragma once

#include "analysis/measure/summary.h"

namespace tlog
{

// Sums over all calls below it.
struct CallTreeRow {
    std::size_t depth = 0;
    std::string label; // "main heat.c:121 › march heat.c:71": all that leads to only one callee
    std::uint64_t calls = 0;
    double time_s = 0;
    double wait_s = 0;
};

// Each row is followed by its callees, longest time first. Starting and ending MPI is left out.
// Empty if the trace knows no caller of any site. Without `whole_labels`, a label leaves out the
// middle of a long way through libraries.
std::vector<CallTreeRow> call_tree(const Trace &trace, const Summary &summary, bool whole_labels);

} // namespace tlog
