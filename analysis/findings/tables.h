// Tables that detectors fill thread by thread.
#pragma once

#include "analysis/model/spread.h"

#include <map>

namespace tlog
{

// Adds up what fill(thread, T &) finds in every thread of the trace.
template <class T, class Fill, class Merge>
T sum_threads(const Trace &trace, Fill fill, Merge merge)
{
    const auto part_of = [&](RankId rank, std::size_t) {
        T part{};
        for (auto [id, end] = threads_of(trace, rank); id < end; ++id)
            fill(id, part);
        return part;
    };
    return sum_ranks(trace, part_of, merge);
}

template <class T, class Fill>
T sum_threads(const Trace &trace, Fill fill)
{
    return sum_threads<T>(trace, fill, [](T &sum, const T &part) { sum += part; });
}

template <class Key, class Value>
void add_each(std::map<Key, Value> &sums, const std::map<Key, Value> &more)
{
    for (const auto &[key, value] : more)
        sums[key] += value;
}

// By place, then by rank.
template <class Value>
using PlaceTable = std::map<PlaceId, std::map<RankId, Value>>;

// A thread may fill only its own rank's entries.
template <class Value, class Fill>
PlaceTable<Value> tabulate(const Trace &trace, Fill fill)
{
    return sum_threads<PlaceTable<Value>>(trace, fill,
                                          [](PlaceTable<Value> &table, PlaceTable<Value> more) {
                                              for (auto &[place, by_rank] : more)
                                                  table[place].merge(by_rank);
                                          });
}

} // namespace tlog
