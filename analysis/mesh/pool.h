// Numbered items whose numbers are used again, so that memory follows what is in flight.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

namespace tlog::mesh
{

template <class Item>
class Pool
{
public:
    // Moves the other items.
    std::uint32_t add(Item item)
    {
        if (unused_.empty()) {
            items_.push_back(std::move(item));
            return static_cast<std::uint32_t>(items_.size() - 1);
        }
        const std::uint32_t id = unused_.back();
        unused_.pop_back();
        items_[id] = std::move(item);
        return id;
    }

    void remove(std::uint32_t id) { unused_.push_back(id); }
    Item &operator[](std::uint32_t id) { return items_[id]; }

private:
    std::vector<Item> items_;
    std::vector<std::uint32_t> unused_;
};

} // namespace tlog::mesh
