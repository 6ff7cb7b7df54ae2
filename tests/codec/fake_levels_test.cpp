// OpenVINO's FakeQuantize, and the two forms of its weight compression.
#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>
#include <cstdint>
#include <vector>
#include <xquant/xquant.hpp>

#include "codec/samples.hpp"
#include "support/values.hpp"

namespace fake_levels_test {

using floats = std::vector<float>;
using ends = std::array<float, 4>;  // input low and high, output low and high

constexpr float e = 0x1p-23F;

xq::level_limits scalars(const ends& four, std::uint64_t levels) {
    return {levels, {four.data(), {}}, {&four[1], {}}, {&four[2], {}}, {&four[3], {}}};
}

floats faked(const floats& x, const ends& four, std::uint64_t levels) {
    floats y(x.size());
    REQUIRE(xq::fake_quantize(scalars(four, levels), x, y).ok());
    return y;
}

float by_the_formula(float x, const ends& four, std::uint64_t levels) {
    const auto [in_low, in_high, out_low, out_high] = four;
    if (x <= std::min(in_low, in_high)) return out_low;
    if (x > std::max(in_low, in_high)) return out_high;
    const auto steps = static_cast<float>(levels - 1);
    const volatile float rise =
        std::nearbyint((x - in_low) / (in_high - in_low) * steps) / steps * (out_high - out_low);
    return std::isnan(x) ? x : rise + out_low;
}

struct compressed {
    compressed(const xq::level_limits& given, const floats& w, const xq::shape& shape)
        : scales(xq::param_shape(given).size()), zero_points(scales.size()) {
        std::vector<std::byte> bytes(w.size());
        kind = xq::compress_levels(given, xq::view{w, shape}, bytes, scales, zero_points).value();
        for (std::size_t i = 0; i < w.size(); ++i) {
            const std::size_t row = i / (w.size() / scales.size());
            codes.push_back(kind.is_signed ? static_cast<std::int8_t>(bytes[i]) : static_cast<int>(bytes[i]));
            decoded.push_back((static_cast<float>(codes[i]) - zero_points[row]) * scales[row]);
        }
    }
    compressed(const floats& w, const ends& four, std::uint64_t levels)
        : compressed{scalars(four, levels), w, {w.size()}} {}

    xq::level_codes kind;
    std::vector<int> codes;
    floats scales, zero_points, decoded;
};

TEST_CASE("FakeQuantize follows its formula for ties, equal limits and swapped ones") {
    CHECK(faked({0.5F, 1.5F, 2.5F, 3.5F}, {0, 4, 0, 4}, 5) == floats{0, 2, 2, 4});
    CHECK(faked({0, 1, 2}, {0, 2, 3, 3}, 256) == floats{3, 3, 3});
    CHECK(faked({-1, 0, 1, 3, 4, 5}, {4, 0, 0, 4}, 5) == floats{0, 0, 3, 1, 0, 4});
    CHECK(faked({-0.9375F}, {-1.5F, 3, 0, 4}, 5) == floats{0});
    CHECK(faked({-FLT_MAX, 1, FLT_MAX}, {-FLT_MAX, FLT_MAX, -FLT_MAX, FLT_MAX}, 3) == floats{-FLT_MAX, 0, FLT_MAX});

    // Long enough for the lanes, where folding the formula into x * a + b would show.
    const auto repeated = [](const floats& few) {
        floats many;
        for (int i = 0; i < 23; ++i) many.insert(many.end(), few.begin(), few.end());
        return many;
    };
    for (const std::uint64_t levels : {2U, 5U, 256U})
        CHECK(faked(repeated({0, 1, 2}), {1, 1, -1, 5}, levels) == repeated({-1, -1, 5}));
    CHECK(faked(repeated({1, 1 + e, 1 + 2 * e, 1 + 3 * e}), {1, 1 + 3 * e, 0, 255}, 256) ==
          repeated({0, 85, 170, 255}));
}

TEST_CASE("each of the four limits broadcasts in its own way, at any number of levels") {
    test::random_generator rng{13};
    constexpr std::uint64_t counts[]{2, 3, 16, 255, 256, 65536, 5'000'001, 20'000'000, std::uint64_t{1} << 32};
    for (std::size_t trial = 0; trial < 45; ++trial) {
        const xq::shape shape = samples::any_shape(rng);
        const std::uint64_t levels = counts[trial % std::size(counts)];
        INFO(samples::text_of(shape), " levels ", levels);
        std::array<xq::layout, 4> cuts;
        std::array<floats, 4> values;
        const auto limit = [&](std::size_t which) {
            xq::layout& cut = cuts[which] = {shape, shape, shape};
            xq::shape small;
            for (std::size_t axis = 0; axis < shape.rank(); ++axis) {
                (rng.below(2) == 0 ? cut.block_shape : cut.param_shape)[axis] = 1;
                if (small.rank() != 0 || cut.param_shape[axis] != 1) small.push_back(cut.param_shape[axis]);
            }
            for (std::size_t i = 0; i < small.size(); ++i)
                values[which].push_back(static_cast<float>(rng.between(-1, 6) * (which % 2 == 0 ? -1 : 1)) * 0.3F);
            return xq::view<const float>{values[which], small};
        };
        const xq::level_limits given{levels, limit(0), limit(1), limit(2), limit(3)};

        floats x(shape.size());
        floats wanted;
        for (std::size_t i = 0; i < x.size(); ++i) {
            const float kinds[]{test::near_a_tie(rng, 0.3F, 6), rng.next_normal(), rng.next_normal(),
                                test::extreme(rng)};
            x[i] = kinds[rng.below(4)];
            ends four{};
            for (std::size_t which = 0; which < 4; ++which) four[which] = values[which][cuts[which].block_at(i)];
            wanted.push_back(by_the_formula(x[i], four, levels));
        }
        floats y(x.size());
        REQUIRE(xq::fake_quantize(given, xq::view{x, shape}, y).ok());
        REQUIRE(test::same_bits_up_to(y, wanted) == y.size());
        REQUIRE(xq::fake_quantize(given, xq::view{x, shape}, x).ok());
        REQUIRE(test::same_bits(x, wanted));
    }
}

struct worked_case {
    int levels;
    double scale;
    floats weights;  // from the low limit to the high one
    std::vector<std::uint8_t> codes;
    floats values;
    xq::level_codes kind;
    double zero_point;
};

// The codes and values are OpenVINO's.
TEST_CASE("both forms of compression keep what FakeQuantize gives") {
    const floats close{1, 1 + e, 1 + 2 * e, 1 + 3 * e};
    // clang-format off
    const worked_case cases[]{
        {5, 1.125, {-1.5F, -0.5F, 0.5F, 3}, {0, 1, 2, 4}, {-1.5F, -0.375F, 0.75F, 3}, {4, true}, -0.666667},
        {122, 1.9735537190082646, {17.3F, 100, 200, 256.1F}, {0, 42, 93, 121},
         {17.3F, 100.189255F, 200.8405F, 256.1F}, {8, false}, -8.765912},
        {202, 0.010711442786069652, {-2.573F, -2, -1, -0.42F}, {0, 53, 147, 201},
         {-2.573F, -2.0052936F, -0.998418F, -0.42000008F}, {8, true}, 139.21042},
        {256, 0.011764705882352941, {1, 2, 3, 4}, {0, 85, 170, 255}, {1, 2, 3, 4}, {8, false}, -85},
        {256, 0.016862745098039214, {-1.5F, -0.32F, 0.167F, 2.8F}, {0, 70, 99, 255},
         {-1.5F, -0.31960773F, 0.1694119F, 2.8000002F}, {8, true}, -39.046516},
        {256, 0.027450980392156862, {-2.586F, -1.338F, 2.773F, 4.414F}, {0, 45, 195, 255},
         {-2.586F, -1.3507059F, 2.7669415F, 4.414F}, {8, true}, -33.795715},
        {256, 3.0 * e / 255, close, {0, 85, 170, 255}, close, {8, false}, -7.130317e8}};
    // clang-format on
    for (const worked_case& next : cases) {
        const float low = next.weights.front();
        const float high = next.weights.back();
        const ends four{low, high, low, high};
        const auto levels = static_cast<std::uint64_t>(next.levels);
        INFO("from ", low);
        CHECK(faked(next.weights, four, levels) == next.values);

        std::vector<std::uint8_t> codes(4);
        REQUIRE(xq::quantize_levels(scalars(four, levels), next.weights, codes).ok());
        CHECK(codes == next.codes);
        CHECK(faked({codes.begin(), codes.end()}, {0, static_cast<float>(levels - 1), low, high}, levels) ==
              next.values);

        const compressed made{next.weights, four, levels};
        CHECK(made.kind == next.kind);
        CHECK(made.scales[0] / next.scale == doctest::Approx(1).epsilon(e));
        CHECK(made.zero_points[0] == doctest::Approx(next.zero_point).epsilon(1e-6));
        const float allowed = next.weights == close ? 0 : 4 * e * std::max(-low, high);
        for (std::size_t i = 0; i < 4; ++i) {
            CHECK(made.codes[i] == codes[i] - (made.kind.is_signed ? next.levels / 2 : 0));
            CHECK(std::fabs(made.decoded[i] - next.values[i]) <= allowed);
            CHECK(std::fabs(static_cast<float>(codes[i] * next.scale + low) - next.values[i]) <= allowed);
        }
    }
}

TEST_CASE("every level is stored as itself, at every number of levels") {
    floats w{0, 1};
    for (std::uint64_t levels = 3; levels <= 256; ++levels) {
        w.push_back(static_cast<float>(levels - 1));
        const ends four{0, w.back(), -1, 1};
        std::vector<std::uint8_t> codes(w.size());
        REQUIRE(xq::quantize_levels(scalars(four, levels), w, codes).ok());
        REQUIRE(floats(codes.begin(), codes.end()) == w);
    }
}

TEST_CASE("zero points go where they are zero or fit into the codes, and a constant is kept") {
    const compressed centred{{-1.27F, 0.5F, 1.27F}, {-1.27F, 1.27F, -1.27F, 1.27F}, 255};
    CHECK((!centred.kind.has_zero_points && centred.codes == std::vector{-127, 50, 127}));
    const compressed folded{{-2, 0, 5}, {-2, 13, -2, 13}, 16};
    CHECK((folded.kind == xq::level_codes{4, true, false} && folded.codes == std::vector{-2, 0, 5}));
    const compressed too_far{{-2, 0, 8}, {-2, 13, -2, 13}, 16};
    CHECK((too_far.kind.has_zero_points && too_far.decoded == floats{-2, 0, 8}));
    CHECK(compressed{{5, 8}, {-3, 12, -3, 12}, 16}.decoded == floats{5, 8});  // OpenVINO wraps the 8
    CHECK(compressed{{0, 1, 2}, {0, 2, 3, 3}, 256}.decoded == floats{3, 3, 3});

    const floats w{0, 1, 2, 0, 1, 2, 0, 1, 2};
    const floats lows{-7, 0, 0.5F};
    const floats highs{-7, 0, 2.5F};
    const ends input{0, 2};
    xq::level_limits by_row = scalars(input, 3);
    by_row.output_low = {lows, {3, 1}};
    by_row.output_high = {highs, {3, 1}};
    CHECK(compressed{by_row, w, {3, 3}}.decoded == floats{-7, -7, -7, 0, 0, 0, 0.5F, 1.5F, 2.5F});
}

TEST_CASE("wrong levels, limits or weights write nothing") {
    const floats x{1, 2, test::nan};
    const ends four{0, 4, 0, 4};
    floats y(3);
    std::vector<std::uint8_t> codes(3);
    CHECK(xq::fake_quantize(scalars(four, 1), x, y).code() == xq::errc::invalid_setting);
    CHECK(xq::fake_quantize(scalars({0, 4, test::infinity, 4}, 5), x, y).code() == xq::errc::invalid_range);
    xq::level_limits given = scalars(four, 5);
    for (const xq::shape& shape : {xq::shape{2}, xq::shape{1, 3}}) {
        given.input_high = {four.data(), shape};
        CHECK(xq::fake_quantize(given, x, y).code() == xq::errc::shape_mismatch);
    }
    for (const std::uint64_t levels : {0U, 2U, 257U})
        CHECK(xq::quantize_levels(scalars(four, levels), y, codes).code() == xq::errc::invalid_setting);
    const xq::status refused = xq::quantize_levels(scalars(four, 5), x, codes);
    CHECK((refused.code() == xq::errc::non_finite && refused.index() == 2));
    std::vector<std::byte> bytes(3);
    CHECK(xq::compress_levels(scalars(four, 5), y, bytes, y, y).status().code() == xq::errc::parameter_count);
    CHECK((y == floats(3) && codes == std::vector<std::uint8_t>(3)));
    CHECK(xq::fake_quantize(scalars(four, 5), floats{}, floats{}).ok());
}

}  // namespace fake_levels_test
