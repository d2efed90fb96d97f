// Lists a trace's records as they are in the file, in constant memory.
#pragma once

#include "analysis/base/progress.h"
#include "analysis/model/types.h"

#include <string>
#include <string_view>
#include <vector>

namespace tlog
{

struct EventField {
    std::string_view name; // "site", "peer", "tag", "bytes", "comm", "request", "root", ...
    std::string value;     // peers and roots are world ranks
    bool is_number = false;
};

// Valid only during the callback.
struct Event {
    Time time = 0; // as in a Trace, but without its repairs of the clocks
    RankId rank = 0;
    std::uint32_t thread = 0; // Thread::number
    std::uint32_t depth = 0;  // the regions and calls around it
    std::string_view kind;    // "enter", "leave", "send", "receive", "mark", ...
    std::string_view name;    // of the function, region or mark; else empty
    std::vector<EventField> fields;
};

struct EventFilter {
    Interval range{distant_past, forever};
    std::vector<RankId> ranks; // sorted; empty means all
    std::string region;        // only what lies in this region or call; empty means all
};

// Goes thread by thread, each in time order, until `visit` returns false. Opens what load_trace()
// opens, and returns the warnings. Throws TraceError.
std::vector<std::string> list_events(const std::string &path, const EventFilter &wanted,
                                     const std::function<bool(const Event &)> &visit);

} // namespace tlog
