#include "analysis/base/parallel.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

namespace tlog
{

std::size_t worker_count()
{
    // Each worker may hold a file open, and login nodes are shared.
    constexpr int most = 32;
    static const int count = [] {
        cpu_set_t cores;
        return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : most;
    }();
    return static_cast<std::size_t>(std::clamp(count, 1, most));
}

void parallel_for(std::size_t count, const std::function<void(std::size_t, std::size_t)> &job)
{
    std::atomic<std::size_t> next = 0;
    std::mutex mutex;
    std::exception_ptr failure;
    const auto work = [&](std::size_t worker) {
        try {
            for (std::size_t index = next++; index < count; index = next++)
                job(index, worker);
        } catch (...) {
            next = count;
            const std::lock_guard lock(mutex);
            if (!failure)
                failure = std::current_exception();
        }
    };

    std::vector<std::thread> helpers;
    helpers.reserve(worker_count());
    try {
        for (std::size_t worker = 1; worker < std::min(count, worker_count()); ++worker)
            helpers.emplace_back(work, worker);
    } catch (const std::system_error &) { // NOLINT(bugprone-empty-catch): fewer workers will do
    }
    work(0);
    for (std::thread &helper : helpers)
        helper.join();
    if (failure)
        std::rethrow_exception(failure);
}

} // namespace tlog
