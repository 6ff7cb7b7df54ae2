// Binary floats as their standards define them, with none of the library's arithmetic.
#pragma once

#include <algorithm>
#include <cmath>
#include <xquant/core/float_layout.hpp>

namespace definitions {

// Takes every code without a sign for a finite number.
inline double magnitude(const xq::float_layout& layout, int code) {
    const int one = 1 << layout.mantissa_bits;
    const int exponent = code / one;
    const int bias = (1 << (layout.exponent_bits - 1)) - 1;
    return std::ldexp(code % one + (exponent == 0 ? 0 : one), std::max(exponent, 1) - bias - layout.mantissa_bits);
}

// Or -1. Tries each finite code's value, the tie above it and the floats beside the tie, with both signs.
// `overflow` is the code for what rounds past the largest.
inline int first_wrong_code(const xq::float_layout& layout, int largest, int overflow, int (*encode)(float),
                            float (*decode)(int)) {
    const int sign = 1 << (layout.exponent_bits + layout.mantissa_bits);
    const auto gives = [&](float x, int code) { return encode(x) == code && encode(-x) == code + sign; };
    for (int code = 0; code <= largest; ++code) {
        const auto value = static_cast<float>(magnitude(layout, code));
        const auto tie = static_cast<float>((value + magnitude(layout, code + 1)) / 2);
        const int next = code == largest ? overflow : code + 1;
        const bool decodes =
            decode(code) == value && decode(code + sign) == -value && std::signbit(decode(code + sign));
        const bool encodes = gives(value, code) && gives(std::nextafter(tie, 0.0F), code) &&
                             gives(tie, code % 2 == 0 ? code : next) && gives(std::nextafter(tie, INFINITY), next);
        if (!decodes || !encodes) return code;
    }
    return -1;
}

}  // namespace definitions
