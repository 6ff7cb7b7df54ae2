// Stochastic rounding, a value at a time. tests/codec/every_scheme_test.cpp ties lanes and parts to these routines.
#include <doctest/doctest.h>

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <set>
#include <vector>
#include <xquant/freestanding.hpp>

namespace stochastic_test {

template <class Format, std::uint64_t Seed = 1>
using stochastic_rule = xq::scheme<xq::symmetric, Format, xq::per_tensor, xq::stochastic<Seed>>;
using int8 = stochastic_rule<xq::ints<8>>;

constexpr std::size_t count = 40000;

template <class Scheme>
std::vector<float> draws(float x, std::size_t first = 0, std::size_t stride = 1) {
    std::vector<float> made(count);
    for (std::size_t i = 0; i < count; ++i) made[i] = xq::fake_quantize<Scheme>(x, {}, first + i * stride);
    return made;
}

// Within four standard deviations.
void check_unbiased(const std::vector<float>& y, float x, float below, float above) {
    CAPTURE(x);
    double sum = 0;
    for (const float each : y) sum += each;
    CHECK(std::set(y.begin(), y.end()) == std::set{below, above});
    CHECK(std::abs(sum / count - x) < 4 * std::sqrt((x - below) * (above - x) / count));
}

void check_independent(const std::vector<float>& a, const std::vector<float>& b) {
    double same = 0;
    for (std::size_t i = 0; i < count; ++i) same += a[i] == b[i] ? 1 : 0;
    CHECK(std::abs(same / count - 0.5) < 4 * std::sqrt(0.25 / count));
}

TEST_CASE("stochastic: a value goes to one of its two neighbours, and the mean is the value") {
    for (const float x : {0.001F, 0.25F, 0.5F, 0.999F, -0.1F, -3.5F, 126.75F, -127.3F})
        check_unbiased(draws<int8>(x), x, std::floor(x), std::ceil(x));
    for (const std::size_t stride : {2U, 32U, 4096U, 65536U}) check_unbiased(draws<int8>(0.3F, 5, stride), 0.3F, 0, 1);

    check_unbiased(draws<stochastic_rule<xq::fp8_e4m3>>(15.7F), 15.7F, 15, 16);
    check_unbiased(draws<stochastic_rule<xq::fp8_e4m3>>(-16.3F), -16.3F, -18, -16);
    check_unbiased(draws<stochastic_rule<xq::fp8_e4m3>>(0.0005F), 0.0005F, 0, 0x1p-9F);
    check_unbiased(draws<stochastic_rule<xq::fp4_e2m1>>(5.5F), 5.5F, 4, 6);
}

TEST_CASE("stochastic: chance has no say over a code's own value, saturation or overflow") {
    CHECK(draws<int8>(-3) == std::vector<float>(count, -3));
    CHECK(draws<int8>(127.5F) == std::vector<float>(count, 127));
    using e5m2 = stochastic_rule<xq::non_saturating<xq::fp8_e5m2>>;
    CHECK(draws<e5m2>(61439) == std::vector<float>(count, 57344));
    CHECK(draws<e5m2>(-61440) == std::vector<float>(count, -INFINITY));
    check_unbiased(draws<e5m2>(50000), 50000, 49152, 57344);
}

TEST_CASE("stochastic: neighbours and seeds are independent") {
    const std::vector<float> first = draws<int8>(0.5F);
    for (const std::size_t lag : {1U, 2U, 16U, 65536U}) check_independent(first, draws<int8>(0.5F, lag));
    check_independent(first, draws<stochastic_rule<xq::ints<8>, 0>>(0.5F));
    check_independent(first, draws<stochastic_rule<xq::ints<8>, 2>>(0.5F));
    check_independent(first, draws<stochastic_rule<xq::ints<8>, 0x100000001>>(0.5F));
}

constexpr std::uint64_t coin_tosses(std::size_t first) {
    std::uint64_t bits = 0;
    for (std::size_t i = 0; i < 64; ++i) bits = bits * 2 + (xq::quantize<int8>(0.5F, {}, first + i) == 1 ? 1 : 0);
    return bits;
}

TEST_CASE("stochastic: a seed's draws never change, and repeat after 2^32 elements") {
    constexpr std::uint64_t by_the_compiler = coin_tosses(0);
    CHECK(by_the_compiler == 0x6F7929C70157F2EE);
    CHECK(coin_tosses(std::size_t{UINT32_MAX} + 1) == by_the_compiler);
}

}  // namespace stochastic_test
