// Broadcast, reduce, scatter and gather use a binomial tree, and their v forms go straight to or
// from the root. All-reduce, scan and all on an intercommunicator use recursive doubling,
// all-gather a ring, all-to-all and reduce-scatter a pairwise exchange, and barriers dissemination.
#include "analysis/mesh/schedule.h"

#include <algorithm>
#include <bit>

namespace tlog::mesh
{
namespace
{

void add_round(Schedule &schedule, Transfer::Kind kind, std::uint32_t peer, std::uint64_t bytes)
{
    schedule.push_back({kind, true, peer, 0, bytes});
}

// From the root to the leaves. With `splits`, a message holds a block for each member below.
Schedule binomial_tree(const Part &part, bool splits)
{
    const std::uint32_t own = (part.member + part.size - part.root) % part.size;
    const auto member = [&](std::uint32_t relative) { return (relative + part.root) % part.size; };
    const auto bytes = [&](std::uint32_t top, std::uint32_t span) {
        return splits ? part.block * std::min(span, part.size - top) : part.block;
    };
    const std::uint32_t span = own == 0 ? std::bit_ceil(part.size) : 1U << std::countr_zero(own);
    Schedule schedule;
    if (own != 0)
        add_round(schedule, Transfer::receive, member(own - span), bytes(own, span));
    for (std::uint32_t half = span / 2; half > 0; half /= 2)
        if (own + half < part.size)
            add_round(schedule, Transfer::send, member(own + half), bytes(own + half, half));
    return schedule;
}

Schedule from_root_to_each(const Part &part)
{
    Schedule schedule;
    if (part.member != part.root)
        add_round(schedule, Transfer::receive, part.root, part.block);
    else
        for (std::uint32_t peer = 0; peer < part.size; ++peer)
            if (peer != part.root)
                add_round(schedule, Transfer::send, peer, part.block);
    return schedule;
}

Schedule backwards(Schedule schedule)
{
    std::ranges::reverse(schedule);
    for (Transfer &transfer : schedule)
        transfer.kind = transfer.kind == Transfer::send ? Transfer::receive : Transfer::send;
    return schedule;
}

// Members beyond a power of two hand their data to a partner, and get the result back.
Schedule recursive_doubling(const Part &part)
{
    const std::uint32_t core = std::bit_floor(part.size), own = part.member;
    Schedule schedule;
    if (own >= core) {
        add_exchange(schedule, own - core, own - core, 0, part.block);
        return schedule;
    }
    if (own + core < part.size)
        add_round(schedule, Transfer::receive, own + core, 0);
    for (std::uint32_t bit = 1; bit < core; bit *= 2)
        add_exchange(schedule, own ^ bit, own ^ bit, 0, part.block);
    if (own + core < part.size)
        add_round(schedule, Transfer::send, own + core, part.block);
    return schedule;
}

Schedule prefix_doubling(const Part &part)
{
    Schedule schedule;
    for (std::uint32_t distance = 1; distance < part.size; distance *= 2) {
        if (part.member + distance < part.size)
            schedule.push_back({Transfer::send, false, part.member + distance, 0, part.block});
        if (part.member >= distance)
            schedule.push_back({Transfer::receive, false, part.member - distance});
        if (!schedule.empty())
            schedule.back().ends_round = true;
    }
    return schedule;
}

enum class Shifts : std::uint8_t { ring, pairwise, dissemination };

Schedule shifted(const Part &part, Shifts shifts)
{
    Schedule schedule;
    for (std::uint32_t step = 1; step < part.size;
         step += shifts == Shifts::dissemination ? step : 1) {
        const std::uint32_t distance = shifts == Shifts::ring ? 1 : step;
        add_exchange(schedule, (part.member + distance) % part.size,
                     (part.member + part.size - distance) % part.size, step, part.block);
    }
    return schedule;
}

} // namespace

void add_exchange(Schedule &schedule, std::uint32_t to, std::uint32_t from, std::uint32_t step,
                  std::uint64_t bytes)
{
    schedule.push_back({Transfer::send, false, to, step, bytes});
    schedule.push_back({Transfer::receive, true, from, step});
}

Schedule schedule_of(const Part &part)
{
    using enum CollectiveKind;
    switch (part.kind) {
    case broadcast:
    case scatter:
        return binomial_tree(part, part.kind == scatter);
    case reduce:
    case gather:
        return backwards(binomial_tree(part, part.kind == gather));
    case scatterv:
        return from_root_to_each(part);
    case gatherv:
        return backwards(from_root_to_each(part));
    case allreduce:
        return recursive_doubling(part);
    case scan:
    case exscan:
        return prefix_doubling(part);
    case allgather:
    case allgatherv:
        return shifted(part, Shifts::ring);
    case alltoall:
    case alltoallv:
    case alltoallw:
    case reduce_scatter:
    case reduce_scatter_block:
        return shifted(part, Shifts::pairwise);
    default:
        return shifted(part, Shifts::dissemination);
    }
}

} // namespace tlog::mesh
