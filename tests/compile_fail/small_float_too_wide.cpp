// error: xq::small_float: 2 to 5 exponent bits, 4 to 8 bits in all, and a NaN unless it saturates
#include <xquant/freestanding.hpp>

constexpr xq::scheme<xq::symmetric, xq::small_float<5, 3>, xq::per_tensor> scheme;
