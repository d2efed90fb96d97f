// Spreads independent work over the cores.
#pragma once

#include <cstddef>
#include <functional>

namespace tlog
{

std::size_t worker_count();
// Whether two passes may run at once, each with its workers.
bool has_room_for_passes();
// Leaves this process its part of the host's cores. Call it before any work.
void share_cores_with(int processes_on_host);

// Runs job(index, worker) for each index below `count`, where `worker` is below worker_count().
// The first exception stops further jobs, and is thrown again here.
void parallel_for(std::size_t count, const std::function<void(std::size_t, std::size_t)> &job);

} // namespace tlog
