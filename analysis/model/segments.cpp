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
    const auto is_over = [begin](const auto &item) { return item.end <= begin; };
    const auto call = static_cast<CallId>(partition_point_near(
        thread_.calls.leave, segment_.next, [begin](Time leave) { return leave <= begin; }));
    segment_.next = call;
    wait_ = partition_point_near(thread_.waits, wait_, is_over);
    interlude_ = partition_point_near(thread_.interludes, interlude_, is_over);
    polls_ = partition_point_near(thread_.polls, polls_,
                                  [call](const Polls &polls) { return polls.call < call; });
}

bool Segments::next()
{
    const Time now = segment_.end;
    if (now >= end_)
        return false;
    Time end = end_;

    // Whether `now` lies in an interval that it is not past; either edge ends the segment.
    const auto lies_in = [&](Time begin, Time finish) {
        end = std::min(end, now < begin ? begin : finish);
        return now >= begin;
    };
    const auto reaches = [&](const auto &items, std::size_t &index) {
        while (index < items.size() && items[index].end <= now)
            ++index;
        return index < items.size() && lies_in(items[index].begin, items[index].end);
    };

    const Calls &calls = thread_.calls;
    CallId call = segment_.next;
    while (call < calls.size() && calls.leave[call] <= now)
        ++call;
    const bool in_call = call < calls.size() && lies_in(calls.enter[call], calls.leave[call]);
    const bool is_active = now < active_.end && lies_in(active_.begin, active_.end);
    const bool in_interlude = reaches(thread_.interludes, interlude_);
    const bool in_wait = reaches(thread_.waits, wait_);

    segment_ = {now, end, 0, in_call ? call : none, call, none, State::computing};
    if (!is_active) {
        segment_.state = State::outside;
    } else if (in_interlude) {
        segment_.state = thread_.interludes[interlude_].state;
    } else if (in_wait) {
        segment_.state = State::waiting;
        segment_.wait = static_cast<std::uint32_t>(wait_);
    } else if (in_call) {
        classify_call();
    }
    return true;
}

void Segments::classify_call()
{
    const CallId call = segment_.call;
    const std::uint8_t flags = thread_.calls.flags[call];
    segment_.state = State::transfer;
    if ((flags & call_outside) != 0) {
        segment_.state = State::outside;
    } else if ((flags & call_io) != 0) {
        segment_.state = State::io;
    } else if ((flags & call_failed_poll) != 0) {
        while (polls_ < thread_.polls.size() && thread_.polls[polls_].call < call)
            ++polls_;
        const Time enter = thread_.calls.enter[call];
        const Time length = thread_.calls.leave[call] - enter;
        if (polls_ == thread_.polls.size() || thread_.polls[polls_].inside >= length)
            return;
        // A difference of running totals, so that the parts of a call add up exactly.
        const auto inside_by = [&](Time time) {
            return static_cast<Time>(static_cast<__int128>(time - enter) *
                                     thread_.polls[polls_].inside / length);
        };
        segment_.state = State::polling;
        segment_.inside = inside_by(segment_.end) - inside_by(segment_.begin);
    }
}

} // namespace tlog
