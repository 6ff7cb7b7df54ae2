// error: xq::scheme: Paddle's and OpenVINO's conventions keep their own rounding, rules and float parameters
#include <xquant/freestanding.hpp>

constexpr xq::scheme<xq::symmetric, xq::ints<8>, xq::per_tensor, xq::conventions::openvino, xq::scale_as<xq::f16>>
    scheme;
