// Reads a running job again and again, at a pace that leaves the cores to the job.
#pragma once

#include "analysis/base/progress.h"
#include "viewer/model/worker.h"

#include <QTimer>

#include <chrono>

namespace tlog::view
{

class Follower
{
public:
    // Runs in the background, and must catch all but Cancelled. What it returns shows the result.
    using Read = std::function<Worker::Delivery(const Progress &)>;
    using Test = std::function<bool()>;

    // A result waits until `is_at_rest`, so that nothing is replaced under the user's hand.
    explicit Follower(Test is_at_rest);

    // The next pause pays for all that the process computes from now on.
    void begin_round();
    // Reads once, after a pause, and then as soon as `is_due`.
    void schedule(Read read, Test is_due);
    void stop();

    // What a round that has used this much processor time is followed by.
    [[nodiscard]] static std::chrono::milliseconds pause_after(double cpu_s);
    // Called when a pause begins.
    std::function<void(std::chrono::milliseconds)> on_pause;

private:
    void when(std::chrono::milliseconds delay, Test condition, std::function<void()> step);

    Test is_at_rest_;
    double round_began_s_ = 0;
    std::function<void()> next_;
    QTimer timer_;
    Worker worker_;
};

} // namespace tlog::view
