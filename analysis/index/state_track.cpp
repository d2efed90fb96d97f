#include "analysis/index/state_track.h"

#include "analysis/measure/selection.h"
#include "analysis/model/lookup.h"
#include "analysis/model/segments.h"

namespace tlog::index
{
namespace
{

// Segments says what state a thread is in. Most of a trace holds only calls and their waits,
// and there this reads the columns itself, which is several times as fast.
class StateTrack final : public Track
{
public:
    StateTrack(const Trace &trace, ThreadId id, const StateCategories &categories)
        : trace_(trace), id_(id), thread_(trace.threads[id]), categories_(categories),
          regular_(trace.ranks[thread_.rank].active),
          early_(finished_early(trace, {}, thread_.rank))
    {
    }

    [[nodiscard]] std::size_t size() const override
    {
        return thread_.calls.size() + (thread_.interludes.size() + thread_.outages.size()) / 2;
    }
    [[nodiscard]] Time begin_of(std::size_t item) const override
    {
        if (item < thread_.calls.size())
            return thread_.calls.enter[item];
        item = 2 * (item - thread_.calls.size());
        return item < thread_.interludes.size()
                   ? thread_.interludes[item].begin
                   : thread_.outages[item - thread_.interludes.size()].begin;
    }
    [[nodiscard]] Interval life() const override { return trace_.span; }

    [[nodiscard]] Cursor seek(Time time) const override
    {
        const CallId call = thread_.calls.first_ending_after(time);
        const auto polls = std::partition_point(thread_.polls.begin(), thread_.polls.end(),
                                                [call](const Polls &p) { return p.call < call; });
        return {call, first_ending_after(thread_.waits, time),
                first_ending_after(thread_.interludes, time),
                static_cast<std::size_t>(polls - thread_.polls.begin()),
                first_ending_after(thread_.outages, time)};
    }

    void cover(Coverage &coverage, Cursor &cursor) const override
    {
        const Time to = std::min(coverage.to(), trace_.span.end);
        Time now = std::max(coverage.from(), trace_.span.begin);
        if (now < to)
            coverage.add(background, now, to);
        while (now < to) {
            const Interval irregular = next_irregular(now, to, cursor);
            if (now < irregular.begin)
                cover_calls(coverage, {now, irregular.begin}, cursor);
            if (irregular.length() > 0)
                cover_segments(coverage, irregular);
            now = irregular.end;
        }
        cover_outages(coverage, cursor);
        if (early_.length() > 0 && early_.begin < to && early_.end > coverage.from()) {
            const Category outside = categories_.of(State::outside);
            coverage.pen({coverage.from(), to})
                .move(outside, categories_.finished_early, early_.begin, early_.end);
            coverage.use(1U << outside | 1U << categories_.finished_early);
        }
    }

private:
    // The next stretch that holds more than calls and waits; empty at `to` if there is none.
    Interval next_irregular(Time now, Time to, Cursor &cursor) const
    {
        if (now < regular_.begin)
            return {now, std::min(regular_.begin, to)};
        Interval next{std::clamp(regular_.end, now, to), to};
        const auto &interludes = thread_.interludes;
        while (cursor.interlude < interludes.size() && interludes[cursor.interlude].end <= now)
            ++cursor.interlude;
        if (cursor.interlude < interludes.size() && interludes[cursor.interlude].begin < next.begin)
            next = {std::max(interludes[cursor.interlude].begin, now),
                    std::min(interludes[cursor.interlude].end, to)};

        const auto &polls = thread_.polls;
        while (cursor.polls < polls.size() && thread_.calls.leave[polls[cursor.polls].call] <= now)
            ++cursor.polls;
        // A wait may span the gaps between polls, so a range with polls is irregular as a whole.
        const bool polls_ahead =
            cursor.polls < polls.size() && thread_.calls.enter[polls[cursor.polls].call] < to;
        if (polls_ahead || (cursor.polls > 0 && follows_poll(now, cursor)))
            return {now, to};
        return next;
    }

    // Whether the time lies in the gap after the last poll that has ended.
    [[nodiscard]] bool follows_poll(Time time, const Cursor &cursor) const
    {
        const CallId next = thread_.polls[cursor.polls - 1].call + 1;
        return next < thread_.calls.size() && time < thread_.calls.enter[next];
    }

    void cover_calls(Coverage &coverage, Interval range, Cursor &cursor) const
    {
        const Time *enter = thread_.calls.enter.data();
        const Time *leave = thread_.calls.leave.data();
        const std::uint8_t *flags = thread_.calls.flags.data();
        const Category *by_flags = categories_.by_flags.data();
        const std::size_t calls = thread_.calls.size();
        const Coverage::Pen pen = coverage.pen(range);
        unsigned used = 0;

        std::size_t call = cursor.item;
        while (call < calls && leave[call] <= range.begin)
            ++call;
        cursor.item = call;
        for (; call < calls && enter[call] < range.end; ++call) {
            used |= 1U << by_flags[flags[call]];
            pen.add(by_flags[flags[call]], enter[call], leave[call]);
        }
        cursor.item = std::max(cursor.item + 1, call) - 1;

        const Category waiting = categories_.of(State::waiting);
        const auto &waits = thread_.waits;
        std::size_t wait = cursor.wait;
        while (wait < waits.size() && waits[wait].end <= range.begin)
            ++wait;
        cursor.wait = wait;
        for (; wait < waits.size() && waits[wait].begin < range.end; ++wait) {
            const Wait &w = waits[wait];
            used |= 1U << waiting;
            pen.move(by_flags[flags[w.call]], waiting, w.begin, w.end);
        }
        cursor.wait = std::max(cursor.wait + 1, wait) - 1;
        coverage.use(used);
    }

    // A call that lost its core keeps its colour, as it keeps its state in the report.
    void cover_outages(Coverage &coverage, Cursor &cursor) const
    {
        const Column<Outage> &outages = thread_.outages;
        std::size_t at = cursor.outage;
        for (; at < outages.size() && outages[at].begin < coverage.to(); ++at) {
            const Outage &outage = outages[at];
            if (outage.in_mpi || outage.of_team)
                continue;
            for (const auto &[category, lost] : {std::pair{categories_.preempted, outage.preempted},
                                                 {categories_.blocked, outage.blocked}})
                if (lost > 0)
                    coverage.add_share(category, outage.begin, outage.end,
                                       static_cast<double>(lost) /
                                           static_cast<double>(outage.end - outage.begin));
        }
        cursor.outage = std::max(cursor.outage + 1, at) - 1;
    }

    void cover_segments(Coverage &coverage, Interval range) const
    {
        for (Segments segment(trace_, id_, range); segment.next();) {
            if (segment->state == State::computing && segment->inside == 0)
                continue;
            if (segment->inside == 0) {
                coverage.add(categories_.of(segment->state), segment->begin, segment->end);
                continue;
            }
            const double inside = static_cast<double>(segment->inside) /
                                  static_cast<double>(segment->end - segment->begin);
            coverage.add_share(categories_.of(State::transfer), segment->begin, segment->end,
                               inside);
            if (segment->state == State::polling)
                coverage.add_share(categories_.of(State::polling), segment->begin, segment->end,
                                   1 - inside);
        }
    }

    const Trace &trace_;
    ThreadId id_;
    const Thread &thread_;
    const StateCategories &categories_;
    Interval regular_;
    Interval early_;
};

} // namespace

StateCategories::StateCategories(const Trace &trace)
{
    std::array<bool, state_count> occurs{};
    const auto note = [&occurs](State state) { occurs[static_cast<std::size_t>(state)] = true; };
    for (const State state : {State::computing, State::waiting, State::transfer, State::outside})
        note(state);
    for (const Thread &thread : trace.threads) {
        if (!thread.polls.empty())
            note(State::polling);
        for (const Interlude &interlude : thread.interludes)
            note(interlude.state);
    }
    for (const Place &place : trace.places)
        if (trace.functions[place.function].role == Role::io)
            note(State::io);

    for (std::size_t state = 0; state < state_count; ++state) {
        by_state[state] = static_cast<Category>(states.size());
        if (occurs[state])
            states.push_back(static_cast<State>(state));
    }
    end = static_cast<Category>(states.size());
    const auto any_outage = [&](Time Outage::*kind) {
        return std::ranges::any_of(trace.threads, [&](const Thread &thread) {
            return std::ranges::any_of(thread.outages, [&](const Outage &outage) {
                return outage.*kind > 0 && !outage.in_mpi && !outage.of_team;
            });
        });
    };
    preempted = any_outage(&Outage::preempted) ? end++ : background;
    blocked = any_outage(&Outage::blocked) ? end++ : background;
    for (RankId rank = 0; rank < std::ssize(trace.ranks) && finished_early == background; ++rank)
        if (tlog::finished_early(trace, {}, rank).length() > 0)
            finished_early = end++;

    for (std::size_t flags = 0; flags < by_flags.size(); ++flags) {
        const State inside = (flags & call_io) != 0 ? State::io : State::transfer;
        by_flags[flags] = of((flags & call_outside) != 0 ? State::outside : inside);
    }
}

std::shared_ptr<const Track> state_track(const Trace &trace, ThreadId thread,
                                         const StateCategories &categories)
{
    return std::make_shared<StateTrack>(trace, thread, categories);
}

} // namespace tlog::index
