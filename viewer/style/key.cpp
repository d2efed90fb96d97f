#include "viewer/style/key.h"

#include "viewer/model/description.h"
#include "viewer/style/text.h"
#include "viewer/style/theme.h"

namespace tlog::view
{
namespace
{

using index::Category;
using index::Content;

const char *meaning_of(State state)
{
    constexpr const char *meanings[state_count] = {
        "Time outside MPI",
        "The part of a call in which it waits for another rank",
        "The part of a call in which it waits for nobody",
        "MPI-IO",
        "The gaps between failed polls",
        "The thread has no work, or waits for its team",
        "The recording was paused",
        "The tracer's own work",
        "MPI_Init and MPI_Finalize, which are in no sum"};
    return meanings[static_cast<std::size_t>(state)];
}

// `code` is what the computing is split into. Its categories count from 1.
Key state_key(const Run &run, const Key &code = {})
{
    const Theme &t = theme();
    const index::StateCategories &states = run.states;
    const auto entry_of = [&](State state) {
        return KeyEntry{states.of(state), state_text(state), state_color(state), meaning_of(state),
                        state == State::computing};
    };
    Key key;
    for (const State state : states.states)
        if (state != State::computing)
            key.push_back(entry_of(state));
    for (const KeyEntry &entry :
         Key{{states.finished_early, "Finished early", t.finished_early,
              "The rank is in MPI_Finalize while others still work"},
             {states.preempted, "Preempted", t.preempted,
              "Computing that could have run, but had no core. Its height is its share of the "
              "time, since the moment is not known."},
             {states.blocked, "Blocked", t.blocked,
              "Outside MPI, the thread slept or waited for a file. Its height is its share of "
              "the time, since the moment is not known."}})
        if (entry.category != index::background)
            key.push_back(entry);
    for (const KeyEntry &entry : code)
        key.emplace_back(entry).category += states.count() - 1;
    key.push_back(entry_of(State::computing));
    if (!code.empty())
        key.back().meaning += ", in code that has no colour here or of which nothing is known";
    return key;
}

std::weak_ptr<const Run> color_leader;

using Names = std::vector<std::string_view>;

Names call_names(const Run &run)
{
    Names names;
    for (const FunctionId function : run.calls.named)
        names.emplace_back(run.trace.functions[function].name);
    return names;
}

Names routine_names(const Run &run)
{
    Names names;
    for (const RoutineId routine : run.code.named)
        names.emplace_back(run.whole.code.map->routines()[routine].label);
    return names;
}

// Which of a palette's colours the name at this place in the run's list gets.
std::size_t hue_of(const Run &run, std::size_t place, Names (*names_of)(const Run &),
                   std::size_t hues)
{
    const std::shared_ptr<const Run> leader = color_leader.lock();
    if (!leader || leader.get() == &run)
        return place;
    const Names own = names_of(run), taken = names_of(*leader);
    if (const auto same = std::ranges::find(taken, own[place]); same != taken.end())
        return static_cast<std::size_t>(same - taken.begin());
    // The others get the colours that the leader leaves free, and then those of names absent here.
    auto to_skip =
        std::count_if(own.begin(), own.begin() + static_cast<std::ptrdiff_t>(place),
                      [&](std::string_view name) { return std::ranges::count(taken, name) == 0; });
    for (std::size_t hue = hues; hue-- > 0;)
        if ((hue >= taken.size() || std::ranges::count(own, taken[hue]) == 0) && to_skip-- == 0)
            return hue;
    return place;
}

Key call_key(const Run &run)
{
    const Theme &t = theme();
    Key key;
    for (const FunctionId function : run.calls.named)
        key.push_back({run.calls.by_function[function], plain(run.trace.functions[function].name),
                       t.series[hue_of(run, key.size(), call_names, t.series.size())]});
    key.push_back({run.calls.others(), run.calls.has_others ? "Other calls" : "", t.other});
    key.push_back({index::background, "Outside MPI", t.computing, {}, true});
    return key;
}

KeyEntry routine_entry(const Run &run, Category category, CodeChoice code, const QColor &color)
{
    const Routine &routine = run.whole.code.map->routines()[code.routine];
    return {category, plain(routine.label), color, plain(routine.name), true, code};
}

Key routine_entries(const Run &run)
{
    Key key;
    for (const RoutineId routine : run.code.named)
        key.push_back(
            routine_entry(run, run.code.of(routine), {routine}, function_color(run, routine)));
    const char *others =
        run.code_source() == CodeSource::regions ? "Other regions" : "Other functions";
    key.push_back(
        {run.code.others(), run.code.has_others ? others : "", theme().other_code, {}, true});
    return key;
}

Key region_entries(const Run &run)
{
    if (run.code_source() == CodeSource::regions)
        return routine_entries(run);
    Key key;
    for (const FunctionId region : run.regions.named)
        key.push_back({run.regions.by_function[region], plain(run.trace.functions[region].name),
                       theme().code[run.code.named.size() + key.size()], "A region", true});
    key.push_back({run.regions.others(),
                   run.regions.has_others ? "Other regions" : "",
                   theme().other_code,
                   {},
                   true});
    return key;
}

Key on_blank(Key key)
{
    key.push_back(
        {index::background, "", mixed(theme().surface, theme().computing, 0.25), {}, true});
    return key;
}

Key exchange_key()
{
    using namespace index;
    const Theme &t = theme();
    Key key;
    for (const auto &[part, color] : {std::pair{own_calls_part, t.transfer},
                                      {other_mpi_part, mixed(t.transfer, t.surface, 0.55)},
                                      {hidden_part, t.hidden},
                                      {unknown_part, t.unknown},
                                      {unused_part, t.unused},
                                      {not_under_way_part, mixed(t.surface, t.muted, 0.16)}})
        key.push_back({part, words_for(part).name, color, words_for(part).meaning});
    key.push_back({background, "", t.surface, {}, true});
    return key;
}

} // namespace

QColor state_color(State state)
{
    const Theme &t = theme();
    const QColor colors[state_count] = {t.computing, t.waiting, t.transfer, t.io,   t.polling,
                                        t.idle,      t.paused,  t.tracer,   t.setup};
    return colors[static_cast<std::size_t>(state)];
}

QColor function_color(const Run &run, RoutineId routine)
{
    const Category category = run.code.of(routine);
    return category == run.code.others()
               ? theme().other_code
               : theme().code[hue_of(run, category - 1U, routine_names, theme().code.size())];
}

void share_colors_of(std::weak_ptr<const Run> run)
{
    color_leader = std::move(run);
}

Key key_of(const Run &run, Content content, CodeChoice chosen)
{
    switch (content) {
    case Content::states:
        return state_key(run);
    case Content::functions:
        return call_key(run);
    case Content::regions:
        return on_blank(region_entries(run));
    case Content::exchanges:
        return exchange_key();
    case Content::stack:
        return on_blank(routine_entries(run));
    case Content::code:
        return state_key(run, routine_entries(run));
    case Content::innermost_region:
        return state_key(run, region_entries(run));
    case Content::chosen_code:
        break;
    }
    if (!chosen)
        return state_key(run);
    // The colour of the other functions would hardly stand out from the computing.
    const QColor color = run.code.of(chosen.routine) == run.code.others()
                             ? mixed(theme().code[3], theme().code[7], 0.5)
                             : function_color(run, chosen.routine);
    KeyEntry entry = routine_entry(run, 1, chosen, color);
    entry.meaning += ", with all that it calls outside MPI";
    return state_key(run, {entry});
}

QColor color_in(const Key &key, Category category)
{
    for (const KeyEntry &entry : key)
        if (entry.category == category)
            return entry.color;
    return theme().other;
}

} // namespace tlog::view
