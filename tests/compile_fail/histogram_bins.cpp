// error: xq::histogram: the number of bins must be a power of two from 16 to 2^20
#include <xquant/freestanding.hpp>

constexpr xq::histogram<1000> seen;
