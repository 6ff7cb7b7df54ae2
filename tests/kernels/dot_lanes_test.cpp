#include <doctest/doctest.h>

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <xquant/simd/cpu.hpp>
#include <xquant/simd/dot.hpp>
#include <xquant/simd/memory.hpp>

#include "support/processor.hpp"
#include "support/values.hpp"

namespace {

// Half of the parts are at an end of their range, where a sum that saturates would show.
template <class A, class B, class Dot>
void check_lane_dot(int min_a, int max_a, int min_b, int max_b, Dot dot) {
    using lanes = xq::detail::dot_lanes;
    constexpr std::size_t parts = sizeof(lanes) / sizeof(A);
    test::random_generator rng{1};
    const auto pick = [&rng](int least, int most) {
        const int end = rng.below(2) == 0 ? least : most;
        return rng.below(2) == 0 ? rng.between(least, most) : end;
    };
    for (int trial = 0; trial < 300; ++trial) {
        std::array<A, parts> a{};
        std::array<B, parts> b{};
        std::array<std::uint32_t, sizeof(lanes) / 4> sums{};
        for (auto& sum : sums) sum = static_cast<std::uint32_t>(pick(-1000, 1000));
        auto wanted = sums;
        for (std::size_t i = 0; i < parts; ++i) {
            a[i] = static_cast<A>(pick(min_a, max_a));
            b[i] = static_cast<B>(pick(min_b, max_b));
            wanted[i * sizeof(A) / 4] += static_cast<std::uint32_t>(a[i] * b[i]);
        }
        const auto lanes_of = [](const auto& parts_of) {
            return xq::detail::load_bytes<lanes>(std::as_bytes(std::span{parts_of}).data());
        };
        xq::detail::store_bytes(std::as_writable_bytes(std::span{sums}).data(),
                                dot(lanes_of(sums), lanes_of(a), lanes_of(b)));
        REQUIRE(sums == wanted);
    }
}

}  // namespace

TEST_CASE("the lanes' dot products are exact over the whole range") {
    check_lane_dot<std::uint8_t, std::int8_t>(0, 255, -128, 127, [](auto... x) { return xq::detail::dot_u8s8(x...); });
    check_lane_dot<std::uint8_t, std::int8_t>(0, 127, -128, 127, [](auto... x) { return xq::detail::dot_u7s8(x...); });
    check_lane_dot<std::int8_t, std::int8_t>(-128, 127, -128, 127,
                                             [](auto... x) { return xq::detail::dot_s8s8(x...); });
    check_lane_dot<std::int16_t, std::int16_t>(-32768, 32767, -32768, 32767,
                                               [](auto... x) { return xq::detail::dot_s16(x...); });
}

#ifdef XQUANT_DISPATCHES_KERNELS
TEST_CASE("dispatched kernels run on the best lanes that the processor has") {
    const bool vnni = xq_test::processor_has("avx512") && __builtin_cpu_supports("avx512vnni");
    CHECK(xq::kernel_isa_name() == std::string{vnni ? "avx512_vnni" : xq_test::best_isa()});
}
#endif
