// Checksums that tell whether data has changed. They are no defence against forgery.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace tlog
{

// The digests of a large file's blocks, each with its number as the seed, add up in any order.
struct Digest {
    std::uint64_t low = 0;
    std::uint64_t high = 0;

    Digest &operator+=(const Digest &other)
    {
        low += other.low;
        high += other.high;
        return *this;
    }
    bool operator==(const Digest &) const = default;
    std::string hex() const;
};

Digest digest_of(std::string_view bytes, std::uint64_t seed = 0);

} // namespace tlog
