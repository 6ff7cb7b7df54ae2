// Faster leaf loops for the usual case: codes of up to 8 bits, ties to even, and runs that fill the lanes. They give
// the results of coding.hpp's loops, and say how many elements they did. Those loops do the rest: a last few elements,
// or everything again if a value or a scale turned out to be extreme.
#pragma once

#include <cstddef>
#include <cstdint>

#include "xquant/codec/loops/coding.hpp"
#include "xquant/codec/loops/filled_steps.hpp"
#include "xquant/core/config.hpp"
#include "xquant/core/lane.hpp"
#include "xquant/simd/cache.hpp"
#include "xquant/simd/divisor.hpp"
#include "xquant/simd/memory.hpp"

namespace xq::detail::inline XQUANT_ISA {

// All three arrays reach a register past `count`.
template <class V = narrow_floats>
struct divisor_loop {
    XQUANT_LOOP static void run(const float* scales, std::size_t count, bool multiplies, float* firsts,
                                float* seconds) noexcept {
        for (std::size_t i = 0; i < count; i += width<V>) {
            const auto [first, second] = divisor<V>::of(load<V>(scales + i), multiplies);
            store(firsts + i, first);
            store(seconds + i, second);
        }
    }
};

// Whether any value was NaN, for one addition each. Huge values may raise a false alarm.
template <class V>
class nan_watch {
public:
    XQUANT_INLINE V see(const V& values) noexcept {
        sum_ = sum_ + values.fold([](const auto& a, const auto& b) XQUANT_INLINE_LAMBDA { return a + b; });
        return values;
    }
    [[nodiscard]] XQUANT_INLINE bool saw_any() const noexcept { return any(is_nan(sum_)); }

private:
    typename V::one_register sum_{0.0F};
};

template <format_kind Kind, int Bits, class V = long_floats>
struct encode_fast_path {
    XQUANT_LOOP static std::size_t run(const float* values, const runs& given, const coding& given_format,
                                       bool multiplies, std::byte* fields, bool stream) noexcept {
        using isa = isa_of<V>;
        const runs all = given;
        const coding format = given_format;
        nan_watch<V> positions;
        const std::size_t done = for_each_filled<V>(all, [&](auto its, std::size_t i) XQUANT_INLINE_LAMBDA {
            prefetch<V>(values, i, all.ahead);
            const V x = load<V>(values + i);
            const auto codes = codes_of(x, positions.see(its.divide(x, multiplies)), format);
            store_output(fields + i / (8 / Bits), isa::template fields_above<Bits>(codes, 0, static_cast<char>(255)),
                         stream);
        });
        return positions.saw_any() ? 0 : done;
    }

private:
    // A small float gets its sign and its limit once there are half as many registers.
    XQUANT_INLINE static auto codes_of(const V& x, const V& position, const coding& format) noexcept {
        using isa = isa_of<V>;
        if constexpr (Kind == format_kind::small_float) {
            const minifloat magnitudes{format.floats};
            const auto sizes = isa::pack(
                magnitudes.encode(position, [](const V& units) XQUANT_INLINE_LAMBDA { return nearest_even(units); }));
            const auto signs = (isa::pack(bits_of(x)) >> 15) & static_cast<std::int16_t>(magnitudes.all_ones + 1);
            return min(sizes, static_cast<std::int16_t>(magnitudes.overflow_code)) | signs;
        } else {
            const coding fixed{
                .codes = format.codes, .bits = Bits, .book_tree = format.book_tree};  // for a tree of known depth
            return isa::pack(grid<Kind, V>{0, fixed}.template code<ties_to_even>(position, {}));
        }
    }
};

// Integers are clamped only once they are bytes.
template <int Bits, class V>
struct encode_fast_path<format_kind::integer, Bits, V> {
    XQUANT_LOOP static std::size_t run(const float* values, const runs& given, const coding& format, bool multiplies,
                                       std::byte* fields, bool stream) noexcept {
        const code_range codes = format.codes;
        using isa = isa_of<V>;
        using shorts = typename isa::shorts;
        const runs all = given;
        const auto lowest = static_cast<char>(codes.q_min);
        const auto span = static_cast<char>(codes.q_max - codes.q_min);
        shorts least{0};
        const std::size_t done = for_each_filled<V>(all, [&](auto its, std::size_t i) XQUANT_INLINE_LAMBDA {
            prefetch<V>(values, i, all.ahead);
            const shorts offset = isa::pack(its.zero_points()) - static_cast<std::int16_t>(codes.q_min);
            const shorts steps = isa::pack(rounded(its.divide(load<V>(values + i), multiplies)));
            least = min(least, steps);
            store_output(fields + i / (8 / Bits),
                         isa::template fields_above<Bits>(saturating_add(steps, offset), lowest, span), stream);
        });
        return any(least == INT16_MIN) ? 0 : done;
    }
};

template <class V = long_floats>
struct fake_fast_path {
    XQUANT_LOOP static std::size_t run(const float* values, const runs& given, code_range codes, bool multiplies,
                                       float* faked, bool stream) noexcept {
        const runs all = given;
        nan_watch<V> positions;
        const std::size_t done = for_each_filled<V>(all, [&](auto its, std::size_t i) XQUANT_INLINE_LAMBDA {
            prefetch<V>(values, i, all.ahead);
            const V zero_point = to_float(its.zero_points());
            const V position = positions.see(its.divide(load<V>(values + i), multiplies));
            const V inside = clamp(position, to_float(codes.q_min) - zero_point, to_float(codes.q_max) - zero_point);
            store_output(faked + i, value_at(inside, its.scales()), stream);
        });
        return positions.saw_any() ? 0 : done;
    }

private:
    // Adding 0 turns -0 into the 0 that a code decodes to.
    XQUANT_INLINE static V value_at(const V& position, const V& scale) noexcept {
        if constexpr (isa_of<V>::has_fma)
            return fma(nearest_whole(position), scale, 0.0F);
        else
            return ((position + rounding_bias) - rounding_bias) * scale;
    }
};

// `book` is read only for a code book, whose 16 entries the nibbles pick.
template <class Field, format_kind Kind = format_kind::integer, class V = long_floats>
struct decode_fast_path {
    XQUANT_LOOP static std::size_t run(const std::byte* fields, const runs& given, const float* book, float* values,
                                       bool stream) noexcept {
        const runs all = given;
        return for_each_filled<V, false>(all, [&](auto its, std::size_t i) XQUANT_INLINE_LAMBDA {
            prefetch<V, Field::bits>(fields + Field::offset(i), prefetch_bytes / 4);
            store_output(values + i, decoded<decltype(its)>(fields, i, book, its.scales(), its.zero_points()), stream);
        });
    }

private:
    template <class Params, class I, class Isa = isa_of<V>>
    XQUANT_INLINE static V decoded(const std::byte* fields, std::size_t i, [[maybe_unused]] const float* book,
                                   const V& scale, [[maybe_unused]] const I& zero_point) noexcept {
        if constexpr (Kind == format_kind::code_book) {
            return look_up(book, 16, Field::template load<I>(fields, i)) * scale;
        } else if constexpr (Field::bits == 4 && Isa::looks_up_nibbles && !Params::vary_in_register) {
            const I every_nibble = Isa::template every_nibble<Field::is_signed>();
            return Isa::look_up_nibbles(fields + i / 2, to_float(every_nibble - zero_point) * scale);
        } else {
            return to_float(Field::template load<I>(fields, i) - zero_point) * scale;
        }
    }
};

}  // namespace xq::detail::inline XQUANT_ISA
