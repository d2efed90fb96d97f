#include "analysis/overlap/sweep.h"

#include "analysis/model/lookup.h"
#include "analysis/overlap/call_times.h"

#include <algorithm>

namespace tlog
{

namespace
{

constexpr CallId calls_worth_a_search = 16;

} // namespace

Sweep::Sweep(const Trace &trace, ThreadId thread, std::span<const Time> begins)
    : trace_(trace), id_(thread), thread_(trace.threads[thread]), begins_(begins)
{
    if (std::is_sorted(begins.begin(), begins.end()))
        return;
    sorted_begins_.assign(begins.begin(), begins.end());
    std::sort(sorted_begins_.begin(), sorted_begins_.end());
    begins_ = sorted_begins_;
}

void Sweep::add(const Segment &segment, Time length)
{
    Time outside = 0;
    switch (segment.state) {
    case State::computing:
    case State::idle: {
        if (segment.call != none && segment.state == State::computing) {
            outside =
                length - static_cast<Time>(static_cast<double>(length) *
                                           mpi_share(thread_, *polls_of(thread_, segment.call)));
            break;
        }
        const bool spins = segment.next > 0 && segment.end - segment.begin < spin_gap &&
                           (thread_.calls.flags[segment.next - 1] & call_failed_poll) != 0;
        outside = spins ? 0 : length;
        break;
    }
    case State::polling:
    case State::waiting:
    case State::transfer:
    case State::io:
        break;
    case State::paused:
    case State::outside:
        totals_.paused += length;
        return;
    case State::tracer:
        return;
    }
    totals_.inside += length - outside;
    totals_.outside += outside;
    if (outside > 0)
        totals_.window += static_cast<double>(outside) / static_cast<double>(open_);
}

void Sweep::advance_to(Time time)
{
    while (now_ < time) {
        if ((*segments_)->end <= now_) {
            if (!segments_->next())
                break;
            continue;
        }
        const Time until = std::min(time, (*segments_)->end);
        add(**segments_, until - now_);
        now_ = until;
    }
    now_ = time;
}

void Sweep::open_next()
{
    const Time begin = begins_[next_begin_++];
    if (open_ > 0) {
        advance_to(begin);
    } else {
        const std::size_t ahead = segments_ ? (*segments_)->next + calls_worth_a_search : 0;
        if (!segments_ || (ahead < thread_.calls.size() && thread_.calls.enter[ahead] < begin)) {
            segments_.emplace(trace_, id_, Interval{begin, forever});
            segments_->next();
        }
        now_ = begin;
        totals_ = {}; // small sums keep the shares exact
        openings_.clear();
    }
    if (openings_.empty() || openings_.back().time != begin)
        openings_.push_back({begin, totals_, 0});
    ++openings_.back().spans;
    ++open_;
}

SpanTime Sweep::close(Interval span)
{
    while (next_begin_ < begins_.size() && begins_[next_begin_] <= span.end)
        open_next();
    advance_to(span.end);

    Opening &opening = *std::partition_point(openings_.begin(), openings_.end(),
                                             [&](const Opening &o) { return o.time < span.begin; });
    const SpanTime time{
        totals_.window - opening.totals.window, totals_.outside - opening.totals.outside,
        totals_.inside - opening.totals.inside, totals_.paused - opening.totals.paused};
    --opening.spans;
    --open_;
    if (openings_.size() > 2 * open_ + 8)
        std::erase_if(openings_, [](const Opening &o) { return o.spans == 0; });
    return time;
}

} // namespace tlog
