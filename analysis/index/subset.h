// Some of the items of a long list, at two bits an item. Any range of it is counted at once.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <span>

namespace tlog::index
{

// Of 64 items: which are members, and how many members came before.
struct SubsetBlock {
    std::uint64_t members = 0;
    std::uint32_t before = 0;
};

inline std::size_t blocks_for(std::size_t items)
{
    return items / 64 + 1;
}

inline void add_member(std::span<SubsetBlock> blocks, std::size_t id)
{
    blocks[id / 64].members |= std::uint64_t{1} << id % 64;
}

// Once all are added.
inline void count_members(std::span<SubsetBlock> blocks)
{
    for (std::size_t at = 1; at < blocks.size(); ++at)
        blocks[at].before = blocks[at - 1].before + std::popcount(blocks[at - 1].members);
}

class Subset
{
public:
    explicit Subset(std::span<const SubsetBlock> blocks) : blocks_(blocks) {}

    [[nodiscard]] bool has(std::size_t id) const
    {
        return (blocks_[id / 64].members >> id % 64 & 1) != 0;
    }
    [[nodiscard]] std::uint32_t count() const
    {
        return blocks_.back().before + std::popcount(blocks_.back().members);
    }
    // `id` may be the length of the list.
    [[nodiscard]] std::uint32_t count_before(std::size_t id) const
    {
        const SubsetBlock &block = blocks_[id / 64];
        return block.before + std::popcount(block.members & ((std::uint64_t{1} << id % 64) - 1));
    }
    // The member that has `ordinal` others before it. It is found at once if it is `near` an id.
    [[nodiscard]] std::uint32_t nth(std::uint32_t ordinal, std::size_t near = 0) const
    {
        auto block = blocks_.begin() + static_cast<std::ptrdiff_t>(near / 64);
        if (ordinal < block->before || ordinal >= block->before + std::popcount(block->members))
            block = std::ranges::upper_bound(blocks_, ordinal, {}, &SubsetBlock::before) - 1;
        std::uint64_t members = block->members;
        for (std::uint32_t skipped = block->before; skipped < ordinal; ++skipped)
            members &= members - 1;
        return static_cast<std::uint32_t>((block - blocks_.begin()) * 64 +
                                          std::countr_zero(members));
    }

private:
    std::span<const SubsetBlock> blocks_;
};

} // namespace tlog::index
