// error: xq::scheme: a symmetric mapping needs at least three codes; use xq::asymmetric
#include <xquant/freestanding.hpp>

constexpr xq::scheme<xq::symmetric, xq::levels<2>, xq::per_tensor> scheme;
