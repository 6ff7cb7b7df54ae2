// Q4_1 and Q5_1: the codes span a block from its minimum to its maximum. The arithmetic is ggml's, step for step.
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
#include "xquant/formats/f16.hpp"

namespace xq::ggml {

struct q4_1 {
    static constexpr std::size_t block_size = 32;
    static constexpr std::size_t block_bytes = 20;
    static constexpr detail::gguf_facts gguf{.name = "Q4_1", .type = 3, .file_type = 3};
};

struct q5_1 {
    static constexpr std::size_t block_size = 32;
    static constexpr std::size_t block_bytes = 24;
    static constexpr detail::gguf_facts gguf{.name = "Q5_1", .type = 7, .file_type = 9};
};

}  // namespace xq::ggml

namespace xq::detail::inline XQUANT_ISA {

template <int Bits>
struct min_max_rule {
    using layout = nibble_layout<Bits, true>;
    using keys = exact_keys;

    template <class V>
    XQUANT_INLINE static constexpr errc choose(block_batch<V>& batch) noexcept {
        // The keys put -0 below +0, but ggml keeps whichever comes first.
        const ints_of<V> lowest = keys::up(batch.down ^ -1);
        const auto unsure = select(lane_indices<ints_of<V>>() < static_cast<std::int32_t>(batch.count), lowest,
                                   ints_of<V>{0}) == sign_bit;
        const V least = batch.first_where(unsure, float_of(lowest),
                                          [](float x, float zero) XQUANT_INLINE_LAMBDA { return x == zero; });
        if (any_overflows_f16(least)) return errc::scale_overflow;
        store(batch.mins, least);
        store_short<f16>(batch.stored_mins, 0, least);
        return batch.set_scales(magnitude(float_of(keys::up(batch.up)) - least) / float{(1 << Bits) - 1});
    }
    template <class V>
    XQUANT_INLINE static constexpr ints_of<V> code(const V& x, float multiplier) noexcept {
        return to_int(times(x, multiplier) + 0.5F);
    }
    template <class I>
    XQUANT_INLINE static constexpr auto level(const I& code) noexcept {
        return to_float(code);
    }
};

small_block_codec<ggml::q4_1, min_max_rule<4>> codec_of(ggml::q4_1);
small_block_codec<ggml::q5_1, min_max_rule<5>> codec_of(ggml::q5_1);

}  // namespace xq::detail::inline XQUANT_ISA
