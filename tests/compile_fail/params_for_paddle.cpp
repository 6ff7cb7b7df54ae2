// error: xquant: Paddle's conventions take thresholds, OpenVINO's limits, and all others params
#include <xquant/freestanding.hpp>

using int8 = xq::scheme<xq::symmetric, xq::ints<8>, xq::per_tensor, xq::conventions::paddle>;
xq::status fake(xq::view<float> x, xq::params given) { return xq::fake_quantize<int8>(x, given, x); }
