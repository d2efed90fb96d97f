// The causes that some of the waits were charged to, as a sum that can be merged with others.
#pragma once

#include "analysis/measure/causes.h"

#include <array>
#include <tuple>

namespace tlog
{

struct Charges {
    struct OfCause {
        Cause cause;
        Time latest = distant_past; // the end of its last wait, which orders those of equal cost
        Time worst_end = forever;

        void offer_worst(double cost_s, Time end, ThreadId thread, Interval stretch,
                         CallRef waiter);
        void merge(const OfCause &other);
        auto key() const { return std::tuple(cause.rank, cause.kind, cause.after, cause.before); }
    };
    struct OfPair {
        Counterpart pair;
        // The end and the thread of its last wait, and minus its turn among that wait's pairs.
        // Findings join stretches in this order, the last first.
        std::array<Time, 3> latest{distant_past};

        void merge(const OfPair &other);
        auto key() const { return std::pair(pair.late, pair.waiter); }
    };

    std::vector<OfCause> causes; // both by key
    std::vector<OfPair> counterparts;

    void merge(const Charges &other);
    Causes sorted(const Trace &trace) &&;
};

} // namespace tlog
