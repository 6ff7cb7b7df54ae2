// Q4_0 and Q5_0: the peak gets the lowest code, whatever its sign. The arithmetic is ggml's, step for step.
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

struct q4_0 {
    static constexpr std::size_t block_size = 32;
    static constexpr std::size_t block_bytes = 18;
    static constexpr detail::gguf_facts gguf{.name = "Q4_0", .type = 2, .file_type = 2};
};

struct q5_0 {
    static constexpr std::size_t block_size = 32;
    static constexpr std::size_t block_bytes = 22;
    static constexpr detail::gguf_facts gguf{.name = "Q5_0", .type = 6, .file_type = 8};
};

}  // namespace xq::ggml

namespace xq::detail::inline XQUANT_ISA {

template <int Bits>
struct signed_peak_rule {
    using layout = nibble_layout<Bits, false>;
    using keys = around_zero_keys;
    static constexpr std::int32_t zero_code = 1 << (Bits - 1);

    template <class V>
    XQUANT_INLINE static constexpr errc choose(block_batch<V>& batch) noexcept {
        return batch.set_scales(batch.signed_peak() * (-1.0F / zero_code));
    }
    template <class V>
    XQUANT_INLINE static constexpr ints_of<V> code(const V& x, float multiplier) noexcept {
        return to_int(min(times(x, multiplier) + (zero_code + 0.5F), 2.0F * zero_code - 1));
    }
    template <class I>
    XQUANT_INLINE static constexpr auto level(const I& code) noexcept {
        return to_float(code - zero_code);
    }
};

small_block_codec<ggml::q4_0, signed_peak_rule<4>> codec_of(ggml::q4_0);
small_block_codec<ggml::q5_0, signed_peak_rule<5>> codec_of(ggml::q5_0);

}  // namespace xq::detail::inline XQUANT_ISA
