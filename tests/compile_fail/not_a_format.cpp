// error: xq::scheme: argument 2 must be a format, e.g. xq::ints<8>
#include <xquant/freestanding.hpp>

constexpr xq::scheme<xq::symmetric, int, xq::per_tensor> scheme;
