// IQ4_NL: sixteen uneven levels, under a scale that is searched for as ggml does, with its sums in its order.
#pragma once

#include <cstddef>
#include <type_traits>

#include "xquant/codec/ggml/layouts.hpp"
#include "xquant/codec/ggml/scales.hpp"
#include "xquant/codec/ggml/small_blocks.hpp"
#include "xquant/codec/loops/peaks.hpp"
#include "xquant/core/block_format.hpp"
#include "xquant/core/config.hpp"
#include "xquant/core/lane.hpp"
#include "xquant/core/status.hpp"
#include "xquant/simd/block_lanes.hpp"
#include "xquant/simd/transpose.hpp"

namespace xq::ggml {

struct iq4_nl {
    static constexpr std::size_t block_size = 32;
    static constexpr std::size_t block_bytes = 18;
    static constexpr detail::gguf_facts gguf{.name = "IQ4_NL", .type = 20, .file_type = 25};
};

}  // namespace xq::ggml

namespace xq::detail::inline XQUANT_ISA {

struct iq4_nl_rule {
    using layout = nibble_layout<4, false>;
    using keys = around_zero_keys;

    template <class V>
    XQUANT_INLINE static constexpr errc choose(block_batch<V>& batch) noexcept {
        using one = register_of<V>;
        const V peaks = batch.signed_peak();
        if (any(magnitude(peaks) >= 0x1p24F)) return errc::scale_overflow;  // twice over, and the sums stay finite
        float each[width<V>];
        store(each, peaks);
        for (std::size_t b = 0; b < batch.count; b += width<one>) {
            one x[32];
            transpose(batch.values + 32 * b, batch.count - b, x);
            store(each + b, best_scale(x, load<one>(each + b)));
        }
        return batch.set_scales(load<V>(each));
    }

    // A straight line finds the code or the one below it, and a midpoint decides.
    template <class V, class Multiplier>
    XQUANT_INLINE static constexpr ints_of<V> code(const V& x, const Multiplier& multiplier) noexcept {
        const V position = x * multiplier;
        const ints_of<V> guess = to_int(clamp(position * 0.072F + 7.875F, 0.0F, 14.0F));
        return select(position >= look_up(midpoints, 16, guess), guess + 1, guess);
    }

    template <class I>
    XQUANT_INLINE static constexpr auto level(const I& code) noexcept {
        return look_up(levels, 16, code);
    }

private:
    static constexpr float levels[16]{-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113};
    static constexpr float midpoints[16]{-115.5F, -93.5F, -74,   -57,   -42, -28.5F, -16, -4.5F,
                                         7,       19,     31.5F, 45.5F, 61,  79,     101};

    // Least squares, weighted by x^2, for the codes that put the peak at 127 and at each of -134 to -120.
    template <class R>
    XQUANT_INLINE static constexpr R best_scale(const R (&x)[32], const R& signed_peak) noexcept {
        const auto negligible = magnitude(signed_peak) < 1e-15F;
        const R peak = select(negligible, R{1}, signed_peak);
        R scale = 0;
        R best = 0;
        for (int place = -135; place <= -120; ++place) {
            const bool first = place == -135;
            const R multiplier = first ? R{1} / (peak / 127.0F) : to_float(place) / peak;
            R along = 0;
            R norm = 0;
            for (const R& value : x) {
                const R its_level = level(code(value, multiplier));
                const R weighted = value * value * its_level;
                along = along + times(weighted, value);
                norm = norm + times(weighted, its_level);
            }
            const R fitted = along / select(negligible, R{1}, norm);
            const auto better = overflowing_product(along, along) > (first ? R{-1} : overflowing_product(best, norm));
            scale = select(better, fitted, scale);
            best = select(better, fitted * along, best);
        }
        return select(negligible, R{0}, scale);
    }

    // Values above 10^5 make these infinite in ggml too, but a constant expression may not overflow.
    template <class R>
    XQUANT_INLINE static constexpr R overflowing_product(const R& a, const R& b) noexcept {
        if constexpr (number<R>) {
            if (std::is_constant_evaluated() && double{a} * double{b} >= 0x1.ffffffp127_f64)
                return float_of(infinity_bits);
        }
        return a * b;
    }
};

small_block_codec<ggml::iq4_nl, iq4_nl_rule> codec_of(ggml::iq4_nl);

}  // namespace xq::detail::inline XQUANT_ISA
