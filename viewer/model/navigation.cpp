#include "viewer/model/navigation.h"

#include "analysis/index/chain.h"
#include "analysis/index/landmarks.h"

namespace tlog::view
{
namespace
{

constexpr double chain_margin = 0.15;

const Iterations &iterations_of(const Session &session)
{
    return session.run().whole.iterations;
}

// The time of the selected item, if it is in view.
std::optional<Interval> selected_time(const Session &session)
{
    if (!session.item())
        return {};
    const Interval time = session.run().time_of(session.item()), view = session.view();
    return time.end >= view.begin && time.begin <= view.end ? std::optional(time) : std::nullopt;
}

void zoom_to_chain(Session &session, const std::shared_ptr<const index::Chain> &chain)
{
    RankOrder order = session.order();
    for (const index::ChainLink &link : chain->path)
        for (const ThreadId id : {link.call.thread, link.late}) {
            const Thread &thread = session.trace().threads[id];
            if (!order.shows(thread.rank))
                order.pinned.insert(thread.rank);
            if (thread.number > 0)
                order.expanded.insert(thread.rank);
        }
    if (order != session.order())
        session.set_order(order);
    // A measured range would veil a part of the chain.
    if (const auto range = session.range();
        range && (range->begin > chain->extent.begin || range->end < chain->extent.end))
        session.set_range({});
    session.jump(around(chain->extent, chain_margin, session.limits()));
    session.select(stops_of(session.run(), *chain).back());
    session.set_chain(chain);
}

std::size_t stepped(const Session &session, std::size_t iteration, bool forward)
{
    return forward ? std::min(iteration + 1, iterations_of(session).times.size() - 1)
                   : std::max<std::size_t>(iteration, 1) - 1;
}

} // namespace

bool show_chain(Session &session, ThreadId thread, Interval time)
{
    auto chain = index::chain_through(session.run(), thread, time);
    if (chain)
        zoom_to_chain(session, std::make_shared<const index::Chain>(std::move(*chain)));
    return chain.has_value();
}

bool follow_wait(Session &session)
{
    if (session.chain()) {
        zoom_to_chain(session, std::make_shared<const index::Chain>(*session.chain()));
        return true;
    }
    const Run &run = session.run();
    if (const auto time = selected_time(session)) {
        const Item item = session.item();
        // A call that does not wait may have come late, after the computing before it.
        return show_chain(session, item.thread, *time) ||
               (item.call() &&
                show_chain(session, item.thread,
                           run.time_of({Item::Kind::computing, item.thread, item.id})));
    }
    const Interval view = session.view(), all = run.main_part;
    if (const auto &causes = run.whole.causes.causes;
        view.begin <= all.begin && view.end >= all.end && session.order().filter.empty() &&
        !causes.empty() && show_chain(session, causes[0].worst_thread, causes[0].worst_stretch))
        return true;
    const auto [thread, time] =
        index::longest_wait(run.trace, session.order().sorted(run.whole), view);
    return thread != none && show_chain(session, thread, time);
}

void show_worst_instance(Session &session, const Finding &finding)
{
    const bool has_instance = finding.worst_thread != none;
    if (has_instance && has_trait(finding.kind, finding_blames_rank) &&
        show_chain(session, finding.worst_thread, finding.worst))
        session.point_out(session.run().item_for(finding.worst_thread, finding.worst));
    else if (has_instance)
        session.show(finding.worst_thread, finding.worst);
    if (finding.routine == none)
        return;
    if (!has_instance || !session.chain())
        return session.select_code({finding.routine});
    auto chain = std::make_shared<index::Chain>(*session.chain());
    chain->to_change = finding.routine;
    session.set_chain(chain);
}

std::vector<Item> stops_of(const Run &run, const index::Chain &chain)
{
    std::vector<Item> stops;
    stops.reserve(chain.path.size() + 1);
    for (const index::ChainLink &link : chain.path)
        stops.push_back(Item::of(link.call));
    if (const Item root =
            chain.is_cycle ? Item{} : run.item_for(chain.root_thread(), chain.stretch))
        stops.push_back(root);
    return stops;
}

void step_along_chain(Session &session)
{
    const std::vector<Item> stops = stops_of(session.run(), *session.chain());
    // A call that waits twice is one stop.
    const auto at = std::find(stops.rbegin(), stops.rend(), session.item()).base();
    session.click(at == stops.end() ? stops.front() : *at);
}

std::optional<std::size_t> current_iteration(const Session &session)
{
    const auto range = session.range();
    return range ? index::iteration_of(iterations_of(session), *range) : std::nullopt;
}

std::optional<std::size_t> second_iteration(const Session &session)
{
    const auto second = session.look().second_iteration;
    return second < iterations_of(session).times.size() ? second : std::nullopt;
}

void show_iteration(Session &session, std::size_t iteration)
{
    const auto &times = iterations_of(session).times;
    Interval view = times[iteration];
    if (const auto second = second_iteration(session))
        view.end = view.begin + std::max(view.length(), times[*second].length());
    session.set_chain(nullptr);
    session.set_range(times[iteration]);
    session.widen_limits(view);
    session.jump(view);
}

void show_second_iteration(Session &session, std::optional<std::size_t> second)
{
    const std::size_t first =
        current_iteration(session).value_or(index::longest_iteration(iterations_of(session)));
    Look look = session.look();
    look.second_iteration = second;
    session.set_look(look);
    show_iteration(session, first);
}

void step_iteration(Session &session, bool forward)
{
    if (const auto current = current_iteration(session))
        return show_iteration(session, stepped(session, *current, forward));
    const auto selected = selected_time(session);
    const Time time = selected  ? selected->begin + selected->length() / 2
                      : forward ? session.view().begin
                                : session.view().end - 1;
    const Iterations &all = iterations_of(session);
    show_iteration(session, std::min(index::iterations_over_by(all, time), all.times.size() - 1));
}

void step_second_iteration(Session &session, bool forward)
{
    if (const auto second = second_iteration(session))
        show_second_iteration(session, stepped(session, *second, forward));
}

void show_longest_iteration(Session &session)
{
    // Only this command goes down the order: from any other iteration it starts at the top.
    struct Shown {
        std::optional<std::size_t> iteration;
    };
    std::optional<std::size_t> &shown = session.kept<Shown>().iteration;
    const auto current = current_iteration(session);
    const std::size_t next =
        index::longest_iteration(iterations_of(session), current == shown ? current : std::nullopt);
    shown = next;
    show_iteration(session, next);
}

void show_typical_iteration(Session &session)
{
    show_iteration(session, index::typical_iteration(iterations_of(session)));
}

void toggle_second_iteration(Session &session)
{
    const std::size_t typical = index::typical_iteration(iterations_of(session));
    if (second_iteration(session))
        show_second_iteration(session, {});
    else
        show_second_iteration(session, current_iteration(session) == typical
                                           ? index::longest_iteration(iterations_of(session))
                                           : typical);
}

void measure_item(Session &session)
{
    Interval time = session.run().time_of(session.item());
    time.end = std::max(time.end, time.begin + 1); // a mark, to measure from
    session.set_range(time);
}

void measure_to_item(Session &session)
{
    const Interval time = session.run().time_of(session.item());
    const Interval range = session.range().value_or(time);
    session.set_range(time.begin >= range.begin ? Interval{range.begin, time.end}
                                                : Interval{time.begin, range.end});
}

void move_range_end(Session &session, bool forward)
{
    const Trace &trace = session.trace();
    const Interval view = session.view();
    const ThreadId thread =
        session.item()
            ? session.item().thread
            : trace.ranks[session.order().sorted(session.run().whole).front()].first_thread;
    if (!session.range() && session.item())
        return measure_item(session);
    const Time start = index::next_edge(trace, thread, view.begin - 1, true).value_or(view.begin);
    const Interval range = session.range().value_or(Interval{start, start});
    const auto end = index::next_edge(trace, thread, range.end, forward);
    if (!end || *end <= range.begin)
        return;
    session.set_range(Interval{range.begin, *end});
    if (*end < view.begin || *end > view.end)
        session.jump(panned(view, *end - view.begin - view.length() / 2, session.limits()));
}

} // namespace tlog::view
