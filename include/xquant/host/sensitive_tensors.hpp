// Which tensors are sensitive to quantization, and which scheme they get. Checkpoints and graphs share this policy;
// each derives a tensor's role from what it has: names (language/tensor_classifier.hpp) or structure
// (passes/weights/output_layers.hpp).
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <string_view>

#include "xquant/codec/ggml/formats.hpp"
#include "xquant/core/descriptor.hpp"

namespace xq::detail {

enum class tensor_role : std::uint8_t {
    hidden_layer,
    output_layer,     // no later layer attenuates its error
    embedding,        // may also serve as the output layer
    small_parameter,  // a position table, class token or expert router: few weights, which affect every token
};

constexpr std::string_view get_role_name(tensor_role role) {
    switch (role) {
        case tensor_role::output_layer:
            return "output layer";
        case tensor_role::embedding:
            return "embedding";
        case tensor_role::small_parameter:
            return "small parameter";
        default:
            return "hidden layer";
    }
}

// The scheme of a tensor with `role` in a model whose hidden layers get `scheme`. A ggml format becomes the one that
// llama-quantize gives an output layer. Any other format of under 8 bits becomes int8 with the same granularity and
// scale type.
constexpr descriptor raise_scheme(const descriptor& scheme, tensor_role role) {
    if (role == tensor_role::hidden_layer) return scheme;
    if (scheme.blocks == block_kind::none)
        return scheme.bits >= 8 ? scheme : descriptor{.granularity = scheme.granularity, .scale = scheme.scale};
    const bool needs_8_bits =
        role == tensor_role::small_parameter || scheme.blocks == ggml::q8_0{} || scheme.blocks == ggml::mxfp4{};
    return {.blocks = needs_8_bits ? block_kind{ggml::q8_0{}} : block_kind{ggml::q6_k{}}};
}

// Recognizes an attention mask by its values: square matrices that contain zero and exactly one other value.
class mask_detector {
public:
    explicit mask_detector(const auto& extents) {
        const auto last = extents.end();
        is_possible_ = last - extents.begin() >= 2 && last[-1] == last[-2];
    }

    void add_values(std::span<const float> values) {
        is_possible_ = is_possible_ && std::all_of(values.begin(), values.end(), [&](float value) {
                           has_zero_ = has_zero_ || value == 0;
                           if (fill_value_ == 0) fill_value_ = value;
                           return value == 0 || value == fill_value_;
                       });
    }

    // False once no further values can make the tensor a mask.
    [[nodiscard]] bool is_possible() const { return is_possible_; }
    [[nodiscard]] bool is_mask() const { return is_possible_ && has_zero_ && fill_value_ != 0; }

private:
    bool is_possible_ = false;
    bool has_zero_ = false;
    float fill_value_ = 0;
};

}  // namespace xq::detail
