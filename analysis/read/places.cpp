#include "analysis/read/places.h"

#include "analysis/names/demangle.h"

#include <algorithm>
#include <charconv>
#include <map>
#include <numeric>

namespace tlog
{
namespace
{

// Older archives have their call paths only as text: a frame a line, innermost first, as
// "function /folder/file:line" or as an offset.
class TextPaths
{
public:
    explicit TextPaths(Trace &trace) : trace_(trace) {}

    FrameId frame_of(std::string_view path)
    {
        FrameId frame = none;
        while (!path.empty()) {
            const std::size_t begin = path.rfind('\n') + 1;
            const auto [entry, is_new] =
                frames_.try_emplace({frame, path.substr(begin)}, trace_.frames.size());
            if (is_new)
                add_frame(frame, path.substr(begin));
            frame = entry->second;
            path = path.substr(0, begin ? begin - 1 : 0);
        }
        return frame;
    }

private:
    void add_frame(FrameId caller, std::string_view text)
    {
        constexpr std::size_t npos = std::string_view::npos;
        const std::size_t colon = text.rfind(':');
        const std::size_t space = text.find(" /") != npos ? text.find(" /") : text.rfind(' ');
        std::uint32_t line = 0;
        if (colon != npos && space < colon)
            std::from_chars(text.data() + colon + 1, text.data() + text.size(), line);
        const std::string path(line ? text.substr(space + 1, colon - space - 1) : "");
        std::string name = routine_name(text.substr(0, line ? space : text.rfind("+0x")), path);
        const auto [entry, is_new] = routines_.try_emplace({name, path}, trace_.routines.size());
        if (is_new) {
            // Without a symbol, the offset is in a library.
            const bool is_library = name.find(".so") != npos;
            trace_.routines.push_back({name, is_library ? name : ""});
            trace_.routines.back().source_path = path;
        }
        trace_.frames.push_back({caller, entry->second, trace_.sites.size()});
        trace_.sites.push_back(make_site(line ? path : std::string(text), line));
    }

    Trace &trace_;
    std::map<std::pair<std::string, std::string>, RoutineId> routines_;
    std::map<std::pair<FrameId, std::string_view>, FrameId> frames_;
};

// A frame's path without its loops: where a function recurs, only its innermost visit counts.
struct LooplessPaths {
    explicit LooplessPaths(const Trace &trace)
    {
        std::vector<Frame> nodes;
        std::map<std::tuple<FrameId, RoutineId, SiteId>, FrameId> known;
        for (const Frame &frame : trace.frames) {
            FrameId caller = frame.caller == none ? frame.caller : id[frame.caller];
            for (FrameId outer = caller; outer != none; outer = nodes[outer].caller)
                if (nodes[outer].routine == frame.routine)
                    caller = nodes[outer].caller;
            const auto [entry, is_new] =
                known.try_emplace({caller, frame.routine, frame.site}, nodes.size());
            if (is_new)
                nodes.push_back({caller, frame.routine, frame.site});
            id.push_back(entry->second);
            depth.push_back(frame.caller == none ? 1 : depth[frame.caller] + 1);
        }
    }

    // Both by frame.
    std::vector<FrameId> id;
    std::vector<std::uint32_t> depth; // with its loops
};

} // namespace

std::vector<PlaceId> fold_recursion(Trace &trace)
{
    // A recursion that does not branch, such as a multigrid cycle, keeps a path for each level.
    constexpr std::size_t most_paths = 64;
    std::vector<PlaceId> ids(trace.places.size());
    std::iota(ids.begin(), ids.end(), 0);
    if (trace.sites_by_path || trace.places.size() <= most_paths)
        return ids;
    const LooplessPaths paths(trace);
    std::map<std::pair<FunctionId, FrameId>, std::vector<PlaceId>> groups;
    for (PlaceId id = 0; id < trace.places.size(); ++id)
        if (const Place &place = trace.places[id]; place.frame != none)
            groups[{place.function, paths.id[place.frame]}].push_back(id);
    for (const auto &[key, group] : groups) {
        if (group.size() <= most_paths)
            continue;
        const PlaceId shortest = *std::ranges::min_element(
            group, {}, [&](PlaceId id) { return paths.depth[trace.places[id].frame]; });
        trace.places[group[0]] = trace.places[shortest];
        trace.places[group[0]].is_folded = true;
        for (const PlaceId id : group)
            ids[id] = group[0];
    }
    // A group's first place comes before its others, so it has its new id by then.
    PlaceId kept = 0;
    for (PlaceId id = 0; id < ids.size(); ++id) {
        if (ids[id] == id)
            trace.places[kept] = trace.places[id];
        ids[id] = ids[id] == id ? kept++ : ids[ids[id]];
    }
    trace.places.resize(kept);
    return ids;
}

Site make_site(const std::string &path, std::uint32_t line)
{
    if (line == 0)
        return {demangle(path), "", 0};
    return {fmt::format("{}:{}", path.substr(path.rfind('/') + 1), line), path, line};
}

void complete_places(Trace &trace)
{
    // Without call paths, a site that has no line is a frame of its own, which says why.
    std::map<SiteId, FrameId> lone_frames;
    for (FrameId id = 0; id < trace.frames.size(); ++id)
        if (const Frame &frame = trace.frames[id];
            frame.cut_short && frame.site != none && trace.sites[frame.site].line == 0)
            lone_frames.try_emplace(frame.site, id);

    TextPaths text_paths(trace);
    for (Place &place : trace.places) {
        if (place.frame == none && place.call_path != none) {
            place.frame = text_paths.frame_of(trace.texts[place.call_path]);
            trace.sites_by_path = true;
        } else if (place.frame == none && lone_frames.contains(place.site)) {
            place.frame = lone_frames.at(place.site);
        }
    }
    std::map<std::pair<FunctionId, SiteId>, PlaceId> first;
    for (PlaceId id = 0; id < trace.places.size(); ++id) {
        Place &place = trace.places[id];
        place.first_at_site =
            trace.sites_by_path ? id
                                : first.try_emplace({place.function, place.site}, id).first->second;
    }
}

} // namespace tlog
