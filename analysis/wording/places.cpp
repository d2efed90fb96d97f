#include "analysis/wording/places.h"

#include "analysis/names/labels.h"
#include "analysis/names/own_code.h"

#include <fmt/core.h>

namespace tlog::wording
{

std::string frame(const Trace &trace, FrameId id)
{
    const Frame &at = trace.frames[id];
    const std::string &name = trace.routines[at.routine].name;
    if (at.site == none)
        return name;
    const Site &site = trace.sites[at.site];
    return site.line == 0 ? site.label : fmt::format("{} {}", name, site.label);
}

std::string path(const Trace &trace, PlaceId place)
{
    std::vector<std::string> steps;
    for (FrameId id = trace.places[place].frame; id != none; id = trace.frames[id].caller) {
        steps.push_back(frame(trace, id));
        if (trace.frames[id].cut_short)
            steps.emplace_back("…");
    }
    const SiteId site = trace.places[place].site;
    if (steps.empty() && site != none)
        steps = {trace.sites[site].label, "…"};
    std::string text;
    for (; !steps.empty(); steps.pop_back())
        text.append(text.empty() ? "" : calls_sign).append(steps.back());
    return trace.places[place].is_folded ? text + " (and deeper recursions)" : text;
}

NoLine missing_line(const Trace &trace, PlaceId place)
{
    const FrameId id = leading_frame(trace, place);
    if (id == none)
        return NoLine::unknown;
    const Frame &leading = trace.frames[id];
    const bool has_line = leading.site != none && trace.sites[leading.site].line != 0;
    if (has_line)
        return NoLine::unknown;
    const Routine &routine = trace.routines[leading.routine];
    const bool has_other_lines = !routine.source_path.empty() && !routine.module.empty();
    return has_other_lines ? NoLine::no_debug_info : routine.no_line;
}

std::string why_no_line(const Trace &trace, PlaceId place)
{
    const NoLine reason = missing_line(trace, place);
    if (reason == NoLine::unknown)
        return "";
    const Routine &routine = trace.routines[trace.frames[leading_frame(trace, place)].routine];
    // Such as Python, which calls MPI_Finalize at its exit. Nobody should rebuild that.
    if (is_runtime(routine) && (reason == NoLine::stripped || reason == NoLine::no_debug_info))
        return "";
    const auto because = [&](const char *words) {
        return fmt::format("Sites in {} have no line: {}", routine.module, words);
    };
    if (is_runtime(routine) && reason != NoLine::c_library && reason != NoLine::no_file)
        return because("no frame of your own code was recorded for their calls.");
    switch (reason) {
    case NoLine::no_debug_info:
        return routine.source_path.empty()
                   ? because("their code has no debug information. Compile it with -g.")
                   : fmt::format("The compiler recorded no line for some calls in {}.",
                                 routine.module);
    case NoLine::stripped:
        return because("it is stripped of debug information, and no debug file was found. Build it "
                       "with -g, or install its debug package, and run again.");
    case NoLine::file_changed:
        return because("it was rebuilt before the trace was converted.");
    case NoLine::file_gone:
        return because("it was gone or unreadable when the trace was converted.");
    case NoLine::c_library:
        return because("the C library's debug information is not read.");
    default:
        return "Some sites have no line: their code is in no file, as after just-in-time "
               "compiling.";
    }
}

} // namespace tlog::wording
