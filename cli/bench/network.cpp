// tlog bench network: latency and bandwidth, by message size.
#include "cli/bench/network.h"

#include "analysis/network/fit.h"
#include "analysis/wording/wording.h"
#include "cli/bench/files.h"
#include "cli/bench/options.h"
#include "cli/report/page.h"

#include <fmt/core.h>

#include <cmath>
#include <sstream>

namespace tlog::cli::bench
{
namespace
{

using namespace wording;

// A term of the model below this share of the time is lost in the noise.
constexpr double least_telling_share = 0.1;
constexpr double noisy_spread = 0.15;

void collect(const std::vector<ProbeLine> &lines, NetworkResult &result)
{
    SizeTiming *current = nullptr;
    for (const ProbeLine &line : lines) {
        if (line.key == "eager")
            result.model.eager_limit = std::llround(line.number());
        if (line.key == "time" && current && line.number() > 0)
            current->time.samples.push_back(line.number());
        if (line.key != "size")
            continue;
        std::string key;
        std::uint64_t bytes = 0;
        std::istringstream(line.text) >> key >> bytes;
        for (Pattern &pattern : result.patterns)
            if (key == pattern.key)
                current = &pattern.timings.emplace_back(SizeTiming{bytes, {}});
    }
}

void fit(NetworkResult &result)
{
    Spread spreads;
    for (Pattern &pattern : result.patterns) {
        std::vector<Timing> medians;
        for (const SizeTiming &timing : pattern.timings)
            if (!timing.time.samples.empty()) {
                medians.push_back({timing.bytes, timing.time.median()});
                spreads.samples.push_back(timing.time.relative());
            }
        if (medians.empty() || medians.size() != pattern.timings.size())
            throw std::runtime_error("the launcher passed on only a part of the probe's output");
        pattern.ranges =
            fit_ranges(medians, pattern.has_protocols ? result.model.eager_limit : std::nullopt);
    }
    result.model.ping_pong = result.patterns.front().ranges;
    result.model.same_host = result.job.nodes == 1;
    result.model.mpi_library = result.job.mpi_library;
    if (result.job.rank_cores == 0)
        result.warnings.emplace_back("There were more ranks than cores, so these figures time the "
                                     "scheduler, not the network.");
    else if (spreads.high() > noisy_spread)
        result.warnings.push_back(
            fmt::format("A quarter of the timings spread by {} or more. Is the machine busy?",
                        percent(spreads.high())));
    // A steady disturbance has little spread, but an all-reduce takes at least one message.
    const double message_s = result.patterns.front().timings.front().time.median();
    const double allreduce_s = result.patterns.back().timings.front().time.median();
    if (result.warnings.empty() && message_s > 2 * allreduce_s)
        result.warnings.push_back(fmt::format(
            "A message took {}, and a whole all-reduce only {}, so the machine's speed changed. "
            "Measure again.",
            duration(message_s), duration(allreduce_s)));
}

Page::Row range_row(const NetworkResult &result, const Pattern &pattern, const SizeRange &range)
{
    double smallest = 0, largest = 0, worst = 0;
    for (const SizeTiming &timing : pattern.timings)
        if (&range_of(pattern.ranges, timing.bytes) == &range) {
            largest = static_cast<double>(timing.bytes);
            smallest = smallest > 0 ? smallest : largest;
            worst = std::max(worst, std::abs(range.time_s(largest) / timing.time.median() - 1));
        }
    const bool tells_latency = range.latency_s >= least_telling_share * range.time_s(smallest);
    const bool tells_bandwidth =
        largest / range.bandwidth >= least_telling_share * range.time_s(largest);
    const auto &limit = result.model.eager_limit;
    const char *protocol = !limit || range.from_bytes <= *limit ? "eager" : "rendezvous";
    return {size(smallest),
            size(largest),
            pattern.has_protocols ? protocol : "-",
            tells_latency ? duration(range.latency_s) : "-",
            tells_bandwidth ? size(range.bandwidth) + "/s" : "-",
            tells_latency && tells_bandwidth ? size(range.half_peak_bytes()) : "-",
            percent(worst)};
}

// The rate can fall below half again, as it often does just above the eager limit.
std::string describe_half_peak(const NetworkModel &model)
{
    const std::uint64_t first = model.half_peak_bytes();
    const std::string text = "from " + size(static_cast<double>(first));
    for (auto range = model.ping_pong.begin(); range != model.ping_pong.end(); ++range) {
        const auto from = static_cast<double>(range->from_bytes);
        if (range->from_bytes <= first || from / range->time_s(from) >= model.bandwidth() / 2)
            continue;
        NetworkModel rest;
        rest.ping_pong.assign(range, model.ping_pong.end());
        return fmt::format("{}, but not from {} to {}", text, size(from),
                           size(static_cast<double>(rest.half_peak_bytes())));
    }
    return text + "; smaller messages waste the network";
}

void print(const NetworkResult &result)
{
    const NetworkModel &model = result.model;
    Output output(std::nullopt);
    TextPage page(output, true);
    page.title("Network", describe_job(result));
    for (const Pattern &pattern : result.patterns) {
        page.heading(pattern.label, "time = L + bytes / B");
        std::vector<Page::Row> rows = {
            {"from", "to", "protocol", "latency L", "bandwidth B", "B x L", "worst error"}};
        for (const SizeRange &range : pattern.ranges)
            rows.push_back(range_row(result, pattern, range));
        page.table("rrlrrrr", rows);
    }
    page.heading("Summary");
    page.paragraph("  Latency      ", duration(model.latency_s()) + " for the smallest messages");
    page.paragraph("  Bandwidth    ", size(model.bandwidth()) + "/s for the largest");
    page.paragraph("  Half of it   ", describe_half_peak(model));
    page.paragraph("  Eager limit  ",
                   model.eager_limit
                       ? number(*model.eager_limit) + " bytes; a larger send waits for its receive"
                       : "above the largest size measured");
    if (model.same_host == true)
        page.paragraph("  Note         ",
                       "Both ranks ran on one node. For the interconnect, use --nodes 2.");
    for (const std::string &warning : result.warnings)
        page.paragraph("  Warning      ", warning);
    output.finish();
}

int run(const Arguments &arguments)
{
    const Launcher launcher(arguments);
    const auto per_node = static_cast<int>(
        count_option(arguments, "--ranks-per-node", launcher.nodes() > 1 ? 1 : 2, 1, 4096));
    if (per_node * launcher.nodes() < 2)
        throw UsageError("it takes at least two ranks: raise --ranks-per-node or --nodes");
    NetworkResult result;
    result.repetitions = repetitions_option(arguments);
    const std::int64_t largest = count_option(arguments, "--max-size", 4 << 20, 64 << 10, 1 << 30);
    std::optional<Files> files;
    if (!launcher.is_silent())
        files.emplace(arguments, "tlog-network");

    const ProbeResult probe =
        launcher.run({"network",
                      {std::to_string(result.repetitions), std::to_string(largest),
                       arguments.has("--oversubscribe") ? "1" : "0"},
                      per_node});
    if (!files)
        return probe.obstacle.empty() ? has_result : no_result;
    if (!probe.obstacle.empty())
        throw std::runtime_error("nothing was measured: " + probe.obstacle);
    result.job = probe.job;
    result.patterns = {{"ping_pong", "Ping-pong, one way", true},
                       {"exchange", "Exchange with both neighbours", true},
                       {"allreduce", "All-reduce", false}};
    collect(probe.lines, result);
    fit(result);
    if (!files->prints_json())
        print(result);
    files->write(network_json(result), network_chart(result));
    return has_result;
}

} // namespace

std::string describe_job(const NetworkResult &result)
{
    return fmt::format("{} on {}, {}", counted(result.job.ranks, "rank"),
                       counted(result.job.nodes, "node"), result.job.mpi_library);
}

Command network_command()
{
    return {"network",
            "Fit latency and bandwidth, for 'tlog report --network'",
            "",
            "",
            with_bench_options({{"--max-size", "BYTES", "The largest message, from 64K to 1G [4M]"},
                                {"--ranks-per-node", "COUNT", "[2 on one node, else 1]"}}),
            "  tlog bench network --nodes 2 -o cluster.json\n"
            "  tlog report --network cluster.json my-trace",
            run};
}

} // namespace tlog::cli::bench
