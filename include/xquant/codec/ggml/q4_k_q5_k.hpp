// Q4_K and Q5_K: value = scale * code - minimum, in sub-blocks of 32.
#pragma once

#include <cstddef>
#include <cstdint>

#include "xquant/codec/ggml/k_blocks.hpp"
#include "xquant/codec/ggml/k_search.hpp"
#include "xquant/codec/ggml/layouts.hpp"
#include "xquant/codec/ggml/q4_0_q5_0.hpp"
#include "xquant/codec/ggml/q4_1_q5_1.hpp"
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

struct q4_k {
    static constexpr std::size_t block_size = 256;
    static constexpr std::size_t block_bytes = 144;
    static constexpr detail::gguf_facts gguf{.name = "Q4_K", .type = 12, .file_type = 14, .fallback = q5_0{}};
};

struct q5_k {
    static constexpr std::size_t block_size = 256;
    static constexpr std::size_t block_bytes = 176;
    static constexpr detail::gguf_facts gguf{.name = "Q5_K", .type = 13, .file_type = 16, .fallback = q5_1{}};
};

}  // namespace xq::ggml

namespace xq::detail::inline XQUANT_ISA {

template <class Format, int Bits>
struct affine_k_codec {
    using layout = affine_k_layout<Bits>;
    using codes = code_span<0, (1 << Bits) - 1>;

    template <class V>
    static constexpr std::size_t batch_size = max(width<register_of<V>> / layout::subs, 1);

    template <class V>
    XQUANT_INLINE static constexpr errc encode_batch(const float* values, std::size_t count,
                                                     std::byte* bytes) noexcept {
        using one = register_of<V>;
        constexpr std::size_t lanes = batch_size<V> * layout::subs;
        sub_blocks<one, layout::sub_size> groups[lanes / width<one>];
        float scales[lanes];
        float mins[lanes];
        for (std::size_t s = 0; s < lanes; s += width<one>) {
            auto& group = groups[s / width<one>];
            if (!group.read(values + s * layout::sub_size, count * layout::subs - s)) return errc::non_finite;
            const one least = min(group.lowest, 0.0F);
            if (any_overflows_f16(least / 63.0F) || any_overflows_f16((group.highest - least) / (63.0F * codes::top)))
                return errc::scale_overflow;
            const affine<one> fitted = fit_affine<codes>(group);
            store(scales + s, fitted.scale);
            store(mins + s, fitted.min);
        }

        float scale_units[lanes]{};
        float min_units[lanes]{};
        for (std::size_t b = 0; b < count; ++b) {
            const f16 scale_unit = unit_for(scales + b * layout::subs, layout::subs, 63);
            const f16 min_unit = unit_for(mins + b * layout::subs, layout::subs, 63);
            store_bytes(bytes + b * Format::block_bytes + layout::scale_unit_at, scale_unit.bits);
            store_bytes(bytes + b * Format::block_bytes + layout::min_unit_at, min_unit.bits);
            for (std::size_t s = b * layout::subs; s < (b + 1) * layout::subs; ++s) {
                scale_units[s] = widen_f16<V>(scale_unit.bits);
                min_units[s] = widen_f16<V>(min_unit.bits);
            }
        }

        float scale_counts[lanes];
        float min_counts[lanes];
        float multipliers[lanes];
        for (std::size_t s = 0; s < lanes; s += width<one>) {
            const affine<one> units{load<one>(scale_units + s), load<one>(min_units + s)};
            const affine<one> counts =
                count_affine<codes>(groups[s / width<one>], {load<one>(scales + s), load<one>(mins + s)}, units);
            store(scale_counts + s, counts.scale);
            store(min_counts + s, counts.min);
            store(multipliers + s, inverse_or_zero(counts.scale * units.scale));
            store(mins + s, counts.min * units.min);
        }

        for (std::size_t b = 0; b < count; ++b, values += Format::block_size, bytes += Format::block_bytes) {
            const std::size_t first = b * layout::subs;
            layout::store_counts(bytes, {as_bytes(scale_counts + first), as_bytes(min_counts + first)});
            layout::template store_codes<ints_of<V>>(bytes, [&](std::size_t i) XQUANT_INLINE_LAMBDA {
                const std::size_t s = first + i / layout::sub_size;
                return codes::code((load<V>(values + i) + mins[s]) * multipliers[s]);
            });
        }
        return errc::ok;
    }

    // Every product is exact, so fusing changes nothing.
    template <class V>
    XQUANT_INLINE static constexpr bool decode(const std::byte* block, float* values, bool stream) noexcept {
        affine<float> units{};
        if (!read_scale<V>(block + layout::scale_unit_at, units.scale) ||
            !read_scale<V>(block + layout::min_unit_at, units.min))
            return false;
        const auto counts = layout::load_counts(block);
        float scales[layout::subs];
        float mins[layout::subs];
        multiply_bytes<V>(counts.scales, units.scale, scales);
        multiply_bytes<V>(counts.mins, units.min, mins);
#pragma GCC unroll 8
        for (std::size_t s = 0; s < layout::subs; ++s) {
            for_each_step_of<V, layout::sub_size>([&](std::size_t j) XQUANT_INLINE_LAMBDA {
                const std::size_t i = s * layout::sub_size + j;
                const V levels = to_float(layout::template load_codes<ints_of<V>>(block, i));
                store_output(values + i, levels * scales[s] - mins[s], stream);
            });
        }
        return true;
    }

private:
    XQUANT_INLINE static constexpr std::uint64_t as_bytes(const float* counts) noexcept {
        std::uint64_t all = 0;
        for (std::size_t s = 0; s < layout::subs; ++s) all |= static_cast<std::uint64_t>(to_int(counts[s])) << (8 * s);
        return all;
    }
};

in_batches<ggml::q4_k, affine_k_codec<ggml::q4_k, 4>> codec_of(ggml::q4_k);
in_batches<ggml::q5_k, affine_k_codec<ggml::q5_k, 5>> codec_of(ggml::q5_k);

}  // namespace xq::detail::inline XQUANT_ISA
