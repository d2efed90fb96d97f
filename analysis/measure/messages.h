// Point-to-point traffic: who sends how much to whom, and how long it takes.
#pragma once

#include "analysis/measure/selection.h"

namespace tlog
{

// A message's latency runs from when both sides have arrived to the end of its receive. It is
// taken only from messages whose receiver was already in the completing call by then, or
// entered it with the receive itself: otherwise it would measure the receiver's computing.
struct Traffic {
    std::uint64_t messages = 0;
    std::uint64_t bytes = 0;
    std::uint64_t timed = 0; // the messages that have a latency
    double latency_sum_s = 0;
    double latency_max_s = 0;

    std::optional<double> mean_latency_s() const;
};

struct MatrixCell {
    RankId from = 0;
    RankId to = 0;
    Traffic traffic;
};

struct SizeBin {
    std::uint64_t min_bytes = 0; // 0, 1, 2, 4, ...
    std::uint64_t max_bytes = 0; // 0, 1, 3, 7, ...
    Traffic traffic;
};

struct TrafficBin {
    Interval range;
    Traffic traffic;

    double messages_per_s() const;
    double bytes_per_s() const;
};

struct Messages {
    Traffic total;
    Column<MatrixCell> matrix;    // pairs with traffic, by sender, then by receiver
    Column<MatrixCell> one_sided; // likewise, in the direction of the data; not in the others
    std::vector<SizeBin> sizes;   // from the smallest size that occurs to the largest
    std::vector<TrafficBin> over_time;
};

// Counts a message, matched or not, if the start of its send is selected.
Messages measure_messages(const Trace &trace, const Selection &selection = {},
                          std::size_t time_bins = 50);

} // namespace tlog
