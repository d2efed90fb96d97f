#include "analysis/base/digest.h"

#include <fmt/core.h>
#include <xxhash.h>

namespace tlog
{

std::string Digest::hex() const
{
    return fmt::format("{:016x}{:016x}", high, low);
}

Digest digest_of(std::string_view bytes, std::uint64_t seed)
{
    const XXH128_hash_t hash = XXH3_128bits_withSeed(bytes.data(), bytes.size(), seed);
    return {hash.low64, hash.high64};
}

} // namespace tlog
