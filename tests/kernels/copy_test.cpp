// Copies by boxes, and products of two tensors of codes.
#include "kernels/integer_samples.hpp"

namespace integer_test::copy_test {
namespace {

TEST_CASE("a copy turns, mirrors and pads codes of any width") {
    // From {2, 3} to {3, 3}: the transpose with its rows mirrored, in the first two columns.
    static constexpr xq::copy_box boxes[]{{3, 0, {{2, -3, 1}, {3, 1, 3}}}};
    for (const integer_type type : {integer_type::int8, integer_type::int16, integer_type::int32}) {
        const xq::copy_plan plan = xq::plan_copy(type, {2, 3}, {3, 3}, boxes, -7).value();
        bytes y(9 * size_of(type));
        REQUIRE(plan.run(stored({1, 2, 3, -4, 5, 6}, type), y).ok());
        CHECK(loaded(y, type) == numbers{-4, 1, -7, 5, 2, -7, 6, 3, -7});
        CHECK(plan.run(std::span{y}.first(6 * size_of(type)), y).code() == errc::overlapping_buffers);
    }
}

TEST_CASE("a copy's boxes must stay inside both tensors") {
    const auto planned = [](const xq::copy_box& box) {
        return xq::plan_copy(integer_type::uint8, {6}, {4}, {&box, 1}).status().code();
    };
    CHECK(planned({2, 0, {{4, 1, 1}}}) == errc::ok);
    CHECK(planned({3, 0, {{4, 1, 1}}}) == errc::out_of_range);
    CHECK(planned({0, 1, {{4, 1, 1}}}) == errc::out_of_range);
    CHECK(planned({2, 0, {{4, -1, 1}}}) == errc::out_of_range);
    CHECK(planned({0, 0, {{0, 1, 1}}}) == errc::out_of_range);
    CHECK(planned({0, 0, {{INT32_MAX, INT32_MAX, 0}, {INT32_MAX, INT32_MIN, 0}}}) == errc::out_of_range);
    CHECK(xq::plan_copy(integer_type::uint8, {6}, {4}, {}, -1).status().code() == errc::invalid_zero_point);
}

TEST_CASE("a product of codes broadcasts its matrices, and is within half a code") {
    random_generator rng{3};
    for (int round = 0; round < 12; ++round) {
        const xq::activation a = any_activation(rng);
        const xq::activation b{integer_type::uint8, 0.004F, rng.between(0, 255)};
        const xq::activation output = round % 3 == 0 ? xq::activation{integer_type::int32} : any_output(rng);
        const numbers left = any_codes(rng, 40, a.type);
        const numbers right = any_codes(rng, 30, b.type);
        const auto plan = xq::plan_code_product({2, 1, 4, 5}, a, {3, 5, 2}, b, output).value();
        REQUIRE(plan.output_shape() == xq::shape{2, 3, 4, 2});
        const numbers found = in_parts(48, output.type, 1 + rng.below(3), [&](bytes& y, xq::part share) {
            return plan.run(stored(left, a.type), stored(right, b.type), y, share);
        });
        for (std::size_t i = 0; i < found.size(); ++i) {
            std::int32_t sum = 0;
            for (std::size_t k = 0; k < 5; ++k) {
                sum += (left[(i / 24 * 4 + i / 2 % 4) * 5 + k] - a.zero_point) *
                       (right[(i / 8 % 3 * 5 + k) * 2 + i % 2] - b.zero_point);
            }
            const double steps = sum * double{a.scale} * double{b.scale} / double{output.scale};
            const double wanted = output.type == integer_type::int32 ? sum : clamped(steps, output);
            CHECK(std::abs(found[i] - wanted) <= 0.501);
        }
    }
    const xq::activation wide{integer_type::uint16};
    CHECK(xq::plan_code_product({1, 129}, wide, {129, 1}, {integer_type::uint8}, wide).status().code() ==
          errc::accumulator_overflow);
    CHECK(xq::plan_code_product({1, 3}, wide, {4, 1}, {}, wide).status().code() == errc::shape_mismatch);
}

}  // namespace
}  // namespace integer_test::copy_test
