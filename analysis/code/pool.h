// The samples of many waits together. One wait seldom has any, so differences between the late and
// the waiting side are only taken of such sums.
#pragma once

#include "analysis/code/code_map.h"
#include "analysis/measure/causes.h"

namespace tlog
{

// Each wait's times count with a factor, which makes its excess equal to its cost.
struct Pool {
    struct Run {
        ThreadId thread;
        std::uint32_t first; // in CodeMap::team_stays()
        std::uint32_t end;
        double factor;
    };
    struct Side {
        std::vector<Run> runs; // they may overlap
        double running_s = 0;  // by the clocks
    };

    Side late;
    Side waiter;
    double excess_s = 0; // without the factors, and with each moment of a late thread counted once

    double cost_s() const { return late.running_s - waiter.running_s; }
    void merge(const Pool &other);
};

// Some of a pool's samples.
struct SampleSum {
    struct Side {
        double weight = 0;
        double squares = 0; // of the weights; 0 for regions, which have no sampling error
    };
    Side late;
    Side waiter;

    SampleSum &operator+=(const SampleSum &other);
    SampleSum &operator-=(const SampleSum &other);
};

// A pool's samples by frame, and what can be concluded from any part of them.
class Evidence
{
public:
    struct Leaf {
        FrameId frame;
        SampleSum sum;
        std::vector<std::pair<PlaceId, double>> late_before; // its late weight, by the next call
    };

    Evidence(const Trace &trace, const CodeMap &map, const Pool &pool);

    const std::vector<Leaf> &leaves() const { return leaves_; }
    double cost_s() const { return late_s_ - waiter_s_; }

    double late_s(const SampleSum &part) const;
    double waiter_s(const SampleSum &part) const;
    double excess_s(const SampleSum &part) const { return late_s(part) - waiter_s(part); }
    double error_s(const SampleSum &part) const; // the standard error of that
    bool stands_clear(const SampleSum &part) const;
    bool is_nearly_all(const SampleSum &part) const;

private:
    std::vector<Leaf> leaves_;
    SampleSum all_;
    double late_s_;
    double waiter_s_;
};

} // namespace tlog
