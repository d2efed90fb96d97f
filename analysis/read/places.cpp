#include "analysis/read/places.h"

#include "analysis/names/demangle.h"

#include <charconv>
#include <map>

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

} // namespace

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
