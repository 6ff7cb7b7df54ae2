// Sizes that a host counts with ease are errors where size_t has 32 bits, and never wrap round to small ones.
#include <doctest/doctest.h>

#include <cstddef>
#include <cstdint>
#include <xquant/freestanding.hpp>

namespace overflow_check {
namespace {

constexpr bool is_narrow = sizeof(std::size_t) == 4;
constexpr xq::errc wanted = is_narrow ? xq::errc::invalid_shape : xq::errc::ok;

// Hidden from the compiler, so that the device does the arithmetic.
std::size_t power_of_two(unsigned exponent) {
    const volatile std::size_t one = 1;
    return one << exponent;
}

constexpr xq::activation bytes{xq::integer_type::int8, 0.5F, 0};
constexpr xq::activation halves{xq::integer_type::int16, 0.5F, 0};

}  // namespace

TEST_CASE("a shape or a layout of over 32 bits") {
    const std::size_t side = power_of_two(16);
    CHECK(xq::shape{side, side}.valid() == !is_narrow);
    CHECK(xq::shape{std::int64_t{1} << 32}.valid() == !is_narrow);
    CHECK(xq::shape{side, side - 1}.size() == 0xFFFF0000);

    using wide = xq::scheme<xq::symmetric, xq::ints<16>, xq::per_tensor>;
    using pairs = xq::scheme<xq::symmetric, xq::ints<4>, xq::per_group<2>>;
    using nibbles = xq::scheme<xq::symmetric, xq::ints<4>, xq::per_channel<0>>;
    CHECK(xq::layout_of<nibbles>({side, side}).status().code() == wanted);             // the elements
    CHECK(xq::layout_of<wide>({side, side / 2}).status().code() == wanted);            // the codes
    CHECK(xq::layout_of<pairs>({side, side / 2}).status().code() == wanted);           // the scales
    CHECK(xq::layout_of<pairs>({side, side / 16 * 7}).status().code() == wanted);      // their sum
    CHECK(xq::layout_of<xq::ggml::q8_0>({side - 1, side}).status().code() == wanted);  // the blocks
    CHECK(xq::compressed_bytes<nibbles>({side / 2, side}) == 0x40020000);              // only the bits would overflow
    CHECK(xq::tiling{xq::tiling_kind::block, 0, {side, side}}.valid() == !is_narrow);
    CHECK((xq::repacked_bytes<nibbles>({1, power_of_two(31)}) == 0) == is_narrow);  // rows are padded to a panel
}

TEST_CASE("a routine refuses a shape whose size would wrap round to its buffers'") {
    using int8 = xq::scheme<xq::symmetric, xq::ints<8>, xq::per_tensor>;
    const float x[4]{};
    std::int8_t codes[4]{};
    const xq::view<const float> wrapping{x, {4, power_of_two(30) + 1}};
    CHECK(xq::quantize<int8>(wrapping, xq::params{1, 0}, codes).code() ==
          (is_narrow ? xq::errc::invalid_shape : xq::errc::shape_mismatch));
}

TEST_CASE("a plan whose input or output has over 32 bits of bytes") {
    static constexpr std::int8_t codes[64]{1};
    static constexpr xq::fixed_multiplier factor[]{{1 << 30, -1}};
    const xq::integer_weights spread{.codes = codes, .shape = {64, 1, 1, 1}, .multipliers = factor};
    const std::size_t side = power_of_two(16);
    const auto convolution = [&](std::size_t extent, const xq::window& slide) {
        return xq::plan_convolution({1, extent, extent, 1}, bytes, spread, bytes, slide).status().code();
    };
    CHECK(convolution(side, {}) == wanted);
    CHECK(convolution(side / 8, {}) == wanted);
    CHECK(convolution(1, {.before{side, side}}) == wanted);
    CHECK(convolution(1, {.before{power_of_two(31), 0}, .after{power_of_two(31), 0}}) == wanted);
    CHECK(convolution(side / 64, {}) == xq::errc::ok);
    CHECK(xq::plan_transposed_convolution({1, 256, 256, 1}, bytes, spread, bytes, {.stride{64, 64}}).status().code() ==
          wanted);

    CHECK(xq::plan_add({side, 1}, bytes, {1, side}, bytes, bytes).status().code() == wanted);
    CHECK(xq::plan_rescale({side, side / 2}, bytes, halves).status().code() == wanted);
    CHECK(xq::plan_softmax({side, side}, bytes, bytes).status().code() == wanted);
    CHECK(xq::plan_pool(xq::pooling::max, {1, 1, 1, 1}, bytes, {1, 1}, bytes, {.after{side, side}}).status().code() ==
          wanted);
    const xq::shape parts[]{{power_of_two(31)}, {power_of_two(31)}, {1}};
    CHECK(xq::plan_concatenate(parts, 0, 2, bytes, bytes).status().code() == wanted);
}

}  // namespace overflow_check
