// The observers' vector loops against plain code, and results that no instruction set may change.
#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <map>
#include <vector>
#include <xquant/xquant.hpp>

#include "codec/samples.hpp"
#include "support/values.hpp"

namespace observe_test {

using small_histogram = xq::histogram<64>;

void check_counts(const small_histogram& seen, const std::vector<float>& values) {
    std::map<int, std::uint64_t> counts;
    for (const float value : values) {
        const auto widths = static_cast<int>(std::fabs(static_cast<double>(value)) / seen.bin_width());
        if (value != 0) ++counts[value < 0 ? -1 - widths : widths];
    }
    REQUIRE(seen.total() == values.size());
    REQUIRE(seen.zeros() == static_cast<std::uint64_t>(std::ranges::count(values, 0.0F)));
    REQUIRE(std::ranges::all_of(counts, [&](auto bin) { return seen.count(bin.first) == bin.second; }));
    REQUIRE(seen.range().value() == xq::range{std::ranges::min(values), std::ranges::max(values)});
}

// Zeros of both signs, bins' edges and their neighbours, and values that underflow when scaled.
std::vector<float> awkward_values(test::random_generator& rng, std::size_t count) {
    const float unit = std::ldexp(1.0F, rng.between(-30, 30));
    std::vector<float> values(count);
    for (float& value : values) {
        const float kinds[]{0.0F, -0.0F, -1e-44F, test::near_a_tie(rng, unit / 4, 20), rng.next_normal() * unit};
        value = kinds[rng.below(std::size(kinds))];
    }
    return values;
}

TEST_CASE("a histogram counts each value once, at every length") {
    test::random_generator rng{5};
    for (std::size_t count = 1; count < 600; count += count < 70 ? 1 : 31) {
        const std::vector<float> x = awkward_values(rng, count);
        small_histogram seen;
        REQUIRE(xq::observe(x, seen).ok());
        check_counts(seen, x);
    }
}

TEST_CASE("each channel's observer sees that channel's values, over batches of any shape") {
    test::random_generator rng{6};
    for (int trial = 0; trial < 25; ++trial) {
        const xq::shape shape = samples::any_shape(rng);
        const int rank = static_cast<int>(shape.rank());
        const xq::descriptor by_channel{.granularity = {xq::tiling_kind::channel, rng.between(-rank, rank - 1)}};
        const xq::layout cut = xq::layout_of(by_channel, shape).value();
        INFO(samples::text_of(shape), " axis ", by_channel.granularity.axis);

        std::vector<small_histogram> histograms(cut.param_shape.size());
        std::vector<xq::min_max_observer> extremes(histograms.size());
        std::vector<std::vector<float>> values(histograms.size());
        for (int batch = 0; batch < 2; ++batch) {
            const std::vector<float> x = awkward_values(rng, shape.size());
            REQUIRE(xq::observe(by_channel.granularity, xq::view{x, shape}, histograms).ok());
            REQUIRE(xq::observe(by_channel.granularity, xq::view{x, shape}, extremes).ok());
            for (std::size_t i = 0; i < x.size(); ++i) values[cut.block_at(i)].push_back(x[i]);
        }
        for (std::size_t channel = 0; channel < values.size(); ++channel) {
            check_counts(histograms[channel], values[channel]);
            REQUIRE(extremes[channel].range().value() == histograms[channel].range().value());
        }
    }
}

TEST_CASE("f16 and bf16 are observed as the floats that they stand for") {
    const auto check = []<class Short>(Short) {
        std::vector<Short> shorts;
        std::vector<float> floats;
        for (const float value : test::make_normal_values(5000))
            floats.emplace_back(shorts.emplace_back(value * 16000));
        small_histogram seen;
        REQUIRE(xq::observe(shorts, seen).ok());
        check_counts(seen, floats);
    };
    check(xq::f16{});
    check(xq::bf16{});
}

TEST_CASE("a batch with NaN or infinity at any place is named, and no observer takes any of it") {
    std::vector<small_histogram> histograms(2);
    std::vector<xq::abs_max_observer> peaks(1100);  // more than are kept on the stack
    const std::vector<float> ones(1100, 1);
    REQUIRE(xq::observe<xq::per_channel<0>>(xq::view{ones, {2, 550}}, histograms).ok());
    REQUIRE(xq::observe<xq::per_channel<0>>(ones, peaks).ok());
    for (std::size_t at = 0; at < ones.size(); ++at) {
        std::vector<float> x(ones.size(), 100);
        x[at] = std::array{test::nan, test::infinity, -test::infinity}[at % 3];
        for (const xq::status refused : {xq::observe<xq::per_channel<0>>(xq::view{x, {2, 550}}, histograms),
                                         xq::observe(x, histograms[0]), xq::observe<xq::per_channel<0>>(x, peaks)}) {
            REQUIRE((refused.code() == xq::errc::non_finite && refused.index() == at));
        }
    }
    for (const small_histogram& seen : histograms) check_counts(seen, std::vector<float>(550, 1));
    CHECK(std::ranges::all_of(peaks, [](const auto& peak) { return peak.range().value().max == 1; }));
}

// These are the scalar build's own results: tests/host says that they are good, and this that they are the same.
TEST_CASE("ranges have the same bits in every build") {
    std::vector<float> x = test::make_normal_values(20000);
    xq::moving_average_observer average;
    for (float& value : x) {
        value = value < 0 ? value : value * value * value;
        average.add({0, value});
    }
    xq::histogram<512> seen;
    REQUIRE(xq::observe(x, seen).ok());
    const xq::descriptor scheme = samples::scheme("uint4,tensor");
    CHECK(xq::percentile_range(scheme, seen, 99.9).value() == xq::range{-3.38125634F, 34.937561F});
    CHECK(xq::mse_range(scheme, seen).value() == xq::range{-1.00295937F, 29.0507984F});
    CHECK(xq::kl_range(scheme, seen).value() == xq::range{-3.31189227F, 17.1399708F});
    CHECK(average.range().value().max == 1.73308432F);
}

}  // namespace observe_test
