// error: xq::scheme: Paddle's conventions are symmetric
#include <xquant/freestanding.hpp>

constexpr xq::scheme<xq::asymmetric, xq::ints<8>, xq::per_tensor, xq::conventions::paddle> scheme;
