// error: xquant: the output must be writable, not const
#include <xquant/freestanding.hpp>

xq::status fake(xq::view<const float> x, xq::view<const float> y) {
    return xq::fake_quantize<xq::scheme<xq::symmetric, xq::ints<8>, xq::per_tensor>>(x, y);
}
