// error: xquant: an integer format has 2 to 16 bits
#include <xquant/freestanding.hpp>

constexpr xq::scheme<xq::asymmetric, xq::uints<1>, xq::per_tensor> scheme;
