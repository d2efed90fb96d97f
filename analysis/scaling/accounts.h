// Enters a run's time in accounts that add up to it.
#pragma once

#include "analysis/scaling/loss.h"

#include <map>

namespace tlog
{

// What all runs of a study can tell, so that all are accounted alike.
struct AccountingMethod {
    bool knows_waiting = true;
    std::map<std::string, CodeLoad> ScalingRun::*work = &ScalingRun::functions;

    double sample_s(const ScalingRun &run) const
    {
        return work == &ScalingRun::functions ? run.sample_s : 0;
    }
};

AccountingMethod method_for(const std::vector<SizeRuns> &sizes);

enum class Book : std::uint8_t { computing, uneven, communication, io, preempted, other };
// By book, and by the key of the work or the path. An empty key stands for no code.
using Accounts = std::map<std::pair<Book, std::string>, double>;

Accounts accounts_of(const ScalingRun &run, const AccountingMethod &method);

// The excess of the largest of `count` sampled times over their mean, or 0 if chance can give it.
double clear_excess(double most_s, double mean_s, double count, double sample_s);

} // namespace tlog
