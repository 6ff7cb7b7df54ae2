// Coding ggml's blocks of 32. Scales are chosen for a batch of blocks at once, one to a lane; codes block by block.
//
// A rule has a `layout`, the `keys` of the peaks that it needs, and
//     choose(batch)                 fills in the batch's parameters, or fails
//     code(x, multiplier)           for x less the minimum
//     level(code)                   what the scale multiplies
#pragma once

#include <cstddef>
#include <cstdint>

#include "xquant/codec/ggml/scales.hpp"
#include "xquant/core/config.hpp"
#include "xquant/core/lane.hpp"
#include "xquant/core/status.hpp"
#include "xquant/formats/f16.hpp"
#include "xquant/simd/block_lanes.hpp"
#include "xquant/simd/cache.hpp"
#include "xquant/simd/memory.hpp"

namespace xq::detail::inline XQUANT_ISA {

template <class V>
struct block_batch {
    using ints = ints_of<V>;
    static constexpr std::size_t block_size = 32;

    const float* values;
    std::size_t count;  // the lanes beyond it stand for blocks of zeros
    ints up;
    ints down;

    alignas(V) float multipliers[width<V>];
    alignas(V) float mins[width<V>];
    std::byte stored_scales[2 * width<V>];
    std::byte stored_mins[2 * width<V>];

    // False if a value is not finite.
    template <class Keys>
    [[nodiscard]] XQUANT_LOOP constexpr bool find_peaks() noexcept {
        using one = ints_of<register_of<V>>;
        alignas(V) std::int32_t ups[width<V>]{};
        alignas(V) std::int32_t downs[width<V>]{};
        const auto of_block = [first = values](std::size_t at)
                                  XQUANT_INLINE_LAMBDA { return keys_of_block<Keys>(first + at * block_size); };
        std::size_t block = 0;
        if constexpr (!number<V>) {
            for (; block + width<one> <= count; block += width<one>) {
                const auto [its_up, its_down] = max_of_each<width<one>>(of_block, block);
                store(ups + block, its_up);
                if constexpr (Keys::two_sided) store(downs + block, its_down);
            }
        }
        for (; block < count; ++block) {
            const auto [its_up, its_down] = of_block(block);
            ups[block] = max_of_lanes(its_up);
            if constexpr (Keys::two_sided) downs[block] = max_of_lanes(its_down);
        }
        up = load<ints>(ups);
        down = Keys::two_sided ? load<ints>(downs) : up;
        return !any(max(up, down) >= infinity_bits);
    }

    // Each block's first value that `matches` its entry of `found`, in the lanes that are `unsure`.
    template <class Mask, class Matches>
    [[nodiscard]] XQUANT_INLINE constexpr V first_where(const Mask& unsure, const V& found,
                                                        Matches matches) const noexcept {
        if (!any(unsure)) return found;
        float each[width<V>];
        store(each, found);
        for (std::uint32_t left = bits_where(unsure); left != 0; left &= left - 1) {
            const auto block = static_cast<std::size_t>(__builtin_ctzl(left));
            const float* value = values + block * block_size;
            while (!matches(*value, each[block])) ++value;
            each[block] = *value;
        }
        return load<V>(each);
    }

    // The first value of the largest magnitude, or +0, from around_zero_keys.
    [[nodiscard]] XQUANT_INLINE constexpr V signed_peak() const noexcept {
        const ints above = max(up, 0);
        const V peak = float_of(select(down > above, down | sign_bit, above));
        return first_where(max(above, 1) == select(down == above, down, ints{0}), peak,
                           [](float x, float size) XQUANT_INLINE_LAMBDA { return magnitude(x) == size; });
    }

    // Codes come from the scale as it is before f16 rounds it.
    XQUANT_INLINE constexpr errc set_scales(const V& scales) noexcept {
        store_short<f16>(stored_scales, 0, scales);
        store(multipliers, inverse_or_zero(scales));
        return any_overflows_f16(scales) ? errc::scale_overflow : errc::ok;
    }

private:
    template <class Keys>
    XQUANT_INLINE static constexpr auto keys_of_block(const float* x) noexcept {
        using one = register_of<V>;
        const auto first = bits_of(load<one>(x));
        key_pair<ints_of<one>> keys{Keys::up(first), Keys::down(first)};
#pragma GCC unroll 8
        for (std::size_t i = width<one>; i < block_size; i += width<one>) {
            const auto bits = bits_of(load<one>(x + i));
            keys = {max(keys.up, Keys::up(bits)), max(keys.down, Keys::down(bits))};
        }
        return keys;
    }
};

template <class Format, class Rule>
struct small_block_codec {
    using layout = typename Rule::layout;

    // A batch is coded only once the next has its scales, so that nothing waits for the divisions.
    template <class V>
    XQUANT_INLINE static constexpr errc encode(const float* values, std::size_t count, std::byte* bytes,
                                               bool stream) noexcept {
        block_batch<V> batches[2];
        alignas(64) std::byte staged[width<V> * Format::block_bytes];
        for (std::size_t turn = 0, first = 0; first < count + width<V>; turn ^= 1, first += width<V>) {
            if (first < count) {
                block_batch<V>& batch = batches[turn];
                batch.values = values + first * Format::block_size;
                batch.count = min(width<V>, count - first);
                if (!batch.template find_peaks<typename Rule::keys>()) return errc::non_finite;
                if (const errc fault = Rule::choose(batch); fault != errc::ok) return fault;
            }
            if (first == 0) continue;
            std::byte* const to = bytes + (first - width<V>)*Format::block_bytes;
            const bool staging = stream && first <= count;
            write(batches[turn ^ 1], staging ? staged : to);
            if (staging) store_output(to, staged, true);
        }
        return errc::ok;
    }

    // A level has so few bits that its product with an f16 is exact: fusing it with the sum changes nothing.
    template <class V>
    XQUANT_INLINE static constexpr bool decode(const std::byte* block, float* values, bool stream) noexcept {
        float scale = 0;
        float least = 0;
        if constexpr (layout::scale_bytes == 2) {
            if (!read_scale<V>(block, scale)) return false;
        } else {
            if (!Rule::read_power(block, scale)) return false;
        }
        if constexpr (layout::has_min) {
            if (!read_scale<V>(block + layout::min_at, least)) return false;
        }
        for_each_step_of<V, Format::block_size>([&](std::size_t i) XQUANT_INLINE_LAMBDA {
            const V scaled = Rule::level(layout::template load_codes<ints_of<V>>(block, i)) * scale;
            store_output(values + i, layout::has_min ? scaled + least : scaled, stream);
        });
        return true;
    }

private:
    template <class V>
    XQUANT_INLINE static constexpr void write(const block_batch<V>& batch, std::byte* bytes) noexcept {
        constexpr std::size_t ahead = 16384;  // well past the batch whose peaks come next
        const float* values = batch.values;
        const std::size_t count = batch.count;
        for (std::size_t b = 0; b < count; ++b, values += Format::block_size, bytes += Format::block_bytes) {
            copy_to_bytes(bytes, batch.stored_scales + b * layout::scale_bytes, layout::scale_bytes);
            if constexpr (layout::has_min) copy_to_bytes(bytes + layout::min_at, batch.stored_mins + 2 * b, 2);
            layout::template store_codes<ints_of<V>>(bytes, [&](std::size_t i) XQUANT_INLINE_LAMBDA {
                prefetch<V, 32>(values + i, ahead);
                V x = load<V>(values + i);
                if constexpr (layout::has_min) x = x - batch.mins[b];
                return Rule::code(x, batch.multipliers[b]);
            });
        }
    }
};

}  // namespace xq::detail::inline XQUANT_ISA
