#include "viewer/model/worker.h"

#include "analysis/base/progress.h"

#include <utility>

namespace tlog::view
{

Worker::~Worker()
{
    cancel();
    {
        const std::lock_guard lock(mutex_);
        closing_ = true;
    }
    wake_.notify_one();
    if (thread_.joinable())
        thread_.join();
}

void Worker::cancel()
{
    const std::lock_guard lock(mutex_);
    if (latest_)
        *latest_ = true;
    waiting_ = nullptr;
    busy_ = false;
}

void Worker::start(Job job)
{
    cancel();
    {
        const std::lock_guard lock(mutex_);
        latest_ = std::make_shared<Stale>(false);
        waiting_ = std::move(job);
    }
    busy_ = true;
    if (!thread_.joinable())
        thread_ = std::thread([this] { serve(); });
    wake_.notify_one();
}

void Worker::serve()
{
    for (;;) {
        std::unique_lock lock(mutex_);
        wake_.wait(lock, [this] { return closing_ || waiting_; });
        if (closing_)
            return;
        const Job job = std::exchange(waiting_, nullptr);
        const std::shared_ptr<Stale> stale = latest_;
        lock.unlock();

        Delivery delivery;
        try {
            delivery = job(*stale);
        } catch (const Cancelled &) {
            continue;
        }
        const auto deliver = [this, stale, delivery] {
            if (*stale)
                return;
            busy_ = false;
            delivery();
        };
        QMetaObject::invokeMethod(&receiver_, deliver, Qt::QueuedConnection);
    }
}

} // namespace tlog::view
