#include "analysis/base/parallel.h"

#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

namespace tlog
{

namespace
{

long &most_workers()
{
    static long most = [] {
        // Each worker may hold a file open, and login nodes are shared.
        long count = 32;
        if (cpu_set_t cores; sched_getaffinity(0, sizeof cores, &cores) == 0)
            count = std::min<long>(count, CPU_COUNT(&cores));
        // A worker's stack and buffers count as data.
        if (rlimit data{}; getrlimit(RLIMIT_DATA, &data) == 0)
            count = std::min(count, static_cast<long>(data.rlim_cur >> 25));
        return count;
    }();
    return most;
}

} // namespace

std::size_t worker_count()
{
    return std::max(most_workers(), 1L);
}

bool has_room_for_passes()
{
    // The further threads' stacks would count against either limit.
    const auto is_limited = [](auto resource) {
        rlimit limit{};
        return getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
    };
    return worker_count() > 1 && !is_limited(RLIMIT_DATA) && !is_limited(RLIMIT_AS);
}

void share_cores_with(int processes_on_host)
{
    most_workers() = std::min(most_workers(), sysconf(_SC_NPROCESSORS_ONLN) / processes_on_host);
}

void parallel_for(std::size_t count, const std::function<void(std::size_t, std::size_t)> &job)
{
    // Neighbouring ranks' data lie together, so of many jobs a worker takes several in a row.
    const std::size_t batch = std::clamp<std::size_t>(count / (64 * worker_count()), 1, 128);
    std::atomic<std::size_t> next = 0;
    std::mutex mutex;
    std::exception_ptr failure;
    const auto work = [&](std::size_t worker) {
        try {
            for (std::size_t first = 0; (first = next.fetch_add(batch)) < count;)
                for (std::size_t index = first; index < std::min(first + batch, count); ++index)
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
