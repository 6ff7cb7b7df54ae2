// error: xq::scale_as: a scale is stored as float, xq::f16, xq::bf16 or xq::power_of_two
#include <xquant/freestanding.hpp>

constexpr xq::scheme<xq::symmetric, xq::ints<8>, xq::per_tensor, xq::scale_as<double>> scheme;
