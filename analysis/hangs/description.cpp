// Positions in words.
#include "analysis/hangs/positions.h"
#include "analysis/wording/wording.h"

#include <fmt/core.h>

#include <array>

namespace tlog
{
namespace
{

std::string describe_need(const Need &need)
{
    if (need.kind == OperationKind::collective)
        return wording::ranks(*need.ranks) + " to join";
    const std::string peer = need.peer == no_rank ? "any rank" : fmt::format("rank {}", need.peer);
    const std::string tag = need.tag == any_tag ? "any tag" : fmt::format("tag {}", need.tag);
    return need.kind == OperationKind::send ? fmt::format("{} to receive {}", peer, tag)
                                            : fmt::format("{} to send {}", peer, tag);
}

} // namespace

const char *name_of(Activity activity)
{
    constexpr std::array names = {"in_call",    "polling", "outside_mpi",
                                  "finalizing", "unknown", "unrecorded"};
    return names[static_cast<std::size_t>(activity)];
}

std::string describe_place(const Trace &trace, const Position &position)
{
    const std::string call = wording::call(trace, position.place);
    switch (position.activity) {
    case Activity::in_call:
    case Activity::finalizing:
        return "in " + call;
    case Activity::polling:
        return "polling with " + call;
    case Activity::outside_mpi:
        return "outside MPI after " + call;
    case Activity::unrecorded:
        return "no longer recorded after " + call;
    case Activity::unknown:
        break;
    }
    return "not in the trace";
}

std::string describe_needs(const Position &position)
{
    constexpr std::size_t most_named = 3;
    const char *joint = position.any_need_suffices ? ", or " : ", and ";
    std::string text;
    for (std::size_t i = 0; i < std::min(position.needs.size(), most_named); i++)
        text += (i ? joint : "") + describe_need(position.needs[i]);
    if (position.needs.size() > most_named)
        text += fmt::format("{}{} more", joint, position.needs.size() - most_named);
    return text;
}

} // namespace tlog
