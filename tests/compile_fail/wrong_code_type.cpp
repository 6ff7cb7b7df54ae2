// error: xquant: codes must have the scheme's code_type, e.g. std::int8_t for xq::ints<4>
#include <xquant/freestanding.hpp>

using int8 = xq::scheme<xq::symmetric, xq::ints<8>, xq::per_tensor>;
xq::status to_codes(xq::view<float> x, xq::params given, xq::view<unsigned char> codes) {
    return xq::quantize<int8>(x, given, codes);
}
