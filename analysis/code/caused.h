// Which code causes the waiting: docs/metrics.md has the method.
#pragma once

#include "analysis/base/flat_map.h"
#include "analysis/code/pool.h"

#include <deque>

namespace tlog
{

// The waiting that one rank causes at the end of one call path.
struct CausedByCode {
    RankId rank = 0;
    FrameId frame = none;     // as deep as the samples can tell
    FrameId to_change = none; // that frame or one of its callers: the one that findings name
    PlaceId before = none;    // the call that followed the code
    double cost_s = 0;
    double excess_s = 0;       // how much longer the rank spent there than those that waited
    bool is_vague = false;     // it lies somewhere in what `to_change` calls
    bool of_all_ranks = false; // it only stands out in the samples of several late ranks together
};

// Of the waiting that one rank's computing causes, what no function explains.
struct CausedOtherwise {
    double blocked_s = 0; // it slept or waited for files for longer
    double unclear_s = 0; // nothing stands clear of the sampling error
};

struct CodeCauses {
    std::vector<CausedByCode> paths;        // costliest first
    std::vector<CausedOtherwise> otherwise; // by rank
};

// Listens to find_causes().
class CodeBlame
{
public:
    CodeBlame(const Trace &trace, const CodeMap &map);

    void add(const Excess &excess);
    CodeCauses finish();

private:
    // The waits that one arrival of a thread ended. Its excess over their mean counts once.
    struct Arrival {
        Interval period{forever, forever};
        Time counted_from = forever; // what follows is counted for later arrivals
        Pool *pool = nullptr;
        double excess_s = 0;
        std::uint32_t waiters = 0;
    };
    struct Cursor {
        std::size_t stay = 0;
        std::size_t outage = 0;
        Arrival arrival;
    };

    Time blocked_in(const Excess::Side &side);
    void add_side(Pool::Side &to, const Excess::Side &side, Time running, double factor);
    void count_once(const Excess::Side &late, Time excess, Pool &pool);
    static void close(Arrival &arrival);

    const Trace &trace_;
    const CodeMap &map_;
    std::vector<Cursor> cursors_;                  // by thread
    std::vector<std::deque<Pool>> pools_;          // by late rank
    FlatMap<std::uint64_t, std::size_t> pool_ids_; // in those, by rank and call
    CodeCauses causes_;
};

} // namespace tlog
