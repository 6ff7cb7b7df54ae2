// The loops for stored weights, on each board's own instructions.
#include <doctest/doctest.h>

#include <string_view>
#include <xquant/simd/cpu.hpp>

#include "../kernels/stored_layers.hpp"

TEST_CASE("the kernels use this processor's instructions") {
#if defined(XQUANT_NO_SIMD) || !defined(__ARM_FEATURE_DSP) || !defined(__ARM_FEATURE_UNALIGNED)
    constexpr std::string_view name = "scalar";
#elif defined(__ARM_FEATURE_MVE)
    constexpr std::string_view name = "helium";
#else
    constexpr std::string_view name = "cortex_dsp";
#endif
    CHECK(xq::kernel_isa_name() == name);
}

TEST_CASE("any layer equals the reference on this processor") {
    stored_layers::check_layers<xq::single_rounding>(1500, XQUANT_DEVICE_RAM_KB < 64 ? 7000 : 40000, 60000);
}
