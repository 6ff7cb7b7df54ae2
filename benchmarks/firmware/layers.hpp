// The layers that are measured on the boards, and their seeded constants. Another library can be given the same ones.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "seeded.hpp"
#include "xquant/freestanding.hpp"

namespace bench {

enum class kind : std::uint8_t {
    convolution,
    depthwise,
    fully_connected,
    add,
    multiply,
    max_pool,
    average_pool,
    softmax,
    concatenate  // of two inputs, along the channels
};

struct layer {
    const char* name = "";
    kind does{};
    std::array<std::size_t, 3> input{};  // height, width, channels
    std::size_t outputs = 0;             // channels, of a convolution or fully connected layer
    std::array<std::size_t, 2> taps{1, 1};
    std::size_t stride = 1;
    xq::padding padding = xq::padding::same;
    int weight_bits = 8;
    xq::integer_type type = xq::integer_type::int8;

    [[nodiscard]] constexpr layer with_4_bit_weights() const noexcept {
        layer changed = *this;
        changed.weight_bits = 4;
        return changed;
    }
    [[nodiscard]] constexpr layer with_16_bit_codes() const noexcept {
        layer changed = *this;
        changed.type = xq::integer_type::int16;
        return changed;
    }

    [[nodiscard]] constexpr bool is_wide() const noexcept { return type == xq::integer_type::int16; }
    [[nodiscard]] constexpr std::size_t code_bytes() const noexcept { return is_wide() ? 2 : 1; }
    [[nodiscard]] constexpr xq::shape input_shape() const noexcept { return {1, input[0], input[1], input[2]}; }
    [[nodiscard]] constexpr std::size_t channels() const noexcept { return outputs == 0 ? input[2] : outputs; }
    [[nodiscard]] constexpr std::size_t depth() const noexcept {
        return taps[0] * taps[1] * (does == kind::depthwise ? 1 : input[2]);
    }
    [[nodiscard]] constexpr xq::window window() const noexcept {
        return {.stride = {stride, stride}, .padding = padding};
    }

    // As TensorFlow Lite has them: 16-bit codes have no zero point, and codes that only move keep their scale.
    [[nodiscard]] constexpr xq::activation x() const noexcept { return codes(0.05F, -21); }
    [[nodiscard]] constexpr xq::activation second_x() const noexcept { return codes(0.037F, 9); }
    [[nodiscard]] constexpr xq::activation y() const noexcept {
        if (does == kind::softmax) return {type, 1.0F / 256, -128};
        if (does == kind::multiply) return codes(0.21F, 5);
        return does > kind::multiply ? x() : codes(0.06F, -100).clamped(0, 12);
    }

private:
    [[nodiscard]] constexpr xq::activation codes(float scale, std::int32_t zero_point) const noexcept {
        return is_wide() ? xq::activation{type, scale / 256, 0} : xq::activation{type, scale, zero_point};
    }
};

// MLPerf Tiny's DS-CNN (kws) and ResNet-8, the demo's MobileNet, and some layers that they lack.
inline constexpr layer layers[]{
    {"kws/conv10x4", kind::convolution, {49, 10, 1}, 64, {10, 4}, 2},
    {"kws/depthwise", kind::depthwise, {25, 5, 64}, 0, {3, 3}},
    {"kws/pointwise", kind::convolution, {25, 5, 64}, 64},
    {"kws/average", kind::average_pool, {25, 5, 64}, 0, {25, 5}, 1, xq::padding::valid},
    {"kws/dense", kind::fully_connected, {1, 1, 64}, 12},
    {"kws/softmax", kind::softmax, {1, 1, 12}},
    {"resnet/conv3to16", kind::convolution, {32, 32, 3}, 16, {3, 3}},
    {"resnet/conv16", kind::convolution, {32, 32, 16}, 16, {3, 3}},
    {"resnet/add", kind::add, {32, 32, 16}},
    {"resnet/conv16to32", kind::convolution, {32, 32, 16}, 32, {3, 3}, 2},
    {"resnet/shortcut16to32", kind::convolution, {32, 32, 16}, 32, {1, 1}, 2},
    {"resnet/conv32", kind::convolution, {16, 16, 32}, 32, {3, 3}},
    {"resnet/conv64", kind::convolution, {8, 8, 64}, 64, {3, 3}},
    {"demo/conv1to16", kind::convolution, {28, 28, 1}, 16, {3, 3}, 2},
    {"demo/pointwise16to32", kind::convolution, {14, 14, 16}, 32},
    {"demo/depthwise32", kind::depthwise, {14, 14, 32}, 0, {3, 3}, 2},
    {"demo/pointwise32to96", kind::convolution, {7, 7, 32}, 96},
    {"demo/depthwise128", kind::depthwise, {4, 4, 128}, 0, {3, 3}},
    {"demo/pointwise128to64", kind::convolution, {4, 4, 128}, 64},
    {"demo/average", kind::average_pool, {4, 4, 192}, 0, {4, 4}, 1, xq::padding::valid},
    {"demo/dense", kind::fully_connected, {1, 1, 192}, 10},
    {"other/dense256", kind::fully_connected, {1, 1, 256}, 128},
    {"other/depthwise5x5", kind::depthwise, {14, 14, 24}, 0, {5, 5}},
    {"other/add_odd", kind::add, {7, 7, 9}},
    {"other/multiply", kind::multiply, {16, 16, 16}},
    {"other/max2x2", kind::max_pool, {16, 16, 16}, 0, {2, 2}, 2},
    {"other/max3x3_padded", kind::max_pool, {15, 15, 64}, 0, {3, 3}, 2},
    {"other/max2x2_odd", kind::max_pool, {24, 24, 6}, 0, {2, 2}, 2},
    {"other/average2x2", kind::average_pool, {16, 16, 16}, 0, {2, 2}, 2},
    {"other/average3x3_padded", kind::average_pool, {8, 8, 32}, 0, {3, 3}},
    {"other/softmax1000", kind::softmax, {1, 1, 1000}},
    {"other/concatenate", kind::concatenate, {16, 16, 16}},
    layer{"int4/conv32", kind::convolution, {16, 16, 32}, 32, {3, 3}}.with_4_bit_weights(),
    layer{"int4/depthwise", kind::depthwise, {25, 5, 64}, 0, {3, 3}}.with_4_bit_weights(),
    layer{"int4/pointwise", kind::convolution, {25, 5, 64}, 64}.with_4_bit_weights(),
    layer{"int4/dense256", kind::fully_connected, {1, 1, 256}, 128}.with_4_bit_weights(),
    layer{"int16/conv32", kind::convolution, {16, 16, 32}, 32, {3, 3}}.with_16_bit_codes(),
    layer{"int16/depthwise", kind::depthwise, {25, 5, 64}, 0, {3, 3}}.with_16_bit_codes(),
    layer{"int16/pointwise", kind::convolution, {25, 5, 64}, 64}.with_16_bit_codes(),
    layer{"int16/dense256", kind::fully_connected, {1, 1, 256}, 128}.with_16_bit_codes(),
    layer{"int16/add", kind::add, {16, 16, 16}}.with_16_bit_codes(),
    layer{"int16/multiply", kind::multiply, {16, 16, 16}}.with_16_bit_codes(),
    layer{"int16/max2x2", kind::max_pool, {16, 16, 16}, 0, {2, 2}, 2}.with_16_bit_codes(),
    layer{"int16/average", kind::average_pool, {25, 5, 64}, 0, {25, 5}, 1, xq::padding::valid}.with_16_bit_codes(),
};

// Every layer's weights are the first of these.
struct weight_pool {
    constexpr weight_pool() noexcept {
        std::uint32_t state = 1;
        for (std::int8_t& code : codes) code = static_cast<std::int8_t>(static_cast<int>(next(state) % 255) - 127);
    }
    alignas(16) std::int8_t codes[64 * 9 * 64]{};
};
inline constexpr weight_pool pool;

// Factors that spread the sums over the output's codes.
template <std::size_t Channels>
struct channel_constants {
    constexpr explicit channel_constants(const layer& given) noexcept {
        std::uint32_t state = 2;
        std::size_t root = 1;
        while (root * root < given.depth()) ++root;
        const double usual = (given.weight_bits == 4 ? 0.2 : 0.012) / static_cast<double>(root);
        // CMSIS-NN has one factor for a fully connected layer, unless all is of 8 bits.
        const bool has_one = given.does == kind::fully_connected && (given.is_wide() || given.weight_bits == 4);
        for (std::size_t i = 0; i < Channels; ++i) {
            factors[i] = xq::to_fixed_multiplier(usual * (has_one ? 1 : 0.5 + next(state) / 0x1p24)).value();
            bias[i] = static_cast<std::int32_t>(next(state) % 2001) - 1000;
        }
    }
    xq::fixed_multiplier factors[Channels]{};
    std::int32_t bias[Channels]{};
};
template <std::size_t Index>
inline constexpr channel_constants<layers[Index].channels()> constants_of{layers[Index]};

// Where a layer's buffers lie in the one block of memory that it is given.
inline constexpr std::size_t buffer_bytes = 32768;
enum buffer : std::uint8_t { first_input, second_input, output, buffers };

// FNV-1a.
inline std::uint32_t checksum(std::span<const std::byte> bytes) noexcept {
    std::uint32_t hash = 2166136261;
    for (const std::byte byte : bytes) hash = (hash ^ static_cast<std::uint32_t>(byte)) * 16777619;
    return hash;
}

}  // namespace bench
