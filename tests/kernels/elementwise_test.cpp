#include "integer_samples.hpp"

namespace integer_test {
namespace {

// The input's element under an element of the output.
std::size_t broadcast_index(std::size_t index, const xq::shape& output, const xq::shape& input) {
    std::size_t source = 0;
    std::size_t step = 1;
    for (int axis = -1; input.has_axis(axis); --axis) {
        source += index % output[axis] % input[axis] * step;
        index /= output[axis];
        step *= input[axis];
    }
    return source;
}

// Gives the output's shape. One input may lack leading axes.
xq::shape any_broadcast(random_generator& rng, xq::shape (&shapes)[2]) {
    const std::size_t shorter = rng.below(2);
    xq::shape extents;
    const std::size_t rank = rng.below(5);
    const std::size_t skipped = rng.below(2) * rng.below(rank + 1);
    for (std::size_t axis = 0; axis < rank; ++axis) {
        extents.push_back(axis + 1 < rank ? one_of(rng, {1, 2, 2, 3, 3, 3, 0}) : one_of(rng, {1, 3, 16, 37}));
        const std::size_t repeated = axis < skipped ? shorter : rng.below(4);
        for (const std::size_t i : {0U, 1U}) {
            if (axis >= skipped || i != repeated) shapes[i].push_back(i == repeated ? 1 : extents[axis]);
        }
    }
    return extents;
}

xq::fixed_multiplier fixed(double factor) { return xq::to_fixed_multiplier(factor).value(); }

// The recipe of integer-kernels.md, one value at a time.
std::int32_t combined(std::int32_t (*apply)(std::int32_t, xq::fixed_multiplier), bool adds, std::int32_t u,
                      const xq::activation& a, std::int32_t v, const xq::activation& b, const xq::activation& output) {
    u -= a.zero_point;
    v -= b.zero_point;
    if (!adds) return code_of(apply(u * v, fixed(double{a.scale} * b.scale / output.scale)), output);
    const int up = size_of(a.type) + size_of(b.type) == 2 ? 1 << 20 : 1 << 15;
    const double common = 2.0 * std::max(a.scale, b.scale);
    const std::int32_t sum = apply(u * up, fixed(a.scale / common)) + apply(v * up, fixed(b.scale / common));
    return code_of(apply(sum, fixed(common / (up * double{output.scale}))), output);
}

template <class Rounding>
xq::status combine(bool adds, const xq::shape (&shapes)[2], const xq::activation (&kinds)[3], const xq::shape& extents,
                   const bytes& a, const bytes& b, bytes& y, xq::part share) {
    const auto plan = (adds ? xq::plan_add<Rounding> : xq::plan_multiply<Rounding>)(shapes[0], kinds[0], shapes[1],
                                                                                    kinds[1], kinds[2]);
    if (!plan.ok()) return plan.status();
    return plan.value().output_shape() == extents ? plan.value().run(a, b, y, share) : errc::invalid_shape;
}

}  // namespace

TEST_CASE("add and multiply broadcast, and stay within a code of the real result") {
    using policy = std::pair<decltype(&rounding_down::apply), decltype(&combine<xq::single_rounding>)>;
    const policy policies[]{{xq::requantize<xq::single_rounding>, combine<xq::single_rounding>},
                            {xq::requantize<xq::double_rounding>, combine<xq::double_rounding>},
                            {xq::requantize<xq::float_rounding>, combine<xq::float_rounding>}};
    for (std::uint64_t seed = 0; seed < 300; ++seed) {
        CAPTURE(seed);
        random_generator rng{seed};
        xq::shape shapes[2];
        const xq::shape extents = any_broadcast(rng, shapes);
        const bool adds = rng.below(2) == 0;
        const xq::activation a = any_activation(rng);
        const xq::activation b = any_activation(rng);
        const xq::activation output = any_output(rng);
        const numbers us = any_codes(rng, shapes[0].size(), a.type);
        const numbers vs = any_codes(rng, shapes[1].size(), b.type);
        const policy& rounding = policies[seed % 3];
        const runner run = [&](bytes& y, xq::part share) {
            return rounding.second(adds, shapes, {a, b, output}, extents, stored(us, a.type), stored(vs, b.type), y,
                                   share);
        };
        const auto reach = [](const xq::activation& x) {
            return std::max(highest(x.type) - x.zero_point, x.zero_point - lowest(x.type));
        };
        if (!adds && std::int64_t{reach(a)} * reach(b) > INT32_MAX) {
            bytes none;
            REQUIRE(run(none, {}).code() == errc::accumulator_overflow);
            continue;
        }

        numbers wanted;
        double worst = 0;
        for (std::size_t i = 0; i < extents.size(); ++i) {
            const std::int32_t u = us[broadcast_index(i, extents, shapes[0])];
            const std::int32_t v = vs[broadcast_index(i, extents, shapes[1])];
            wanted.push_back(combined(rounding.first, adds, u, a, v, b, output));
            const double exact = adds ? real(u, a) + real(v, b) : real(u, a) * real(v, b);
            worst = std::max(worst, std::abs(wanted.back() - clamped(exact / output.scale, output)));
        }
        REQUIRE(worst < 1);
        REQUIRE(wanted == in_parts(wanted.size(), output.type, 1 + rng.below(3), run));
    }
}

TEST_CASE("add works in place, and refuses what does not fit") {
    constexpr auto plan = xq::plan_add({35}, {}, {1}, {}, {integer_type::int8, 2}).value();
    std::vector<std::int8_t> x(36, 10);
    const std::int8_t four[]{4};
    REQUIRE(plan.run(std::span{x}.first(35), four, std::span{x}.first(35)).ok());
    CHECK(plan.run(std::span{x}.first(35), four, std::span{x}.last(35)).code() == errc::overlapping_buffers);
    CHECK(plan.run(std::span{x}.first(35), std::span{x}.first(1), std::span{x}.first(35)).code() ==
          errc::overlapping_buffers);
    CHECK(plan.run(x, four, x).code() == errc::shape_mismatch);
    CHECK(std::count(x.begin(), x.end(), 7) == 35);
    CHECK(xq::plan_add({2, 3}, {}, {2}, {}, {}).status().code() == errc::shape_mismatch);
    CHECK(xq::plan_add({2}, {}, {2}, {integer_type::int8, test::nan}, {}).status().code() == errc::invalid_scale);
}

TEST_CASE("concatenation rescales each input into its place") {
    for (std::uint64_t seed = 0; seed < 60; ++seed) {
        CAPTURE(seed);
        random_generator rng{seed};
        const int axis = rng.between(-3, 2);
        const xq::activation output = any_output(rng);
        xq::shape joined{1 + rng.below(3), 1 + rng.below(3), 1 + rng.below(20)};
        std::vector<xq::shape> shapes(1 + rng.below(3), joined);
        joined[axis] = 0;
        for (xq::shape& next : shapes) joined[axis] += next[axis] = one_of(rng, {0, 1, 2, 19});

        std::size_t outer = 1;
        for (int before = 0; before < (axis + 3) % 3; ++before) outer *= joined[before];
        std::vector<numbers> rows(outer);
        bytes y(joined.size() * size_of(output.type));
        for (std::size_t index = 0; index < shapes.size(); ++index) {
            const xq::activation input = rng.below(2) == 0 ? any_activation(rng) : output;
            const numbers x = any_codes(rng, shapes[index].size(), input.type);
            for (std::size_t i = 0; i < x.size(); ++i) {
                const auto steps = xq::requantize(x[i] - input.zero_point, fixed(double{input.scale} / output.scale));
                rows[i * outer / x.size()].push_back(code_of(steps, output));
            }
            const auto plan = xq::plan_concatenate(shapes, axis, index, input, output).value();
            REQUIRE(plan.output_shape() == joined);
            for (const std::size_t share : {2U, 0U, 1U}) REQUIRE(plan.run(stored(x, input.type), y, {share, 3}).ok());
        }
        numbers wanted;
        for (const numbers& row : rows) wanted.insert(wanted.end(), row.begin(), row.end());
        REQUIRE(loaded(y, output.type) == wanted);
    }
    const xq::shape unequal[]{{2, 3}, {3, 3}};
    CHECK(xq::plan_concatenate(unequal, 1, 0, {}, {}).status().code() == errc::shape_mismatch);
    CHECK(xq::plan_concatenate(unequal, 2, 0, {}, {}).status().code() == errc::invalid_axis);
    CHECK(xq::plan_concatenate(unequal, 0, 2, {}, {}).status().code() == errc::out_of_range);
}

TEST_CASE("rescaling changes the type in place") {
    constexpr auto plan = xq::plan_rescale({3}, {integer_type::int8, 1, -1}, {integer_type::uint8, 1, 127}).value();
    bytes x = stored({-128, -1, 127}, integer_type::int8);
    REQUIRE(plan.run(x, x).ok());
    CHECK(loaded(x, integer_type::uint8) == numbers{0, 127, 255});
    CHECK(xq::plan_rescale({}, {}, {}).value().output_shape() == xq::shape{});

    alignas(2) std::byte odd[3]{};
    const auto wide = xq::plan_rescale({1}, {}, {integer_type::int16}).value();
    CHECK(wide.run(bytes(1), std::span{odd}.last(2)).code() == errc::type_mismatch);
}

}  // namespace integer_test
