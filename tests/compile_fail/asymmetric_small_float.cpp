// error: xq::scheme: only an integer format has a zero point; use xq::symmetric
#include <xquant/freestanding.hpp>

constexpr xq::scheme<xq::asymmetric, xq::fp8_e4m3, xq::per_tensor> scheme;
