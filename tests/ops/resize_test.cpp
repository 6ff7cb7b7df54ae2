#include <doctest/doctest.h>

#include "ops/general_ops.hpp"
#include "xquant/ops/rearrange.hpp"
#include "xquant/ops/resize.hpp"

namespace general_ops::resize {

namespace ops = xq::ops;
using enum ops::resize_mode;
using coordinates = ops::resize_coordinates;
using rounding = ops::resize_rounding;

numbers sized(const ops::resize& op, const numbers& x, std::int64_t size) {
    return numbers_of(run(op, {floats(x), {}, {}, list({size})}));
}

TEST_CASE("Resize places its samples by each rule") {
    CHECK(sized({linear}, {0, 4}, 4) == numbers{0, 1, 3, 4});
    CHECK(sized({linear, coordinates::asymmetric}, {0, 4}, 4) == numbers{0, 2, 4, 4});
    CHECK(sized({linear, coordinates::align_corners}, {0, 4}, 5) == numbers{0, 1, 2, 3, 4});
    CHECK(sized({linear}, {0, 4}, 1) == numbers{2});
    CHECK(sized({linear, coordinates::pytorch_half_pixel}, {0, 4}, 1) == numbers{0});
    CHECK(sized({nearest}, {0, 1, 2, 3}, 2) == numbers{0, 2});
    CHECK(sized({nearest, coordinates::half_pixel, rounding::round_prefer_ceil}, {0, 1, 2, 3}, 2) == numbers{1, 3});
    CHECK(sized({nearest, coordinates::asymmetric, rounding::ceil}, {0, 1}, 4) == numbers{0, 1, 1, 1});
    CHECK(sized({nearest, coordinates::tf_half_pixel_for_nn, rounding::floor}, {0, 1, 2, 3}, 2) == numbers{1, 3});
    const ops::resize symmetric{nearest, coordinates::half_pixel_symmetric, rounding::ceil};
    CHECK(numbers_of(run(symmetric, {ramp({7}), {}, floats({1.7})})) == numbers{1, 1, 2, 2, 3, 3, 4, 5, 5, 6, 6});
    // The first coordinate is a tie at 0.5, which float32 misses.
    CHECK(numbers_of(run(ops::resize{nearest, coordinates::half_pixel_symmetric}, {ramp({7}), {}, floats({0.6})})) ==
          numbers{0, 2, 4, 5});
    // Halfway, the four weights are -3/32, 19/32, 19/32 and -3/32.
    CHECK(sized({cubic, coordinates::asymmetric}, {0, 32, 0}, 6) == numbers{0, 19, 32, 19, 0, -3});
    // Twice as wide a tent: 1/8, 3/8, 3/8 and 1/8.
    CHECK(sized({.mode = linear, .antialias = true}, {0, 8, 0, 0}, 2) == numbers{3, 1});

    const ops::resize crop{.mode = linear, .coordinates = coordinates::tf_crop_and_resize, .extrapolation_value = 9};
    CHECK(run(crop, {floats({0, 2, 4}), floats({0.25, 1.25}), {}, list({3})}) == floats({1, 3, 9}));
    CHECK(run(ops::resize{linear}, {of(type::uint8, {0, 255}), {}, floats({2})}) == of(type::uint8, {0, 64, 191, 255}));
    const ops::resize fitted{.keep_aspect_ratio = ops::resize::aspect::not_larger, .axes{-1, 1}};
    CHECK(run(fitted, {ramp({3, 2, 4}), {}, {}, list({8, 8})}).shape() == xq::shape{3, 4, 8});
}

TEST_CASE("Resize treats every axis alike") {
    rng random_generator{7};
    const xq::tensor x = random_generator.values(type::float32, {5, 20}, -9, 9);
    for (const ops::resize_mode mode : {nearest, linear, cubic}) {
        const xq::tensor direct = run(ops::resize{mode}, {x, {}, floats({1.5, 0.9})});
        const xq::tensor turned = run(ops::resize{mode}, {run(ops::transpose{}, {x}), {}, floats({0.9, 1.5})});
        CHECK(direct.shape() == xq::shape{7, 18});
        check_close(numbers_of(direct), numbers_of(run(ops::transpose{}, {turned})), 1e-5);
    }
}

TEST_CASE("opset 10's Resize rounds up as it shrinks, and later opsets can spell it") {
    const ops::resize old{nearest, coordinates::asymmetric, rounding::opset_10};
    const tensors inputs{ramp({2, 4}), {}, floats({1.5, 0.6})};
    CHECK(run(old, inputs) == floats({3, 2}, {0, 2, 0, 2, 4, 6}));
    CHECK(run_expanded(old, inputs) == run(old, inputs));
}

TEST_CASE("Resize refuses scales and sizes that do not fit") {
    const xq::tensor x = ramp({2, 2});
    check_refused(attempt(ops::resize{}, {x}), "0 scales and 0 sizes for 2 axes");
    check_refused(attempt(ops::resize{}, {x, {}, floats({2, 2}), list({4, 4})}), "both");
    check_refused(attempt(ops::resize{}, {x, {}, floats({2, NAN})}), "scale 1 is not positive");
    check_refused(attempt(ops::resize{}, {x, {}, floats({2, 1e30})}), "too large");
    check_refused(attempt(ops::resize{}, {ramp({0}), {}, {}, list({2})}), "no elements");
    check_refused(attempt(ops::resize{nearest, coordinates::tf_crop_and_resize}, {x, {}, floats({2, 2})}),
                  "the region");
}

}  // namespace general_ops::resize
