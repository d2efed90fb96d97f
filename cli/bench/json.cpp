// The benchmarks' files. docs/bench.md lists their fields, which must stay.
#include "cli/bench/network.h"
#include "cli/bench/overlap.h"

#include <nlohmann/json.hpp>

namespace tlog::cli::bench
{
namespace
{

using Json = nlohmann::ordered_json;

std::string text_of(const Json &json)
{
    return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

// Six digits are more than any timing here has.
double rounded(double value)
{
    std::array<char, 32> digits = {};
    std::snprintf(digits.data(), digits.size(), "%.6g", value);
    return std::strtod(digits.data(), nullptr);
}

Json spread_json(const Spread &time)
{
    return {{"median_s", rounded(time.median())},
            {"lower_quartile_s", rounded(time.low())},
            {"upper_quartile_s", rounded(time.high())},
            {"min_s", time.quantile(0)},
            {"max_s", time.quantile(1)}};
}

Json variant_json(const Variant &variant)
{
    return {
        {"progress", variant.progress}, {"cores", variant.cores}, {"schedule", variant.schedule}};
}

Json case_json(const Case &one)
{
    Json json = variant_json(one.variant);
    json["threads"] = one.threads;
    json["repetitions"] = one.times[overlapped].samples.size();
    for (const Figure figure : {blocking, nonblocking, work, sequential, overlapped})
        json[figure_names[figure]] = spread_json(one.times[figure]);
    json["osu_overlap"] = rounded(one.osu_overlap());
    return json;
}

Json comparison_json(const Comparison &comparison)
{
    const Verdict verdict = judge(comparison);
    Json cases = Json::array();
    for (const Case &one : comparison.cases)
        cases.push_back(case_json(one));
    return {{"collective", comparison.workload.operation},
            {"doubles", comparison.workload.doubles},
            {"ranks", comparison.job.ranks},
            {"nodes", comparison.job.nodes},
            {"ranks_per_node", comparison.job.ranks_per_node},
            {"node_cores", comparison.job.node_cores},
            {"oversubscribed", comparison.oversubscribed},
            {"verdict", verdict.kind},
            {"text", verdict.text},
            {"baseline", verdict.baseline - comparison.cases.data()},
            {"best", verdict.best - comparison.cases.data()},
            {"cases", cases}};
}

Json skip_json(const Skip &skip)
{
    Json json = variant_json(skip.variant.value_or(Variant()));
    if (!skip.variant)
        std::fill(json.begin(), json.end(), nullptr);
    json["collective"] = skip.workload ? Json(skip.workload->operation) : Json();
    json["doubles"] = skip.workload ? Json(skip.workload->doubles) : Json();
    json["ranks_per_node"] = skip.ranks_per_node;
    json["reason"] = skip.reason;
    return json;
}

Json pattern_json(const Pattern &pattern)
{
    Json ranges = Json::array(), measurements = Json::array();
    for (const SizeRange &range : pattern.ranges)
        ranges.push_back({{"from_bytes", range.from_bytes},
                          {"latency_s", rounded(range.latency_s)},
                          {"bandwidth_bytes_per_s", rounded(range.bandwidth)}});
    for (const SizeTiming &timing : pattern.timings) {
        measurements.push_back({{"bytes", timing.bytes}});
        measurements.back().update(spread_json(timing.time));
    }
    return {{"ranges", ranges}, {"measurements", measurements}};
}

} // namespace

std::string overlap_json(const OverlapResult &result)
{
    const OverlapSettings &settings = result.settings;
    const bool sleeps = settings.sleep_s > 0;
    Json comparisons = Json::array(), skipped = Json::array();
    for (const Comparison &comparison : result.comparisons)
        comparisons.push_back(comparison_json(comparison));
    for (const Skip &skip : result.skips)
        skipped.push_back(skip_json(skip));
    return text_of({{"format", "tlog-overlap"},
                    {"version", 1},
                    {"mpi_library", result.comparisons.front().job.mpi_library},
                    {"matrix_order", sleeps ? Json() : Json(settings.matrix_order)},
                    {"sleep_s", sleeps ? Json(rounded(settings.sleep_s)) : Json()},
                    {"comparisons", comparisons},
                    {"skipped", skipped}});
}

std::string network_json(const NetworkResult &result)
{
    const NetworkModel &model = result.model;
    Json json = {{"format", "tlog-network"},
                 {"version", 1},
                 {"mpi_library", model.mpi_library},
                 {"ranks", result.job.ranks},
                 {"nodes", result.job.nodes},
                 {"same_host", model.same_host == true},
                 {"repetitions", result.repetitions},
                 {"eager_limit_bytes", model.eager_limit ? Json(*model.eager_limit) : Json()},
                 {"half_peak_bytes", model.half_peak_bytes()},
                 {"warnings", result.warnings}};
    for (const Pattern &pattern : result.patterns)
        json[pattern.key] = pattern_json(pattern);
    return text_of(json);
}

} // namespace tlog::cli::bench
