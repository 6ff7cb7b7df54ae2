// error: xq::scheme: argument 3 must be a granularity, e.g. xq::per_channel<0>
#include <xquant/freestanding.hpp>

constexpr xq::scheme<xq::symmetric, xq::ints<8>, xq::scale_as<xq::f16>> scheme;
