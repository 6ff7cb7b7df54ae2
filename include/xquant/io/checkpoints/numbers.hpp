// Elements whose type is known only at run time.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>

#include "xquant/codec/selection/select_microkernel.hpp"
#include "xquant/formats/bf16.hpp"
#include "xquant/formats/f16.hpp"
#include "xquant/serialization/checkpoint/checkpoint.hpp"
#include "xquant/serialization/checkpoint/dtype.hpp"

namespace xq::detail {

struct numbers {
    dtype type;
    byte_span bytes;  // aligned for the type

    [[nodiscard]] std::size_t size() const { return bytes.size() * 8 / type.bits * type.block; }
    [[nodiscard]] numbers part(std::size_t first, std::size_t count) const {
        return {type, bytes.subspan(type.bytes_of(first), type.bytes_of(count))};
    }
    template <class T>
    [[nodiscard]] std::span<const T> as() const {
        return {reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)};
    }
};

inline numbers numbers_of(std::span<const float> values) { return {dtypes::f32, std::as_bytes(values)}; }

// Calls `work` with a span of the three types that the routines take; `x` is of one of them.
auto with_typed_span(const numbers& x, const auto& work) {
    if (x.type == dtypes::f16) return work(x.as<f16>());
    if (x.type == dtypes::bf16) return work(x.as<bf16>());
    return work(x.as<float>());
}

inline bool fits_float(const dtype& type) { return is_float(type) && type != dtypes::f64; }

// Of a type that fits. `room` has a place for each, which floats themselves do not need.
inline std::span<const float> as_floats(const numbers& x, std::span<float> room) {
    if (x.type == dtypes::f32) return x.as<float>();
    const auto widen = x.type == dtypes::f16 ? pick<widen_loop<f16>>() : pick<widen_loop<bf16>>();
    widen(x.bytes.data(), x.size(), room.data());
    return room.first(x.size());
}

template <class T>
void widen_from(const numbers& x, std::span<double> wide) {
    std::ranges::transform(x.as<T>(), wide.begin(), [](T value) {
        return static_cast<double>(static_cast<std::conditional_t<std::is_class_v<T>, float, T>>(value));
    });
}

using widener = void (*)(const numbers&, std::span<double>);

// Null for the types that are only carried: complex numbers, floats of 8 bits or fewer, and blocks.
inline widener widener_of(const dtype& type) {
    if (type == dtypes::f64) return widen_from<double>;
    if (type == dtypes::f32) return widen_from<float>;
    if (type == dtypes::f16) return widen_from<f16>;
    if (type == dtypes::bf16) return widen_from<bf16>;
    if (type == dtypes::i8) return widen_from<std::int8_t>;
    if (type == dtypes::i16) return widen_from<std::int16_t>;
    if (type == dtypes::i32) return widen_from<std::int32_t>;
    if (type == dtypes::i64) return widen_from<std::int64_t>;
    if (type == dtypes::u8 || type == dtypes::boolean) return widen_from<std::uint8_t>;
    if (type == dtypes::u16) return widen_from<std::uint16_t>;
    if (type == dtypes::u32) return widen_from<std::uint32_t>;
    if (type == dtypes::u64) return widen_from<std::uint64_t>;
    return nullptr;
}

// Finite floats as another float type. They stay finite.
inline byte_span convert(std::span<const float> values, const dtype& type, buffer<std::byte>& spare) {
    if (type == dtypes::f32) return std::as_bytes(values);
    const auto bytes = spare.take(static_cast<std::size_t>(type.bytes_of(values.size())));
    if (type == dtypes::f64) {
        std::copy(values.begin(), values.end(), reinterpret_cast<double*>(bytes.data()));
    } else {
        const auto narrow = type == dtypes::f16 ? pick<narrow_loop<f16>>() : pick<narrow_loop<bf16>>();
        narrow(values.data(), values.size(), bytes.data());
    }
    return bytes;
}

}  // namespace xq::detail
