// error: xq::scheme: only an integer format takes a convention
#include <xquant/freestanding.hpp>

constexpr xq::scheme<xq::symmetric, xq::fp8_e4m3, xq::per_tensor, xq::conventions::pytorch> scheme;
