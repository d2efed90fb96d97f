// How a session takes over the user's choices when its run is read again.
#include "analysis/index/chain.h"
#include "viewer/model/session.h"

namespace tlog::view
{
namespace
{

// A new thread changes the ids of those after it.
ThreadId same_thread(const Trace &trace, const Thread &old)
{
    if (old.rank >= std::ssize(trace.ranks))
        return none;
    const Rank &rank = trace.ranks[old.rank];
    for (ThreadId id = rank.first_thread; id < rank.first_thread + rank.thread_count; ++id)
        if (trace.threads[id].number == old.number)
            return id;
    return none;
}

// A thread's lists only grow at their ends, but for a summary's, which lose their beginnings.
// Then an item is found by its time, or is gone.
Item same_item(const Run &run, const Run &old, Item item)
{
    const ThreadId id = item ? same_thread(run.trace, old.trace.threads[item.thread]) : none;
    if (id == none)
        return {};
    const Interval time = old.time_of(item);
    const Time middle = time.begin + time.length() / 2;
    const Thread &thread = run.trace.threads[id];
    const std::size_t count = item.kind == Item::Kind::region ? thread.regions.size()
                              : item.kind == Item::Kind::mark ? thread.marks.size()
                              : item.kind == Item::Kind::exchange
                                  ? run.bands(id)->size()
                                  : std::size_t{thread.calls.size()};
    Item found = item;
    found.thread = id;
    if (item.kind == Item::Kind::function)
        found = index::computing_at(run.trace, id, middle);
    else if (run.trace.totals && item.kind == Item::Kind::call)
        found = index::call_near(run.trace, id, middle, 0);
    else if (run.trace.totals || item.id >= count + (item.kind == Item::Kind::computing ? 1 : 0))
        return {};
    // The clocks are set anew at the job's end, which moves events a little.
    constexpr Time leeway = 10'000'000;
    const Interval now = found ? run.time_of(found) : Interval{};
    return now.begin - leeway <= time.end && time.begin <= now.end + leeway ? found : Item{};
}

std::shared_ptr<const index::Chain> same_chain(const Run &run, const Run &old,
                                               const index::Chain *chain)
{
    const Item call = chain ? same_item(run, old, Item::of(chain->path.front().call)) : Item{};
    auto found =
        call ? index::chain_through(run, call.thread, chain->path.front().time) : std::nullopt;
    return found ? std::make_shared<const index::Chain>(std::move(*found)) : nullptr;
}

std::vector<std::string_view> callers_of(const CodeMap &map, FrameId frame)
{
    std::vector<std::string_view> labels;
    for (; frame != none; frame = map.frames()[frame].caller)
        labels.emplace_back(map.routines()[map.frames()[frame].routine].label);
    return labels;
}

CodeChoice same_code(const CodeMap &map, const CodeMap &old, CodeChoice code)
{
    if (!code)
        return {};
    const auto routine =
        std::ranges::find(map.routines(), old.routines()[code.routine].label, &Routine::label);
    if (routine == map.routines().end())
        return {};
    const auto id = static_cast<RoutineId>(routine - map.routines().begin());
    const std::vector<std::string_view> callers = callers_of(old, code.frame);
    for (FrameId frame = 0; code.frame != none && frame < map.frames().size(); ++frame)
        if (map.frames()[frame].routine == id && callers_of(map, frame) == callers)
            return {id, frame};
    return {id};
}

} // namespace

void Session::resume(const Session &earlier, bool replaces)
{
    const Run &old = earlier.run();
    look_ = earlier.look_;
    kept_ = earlier.kept_;
    order_ = fitted(earlier.order_, trace());
    const bool is_same = run_ == earlier.run_;
    item_ = is_same ? earlier.item_ : same_item(run(), old, earlier.item_);
    chain_ = is_same ? earlier.chain_ : same_chain(run(), old, earlier.chain());
    code_ = is_same ? earlier.code_
                    : same_code(*run().whole.code.map, *old.whole.code.map, earlier.code_);
    code_is_lit_ = earlier.code_is_lit_ && code_;

    // A view of the whole run grows with it, and a view of its end moves along, unless the
    // user studies a range or a chain there.
    Interval view = earlier.view();
    const Time end = old.main_part.end;
    const bool shows_the_end = old.trace.state == RunState::running && !earlier.range_ && !chain_ &&
                               view.begin < end && view.end >= end - view.length() / 100;
    if (view != earlier.home_ && (view.begin < limits_.end || trace().span.end >= end)) {
        history_ = earlier.history_;
        if (shows_the_end) {
            const Time growth = run().main_part.end - end;
            view = {view.begin + (view.begin > old.main_part.begin ? growth : 0),
                    view.end + growth};
            history_.visit(confined(view, limits_), true);
        }
    }
    // This starts the measuring and the replays, which a mere second view has no use for.
    set_range(earlier.range_, !replaces);
    range_is_newer_ = earlier.range_is_newer_;
}

} // namespace tlog::view
