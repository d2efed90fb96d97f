// A table by OTF2's references. Writers number them from 0, so most are indexes into a vector.
#pragma once

#include "analysis/base/flat_map.h"

#include <optional>

namespace tlog
{

template <class Value>
class RefMap
{
public:
    const Value *find(std::uint32_t ref) const
    {
        if (ref >= low_.size())
            return ref < first_high ? nullptr : find_high(ref);
        return low_[ref] ? &*low_[ref] : nullptr;
    }

    Value get(std::uint32_t ref, Value absent) const
    {
        const Value *value = find(ref);
        return value ? *value : absent;
    }

    void set(std::uint32_t ref, const Value &value)
    {
        if (ref >= first_high) {
            high_.at(ref) = value;
            return;
        }
        if (ref >= low_.size())
            low_.resize(ref + 1);
        low_[ref] = value;
    }

private:
    static constexpr std::uint32_t first_high = 1 << 18;

    [[gnu::noinline]] const Value *find_high(std::uint32_t ref) const { return high_.find(ref); }

    std::vector<std::optional<Value>> low_;
    FlatMap<std::uint64_t, Value> high_;
};

} // namespace tlog
