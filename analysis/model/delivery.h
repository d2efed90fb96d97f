// Sends records in bulk to the processes that need them.
#pragma once

#include "analysis/base/column.h"
#include "analysis/model/spread.h"

namespace tlog
{

// A list for each worker, so that none needs a lock.
template <class Record>
struct Records {
    struct alignas(64) List : Column<Record> {
    };
    std::vector<List> lists = std::vector<List>(worker_count());

    Column<Record> &of(std::size_t worker) { return lists[worker]; }

    // Leaves the lists empty.
    Column<Record> joined()
    {
        Column<Record> all = std::move(lists.front());
        for (Column<Record> &list : lists) {
            all.insert(all.end(), list.begin(), list.end());
            list = {};
        }
        return all;
    }
};

// Sorts by key, and merges equal keys. merge(sum, part) gets those of one key in any order.
template <class Record, class KeyOf, class Merge>
void sort_and_merge(Column<Record> &records, KeyOf key_of, Merge merge)
{
    std::ranges::sort(records, {}, key_of);
    std::size_t kept = 0;
    for (const Record &record : records) {
        if (kept > 0 && std::invoke(key_of, records[kept - 1]) == std::invoke(key_of, record))
            merge(records[kept - 1], record);
        else
            records[kept++] = record;
    }
    records.resize(kept);
}

// One round of deliver(): sends and empties the buffers, which are by process. Returns whether
// any process has more.
bool exchange(Processes &processes, std::vector<std::string> &buffers, bool has_more,
              const std::function<void(const std::string &)> &receive);

// Collective. Records for which process_of(record) is another process leave their lists, and
// those that arrive make up a further list. The records of one list stay in order.
template <class Record, class ProcessOf>
void deliver(const Trace &trace, Records<Record> &records, ProcessOf process_of)
{
    constexpr std::size_t round_bytes = 4 << 20;
    Processes &processes = *trace.processes;
    if (processes.is_alone())
        return;
    Column<Record> arrived;
    const auto receive = [&](const std::string &bytes) {
        const std::size_t known = arrived.size();
        arrived.resize(known + bytes.size() / sizeof(Record));
        std::memcpy(static_cast<void *>(&arrived[known]), bytes.data(), bytes.size());
    };
    const std::size_t own = processes.index();
    std::vector<std::string> buffers(processes.count());
    std::size_t buffered = 0;
    for (Column<Record> &list : records.lists) {
        std::size_t kept = 0;
        for (const Record &record : list) {
            const std::size_t process = process_of(record);
            if (process == own) {
                list[kept++] = record;
                continue;
            }
            buffers[process].append(reinterpret_cast<const char *>(&record), sizeof record);
            if (++buffered % (round_bytes / sizeof record) == 0)
                exchange(processes, buffers, true, receive);
        }
        list.resize(kept);
        list.shrink_to_fit();
    }
    while (exchange(processes, buffers, false, receive))
        ;
    records.lists.push_back({std::move(arrived)});
}

} // namespace tlog
