#include "analysis/network/traffic.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace tlog
{
namespace
{

enum class Spread : std::uint8_t { unknown, one_block, from_all, with_root };

Spread spread_of(CollectiveKind kind)
{
    using enum CollectiveKind;
    if (kind == allgather || kind == allgatherv || kind == alltoall || kind == alltoallv ||
        kind == alltoallw || kind == reduce_scatter || kind == reduce_scatter_block)
        return Spread::from_all;
    if (kind == gather || kind == gatherv || kind == scatter || kind == scatterv)
        return Spread::with_root;
    return kind < create_handle ? Spread::one_block : Spread::unknown;
}

std::string squeezed(std::string text)
{
    std::erase_if(text, [](char letter) { return letter == ' ' || letter == '\t'; });
    return text;
}

} // namespace

std::optional<std::uint64_t> block_bytes(const Trace &trace, RankId rank,
                                         const Operation &operation)
{
    const Spread spread = spread_of(operation.collective);
    if (trace.format != Format::tlog || spread == Spread::unknown || operation.comm == none)
        return std::nullopt;
    const Communicator &comm = trace.communicators[operation.comm];
    if (comm.members.size() < 2 || comm.first_group != 0)
        return std::nullopt;
    const CollectiveDetail &detail = trace.ranks[rank].collective_details[operation.tag];
    if (operation.has(operation_neighborhood))
        return detail.received /
               std::max<std::size_t>(1, in_neighbors_of(trace.ranks[rank], operation).size());
    const bool has_all =
        spread == Spread::from_all || (spread == Spread::with_root && operation.peer == rank);
    return std::max(detail.sent, detail.received) / (has_all ? comm.members.size() : 1);
}

bool is_modelled(const Trace &trace, const NetworkModel &model, RankId one, RankId other)
{
    if (other == no_rank || one == other)
        return false;
    const std::string &host = trace.ranks[one].host, &other_host = trace.ranks[other].host;
    return !model.same_host || host.empty() || other_host.empty() ||
           *model.same_host == (host == other_host);
}

ModelledCosts::ModelledCosts(const Trace &trace, const NetworkModel &model, RankId rank)
    : trace_(trace), model_(model), rank_(rank)
{
}

// The fewest blocks that any algorithm moves to or from this rank.
std::uint64_t ModelledCosts::blocks_moved(const Operation &collective)
{
    const auto count_modelled = [&](const std::vector<RankId> &ranks) -> std::uint64_t {
        return std::count_if(ranks.begin(), ranks.end(),
                             [&](RankId peer) { return is_modelled(trace_, model_, rank_, peer); });
    };
    if (collective.has(operation_neighborhood))
        return count_modelled(in_neighbors_of(trace_.ranks[rank_], collective));
    const auto [entry, is_new] = modelled_peers_.try_emplace(collective.comm);
    if (is_new)
        entry->second = count_modelled(trace_.communicators[collective.comm].members);
    const Spread spread = spread_of(collective.collective);
    if (spread == Spread::from_all || (spread == Spread::with_root && collective.peer == rank_))
        return entry->second;
    return std::min<std::uint64_t>(entry->second, 1);
}

// Sends and receives are taken to run at once, with one latency for them all.
std::optional<Time> ModelledCosts::of(const std::vector<const Operation *> &operations)
{
    double latency_s = 0, sending_s = 0, receiving_s = 0;
    for (const Operation *operation : operations) {
        std::uint64_t bytes = operation->bytes, messages = 0;
        if (operation->is_message()) {
            messages = is_modelled(trace_, model_, rank_, operation->peer) ? 1 : 0;
        } else if (const auto block = block_bytes(trace_, rank_, *operation)) {
            bytes = *block;
            messages = blocks_moved(*operation);
        }
        // An eager send does not last until its message arrives, nor need a rooted collective.
        const bool sends = operation->kind == OperationKind::send ||
                           (!operation->is_message() && operation->peer != no_rank);
        if (messages == 0 || (sends && model_.eager_limit && bytes <= *model_.eager_limit))
            continue;
        const SizeRange &range = model_.range(bytes);
        latency_s = std::max(latency_s, range.latency_s);
        (sends ? sending_s : receiving_s) +=
            static_cast<double>(messages) * static_cast<double>(bytes) / range.bandwidth;
    }
    constexpr double longest_s = 1e5; // keeps sums of references within a Time
    const double total_s = latency_s + std::max(sending_s, receiving_s);
    if (total_s <= 0 || total_s > longest_s)
        return std::nullopt;
    return std::llround(total_s * 1e9);
}

std::vector<std::string> mismatches(const Trace &trace, const NetworkModel &model)
{
    std::vector<std::string> sentences;
    const bool has_one_host =
        std::all_of(trace.ranks.begin(), trace.ranks.end(),
                    [&](const Rank &rank) { return rank.host == trace.ranks.front().host; });
    if (model.same_host == true && !has_one_host)
        sentences.emplace_back("The network file was measured within one host, so it is not used "
                               "for messages between hosts.");
    if (model.same_host == false && has_one_host && !trace.ranks.empty() &&
        !trace.ranks.front().host.empty())
        sentences.emplace_back("The network file was measured between hosts and this job ran on "
                               "one, so it is not used.");
    if (!model.mpi_library.empty() && !trace.run.mpi_library.empty() &&
        squeezed(model.mpi_library) != squeezed(trace.run.mpi_library))
        sentences.push_back(fmt::format("The network file was measured with {}, and this job ran "
                                        "with {}.",
                                        model.mpi_library, trace.run.mpi_library));
    return sentences;
}

} // namespace tlog
