// Indexes that know what they count. They cost what their integer costs, and convert to and from
// integers freely, but mixing two kinds does not compile.
#pragma once

#include "analysis/base/column.h"

#include <fmt/core.h>

#include <concepts>
#include <cstdint>
#include <limits>
#include <string_view>
#include <vector>

namespace tlog
{

// No item, for unsigned ids and plain indexes.
struct None {
    [[gnu::always_inline]] constexpr operator std::uint32_t() const
    {
        return std::numeric_limits<std::uint32_t>::max();
    }
};
inline constexpr None none;

// always_inline keeps unoptimised builds as fast as they are with plain integers.
template <class Tag, class Integer = std::uint32_t>
class Id
{
public:
    Id() = default;
    template <std::integral Number>
    [[gnu::always_inline]] constexpr Id(Number number) : value_(static_cast<Integer>(number))
    {
    }
    [[gnu::always_inline]] constexpr Id(None no) requires std::unsigned_integral<Integer>
        : value_(no)
    {
    }

    [[gnu::always_inline]] constexpr operator Integer() const { return value_; }

    constexpr Id &operator++() { return *this = value_ + 1; }
    constexpr Id &operator--() { return *this = value_ - 1; }
    constexpr Id operator++(int) { return value_++; }
    constexpr Id operator--(int) { return value_--; }
    constexpr Id &operator+=(Integer step) { return *this = value_ + step; }
    constexpr Id &operator-=(Integer step) { return *this = value_ - step; }

private:
    Integer value_;
};

template <class T>
inline constexpr bool is_id = false;
template <class Tag, class Integer>
inline constexpr bool is_id<Id<Tag, Integer>> = true;

template <class A, class B>
concept OtherId = is_id<A> && is_id<B> && !std::same_as<A, B>;

template <class A, OtherId<A> B>
bool operator==(A, B) = delete;
template <class A, OtherId<A> B>
bool operator<=>(A, B) = delete;

// A vector that takes no other kind of id than its own.
template <class Index, class Item>
struct IdVector : std::vector<Item> {
    using std::vector<Item>::vector;
    using std::vector<Item>::operator=;
    using std::vector<Item>::operator[];

    IdVector() = default;
    void operator[](OtherId<Index> auto) = delete;
    void operator[](OtherId<Index> auto) const = delete;
};

// Likewise.
template <class Index, class Item>
struct IdColumn : Column<Item> {
    using Column<Item>::Column;
    using Column<Item>::operator[];

    IdColumn() = default;
    void operator[](OtherId<Index> auto) = delete;
    void operator[](OtherId<Index> auto) const = delete;
};

} // namespace tlog

template <class Tag, class Integer>
struct std::hash<tlog::Id<Tag, Integer>> : std::hash<Integer> {
};

template <class Tag, class Integer>
struct fmt::formatter<tlog::Id<Tag, Integer>> {
    constexpr auto parse(format_parse_context &context) { return context.begin(); }
    auto format(Integer id, format_context &context) const
    {
        return fmt::format_to(context.out(), "{}", id);
    }
};
