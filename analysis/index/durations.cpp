#include "analysis/index/durations.h"

#include "analysis/model/lookup.h"

#include <algorithm>
#include <bit>

namespace tlog::index
{
namespace
{

// The length's highest three bits, as in a floating-point number.
std::size_t bin_of(Time length)
{
    const auto bits = static_cast<std::uint64_t>(length);
    const int shift = std::max(static_cast<int>(std::bit_width(bits)) - 3, 0);
    return 4 * static_cast<std::size_t>(shift) + (bits >> shift);
}

Time shortest_in(std::size_t bin)
{
    return bin < 8 ? static_cast<Time>(bin) : static_cast<Time>(4 + bin % 4) << (bin / 4 - 1);
}

void count(std::vector<DurationBin> &bins, Interval time, ThreadId thread, std::uint32_t item)
{
    const std::size_t place = bin_of(time.length());
    bins.resize(std::max(bins.size(), place + 1));
    DurationBin &bin = bins[place];
    if (bin.count++ == 0 || time.length() > bin.longest.length()) {
        bin.longest = time;
        bin.longest_thread = thread;
        bin.longest_item = item;
    }
    bin.time_s += seconds(time.length());
}

void count_calls(const Trace &trace, ThreadId id, Interval range, FunctionId function,
                 std::vector<DurationBin> &bins)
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
        count(bins, {calls.enter[call], calls.leave[call]}, id, call);
    }
}

void count_regions(const Thread &thread, ThreadId id, Interval range, FunctionId function,
                   std::vector<DurationBin> &bins)
{
    for (std::uint32_t item = 0; item < thread.regions.size(); ++item) {
        const Region &region = thread.regions[item];
        if (region.begin >= range.begin && region.begin < range.end && !region.unfinished &&
            (function == none || region.function == function))
            count(bins, {region.begin, region.end}, id, item);
    }
}

} // namespace

Durations measure_durations(const Trace &trace, const Selection &selection, FunctionId function)
{
    Durations result;
    result.of_regions = function == none ? !trace.has_calls : !trace.functions[function].is_call();
    auto &bins = result.bins;
    for (ThreadId id = 0; id < trace.threads.size(); ++id) {
        if (!selection.has_rank(trace.threads[id].rank))
            continue;
        if (result.of_regions)
            count_regions(trace.threads[id], id, selection.range, function, bins);
        else
            count_calls(trace, id, selection.range, function, bins);
    }
    for (std::size_t bin = 0; bin < bins.size(); ++bin) {
        bins[bin].lengths = {shortest_in(bin), shortest_in(bin + 1)};
        result.count += bins[bin].count;
    }
    bins.erase(bins.begin(), std::find_if(bins.begin(), bins.end(),
                                          [](const DurationBin &bin) { return bin.count > 0; }));
    return result;
}

} // namespace tlog::index
