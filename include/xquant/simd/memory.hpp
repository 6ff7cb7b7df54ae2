// Loads and stores of lanes, at any alignment.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "xquant/core/config.hpp"
#include "xquant/core/lane.hpp"
#include "xquant/formats/f16.hpp"
#include "xquant/simd/lanes.hpp"

namespace xq::detail {

// A `field` that is picked at run time.
struct any_field {
    int bits;
    bool is_signed;
};

}  // namespace xq::detail

namespace xq::detail::inline XQUANT_ISA {

template <class V, class T>
XQUANT_INLINE constexpr V load(const T* from) noexcept {
    if constexpr (number<V>)
        return *from;
    else
        return V::load(from);
}

template <class V, class T>
XQUANT_INLINE constexpr void store(T* to, const V& values) noexcept {
    if constexpr (number<V>)
        *to = values;
    else
        values.store(to);
}

// The bytes of numbers, little-endian. These two also run at compile time, where a pointer cannot be cast.
template <class T>
XQUANT_INLINE constexpr void copy_from_bytes(T* to, const std::byte* from, std::size_t count) noexcept {
    if (std::is_constant_evaluated()) {
        for (std::size_t i = 0; i < count; ++i) {
            std::byte bytes[sizeof(T)]{};
            for (std::size_t j = 0; j < sizeof(T); ++j) bytes[j] = from[i * sizeof(T) + j];
            to[i] = __builtin_bit_cast(T, bytes);
        }
    } else {
        __builtin_memcpy(to, from, count * sizeof(T));
    }
}

template <class T>
XQUANT_INLINE constexpr void copy_to_bytes(std::byte* to, const T* from, std::size_t count) noexcept {
    if (std::is_constant_evaluated()) {
        struct image {
            std::byte bytes[sizeof(T)];
        };
        for (std::size_t i = 0; i < count; ++i) {
            const auto value = __builtin_bit_cast(image, from[i]);
            for (std::size_t j = 0; j < sizeof(T); ++j) to[i * sizeof(T) + j] = value.bytes[j];
        }
    } else {
        __builtin_memcpy(to, from, count * sizeof(T));
    }
}

template <class V>
XQUANT_INLINE constexpr V load_bytes(const std::byte* from) noexcept {
    if constexpr (number<V>) {
        V value{};
        copy_from_bytes(&value, from, 1);
        return value;
    } else {
        return V::load(from);
    }
}

template <class V>
XQUANT_INLINE constexpr void store_bytes(std::byte* to, const V& values) noexcept {
    if constexpr (number<V>)
        copy_to_bytes(to, &values, 1);
    else
        values.store(to);
}

// An array of integers that lanes can load and store directly. A vector of 4-bit fields starts at an even index.
template <int Bits, bool Signed>
struct field {
    static_assert(Bits == 4 || Bits == 8 || Bits == 16);
    static constexpr int bits = Bits;
    static constexpr bool is_signed = Signed;

    template <class I>
    XQUANT_INLINE static constexpr I load(const std::byte* from, std::size_t index) noexcept {
        const std::byte* const at = from + offset(index);
        if constexpr (!number<I>) {
            return isa_of<I>::template load<Bits, Signed, I>(at);
        } else {
            const std::int32_t held = load_bytes<unit>(at);
            const std::int32_t code = Bits == 4 ? (held >> (index % 2 * 4)) & 15 : held;
            return Signed ? (code ^ (1 << (Bits - 1))) - (1 << (Bits - 1)) : code;
        }
    }

    // The codes must fit, with or without a sign. Single nibbles must be stored in order.
    template <class I>
    XQUANT_INLINE static constexpr void store(std::byte* to, std::size_t index, const I& codes) noexcept {
        std::byte* const at = to + offset(index);
        if constexpr (!number<I>)
            isa_of<I>::template store<Bits>(at, codes);
        else if constexpr (Bits != 4)
            store_bytes(at, static_cast<unit>(codes));
        else
            *at = index % 2 == 0 ? static_cast<std::byte>(codes & 15) : *at | static_cast<std::byte>((codes & 15) << 4);
    }

    XQUANT_INLINE static constexpr std::size_t offset(std::size_t index) noexcept {
        return Bits == 4 ? index / 2 : index * (Bits / 8);
    }

private:
    using unit = std::conditional_t<Bits == 16, std::uint16_t, std::uint8_t>;
};

// The branch is always predicted, and saves six copies of each loop.
template <class I>
XQUANT_INLINE constexpr I load_field(any_field kind, const std::byte* from, std::size_t index) noexcept {
    const auto [bits, is_signed] = kind;
    if (bits == 8) return is_signed ? field<8, true>::load<I>(from, index) : field<8, false>::load<I>(from, index);
    if (bits == 4) return is_signed ? field<4, true>::load<I>(from, index) : field<4, false>::load<I>(from, index);
    return is_signed ? field<16, true>::load<I>(from, index) : field<16, false>::load<I>(from, index);
}

template <class I>
XQUANT_INLINE constexpr void store_field(any_field kind, std::byte* to, std::size_t index, const I& codes) noexcept {
    if (kind.bits == 8)
        field<8, false>::store(to, index, codes);
    else if (kind.bits == 4)
        field<4, false>::store(to, index, codes);
    else
        field<16, false>::store(to, index, codes);
}

// An array of short floats, such as f16.
template <class T, class V>
XQUANT_INLINE constexpr V load_short(const std::byte* from, std::size_t index) noexcept {
    if constexpr (std::is_same_v<T, f16> && isa_of<V>::has_f16)
        return isa_of<V>::load_f16(from + 2 * index);
    else
        return T::decode(field<8 * sizeof(T), false>::template load<ints_of<V>>(from, index));
}

template <class T, class V>
XQUANT_INLINE constexpr void store_short(std::byte* to, std::size_t index, const V& values) noexcept {
    if constexpr (std::is_same_v<T, f16> && isa_of<V>::has_f16)
        isa_of<V>::store_f16(to + 2 * index, values);
    else
        field<8 * sizeof(T), false>::store(to, index, T::encode(values));
}

}  // namespace xq::detail::inline XQUANT_ISA
