// The OCP's microscaling formats: 32 values along the last axis share a power of two.
#pragma once

#include <cstdint>

#include "xquant/core/scheme.hpp"
#include "xquant/formats/small_floats.hpp"

namespace xq::detail {

// Two's complement with six bits after the point.
struct mx_int8_element {
    static constexpr format_kind kind = format_kind::mx_int8;
    static constexpr int bits = 8;
    static constexpr std::int32_t q_min = -127;
    static constexpr std::int32_t q_max = 127;
};

}  // namespace xq::detail

namespace xq::mx {

template <class Element, class... Options>
using of = scheme<shared_exponent, Element, per_group<32>, scale_as<power_of_two>, Options...>;

using fp8_e4m3 = of<xq::fp8_e4m3>;
using fp8_e5m2 = of<xq::fp8_e5m2>;
using fp6_e2m3 = of<xq::fp6_e2m3>;
using fp6_e3m2 = of<xq::fp6_e3m2>;
using fp4_e2m1 = of<xq::fp4_e2m1>;
using int8 = of<detail::mx_int8_element>;

}  // namespace xq::mx
