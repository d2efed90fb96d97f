// What serial.h needs of a Store; see store.h.
#pragma once

#include <cstddef>
#include <cstdint>

namespace tlog
{

class Store;

struct StorePlace {
    std::uint32_t segment = 0;
    std::uint32_t part = 0;   // of the segment: each process writes one
    std::uint64_t offset = 0; // from that part's start
};

// Bytes that are not in the store yet go there at its next commit, and must last until then.
StorePlace place_in(Store &store, const void *data, std::size_t size);
// Throws std::runtime_error if the store has no such bytes.
void *find_in(Store &store, StorePlace place, std::size_t size);

} // namespace tlog
