#include "analysis/code/other_threads.h"

#include "analysis/names/own_code.h"

#include <utility>

namespace tlog
{
namespace
{

bool has_stay_near(const Column<Stay> &stays, const Stay &other)
{
    const std::size_t next = first_stay_from(stays, other.time - other.weight);
    return next < stays.size() && stays[next].time < other.time + other.weight;
}

} // namespace

void OtherThreads::add(const Trace &trace, const CodeMap &map, ThreadId thread, Interval period,
                       bool only_alone, double factor)
{
    const Rank &rank = trace.ranks[trace.threads[thread].rank];
    for (ThreadId id = rank.first_thread; id < rank.first_thread + rank.thread_count; ++id) {
        if (trace.threads[id].working)
            continue;
        const Column<Stay> &stays = map.stays(id);
        for (std::size_t index = first_stay_from(stays, period.begin);
             index < stays.size() && stays[index].time < period.end; ++index) {
            const Stay &stay = stays[index];
            if (stay.frame == none || (only_alone && has_stay_near(map.stays(thread), stay)))
                continue;
            const FrameId own = own_frame(trace, stay.frame);
            by_frame[own == none ? stay.frame : own] += factor * seconds(stay.weight);
        }
    }
}

void OtherThreads::operator+=(const OtherThreads &other)
{
    for (const auto &[frame, time_s] : other.by_frame)
        by_frame[frame] += time_s;
}

double OtherThreads::all_s() const
{
    double sum_s = 0;
    for (const auto &[frame, time_s] : by_frame)
        sum_s += time_s;
    return sum_s;
}

FrameId OtherThreads::busiest(const Trace &trace) const
{
    std::map<RoutineId, double> by_routine;
    for (const auto &[frame, time_s] : by_frame)
        by_routine[trace.frames[frame].routine] += time_s;
    FrameId best = none;
    std::pair most(0.0, 0.0);
    for (const auto &[frame, time_s] : by_frame) {
        if (const std::pair times(by_routine[trace.frames[frame].routine], time_s); times > most) {
            most = times;
            best = frame;
        }
    }
    return best;
}

} // namespace tlog
