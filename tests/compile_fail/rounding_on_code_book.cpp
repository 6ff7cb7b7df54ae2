// error: xq::scheme: only integers and small floats take a rounding rule
#include <xquant/freestanding.hpp>

constexpr xq::scheme<xq::symmetric, xq::nf4, xq::per_tensor, xq::ties_away> scheme;
