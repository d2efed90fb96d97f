// What operations take on a network that is given by the time of one message.
#pragma once

#include "analysis/mesh/schedule.h"
#include "analysis/replay/protocol.h"
#include "analysis/replay/what_if.h"

namespace tlog
{

// A rank's part in a matched collective.
mesh::Part part_of(const Trace &trace, const Protocol &protocol, RankId rank,
                   const Operation &operation);

// All are 0 unless the network is modelled.
class Costs
{
public:
    explicit Costs(const WhatIf &what_if);

    Time message(std::uint64_t bytes) const;
    Time sending(std::uint64_t bytes) const; // a message less the latency
    // From the arrival of the last member that it needs.
    Time collective(const mesh::Part &part) const;

private:
    const WhatIf &what_if_;
    Time latency_ = 0;
};

struct CostLine {
    double latency_s = 0;
    double s_per_byte = 0;

    double operator()(std::uint64_t bytes) const
    {
        return latency_s + s_per_byte * static_cast<double>(bytes);
    }
};

// The line that best explains what receives and collectives took after their wait for a late peer.
std::optional<CostLine> fit_line(const Trace &trace, const Protocol &protocol);

WhatIf on_line(CostLine line); // changes nothing else

} // namespace tlog
