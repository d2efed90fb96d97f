// Lets the processes of `tlog report --mpi` read each other's columns, through mapped files. A
// shard is one process's part. All of this is collective, and does nothing in a process that is
// alone.
#pragma once

#include "analysis/model/trace.h"

#include <mutex>

namespace tlog
{

class CacheEntry;
class Store;

// The files in which a trace's columns, and those of its figures, lie.
struct Shards {
    std::string key;                   // of its content and names; empty if the cache is not used
    std::uint64_t expected_bytes = 0;  // of all columns
    std::shared_ptr<Store> shared;     // to which the processes write; made at its first use
    std::shared_ptr<CacheEntry> entry; // on process 0, if that store lies in the cache

    std::mutex mutex;
    bool lacks_room = false;                    // in the cache, and the user has been told
    std::vector<std::shared_ptr<Store>> cached; // finished; the columns there cannot be changed
};

// Gives each process the others' Rank and Thread structs as they are now. Afterwards a process may
// read all columns, and change or replace those of its own ranks; others see that after the next
// call. Pointers into columns do not survive it.
void share_shards(Trace &trace);

Store &shared_store(const Trace &trace);
// Returns where the whole lies, and makes `size` its size.
void *concatenate_bytes(const Trace &trace, const void *own, std::size_t &size);

// The items of all processes, in their order. The result must not be changed, or outlive the trace.
template <class Item>
Column<Item> concatenate(const Trace &trace, Scratch<Item> own)
{
    if (trace.processes->is_alone())
        return own;
    std::size_t size = own.size() * sizeof(Item);
    void *const all = concatenate_bytes(trace, own.data(), size);
    return Column<Item>::borrow(all, size / sizeof(Item));
}

} // namespace tlog
