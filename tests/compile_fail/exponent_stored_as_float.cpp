// error: xq::scheme: xq::shared_exponent needs xq::scale_as<xq::power_of_two>, and takes no search
#include <xquant/freestanding.hpp>

constexpr xq::scheme<xq::shared_exponent, xq::fp8_e4m3, xq::per_group<32>> scheme;
