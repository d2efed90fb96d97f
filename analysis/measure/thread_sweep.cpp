#include "analysis/measure/thread_sweep.h"

#include <algorithm>
#include <tuple>
#include <utility>

namespace tlog
{
namespace
{

// Shares are integers, so that adding and then subtracting one leaves no rounding error.
constexpr std::int64_t whole_share = 1 << 20;

bool is_in_mpi(State state)
{
    return state == State::waiting || state == State::transfer || state == State::io ||
           state == State::polling;
}

} // namespace

void ThreadSweep::Census::count(const Lane &lane, int step)
{
    computing += lane.state == State::computing ? step : 0;
    in_mpi += is_in_mpi(lane.state) ? step : 0;
    (lane.absent ? absent : idle) += lane.state == State::idle ? step : 0;
    recorded += lane.state != State::paused && lane.state != State::outside ? step : 0;
    transfer += lane.transfer * step;
}

void ThreadSweep::Census::add_to(ThreadTimes &times, Time length, int idle_in_team) const
{
    if (recorded == 0)
        return;
    const auto time = static_cast<double>(length);
    const double in_transfer =
        time * static_cast<double>(std::min(transfer, whole_share)) / whole_share;
    times.elapsed += length;
    times.transfer += in_transfer;
    times.computing += time * computing;
    times.hidden += in_transfer * computing;
    if (computing > 0) {
        times.imbalance += time * idle_in_team;
        times.serial += time * (idle - idle_in_team);
    } else if (in_mpi > 0) {
        times.idle_in_mpi += time * idle;
    } else {
        times.all_idle += time * idle;
    }
    times.absent += time * absent;
}

ThreadSweep::ThreadSweep(const Trace &trace, RankId rank)
    : trace_(trace), active_(trace.ranks[rank].active)
{
    const Rank &owner = trace.ranks[rank];
    for (ThreadId id = owner.first_thread; id < owner.first_thread + owner.thread_count; ++id)
        if (trace.threads[id].working)
            lanes_.push_back({id, Segments(trace, id, {})});
    find_teams();
}

// A region that begins while another is open, on whichever thread, counts as a part of that.
void ThreadSweep::find_teams()
{
    for (const Lane &lane : lanes_)
        for (const Region &region : trace_.threads[lane.thread].regions)
            if (region.forked)
                teams_.push_back({&region, lane.thread});
    const auto order = [](const Team &team) {
        return std::tuple(team.region->begin, team.forker, team.region);
    };
    if (!std::ranges::is_sorted(teams_, {}, order))
        std::ranges::sort(teams_, {}, order);
    std::size_t kept = 0;
    for (const Team &team : teams_)
        if (kept == 0 || team.region->begin >= teams_[kept - 1].region->end)
            teams_[kept++] = team;
    teams_.resize(kept);
}

void ThreadSweep::step(std::size_t index)
{
    Lane &lane = lanes_[index];
    const auto count = [&](int change) {
        all_.count(lane, change);
        if (lane.in_team)
            team_.count(lane, change);
    };
    count(-1);
    lane.state = State::outside;
    lane.transfer = 0;
    if (lane.segments.next()) {
        const Segment &segment = *lane.segments;
        const Thread &thread = trace_.threads[lane.thread];
        lane.state = segment.state;
        lane.absent = !thread.worker && thread.number > 0 &&
                      (segment.end <= thread.span.begin || segment.begin >= thread.span.end);
        if (segment.state == State::transfer)
            lane.transfer = whole_share;
        else if (segment.state == State::polling)
            lane.transfer = static_cast<std::int64_t>(static_cast<__int128>(segment.inside) *
                                                      whole_share / (segment.end - segment.begin));
        ends_.emplace(segment.end, index);
    }
    count(1);
}

void ThreadSweep::extend(Streak &streak, Interval interval, bool in_mpi)
{
    if (streak.current.thread == none || streak.current.interval.end != interval.begin) {
        const auto lane = std::ranges::find_if(lanes_, [&](const Lane &each) {
            return in_mpi ? each.transfer > 0 : each.state == State::computing;
        });
        streak.current = {lane->thread, interval};
    }
    streak.current.interval.end = interval.end;
    if (streak.current.interval.length() > streak.longest.interval.length())
        streak.longest = streak.current;
}

void ThreadSweep::advance_to(Time time, ThreadTimes *team_times)
{
    while (now_ < time) {
        const Time until = ends_.empty() ? time : std::min(time, ends_.top().first);
        const int idle_in_team = team_times ? team_.idle : 0;
        all_.add_to(total_, until - now_, idle_in_team);
        if (team_times)
            team_.add_to(*team_times, until - now_, idle_in_team);
        if (all_.computing > 0 && all_.idle > idle_in_team)
            extend(serial_, {now_, until}, false);
        else if (all_.computing == 0 && all_.transfer > 0 && all_.idle > 0)
            extend(in_mpi_, {now_, until}, true);
        now_ = until;
        while (!ends_.empty() && ends_.top().first <= now_) {
            const std::size_t lane = ends_.top().second;
            ends_.pop();
            step(lane);
        }
    }
}

// A worker is in the team if it enters any region meanwhile.
void ThreadSweep::gather_team(TeamVisit &visit)
{
    const bool is_new = std::exchange(gathered_, visit.region) != visit.region;
    team_ = {};
    for (Lane &lane : lanes_) {
        const Thread &thread = trace_.threads[lane.thread];
        if (is_new) {
            const auto &regions = thread.regions;
            std::size_t &next = lane.next_region;
            while (next < regions.size() && regions[next].begin < visit.region->begin)
                ++next;
            lane.in_team = lane.thread == visit.forker || (thread.worker && next < regions.size() &&
                                                           regions[next].begin < visit.region->end);
        }
        if (lane.in_team) {
            team_.count(lane, 1);
            ++visit.threads;
        }
    }
}

void ThreadSweep::run(Interval window, const std::function<void(const TeamVisit &)> &visit)
{
    window = {std::max({window.begin, active_.begin, trace_.span.begin}),
              std::min(window.end, active_.end)};
    if (window.length() <= 0)
        return;
    now_ = window.begin;
    ends_ = {};
    for (std::size_t lane = 0; lane < lanes_.size(); ++lane) {
        lanes_[lane].segments.seek(window);
        step(lane);
    }
    for (; next_team_ < teams_.size(); ++next_team_) {
        const auto [region, forker] = teams_[next_team_];
        if (region->begin >= window.end)
            break;
        if (region->end <= window.begin)
            continue;
        advance_to(region->begin, nullptr);
        TeamVisit team = {region, forker, 0, {}};
        gather_team(team);
        advance_to(std::min(region->end, window.end), &team.times);
        visit(team);
        if (region->end > window.end)
            break;
    }
    advance_to(window.end, nullptr);
}

} // namespace tlog
