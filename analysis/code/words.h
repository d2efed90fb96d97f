// Code as a reader wants it.
#pragma once

#include "analysis/code/code_map.h"

namespace tlog::wording
{

// "react.c:88"; empty if the line is unknown.
std::string_view line(const Trace &trace, SiteId site);
// The line, else the module.
std::string_view whereabouts(const Trace &trace, const Routine &routine, SiteId site);
// "`chemistry` (react.c:88)"
std::string code(const Trace &trace, const Routine &routine, SiteId site);

// The mean rank's time in a function, and in all other code.
struct SampledSide {
    double own_s;
    double rest_s;
    double ranks;
};
// "The difference may be off by 26 ms (744 samples)": two standard errors.
std::string sampling_error(SampledSide one, SampledSide other, double sample_s,
                           std::uint64_t samples);

// Why ranks have no samples, as a sentence; empty if all have some.
std::string missing_samples(const Trace &trace);

} // namespace tlog::wording
