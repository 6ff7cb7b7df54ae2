// Functions of one float, over lanes. Each keeps NaN, and is within a few units in the last place; only far out in its
// negative tail does a GELU lose more. The polynomials are minimax fits over the ranges that their callers use.
#pragma once

#include <cstddef>
#include <cstdint>

#include "xquant/core/config.hpp"
#include "xquant/core/lane.hpp"
#include "xquant/simd/float_lanes.hpp"
#include "xquant/simd/word_lanes.hpp"

namespace xq::detail::floating {

enum class curve : std::uint8_t {
    identity,
    clip,          // to [alpha, beta]
    hard_swish,    // x * clip(x / 6 + 1 / 2, 0, 1)
    leaky_relu,    // alpha * x below zero
    hard_sigmoid,  // clip(alpha * x + beta, 0, 1)
    sigmoid,
    swish,  // x * sigmoid(x)
    tanh,
    exp,
    erf,
    gelu,
    gelu_tanh,
};

struct function {
    curve kind = curve::identity;
    float alpha = 0;
    float beta = 0;
};

inline namespace XQUANT_ISA {

// NOLINTBEGIN(modernize-use-std-numbers): <numbers> is not freestanding, and ln(2) is split in two on purpose

// The highest power's coefficient comes first.
template <class V, class... Rest>
XQUANT_INLINE V polynomial(const V& x, float first, Rest... rest) noexcept {
    V sum{first};
    ((sum = multiply_add<V>(sum, x, rest)), ...);
    return sum;
}

template <class V>
XQUANT_INLINE V clipped(const V& x, const std::type_identity_t<V>& low, const std::type_identity_t<V>& high) noexcept {
    return at_most(at_least(x, low), high);
}

template <class V>
XQUANT_INLINE V hard_sigmoid_of(const V& x, float slope, float offset) noexcept {
    return clipped(multiply_add<V>(x, slope, offset), 0.0F, 1.0F);
}

template <class V>
XQUANT_INLINE V hard_swish_of(const V& x) noexcept {
    return x * hard_sigmoid_of(x, 1.0F / 6, 0.5F);
}

// 2^n * e^r, for |r| <= ln(2) / 2.
template <class V>
XQUANT_INLINE V exp_of(const V& given) noexcept {
    constexpr float lowest = -104;        // which gives less than half the least float
    constexpr float rounder = 0x1.8p23F;  // a sum with this has its whole part in its low bits
    const V x = clipped(given, lowest, 89.0F);
    const ints_of<V> n = bits_of(multiply_add<V>(x, 1.44269504F, rounder)) - bits_of(rounder);
    const V whole = to_float(n);
    const V r = multiply_add<V>(whole, 2.12194440e-4F, multiply_add<V>(whole, -0.693359375F, x));
    const V near_one =
        polynomial(r, 0.0013814558F, 0.00836873613F, 0.041668389F, 0.166665211F, 0.49999994F, 1.0F, 1.0F);
    // 2^n may be no float, but its halves are. An exact zero spares a masked softmax the processor's slow underflow.
    const ints_of<V> half = n >> 1;
    const V rest = select(given < lowest, V{0.0F}, float_of((n - half + 127) << 23));
    return unfused(near_one * float_of((half + 127) << 23) * rest);
}

template <class V>
XQUANT_INLINE V sigmoid_of(const V& x) noexcept {
    const V small = exp_of(-magnitude(x));
    return select(x < 0.0F, small, V{1.0F}) / (small + 1.0F);
}

template <class V>
XQUANT_INLINE V tanh_of(const V& x) noexcept {
    const V size = magnitude(x);
    const V square = size * size;
    const V series = polynomial(square, -0.00571703678F, 0.0206505787F, -0.0537434965F, 0.133314908F, -0.333332837F);
    const V far = V{1.0F} - V{2.0F} / (exp_of(size + size) + 1.0F);
    return with_sign_of(x, select(size < 0.625F, multiply_add<V>(series * square, size, size), far));
}

// The chance that a standard normal variable exceeds x >= 0.
template <class V>
XQUANT_INLINE V normal_tail(const V& x) noexcept {
    const V t = V{1.0F} / multiply_add<V>(x, 0.3F, 1.0F);
    const V ratio = polynomial(t, 0.0050019715F, 0.0129112527F, -0.113424495F, 0.160015836F, -0.0242439881F,
                               0.117095619F, 0.102581158F, 0.120415457F, 0.119647227F);
    return unfused(ratio * t * exp_of(x * x * -0.5F));
}

template <class V>
XQUANT_INLINE V erf_of(const V& x) noexcept {
    const V size = magnitude(x);
    const V series = polynomial(size * size, 7.8891193e-05F, -0.000802084105F, 0.00518953521F, -0.0268544443F,
                                0.112836003F, -0.37612626F, 0.128379166F);
    const V far = multiply_add<V>(normal_tail(size * 1.41421356F), -2.0F, 1.0F);
    return with_sign_of(x, select(size < 1.0F, multiply_add(series, size, size), far));
}

template <class V>
XQUANT_INLINE V gelu_of(const V& x) noexcept {
    const V tail = normal_tail(magnitude(x));
    return x * select(x < 0.0F, tail, V{1.0F} - tail);
}

// (1 + tanh(u)) / 2 is sigmoid(2u), which cancels nothing below zero.
template <class V>
XQUANT_INLINE V gelu_tanh_of(const V& x) noexcept {
    return x * sigmoid_of(x * multiply_add<V>(x * x, 0.0713548163F, 1.59576912F));
}

// NOLINTEND(modernize-use-std-numbers)

// y may be x.
template <class V = narrow_floats>
struct curve_loop {
    XQUANT_LOOP static void run(function given, const float* x, float* y, std::size_t count) noexcept {
        constexpr decltype(&over<curve::identity>) loops[]{
            over<curve::identity>,     over<curve::clip>,    over<curve::hard_swish>, over<curve::leaky_relu>,
            over<curve::hard_sigmoid>, over<curve::sigmoid>, over<curve::swish>,      over<curve::tanh>,
            over<curve::exp>,          over<curve::erf>,     over<curve::gelu>,       over<curve::gelu_tanh>};
        loops[static_cast<std::size_t>(given.kind)](given, x, y, count);
    }

private:
    template <curve Kind>
    static void over(function given, const float* x, float* y, std::size_t count) noexcept {
        for (std::size_t i = 0; i < count; i += width<V>) {
            const first_lanes<V> lanes{min(count - i, width<V>)};
            lanes.store(y + i, value<Kind>(given, lanes.load(x + i)));
        }
    }

    template <curve Kind>
    XQUANT_INLINE static V value([[maybe_unused]] function given, const V& x) noexcept {
        if constexpr (Kind == curve::identity) return x;
        if constexpr (Kind == curve::clip) return clipped(x, given.alpha, given.beta);
        if constexpr (Kind == curve::hard_swish) return hard_swish_of(x);
        if constexpr (Kind == curve::leaky_relu) return select(x < 0.0F, x * given.alpha, x);
        if constexpr (Kind == curve::hard_sigmoid) return hard_sigmoid_of(x, given.alpha, given.beta);
        if constexpr (Kind == curve::sigmoid) return sigmoid_of(x);
        if constexpr (Kind == curve::swish) return x * sigmoid_of(x);
        if constexpr (Kind == curve::tanh) return tanh_of(x);
        if constexpr (Kind == curve::exp) return exp_of(x);
        if constexpr (Kind == curve::erf) return erf_of(x);
        if constexpr (Kind == curve::gelu) return gelu_of(x);
        if constexpr (Kind == curve::gelu_tanh) return gelu_tanh_of(x);
    }
};

}  // namespace XQUANT_ISA
}  // namespace xq::detail::floating
