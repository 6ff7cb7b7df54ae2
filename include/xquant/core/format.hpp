// A format says what a code is.
#pragma once

#include <concepts>
#include <cstdint>
#include <type_traits>

#include "xquant/core/code_table.hpp"
#include "xquant/core/config.hpp"
#include "xquant/core/float_layout.hpp"
#include "xquant/core/params.hpp"

namespace xq {

template <class F>
concept format = requires {
    { F::bits } -> std::convertible_to<int>;
    { F::q_min } -> std::convertible_to<std::int32_t>;
    { F::q_max } -> std::convertible_to<std::int32_t>;
};

// What a code stands for at a scale of 1: itself, itself over 64, a small float, or an entry of a table.
enum class format_kind : std::uint8_t { integer, mx_int8, small_float, code_book };

namespace detail {

template <class F>
inline constexpr format_kind format_kind_of = format_kind::integer;
template <class F>
    requires std::is_same_v<decltype(F::kind), const format_kind>
inline constexpr format_kind format_kind_of<F> = F::kind;

// Codes are stored in two's complement if any is negative, and unsigned otherwise.
XQUANT_INLINE constexpr bool codes_fit(int bits, std::int32_t q_min, std::int32_t q_max) noexcept {
    if (bits < 1 || bits > 16 || q_min >= q_max) return false;
    const std::int32_t count = std::int32_t{1} << bits;
    return q_min < 0 ? -count / 2 <= q_min && q_max < count / 2 : q_max < count;
}

template <int Bits, bool Signed>
using code_type_for = std::conditional_t<(Bits <= 8), std::conditional_t<Signed, std::int8_t, std::uint8_t>,
                                         std::conditional_t<Signed, std::int16_t, std::uint16_t>>;

// A format, and a rounding rule's seed, as data: one loop then serves every format of a kind.
struct coding {
    code_range codes;
    int bits = 8;
    format_kind kind = format_kind::integer;
    float_layout floats{};
    const float* book = nullptr;
    const float* book_tree = nullptr;
    std::uint64_t seed = 0;
};

// `table` must outlive the result.
template <class Table>
XQUANT_INLINE constexpr coding with_book(coding plain, const Table& table) noexcept {
    plain.codes.reach = table.reach();
    plain.book = table.values().data();
    plain.book_tree = tree_of(table);
    return plain;
}

XQUANT_INLINE constexpr coding with_floats(coding plain, const float_layout& layout) noexcept {
    const minifloat magnitudes{layout};
    plain.codes.reach = magnitudes.decode(magnitudes.largest_code);
    plain.floats = layout;
    return plain;
}

inline constexpr float mx_int8_unit = 0x1p-6F;

XQUANT_INLINE constexpr coding plain_coding(format_kind kind, int bits, code_range codes, std::uint64_t seed) noexcept {
    if (kind == format_kind::mx_int8) codes.reach *= mx_int8_unit;
    return {.codes = codes, .bits = bits, .kind = kind, .seed = seed};
}

}  // namespace detail
}  // namespace xq
