// Visits the fields of a plain struct without a list of them, which could fall out of date.
#pragma once

#include <cstddef>
#include <optional>
#include <utility>

namespace tlog
{
namespace detail
{

template <class T>
inline constexpr bool is_optional = false;
template <class T>
inline constexpr bool is_optional<std::optional<T>> = true;

// Initialises a field of any type. An optional takes it through a constructor of its own.
struct AnyField {
    template <class T>
    requires(!is_optional<T>) operator T() const;
};

template <class Struct, class... Fields>
constexpr std::size_t count_fields()
{
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
    if constexpr (requires { Struct{Fields()..., AnyField()}; })
        return count_fields<Struct, Fields..., AnyField>();
    else
        return sizeof...(Fields);
#pragma GCC diagnostic pop
}

template <std::size_t count>
struct FieldsOf;

#define TLOG_FIELDS(count, ...)                                                                    \
    template <>                                                                                    \
    struct FieldsOf<count> {                                                                       \
        static void visit(auto &value, auto &visitor)                                              \
        {                                                                                          \
            auto &[__VA_ARGS__] = value;                                                           \
            visitor(__VA_ARGS__);                                                                  \
        }                                                                                          \
    };
#define TLOG_TEN(x) x##0, x##1, x##2, x##3, x##4, x##5, x##6, x##7, x##8, x##9
#define TLOG_NEXT_TEN(count, ...)                                                                  \
    TLOG_FIELDS(count, __VA_ARGS__)                                                                \
    TLOG_FIELDS(count + 1, __VA_ARGS__, a)                                                         \
    TLOG_FIELDS(count + 2, __VA_ARGS__, a, b)                                                      \
    TLOG_FIELDS(count + 3, __VA_ARGS__, a, b, c)                                                   \
    TLOG_FIELDS(count + 4, __VA_ARGS__, a, b, c, d)                                                \
    TLOG_FIELDS(count + 5, __VA_ARGS__, a, b, c, d, e)                                             \
    TLOG_FIELDS(count + 6, __VA_ARGS__, a, b, c, d, e, f)                                          \
    TLOG_FIELDS(count + 7, __VA_ARGS__, a, b, c, d, e, f, g)                                       \
    TLOG_FIELDS(count + 8, __VA_ARGS__, a, b, c, d, e, f, g, h)                                    \
    TLOG_FIELDS(count + 9, __VA_ARGS__, a, b, c, d, e, f, g, h, i)
TLOG_NEXT_TEN(1, w)
TLOG_NEXT_TEN(11, w, TLOG_TEN(x))
TLOG_NEXT_TEN(21, w, TLOG_TEN(x), TLOG_TEN(y))
TLOG_NEXT_TEN(31, w, TLOG_TEN(x), TLOG_TEN(y), TLOG_TEN(z))
#undef TLOG_NEXT_TEN
#undef TLOG_TEN
#undef TLOG_FIELDS

} // namespace detail

// Calls visitor(fields...). It compiles only for an aggregate with no base, C array or bit field.
template <class Struct, class Visitor>
void visit_fields(Struct &value, Visitor &visitor)
{
    detail::FieldsOf<detail::count_fields<Struct>()>::visit(value, visitor);
}

} // namespace tlog
