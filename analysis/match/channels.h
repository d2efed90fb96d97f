// Matches the operations of all ranks, channel by channel.
#pragma once

#include "analysis/model/channels.h"
#include "analysis/model/spread.h"

namespace tlog
{

// Whether enough is known of an operation to give it a place in a channel.
inline bool is_matchable(const Operation &operation)
{
    if (operation.comm == none || operation.has(operation_cancelled))
        return false;
    return operation.kind == OperationKind::collective ||
           (operation.is_message() && operation.peer != no_rank && operation.tag != any_tag);
}

// A rank's index in each communicator.
class MemberIndex
{
public:
    explicit MemberIndex(const Trace &trace);
    std::uint32_t of(CommId comm, RankId rank) const; // none if it is no member

private:
    const Trace &trace_;
    std::vector<std::vector<std::uint32_t>> sorted_; // by rank; empty if the members are sorted
};

// The steps of matching, in order. `channels` is by rank, and filled for the process's own.
void order_operations(const Trace &trace, std::vector<RankChannels> &channels);
void match_messages(Trace &trace, std::vector<RankChannels> &channels);
void match_probes(Trace &trace, const std::vector<RankChannels> &channels);
void match_collectives(Trace &trace, std::vector<RankChannels> &channels);
void store_matches(Trace &trace, std::vector<RankChannels> channels);

// Sets each collective's last member; to be repeated when times change.
void find_last_arrivals(Trace &trace);

// Work on whole collectives is shared out like this.
IdRange<std::uint32_t> own_collectives(const Trace &trace);
std::size_t owner_of_collective(const Trace &trace, std::uint32_t collective);

} // namespace tlog
