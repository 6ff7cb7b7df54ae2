// Q8_0: signed bytes under a scale, with the arithmetic of ggml's reference, step for step.
#pragma once

#include <cstddef>

#include "xquant/codec/ggml/layouts.hpp"
#include "xquant/codec/ggml/small_blocks.hpp"
#include "xquant/codec/loops/peaks.hpp"
#include "xquant/core/block_format.hpp"
#include "xquant/core/config.hpp"
#include "xquant/core/lane.hpp"
#include "xquant/core/rounding.hpp"
#include "xquant/core/status.hpp"

namespace xq::ggml {

struct q8_0 {
    static constexpr std::size_t block_size = 32;
    static constexpr std::size_t block_bytes = 34;
    static constexpr detail::gguf_facts gguf{.name = "Q8_0", .type = 8, .file_type = 7};
};

}  // namespace xq::ggml

namespace xq::detail::inline XQUANT_ISA {

struct q8_0_rule {
    using layout = byte_layout;
    using keys = magnitude_keys;

    template <class V>
    XQUANT_INLINE static constexpr errc choose(block_batch<V>& batch) noexcept {
        return batch.set_scales(float_of(batch.up) / 127.0F);
    }
    // Ties go away from zero. Setting the last bit moves a tie outwards, and takes nothing else across one.
    template <class V>
    XQUANT_INLINE static constexpr ints_of<V> code(const V& x, float multiplier) noexcept {
        const V position = float_of(bits_of(x * multiplier) | 1);
        if constexpr (number<V>)
            return nearest_even(position);
        else
            return rounded(position);
    }
    template <class I>
    XQUANT_INLINE static constexpr auto level(const I& code) noexcept {
        return to_float(code);
    }
};

small_block_codec<ggml::q8_0, q8_0_rule> codec_of(ggml::q8_0);

}  // namespace xq::detail::inline XQUANT_ISA
