// Requantization, a register at a time.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "xquant/core/config.hpp"
#include "xquant/core/fixed_point.hpp"
#include "xquant/core/lane.hpp"
#include "xquant/simd/code_lanes.hpp"
#include "xquant/simd/element_lanes.hpp"
#include "xquant/simd/memory.hpp"

namespace xq::detail::integer::inline XQUANT_ISA {

// Rounding::apply with a multiplier for each lane. Results of 2^29 and more, which any clamp removes, may differ.
template <class Rounding, class I>
class rescaler {
public:
    XQUANT_INLINE rescaler(I value, I shift) noexcept : value_{value}, shift_{shift} {}

    XQUANT_INLINE I operator()(I sums) const noexcept {
        if constexpr (number<I>) {
            return Rounding::apply(sums, {value_, shift_});
        } else if constexpr (std::is_same_v<Rounding, float_rounding>) {
            return scaled_in_float(sums, value_, shift_);
        } else {
            std::int32_t lanes[3][width<I>];
            store(lanes[0], sums);
            store(lanes[1], value_);
            store(lanes[2], shift_);
            for (std::size_t i = 0; i < width<I>; ++i)
                lanes[0][i] = Rounding::apply(lanes[0][i], {lanes[1][i], lanes[2][i]});
            return load<I>(lanes[0]);
        }
    }

private:
    I value_;
    I shift_;
};

// What both fixed-point roundings begin with: (sum * 2^left * value + nudge) >> 31. They end with a shift by `right`.
template <class I>
struct high_product {
    XQUANT_INLINE high_product(I factor, I shift) noexcept
        : value{factor},
          left{max(shift, I{0})},
          right{left - shift},
          limit{code_lanes<I>::shift_right(INT32_MAX, left)},
          dropped{code_lanes<I>::shift_right(INT32_MAX, 31 - right)},
          grows{any(shift > 0)} {}

    XQUANT_INLINE I operator()(I sums, I nudge) const noexcept {
        if (grows) sums = code_lanes<I>::shift_left(clamp(sums, limit ^ -1, limit), left);
        return code_lanes<I>::doubled_high(sums, value, nudge);
    }
    // One more where the bits that the shift drops are above `tie`.
    [[nodiscard]] XQUANT_INLINE I shifted(I high, I tie) const noexcept {
        return code_lanes<I>::shift_right(high, right) - ((tie - (high & dropped)) >> 31);
    }

    I value;
    I left;
    I right;
    I limit;
    I dropped;
    bool grows;
};

template <class I>
    requires(!number<I>)
class rescaler<double_rounding, I> {
public:
    XQUANT_INLINE rescaler(I value, I shift) noexcept : product_{value, shift} {}

    XQUANT_INLINE I operator()(I sums) const noexcept {
        const I high = product_(sums, 0x40000000);
        return product_.shifted(high, (product_.dropped >> 1) - (high >> 31));
    }

private:
    high_product<I> product_;
};

// Single rounding by factors below 1/4, as nearly all are: the product's low half cannot change the result.
template <class I>
class small_rescaler {
public:
    XQUANT_INLINE static bool takes(I shift) noexcept { return !any(shift > -2); }

    small_rescaler() = default;
    XQUANT_INLINE small_rescaler(I value, I shift) noexcept
        : value_{value}, right_{-1 - shift}, half_{code_lanes<I>::shift_left(1, right_) >> 1} {}

    XQUANT_INLINE I operator()(I sums) const noexcept {
        return code_lanes<I>::shift_right(code_lanes<I>::high(sums, value_) + half_, right_);
    }

private:
    I value_;
    I right_;
    I half_;
};

// Helium's instructions round, and its loops have one factor for all lanes.
template <class I>
    requires is_helium<I>
class small_rescaler<I> {
public:
    XQUANT_INLINE small_rescaler(std::int32_t value, std::int32_t shift) noexcept : value_{value}, shift_{shift} {}

    XQUANT_INLINE I operator()(I sums) const noexcept {
        return code_lanes<I>::shift_rounding(code_lanes<I>::doubled_high(sums, value_), shift_);
    }

private:
    std::int32_t value_;
    std::int32_t shift_;
};

// Single rounding by factors of 1/2 and more, of sums that have room for the shift. Not for a host's vectors.
template <class I>
struct large_rescaler {
    XQUANT_INLINE I operator()(I sums) const noexcept { return rounded_high(sums << shift, value); }

    std::int32_t value;
    std::int32_t shift;
};

template <class I>
    requires is_helium<I>
class rescaler<single_rounding, I> {
public:
    XQUANT_INLINE rescaler(std::int32_t value, std::int32_t shift) noexcept : value_{value}, shift_{shift} {}

    XQUANT_INLINE I operator()(I sums) const noexcept {
        if (shift_ < 0) return small_rescaler<I>{value_, shift_}(sums);
        return rounded_high(code_lanes<I>::shift_left_saturating(sums, shift_), value_);
    }

private:
    std::int32_t value_;
    std::int32_t shift_;
};

// The bits by which sums must move up for a factor to be small.
XQUANT_INLINE constexpr std::int32_t bits_to_small(std::int32_t shift) noexcept {
    return max<std::int32_t>(shift + 2, 0);
}

// Nearly every sum has room for that, which spares a small processor the shift and the clamp in 64 bits.
template <std::integral I>
class rescaler<single_rounding, I> {
public:
    XQUANT_INLINE rescaler(I value, I shift) noexcept
        : factor_{value, shift},
          left_{bits_to_small(shift)},
          limit_{INT32_MAX >> min<I>(left_, 31)},
          small_{value, shift - left_} {}

    XQUANT_INLINE I operator()(I sums) const noexcept {
        return (sums ^ (sums >> 31)) < limit_ ? small_(sums << left_) : exactly(sums, factor_);
    }

private:
    [[gnu::noinline]] static I exactly(I sum, fixed_multiplier factor) noexcept {
        return single_rounding::apply(sum, factor);
    }

    fixed_multiplier factor_;
    I left_;
    I limit_;
    small_rescaler<I> small_;
};

template <class I>
    requires(!number<I> && !is_helium<I>)
class rescaler<single_rounding, I> {
public:
    XQUANT_INLINE rescaler(I value, I shift) noexcept
        : product_{value, shift}, nudge_{select(shift < 0, I{0}, I{0x40000000})} {}

    XQUANT_INLINE I operator()(I sums) const noexcept {
        return product_.shifted(product_(sums, nudge_), product_.dropped >> 1);
    }

private:
    high_product<I> product_;
    I nudge_;
};

}  // namespace xq::detail::integer::inline XQUANT_ISA
