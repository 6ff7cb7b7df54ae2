// error: xquant: values must be float, xq::f16 or xq::bf16
#include <xquant/freestanding.hpp>

bool has_range(xq::view<const double> x) { return xq::min_max(x).ok(); }
