#include "analysis/model/segments.h"

#include "analysis/model/search.h"

namespace tlog
{

Segments::Segments(const Trace &trace, ThreadId thread, Interval range)
    : trace_(trace), thread_(trace.threads[thread]), active_(trace.ranks[thread_.rank].active)
{
    seek(range);
}

void Segments::seek(Interval range)
{
    const Time begin = std::max(range.begin, trace_.span.begin);
    end_ = std::min(range.end, trace_.span.end);
    segment_.end = begin;
    context_end_ = begin;
    const auto is_over = [begin](const auto &item) { return item.end <= begin; };
    const auto call = static_cast<CallId>(partition_point_near(
        thread_.calls.leave, segment_.next, [begin](Time leave) { return leave <= begin; }));
    segment_.next = call;
    wait_ = partition_point_near(thread_.waits, wait_, is_over);
    interlude_ = partition_point_near(thread_.interludes, interlude_, is_over);
    polls_ = partition_point_near(thread_.polls, polls_,
                                  [call](const Polls &polls) { return polls.call < call; });
}

bool Segments::enter_context()
{
    const Time now = segment_.end;
    if (now >= end_)
        return false;
    context_end_ = end_;
    // Whether `now` lies in an interval that it is not past; either edge ends the context.
    const auto lies_in = [&](Time begin, Time finish) {
        context_end_ = std::min(context_end_, now < begin ? begin : finish);
        return now >= begin;
    };
    const Column<Interlude> &interludes = thread_.interludes;
    while (interlude_ < interludes.size() && interludes[interlude_].end <= now)
        ++interlude_;
    context_ = State::computing;
    if (interlude_ < interludes.size() &&
        lies_in(interludes[interlude_].begin, interludes[interlude_].end))
        context_ = interludes[interlude_].state;
    if (now >= active_.end || !lies_in(active_.begin, active_.end))
        context_ = State::outside;
    return true;
}

std::pair<State, Time> Segments::classify_call(CallId call, Interval part)
{
    const std::uint8_t flags = thread_.calls.flags[call];
    if ((flags & call_outside) != 0)
        return {State::outside, 0};
    if ((flags & call_io) != 0)
        return {State::io, 0};
    if ((flags & call_failed_poll) == 0)
        return {State::transfer, 0};
    while (polls_ < thread_.polls.size() && thread_.polls[polls_].call < call)
        ++polls_;
    const Time enter = thread_.calls.enter[call];
    const Time length = thread_.calls.leave[call] - enter;
    if (polls_ == thread_.polls.size() || thread_.polls[polls_].inside >= length)
        return {State::transfer, 0};
    // A difference of running totals, so that the parts of a call add up exactly.
    const auto inside_by = [&](Time time) {
        return static_cast<Time>(static_cast<__int128>(time - enter) *
                                 thread_.polls[polls_].inside / length);
    };
    return {(flags & call_between_work) != 0 ? State::computing : State::polling,
            inside_by(part.end) - inside_by(part.begin)};
}

} // namespace tlog
