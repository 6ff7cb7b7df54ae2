// Converts elements of any type to any other. Each type widens without loss to one of four wide types (float32,
// float64, int64, uint64), so a conversion is at most three steps on a block: widen, cross to the other wide type,
// narrow.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "xquant/core/packed_code.hpp"
#include "xquant/graph/tensor.hpp"
#include "xquant/ops/common/small_float_codes.hpp"

namespace xq::detail {

inline constexpr type_set float8_types{element_type::float8_e4m3fn, element_type::float8_e4m3fnuz,
                                       element_type::float8_e5m2, element_type::float8_e5m2fnuz};
inline constexpr type_set small_float_types = float8_types | type_set{element_type::float4_e2m1};
inline constexpr type_set packed_integer_types{element_type::int4, element_type::uint4, element_type::int2,
                                               element_type::uint2};
inline constexpr type_set convertible_types =
    type_sets::numbers | small_float_types | packed_integer_types | type_set{element_type::boolean};

constexpr element_type wide_type_of(element_type type) {
    constexpr type_set reals = type_sets::floats | small_float_types;
    if (type == element_type::float64 || type == element_type::uint64) return type;
    return reals.has(type) ? element_type::float32 : element_type::int64;
}

// Room for a block of any wide type.
struct wide_block {
    static constexpr std::size_t size = 256;
    alignas(64) std::byte bytes[size * 8];
};

// The elements from `first` on.
template <class Byte>
struct typed_elements {
    element_type type;
    Byte* bytes;
    std::size_t first = 0;

    // Of the first element, unless it is packed.
    [[nodiscard]] Byte* start() const { return bytes + first * (bits_of(type) / 8); }
};
using source_elements = typed_elements<const std::byte>;
using target_elements = typed_elements<std::byte>;

namespace converting {

using loop = void (*)(const void* from, void* to, std::size_t count);

template <class From, class To>
void cast_each(const void* from, void* to, std::size_t count) {
    const auto* const values = static_cast<const From*>(from);
    // NOLINTNEXTLINE(bugprone-signed-char-misuse): int8 is a number
    for (std::size_t i = 0; i < count; ++i) static_cast<To*>(to)[i] = static_cast<To>(values[i]);
}

// A file may spell true as any byte but 0.
inline void widen_booleans(const void* from, void* to, std::size_t count) {
    for (std::size_t i = 0; i < count; ++i)
        static_cast<std::int64_t*>(to)[i] = static_cast<const std::uint8_t*>(from)[i] != 0 ? 1 : 0;
}

// A compiler vectorises a step of fixed length even at -O2.
inline void floats_to_booleans(const std::byte* from, std::byte* to, std::size_t count) {
    constexpr std::size_t step = 16;
    for (; count >= step; count -= step, from += 4 * step, to += step) {
        std::uint32_t bits[step];
        std::memcpy(bits, from, sizeof bits);
        for (std::size_t i = 0; i < step; ++i) to[i] = static_cast<std::byte>(bits[i] << 1U != 0);
    }
    cast_each<float, bool>(from, to, count);
}

struct loops {
    loop widen = nullptr;
    loop narrow = nullptr;
};

// Null for the wide types, and for those that are codes.
inline loops loops_of(element_type type) {
    using wide = std::int64_t;
    switch (type) {
        case element_type::boolean:
            return {widen_booleans, cast_each<wide, bool>};
        case element_type::int8:
            return {cast_each<std::int8_t, wide>, cast_each<wide, std::uint8_t>};
        case element_type::uint8:
            return {cast_each<std::uint8_t, wide>, cast_each<wide, std::uint8_t>};
        case element_type::int16:
            return {cast_each<std::int16_t, wide>, cast_each<wide, std::uint16_t>};
        case element_type::uint16:
            return {cast_each<std::uint16_t, wide>, cast_each<wide, std::uint16_t>};
        case element_type::int32:
            return {cast_each<std::int32_t, wide>, cast_each<wide, std::uint32_t>};
        case element_type::uint32:
            return {cast_each<std::uint32_t, wide>, cast_each<wide, std::uint32_t>};
        case element_type::float16:
            return {cast_each<f16, float>, cast_each<float, f16>};
        case element_type::bfloat16:
            return {cast_each<bf16, float>, cast_each<float, bf16>};
        default:
            return {};
    }
}

inline bool is_signed(element_type type) {
    using enum element_type;
    return type_set{int2, int4, int8, int16, int32, int64}.has(type);
}

inline void widen(source_elements from, void* to, std::size_t count) {
    if (const loop plain = loops_of(from.type).widen) return plain(from.start(), to, count);
    const bool is_integer = packed_integer_types.has(from.type);
    const bool has_sign = is_signed(from.type);
    const small_float_codes codes{from.type, true};
    for (std::size_t i = 0; i < count; ++i) {
        const std::int32_t code =
            packed_code(from.bytes, from.first + i, static_cast<int>(bits_of(from.type)), has_sign);
        if (is_integer) static_cast<std::int64_t*>(to)[i] = code;
        if (!is_integer) static_cast<float*>(to)[i] = codes.decode(code);
    }
}

inline void narrow(const void* from, target_elements to, std::size_t count, bool saturates) {
    if (const loop plain = loops_of(to.type).narrow) return plain(from, to.start(), count);
    const bool is_integer = packed_integer_types.has(to.type);
    const small_float_codes codes{to.type, saturates};
    for (std::size_t i = 0; i < count; ++i) {
        const std::int32_t code = is_integer ? static_cast<std::int32_t>(static_cast<const std::int64_t*>(from)[i] & 15)
                                             : codes.encode(static_cast<const float*>(from)[i]);
        set_packed_code(to.bytes, to.first + i, static_cast<int>(bits_of(to.type)), code);
    }
}

// Towards zero and into the type's range, NaN as 0. Packed types wrap instead, as ONNX's own cases have it.
template <class Real>
void truncate(const Real* from, element_type type, std::uint64_t* to, std::size_t count) {
    if (type == element_type::boolean) {
        for (std::size_t i = 0; i < count; ++i) to[i] = from[i] != 0 ? 1 : 0;
        return;
    }
    if (packed_integer_types.has(type)) type = element_type::int32;
    const std::uint64_t highest = UINT64_MAX >> (64 - bits_of(type) + (is_signed(type) ? 1 : 0));
    const std::int64_t lowest = is_signed(type) ? -static_cast<std::int64_t>(highest) - 1 : 0;
    for (std::size_t i = 0; i < count; ++i) {
        const double x = from[i];
        if (x > 0) {
            to[i] = x < static_cast<double>(highest) ? static_cast<std::uint64_t>(x) : highest;
        } else {
            to[i] =
                static_cast<std::uint64_t>(x < 0 ? static_cast<std::int64_t>(max(x, static_cast<double>(lowest))) : 0);
        }
    }
}

// From one wide type to that of `to_type`.
inline void cross(element_type from_type, const void* from, element_type to_type, void* to, std::size_t count) {
    const element_type wide = wide_type_of(to_type);
    const bool to_single = wide == element_type::float32;
    const bool to_real = to_single || wide == element_type::float64;
    if (from_type == element_type::float32) {
        if (to_real) return cast_each<float, double>(from, to, count);
        return truncate(static_cast<const float*>(from), to_type, static_cast<std::uint64_t*>(to), count);
    }
    if (from_type == element_type::float64) {
        if (to_real) return cast_each<double, float>(from, to, count);
        return truncate(static_cast<const double*>(from), to_type, static_cast<std::uint64_t*>(to), count);
    }
    if (!to_real) {
        std::memcpy(to, from, count * 8);
    } else if (from_type == element_type::int64) {
        (to_single ? cast_each<std::int64_t, float> : cast_each<std::int64_t, double>)(from, to, count);
    } else {
        (to_single ? cast_each<std::uint64_t, float> : cast_each<std::uint64_t, double>)(from, to, count);
    }
}

}  // namespace converting

// Both types are among `convertible_types`. `saturates` concerns the floats of 8 bits.
inline void convert_elements(source_elements from, target_elements to, std::size_t count, bool saturates = true) {
    if (from.type == element_type::float32 && to.type == element_type::boolean)  // as after every comparison
        return converting::floats_to_booleans(from.start(), to.start(), count);
    const element_type from_wide = wide_type_of(from.type);
    const element_type to_wide = wide_type_of(to.type);
    wide_block widened;
    wide_block crossed;
    for (std::size_t now = 0; count != 0; count -= now, from.first += now, to.first += now) {
        now = min(count, wide_block::size);
        std::byte* const last = to.type == to_wide ? to.start() : crossed.bytes;
        const std::byte* wide = from.start();
        if (from.type != from_wide) {
            std::byte* const room = from_wide == to_wide ? last : widened.bytes;
            converting::widen(from, room, now);
            wide = room;
        }
        if (from_wide != to_wide) {
            converting::cross(from_wide, wide, to.type, last, now);
            wide = last;
        }
        if (to.type != to_wide) converting::narrow(wide, to, now, saturates);
        if (to.type == to_wide && wide != last) std::memcpy(last, wide, now * bits_of(to_wide) / 8);
    }
}

// Into a tensor of as many elements.
inline void convert_elements(const tensor& from, const tensor& to) {
    convert_elements({from.type(), from.bytes().data()}, {to.type(), to.writable_bytes().data()}, to.size());
}

template <class T>
T element_as(const tensor& values, std::size_t index = 0) {
    T value{};
    convert_elements({values.type(), values.bytes().data(), index},
                     {element_type_of<T>, reinterpret_cast<std::byte*>(&value)}, 1);
    return value;
}

// A copy in another type.
inline tensor converted(const tensor& values, element_type type) {
    tensor made = tensor::allocate(type, values.shape());
    if (!made.bytes().empty()) made.writable_bytes().back() = {};
    convert_elements(values, made);
    return made;
}

}  // namespace xq::detail
