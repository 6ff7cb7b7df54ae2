// What the elementwise operators and the reductions compute, for one element.
#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>
#include <type_traits>

#include "xquant/kernels/elementwise/unary_f32.hpp"

namespace xq::detail {

enum class formula : std::uint8_t {
    // Of a and b. The first are those of `floating::arithmetic`, in its order. A truth is 1 or 0.
    add,
    subtract,
    multiply,
    divide,
    larger,
    smaller,
    prelu,
    add_magnitude,
    equal,
    less,
    less_or_equal,
    greater,
    greater_or_equal,
    not_equal,
    power,
    remainder,  // with the sign of a
    modulo,     // with the sign of b
    add_square,
    log_add_exp,
    // Of a alone.
    is_zero,
    is_nan,
    is_infinite,  // above zero if alpha is not 0, and below if beta is not
    negate,
    magnitude,
    sign,
    reciprocal,
    sqrt,
    log,
    floor,
    ceil,
    round,
    sin,
    cos,
    softplus,
    softsign,
    mish,
    selu,   // beta * elu(a, alpha)
    swish,  // a * sigmoid(alpha * a)
    curve,
};

struct calculation {
    formula kind = formula::curve;
    floating::function curve{};  // Its alpha and beta serve the other kinds too.
};

namespace formulas {

inline double unit_clip(double x) { return x < 0 ? 0 : min(x, 1.0); }
inline double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }
inline double softplus(double x) { return max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); }

// For float64, which the vector loops do not take.
inline double curve_at(floating::function f, double x) {
    // clang-format off
    switch (f.kind) {
        case floating::curve::clip: return min(max(x, f.alpha), f.beta);
        case floating::curve::hard_swish: return x * unit_clip(x / 6 + 0.5);
        case floating::curve::leaky_relu: return x < 0 ? x * f.alpha : x;
        case floating::curve::hard_sigmoid: return unit_clip(x * f.alpha + f.beta);
        case floating::curve::sigmoid: return sigmoid(x);
        case floating::curve::swish: return x * sigmoid(x);
        case floating::curve::tanh: return std::tanh(x);
        case floating::curve::exp: return std::exp(x);
        case floating::curve::erf: return std::erf(x);
        case floating::curve::gelu: return x * std::erfc(-x / std::numbers::sqrt2) / 2;
        case floating::curve::gelu_tanh: return x * sigmoid(1.5957691216057308 * (x + 0.044715 * x * x * x));
        default: return x;
    }
    // clang-format on
}

inline double log_add_exp(double a, double b) {
    if (std::isnan(a) || std::isnan(b) || a == b) return (std::isnan(a) ? a : b) + std::numbers::ln2;
    return max(a, b) + std::log1p(std::exp(-std::abs(a - b)));
}

template <class T>
bool holds(formula kind, T a, T b) {
    // clang-format off
    switch (kind) {
        case formula::equal: return a == b;
        case formula::not_equal: return a != b;
        case formula::less: return a < b;
        case formula::greater: return a > b;
        case formula::less_or_equal: return a <= b;
        case formula::greater_or_equal: return a >= b;
        default: return a == 0;
    }
    // clang-format on
}

template <class T>
T real_at(const calculation& f, T a, T b) {
    // clang-format off
    switch (f.kind) {
        case formula::add: return a + b;
        case formula::subtract: return a - b;
        case formula::multiply: return a * b;
        case formula::divide: return a / b;
        case formula::power: return std::pow(a, b);
        case formula::remainder: return std::fmod(a, b);
        case formula::larger: return std::isnan(b) ? b : max(a, b);
        case formula::smaller: return std::isnan(b) ? b : min(a, b);
        case formula::prelu: return a < 0 ? a * b : a;
        case formula::add_magnitude: return a + std::abs(b);
        case formula::add_square: return a + b * b;
        case formula::log_add_exp: return static_cast<T>(log_add_exp(a, b));
        case formula::is_nan: return std::isnan(a);
        case formula::is_infinite: return std::isinf(a) && (a > 0 ? f.curve.alpha : f.curve.beta) != 0;
        case formula::negate: return -a;
        case formula::magnitude: return std::abs(a);
        case formula::sign: return a == 0 || std::isnan(a) ? a : std::copysign(T{1}, a);
        case formula::reciprocal: return 1 / a;
        case formula::sqrt: return std::sqrt(a);
        case formula::log: return std::log(a);
        case formula::floor: return std::floor(a);
        case formula::ceil: return std::ceil(a);
        case formula::round: return std::rint(a);
        case formula::sin: return std::sin(a);
        case formula::cos: return std::cos(a);
        case formula::softplus: return static_cast<T>(softplus(a));
        case formula::softsign: return a / (1 + std::abs(a));
        case formula::mish: return static_cast<T>(a * std::tanh(softplus(a)));
        case formula::selu: return f.curve.beta * (a < 0 ? f.curve.alpha * std::expm1(a) : a);
        case formula::swish: return static_cast<T>(a * sigmoid(f.curve.alpha * a));
        case formula::curve: return static_cast<T>(curve_at(f.curve, a));
        default: return holds(f.kind, a, b);
    }
    // clang-format on
}

// A negative exponent gives what truncating the true power would, and 0 for a base of 0.
inline std::uint64_t whole_power(std::uint64_t base, std::uint64_t exponent, bool is_negative) {
    if (is_negative && base != 1 && base != UINT64_MAX) return 0;
    std::uint64_t product = 1;
    for (; exponent != 0; exponent /= 2, base *= base) product *= exponent % 2 != 0 ? base : 1;
    return product;
}

// Works on the bits, so that overflow wraps. No divisor is 0.
template <class T>
std::uint64_t whole_at(formula kind, T a, T b) {
    const auto x = static_cast<std::uint64_t>(a);
    const auto y = static_cast<std::uint64_t>(b);
    const bool a_negative = std::is_signed_v<T> && x > INT64_MAX;
    const bool b_negative = std::is_signed_v<T> && y > INT64_MAX;
    const bool by_minus_one = b_negative && y == UINT64_MAX;
    // clang-format off
    switch (kind) {
        case formula::add: return x + y;
        case formula::subtract: return x - y;
        case formula::multiply: return x * y;
        case formula::divide: return by_minus_one ? 0 - x : static_cast<std::uint64_t>(a / b);
        case formula::power: return whole_power(x, y, b_negative);
        case formula::remainder:
        case formula::modulo: break;
        case formula::larger: return static_cast<std::uint64_t>(max(a, b));
        case formula::smaller: return static_cast<std::uint64_t>(min(a, b));
        case formula::prelu: return a_negative ? x * y : x;
        case formula::add_magnitude: return b_negative ? x - y : x + y;
        case formula::add_square: return x + y * y;
        case formula::negate: return 0 - x;
        case formula::magnitude: return a_negative ? 0 - x : x;
        case formula::sign: return a_negative ? UINT64_MAX : min(x, 1);
        default: return holds(kind, a, b);
    }
    // clang-format on
    const std::uint64_t rest = by_minus_one ? 0 : static_cast<std::uint64_t>(a % b);
    return kind == formula::modulo && rest != 0 && a_negative != b_negative ? rest + y : rest;
}

}  // namespace formulas

}  // namespace xq::detail
