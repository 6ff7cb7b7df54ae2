// Convolutions and pools, against their definitions.
#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "ops/float_layers.hpp"
#include "xquant/ops/fused/fused_conv.hpp"
#include "xquant/ops/pool.hpp"

namespace window_test {

namespace ops = xq::ops;
using float_layers::at, float_layers::next_normal, float_layers::check_close, float_layers::doubles,
    float_layers::is_refused, float_layers::result_of, float_layers::result_on_threads, float_layers::results_of;
using std::size_t;

struct sample {
    ops::sliding window;
    xq::shape image;  // the spatial axes alone
    xq::shape taps;
};

sample random_sample(test::random_generator& rng) {
    sample made;
    const size_t axes = 1 + rng.below(3);
    const bool pointwise = rng.below(4) == 0;
    made.window.pads.resize(2 * axes);
    for (size_t axis = 0; axis < axes; ++axis) {
        const int taps = pointwise ? 1 : rng.between(1, axes == 3 ? 2 : 3);
        made.taps.push_back(taps);
        made.window.kernel_shape.push_back(taps);
        made.window.strides.push_back(pointwise ? 1 : rng.between(1, 3));
        made.window.dilations.push_back(rng.between(1, 2));
        made.window.pads[axis] = rng.between(0, taps - 1);
        made.window.pads[axis + axes] = rng.between(0, taps - 1);
        made.image.push_back(2 * taps - 1 + rng.between(0, axes == 3 ? 2 : 16 / static_cast<int>(axes)));
    }
    return made;
}

xq::shape joined(size_t first, size_t second, const xq::shape& rest) {
    xq::shape made{first, second};
    for (const size_t each : rest) made.push_back(each);
    return made;
}

size_t plane_of(const xq::tensor& values) { return xq::dims{values.shape()}.size(2).size(); }

// Which pixel of `large` a tap meets, from a pixel of `small`. With `padded`, it may meet padding too.
std::optional<size_t> met(const sample& given, const xq::shape& small, const xq::shape& large, size_t pixel, size_t tap,
                          bool padded = false) {
    size_t found = 0;
    size_t step = 1;
    const size_t axes = given.taps.rank();
    for (size_t axis = axes; axis-- != 0; step *= large[axis + 2]) {
        const ops::sliding& window = given.window;
        const auto place = static_cast<std::int64_t>(pixel % small[axis + 2]) * window.strides[axis] +
                           static_cast<std::int64_t>(tap % given.taps[axis]) * window.dilations[axis] -
                           window.pads[axis];
        const auto end = static_cast<std::int64_t>(large[axis + 2]) + (padded ? window.pads[axis + axes] : 0);
        if ((place < 0 && !padded) || place >= end) return std::nullopt;
        found += static_cast<size_t>(place) * step;
        pixel /= small[axis + 2];
        tap /= given.taps[axis];
    }
    return found;
}

// Either kind of convolution pairs the planes of a small tensor with those of a large one.
doubles convolved(const sample& given, const xq::tensor& x, const xq::tensor& w, const xq::tensor& bias,
                  const xq::tensor& y, bool transposed) {
    const xq::tensor& small = transposed ? x : y;
    const xq::tensor& large = transposed ? y : x;
    const size_t groups = large.shape()[1] / w.shape()[1];
    const size_t small_plane = plane_of(small);
    const size_t large_plane = plane_of(large);
    const size_t taps = given.taps.size();
    const float* const inputs = x.values<float>().data();
    const float* const weights = w.values<float>().data();
    doubles sums(y.size());
    for (size_t i = 0; i < sums.size(); ++i)
        sums[i] = at(bias, i / (transposed ? large_plane : small_plane) % y.shape()[1]);
    for (size_t pair = 0; pair < small_plane * taps; ++pair) {
        const auto pixel = met(given, small.shape(), large.shape(), pair / taps, pair % taps);
        for (size_t plane = 0; pixel && plane < x.shape()[0] * w.shape()[0]; ++plane) {
            for (size_t other = 0; other < w.shape()[1]; ++other) {
                const size_t in_small = plane * small_plane + pair / taps;
                const size_t in_large = (plane / (w.shape()[0] / groups) * w.shape()[1] + other) * large_plane + *pixel;
                const double weight = weights[(plane % w.shape()[0] * w.shape()[1] + other) * taps + pair % taps];
                sums[transposed ? in_large : in_small] += weight * inputs[transposed ? in_small : in_large];
            }
        }
    }
    return sums;
}

TEST_CASE("a convolution of any window and grouping follows its definition, fused or transposed too") {
    test::random_generator rng{1};
    for (int round = 0; round < 60; ++round) {
        CAPTURE(round);
        const sample given = random_sample(rng);
        const size_t groups = 1 + rng.below(3);
        const size_t filters = round % 2 == 0 ? 1 + rng.below(2) : 8 + rng.below(10);
        const size_t planes = 1 + rng.below(3);
        const size_t batch = 1 + rng.below(2);
        const ops::conv plain{given.window, static_cast<std::int64_t>(groups)};
        const xq::tensor x = next_normal(joined(batch, groups * planes, given.image));
        const xq::tensor w = next_normal(joined(groups * filters, planes, given.taps), 2);
        const xq::tensor bias = next_normal({groups * filters}, 3);
        const xq::tensor y = result_of(plain, {x, w, bias});
        doubles wanted = convolved(given, x, w, bias, y, false);
        check_close(y, wanted);

        const xq::tensor residual = next_normal(y.shape(), 4);
        const bool leaks = round % 4 < 2;
        for (size_t i = 0; i < wanted.size(); ++i) {
            const double sum = wanted[i] + at(residual, i);
            wanted[i] = leaks ? std::max(sum, sum / 2) : std::clamp(sum, 0.5, 2.0);
        }
        const ops::fused_conv fused{plain,
                                    {leaks ? ops::fused_activation::leaky_relu : ops::fused_activation::clip, 0.5F, 2}};
        check_close(results_of(fused, {x, w, bias, residual})[0], wanted);

        ops::conv_transpose back{given.window, plain.group};
        back.window.output_padding = back.window.strides;
        const xq::tensor back_bias = next_normal({groups * planes}, 5);
        const xq::tensor z = result_of(back, {residual, w, back_bias});
        check_close(z, convolved(given, residual, w, back_bias, z, true));
    }
}

TEST_CASE("convolutions that are shared among threads give the same bits") {
    const sample given{{.kernel_shape{3, 3}, .strides{1, 1}, .dilations{1, 1}, .pads{1, 1, 1, 1}}, {17, 16}, {3, 3}};
    const xq::tensor x = next_normal({2, 32, 17, 16});
    for (const std::int64_t group : {8, 32}) {
        const xq::tensor w = next_normal({group == 8 ? 64 : 96, 32 / group, 3, 3}, 2);
        const xq::tensor bias = next_normal({w.shape()[0]}, 3);
        const xq::tensor y = result_of(ops::conv{given.window, group}, {x, w, bias});
        check_close(y, convolved(given, x, w, bias, y, false));
    }
}

sample three_by_three(const xq::shape& image, std::vector<std::int64_t> pads) {
    return {{.kernel_shape{3, 3}, .strides{1, 1}, .dilations{1, 1}, .pads = std::move(pads)}, image, {3, 3}};
}

TEST_CASE("Winograd's squares of 2x2 follow the definition, at any edge and with any remainder") {
    struct layer {
        sample given;
        size_t batch, groups, planes, filters;
    };
    const layer layers[]{
        {three_by_three({13, 13}, {1, 1, 1, 1}), 2, 2, 24, 8},
        {three_by_three({14, 15}, {0, 0, 0, 0}), 1, 1, 67, 17},  // two slabs of planes
        {three_by_three({12, 11}, {0, 2, 2, 1}), 1, 1, 25, 70},  // two blocks of filters
        {three_by_three({4, 67}, {1, 0, 2, 3}), 1, 1, 33, 9},    // patches side by side
        {three_by_three({65, 3}, {2, 1, 0, 2}), 1, 1, 24, 11},   // rows that are shorter than a register
        {three_by_three({1, 2}, {11, 66, 1, 1}), 3, 1, 24, 8},   // patches of padding alone
        {three_by_three({3, 3}, {5, 5, 6, 6}), 1, 1, 130, 127},  // large patches
    };
    for (const auto& [given, batch, groups, planes, filters] : layers) {
        const ops::conv plain{given.window, static_cast<std::int64_t>(groups)};
        const xq::tensor x = next_normal(joined(batch, groups * planes, given.image));
        const xq::tensor w = next_normal({groups * filters, planes, 3, 3}, 2);
        const xq::tensor bias = next_normal({groups * filters}, 3);
        const xq::tensor y = result_of(plain, {x, w, bias});
        doubles wanted = convolved(given, x, w, bias, y, false);
        check_close(y, wanted);
        if (planes > 64) continue;

        const xq::tensor residual = next_normal(y.shape(), 4);
        for (size_t i = 0; i < wanted.size(); ++i) {
            const double sum = wanted[i] + at(residual, i);
            wanted[i] = std::max(sum, sum / 2);
        }
        const ops::fused_conv fused{plain, {ops::fused_activation::leaky_relu, 0.5F, 0}};
        check_close(results_of(fused, {x, w, bias, residual})[0], wanted);
    }
}

TEST_CASE("large images take squares of 4x4, and a session changes between the two sizes") {
    const xq::tensor w = next_normal({9, 25, 3, 3}, 2);
    const xq::tensor bias = next_normal({9}, 3);
    const sample given = three_by_three({}, {1, 0, 2, 3});
    const ops::conv op{given.window};
    xq::any_graph g;
    const xq::value_id image = g.input<float>("x", {xq::dim{}, 25, xq::dim{}, xq::dim{}});
    g.output("y", g.apply(op, image, g.constant("w", w), g.constant("bias", bias)));
    auto opened = xq::session::open(g);
    REQUIRE(opened.ok());
    // Each remainder of rows and of columns, and patches side by side.
    for (const xq::shape& extents : {xq::shape{2, 25, 23, 24}, xq::shape{1, 25, 11, 11}, xq::shape{1, 25, 24, 23},
                                     xq::shape{1, 25, 25, 22}, xq::shape{1, 25, 14, 121}}) {
        const xq::tensor x = next_normal(extents);
        REQUIRE(opened.value().run({x}).ok());
        const xq::tensor y = opened.value().outputs()[0];
        CHECK(y == result_on_threads(op, {x, w, bias}));
        const doubles wanted = convolved(given, x, w, bias, y, false);
        check_close(y, wanted, 1e-5 * *std::max_element(wanted.begin(), wanted.end()));
    }
}

TEST_CASE(
    "under Winograd's squares of 2x2, an input that is not finite spoils the windows that hold it and no others") {
    const ops::conv op{three_by_three({}, {1, 1, 1, 1}).window};
    const xq::tensor w = next_normal({8, 24, 3, 3}, 2);
    const xq::tensor clean = results_of(op, {next_normal({1, 24, 12, 12}), w})[0];
    const xq::tensor x = next_normal({1, 24, 12, 12});
    x.writable<float>()[2 * 12 + 3] = test::nan;
    x.writable<float>()[7 * 12 + 8] = test::infinity;
    const xq::tensor y = results_of(op, {x, w})[0];
    for (size_t i = 0; i < y.size(); ++i) {
        const auto is_near = [&](size_t row, size_t column) {
            return i / 12 % 12 + 1 - row <= 2 && i % 12 + 1 - column <= 2;
        };
        if (is_near(2, 3)) {
            REQUIRE(std::isnan(at(y, i)));
        } else {
            REQUIRE((is_near(7, 8) ? !std::isfinite(at(y, i)) : at(y, i) == at(clean, i)));
        }
    }
}

TEST_CASE("pools follow their definitions") {
    test::random_generator rng{2};
    for (int round = 0; round < 60; ++round) {
        CAPTURE(round);
        sample given = random_sample(rng);
        given.window.ceil_mode = round % 2 == 0;
        const bool counts_padding = round % 4 < 2;
        const xq::tensor x = next_normal(joined(2, 2, given.image));
        const xq::tensor largest = result_of(ops::max_pool{given.window}, {x});
        const std::vector<xq::tensor> indexed = results_of(ops::max_pool{given.window}, {x}, 2);
        CHECK(indexed[0] == largest);
        doubles peaks(largest.size(), -HUGE_VAL);
        doubles means(largest.size());
        const size_t pixels = plane_of(largest);
        for (size_t i = 0; i < peaks.size(); ++i) {
            double count = 0;
            for (size_t tap = 0; tap < given.taps.size(); ++tap) {
                count += met(given, largest.shape(), x.shape(), i % pixels, tap, counts_padding) ? 1 : 0;
                if (const auto pixel = met(given, largest.shape(), x.shape(), i % pixels, tap)) {
                    const double value = at(x, i / pixels * given.image.size() + *pixel);
                    peaks[i] = std::max(peaks[i], value);
                    means[i] += value;
                }
            }
            means[i] /= std::max(count, 1.0);
            REQUIRE(at(x, static_cast<size_t>(indexed[1].values<std::int64_t>()[i])) == peaks[i]);
        }
        check_close(largest, peaks, 0);
        check_close(result_of(ops::average_pool{given.window, counts_padding}, {x}), means);
    }
}

TEST_CASE("a maximum keeps NaN, counts indices by columns if asked, and may hang over a short input") {
    const xq::tensor x = xq::tensor::copy_of(std::vector<float>{1, 5, 2, 3, 4, test::nan}).reshaped({1, 1, 2, 3});
    const auto by_columns = results_of(ops::max_pool{{.kernel_shape{2, 2}}, true}, {x}, 2);
    CHECK(by_columns[1].values<std::int64_t>()[0] == 2);
    CHECK(by_columns[1].values<std::int64_t>()[1] == 5);
    CHECK(std::isnan(at(result_of(ops::max_pool{{.kernel_shape{2, 2}}}, {x}), 1)));
    CHECK(std::isnan(at(result_of(ops::global_max_pool{}, {x}), 0)));
    check_close(result_of(ops::global_max_pool{}, {next_normal({1, 2, 1})}),
                {at(next_normal({2}), 0), at(next_normal({2}), 1)}, 0);
    const xq::tensor pair = xq::tensor::copy_of(std::vector<float>{1, 4}).reshaped({1, 1, 2});
    check_close(result_of(ops::average_pool{{.kernel_shape{3}, .strides{2}, .ceil_mode = true}, true}, {pair}), {2.5},
                0);
    check_close(result_of(ops::global_average_pool{}, {pair}), {2.5}, 0);
}

TEST_CASE("a convolution over nothing gives its bias") {
    const xq::tensor bias = next_normal({2});
    const doubles wanted{at(bias, 0), at(bias, 0), at(bias, 1), at(bias, 1)};
    check_close(result_of(ops::conv{}, {next_normal({1, 0, 3}), next_normal({2, 0, 2}), bias}), wanted, 0);
    check_close(result_of(ops::conv{}, {next_normal({1, 0, 2}), next_normal({2, 0, 1}), bias}), wanted, 0);
    check_close(result_of(ops::conv{{.pads{1, 1}}}, {next_normal({1, 1, 0}), next_normal({2, 1, 1}), bias}), wanted, 0);
    check_close(result_of(ops::conv_transpose{}, {next_normal({1, 0, 2}), next_normal({0, 2, 1}), bias}), wanted, 0);
    CHECK(result_of(ops::conv{}, {next_normal({0, 1, 3}), next_normal({2, 1, 2})}).shape() == xq::shape{0, 2, 2});
}

TEST_CASE("a window keeps the symbols that it can, and its session follows their sizes") {
    xq::any_graph g;
    const xq::dims open{g.symbol("n"), 1, g.symbol("h"), g.symbol("w")};
    const xq::tensor w = next_normal({8, 1, 3, 3});
    const ops::conv op{{.strides{1, 2}, .pads{1, 1, 1, 1}}};
    g.output("y", g.apply(op, g.input<float>("x", open), g.constant("w", w)));
    CHECK(g.text(g.shape(g.outputs()[0])) == "[n, 8, h, ?]");
    auto opened = xq::session::open(g);
    for (const size_t side : {5U, 9U, 2U}) {
        const xq::tensor x = next_normal({1, 1, side, side});
        REQUIRE(opened.value().run({x}).ok());
        CHECK(opened.value().outputs()[0] == results_of(op, {x, w})[0]);
    }
}

TEST_CASE("a window that is not valid is refused") {
    const xq::tensor x = next_normal({1, 2, 4, 4});
    const xq::tensor w = next_normal({2, 2, 3, 3});
    CHECK(is_refused(ops::conv{{.strides{1}}}, {x, w}, "strides has 1 entries"));
    CHECK(is_refused(ops::conv{{.dilations{1, 0}}}, {x, w}, "dilations holds 0"));
    CHECK(is_refused(ops::conv{{.pads{0, 0, -1, 0}}}, {x, w}, "pads holds -1"));
    CHECK(is_refused(ops::conv{{.dilations{1, 2}}}, {x, w}, "axis 3: the window and its padding do not fit"));
    CHECK(is_refused(ops::conv{{.kernel_shape{2, 2}}}, {x, w}, "kernel_shape is not the weight's"));
    CHECK(is_refused(ops::conv{.group = 0}, {x, w}, "group is out of range"));
    CHECK(is_refused(ops::conv{.group = 2}, {x, w}, "channels"));
    CHECK(is_refused(ops::conv{.group = 2}, {x, next_normal({3, 1, 1, 1})}, "group does not divide"));
    CHECK(is_refused(ops::conv{}, {x, next_normal({2, 2, 3})}, "rank"));
    CHECK(is_refused(ops::conv{}, {x, w, next_normal({3})}, "bias"));
    CHECK(is_refused(ops::fused_conv{}, {x, w, {}, x}, "residual"));
    CHECK(is_refused(ops::max_pool{}, {x}, "kernel_shape is missing"));
    constexpr std::int64_t far = 1 << 30;
    CHECK(is_refused(ops::conv{{.dilations{far, far}, .pads{far, far, far, far}}}, {x, w}, "too wide"));
}

}  // namespace window_test
