#include "analysis/model/shards.h"

#include "analysis/base/cache.h"
#include "analysis/base/store.h"
#include "analysis/base/temporary_folder.h"
#include "analysis/model/spread.h"

namespace tlog
{

Store &shared_store(const Trace &trace)
{
    Shards &shards = *trace.shards;
    if (shards.shared)
        return *shards.shared;
    std::shared_ptr<void> keeper;
    std::string folder;
    if (trace.processes->index() == 0) {
        shards.entry = CacheEntry::make();
        if (shards.entry && shards.entry->make_room(shards.expected_bytes)) {
            folder = shards.entry->path();
            keeper = shards.entry;
        } else {
            shards.entry.reset();
            auto temporary = std::make_shared<TemporaryFolder>(spill_folder());
            folder = temporary->path();
            keeper = std::move(temporary);
        }
    }
    shards.shared = std::make_shared<Store>(trace.processes->broadcast(folder), std::move(keeper),
                                            *trace.processes);
    if (auto *job = dynamic_cast<StoreKeeper *>(trace.processes.get()))
        job->stores.push_back(shards.shared);
    return *shards.shared;
}

void share_shards(Trace &trace)
{
    if (trace.processes->is_alone())
        return;
    Store &store = shared_store(trace);
    const auto visit_ranks = [&](IdRange<RankId> ranks, auto &archive) {
        for (RankId rank = ranks.begin; rank < ranks.end; ++rank)
            archive(trace.ranks[rank]);
        const IdRange<ThreadId> threads = threads_of(trace, ranks);
        for (ThreadId thread = threads.begin; thread < threads.end; ++thread)
            archive(trace.threads[thread]);
    };
    std::string own = store.take_in([&](Store *into) {
        Archive<false> writer{{}, into};
        visit_ranks(own_ranks(trace), writer);
        return std::move(writer.buffer);
    });
    store.commit(*trace.processes);
    const std::string all = trace.processes->all_gather(std::move(own));
    // This moves the process's own columns into the store too.
    Archive<true> reader{all, &store};
    for (std::size_t process = 0; process < trace.processes->count(); ++process)
        visit_ranks(ranks_of_process(trace, process), reader);
}

void *concatenate_bytes(const Trace &trace, const void *own, std::size_t &size)
{
    return shared_store(trace).concatenate(*trace.processes, own, size);
}

} // namespace tlog
