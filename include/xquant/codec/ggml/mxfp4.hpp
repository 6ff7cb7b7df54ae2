// MXFP4: E2M1 elements under a power of two, whose biased exponent is the block's first byte.
#pragma once

#include <cstddef>
#include <cstdint>

#include "xquant/codec/ggml/layouts.hpp"
#include "xquant/codec/ggml/scales.hpp"
#include "xquant/codec/ggml/small_blocks.hpp"
#include "xquant/codec/loops/peaks.hpp"
#include "xquant/core/block_format.hpp"
#include "xquant/core/config.hpp"
#include "xquant/core/lane.hpp"
#include "xquant/core/status.hpp"

namespace xq::ggml {

struct mxfp4 {
    static constexpr std::size_t block_size = 32;
    static constexpr std::size_t block_bytes = 17;
    static constexpr detail::gguf_facts gguf{.name = "MXFP4", .type = 39, .file_type = 38};
};

}  // namespace xq::ggml

namespace xq::detail::inline XQUANT_ISA {

struct mxfp4_rule {
    using layout = nibble_layout<4, false, 1>;
    using keys = magnitude_keys;

    // ggml takes floor(log2f(peak)), and that logarithm rounds up to a whole number just below a power of two.
    template <class V>
    XQUANT_INLINE static constexpr errc choose(block_batch<V>& batch) noexcept {
        const ints_of<V> exponent = batch.up >> 23;
        const V whole_above = to_float(exponent - 126);
        const V shortfall = times(to_float(0x800000 - (batch.up & 0x7FFFFF)), 0x1.715476p-24F);  // log2(e) / 2^24
        const ints_of<V> stored = max(select(whole_above - shortfall == whole_above, exponent - 1, exponent - 2), 0);
        byte_field::store(batch.stored_scales, 0, stored);
        store(batch.multipliers, float_of((254 - stored) << 23));
        return errc::ok;
    }

    // Ties go towards zero. Under the largest scale, the levels 4 and 6 would decode to infinity.
    template <class V>
    XQUANT_INLINE static constexpr ints_of<V> code(const V& x, float multiplier) noexcept {
        const V size = magnitude(x) * multiplier;
        const ints_of<V> from_one = clamp(((bits_of(size) + 0x1FFFFF) >> 22) - 252, 2, multiplier > 0x1p-126F ? 7 : 5);
        const ints_of<V> sign = (bits_of(x) >> 28) & 8;
        return select(size > 0.25F, select(size > 0.75F, from_one, ints_of<V>{1}) | sign, ints_of<V>{0});
    }

    // Twice the element, under half the scale, as ggml has it.
    template <class I>
    XQUANT_INLINE static constexpr auto level(const I& code) noexcept {
        return look_up(doubled, 16, code);
    }
    // False if the block's values are not all finite.
    [[nodiscard]] XQUANT_INLINE static constexpr bool read_power(const std::byte* block, float& scale) noexcept {
        const auto exponent = static_cast<std::int32_t>(*block);
        scale = float_of(exponent < 2 ? 0x200000 << exponent : (exponent - 1) << 23);
        if (exponent < 253) [[likely]]
            return true;
        std::int32_t largest = 0;
        for (std::size_t i = 0; i < 32; ++i) largest = max(largest, layout::load_codes<std::int32_t>(block, i) & 7);
        return exponent != 255 && largest < (exponent == 253 ? 6 : 4);
    }

private:
    static constexpr float doubled[16]{0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12};
};

small_block_codec<ggml::mxfp4, mxfp4_rule> codec_of(ggml::mxfp4);

}  // namespace xq::detail::inline XQUANT_ISA
