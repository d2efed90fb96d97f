// Background work of which only the latest request matters.
#pragma once

#include <QObject>

#include <atomic>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>

namespace tlog::view
{

class Worker
{
public:
    using Stale = std::atomic<bool>;
    using Delivery = std::function<void()>;
    // Runs in the background. What it returns runs in the window's thread, unless it is stale.
    // It must catch all but Cancelled.
    using Job = std::function<Delivery(const Stale &)>;

    Worker() = default;
    Worker(const Worker &) = delete;
    Worker &operator=(const Worker &) = delete;
    ~Worker();

    // Makes the previous job stale.
    void start(Job job);
    void cancel();
    [[nodiscard]] bool busy() const { return busy_; }

private:
    void serve();

    QObject receiver_;
    bool busy_ = false;
    std::mutex mutex_;
    std::condition_variable wake_;
    Job waiting_;
    std::shared_ptr<Stale> latest_;
    bool closing_ = false;
    std::thread thread_;
};

} // namespace tlog::view
