// What a graph's tensors hold.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string_view>
#include <type_traits>

#include "xquant/formats/bf16.hpp"
#include "xquant/formats/f16.hpp"

namespace xq {

// Numbered as in ONNX. Types of fewer than 8 bits are packed, lowest bits first.
enum class element_type : std::uint8_t {
    undefined,
    float32,
    uint8,
    int8,
    uint16,
    int16,
    int32,
    int64,
    string,
    boolean,
    float16,
    float64,
    uint32,
    uint64,
    complex64,
    complex128,
    bfloat16,
    float8_e4m3fn,
    float8_e4m3fnuz,
    float8_e5m2,
    float8_e5m2fnuz,
    uint4,
    int4,
    float4_e2m1,
    float8_e8m0,
    uint2,
    int2,
};

namespace detail {

struct element_facts {
    std::string_view name;
    unsigned bits;
};

inline constexpr auto element_table = std::to_array<element_facts>({
    {"undefined", 0},
    {"float32", 32},
    {"uint8", 8},
    {"int8", 8},
    {"uint16", 16},
    {"int16", 16},
    {"int32", 32},
    {"int64", 64},
    {"string", 0},
    {"bool", 8},
    {"float16", 16},
    {"float64", 64},
    {"uint32", 32},
    {"uint64", 64},
    {"complex64", 64},
    {"complex128", 128},
    {"bfloat16", 16},
    {"float8_e4m3fn", 8},
    {"float8_e4m3fnuz", 8},
    {"float8_e5m2", 8},
    {"float8_e5m2fnuz", 8},
    {"uint4", 4},
    {"int4", 4},
    {"float4_e2m1", 4},
    {"float8_e8m0", 8},
    {"uint2", 2},
    {"int2", 2},
});

constexpr const element_facts& facts_of(element_type type) {
    const auto number = static_cast<std::size_t>(type);
    return element_table[number < element_table.size() ? number : 0];
}

template <class T>
consteval element_type element_type_for() {
    using enum element_type;
    if constexpr (std::is_same_v<T, bool>) return boolean;
    if constexpr (std::is_same_v<T, float>) return float32;
    if constexpr (std::is_same_v<T, double>) return float64;
    if constexpr (std::is_same_v<T, f16>) return float16;
    if constexpr (std::is_same_v<T, bf16>) return bfloat16;
    if constexpr (std::is_integral_v<T>) {
        constexpr std::array<element_type, 9> with_sign{undefined, int8, int16, {}, int32, {}, {}, {}, int64};
        constexpr std::array<element_type, 9> without{undefined, uint8, uint16, {}, uint32, {}, {}, {}, uint64};
        return (std::is_signed_v<T> ? with_sign : without)[sizeof(T)];
    }
    return undefined;
}

}  // namespace detail

template <class T>
inline constexpr element_type element_type_of = detail::element_type_for<std::remove_const_t<T>>();

constexpr std::string_view name_of(element_type type) { return detail::facts_of(type).name; }
// 0 for a type without a fixed size.
constexpr unsigned bits_of(element_type type) { return detail::facts_of(type).bits; }

class type_set {
public:
    constexpr type_set(std::initializer_list<element_type> types) {
        for (const element_type type : types) members_ |= bit(type);
    }

    [[nodiscard]] constexpr bool has(element_type type) const { return (members_ & bit(type)) != 0; }
    friend constexpr type_set operator|(type_set a, type_set b) {
        a.members_ |= b.members_;
        return a;
    }

private:
    static constexpr std::uint64_t bit(element_type type) {
        return std::uint64_t{1} << (static_cast<unsigned>(type) % 64);
    }

    std::uint64_t members_ = 0;
};

namespace type_sets {
using enum element_type;
inline constexpr type_set floats{float16, bfloat16, float32, float64};
inline constexpr type_set integers{int8, int16, int32, int64, uint8, uint16, uint32, uint64};
inline constexpr type_set indices{int32, int64};
inline constexpr type_set numbers = floats | integers;
inline constexpr type_set whole_bytes =
    numbers | type_set{boolean, float8_e4m3fn, float8_e4m3fnuz, float8_e5m2, float8_e5m2fnuz, float8_e8m0};
inline constexpr type_set sized = whole_bytes | type_set{int4, uint4, float4_e2m1, int2, uint2, complex64, complex128};
}  // namespace type_sets

}  // namespace xq
