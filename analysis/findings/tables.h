// Tables that detectors fill thread by thread.
#pragma once

#include "analysis/model/spread.h"

#include <map>

namespace tlog
{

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
