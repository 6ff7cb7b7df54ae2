// What the integer kernels decide before they run, which is the same on every instruction set.
#include "kernels/integer_layer.hpp"

namespace integer_test {

TEST_CASE("a wrong description of a layer is an error that names the cause") {
    const auto fault = [](void (*spoil)(layer&)) {
        layer made;
        made.input_shape = {1, 4, 4, 2};
        made.weight_shape = {2, 3, 3, 2};
        made.codes.resize(36);
        made.output = {};
        made.multipliers.resize(2);
        spoil(made);
        return made.plan(made.window).status().code();
    };
    CHECK(fault([](layer&) {}) == errc::ok);
    CHECK(fault([](layer& its) { its.input_shape = {1, 4, 4, 3}; }) == errc::shape_mismatch);
    CHECK(fault([](layer& its) { its.input_shape = {4, 4, 2}; }) == errc::shape_mismatch);
    CHECK(fault([](layer& its) { its.input_shape = {1, 2, 4, 2}; }) == errc::shape_mismatch);
    CHECK(fault([](layer& its) { its.input_shape = {1, -4, 4, 2}; }) == errc::invalid_shape);
    CHECK(fault([](layer& its) { its.input_shape = {SIZE_MAX / 32, 4, 4, 2}; }) == errc::invalid_shape);
    CHECK(fault([](layer& its) { its.codes.pop_back(); }) == errc::shape_mismatch);
    CHECK(fault([](layer& its) { its.groups = 0; }) == errc::shape_mismatch);
    CHECK(fault([](layer& its) { its.groups = 2; }) == errc::shape_mismatch);
    CHECK(fault([](layer& its) { its.bits = 5; }) == errc::type_mismatch);
    CHECK(fault([](layer& its) { its.bias = {1}; }) == errc::parameter_count);
    CHECK(fault([](layer& its) { its.multipliers.resize(3); }) == errc::parameter_count);
    CHECK(fault([](layer& its) { its.output = {integer_type::int32}; }) == errc::parameter_count);
    CHECK(fault([](layer& its) { its.multipliers[1] = {-5, 0}; }) == errc::invalid_scale);
    CHECK(fault([](layer& its) { its.zero_points = {128}; }) == errc::invalid_zero_point);
    CHECK(fault([](layer& its) { its.input.zero_point = 128; }) == errc::invalid_zero_point);
    CHECK(fault([](layer& its) { its.input = {integer_type::int32}; }) == errc::type_mismatch);
    CHECK(fault([](layer& its) { its.output = its.output.clamped(3, 2); }) == errc::invalid_range);
    CHECK(fault([](layer& its) { its.window.stride[1] = 0; }) == errc::invalid_window);
    CHECK(fault([](layer& its) { its.window.dilation[0] = SIZE_MAX / 2 + 1; }) == errc::invalid_shape);
    CHECK(fault([](layer& its) { its.window.after[0] = SIZE_MAX; }) == errc::invalid_shape);
    CHECK(fault([](layer& its) { its.window.output_padding[0] = 1; }) == errc::invalid_window);
    CHECK(fault([](layer& its) { its.window = {.before = {1, 1}, .padding = xq::padding::same}; }) ==
          errc::invalid_window);
}

}  // namespace integer_test
