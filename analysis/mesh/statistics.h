// What a run of a packet network gives.
#pragma once

#include "analysis/mesh/shape.h"

#include <optional>
#include <vector>

namespace tlog::mesh
{

constexpr Clock bin_clocks = 100;

// Of packets that arrived. Latency counts from when the message was handed to its node.
struct Latencies {
    std::uint64_t packets = 0;
    double sum = 0;
    double network_sum = 0; // from when the packet left its node

    Latencies &operator+=(const Latencies &other)
    {
        packets += other.packets;
        sum += other.sum;
        network_sum += other.network_sum;
        return *this;
    }

    std::optional<double> mean() const { return per_packet(sum); }
    std::optional<double> network_mean() const { return per_packet(network_sum); }

private:
    std::optional<double> per_packet(double total) const
    {
        return packets ? std::optional(total / static_cast<double>(packets)) : std::nullopt;
    }
};

struct LatencyBin {
    Clock begin = 0;
    Latencies arrived;
};

struct Statistics {
    Shape shape;
    Clock finish = 0; // when the last packet arrived
    std::uint64_t messages = 0;
    std::uint64_t packets_sent = 0;
    std::uint64_t hops = 0;
    Latencies arrived;
    std::vector<LatencyBin> over_time;       // only the bins in which a packet arrived
    std::vector<std::uint64_t> link_packets; // by node * direction_count + direction

    // The share of the time up to `finish` in which a link carried packets.
    double load(std::size_t link) const
    {
        return finish == 0
                   ? 0
                   : static_cast<double>(link_packets[link]) *
                         static_cast<double>(shape.hop_clocks()) / static_cast<double>(finish);
    }
};

} // namespace tlog::mesh
