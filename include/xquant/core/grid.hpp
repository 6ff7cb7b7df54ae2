// A grid is where a format's codes lie on the number line, measured in scales. It takes a position to the nearest code,
// and back.
#pragma once

#include <cstdint>
#include <type_traits>

#include "xquant/core/config.hpp"
#include "xquant/core/float_layout.hpp"
#include "xquant/core/format.hpp"
#include "xquant/core/lane.hpp"
#include "xquant/core/rounding.hpp"

namespace xq::detail {

template <format_kind Kind, class V>
class grid;

template <class V>
class grid<format_kind::integer, V> {
public:
    XQUANT_INLINE constexpr grid(const ints_of<V>& zero_point, const coding& format) noexcept
        : zero_point_{zero_point}, codes_{format.codes} {}

    // Clamp as float: too large a value cannot be converted. Add the zero point last: an odd one would flip the ties.
    template <class Rounding>
    [[nodiscard]] XQUANT_INLINE constexpr ints_of<V> code(const V& position, draw chance) const noexcept {
        const V inside = clamp(position, to_float(codes_.q_min - zero_point_), to_float(codes_.q_max - zero_point_));
        return round_by<Rounding>(inside, chance) + zero_point_;
    }

    [[nodiscard]] XQUANT_INLINE constexpr V position(const ints_of<V>& code) const noexcept {
        return to_float(code - zero_point_);
    }

private:
    ints_of<V> zero_point_;
    code_range codes_;
};

template <class V>
class grid<format_kind::mx_int8, V> {
public:
    XQUANT_INLINE constexpr grid(const ints_of<V>& /*zero_point*/, const coding& format) noexcept : whole_{0, format} {}

    template <class Rounding>
    [[nodiscard]] XQUANT_INLINE constexpr ints_of<V> code(const V& position, draw chance) const noexcept {
        return whole_.template code<Rounding>(position * (1 / mx_int8_unit), chance);
    }
    [[nodiscard]] XQUANT_INLINE constexpr V position(const ints_of<V>& code) const noexcept {
        return to_float(code) * mx_int8_unit;
    }

private:
    grid<format_kind::integer, V> whole_;
};

template <class V>
class grid<format_kind::small_float, V> {
    using ints = ints_of<V>;

public:
    XQUANT_INLINE constexpr grid(const ints& /*zero_point*/, const coding& format) noexcept
        : magnitudes_{format.floats},
          sign_shift_{32 - format.bits},
          infinity_{format.floats.specials == float_specials::infinity_and_nan ? magnitudes_.largest_code + 1 : -1} {}

    template <class Rounding>
    [[nodiscard]] XQUANT_INLINE constexpr ints code(const V& position, draw chance) const noexcept {
        const auto round = [chance](const V& units) XQUANT_INLINE_LAMBDA { return round_by<Rounding>(units, chance); };
        const ints size = min(magnitudes_.encode(position, round), magnitudes_.overflow_code);
        if constexpr (std::is_same_v<Rounding, stochastic_rule>) {
            // Chance has no say in overflow, or a block's largest value would now and then become NaN.
            if (const std::int32_t largest = magnitudes_.largest_code; magnitudes_.overflow_code > largest) {
                const ints nearest = code<ties_to_even>(position, chance) & magnitudes_.all_ones;
                return select(nearest > largest, nearest, min(size, largest)) | sign_of(position);
            }
        }
        return size | sign_of(position);
    }

    [[nodiscard]] XQUANT_INLINE constexpr ints keep_nan(const ints& code, const V& x) const noexcept {
        const bool has_nan = magnitudes_.largest_code != magnitudes_.all_ones;
        return has_nan && any(is_nan(x)) ? select(is_nan(x), sign_of(x) | magnitudes_.all_ones, code) : code;
    }

    [[nodiscard]] XQUANT_INLINE constexpr V position(const ints& code) const noexcept {
        const ints size = code & magnitudes_.all_ones;
        const ints special = select(size == infinity_, ints{infinity_bits}, ints{0x7FC00000});
        const ints bits = select(size > magnitudes_.largest_code, special, bits_of(magnitudes_.decode(size)));
        return float_of(bits | ((code << sign_shift_) & sign_bit));
    }

private:
    [[nodiscard]] XQUANT_INLINE constexpr ints sign_of(const V& x) const noexcept {
        return shift_in_zeros(bits_of(x) & sign_bit, sign_shift_);
    }

    minifloat magnitudes_;
    int sign_shift_;
    std::int32_t infinity_;
};

// A code is the number of midpoints that lie strictly below the position.
template <class V>
class grid<format_kind::code_book, V> {
    using ints = ints_of<V>;

public:
    XQUANT_INLINE constexpr grid(const ints& /*zero_point*/, const coding& format) noexcept
        : values_{format.book}, tree_{format.book_tree}, size_{1 << format.bits} {}

    template <class Rounding>
    [[nodiscard]] XQUANT_INLINE constexpr ints code(const V& position, draw /*chance*/) const noexcept {
        ints node = select(position > tree_[1], ints{1}, ints{0});
        const auto descend = [&](int level) XQUANT_INLINE_LAMBDA {
            node = plus_one_if(position > look_up(tree_ + level, level, node), node + node);
        };
        // The first levels are spelled out, so that each look-up knows its size.
        if (size_ > 2) descend(2);
        if (size_ > 4) descend(4);
        if (size_ > 8) descend(8);
        for (int level = 16; level < size_; level *= 2) descend(level);
        return node;
    }

    [[nodiscard]] XQUANT_INLINE constexpr V position(const ints& code) const noexcept {
        return look_up(values_, size_, code & (size_ - 1));
    }

private:
    const float* values_;
    const float* tree_;
    int size_;
};

}  // namespace xq::detail
