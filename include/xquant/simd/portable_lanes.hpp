// The base of every instruction set. It is complete, but some of it goes a lane at a time: a set's own file hides what
// it does faster.
#pragma once

#include "xquant/simd/wide.hpp"

#ifdef XQUANT_SIMD
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "xquant/core/config.hpp"
#include "xquant/core/lane.hpp"

namespace xq::detail::inline XQUANT_ISA {

// Lane i is the low bits of make(i).
template <class I, class Make>
XQUANT_INLINE I lane_by_lane(Make make) noexcept {
    typename I::value_type all[I::size];
    for (std::size_t i = 0; i < I::size; ++i) all[i] = static_cast<typename I::value_type>(make(i));
    return I::load(all);
}

// The low bits of each lane, packed as they lie in memory.
template <int Bits, class I>
XQUANT_INLINE auto low_fields(const I& codes) noexcept {
    struct {
        std::conditional_t<Bits == 16, std::uint16_t, std::uint8_t> units[Bits == 4 ? I::size / 2 : I::size];
    } fields{};
    std::size_t i = 0;
    for (auto& unit : fields.units) {
        const int both = Bits == 4 ? (codes.lane(i) & 15) | (codes.lane(i + 1) << 4) : codes.lane(i);
        unit = static_cast<std::remove_reference_t<decltype(unit)>>(both);
        i += Bits == 4 ? 2 : 1;
    }
    return fields;
}

// A step of a loop is Count registers.
template <class Arch, std::size_t Count>
struct portable_lanes {
    using floats = wide<float, Arch, Count>;
    using ints = wide<std::int32_t, Arch, Count>;
    using int_batch = xsimd::batch<std::int32_t, Arch>;
    using float_batch = xsimd::batch<float, Arch>;
    using narrow_floats = wide<float, Arch, 1>;
    using long_floats = wide<float, Arch, 4>;
    using long_ints = wide<std::int32_t, Arch, 4>;
    using shorts = wide<std::int16_t, Arch, 2>;  // as many lanes, in the order that `pack` gives
    using words = wide<std::uint64_t, Arch, 1>;

    static constexpr bool has_fma = false;
    static constexpr bool has_f16 = false;
    static constexpr bool looks_up_nibbles = false;

    // Fields of 4, 8 and 16 bits.
    template <int Bits, bool Signed, class I = ints>
    XQUANT_INLINE static I load(const std::byte* from) noexcept {
        using unit = std::conditional_t<Bits == 16, std::uint16_t, std::uint8_t>;
        const I on_top = lane_by_lane<I>([from](std::size_t i) XQUANT_INLINE_LAMBDA {
                             return read<unit>(from + i * Bits / 8) >> (i * Bits % 8);
                         })
                         << (32 - Bits);
        return Signed ? on_top >> (32 - Bits) : shift_in_zeros(on_top, 32 - Bits);
    }
    template <int Bits>
    XQUANT_INLINE static void store(std::byte* to, const ints& codes) noexcept {
        write(to, low_fields<Bits>(codes));
    }

    // Ties go to even. NaN gives INT16_MIN or less, and so may a value past INT32_MAX.
    XQUANT_INLINE static int_batch round(float_batch values) noexcept {
        const float_batch least(float{INT16_MIN});
        return xsimd::nearbyint_as_int(xsimd::select(values > least, values, least));
    }

    // Saturates.
    XQUANT_INLINE static shorts pack(const long_ints& codes) noexcept {
        const long_ints fitted = clamp(codes, INT16_MIN, INT16_MAX);
        return lane_by_lane<shorts>([&](std::size_t i) XQUANT_INLINE_LAMBDA { return fitted.lane(i); });
    }

    // least + clamp(code, 0, span), as the bytes of fields of 4 or 8 bits. The span has no sign.
    template <int Bits>
    XQUANT_INLINE static auto fields_above(const shorts& codes, char least, char span) noexcept {
        return low_fields<Bits>(clamp(codes, 0, static_cast<std::uint8_t>(span)) + static_cast<std::uint8_t>(least));
    }

    // One level of a tree that leaves the largest lane of register j in lane j. a and b stand for Registers / 2 each.
    template <std::size_t Registers>
    XQUANT_INLINE static int_batch max_of_pairs(int_batch a, int_batch b) noexcept {
        wide<std::int32_t, Arch, 2> both;
        both.at[0] = a;
        both.at[1] = b;
        const auto larger = [&](std::size_t i)
                                XQUANT_INLINE_LAMBDA { return max(both.lane(2 * i), both.lane(2 * i + 1)); };
        return lane_by_lane<wide<std::int32_t, Arch, 1>>(larger).at[0];
    }

    template <int Entries>
    XQUANT_INLINE static float_batch look_up(const float* table, int_batch index) noexcept {
        return float_batch::gather(table, index);
    }

    XQUANT_INLINE static auto lesser(const auto& a, const auto& b) noexcept { return xsimd::min(a, b); }
    XQUANT_INLINE static auto greater(const auto& a, const auto& b) noexcept { return xsimd::max(a, b); }
    XQUANT_INLINE static auto blend(const auto& mask, const auto& a, const auto& b) noexcept {
        return xsimd::select(mask, a, b);
    }
    XQUANT_INLINE static int_batch plus_one_if(const auto& mask, int_batch x) noexcept {
        return xsimd::incr_if(x, mask);
    }

    template <class T>
    XQUANT_INLINE static T read(const std::byte* from) noexcept {
        T value;
        __builtin_memcpy(&value, from, sizeof value);
        return value;
    }
    template <class T>
    XQUANT_INLINE static void write(std::byte* to, T value) noexcept {
        __builtin_memcpy(to, &value, sizeof value);
    }
};

}  // namespace xq::detail::inline XQUANT_ISA
#endif
