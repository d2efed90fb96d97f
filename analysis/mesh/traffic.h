// Built-in traffic, to study a network without a trace.
#pragma once

#include "analysis/base/progress.h"
#include "analysis/mesh/schedule.h"
#include "analysis/mesh/statistics.h"

namespace tlog::mesh
{

enum class Pattern : std::uint8_t { random, cg, mg };

constexpr std::uint32_t random_packet_bytes = 128;
constexpr Clock raised_from = 20'000;
constexpr Clock raised_to = 40'000;

struct Traffic {
    Pattern pattern = Pattern::random;

    // Of `random`. A load of 1 is all that the links across the middle of the network can carry.
    double load = 0.25;
    double raised_load = 1;
    Clock clocks = 80'000; // after which no packet is made
    std::uint64_t seed = 1;

    // Of the others.
    std::uint32_t messages = 400; // that each node sends, about
    std::uint64_t message_bytes = 512;
};

// What a node does in the CG-like or the MG-like pattern.
Schedule schedule_of(const Shape &shape, const Traffic &traffic, Node node);

// Runs until the last packet has arrived. Throws std::invalid_argument or Cancelled.
Statistics run_traffic(const Shape &shape, const Traffic &traffic, const Progress &progress = {});

const char *name_of(Pattern pattern); // stable, for JSON and flags

} // namespace tlog::mesh
