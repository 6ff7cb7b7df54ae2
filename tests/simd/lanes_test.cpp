// Each primitive of this build's lanes against its one-lane case.
#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>
#include <xquant/simd/divisor.hpp>
#include <xquant/simd/memory.hpp>
#include <xquant/simd/steps.hpp>
#include <xquant/simd/transpose.hpp>

#include "support/values.hpp"

namespace {

namespace simd = xq::detail;

template <int Bits, bool Signed>
void check_field() {
    using field = simd::field<Bits, Signed>;
    using ints = simd::ints_of<simd::floats>;
    constexpr std::size_t count = 256;
    test::random_generator rng{Bits};
    std::vector<std::int32_t> codes(count);
    for (std::int32_t& code : codes) code = rng.between(0, (1 << Bits) - 1) - (Signed ? 1 << (Bits - 1) : 0);

    std::vector<std::byte> wide(count * Bits / 8);
    std::vector<std::byte> single(wide.size());
    std::vector<std::int32_t> back(count);
    for (std::size_t i = 0; i < count; ++i) field::store(single.data(), i, codes[i]);
    for (std::size_t i = 0; i < count; i += simd::width<ints>) {
        field::store(wide.data(), i, simd::load<ints>(&codes[i]));
        simd::store(&back[i], field::template load<ints>(single.data(), i));
    }
    CHECK(wide == single);
    CHECK(back == codes);
}

template <class V>
void check_divisor() {
    if constexpr (simd::width<V> > 1) {
        test::random_generator rng{3};
        std::size_t wrong = 0;
        std::array<float, simd::width<V>> x{};
        std::array<float, simd::width<V>> quotients{};
        for (int round = 0; round < 20000; ++round) {
            const float scale = std::ldexp(static_cast<float>(rng.between(1 << 23, 1 << 24)), rng.between(-86, 39));
            for (float& value : x) value = test::near_a_tie(rng, scale, 255);
            simd::divisor<V>::of(scale, false).divide(V::load(x.data()), false).store(quotients.data());
            for (std::size_t i = 0; i < x.size(); ++i)
                wrong += std::nearbyint(quotients[i]) != std::nearbyint(x[i] / scale);
        }
        CHECK(wrong == 0);
    }
}

// No set of ours inherits these, so nothing else runs them.
template <class Isa, int Bits>
void check_portable_lanes() {
    if constexpr (simd::width<typename Isa::floats> > 1) {
        using portable = typename Isa::portable_lanes;
        using ints = typename Isa::long_ints;
        test::random_generator rng{Bits};
        std::array<float, ints::size> values{test::nan, 0.5F, 1.5F, 1e6F, -1e6F};
        for (std::size_t i = 5; i < values.size(); ++i) values[i] = static_cast<float>(rng.between(-9, 40)) / 2;
        const auto x = Isa::long_floats::load(values.data());
        const auto codes = ints::from([&x](std::size_t k) { return portable::round(x.at[k]); });

        using bytes = std::array<std::byte, ints::size * Bits / 8>;
        const auto least = static_cast<char>(-8);
        const auto fields =
            std::bit_cast<bytes>(portable::template fields_above<Bits>(portable::pack(codes), least, 15));
        const auto faster = Isa::template fields_above<Bits>(Isa::pack(rounded(x)), least, 15);
        CHECK(fields == __builtin_bit_cast(bytes, faster));
        const auto loaded = portable::template load<Bits, true>(fields.data());
        const auto expected = Isa::template load<Bits, true>(fields.data());
        CHECK_FALSE((any(loaded < expected) || any(loaded > expected)));
        bytes stored = fields;
        stored[0] = ~stored[0];
        portable::template store<Bits>(stored.data(), loaded);
        CHECK(stored == fields);
    }
}

}  // namespace

TEST_CASE("what a new instruction set inherits agrees with this one") {
    check_portable_lanes<simd::native, 4>();
    check_portable_lanes<simd::native, 8>();
}

TEST_CASE("fields of 4, 8 and 16 bits") {
    check_field<4, true>();
    check_field<4, false>();
    check_field<8, true>();
    check_field<8, false>();
    check_field<16, true>();
    check_field<16, false>();
}

TEST_CASE("a divisor rounds as a division does, at ties and beside them") { check_divisor<simd::narrow_floats>(); }

TEST_CASE("the largest lane of each register lands in that register's lane") {
    using one = simd::ints_of<simd::narrow_floats>;
    constexpr std::size_t side = simd::width<one>;
    test::random_generator rng{5};
    for (int round = 0; round < 50; ++round) {
        std::array<one, side> registers{};
        std::array<std::int32_t, side> expected{};
        std::array<std::int32_t, side> lanes{};
        for (std::size_t j = 0; j < side; ++j) {
            for (std::int32_t& lane : lanes) lane = rng.between(-1000, 1000);
            registers[j] = simd::load<one>(lanes.data());
            expected[j] = *std::ranges::max_element(lanes);
            REQUIRE(simd::max_of_lanes(registers[j]) == expected[j]);
        }
        const auto [up, down] = simd::max_of_each<side>(
            [&](std::size_t j) { return simd::key_pair<one>{registers[j], registers[side - 1 - j]}; });
        simd::store(lanes.data(), up);
        REQUIRE(lanes == expected);
        simd::store(lanes.data(), down);
        std::ranges::reverse(lanes);
        REQUIRE(lanes == expected);
    }
}

TEST_CASE("rows become lanes, and the lanes left over are zero") {
    using one = simd::narrow_floats;
    constexpr std::size_t side = simd::width<one>;
    constexpr std::size_t length = 16;
    for (std::size_t count = 1; count <= side; ++count) {
        const std::vector<float> rows = test::make_normal_values(count * length);
        one columns[length];
        simd::transpose(rows.data(), count, columns);
        std::array<float, side> lanes{};
        for (std::size_t i = 0; i < length; ++i) {
            simd::store(lanes.data(), columns[i]);
            for (std::size_t j = 0; j < side; ++j) REQUIRE(lanes[j] == (j < count ? rows[j * length + i] : 0));
        }
    }
}

TEST_CASE("steps cover every element and none beyond") {
    for (std::size_t count = 0; count <= 4 * simd::width<simd::floats> + 1; ++count) {
        std::vector<bool> covered(count);
        simd::for_each_lane<simd::floats>(count, [&]<class V>(std::size_t first) {
            REQUIRE(first + simd::width<V> <= count);
            for (std::size_t i = 0; i < simd::width<V>; ++i) covered[first + i] = true;
        });
        CHECK(std::ranges::count(covered, false) == 0);
    }
}
