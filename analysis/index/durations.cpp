#include "analysis/index/durations.h"

#include "analysis/model/lookup.h"

#include <algorithm>
#include <bit>

namespace tlog::index
{
namespace
{

constexpr int coarsest = 2; // four bins for each doubling
constexpr std::size_t most_bins = 100;

// The length's highest bits, as in a floating-point number: a doubling has 2^precision bins.
std::size_t bin_of(Time length, int precision)
{
    const auto bits = static_cast<std::uint64_t>(length);
    const int shift = std::max(static_cast<int>(std::bit_width(bits)) - precision - 1, 0);
    return (static_cast<std::size_t>(shift) << precision) + (bits >> shift);
}

Time shortest_in(std::size_t bin, int precision)
{
    const std::size_t steps = std::size_t{1} << precision;
    return bin < 2 * steps ? static_cast<Time>(bin)
                           : static_cast<Time>(steps + bin % steps) << (bin / steps - 1);
}

// The finest that keeps the bins few, so that lengths which are all alike still spread out.
int precision_for(Time shortest, Time longest)
{
    int precision = coarsest;
    while (longest >> precision > 1 && shortest < longest &&
           bin_of(longest, precision + 1) - bin_of(shortest, precision + 1) < most_bins)
        ++precision;
    return precision;
}

template <class Visit>
void visit_calls(const Trace &trace, ThreadId id, Interval range, FunctionId function, Visit visit)
{
    const Thread &thread = trace.threads[id];
    const Calls &calls = thread.calls;
    auto call =
        static_cast<CallId>(std::lower_bound(calls.enter.begin(), calls.enter.end(), range.begin) -
                            calls.enter.begin());
    for (; call < calls.size() && calls.enter[call] < range.end; ++call) {
        const FunctionId called = trace.places[calls.place[call]].function;
        const Role role = trace.functions[called].role;
        const bool usual = role != Role::init && role != Role::finalize && role != Role::unrecorded;
        if (function == none ? !usual : called != function)
            continue;
        if (calls.flags[call] != 0) {
            const Polls *polls = polls_of(thread, call);
            if ((calls.flags[call] & call_unfinished) != 0 || (polls && polls->count > 1))
                continue;
        }
        visit(Interval{calls.enter[call], calls.leave[call]}, id, call);
    }
}

template <class Visit>
void visit_regions(const Thread &thread, ThreadId id, Interval range, FunctionId function,
                   Visit visit)
{
    for (std::uint32_t item = 0; item < thread.regions.size(); ++item) {
        const Region &region = thread.regions[item];
        if (region.begin >= range.begin && region.begin < range.end && !region.unfinished &&
            (function == none || region.function == function))
            visit(Interval{region.begin, region.end}, id, item);
    }
}

} // namespace

Durations measure_durations(const Trace &trace, const Selection &selection, FunctionId function)
{
    Durations result;
    result.of_regions = function == none ? !trace.has_calls : !trace.functions[function].is_call();
    const auto visit_all = [&](auto visit) {
        for (ThreadId id = 0; id < trace.threads.size(); ++id) {
            if (!selection.has_rank(trace.threads[id].rank))
                continue;
            if (result.of_regions)
                visit_regions(trace.threads[id], id, selection.range, function, visit);
            else
                visit_calls(trace, id, selection.range, function, visit);
        }
    };
    Time shortest = forever, longest = 0;
    visit_all([&](Interval time, ThreadId, std::uint32_t) {
        shortest = std::min(shortest, time.length());
        longest = std::max(longest, time.length());
        ++result.count;
    });
    if (result.count == 0)
        return result;

    result.shortest = shortest;
    const int precision = precision_for(shortest, longest);
    const std::size_t first = bin_of(shortest, precision);
    for (std::size_t bin = first; bin <= bin_of(longest, precision); ++bin)
        result.bins.emplace_back().lengths = {shortest_in(bin, precision),
                                              shortest_in(bin + 1, precision)};
    visit_all([&](Interval time, ThreadId thread, std::uint32_t item) {
        DurationBin &bin = result.bins[bin_of(time.length(), precision) - first];
        if (bin.count++ == 0 || time.length() > bin.longest.length()) {
            bin.longest = time;
            bin.longest_thread = thread;
            bin.longest_item = item;
        }
        bin.time_s += seconds(time.length());
    });
    return result;
}

} // namespace tlog::index
