#include "analysis/read/scorep_bytes.h"

#include <algorithm>

namespace tlog
{
namespace
{

// With MPI_IN_PLACE the rank itself is not counted, which shows only in the division's remainder.
std::uint64_t one_of(std::uint64_t bytes, std::uint64_t members)
{
    for (const std::uint64_t element : {4, 1})
        for (const std::uint64_t count : {members, members - 1})
            if (count > 0 && bytes % (count * element) == 0)
                return bytes / count;
    return bytes / members;
}

} // namespace

void count_buffers_once(const Trace &trace, RankId rank, Record &record)
{
    if (record.comm == none)
        return;
    const Communicator &comm = trace.communicators[record.comm];
    const std::uint64_t members = comm.members.size();
    if (members < 2 || comm.first_group != 0)
        return;
    std::uint64_t &sent = record.bytes, &received = record.received;
    switch (record.collective) {
    case CollectiveKind::broadcast:
        if (record.peer == rank) {
            sent = one_of(sent, members);
            received = 0;
        }
        break;
    case CollectiveKind::reduce:
    case CollectiveKind::reduce_scatter:
    case CollectiveKind::reduce_scatter_block:
        received = one_of(received, members);
        break;
    case CollectiveKind::allreduce:
        sent = received = one_of(sent, members);
        break;
    case CollectiveKind::allgather:
    case CollectiveKind::allgatherv:
        sent = one_of(sent, members);
        break;
    // It sends to the members above it, receives from those below, and in a scan does both itself.
    case CollectiveKind::scan:
        sent = received = (sent + received) / (members + 1);
        break;
    case CollectiveKind::exscan:
        sent = (sent + received) / (members - 1);
        received = std::min(received, sent);
        break;
    default:
        break;
    }
}

} // namespace tlog
