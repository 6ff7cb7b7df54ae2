// error: xq::scheme: argument 1 must be a mapping, e.g. xq::symmetric
#include <xquant/freestanding.hpp>

constexpr xq::scheme<xq::per_tensor, xq::ints<8>, xq::per_tensor> scheme;
