// A hash table for the hot paths, where std::unordered_map's allocations would double the time.
#pragma once

#include "analysis/base/column.h"

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace tlog
{

constexpr std::uint64_t hash_of(std::uint64_t key)
{
    return (key ^ (key >> 29)) * 0x9e3779b97f4a7c15U;
}

constexpr std::uint64_t pair_key(std::uint32_t high, std::uint32_t low)
{
    return std::uint64_t{high} << 32 | low;
}

// Linear probing. A key needs hash_of(), whose high bits are used. Inserting moves values.
template <class Key, class Value>
class FlatMap
{
public:
    const Value *find(const Key &key) const
    {
        const Slot &slot = slots_[probe(key)];
        return slot.used ? &slot.value : nullptr;
    }

    Value *find(const Key &key) { return const_cast<Value *>(std::as_const(*this).find(key)); }

    Value get(const Key &key, Value absent) const
    {
        const Value *value = find(key);
        return value ? *value : absent;
    }

    // The value of `key`, which starts as `initial`. The search is inline, since a key that goes
    // through memory stalls the loads of its hash.
    [[gnu::flatten, gnu::always_inline]] Value &at(const Key &key, const Value &initial = {})
    {
        Slot &slot = slots_[probe(key)];
        if (slot.used) [[likely]]
            return slot.value;
        return insert(key, initial);
    }

    // Removes `key`, and returns its value.
    Value take(const Key &key, Value absent)
    {
        std::size_t hole = probe(key);
        if (!slots_[hole].used)
            return absent;
        Value value = std::move(slots_[hole].value);
        for (std::size_t next = (hole + 1) & mask_; slots_[next].used; next = (next + 1) & mask_) {
            if (((next - home(slots_[next].key)) & mask_) >= ((next - hole) & mask_)) {
                slots_[hole] = std::move(slots_[next]);
                hole = next;
            }
        }
        slots_[hole].used = false;
        --size_;
        return value;
    }

    template <class Visit>
    void for_each(Visit visit) const
    {
        for (const Slot &slot : slots_)
            if (slot.used)
                visit(slot.key, slot.value);
    }

    std::size_t size() const { return size_; }

private:
    [[gnu::noinline]] Value &insert(Key key, const Value &value)
    {
        if (++size_ * 2 > slots_.size())
            grow();
        return (slots_[probe(key)] = {key, value, true}).value;
    }

    struct Slot {
        Key key{};
        Value value{};
        bool used = false;
    };

    // Keys such as tags may be as many as the events.
    using Slots =
        std::conditional_t<std::is_trivially_copyable_v<Key> && std::is_trivially_copyable_v<Value>,
                           Column<Slot>, std::vector<Slot>>;

    std::size_t home(const Key &key) const { return hash_of(key) >> shift_; }

    std::size_t probe(const Key &key) const
    {
        std::size_t index = home(key);
        while (slots_[index].used && !(slots_[index].key == key))
            index = (index + 1) & mask_;
        return index;
    }

    void grow()
    {
        Slots old = std::exchange(slots_, Slots(slots_.size() * 2));
        mask_ = slots_.size() - 1;
        --shift_;
        for (Slot &slot : old)
            if (slot.used)
                slots_[probe(slot.key)] = std::move(slot);
    }

    Slots slots_ = Slots(8);
    std::size_t size_ = 0;
    std::size_t mask_ = 7;
    unsigned shift_ = 61;
};

} // namespace tlog
