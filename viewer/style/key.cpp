#include "viewer/style/key.h"

#include "viewer/style/text.h"
#include "viewer/style/theme.h"

namespace tlog::view
{
namespace
{

Key state_key(const Run &run)
{
    Key key;
    const auto &states = run.states.states;
    for (std::size_t place = 1; place <= states.size(); ++place) {
        const auto category = static_cast<index::Category>(place % states.size());
        key.push_back({category, state_text(states[category]), state_color(states[category])});
    }
    return key;
}

Key function_key(const Run &run, bool of_calls)
{
    const Theme &t = theme();
    const index::FunctionCategories &categories = of_calls ? run.calls : run.regions;
    // Beside calls, regions are paler and start from the other end of the series.
    const bool beside_calls = !of_calls && run.trace.has_calls;
    Key key;
    for (std::size_t place = 0; place < categories.named.size(); ++place)
        key.push_back({static_cast<index::Category>(place + 1),
                       plain(run.trace.functions[categories.named[place]].name),
                       beside_calls
                           ? mixed(t.series[(place + 7) % t.series.size()], t.surface, 0.55)
                           : t.series[place]});
    const QString others = of_calls ? "Other calls" : "Other regions";
    key.push_back({categories.others(), categories.has_others ? others : QString(),
                   beside_calls ? mixed(t.other, t.surface, 0.55) : t.other});
    key.push_back({index::background, of_calls ? "Outside MPI" : "",
                   of_calls ? t.computing : mixed(t.surface, t.computing, 0.25)});
    return key;
}

Key exchange_key()
{
    const Theme &t = theme();
    return {{index::exposed_part, "Exposed", t.transfer},
            {index::hidden_part, "Hidden", t.hidden},
            {index::unknown_part, "Perhaps hidden", t.unknown},
            {index::unused_part, "Unused window", t.unused},
            {index::background, "", t.surface}};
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
    const index::Category category = run.code.of(routine);
    return category == run.code.others() ? theme().other_code : theme().code[category - 1];
}

Key key_of(const Run &run, index::Content content)
{
    if (content == index::Content::states)
        return state_key(run);
    if (content == index::Content::exchanges)
        return exchange_key();
    return function_key(run, content == index::Content::functions);
}

QColor color_in(const Key &key, index::Category category)
{
    for (const KeyEntry &entry : key)
        if (entry.category == category)
            return entry.color;
    return theme().other;
}

} // namespace tlog::view
