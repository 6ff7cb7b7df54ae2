// Where the scales and codes of ggml's blocks lie. Offsets count bytes from the start of a block.
//
// load_codes<I>(block, i) gives the codes of the elements from i on, as they are stored; i is a multiple of the width.
// store_codes<I>(block, codes) asks codes(i) for all of them.
#pragma once

#include <cstddef>
#include <cstdint>

#include "xquant/core/config.hpp"
#include "xquant/core/lane.hpp"
#include "xquant/simd/block_lanes.hpp"
#include "xquant/simd/memory.hpp"

namespace xq::detail::inline XQUANT_ISA {

using byte_field = field<8, false>;

// Q8_0: an f16 scale, and 32 signed bytes.
struct byte_layout {
    static constexpr bool has_min = false;
    static constexpr std::size_t scale_bytes = 2;
    static constexpr std::size_t codes_at = 2;

    template <class I>
    XQUANT_INLINE static constexpr I load_codes(const std::byte* block, std::size_t i) noexcept {
        return field<8, true>::load<I>(block + codes_at, i);
    }

    template <class I, class Codes>
    XQUANT_INLINE static constexpr void store_codes(std::byte* block, Codes codes) noexcept {
        for_each_step_of<I, 32>([&](std::size_t i)
                                    XQUANT_INLINE_LAMBDA { field<8, true>::store(block + codes_at, i, codes(i)); });
    }
};

// The other blocks of 32: a scale, perhaps an f16 minimum, perhaps a word of fifth bits, and the nibbles in halves.
template <int Bits, bool HasMin, std::size_t ScaleBytes = 2>
struct nibble_layout {
    static constexpr bool has_min = HasMin;
    static constexpr std::size_t scale_bytes = ScaleBytes;
    static constexpr std::size_t min_at = scale_bytes;
    static constexpr std::size_t fifth_bits_at = min_at + (has_min ? 2 : 0);
    static constexpr std::size_t nibbles_at = fifth_bits_at + (Bits == 5 ? 4 : 0);

    template <class I>
    XQUANT_INLINE static constexpr I load_codes(const std::byte* block, std::size_t i) noexcept {
        const I nibbles = nibble_halves::load<I>(block + nibbles_at, i);
        if constexpr (Bits == 4) {
            return nibbles;
        } else {
            const I fifth_bits = load_bytes<std::int32_t>(block + fifth_bits_at);
            return select((fifth_bits & load<I>(single_bits.at + i)) == 0, nibbles, nibbles | 16);
        }
    }

    template <class I, class Codes>
    XQUANT_INLINE static constexpr void store_codes(std::byte* block, Codes codes) noexcept {
        if constexpr (Bits == 4) {
            nibble_halves::store<I>(block + nibbles_at, codes);
        } else {
            std::uint32_t fifth_bits = 0;
            nibble_halves::store<I>(block + nibbles_at, [&](std::size_t i) XQUANT_INLINE_LAMBDA {
                const I whole = codes(i);
                fifth_bits |= bits_where(whole > 15) << i;
                return whole & 15;
            });
            store_bytes(block + fifth_bits_at, fifth_bits);
        }
    }

private:
    struct words {
        std::int32_t at[32];
    };
    static constexpr words single_bits = [] {
        words each{};
        for (int j = 0; j < 32; ++j) each.at[j] = 1 << j;
        return each;
    }();
};

// Q4_K and Q5_K: eight sub-blocks of 32, each with a 6-bit scale and minimum that count units of two f16s.
template <int Bits>
struct affine_k_layout {
    static constexpr std::size_t sub_size = 32;
    static constexpr std::size_t subs = 8;
    static constexpr std::size_t scale_unit_at = 0;
    static constexpr std::size_t min_unit_at = 2;
    static constexpr std::size_t counts_at = 4;
    static constexpr std::size_t fifth_bits_at = 16;  // bit b of byte j: element j of sub-block b
    static constexpr std::size_t nibbles_at = fifth_bits_at + (Bits == 5 ? 32 : 0);  // two sub-blocks to 32 bytes

    // Byte b of each is sub-block b's.
    struct counts {
        std::uint64_t scales;
        std::uint64_t mins;
    };

    // Three words: the first four scales, the first four minimums, and the low nibbles of the others. Their top two
    // bits fill the bytes of the first two words.
    XQUANT_INLINE static constexpr counts load_counts(const std::byte* block) noexcept {
        const auto nibbles = load_bytes<std::uint32_t>(block + counts_at + 8);
        const auto join = [](std::uint32_t word, std::uint32_t low) XQUANT_INLINE_LAMBDA {
            return (word & 0x3F3F3F3F) | (std::uint64_t{(low & 0x0F0F0F0F) | ((word >> 2) & 0x30303030)} << 32);
        };
        return {join(load_bytes<std::uint32_t>(block + counts_at), nibbles),
                join(load_bytes<std::uint32_t>(block + counts_at + 4), nibbles >> 4)};
    }

    XQUANT_INLINE static constexpr void store_counts(std::byte* block, counts all) noexcept {
        const auto word = [](std::uint64_t eight) XQUANT_INLINE_LAMBDA {
            return static_cast<std::uint32_t>(eight | ((eight >> 30) & 0xC0C0C0C0));
        };
        const std::uint64_t nibbles = ((all.scales >> 32) & 0x0F0F0F0F) | ((all.mins >> 28) & 0xF0F0F0F0);
        store_bytes(block + counts_at, word(all.scales));
        store_bytes(block + counts_at + 4, word(all.mins));
        store_bytes(block + counts_at + 8, static_cast<std::uint32_t>(nibbles));
    }

    template <class I>
    XQUANT_INLINE static constexpr I load_codes(const std::byte* block, std::size_t i) noexcept {
        const int sub = static_cast<int>(i / 32);
        const I nibbles = (byte_field::load<I>(block + nibbles_at, i / 64 * 32 + i % 32) >> (sub % 2 * 4)) & 15;
        if constexpr (Bits == 4)
            return nibbles;
        else
            return select((byte_field::load<I>(block + fifth_bits_at, i % 32) & (1 << sub)) == 0, nibbles,
                          nibbles | 16);
    }

    template <class I, class Codes>
    XQUANT_INLINE static constexpr void store_codes(std::byte* block, Codes codes) noexcept {
        for (std::size_t j = 0; j < 32; j += width<I>) {
            I fifth_bits = 0;
            for (std::size_t pair = 4; pair-- > 0;) {
                const I low = codes(64 * pair + j);
                const I high = codes(64 * pair + 32 + j);
                byte_field::store(block + nibbles_at, 32 * pair + j, (low & 15) | ((high & 15) << 4));
                fifth_bits = (fifth_bits << 2) | (low >> 4) | ((high >> 4) << 1);
            }
            if constexpr (Bits == 5) byte_field::store(block + fifth_bits_at, j, fifth_bits);
        }
    }
};

// Q6_K: sixteen sub-blocks of 16, each with a signed byte that counts units of one f16. Each half of the block has 64
// bytes of nibbles, in halves, and 32 bytes of top bits, in quarters.
struct q6_k_layout {
    static constexpr std::size_t sub_size = 16;
    static constexpr std::size_t subs = 16;
    static constexpr std::size_t nibbles_at = 0;
    static constexpr std::size_t top_bits_at = 128;
    static constexpr std::size_t counts_at = 192;
    static constexpr std::size_t scale_unit_at = 208;
    static constexpr std::int32_t zero_code = 32;

    template <class I>
    XQUANT_INLINE static constexpr I load_codes(const std::byte* block, std::size_t i) noexcept {
        const int quarter = static_cast<int>(i / 32 % 4);
        const I nibbles = byte_field::load<I>(block + nibbles_at, i / 128 * 64 + i % 64) >> (quarter / 2 * 4);
        const I top_bits = byte_field::load<I>(block + top_bits_at, i / 128 * 32 + i % 32) << 4;
        return (nibbles & 15) | ((top_bits >> (2 * quarter)) & 48);
    }

    template <class I, class Codes>
    XQUANT_INLINE static constexpr void store_codes(std::byte* block, Codes codes) noexcept {
        for (std::size_t at = 0; at < 64; at += width<I>) {
            const std::size_t half = at / 32;
            I top_bits = 0;
            for (std::size_t quarter = 2; quarter-- > 0;) {
                const std::size_t j = 32 * quarter + at % 32;
                const I low = codes(128 * half + j);
                const I high = codes(128 * half + 64 + j);
                byte_field::store(block + nibbles_at, 64 * half + j, (low & 15) | ((high & 15) << 4));
                top_bits = (top_bits << 2) | (low >> 4) | (high & 48);
            }
            byte_field::store(block + top_bits_at, at, top_bits);
        }
    }
};

}  // namespace xq::detail::inline XQUANT_ISA
