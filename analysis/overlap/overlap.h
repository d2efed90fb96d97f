// Hidden communication, summed by site and by rank.
#pragma once

#include "analysis/base/progress.h"
#include "analysis/measure/selection.h"
#include "analysis/overlap/exchange.h"

namespace tlog
{

// Sums over exchanges, each clamped by itself. An exchange is *rated* if it has a reference and a
// window.
struct OverlapSums {
    std::uint64_t count = 0;
    std::uint64_t without_window = 0;
    std::uint64_t back_to_back = 0;      // of those, the ones that were waited for at once
    std::uint64_t without_reference = 0; // of those with a window
    std::array<std::uint64_t, reference_source_count> by_source{};
    std::uint64_t bytes = 0;
    Time window = 0;
    Time inside = 0;
    Time exposed = 0;
    Time reference = 0;
    Time hidden = 0;
    Time hidden_max = 0;
    Time back_to_back_exposed = 0; // what an empty window costs
    Time rated_window = 0;
    Time rated_exposed = 0; // what hiding nothing costs
    Time rated_reference = 0;
    Time rated_hidden_max = 0;

    void add(const Exchange &exchange);
    OverlapSums &operator+=(const OverlapSums &other);

    std::uint64_t rated() const { return count - without_window - without_reference; }
    ReferenceSource source() const; // the most frequent; `none` only if no exchange has one
    std::optional<double> reference_s() const;
    std::optional<double> hidden_s() const;
    std::optional<double> hidden_fraction() const; // of the rated exchanges, from 0 to 1
    std::optional<double> hidden_max_fraction() const;
};

enum class OverlapVerdict : std::uint8_t {
    no_window,     // most exchanges had none
    no_reference,  // only hidden_max is known
    too_short,     // a reference of about a microsecond: no evidence either way
    hides_nothing, // even the upper bound is near 0
    no_evidence,   // the lower bound is under 15 %, and the upper one is not
    hides,
};

OverlapVerdict verdict_of(const OverlapSums &sums);
const char *name_of(OverlapVerdict verdict);    // "hides_nothing": stable, for JSON
const char *meaning_of(OverlapVerdict verdict); // a few words for a table

// The exchanges that end at one place, over all selected threads. Those that a collective starts
// have a row for each starting function.
struct OverlapRow {
    PlaceId place = none;
    PlaceId start_place = none;   // the most frequent Exchange::start_place
    FunctionId collective = none; // its function, unless the exchanges have only messages
    OverlapSums sums;
    RankId most_exposed = no_rank;
    std::uint32_t run_outcomes = 0; // a bit for each Exchange::run_outcome, if it had a window
    CallRef example;                // the call that ends its most exposed exchange
};

struct RankOverlap {
    RankId rank = 0;
    OverlapSums sums; // over its threads
    // The mean over its working threads. 0 if no exchange had a window; unknown if none of those
    // has a reference, or if the trace records no calls.
    std::optional<double> hidden_s;
};

struct Overlap {
    std::vector<OverlapRow> rows;   // longest `inside` first
    std::vector<RankOverlap> ranks; // the selected ones, in order
    OverlapSums total;
    bool oversubscribed = false; // threads outnumber cores on a host: hidden is not time saved
    // Whole sentences to show with the rows: what the reference runs skipped and why, and whether
    // threads outnumber cores. Empty if there are no rows.
    std::vector<std::string> notes;
};

// An exchange counts, whole, if the entry of the call that ends it is selected. Throws Cancelled.
Overlap measure_overlap(const Trace &trace, const Selection &selection = {},
                        const Progress &progress = {}, const NetworkModel *network = nullptr);

} // namespace tlog
