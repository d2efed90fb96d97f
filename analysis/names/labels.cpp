#include "analysis/names/labels.h"

#include "analysis/names/shorten.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

namespace tlog
{
namespace
{

std::string_view file_name(std::string_view path)
{
    return path.substr(path.rfind('/') + 1);
}

// From the shortest, each form adds something that may tell two routines apart.
enum Form { brief, with_arguments, with_namespaces, with_templates, whole, with_file, with_path };

std::string label_in_form(const Routine &routine, int form)
{
    const std::string &name = routine.name;
    const std::string &path =
        routine.source_path.empty() ? routine.module_path : routine.source_path;
    switch (form) {
    case brief:
        return brief_name(name);
    case with_arguments:
        return without_namespaces(without_template_arguments(without_return_type(name)), 1);
    case with_namespaces:
        return without_arguments(without_template_arguments(without_return_type(name)));
    case with_templates:
        return without_namespaces(without_arguments(without_return_type(name)), 1);
    case whole:
        return name;
    default:
        return fmt::format("{} ({})", name, form == with_file ? file_name(path) : path);
    }
}

void label_routines(Trace &trace, bool whole_names)
{
    std::vector<Routine *> unsettled;
    for (Routine &routine : trace.routines)
        unsettled.push_back(&routine);
    std::set<std::string> settled;
    for (int form = whole_names ? whole : brief; form <= with_path; ++form) {
        std::map<std::string, std::vector<Routine *>> groups;
        for (Routine *routine : std::exchange(unsettled, {}))
            groups[routine->label = label_in_form(*routine, form)].push_back(routine);
        for (const auto &[label, group] : groups) {
            // The user's function keeps the short name that it shares with a library's.
            const auto own = std::ranges::count_if(group, &Routine::is_own);
            for (Routine *routine : group)
                if (!(group.size() == 1 || (own == 1 && routine->is_own)) ||
                    !settled.insert(label).second)
                    unsettled.push_back(routine);
        }
    }
}

// A frame as a label may show it.
struct Step {
    std::string text;
    std::string exact; // with its line, or whatever else tells it from a like frame
    bool follows_gap = false;
    bool is_shown = false;
    bool is_exact = false;

    const std::string &shown_text() const { return is_exact ? exact : text; }
};

// After "pw.x+0x10", "pw.x+0x20" is "+0x20".
std::string after(const std::string &first, const std::string &text)
{
    const std::size_t offset = first.rfind("+0x");
    const bool is_alike =
        offset != std::string::npos && text.starts_with(first.substr(0, offset + 3));
    return is_alike ? text.substr(offset) : text;
}

// "head (from caller, caller) › way › … › way"
struct Label {
    PlaceId place = none;
    bool is_folded = false;
    std::vector<Step> head{};    // one, or none if the site is unknown
    std::vector<Step> callers{}; // the user's own, outwards
    std::vector<Step> way{};     // the libraries' functions, inwards

    std::string text() const
    {
        std::string all = head.empty() ? "" : head[0].shown_text();
        all += is_folded ? " (recursive)" : "";
        std::string from;
        for (const Step &step : callers)
            if (step.is_shown)
                from += (from.empty() ? " (from " : ", ") + after(head[0].text, step.shown_text());
        all += from.empty() ? "" : from + ")";
        bool has_gap = false;
        for (const Step &step : way) {
            has_gap |= step.follows_gap || !step.is_shown;
            if (step.is_shown && std::exchange(has_gap, false))
                all.append(calls_sign).append("…");
            if (step.is_shown)
                all.append(calls_sign).append(step.shown_text());
        }
        return all;
    }
};

Step step_at_line(const Site &site)
{
    const std::string_view folder = std::string_view(site.path).substr(0, site.path.rfind('/'));
    return {site.label, fmt::format("{}/{}", file_name(folder), site.label)};
}

// A line says most. Without one, a function's offset is left for where it is needed.
Step own_step(const Trace &trace, const Frame &frame)
{
    const Routine &routine = trace.routines[frame.routine];
    if (frame.site == none)
        return {routine.label, routine.label};
    const Site &site = trace.sites[frame.site];
    if (site.line != 0)
        return step_at_line(site);
    const std::size_t offset = site.label.rfind("+0x");
    if (!has_name(routine) || offset == std::string::npos)
        return {site.label, site.label};
    return {routine.label, routine.label + site.label.substr(offset)};
}

Step library_step(const Trace &trace, const Frame &frame)
{
    const std::string &name = trace.routines[frame.routine].label;
    const bool has_line = frame.site != none && trace.sites[frame.site].line != 0;
    return {name, has_line ? fmt::format("{} {}", name, trace.sites[frame.site].label) : name};
}

std::vector<Step> way_between(const Trace &trace, FrameId leading, FrameId innermost)
{
    std::vector<Step> way;
    std::string unnamed_library;
    for (FrameId id = innermost; id != leading; id = trace.frames[id].caller) {
        const Routine &routine = trace.routines[trace.frames[id].routine];
        if (is_runtime(routine))
            continue;
        if (has_name(routine))
            way.push_back(library_step(trace, trace.frames[id]));
        else if (!way.empty())
            way.back().follows_gap = true;
        else
            unnamed_library = routine.module;
    }
    if (way.empty() && !unnamed_library.empty())
        way.push_back({unnamed_library, unnamed_library});
    std::ranges::reverse(way);
    if (!way.empty())
        way.front().is_shown = way.back().is_shown = true;
    return way;
}

Label label_of(const Trace &trace, PlaceId id, bool whole_names)
{
    constexpr std::size_t most_callers = 64;
    const Place &place = trace.places[id];
    Label label{id, place.is_folded};
    if (const FrameId leading = leading_frame(trace, id); leading != none) {
        label.head = {own_step(trace, trace.frames[leading])};
        label.way = way_between(trace, leading, place.frame);
        const bool is_own = trace.routines[trace.frames[leading].routine].is_own;
        for (FrameId at = trace.frames[leading].caller;
             at != none && label.callers.size() < most_callers; at = trace.frames[at].caller)
            if (const Routine &routine = trace.routines[trace.frames[at].routine];
                routine.is_own || (!is_own && !is_runtime(routine)))
                label.callers.push_back(own_step(trace, trace.frames[at]));
    } else if (place.site != none && trace.sites[place.site].line != 0) {
        label.head = {step_at_line(trace.sites[place.site])};
    } else if (place.site != none) {
        const std::string &site = trace.sites[place.site].label;
        label.head = {{whole_names ? site : brief_name(site), site}};
    }
    return label;
}

using Group = std::vector<Label *>; // of labels that look alike

// Shows the first steps at which a group's labels differ. Returns the groups that remain.
std::vector<Group> tell_apart(const std::vector<Group> &groups, std::vector<Step> Label::*list,
                              bool exactly)
{
    constexpr int most_added = 3; // a longer label would no longer be read
    struct Task {
        Group group;
        std::size_t depth;
        int added;
    };
    std::vector<Task> tasks;
    tasks.reserve(groups.size());
    for (const Group &group : groups)
        tasks.push_back({group, 0, 0});
    std::vector<Group> remaining;
    while (!tasks.empty()) {
        const Task task = std::move(tasks.back());
        tasks.pop_back();
        std::map<std::string_view, Group> parts;
        for (Label *label : task.group) {
            const Step *step =
                task.depth < (label->*list).size() ? &(label->*list)[task.depth] : nullptr;
            parts[step ? std::string_view(exactly ? step->exact : step->text) : ""].push_back(
                label);
        }
        const bool differ = parts.size() > 1;
        for (auto &[text, part] : parts) {
            for (Label *label : differ && !text.empty() ? part : Group()) {
                (label->*list)[task.depth].is_shown = true;
                (label->*list)[task.depth].is_exact = exactly;
            }
            const int added = task.added + (differ ? 1 : 0);
            if (part.size() > 1 && (text.empty() || added == most_added))
                remaining.push_back(std::move(part));
            else if (part.size() > 1)
                tasks.push_back({std::move(part), task.depth + 1, added});
        }
    }
    return remaining;
}

std::vector<Group> alike(const Trace &trace, std::vector<Label> &labels)
{
    std::map<std::pair<FunctionId, std::string>, Group> by_text;
    for (Label &label : labels)
        by_text[{trace.places[label.place].function, label.text()}].push_back(&label);
    std::vector<Group> groups;
    for (auto &[key, group] : by_text)
        if (group.size() > 1)
            groups.push_back(std::move(group));
    return groups;
}

void label_places(Trace &trace, bool whole_names)
{
    std::vector<Label> labels;
    for (PlaceId id = 0; id < trace.places.size(); ++id)
        labels.push_back(label_of(trace, id, whole_names));
    std::vector<Group> groups = tell_apart(alike(trace, labels), &Label::way, false);
    groups = tell_apart(groups, &Label::callers, false);
    groups = tell_apart(groups, &Label::head, true);
    tell_apart(groups, &Label::way, true);
    for (const Label &label : labels)
        trace.places[label.place].label = label.text();

    // What still differs has no name, such as two calls in one function of a stripped library.
    // The paths' order gives them the same numbers in every run.
    for (Group &group : alike(trace, labels)) {
        std::ranges::stable_sort(group, {}, [&](const Label *label) {
            const TextId path = trace.places[label->place].call_path;
            return path == none ? std::string_view() : std::string_view(trace.texts[path]);
        });
        for (std::size_t index = 0; index < group.size(); ++index)
            if (std::string &text = trace.places[group[index]->place].label; !text.empty())
                text += fmt::format(" #{}", index + 1);
    }
}

} // namespace

FrameId leading_frame(const Trace &trace, PlaceId place)
{
    const FrameId caller = trace.places[place].frame;
    if (const FrameId own = own_frame(trace, caller); own != none)
        return own;
    for (FrameId id = caller; id != none; id = trace.frames[id].caller)
        if (!is_runtime(trace.routines[trace.frames[id].routine]))
            return id;
    return caller;
}

void name_code(Trace &trace, const Naming &naming)
{
    mark_own_code(trace, naming.own_code);
    label_routines(trace, naming.whole_names);
    label_places(trace, naming.whole_names);
}

} // namespace tlog
