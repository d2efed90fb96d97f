// Turns values into bytes and back, for the same build of tlog on the same kind of machine.
//
// It takes what can be copied as bytes, strings, vectors, arrays, maps, pairs, optionals, and plain
// structs of those. A shared pointer to a constant that has a default constructor is followed, and
// stays shared; any other is left out. Any other class lists its members:
//
//     template <class Archive>
//     void serialize(Archive &archive) { archive(first_, second_); }
#pragma once

#include "analysis/base/fields.h"
#include "analysis/base/store_place.h"

#include <cstdint>
#include <cstring>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>

namespace tlog
{

template <bool is_reader>
class Archive
{
public:
    static constexpr bool reads = is_reader;

    std::conditional_t<reads, std::string_view, std::string> buffer; // what is left, or written
    Store *store = nullptr; // in which columns lie; without one, their items are packed too
    std::map<const void *, std::uint64_t> numbers{};               // of the shared values written
    std::map<std::uint64_t, std::shared_ptr<const void>> shared{}; // and of those read

    void bytes(void *data, std::size_t size)
    {
        if (size == 0)
            return;
        if constexpr (reads) {
            expect(size);
            std::memcpy(data, buffer.data(), size);
            buffer.remove_prefix(size);
        } else {
            buffer.append(static_cast<const char *>(data), size);
        }
    }

    // Writes where in the store the data lies, or reads that and returns the address.
    void *stored(void *data, std::size_t size)
    {
        StorePlace place = reads ? StorePlace() : place_in(*store, data, size);
        bytes(&place, sizeof place);
        return reads ? find_in(*store, place, size) : data;
    }

    // Writes `size`, or reads one. It is that of a list, whose items take at least a byte each.
    std::size_t length(std::uint64_t size)
    {
        bytes(&size, sizeof size);
        expect(size);
        return size;
    }

    template <class... Values>
    void operator()(Values &...values)
    {
        (one(const_cast<std::remove_const_t<Values> &>(values)), ...);
    }

private:
    void expect(std::uint64_t size) const
    {
        if (reads && size > buffer.size())
            throw std::runtime_error("serialised data ends too soon");
    }

    template <class T>
    void one(T &value)
    {
        static_assert(!std::is_pointer_v<T>);
        if constexpr (requires { value.serialize(*this); }) {
            value.serialize(*this);
        } else if constexpr (detail::is_optional<T>) {
            // Not as its bytes: its padding would make equal values give different cache keys.
            bool is_there = value.has_value();
            one(is_there);
            if (reads)
                value = is_there ? T(std::in_place) : T();
            if (value)
                one(*value);
        } else if constexpr (std::is_trivially_copyable_v<T>) {
            bytes(&value, sizeof value);
        } else if constexpr (requires { typename T::weak_type; }) {
            pointer(value);
        } else if constexpr (requires { typename T::mapped_type; }) {
            map(value);
        } else if constexpr (requires { value.data() + value.size(); }) {
            list(value);
        } else if constexpr (requires { typename T::second_type; }) {
            (*this)(value.first, value.second);
        } else {
            visit_fields(value, *this);
        }
    }

    template <class T>
    void pointer(std::shared_ptr<T> &value)
    {
        if constexpr (std::is_const_v<T>) {
            if constexpr (std::is_default_constructible_v<T>) {
                const auto [entry, is_new] = numbers.try_emplace(value.get(), numbers.size() + 1);
                std::uint64_t number = value ? entry->second : 0;
                one(number);
                if (reads && number != 0 && !shared.contains(number)) {
                    auto made = std::make_shared<std::remove_const_t<T>>();
                    one(*made);
                    shared[number] = std::move(made);
                }
                if (reads)
                    value = number != 0 ? std::static_pointer_cast<T>(shared[number]) : nullptr;
                else if (value && is_new)
                    (*this)(*value);
            }
        }
    }

    template <class List>
    void list(List &items)
    {
        if constexpr (requires { items.resize(0); })
            if (const std::size_t size = length(items.size()); reads)
                items.resize(size);
        if constexpr (std::is_trivially_copyable_v<typename List::value_type>)
            bytes(items.data(), items.size() * sizeof *items.data());
        else
            for (auto &item : items)
                one(item);
    }

    template <class Map>
    void map(Map &items)
    {
        std::size_t size = length(items.size());
        if constexpr (reads) {
            for (items.clear(); size > 0; --size) {
                typename Map::key_type key{};
                one(key);
                one(items[key]);
            }
        } else {
            for (auto &item : items)
                (*this)(item.first, item.second);
        }
    }
};

template <class T>
std::string pack(const T &value, Store *store = nullptr)
{
    Archive<false> archive{{}, store};
    archive(value);
    return std::move(archive.buffer);
}

// Throws std::runtime_error if the bytes end too soon.
template <class T>
T unpack(std::string_view bytes, Store *store = nullptr)
{
    Archive<true> archive{bytes, store};
    T value{};
    archive(value);
    return value;
}

} // namespace tlog
