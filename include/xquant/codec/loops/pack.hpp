// The leaf loops between codes in whole bytes and codes of any width, packed lowest bits first: layouts.md.
#pragma once

#include <cstddef>
#include <cstdint>

#include "xquant/core/config.hpp"
#include "xquant/core/lane.hpp"
#include "xquant/core/packed_code.hpp"
#include "xquant/core/shape.hpp"
#include "xquant/simd/bit_lanes.hpp"
#include "xquant/simd/cache.hpp"
#include "xquant/simd/memory.hpp"
#include "xquant/simd/steps.hpp"

namespace xq::detail::inline XQUANT_ISA {

// Moves the codes of a 64-bit word between fields of Width bits and the word's low end, by joining or parting
// neighbours: first fields, then pairs of them, and so on.
template <int Width>
class word_packer {
public:
    XQUANT_INLINE explicit constexpr word_packer(int bits) noexcept : bits_{bits} {}

    template <int Half = Width, class W>
    [[nodiscard]] XQUANT_INLINE constexpr W squeeze(const W& word) const noexcept {
        if constexpr (Half == 64)
            return word;
        else
            return squeeze<2 * Half>((word & lower<Half>()) |
                                     ((word >> gap<Half>()) & (lower<Half>() << used<Half>())));
    }

    template <int Half = 32, class W>
    [[nodiscard]] XQUANT_INLINE constexpr W spread(const W& word) const noexcept {
        if constexpr (Half < Width)
            return word;
        else
            return spread<Half / 2>((word & lower<Half>()) | ((word << gap<Half>()) & (lower<Half>() << Half)));
    }

    // (code ^ sign) - sign in every field. The field's top bit is lent, so that no borrow leaves it.
    template <class W>
    [[nodiscard]] XQUANT_INLINE constexpr W extend_signs(const W& word) const noexcept {
        constexpr std::uint64_t tops = ones<Width> << (Width - 1);
        const std::uint64_t signs = ones<Width> << (bits_ - 1);
        return ((word ^ (signs | tops)) - signs) ^ tops;
    }

private:
    template <int Period>
    static constexpr std::uint64_t ones = UINT64_MAX / (UINT64_MAX >> (64 - Period));

    template <int Half>
    [[nodiscard]] XQUANT_INLINE constexpr int used() const noexcept {
        return Half / Width * bits_;
    }
    template <int Half>
    [[nodiscard]] XQUANT_INLINE constexpr int gap() const noexcept {
        return Half - used<Half>();
    }
    template <int Half>
    [[nodiscard]] XQUANT_INLINE constexpr std::uint64_t lower() const noexcept {
        return (ones<2 * Half> << used<Half>()) - ones<2 * Half>;
    }

    int bits_;
};

// Eight codes fill whole bytes. Such groups move as words, each of which overlaps the next group's bytes, except for
// the last few, which pass through a buffer so that no byte past the codes is touched.
template <int Width>
struct groups_of_eight {
    static constexpr std::size_t words_each = Width / 8;
    static constexpr std::size_t most = has_vectors ? 256 : 8;
    static constexpr std::size_t buffered = 64 / Width;
    static constexpr std::size_t last_bytes = buffered * Width;

    // Calls whole(i, groups, last) for chunks of groups, and single(i) for the codes around them; i counts from
    // `first`.
    template <class Single, class Whole>
    XQUANT_INLINE static constexpr void cover(std::size_t first, std::size_t count, Single single,
                                              Whole whole) noexcept {
        for (std::size_t i = 0; i < count;) {
            const std::size_t left = (first + i) % 8 == 0 ? (count - i) / 8 : 0;
            const bool last = left <= buffered;
            const std::size_t groups = min(last ? left : left - buffered, most);
            if (groups == 0)
                single(i);
            else
                whole(i, groups, last);
            i += max(8 * groups, 1);
        }
    }
};

// Shuffles leave only a few codes at either end.
using words_at_once = std::conditional_t<optimises && !shuffles_codes, native::words, std::uint64_t>;

// In both loops, `bits` is less than Width, and more than 8 if that is 16.
template <int Width>
struct pack_loop {
    XQUANT_LOOP static constexpr void run(const std::byte* codes, std::size_t count, int bits, std::byte* packed,
                                          std::size_t first) noexcept {
        std::size_t done = 0;  // NOLINT(misc-const-correctness): it changes where there are shuffles
        if constexpr (shuffles_codes) {
            // Steps start at a whole byte, and end soon enough that what they write after it is codes too.
            using joiner = word_joiner<Width>;
            const std::size_t head = divide_up(first, 8) * 8 - first;
            const std::size_t tail = divide_up(joiner::bits_written_after, static_cast<std::size_t>(bits));
            if (!std::is_constant_evaluated() && count >= head + joiner::size + tail) {
                if (head != 0) by_words(codes, head, bits, packed, first);
                done = head + (count - head - tail) / 8 * 8;
                by_shuffles(codes + head * (Width / 8), done - head, bits,
                            packed + (first + head) / 8 * static_cast<std::size_t>(bits));
            }
        }
        by_words(codes + done * (Width / 8), count - done, bits, packed, first + done);
    }

private:
    XQUANT_INLINE static void by_shuffles(const std::byte* codes, std::size_t count, int bits,
                                          std::byte* packed) noexcept {
        const word_packer<Width> packer{bits};
        const word_joiner<Width> joiner{bits};
        for_each_step<word_joiner<Width>>(count, [&](std::size_t i) XQUANT_INLINE_LAMBDA {
            std::byte* const to = packed + i / 8 * static_cast<std::size_t>(bits);
            prefetch_range(reinterpret_cast<std::uintptr_t>(to) + output_prefetch_bytes);
            joiner.store(to, packer.squeeze(load_bytes<native::words>(codes + i * (Width / 8))));
        });
    }

    static constexpr void by_words(const std::byte* codes, std::size_t count, int bits, std::byte* packed,
                                   std::size_t first) noexcept {
        using in = groups_of_eight<Width>;
        const word_packer<Width> packer{bits};
        const auto stride = static_cast<std::size_t>(bits);
        const auto single = [&](std::size_t i) {
            set_packed_code(packed, first + i, bits, field<Width, false>::template load<std::int32_t>(codes, i));
        };
        in::cover(first, count, single, [&](std::size_t i, std::size_t groups, bool last) XQUANT_INLINE_LAMBDA {
            alignas(64) std::uint64_t words[in::most * in::words_each];
            std::byte buffer[in::last_bytes];
            std::byte* const target = packed + (first + i) / 8 * stride;
            for_each_lane<words_at_once>(groups * in::words_each, [&]<class W>(std::size_t w) XQUANT_INLINE_LAMBDA {
                prefetch<W, 64>(target + w / in::words_each * stride, output_prefetch_bytes);
                store(words + w, packer.squeeze(load_bytes<W>(codes + i * in::words_each + 8 * w)));
            });
            std::byte* to = last ? buffer : target;
            if (Width == 8 || bits % 2 == 0) {  // a word holds whole bytes
#pragma GCC unroll 4
                for (std::size_t w = 0; w < groups * in::words_each; ++w, to += stride / in::words_each)
                    store_bytes(to, words[w]);
            } else {
                for (std::size_t g = 0; g < groups; ++g, to += stride) {
                    store_bytes(to, words[2 * g] | words[2 * g + 1] << (4 * bits));
                    store_bytes(to + 8, words[2 * g + 1] >> (64 - 4 * bits));
                }
            }
            if (last) copy_from_bytes(target, buffer, groups * stride);
        });
    }
};

// `output`, if not null, is where the codes' values go next. It is asked for meanwhile, or memory would idle.
template <int Width>
struct unpack_loop {
    XQUANT_LOOP static constexpr void run(const std::byte* packed, std::size_t first, std::size_t count, int bits,
                                          bool is_signed, std::byte* codes,
                                          [[maybe_unused]] const void* output) noexcept {
        std::size_t done = 0;  // NOLINT(misc-const-correctness): it changes where there are shuffles
        if constexpr (shuffles_codes) {
            // Steps start at a whole byte, and far enough in that what they read before it is codes too.
            using shuffler = code_shuffler<Width>;
            const std::size_t head = max(divide_up(first, 8) * 8, shuffler::bits_read_before) - first;
            if (!std::is_constant_evaluated() && count >= head + shuffler::size) {
                if (head != 0) by_words(packed, first, head, bits, is_signed, codes);
                done = head + (count - head) / 8 * 8;
                by_shuffles(packed + (first + head) / 8 * static_cast<std::size_t>(bits), done - head, bits, is_signed,
                            codes + head * (Width / 8), output);
            }
        }
        if (done != count) by_words(packed, first + done, count - done, bits, is_signed, codes + done * (Width / 8));
    }

private:
    XQUANT_INLINE static void by_shuffles(const std::byte* packed, std::size_t count, int bits, bool is_signed,
                                          std::byte* codes, const void* output) noexcept {
        const code_shuffler<Width> lanes{bits, is_signed};
        const auto wanted = reinterpret_cast<std::uintptr_t>(output != nullptr ? output : codes);
        for_each_step<code_shuffler<Width>>(count, [&](std::size_t i) XQUANT_INLINE_LAMBDA {
            const std::byte* const from = packed + i / 8 * static_cast<std::size_t>(bits);
            prefetch_range(reinterpret_cast<std::uintptr_t>(from) + prefetch_bytes / 2);
            prefetch_range(wanted + output_prefetch_bytes + i * (Width / 8));
            lanes.unpack(from, codes + i * (Width / 8));
        });
    }

    static constexpr void by_words(const std::byte* packed, std::size_t first, std::size_t count, int bits,
                                   bool is_signed, std::byte* codes) noexcept {
        using in = groups_of_eight<Width>;
        const word_packer<Width> packer{bits};
        const auto stride = static_cast<std::size_t>(bits);
        const auto single = [&](std::size_t i) {
            field<Width, false>::store(codes, i, packed_code(packed, first + i, bits, is_signed));
        };
        in::cover(first, count, single, [&](std::size_t i, std::size_t groups, bool last) XQUANT_INLINE_LAMBDA {
            alignas(64) std::uint64_t words[in::most * in::words_each];
            std::byte buffer[in::last_bytes]{};
            const std::byte* const source = packed + (first + i) / 8 * stride;
            if (last) copy_from_bytes(buffer, source, groups * stride);
            const std::byte* from = last ? buffer : source;
#pragma GCC unroll 4
            for (std::size_t g = 0; g < groups; ++g, from += stride) {
                const auto low = load_bytes<std::uint64_t>(from);
                words[g * in::words_each] = low;
                if constexpr (Width == 16)
                    words[2 * g + 1] = low >> (4 * bits) | load_bytes<std::uint64_t>(from + 8) << (64 - 4 * bits);
            }
            for_each_lane<words_at_once>(groups * in::words_each, [&]<class W>(std::size_t w) XQUANT_INLINE_LAMBDA {
                prefetch<W, 64>(source + w / in::words_each * stride, prefetch_bytes / 2);
                const W word = packer.spread(load<W>(words + w));
                store_bytes(codes + i * in::words_each + 8 * w, is_signed ? packer.extend_signs(word) : word);
            });
        });
    }
};

}  // namespace xq::detail::inline XQUANT_ISA
