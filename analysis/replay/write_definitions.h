// Gives the parts of a trace their ids in a new archive, each when it is first asked for.
#pragma once

#include "analysis/base/flat_map.h"
#include "analysis/model/trace.h"

extern "C" {
#include "libtrace/convert/definitions.h"
}

namespace tlog
{

// These follow Trace::functions.
enum class AddedRegion : std::uint8_t { wait, tracer, idle };

inline FunctionId added_function(const Trace &trace, AddedRegion region)
{
    return trace.functions.size() + static_cast<std::size_t>(region);
}

class NewDefinitions
{
public:
    explicit NewDefinitions(const Trace &trace);
    NewDefinitions(const NewDefinitions &) = delete;
    NewDefinitions &operator=(const NewDefinitions &) = delete;
    ~NewDefinitions() { definitions_free(&all); }

    std::uint32_t string(const std::string &text) { return define_string(&all, text.c_str()); }
    std::uint32_t text(TextId id);
    std::uint32_t region(FunctionId id) const { return regions_[id]; }
    std::uint32_t site(SiteId id) const { return id == none ? NO_ID : sites_[id]; }
    // The communicator, or a window or file on it, as the rank sees it. A file may have none.
    std::uint32_t on_comm(definition_kind kind, CommId id, RankId rank);

    definitions all{};

private:
    void define_frames();

    const Trace &trace_;
    std::vector<std::uint32_t> texts_;
    std::vector<std::uint32_t> regions_;
    std::vector<std::uint32_t> sites_;
    std::array<FlatMap<std::uint64_t, std::uint32_t>, DEFINITION_KINDS> on_comms_;
};

} // namespace tlog
