// What `tlog bench network` found, and its three forms.
#pragma once

#include "analysis/network/model.h"
#include "cli/bench/launcher.h"
#include "cli/bench/spread.h"

namespace tlog::cli::bench
{

struct SizeTiming {
    std::uint64_t bytes = 0;
    Spread time;
};

struct Pattern {
    const char *key; // in JSON
    const char *label;
    bool has_protocols; // a collective may cut its data into messages of other sizes
    std::vector<SizeTiming> timings = {};
    SizeRanges ranges = {};
};

struct NetworkResult {
    Job job;
    int repetitions = 0;
    NetworkModel model;
    std::vector<Pattern> patterns; // ping-pong first
    std::vector<std::string> warnings;
};

std::string describe_job(const NetworkResult &result);
std::string network_json(const NetworkResult &result);
std::string network_chart(const NetworkResult &result);

} // namespace tlog::cli::bench
