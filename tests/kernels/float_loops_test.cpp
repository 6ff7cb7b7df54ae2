// The float leaf loops, against plain loops in double.
#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <memory>
#include <numbers>
#include <vector>

#include "support/values.hpp"
#include "xquant/kernels/microkernels_f32.hpp"

namespace float_loops_test {

namespace fl = xq::detail::floating;
using std::size_t;
using values = std::vector<float>;

double exact(fl::function f, double x) {
    const auto clip = [](double v, double low, double high) { return std::isnan(v) ? v : std::clamp(v, low, high); };
    switch (f.kind) {
        case fl::curve::clip:
            return clip(x, f.alpha, f.beta);
        case fl::curve::hard_swish:
            return x * clip(x / 6 + 0.5, 0, 1);
        case fl::curve::leaky_relu:
            return x < 0 ? x * f.alpha : x;
        case fl::curve::hard_sigmoid:
            return clip(x * f.alpha + f.beta, 0, 1);
        case fl::curve::sigmoid:
            return 1 / (1 + std::exp(-x));
        case fl::curve::swish:
            return x / (1 + std::exp(-x));
        case fl::curve::tanh:
            return std::tanh(x);
        case fl::curve::exp:
            return std::exp(x);
        case fl::curve::erf:
            return std::erf(x);
        case fl::curve::gelu:
            return x * std::erfc(-x / std::numbers::sqrt2) / 2;
        case fl::curve::gelu_tanh:
            return x / (1 + std::exp(-2 * std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x)));
        default:
            return x;
    }
}

bool close(float got, double wanted, double allowed) {
    if (std::isnan(wanted)) return std::isnan(got);
    if (std::abs(wanted) > FLT_MAX) return std::isinf(got) && (got > 0) == (wanted > 0);
    return std::abs(got - wanted) <= allowed;
}

// Four units in the last place. A GELU's tail magnifies the rounding of its exponent, and a hard curve cancels.
double allowed_error(fl::curve kind, double x, double y) {
    const bool in_tail = kind >= fl::curve::gelu && x < 0 && y != 0;
    const bool cancels = kind == fl::curve::hard_swish || kind == fl::curve::hard_sigmoid;
    const double units = 4 + (in_tail ? 2 * std::abs(std::log(std::abs(y / x))) : 0);
    return units * FLT_EPSILON * std::abs(y) + (cancels ? FLT_EPSILON : 1e-43);
}

TEST_CASE("float curves are within a few units in the last place, and right at the extremes") {
    values x{test::nan, -test::nan, test::infinity, -test::infinity, FLT_MAX, -FLT_MAX,
             0,         1e-42F,     88.7F,          88.8F,           -103.9F};
    test::random_generator rng{1};
    for (int i = 0; i < 2000; ++i) x.push_back(std::ldexp(rng.next_normal(), i % 2 == 0 ? 1 : rng.between(-20, 6)));
    for (int kind = 0; kind <= static_cast<int>(fl::curve::gelu_tanh); ++kind) {
        const fl::function f{static_cast<fl::curve>(kind), 0.25F, 0.5F};
        values y = x;
        fl::apply(f, y.data(), y.data(), y.size());
        for (size_t i = 0; i < x.size(); ++i) {
            const double wanted = exact(f, x[i]);
            if (!close(y[i], wanted, allowed_error(f.kind, x[i], wanted)))
                FAIL("curve ", kind, " of ", x[i], " is ", y[i], ", off by ", y[i] - wanted);
        }
    }
}

TEST_CASE("float arithmetic takes runs and single values of every short length") {
    for (size_t count = 1; count < 36; ++count) {
        const values a = test::make_normal_values(count, 1);
        const values b = test::make_normal_values(count, 2);
        for (size_t form = 0; form < 16; ++form) {
            const size_t a_step = form / 4 % 2;
            const size_t b_step = form / 8;
            values y(count);
            values wanted(count);
            fl::combine(static_cast<fl::arithmetic>(form % 4), a.data(), a_step, b.data(), b_step, y.data(), count);
            for (size_t i = 0; i < count; ++i) {
                const float left = a[i * a_step];
                const float right = b[i * b_step];
                const float results[]{left + right, left - right, left * right, left / right};
                wanted[i] = results[form % 4];
            }
            REQUIRE(test::same_bits(y, wanted));
        }
    }
}

TEST_CASE("a float transposition moves every element and no other") {
    test::random_generator rng{2};
    for (int round = 0; round < 60; ++round) {
        const size_t rows = 1 + rng.below(36);
        const size_t columns = 1 + rng.below(36);
        const values x = test::make_normal_values(rows * (columns + 1) - 1);
        values y(columns * (rows + 2) - 2, 9);
        values wanted = y;
        fl::transpose(x.data(), columns + 1, y.data(), rows + 2, rows, columns);
        for (size_t i = 0; i < rows * columns; ++i) wanted[i % columns * (rows + 2) + i / columns] = x[i + i / columns];
        REQUIRE(test::same_bits(y, wanted));
    }
}

TEST_CASE("float rows have their moments, normal form and softmax, and one sum on all lanes") {
    for (const size_t count : {1U, 2U, 7U, 16U, 19U, 49U, 130U, 4200U}) {
        values x = test::make_normal_values(count, count);
        for (float& each : x) each += 100;
        const auto size = static_cast<double>(count);
        double mean = 0;
        double variance = 0;
        double powers = 0;
        for (const float each : x) mean += each / size;
        for (const float each : x) variance += (each - mean) * (each - mean) / size;
        for (const float each : x) powers += std::exp(each - 100.0);

        float sum = 0;
        float one_lane_sum = 0;
        fl::sum_rows(x.data(), 1, count, &sum);
        fl::row_sums_loop<float>::run(x.data(), 1, count, &one_lane_sum);
        CHECK(sum == one_lane_sum);
        const fl::moments found = fl::best<fl::moments_loop>()(x.data(), count);
        CHECK(close(found.mean, mean, 5e-5));
        CHECK(close(found.variance, variance, 1e-5));

        const values scale = test::make_normal_values(count, 3);
        const values bias = test::make_normal_values(count, 4);
        values normal(count);
        values shares(count);
        fl::best<fl::normalize_loop>()(x.data(), 100, 0.5F, scale.data(), bias.data(), 1, normal.data(), count);
        fl::best<fl::softmax_loop>()(x.data(), shares.data(), count);
        for (size_t i = 0; i < count; ++i) {
            REQUIRE(close(normal[i], (x[i] - 100.0) / 2 * scale[i] + bias[i], 1e-6));
            REQUIRE(close(shares[i], std::exp(x[i] - 100.0) / powers, shares[i] * 2e-6));
        }
    }
    values masked{-test::infinity, -1000, -FLT_MAX, -1000};
    fl::best<fl::softmax_loop>()(masked.data(), masked.data(), 4);
    CHECK(test::same_bits(masked, values{0, 0.5F, 0, 0.5F}));
    masked[2] = test::nan;
    fl::best<fl::softmax_loop>()(masked.data(), masked.data(), 4);
    CHECK(std::isnan(masked[0]));
}

fl::matrix laid_out(size_t form, values& storage, size_t rows, size_t columns) {
    storage = test::make_normal_values(rows * columns * (form == 2 ? 2 : 1), rows + form);
    const fl::matrix forms[]{{storage.data(), columns, 1}, {storage.data(), 1, rows}, {storage.data(), 2 * columns, 2}};
    return forms[form];
}

// The sum in order of depth, as this unit's lanes round it.
float chain(const fl::product& job, size_t i, size_t j, bool fuses) {
    float sum = 0;
    for (size_t k = 0; k < job.depth; ++k) {
        const float a = job.left.data[i * job.left.row_step + k * job.left.column_step];
        const float b = job.right.data[k * job.right.row_step + j * job.right.column_step];
        sum = fuses ? std::fma(a, b, sum) : sum + xq::detail::unfused(a * b);
    }
    return sum;
}

TEST_CASE("a float product is one chain of multiply-adds in every layout, followed by its epilogue") {
    constexpr size_t sizes[][3]{{1, 1, 1},   {3, 5, 0},   {2, 70, 9},   {7, 33, 200}, {49, 17, 20},
                                {250, 9, 3}, {5, 64, 16}, {13, 131, 5}, {20, 3, 390}, {8, 300, 50}};
    const auto room = std::make_unique<fl::product_workspace>();
    test::random_generator rng{3};
    for (size_t round = 0; round < 4 * std::size(sizes); ++round) {
        const auto [rows, columns, depth] = sizes[round / 4];
        values left;
        values right;
        values packed(fl::packed_size(depth, columns));
        fl::product job;
        job.rows = rows, job.columns = columns, job.depth = depth;
        job.left = laid_out(rng.below(3), left, rows, depth);
        job.right = laid_out(rng.below(3), right, depth, columns);
        fl::best<fl::pack_loop>()(job.right, depth, columns, packed.data());
        job.packed_right = round % 2 == 0 ? nullptr : packed.data();
        job.transposes = round % 4 >= 2;
        const size_t stride = job.transposes ? rows : columns;

        values sums(rows * columns);
        job.output = {sums.data(), stride, {}};
        fl::best<fl::product_loop>()(job, 0, job.blocks(), *room);

        const values row_bias = test::make_normal_values(rows * columns / stride, 5);
        const values column_bias = test::make_normal_values(stride, 6);
        const values residual = test::make_normal_values(rows * columns, 7);
        const fl::function activation{static_cast<fl::curve>(rng.below(4)), 0.25F, 3};
        values y = residual;
        job.output = {y.data(), stride, {0.5F, row_bias.data(), column_bias.data(), y.data(), activation}};
        for (size_t block = job.blocks(); block-- != 0;) fl::best<fl::product_loop>()(job, block, block + 1, *room);

        size_t fused = 0;
        size_t unfused = 0;
        for (size_t at = 0; at < y.size(); ++at) {
            const size_t i = job.transposes ? at % stride : at / stride;
            const size_t j = job.transposes ? at / stride : at % stride;
            fused += sums[at] == chain(job, i, j, true) ? 1U : 0U;
            unfused += sums[at] == chain(job, i, j, false) ? 1U : 0U;
            const double sum = sums[at] * 0.5 + row_bias[at / stride] + column_bias[at % stride] + residual[at];
            REQUIRE(close(y[at], exact(activation, sum), 2e-5));
        }
        REQUIRE(std::max(fused, unfused) == y.size());
    }
}

double window_at(const fl::stencil& job, size_t at) {
    const auto& [deep, down, along] = job.form.axes;
    const bool weighs = job.weights != nullptr;
    const float padding = weighs ? 0 : -test::infinity;
    double found = weighs ? *job.output.finish.row_bias : padding;
    for (size_t t = 0; t < job.taps; ++t) {
        const auto i = static_cast<size_t>(down.input_at(at / along.outputs, t / along.taps));
        const auto j = static_cast<size_t>(along.input_at(at % along.outputs, t % along.taps));
        const double value = i < down.inputs && j < along.inputs ? job.x[i * along.inputs + j] : padding;
        found = weighs ? found + value * job.weights[t] : std::max(found, value);
    }
    return found;
}

TEST_CASE("a stencil over a staged plane weighs its windows, or takes their largest") {
    test::random_generator rng{4};
    for (size_t round = 0; round < 48; ++round) {
        fl::staging form;
        const auto axis_of = [&rng](size_t outputs) {
            xq::detail::integer::slide axis{
                0, 1 + rng.below(outputs), 1 + rng.below(3), 1 + rng.below(3), 1 + rng.below(2), rng.between(0, 2)};
            axis.inputs = std::max<size_t>(axis.span(axis.outputs) + rng.below(4), 4) - 3;
            return axis;
        };
        form.axes[1] = axis_of(16);
        form.axes[2] = axis_of(36);
        // The two squares that have loops of their own.
        if (round < 8)
            form.axes[1] = form.axes[2] = {15 + round, 15 + round, round < 4 ? 3U : 5U, 1, 1, round < 4 ? 1 : 2};
        const auto down = form.axes[1];
        const auto along = form.axes[2];
        form.phases = along.stride;
        form.line = xq::detail::divide_up(along.span(along.outputs), form.phases);
        form.row = form.line * form.phases;
        form.plane = form.layer = form.row * down.span(down.outputs);
        const bool weighs = round % 2 == 0;
        const values x = test::make_normal_values(form.inputs());
        const values weights = test::make_normal_values(down.taps * along.taps, 2);
        std::vector<size_t> offsets(weights.size());
        for (size_t t = 0; t < offsets.size(); ++t)
            offsets[t] = form.offset(0, t / along.taps * down.dilation, t % along.taps * along.dilation);

        values y(form.outputs());
        const float bias = 1;
        fl::stencil job{form,
                        x.data(),
                        1,
                        1,
                        1,
                        offsets.data(),
                        offsets.size(),
                        weighs ? weights.data() : nullptr,
                        {y.data(), y.size(), {}}};
        job.output.finish.row_bias = &bias;
        values room(job.room());
        fl::best<fl::stencil_loop>()(job, 0, 1, room.data());
        for (size_t at = 0; at < y.size(); ++at) {
            REQUIRE(close(y[at], window_at(job, at), 1e-5));
        }
    }
}

}  // namespace float_loops_test
