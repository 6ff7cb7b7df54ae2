// error: xquant: a block format chooses its own parameters; use xq::compress
#include <xquant/freestanding.hpp>

xq::status fake(xq::view<float> x, xq::params given) { return xq::fake_quantize<xq::ggml::q8_0>(x, given, x); }
