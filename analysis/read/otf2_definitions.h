// An OTF2 archive's global definitions: as the file has them, and as events look them up.
#pragma once

#include "analysis/model/trace.h"
#include "analysis/read/otf2_refs.h"
#include "libtrace/convert/attributes.h"

#include <otf2/otf2.h>

#include <map>

namespace tlog
{

// Definitions may repeat, and may come before what they refer to.
struct RawDefinitions {
    struct Region {
        OTF2_StringRef name;
        OTF2_RegionRole role;
        OTF2_Paradigm paradigm;
        OTF2_StringRef description;
        OTF2_StringRef file;
    };
    struct Process {
        OTF2_LocationGroupType type;
        OTF2_SystemTreeNodeRef node;
        OTF2_LocationGroupRef creator;
    };
    struct Location {
        OTF2_StringRef name;
        OTF2_LocationType type;
        std::uint64_t events;
        OTF2_LocationGroupRef process;
    };
    struct Group {
        bool is_self;
        bool global_ranks;
        std::vector<std::uint64_t> members;
    };
    struct Comm {
        OTF2_StringRef name;
        OTF2_GroupRef group;
        OTF2_GroupRef second_group;
    };
    struct Property {
        OTF2_LocationGroupRef process;
        OTF2_StringRef name;
        OTF2_Type type;
        OTF2_AttributeValue value;
    };
    struct Line {
        OTF2_StringRef file;
        std::uint32_t line;
    };
    struct Context {
        OTF2_RegionRef region;
        OTF2_SourceCodeLocationRef line;
        OTF2_CallingContextRef parent;
    };
    struct ContextProperty {
        OTF2_CallingContextRef context;
        OTF2_StringRef name;
        OTF2_Type type;
        OTF2_AttributeValue value;
    };

    struct SampleTimer {
        OTF2_InterruptGeneratorMode mode;
        OTF2_Base base;
        std::int64_t exponent;
        std::uint64_t period;
    };

    std::uint64_t ticks_per_second = 0;
    std::uint64_t first_tick = 0;
    std::uint64_t length = 0;
    std::uint64_t realtime = OTF2_UNDEFINED_TIMESTAMP; // of the first tick, in ns since 1970
    std::uint64_t repeated = 0;
    std::map<OTF2_StringRef, std::string> strings;
    std::map<OTF2_AttributeRef, OTF2_StringRef> attributes;
    std::map<OTF2_ParameterRef, OTF2_StringRef> parameters;
    std::map<OTF2_SystemTreeNodeRef, OTF2_StringRef> nodes;
    std::map<OTF2_RegionRef, Region> regions;
    std::map<OTF2_LocationGroupRef, Process> processes;
    std::map<OTF2_LocationRef, Location> locations;
    std::vector<OTF2_LocationRef> world; // the location of each MPI rank
    std::map<OTF2_GroupRef, Group> groups;
    std::map<OTF2_CommRef, Comm> comms;
    std::map<OTF2_RmaWinRef, OTF2_CommRef> windows;
    std::map<OTF2_SourceCodeLocationRef, Line> lines;
    std::map<OTF2_CallingContextRef, Context> contexts;
    std::map<OTF2_InterruptGeneratorRef, SampleTimer> sample_timers;
    std::map<OTF2_MetricMemberRef, OTF2_StringRef> metric_members;
    std::map<OTF2_MetricRef, std::vector<OTF2_MetricMemberRef>> metrics;
    std::vector<Property> properties;
    std::vector<ContextProperty> context_properties;
};

// Reads at most `most` definitions; `count` says how many there were.
OTF2_ErrorCode read_definitions(OTF2_Reader *reader, std::uint64_t most, RawDefinitions &raw,
                                std::uint64_t &count);

struct Otf2Tables {
    // How the peers in a communicator's records are numbered.
    struct Numbering {
        bool global = false;
        std::vector<RankId> first_group; // sorted; set if peers index the remote group
    };
    struct Context {
        FunctionId function = none;
        SiteId site = none; // that the function was called from, which is the caller's
        FrameId frame = none;
        FrameId caller = none;
    };
    struct CallPath {
        TextId text = none;
        FrameId frame = none;
    };

    std::uint64_t first_tick = 0;
    double nanoseconds_per_tick = 1;
    bool windows_share_communicators = true;
    Time latest = forever; // a later time is corrupt
    std::uint64_t declared_events = 0;
    RefMap<TextId> texts;
    RefMap<FunctionId> functions;
    RefMap<SiteId> sites;
    RefMap<CommId> comms;
    RefMap<CommId> windows;
    RefMap<Context> contexts;
    RefMap<CallPath> call_paths; // by their string
    RefMap<Time> sample_periods; // of the timers that count time
    OTF2_MetricRef core_metric = OTF2_UNDEFINED_METRIC;
    RefMap<attribute> attributes; // ATTRIBUTE_COUNT: another tool's
    RefMap<parameter> parameters;
    std::vector<Numbering> numbering;        // by CommId
    std::vector<OTF2_LocationRef> locations; // by ThreadId; undefined for a rank without any
    std::vector<std::uint64_t> events;       // likewise, as declared
};

// Fills the definitions, ranks and threads of `trace`. Throws TraceError.
Otf2Tables resolve_definitions(const RawDefinitions &raw, const std::string &file, Trace &trace);
// A step of that, after texts, functions and sites: the routines, frames and contexts.
void resolve_code(const RawDefinitions &raw, Otf2Tables &tables, Trace &trace);

} // namespace tlog
