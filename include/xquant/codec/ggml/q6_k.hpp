// Q6_K: value = scale * (code - 32), in sub-blocks of 16 whose scales have either sign.
#pragma once

#include <cstddef>
#include <cstdint>

#include "xquant/codec/ggml/k_blocks.hpp"
#include "xquant/codec/ggml/k_search.hpp"
#include "xquant/codec/ggml/layouts.hpp"
#include "xquant/codec/ggml/q8_0.hpp"
#include "xquant/codec/ggml/scales.hpp"
#include "xquant/core/block_format.hpp"
#include "xquant/core/config.hpp"
#include "xquant/core/lane.hpp"
#include "xquant/core/status.hpp"
#include "xquant/formats/f16.hpp"
#include "xquant/simd/block_lanes.hpp"
#include "xquant/simd/cache.hpp"
#include "xquant/simd/memory.hpp"

namespace xq::ggml {

struct q6_k {
    static constexpr std::size_t block_size = 256;
    static constexpr std::size_t block_bytes = 210;
    static constexpr detail::gguf_facts gguf{.name = "Q6_K", .type = 14, .file_type = 18, .fallback = q8_0{}};
};

}  // namespace xq::ggml

namespace xq::detail::inline XQUANT_ISA {

template <class Format>
struct q6_k_codec {
    using layout = q6_k_layout;
    using codes = code_span<-layout::zero_code, layout::zero_code - 1>;

    template <class V>
    static constexpr std::size_t batch_size = 1;

    template <class V>
    XQUANT_INLINE static constexpr errc encode_batch(const float* values, std::size_t /*count*/,
                                                     std::byte* block) noexcept {
        using one = register_of<V>;
        sub_blocks<one, layout::sub_size> groups[layout::subs / width<one>];
        float peaks[layout::subs];
        for (std::size_t s = 0; s < layout::subs; s += width<one>) {
            auto& group = groups[s / width<one>];
            if (!group.read(values + s * layout::sub_size, layout::subs - s)) return errc::non_finite;
            if (any_overflows_f16(group.peak / (32.0F * 128))) return errc::scale_overflow;
            store(peaks + s, group.peak);
        }

        // 30 leaves the largest sub-block some scales to choose from.
        const f16 stored_unit = unit_for(peaks, layout::subs, 30.0F * 127);
        const float unit = widen_f16<V>(stored_unit.bits);
        store_bytes(block + layout::scale_unit_at, stored_unit.bits);

        float counts[layout::subs];
        float multipliers[layout::subs];
        for (std::size_t s = 0; s < layout::subs; s += width<one>) {
            const one count = count_symmetric<codes>(groups[s / width<one>], unit);
            store(counts + s, count);
            store(multipliers + s, inverse_or_zero(count * unit));
        }
        for (std::size_t s = 0; s < layout::subs; ++s)
            byte_field::store(block + layout::counts_at, s, to_int(counts[s]));
        layout::store_codes<ints_of<V>>(block, [&](std::size_t i) XQUANT_INLINE_LAMBDA {
            return codes::code(load<V>(values + i) * spread_over_16<V>(multipliers, i)) + layout::zero_code;
        });
        return errc::ok;
    }

    template <class V>
    XQUANT_INLINE static constexpr bool decode(const std::byte* block, float* values, bool stream) noexcept {
        float unit = 0;
        if (!read_scale<V>(block + layout::scale_unit_at, unit)) return false;
        float scales[layout::subs];
        for (std::size_t s = 0; s < layout::subs; s += 8)
            multiply_bytes<V>(load_bytes<std::uint64_t>(block + layout::counts_at + s), unit, scales + s);
#pragma GCC unroll 8
        for (std::size_t i = 0; i < Format::block_size; i += width<V>) {
            const V levels = to_float(layout::load_codes<ints_of<V>>(block, i) - layout::zero_code);
            store_output(values + i, levels * spread_over_16<V>(scales, i), stream);
        }
        return true;
    }
};

in_batches<ggml::q6_k, q6_k_codec<ggml::q6_k>> codec_of(ggml::q6_k);

}  // namespace xq::detail::inline XQUANT_ISA
