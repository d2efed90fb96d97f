// One walk over a thread's time, which shares each instant outside MPI among the open spans.
#pragma once

#include "analysis/model/segments.h"

#include <span>

namespace tlog
{

struct SpanTime {
    double window = 0; // the span's share of `outside`
    Time outside = 0;
    Time inside = 0;
    Time paused = 0; // may have been either
};

class Sweep
{
public:
    // `begins`, in any order, must outlive it.
    Sweep(const Trace &trace, ThreadId thread, std::span<const Time> begins);

    // Takes each of the spans once, in the order of their ends.
    SpanTime close(Interval span);

private:
    struct Opening {
        Time time;
        SpanTime totals;
        std::uint32_t spans; // that are still open
    };

    void open_next();
    void advance_to(Time time);
    void add(const Segment &segment, Time length);

    const Trace &trace_;
    ThreadId id_;
    const Thread &thread_;
    std::span<const Time> begins_;
    Column<Time> sorted_begins_; // unless they came sorted
    std::size_t next_begin_ = 0;
    std::vector<Opening> openings_;
    std::size_t open_ = 0;
    std::optional<Segments> segments_;
    Time now_ = distant_past;
    SpanTime totals_;
};

} // namespace tlog
