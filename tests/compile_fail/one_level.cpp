// error: xq::levels: the count must be 2 to 65536
#include <xquant/freestanding.hpp>

constexpr xq::scheme<xq::asymmetric, xq::levels<1>, xq::per_tensor> scheme;
