#include "viewer/window/follower.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <ctime>
#include <utility>

namespace tlog::view
{
namespace
{

using namespace std::chrono_literals;

constexpr double share_of_a_core = 0.05;
constexpr std::chrono::milliseconds shortest_pause = 1s;
constexpr int niceness = 10;

double cpu_time_s()
{
    return static_cast<double>(std::clock()) / CLOCKS_PER_SEC;
}

} // namespace

Follower::Follower(Test is_at_rest) : is_at_rest_(std::move(is_at_rest))
{
    timer_.setSingleShot(true);
    timer_.callOnTimeout([this] { std::exchange(next_, nullptr)(); });
}

std::chrono::milliseconds Follower::pause_after(double cpu_s)
{
    return std::max(shortest_pause,
                    std::chrono::milliseconds(std::llround(1e3 * cpu_s / share_of_a_core)));
}

void Follower::begin_round()
{
    round_began_s_ = cpu_time_s();
}

void Follower::when(std::chrono::milliseconds delay, Test condition, std::function<void()> step)
{
    next_ = [this, condition = std::move(condition), step = std::move(step)] {
        if (condition())
            step();
        else
            when(500ms, condition, step);
    };
    timer_.start(delay);
}

void Follower::schedule(Read read, Test is_due)
{
    stop();
    const auto job = [this, read = std::move(read)](const Worker::Stale &stale) {
        // On Linux this holds for one thread, and for those that it starts.
        setpriority(PRIO_PROCESS, static_cast<id_t>(gettid()), niceness);
        return [this, show = read([&stale](const char *, double) { return !stale; })] {
            when(0ms, is_at_rest_, show);
        };
    };
    // The round ends when its result is painted, and the panels have measured it.
    when(100ms, is_at_rest_, [this, job, is_due = std::move(is_due)] {
        const std::chrono::milliseconds pause = pause_after(cpu_time_s() - round_began_s_);
        when(pause, is_due, [this, job] {
            begin_round();
            worker_.start(job);
        });
        if (on_pause)
            on_pause(pause);
    });
}

void Follower::stop()
{
    timer_.stop();
    next_ = nullptr;
    worker_.cancel();
}

} // namespace tlog::view
