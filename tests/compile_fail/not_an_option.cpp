// error: xq::scheme: an option must be a convention, a rounding rule or a scale's type, e.g. xq::scale_as<xq::f16>
#include <xquant/freestanding.hpp>

constexpr xq::scheme<xq::symmetric, xq::ints<8>, xq::per_tensor, xq::f16> scheme;
