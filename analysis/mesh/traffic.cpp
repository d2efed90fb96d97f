#include "analysis/mesh/traffic.h"

#include "analysis/mesh/tasks.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <random>

namespace tlog::mesh
{
namespace
{

constexpr std::uint32_t transposed_percent = 16;
constexpr std::uint32_t neighbor_messages_per_reduced = 19; // 95 % and 5 %
constexpr std::uint64_t reduced_bytes = 8;
constexpr std::uint64_t most_scheduled_messages = 50'000'000; // each takes 48 bytes from the start

// Row exchanges at the distances 1, 2, 4, ..., as in a sum along the row.
Schedule cg_schedule(const Shape &shape, const Traffic &traffic, Node node)
{
    const std::uint32_t width = shape.width, x = node % width, y = node / width;
    const auto transposed_before = [](std::uint64_t step) {
        return step * transposed_percent / 100;
    };
    Schedule schedule;
    std::uint32_t distance = 1;
    for (std::uint32_t step = 0; step < traffic.messages; ++step) {
        Node to = x * width + y, from = to;
        if (transposed_before(step + 1) == transposed_before(step)) {
            const bool pairs = std::has_single_bit(width);
            to = y * width + (pairs ? x ^ distance : (x + distance) % width);
            from = pairs ? to : y * width + (x + width - distance) % width;
            distance = 2 * distance < width ? 2 * distance : 1;
        }
        add_exchange(schedule, to, from, step, traffic.message_bytes);
    }
    return schedule;
}

// The sides of the most even box with this many cells, longest first.
std::array<std::uint32_t, 3> box_of(std::uint32_t cells)
{
    std::array<std::uint32_t, 3> box = {cells, 1, 1};
    for (std::uint32_t c = 1; c * c * c <= cells; ++c)
        for (std::uint32_t b = c; b * b * c <= cells; ++b)
            if (cells % (b * c) == 0 && cells / (b * c) + b + c < box[0] + box[1] + box[2])
                box = {cells / (b * c), b, c};
    return box;
}

// Halo exchanges along each axis of a periodic box in turn, and now and then an all-reduce.
Schedule mg_schedule(const Shape &shape, const Traffic &traffic, Node node)
{
    const std::array<std::uint32_t, 3> box = box_of(shape.nodes());
    const std::array<std::uint32_t, 3> strides = {1, box[0], box[0] * box[1]};
    const auto axes = static_cast<std::uint32_t>(3 - std::ranges::count(box, 1));
    const Schedule sum =
        schedule_of({CollectiveKind::allreduce, shape.nodes(), node, 0, reduced_bytes});
    const std::uint32_t sum_messages = std::bit_width(shape.nodes()) - 1;

    Schedule schedule;
    std::uint32_t to_neighbors = 0, reduced = 0, step = 0;
    for (std::uint32_t axis = 0; to_neighbors + reduced < traffic.messages;
         axis = (axis + 1) % axes) {
        const std::uint32_t side = box.at(axis), stride = strides.at(axis);
        const std::uint32_t position = node / stride % side;
        const Node line = node - position * stride;
        const Node up = line + (position + 1) % side * stride;
        const Node down = line + (position + side - 1) % side * stride;
        add_exchange(schedule, up, down, step++, traffic.message_bytes);
        schedule.back().ends_round = false;
        add_exchange(schedule, down, up, step++, traffic.message_bytes);
        to_neighbors += 2;
        if (to_neighbors >= neighbor_messages_per_reduced * (reduced + sum_messages)) {
            for (Transfer transfer : sum) {
                transfer.step = step;
                schedule.push_back(transfer);
            }
            ++step;
            reduced += sum_messages;
        }
    }
    return schedule;
}

void tell(const Progress &progress, std::uint64_t step, double fraction)
{
    if (step % 4096 == 0 && progress && !progress("Moving packets", std::min(1.0, fraction)))
        throw Cancelled();
}

Statistics run_schedules(const Shape &shape, const Traffic &traffic, const Progress &progress)
{
    Tasks tasks(shape, [](std::uint64_t, Clock) {});
    for (Node node = 0; node < shape.nodes(); ++node)
        tasks.start(0, node, 0, schedule_of(shape, traffic, node), node);
    const Statistics &statistics = tasks.network().statistics();
    for (std::uint64_t step = 0; tasks.step(); ++step)
        tell(progress, step,
             static_cast<double>(statistics.messages) / traffic.messages / shape.nodes());
    return statistics;
}

// Arrivals are a Poisson process over all nodes, so a clock without a packet costs nothing.
Statistics run_random(const Shape &shape, const Traffic &traffic, const Progress &progress)
{
    // A quarter of all packets cross the middle in each direction.
    const double links_across = std::min(shape.width, shape.height) * (shape.is_torus ? 2 : 1);
    const double most_per_clock = 4 * links_across / static_cast<double>(shape.hop_clocks());
    const std::array<std::pair<Clock, double>, 3> phases = {{{raised_from, traffic.load},
                                                             {raised_to, traffic.raised_load},
                                                             {traffic.clocks, traffic.load}}};
    Network network(shape);
    std::mt19937_64 random(traffic.seed);
    // The standard's distributions differ from library to library.
    const auto exponential = [&] {
        return -std::log(std::ldexp(static_cast<double>((random() >> 11) + 1), -53));
    };
    double time = 0;
    std::uint64_t made = 0;
    for (const auto &[until, load] : phases) {
        const auto end = static_cast<double>(std::min(until, traffic.clocks));
        while (load > 0 && (time += exponential() / (load * most_per_clock)) < end) {
            const auto at = static_cast<Clock>(time);
            const auto from = static_cast<Node>(random() % shape.nodes());
            const auto other = static_cast<Node>(random() % (shape.nodes() - 1));
            network.send(at, from, other + (other >= from ? 1 : 0), shape.packet_bytes);
            while (network.now() < at)
                network.step();
            tell(progress, made++, time / static_cast<double>(traffic.clocks));
        }
        time = end;
    }
    for (std::uint64_t step = 0; network.step(); ++step)
        tell(progress, step, 1);
    return network.statistics();
}

} // namespace

Schedule schedule_of(const Shape &shape, const Traffic &traffic, Node node)
{
    return traffic.pattern == Pattern::cg ? cg_schedule(shape, traffic, node)
                                          : mg_schedule(shape, traffic, node);
}

Statistics run_traffic(const Shape &shape, const Traffic &traffic, const Progress &progress)
{
    shape.check();
    if (traffic.pattern == Pattern::cg && shape.width != shape.height)
        throw std::invalid_argument("the cg pattern transposes, so it needs a square network");
    if (traffic.pattern != Pattern::random &&
        std::uint64_t{traffic.messages} * shape.nodes() > most_scheduled_messages)
        throw std::invalid_argument("the nodes would send more than 50 million messages in all; "
                                    "lower --messages or --size");
    return traffic.pattern == Pattern::random ? run_random(shape, traffic, progress)
                                              : run_schedules(shape, traffic, progress);
}

const char *name_of(Pattern pattern)
{
    return std::array{"random", "cg", "mg"}.at(static_cast<std::size_t>(pattern));
}

} // namespace tlog::mesh
