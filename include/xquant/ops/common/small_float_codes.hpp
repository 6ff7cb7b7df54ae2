// One value to and from the code of any of ONNX's floats of 4 and 8 bits.
#pragma once

#include <cmath>
#include <cstdint>

#include "xquant/core/grid.hpp"
#include "xquant/formats/small_floats.hpp"
#include "xquant/graph/element_type.hpp"

namespace xq::detail {

// The "fnuz" types have half the values of the layout that has no special codes, and NaN where -0 would be.
class small_float_codes {
public:
    small_float_codes(element_type type, bool saturates)
        : type_{type},
          unsigned_zero_{type == element_type::float8_e4m3fnuz || type == element_type::float8_e5m2fnuz},
          saturates_{saturates},
          magnitudes_{layout()},
          grid_{0, {.codes{}, .bits = static_cast<int>(bits_of(type)), .floats = layout()}} {}

    [[nodiscard]] float decode(std::int32_t code) const {
        return unsigned_zero_ && code == 0x80 ? NAN : grid_.position(code) * (unsigned_zero_ ? 0.5F : 1.0F);
    }

    [[nodiscard]] std::int32_t encode(float x) const {
        if (is_nan(x)) return code_of_nan(std::signbit(x));
        const std::int32_t code = grid_.code<ties_to_even>(unsigned_zero_ ? 2 * x : x, {});
        if (!unsigned_zero_) return code;
        if (!saturates_ && magnitudes_.encode(2 * x, nearest_even<float>) > magnitudes_.all_ones) return 0x80;
        return code == 0x80 ? 0 : code;
    }

private:
    [[nodiscard]] float_layout layout() const {
        if (type_ == element_type::float4_e2m1) return fp4_e2m1::layout;
        const bool is_e4m3 = type_ == element_type::float8_e4m3fn || type_ == element_type::float8_e4m3fnuz;
        float_layout chosen = is_e4m3 ? fp8_e4m3::layout : fp8_e5m2::layout;
        if (unsigned_zero_) chosen.specials = float_specials::none;
        chosen.saturates = saturates_ || unsigned_zero_;
        return chosen;
    }

    // Those that ONNX's own cases have. Four bits hold no NaN, and give the zero of the other sign.
    [[nodiscard]] std::int32_t code_of_nan(bool negative) const {
        if (type_ == element_type::float4_e2m1) return negative ? 0 : 8;
        return (unsigned_zero_ || negative ? 0x80 : 0) | (type_ == element_type::float8_e4m3fn ? 0x7F : 0) |
               (type_ == element_type::float8_e5m2 ? 0x7E : 0);
    }

    element_type type_;
    bool unsigned_zero_;
    bool saturates_;
    minifloat magnitudes_;
    grid<format_kind::small_float, float> grid_;
};

}  // namespace xq::detail
