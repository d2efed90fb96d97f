// The samples of many waits together. One wait seldom has any, so differences between the late and
// the waiting side are only taken of such sums.
#pragma once

#include "analysis/base/exact_sum.h"
#include "analysis/code/code_map.h"

namespace tlog
{

// A pool holds waits that one rank causes. Its key is that rank, and the call that it is late for.
using PoolKey = std::uint64_t;
constexpr PoolKey no_pool = -1;

constexpr RankId late_rank_of(PoolKey key)
{
    return key >> 32;
}

// Each wait's times count with a factor, which makes its excess equal to its cost.
struct Pool {
    double late_s = 0; // the time that each side ran, by the clocks
    double waiter_s = 0;
    double excess_s = 0; // without the factors, and with each moment of a late thread counted once

    double cost_s() const { return late_s - waiter_s; }
    void operator+=(const Pool &other);
};

// The samples that one side of a pool has in a frame.
struct FrameSum {
    struct Key {
        PoolKey pool = no_pool;
        FrameId frame = none;
        PlaceId before = none; // the call that follows, on the late side
        bool is_late = false;

        bool operator==(const Key &) const = default;
    };
    Key key;
    ExactSum weight;
    ExactSum squares;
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

    Evidence(const Pool &pool, std::span<const FrameSum> sums);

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
