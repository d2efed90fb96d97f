// Turns OTF2's calling contexts into routines and frames.
#include "analysis/model/lookup.h"
#include "analysis/names/demangle.h"
#include "analysis/read/otf2_definitions.h"
#include "libtrace/convert/attributes.h"

#include <set>

namespace tlog
{
namespace
{

std::string file_name(std::string_view path)
{
    return std::string(path.substr(path.rfind('/') + 1));
}

NoLine reason_named(std::string_view name)
{
    for (std::size_t reason = 1; reason < no_line_count; ++reason)
        if (name == name_of(static_cast<NoLine>(reason)))
            return static_cast<NoLine>(reason);
    return NoLine::unknown;
}

class CodeResolver
{
public:
    CodeResolver(const RawDefinitions &raw, Otf2Tables &tables, Trace &trace)
        : raw_(raw), tables_(tables), trace_(trace)
    {
    }

    void resolve()
    {
        for (const RawDefinitions::ContextProperty &property : raw_.context_properties) {
            const std::string_view name = text(property.name);
            if (name == PROPERTY_INLINED)
                inlined_.insert(property.context);
            else if (name == PROPERTY_CUT_SHORT)
                cut_short_.insert(property.context);
        }
        for (const auto &[ref, context] : raw_.contexts)
            resolve_with_callers(ref);
        for (const RawDefinitions::ContextProperty &property : raw_.context_properties)
            if (const FrameId frame = frame_of(property.context);
                frame != none && property.type == OTF2_TYPE_STRING)
                describe(frame, text(property.name), property.value.stringRef);
    }

private:
    std::string_view text(OTF2_StringRef ref) const
    {
        const TextId id = tables_.texts.get(ref, none);
        return id == none ? std::string_view() : trace_.texts[id];
    }

    FrameId frame_of(OTF2_CallingContextRef ref) const
    {
        return tables_.contexts.get(ref, {}).frame;
    }

    void describe(FrameId frame, std::string_view property, OTF2_StringRef value)
    {
        if (property == PROPERTY_NO_LINE)
            trace_.routines[trace_.frames[frame].routine].no_line = reason_named(text(value));
        else if (property == PROPERTY_CALL_PATH)
            tables_.call_paths.set(value, {tables_.texts.get(value, none), frame});
    }

    RoutineId routine_of(OTF2_RegionRef ref)
    {
        if (const RoutineId *known = routine_by_region_.find(ref))
            return *known;
        Routine routine{"unknown", ""};
        if (const auto region = raw_.regions.find(ref); region != raw_.regions.end()) {
            routine.source_path = text(region->second.file);
            routine.name = routine_name(text(region->second.name), routine.source_path);
            if (trace_.format == Format::tlog)
                routine.module_path = text(region->second.description);
            routine.module = file_name(routine.module_path);
        } else {
            ++trace_.counters[Counter::undefined_references];
        }
        const auto [entry, is_new] = routines_.try_emplace(
            {routine.name, routine.module_path, routine.source_path}, trace_.routines.size());
        if (is_new)
            trace_.routines.push_back(std::move(routine));
        return routine_by_region_.at(ref) = entry->second;
    }

    // A context may come before its parent, and in a corrupt file it may be its own ancestor.
    void resolve_with_callers(OTF2_CallingContextRef innermost)
    {
        std::vector<OTF2_CallingContextRef> chain;
        for (OTF2_CallingContextRef ref = innermost;
             raw_.contexts.contains(ref) && !tables_.contexts.find(ref);
             ref = raw_.contexts.at(ref).parent) {
            tables_.contexts.set(ref, {});
            chain.push_back(ref);
        }
        for (; !chain.empty(); chain.pop_back()) {
            const OTF2_CallingContextRef ref = chain.back();
            const RawDefinitions::Context &context = raw_.contexts.at(ref);
            const FrameId caller = frame_of(context.parent);
            const Frame frame{caller, routine_of(context.region),
                              tables_.sites.get(context.line, none), inlined_.contains(ref),
                              cut_short_.contains(ref)};
            const auto [entry, is_new] = frames_.try_emplace(
                {caller, frame.routine, frame.site, frame.inlined, frame.cut_short},
                trace_.frames.size());
            if (is_new)
                trace_.frames.push_back(frame);
            tables_.contexts.set(ref, {tables_.functions.get(context.region, none),
                                       caller == none ? SiteId(none) : trace_.frames[caller].site,
                                       entry->second, caller});
        }
    }

    const RawDefinitions &raw_;
    Otf2Tables &tables_;
    Trace &trace_;
    std::set<OTF2_CallingContextRef> inlined_;
    std::set<OTF2_CallingContextRef> cut_short_;
    FlatMap<std::uint64_t, RoutineId> routine_by_region_;
    std::map<std::tuple<std::string, std::string, std::string>, RoutineId> routines_;
    std::map<std::tuple<FrameId, RoutineId, SiteId, bool, bool>, FrameId> frames_;
};

} // namespace

void resolve_code(const RawDefinitions &raw, Otf2Tables &tables, Trace &trace)
{
    CodeResolver(raw, tables, trace).resolve();
}

} // namespace tlog
