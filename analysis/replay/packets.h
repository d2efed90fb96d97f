// Sends a trace's operations through a packet network. Rank n sits on node n.
#pragma once

#include "analysis/mesh/tasks.h"
#include "analysis/replay/needs.h"

namespace tlog
{

class Packets
{
public:
    // `on_end` is told of each operation that is through.
    Packets(const Trace &trace, const Protocol &protocol, const Needs &needs, const WhatIf &what_if,
            std::function<void(OperationRef)> on_end);

    void start(OperationRef operation, Time time);
    bool step() { return tasks_.step(); }
    Time end_of(OperationRef ref) const
    {
        return ends_[ref.rank][ref.operation];
    } // or `distant_past`
    const mesh::Statistics &statistics() const { return tasks_.network().statistics(); }

private:
    mesh::Schedule message_schedule(RankId rank, const Operation &message) const;
    mesh::Schedule collective_schedule(RankId rank, const Operation &operation) const;
    mesh::Schedule neighborhood_schedule(RankId rank, const Collective &collective) const;

    const Trace &trace_;
    const Protocol &protocol_;
    const Needs &needs_;
    double clock_ps_;
    std::vector<Scratch<Time>> ends_;
    mesh::Tasks tasks_;
};

} // namespace tlog
