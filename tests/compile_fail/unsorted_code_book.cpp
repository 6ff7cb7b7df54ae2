// error: xq::code_book: give 2 to 256 ascending floats, the largest between 2^-16 and 2^16 in size
#include <xquant/freestanding.hpp>

constexpr float values[]{-1, 1, 0};
constexpr xq::scheme<xq::symmetric, xq::code_book<values>, xq::per_tensor> scheme;
