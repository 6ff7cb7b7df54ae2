#include "xquant/ops/quantized/quantize_linear.hpp"

#include <doctest/doctest.h>

#include <vector>

#include "xquant/graph/session.hpp"

namespace quantize_linear_test {
namespace {

using xq::tensor;

template <class T>
tensor tensor_of(const std::vector<T>& values, const xq::shape& shape) {
    return tensor::copy_of(xq::view{values, shape});
}

tensor result_of(const xq::operation& op, const std::vector<tensor>& inputs) {
    const auto results = xq::evaluate(op, inputs);
    REQUIRE_MESSAGE(results.ok(), results.status().message());
    return results.value()[0];
}

TEST_CASE("Q resolves a negative axis, and refuses one that is not there") {
    const tensor x = tensor_of(std::vector<float>(8, 4), {2, 2, 2});
    const tensor scales = tensor_of<float>({1, 2}, {2});
    const auto along = [](std::int64_t axis) {
        return xq::ops::quantize_linear{.axis = axis, .output_type = xq::element_type::int8};
    };
    CHECK(result_of(along(-1), {x, scales}) == tensor_of<std::int8_t>({4, 2, 4, 2, 4, 2, 4, 2}, {2, 2, 2}));
    CHECK(xq::evaluate(along(3), {x, scales}).status().message().ends_with("the input has no axis 3"));
    CHECK_FALSE(xq::evaluate(along(-4), {x, scales}).ok());
    CHECK_FALSE(xq::evaluate(along(0), {x, tensor_of<float>({1, 2, 3}, {3})}).ok());
    CHECK(xq::evaluate(along(0), {x, tensor::scalar(0.0F)}).status().message().ends_with("negative or not finite"));
}

TEST_CASE("an odd count of 4-bit codes in short blocks goes through Q and DQ") {
    const tensor x = tensor_of<float>({1, -2, 6, -4, 5, -12, 7, -8, -2}, {3, 3});
    const tensor scales = tensor_of<float>({1, 2, 1, 2, 1, 2}, {3, 2});
    const tensor codes =
        result_of(xq::ops::quantize_linear{.block_size = 2, .output_type = xq::element_type::int4}, {x, scales});
    const std::vector<std::uint8_t> bytes{0xE1, 0xC3, 0xA5, 0x87, 0x0F};
    CHECK(codes == tensor{xq::element_type::int4, {3, 3}, std::as_bytes(std::span{bytes})});
    CHECK(result_of(xq::ops::dequantize_linear{.block_size = 2}, {codes, scales}) == x);
}

TEST_CASE("DQ takes biases, and the zero and negative scales of other tools") {
    const xq::ops::dequantize_linear by_row{.axis = 0};
    CHECK(result_of(by_row, {tensor_of<std::int32_t>({1 << 30, -3}, {2}), tensor_of<float>({0x1p-30F, 2}, {2})}) ==
          tensor_of<float>({1, -6}, {2}));
    const tensor codes = tensor_of<std::uint8_t>({3, 5}, {2});
    const tensor zero_points = tensor_of<std::uint8_t>({1, 1}, {2});
    CHECK(result_of(by_row, {codes, tensor_of<float>({0, -2}, {2}), zero_points}) == tensor_of<float>({0, -8}, {2}));
    CHECK_FALSE(xq::evaluate(by_row, {codes, tensor_of<float>({1, NAN}, {2}), zero_points}).ok());
}

}  // namespace
}  // namespace quantize_linear_test
