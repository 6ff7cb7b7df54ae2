// error: xquant: the result of a product must be writable floats
#include <xquant/freestanding.hpp>

xq::status multiply(xq::quantized_view<xq::ggml::q4_0> w, xq::view<const float> x, xq::view<xq::f16> y) {
    return xq::matvec(w, x, y);
}
