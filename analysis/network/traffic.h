// A trace's operations in the terms of a network model and of `tlog bench`.
#pragma once

#include "analysis/model/trace.h"
#include "analysis/network/model.h"

#include <map>

namespace tlog
{

// One rank's block in a collective, as MPI's count argument gives it; a mean where blocks differ.
// Unknown in other tools' traces, which count a collective's bytes each in their own way.
std::optional<std::uint64_t> block_bytes(const Trace &trace, RankId rank,
                                         const Operation &operation);

// A model from between hosts says nothing of messages within one, and the other way round.
bool is_modelled(const Trace &trace, const NetworkModel &model, RankId one, RankId other);

// What one rank's exchanges cost by a model. Where in doubt it gives less, since a reference that
// is too long would invent hidden time.
class ModelledCosts
{
public:
    ModelledCosts(const Trace &trace, const NetworkModel &model, RankId rank);

    std::optional<Time> of(const std::vector<const Operation *> &operations);

private:
    std::uint64_t blocks_moved(const Operation &collective);

    const Trace &trace_;
    const NetworkModel &model_;
    RankId rank_;
    std::map<CommId, std::uint64_t> modelled_peers_;
};

// Sentences on where a model does not suit a trace.
std::vector<std::string> mismatches(const Trace &trace, const NetworkModel &model);

} // namespace tlog
