// NEON on AArch64.
#pragma once

#include "xquant/simd/portable_lanes.hpp"

#if defined(XQUANT_SIMD) && defined(__aarch64__)
namespace xq::detail::inline XQUANT_ISA {

struct neon : portable_lanes<xsimd::neon64, 4> {
    static constexpr const char* name = "neon";
    static constexpr bool has_fma = true;
    static constexpr bool has_f16 = true;

    template <int Bits, bool Signed, class I = ints>
    XQUANT_INLINE static I load(const std::byte* from) noexcept {
        int16x8_t halves[2];
        if constexpr (Bits == 16) {
            halves[0] = read<int16x8_t>(from);
            halves[1] = read<int16x8_t>(from + 16);
        } else {
            const int8x16_t bytes = load_bytes<Bits, Signed>(from);
            const uint8x16_t plain = vreinterpretq_u8_s8(bytes);
            halves[0] = Signed ? vmovl_s8(vget_low_s8(bytes)) : vreinterpretq_s16_u16(vmovl_u8(vget_low_u8(plain)));
            halves[1] = Signed ? vmovl_high_s8(bytes) : vreinterpretq_s16_u16(vmovl_high_u8(plain));
        }
        return I::from([&halves](std::size_t k) XQUANT_INLINE_LAMBDA {
            const int16x4_t part = k % 2 == 0 ? vget_low_s16(halves[k / 2]) : vget_high_s16(halves[k / 2]);
            return Signed ? vmovl_s16(part) : vreinterpretq_s32_u32(vmovl_u16(vreinterpret_u16_s16(part)));
        });
    }

    template <int Bits>
    XQUANT_INLINE static void store(std::byte* to, const ints& codes) noexcept {
        const int16x8_t low = vuzp1q_s16(vreinterpretq_s16_s32(codes.at[0]), vreinterpretq_s16_s32(codes.at[1]));
        const int16x8_t high = vuzp1q_s16(vreinterpretq_s16_s32(codes.at[2]), vreinterpretq_s16_s32(codes.at[3]));
        if constexpr (Bits == 16) {
            write(to, low);
            write(to + 16, high);
        } else {
            write(to, as_fields<Bits>(vuzp1q_u8(vreinterpretq_u8_s16(low), vreinterpretq_u8_s16(high))));
        }
    }

    // xsimd finds these instructions through tuples of function pointers, which is very slow to compile.
    using portable_lanes::blend, portable_lanes::greater, portable_lanes::lesser;
    XQUANT_INLINE static float_batch lesser(const float_batch& a, const float_batch& b) noexcept {
        return vminq_f32(a, b);
    }
    XQUANT_INLINE static int_batch lesser(const int_batch& a, const int_batch& b) noexcept { return vminq_s32(a, b); }
    XQUANT_INLINE static float_batch greater(const float_batch& a, const float_batch& b) noexcept {
        return vmaxq_f32(a, b);
    }
    XQUANT_INLINE static int_batch greater(const int_batch& a, const int_batch& b) noexcept { return vmaxq_s32(a, b); }
    XQUANT_INLINE static float_batch blend(const float_batch::batch_bool_type& mask, const float_batch& a,
                                           const float_batch& b) noexcept {
        return vbslq_f32(mask, a, b);
    }
    XQUANT_INLINE static int_batch blend(const int_batch::batch_bool_type& mask, const int_batch& a,
                                         const int_batch& b) noexcept {
        return vbslq_s32(mask, a, b);
    }
    XQUANT_INLINE static int_batch plus_one_if(const auto& mask, int_batch x) noexcept {
        return vsubq_s32(x, vreinterpretq_s32_u32(mask));
    }

    // Conversion takes NaN to 0, but a maximum takes it to the other operand.
    XQUANT_INLINE static int_batch round(float_batch values) noexcept {
        return vcvtnq_s32_f32(vmaxnmq_f32(values, vdupq_n_f32(INT16_MIN)));
    }

    XQUANT_INLINE static shorts pack(const long_ints& codes) noexcept {
        return shorts::from([&codes](std::size_t k) XQUANT_INLINE_LAMBDA {
            return vqmovn_high_s32(vqmovn_s32(codes.at[2 * k]), codes.at[2 * k + 1]);
        });
    }

    template <int Bits>
    XQUANT_INLINE static auto fields_above(const shorts& codes, char least, char span) noexcept {
        const uint8x16_t bytes = vqmovun_high_s16(vqmovun_s16(codes.at[0]), codes.at[1]);
        const uint8x16_t clamped = vminq_u8(bytes, vdupq_n_u8(static_cast<std::uint8_t>(span)));
        return as_fields<Bits>(vaddq_u8(clamped, vdupq_n_u8(static_cast<std::uint8_t>(least))));
    }

    // Each lane picks its entry's four bytes.
    template <int Entries>
    XQUANT_INLINE static float_batch look_up(const float* table, int_batch index) noexcept {
        const uint8x16_t picks = vreinterpretq_u8_s32(index * 0x04040404 + 0x03020100);
        const auto* const bytes = reinterpret_cast<const std::uint8_t*>(table);
        if constexpr (Entries == 8)
            return vreinterpretq_f32_u8(vqtbl2q_u8(vld1q_u8_x2(bytes), picks));
        else
            return vreinterpretq_f32_u8(vqtbl4q_u8(vld1q_u8_x4(bytes), picks));
    }

    XQUANT_INLINE static floats load_f16(const std::byte* from) noexcept {
        return floats::from([from](std::size_t k)
                                XQUANT_INLINE_LAMBDA { return vcvt_f32_f16(read<float16x4_t>(from + k * 8)); });
    }
    XQUANT_INLINE static void store_f16(std::byte* to, const floats& values) noexcept {
#pragma GCC unroll 4
        for (std::size_t k = 0; k < 4; ++k) write(to + k * 8, vcvt_f16_f32(values.at[k]));
    }

    template <std::size_t Registers>
    XQUANT_INLINE static int_batch max_of_pairs(int_batch a, int_batch b) noexcept {
        return vpmaxq_s32(a, b);
    }

private:
    template <int Bits>
    XQUANT_INLINE static auto as_fields(uint8x16_t bytes) noexcept {
        const uint16x8_t pairs = vreinterpretq_u16_u8(bytes);
        if constexpr (Bits == 8)
            return bytes;
        else
            return vsli_n_u8(vmovn_u16(pairs), vshrn_n_u16(pairs, 8), 4);
    }

    template <int Bits, bool Signed>
    XQUANT_INLINE static int8x16_t load_bytes(const std::byte* from) noexcept {
        if constexpr (Bits == 8) {
            return read<int8x16_t>(from);
        } else {
            const auto half = read<int8x8_t>(from);
            const int8x16_t pairs = vcombine_s8(half, half);
            const int8x16_t on_top = vzip1q_s8(vshlq_n_s8(pairs, 4), pairs);
            return Signed ? vshrq_n_s8(on_top, 4) : vreinterpretq_s8_u8(vshrq_n_u8(vreinterpretq_u8_s8(on_top), 4));
        }
    }
};

}  // namespace xq::detail::inline XQUANT_ISA
#endif
