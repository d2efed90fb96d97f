// Walks through the time of all working threads of a rank at once.
#pragma once

#include "analysis/measure/threads.h"
#include "analysis/model/segments.h"

#include <queue>

namespace tlog
{

// The sums behind a ThreadUse, in nanoseconds. From `computing` on, they are over the threads.
struct ThreadTimes {
    Time elapsed = 0;
    double transfer = 0;
    double computing = 0;
    double hidden = 0;
    double imbalance = 0;
    double serial = 0;
    double idle_in_mpi = 0;
    double all_idle = 0;
    double absent = 0;
};

// The part of an outermost parallel region that lies in a window. Only its own threads count.
struct TeamVisit {
    const Region *region = nullptr;
    ThreadId forker = none;
    std::uint32_t threads = 0;
    ThreadTimes times;
};

class ThreadSweep
{
public:
    ThreadSweep(const Trace &trace, RankId rank);

    // The windows must come in order, and be disjoint.
    void run(Interval window, const std::function<void(const TeamVisit &)> &visit);

    const ThreadTimes &total() const { return total_; }
    ThreadInstance longest_serial() const { return serial_.longest; }
    ThreadInstance longest_in_mpi() const { return in_mpi_.longest; }

private:
    struct Lane {
        ThreadId thread;
        Segments segments;
        State state = State::outside;
        std::int64_t transfer = 0; // the share of its segment, of `whole_share`
        std::size_t next_region = 0;
        bool in_team = false;
        bool absent = false; // idle, because it has not started or has ended
    };
    // How many threads do what.
    struct Census {
        int computing = 0;
        int in_mpi = 0;
        int idle = 0;
        int absent = 0;
        int recorded = 0;
        std::int64_t transfer = 0;

        void count(const Lane &lane, int step);
        void add_to(ThreadTimes &times, Time length, int idle_in_team) const;
    };
    struct Team {
        const Region *region;
        ThreadId forker;
    };
    struct Streak {
        ThreadInstance current;
        ThreadInstance longest;
    };

    void find_teams();
    void step(std::size_t lane);
    void advance_to(Time time, ThreadTimes *team_times);
    void extend(Streak &streak, Interval interval, bool in_mpi);
    void gather_team(TeamVisit &visit);

    const Trace &trace_;
    Interval active_;
    std::vector<Lane> lanes_;
    Column<Team> teams_; // in order, and disjoint
    std::size_t next_team_ = 0;
    const Region *gathered_ = nullptr;
    using End = std::pair<Time, std::size_t>;
    std::priority_queue<End, std::vector<End>, std::greater<>> ends_;
    Time now_ = 0;
    Census all_;
    Census team_; // of the lanes that are in the latest team
    ThreadTimes total_;
    Streak serial_;
    Streak in_mpi_;
};

} // namespace tlog
