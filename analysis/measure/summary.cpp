#include "analysis/measure/summary.h"

#include "analysis/measure/tally.h"
#include "analysis/model/spread.h"

#include <algorithm>
#include <memory>

namespace tlog
{
namespace
{

std::optional<Efficiency> efficiency_of(const Trace &trace, const Balance &balance,
                                        std::size_t ranks, Time elapsed)
{
    if (!trace.has_calls || ranks == 0 || balance.most_compute <= 0)
        return std::nullopt;
    const auto most = static_cast<double>(balance.most_compute);
    Efficiency efficiency;
    efficiency.load_balance = std::min(1.0, balance.compute / static_cast<double>(ranks) / most);
    efficiency.communication = most / std::max(most, static_cast<double>(elapsed));
    efficiency.parallel = efficiency.load_balance * efficiency.communication;
    return efficiency;
}

// What happened during a pause is unknown, so the part of it that all ranks share is left out.
Time elapsed_in(Interval range, const Selection &selection, const Balance &balance)
{
    return selection.region == none ? range.length() - balance.least_paused : balance.longest;
}

void add_row(std::vector<ProfileRow> &rows, const RowTally &tally, FunctionId function,
             PlaceId place)
{
    if (tally.calls > 0 || tally.time > 0)
        rows.push_back({function, place, tally.calls, tally.failed_polls, tally.bytes,
                        tally.time / 1e9, tally.wait / 1e9, tally.polling / 1e9, tally.longest,
                        tally.longest_thread, seconds(tally.longest_time)});
}

void fill_profile(const Trace &trace, const SummarySums &tally, Summary &summary)
{
    std::vector<RowTally> functions = tally.regions;
    for (PlaceId place = 0; place < trace.places.size(); ++place) {
        const FunctionId function = trace.places[place].function;
        if (trace.functions[function].role == Role::unrecorded)
            continue;
        add_row(summary.places, tally.places[place], function, place);
        functions[function].merge(tally.places[place]);
    }
    for (FunctionId function = 0; function < functions.size(); ++function) {
        add_row(summary.functions, functions[function], function, none);
        const Balance &balance = tally.region_balance[function];
        if (balance.longest > 0 && tally.active_ranks > 0)
            summary.regions.push_back(
                {function, efficiency_of(trace, balance, tally.active_ranks, balance.longest),
                 balance.compute / 1e9 / static_cast<double>(tally.active_ranks),
                 seconds(balance.most_compute), balance.busiest});
    }
    std::ranges::stable_sort(summary.places, std::greater(), &ProfileRow::time_s);
    std::ranges::stable_sort(summary.functions, std::greater(), &ProfileRow::time_s);
    std::ranges::stable_sort(summary.regions, std::greater(), &RegionSummary::max_compute_s);
}

void fill_bins(const Trace &trace, const Selection &selection, const std::vector<Interval> &bins,
               const SummarySums &tally, Summary &summary)
{
    for (std::size_t index = 0; index < bins.size() && tally.active_ranks > 0; ++index) {
        const Balance &balance = tally.bin_balance[index];
        TimeBin bin{bins[index],
                    {},
                    efficiency_of(trace, balance, tally.active_ranks,
                                  elapsed_in(bins[index], selection, balance))};
        for (std::size_t state = 0; state < state_count; ++state)
            bin.time.by_state[state] =
                tally.bin_times[index][state] / 1e9 / static_cast<double>(tally.active_ranks);
        summary.over_time.push_back(bin);
    }
}

} // namespace

double TimeSplit::mpi() const
{
    const TimeSplit &time = *this;
    return time[State::waiting] + time[State::transfer] + time[State::io] + time[State::polling];
}

double TimeSplit::total() const
{
    const TimeSplit &time = *this;
    return time[State::computing] + mpi() + time[State::idle] + time[State::paused] +
           time[State::tracer];
}

void TimeSplit::add(const TimeSplit &part, double factor)
{
    for (std::size_t state = 0; state < state_count; ++state)
        by_state[state] += factor * part.by_state[state];
}

Summary summarize(const Trace &trace, const Selection &selection, std::size_t time_bins,
                  const Progress &progress)
{
    Summary summary;
    summary.range = active_range(trace, selection);
    const std::vector<Interval> bins = split_evenly(summary.range, time_bins);
    std::vector<std::unique_ptr<SummaryTally>> tallies(worker_count());
    RankProgress done(trace, progress, "Summing");
    summary.ranks =
        by_rank(trace, selected_ranks(trace, selection), [&](RankId rank, std::size_t worker) {
            if (!tallies[worker])
                tallies[worker] = std::make_unique<SummaryTally>(trace, selection, bins);
            done.add_rank();
            return tallies[worker]->add_rank(rank);
        });
    SummaryTally own(trace, selection, bins);
    for (const std::unique_ptr<SummaryTally> &part : tallies)
        if (part)
            own.merge(*part);
    const auto tally =
        all_reduce<SummarySums>(trace, std::move(own), std::mem_fn(&SummarySums::merge));

    summary.runtime_s =
        seconds(selection.region == none ? summary.range.length() : tally.balance.longest);
    summary.efficiency = efficiency_of(trace, tally.balance, tally.active_ranks,
                                       elapsed_in(summary.range, selection, tally.balance));
    fill_profile(trace, tally, summary);
    fill_bins(trace, selection, bins, tally, summary);
    // A rank whose events are lost may have been the busiest.
    const bool lacks_ranks = !trace.complete && tally.active_ranks < summary.ranks.size();
    drop_unknown_efficiencies(trace, selection, lacks_ranks, summary);
    return summary;
}

void drop_unknown_efficiencies(const Trace &trace, const Selection &selection, bool lacks_ranks,
                               Summary &summary)
{
    const RankId cut_short = first_cut_short(trace, selection);
    for (TimeBin &bin : summary.over_time)
        if (lacks_ranks || misses_part_of(trace, cut_short, bin.range))
            bin.efficiency.reset();
    if (!lacks_ranks && !misses_part_of(trace, cut_short, summary.range))
        return;
    summary.efficiency.reset();
    for (RegionSummary &region : summary.regions)
        region.efficiency.reset();
}

} // namespace tlog
