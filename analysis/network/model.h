// What a message costs on a network: time = latency + bytes / bandwidth, for each range of sizes.
// docs/bench.md describes the file that holds it.
#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace tlog
{

// Holds from `from_bytes` up to the next range's.
struct SizeRange {
    std::uint64_t from_bytes = 0;
    double latency_s = 0; // at least 0
    double bandwidth = 1; // bytes a second, above 0

    double time_s(double bytes) const { return latency_s + bytes / bandwidth; }
    double half_peak_bytes() const { return latency_s * bandwidth; }
};

// Sorted, and the first is from 0 bytes.
using SizeRanges = std::vector<SizeRange>;

// Of ranges that are not empty.
const SizeRange &range_of(const SizeRanges &ranges, std::uint64_t bytes);
double time_s(const SizeRanges &ranges, std::uint64_t bytes);

struct NetworkModel {
    SizeRanges ping_pong; // one message, one way; never empty
    // The largest standard send that returns before its receive is posted.
    std::optional<std::uint64_t> eager_limit;
    std::optional<bool> same_host; // whether the two measured ranks shared a host
    std::string mpi_library;       // may be empty

    const SizeRange &range(std::uint64_t bytes) const { return range_of(ping_pong, bytes); }
    double time_s(std::uint64_t bytes) const { return tlog::time_s(ping_pong, bytes); }
    double latency_s() const { return ping_pong.front().latency_s; } // of the smallest messages
    double bandwidth() const { return ping_pong.back().bandwidth; }  // of the largest
    // The smallest size that reaches half of bandwidth(); with one range, bandwidth x latency.
    std::uint64_t half_peak_bytes() const;
};

// Its message names the file, the cause and the place.
struct NetworkFileError : std::runtime_error {
    using std::runtime_error::runtime_error;
};

// Reads a file of `tlog bench network`. Throws NetworkFileError.
NetworkModel load_network(const std::string &path);

} // namespace tlog
