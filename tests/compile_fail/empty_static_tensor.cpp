// error: xq::static_quantized: the extents must hold some elements, and be a shape that the scheme takes
#include <xquant/freestanding.hpp>

using int8 = xq::scheme<xq::symmetric, xq::ints<8>, xq::per_tensor>;
constexpr xq::static_quantized<int8, 0> table;
