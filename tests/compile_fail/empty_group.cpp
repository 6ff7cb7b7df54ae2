// error: xquant: a group or a block must hold at least one element on each axis
#include <xquant/freestanding.hpp>

constexpr xq::scheme<xq::symmetric, xq::ints<8>, xq::per_group<0>> scheme;
