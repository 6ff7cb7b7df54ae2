// error: xquant: an axis must lie between -8 and 7, as a shape has up to 8
#include <xquant/freestanding.hpp>

constexpr xq::scheme<xq::symmetric, xq::ints<8>, xq::per_channel<8>> scheme;
