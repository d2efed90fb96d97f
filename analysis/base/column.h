// A vector for lists that grow with a trace's events. Its memory does not count as private: see
// spill.h. Growing it moves the items, and may throw TraceError on a full disk.
#pragma once

#include "analysis/base/spill.h"

#include <algorithm>
#include <concepts>
#include <cstring>
#include <initializer_list>
#include <iterator>
#include <memory>
#include <stdexcept>
#include <type_traits>
#include <utility>

namespace tlog
{

// always_inline keeps unoptimised builds fast.
template <class Item>
class Column
{
public:
    using value_type = Item;
    using iterator = Item *;
    using const_iterator = const Item *;
    using size_type = std::size_t;

    Column() = default;
    explicit Column(std::size_t size) { resize(size); }
    Column(std::size_t size, const Item &item) { assign(size, item); }
    template <std::input_iterator Iterator>
    Column(Iterator first, Iterator last)
    {
        assign(first, last);
    }
    Column(std::initializer_list<Item> items) : Column(items.begin(), items.end()) {}
    Column(const Column &other) : Column(other.begin(), other.end()) {}
    Column(Column &&other) noexcept { swap(other); }
    Column &operator=(Column other) noexcept
    {
        swap(other);
        return *this;
    }
    ~Column()
    {
        if (data_)
            release(allocation());
    }

    // Items in a Store. They can be changed in place only by the process that put them there.
    static Column borrow(void *items, std::size_t size)
    {
        Column column;
        column.adopt({items, size * sizeof(Item), Home::store});
        column.end_ = column.data_ + size;
        return column;
    }

    [[gnu::always_inline]] std::size_t size() const { return end_ - data_; }
    [[gnu::always_inline]] bool empty() const { return end_ == data_; }
    std::size_t capacity() const { return bytes_ / sizeof(Item); }

    [[gnu::always_inline]] Item &operator[](std::size_t index) { return data_[index]; }
    [[gnu::always_inline]] const Item &operator[](std::size_t index) const { return data_[index]; }
    const Item &at(std::size_t index) const
    {
        if (index >= size())
            throw std::out_of_range("Column::at");
        return data_[index];
    }
    [[gnu::always_inline]] Item *data() { return data_; }
    [[gnu::always_inline]] const Item *data() const { return data_; }
    [[gnu::always_inline]] Item *begin() { return data_; }
    [[gnu::always_inline]] const Item *begin() const { return data_; }
    [[gnu::always_inline]] Item *end() { return end_; }
    [[gnu::always_inline]] const Item *end() const { return end_; }
    auto rbegin() { return std::reverse_iterator(end()); }
    auto rbegin() const { return std::reverse_iterator(end()); }
    auto rend() { return std::reverse_iterator(begin()); }
    auto rend() const { return std::reverse_iterator(begin()); }
    Item &front() { return *data_; }
    const Item &front() const { return *data_; }
    Item &back() { return end_[-1]; }
    const Item &back() const { return end_[-1]; }

    [[gnu::always_inline]] void push_back(Item item)
    {
        if ((size() + 1) * sizeof(Item) > bytes_) [[unlikely]]
            make_room(size() + 1);
        ::new (static_cast<void *>(end_++)) Item(item);
    }
    template <class... Fields>
    Item &emplace_back(Fields &&...fields)
    {
        push_back(Item{std::forward<Fields>(fields)...});
        return back();
    }
    void pop_back() { --end_; }

    // The items must not be this column's own.
    template <std::input_iterator Iterator>
    Item *insert(const Item *position, Iterator first, Iterator last)
    {
        const std::size_t index = position - data_, count = std::distance(first, last);
        if (count == 0)
            return data_ + index;
        make_room(size() + count);
        std::memmove(static_cast<void *>(data_ + index + count), data_ + index,
                     (size() - index) * sizeof(Item));
        end_ += count;
        std::uninitialized_copy(first, last, data_ + index);
        return data_ + index;
    }
    Item *insert(const Item *position, Item item) { return insert(position, &item, &item + 1); }
    Item *erase(const Item *first, const Item *last)
    {
        Item *const gap = data_ + (first - data_);
        if (first != last)
            end_ = std::copy(gap + (last - first), end_, gap);
        return gap;
    }
    Item *erase(const Item *position) { return erase(position, position + 1); }

    void clear()
    {
        end_ = data_;
        if (home_ == Home::store)
            shrink_to_fit();
    }
    void resize(std::size_t size) { resize(size, Item{}); }
    void resize(std::size_t size, Item item)
    {
        make_room(size);
        if (size > this->size())
            std::uninitialized_fill(end_, data_ + size, item);
        end_ = data_ + size;
    }
    void assign(std::size_t size, Item item)
    {
        clear();
        resize(size, item);
    }
    template <std::input_iterator Iterator>
    void assign(Iterator first, Iterator last)
    {
        clear();
        insert(end_, first, last);
    }

    // Reserved room takes disk, so give back what stays unused. In a spill file that copies
    // nothing.
    void reserve(std::size_t capacity)
    {
        if (capacity > this->capacity())
            set_capacity(capacity);
    }
    void shrink_to_fit()
    {
        if (size() < capacity())
            set_capacity(size());
    }

    void swap(Column &other) noexcept
    {
        const Allocation own = allocation();
        adopt(other.allocation());
        other.adopt(own);
        std::swap(end_, other.end_);
    }

    friend bool operator==(const Column &a, const Column &b) requires std::equality_comparable<Item>
    {
        return std::equal(a.begin(), a.end(), b.begin(), b.end());
    }

    // See serial.h. With a store, only the items' place in it is packed.
    template <class Archive>
    void serialize(Archive &archive)
    {
        std::uint64_t count = size();
        archive(count);
        if constexpr (Archive::reads)
            *this = {};
        if (count == 0)
            return;
        if (archive.store) {
            void *const items = archive.stored(data_, count * sizeof(Item));
            if constexpr (Archive::reads)
                *this = borrow(items, count);
        } else {
            if constexpr (Archive::reads) {
                set_capacity(count);
                end_ = data_ + count;
            }
            archive.bytes(data_, count * sizeof(Item));
        }
    }

private:
    Allocation allocation() const { return {data_, bytes_, home_}; }

    void adopt(const Allocation &allocation)
    {
        data_ = static_cast<Item *>(allocation.data);
        bytes_ = allocation.bytes;
        home_ = allocation.home;
    }

    void set_capacity(std::size_t capacity)
    {
        static_assert(std::is_trivially_copy_constructible_v<Item> &&
                      std::is_trivially_destructible_v<Item>);
        if (capacity >= (std::uint64_t{1} << 55) / sizeof(Item))
            throw std::bad_alloc();
        const std::size_t count = size();
        adopt(reallocate(allocation(), count * sizeof(Item), capacity * sizeof(Item)));
        end_ = data_ + count;
    }

    [[gnu::noinline]] void make_room(std::size_t needed)
    {
        if (needed > capacity())
            set_capacity(std::max({needed, 2 * size(), std::size_t{4}}));
    }

    Item *data_ = nullptr;
    Item *end_ = nullptr;
    std::uint64_t bytes_ : 56 = 0;
    Home home_ : 8 = Home::heap;
};

// A column that lasts for one pass.
template <class Item>
using Scratch = Column<Item>;

template <class Item, class Predicate>
std::size_t erase_if(Column<Item> &column, Predicate predicate)
{
    const std::size_t before = column.size();
    column.erase(std::remove_if(column.begin(), column.end(), predicate), column.end());
    return before - column.size();
}

} // namespace tlog
