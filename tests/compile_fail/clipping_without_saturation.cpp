// error: xq::scheme: this mapping clips, so it needs a format that saturates
#include <xquant/freestanding.hpp>

constexpr xq::scheme<xq::absmean, xq::non_saturating<xq::fp8_e4m3>, xq::per_tensor> scheme;
