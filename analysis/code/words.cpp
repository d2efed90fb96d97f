#include "analysis/code/words.h"

#include "analysis/wording/wording.h"

#include <fmt/core.h>

#include <cmath>
#include <map>

namespace tlog::wording
{

std::string_view line(const Trace &trace, SiteId site)
{
    return site != none && trace.sites[site].line > 0 ? std::string_view(trace.sites[site].label)
                                                      : "";
}

std::string_view whereabouts(const Trace &trace, const Routine &routine, SiteId site)
{
    return line(trace, site).empty() ? routine.module : line(trace, site);
}

std::string code(const Trace &trace, const Routine &routine, SiteId site)
{
    const std::string_view where = whereabouts(trace, routine, site);
    return where.empty() || routine.label.find(where) != std::string::npos
               ? fmt::format("`{}`", routine.label)
               : fmt::format("`{}` ({})", routine.label, where);
}

std::string sampling_error(SampledSide one, SampledSide other, double sample_s,
                           std::uint64_t samples)
{
    // The clocks give each side's whole time, so only its shares are uncertain.
    const auto variance = [&](SampledSide side) {
        return sample_s * (side.own_s + sample_s) * (side.rest_s + sample_s) /
               (side.own_s + side.rest_s + 2 * sample_s) / side.ranks;
    };
    return fmt::format("The difference may be off by {} ({})",
                       duration(2 * std::sqrt(variance(one) + variance(other))),
                       counted(samples, "sample"));
}

std::string missing_samples(const Trace &trace)
{
    std::map<std::string_view, std::vector<RankId>> by_reason;
    for (RankId rank = 0; rank < std::ssize(trace.ranks); ++rank)
        if (!trace.ranks[rank].why_no_samples.empty())
            by_reason[trace.ranks[rank].why_no_samples].push_back(rank);
    std::string text;
    for (const auto &[reason, without] : by_reason)
        text +=
            fmt::format("{}There are no samples{}: {}.", text.empty() ? "" : " ",
                        without.size() < trace.ranks.size() ? " of " + ranks(without) : "", reason);
    return text;
}

} // namespace tlog::wording
