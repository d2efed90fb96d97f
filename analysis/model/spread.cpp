#include "analysis/model/spread.h"

namespace tlog
{

// Rounds up, so that process 0 owns rank 0 however many processes there are.
IdRange<RankId> ranks_of_process(const Trace &trace, std::size_t process)
{
    const std::size_t count = trace.processes->count(), ranks = trace.ranks.size();
    return {(process * ranks + count - 1) / count, ((process + 1) * ranks + count - 1) / count};
}

std::size_t owner_of(const Trace &trace, RankId rank)
{
    return static_cast<std::size_t>(rank) * trace.processes->count() / trace.ranks.size();
}

IdRange<RankId> own_ranks(const Trace &trace)
{
    return ranks_of_process(trace, trace.processes->index());
}

IdRange<ThreadId> threads_of(const Trace &trace, IdRange<RankId> ranks)
{
    const auto first_of = [&](RankId rank) {
        return rank < std::ssize(trace.ranks) ? trace.ranks[rank].first_thread
                                              : ThreadId(trace.threads.size());
    };
    return {first_of(ranks.begin), first_of(ranks.end)};
}

IdRange<ThreadId> threads_of(const Trace &trace, RankId rank)
{
    const Rank &owner = trace.ranks[rank];
    return {owner.first_thread, owner.first_thread + owner.thread_count};
}

IdRange<ThreadId> own_threads(const Trace &trace)
{
    return threads_of(trace, own_ranks(trace));
}

void for_own_ranks(const Trace &trace, const std::function<void(RankId, std::size_t)> &job)
{
    const IdRange<RankId> own = own_ranks(trace);
    parallel_for(own.size(),
                 [&](std::size_t index, std::size_t worker) { job(own.begin + index, worker); });
}

void for_own_threads(const Trace &trace, const std::function<void(ThreadId, std::size_t)> &job)
{
    const IdRange<ThreadId> own = own_threads(trace);
    parallel_for(own.size(),
                 [&](std::size_t index, std::size_t worker) { job(own.begin + index, worker); });
}

RankProgress::RankProgress(const Trace &trace, const Progress &progress, const char *stage)
    : progress_(progress), stage_(stage), ranks_(static_cast<double>(own_ranks(trace).size()))
{
}

void RankProgress::add_rank()
{
    const std::lock_guard lock(mutex_);
    if (progress_ && !progress_(stage_, ++done_ / ranks_))
        throw Cancelled();
}

} // namespace tlog
