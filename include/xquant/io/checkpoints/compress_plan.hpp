// Which scheme each tensor of a checkpoint gets, or why it gets none.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "xquant/core/descriptor.hpp"
#include "xquant/host/compress_options.hpp"
#include "xquant/host/error.hpp"
#include "xquant/host/glob.hpp"
#include "xquant/host/sensitive_tensors.hpp"
#include "xquant/io/checkpoints/tensor_values.hpp"
#include "xquant/language/llama_tensors.hpp"
#include "xquant/language/tensor_classifier.hpp"
#include "xquant/serialization/checkpoint/checkpoint.hpp"
#include "xquant/serialization/gguf/ggml_types.hpp"
#include "xquant/serialization/gguf/gguf_metadata.hpp"

namespace xq::detail {

// Groups along the last axis of a convolution's [O, I, kh, kw] would hold a few values each. They run over
// [O, I * kh * kw] instead.
inline shape get_view_shape(const descriptor& scheme, const tensor_info& tensor, bool is_from_gguf) {
    std::span<const std::uint64_t> extents = tensor.shape;
    const tiling& tiles = scheme.granularity;
    const bool has_scales = scheme.blocks == block_kind::none;
    if (is_from_gguf && has_scales) extents = drop_leading_unit_axes(extents, 2);
    if (has_scales && tiles.kind == tiling_kind::group && tiles.axis == -1 && extents.back() < tiles.extents[0])
        return {extents.front(), tensor.elements() / extents.front()};
    return shape{std::vector(extents.begin(), extents.end())};
}

// The default axes mean the output channel and the axis that is summed over. Any other axis is taken literally.
constexpr tiling swap_default_axes(tiling tiles) {
    if (tiles.kind == tiling_kind::channel && tiles.axis == 0) tiles.axis = 1;
    if (tiles.kind == tiling_kind::group && tiles.axis == -1) tiles.axis = 0;
    return tiles;
}

struct tensor_plan {
    std::string why_copied{};
    std::string why_fallback{};
    std::string why_raised{};
};

class compress_planner {
public:
    compress_planner(const checkpoint_reader& in, const compress_options& options)
        : in_{&in},
          options_{&options},
          architecture_{is_from_gguf() ? read_architecture(*in.gguf()) : ""},
          classifier_{in.contents(), architecture_} {}

    // `tensor` is a copy of the input's tensor at `index`. It gets its encoding, unless it is to be copied.
    tensor_plan plan_tensor(std::size_t index, tensor_info& tensor) {
        if (auto reason = get_copy_reason(index, tensor); !reason.empty()) return {reason};
        for (const auto& [glob, scheme] : options_->overrides) {
            if (matches(glob, tensor.name)) return assign_encoding(tensor, scheme);
        }
        if (is_from_gguf() && is_llama_float_tensor(tensor, architecture_)) return {"llama.cpp keeps it as floats"};

        const tensor_role role = options_->pure ? tensor_role::hidden_layer : classifier_.get_role(tensor);
        descriptor scheme = raise_scheme(options_->scheme, role);
        // llama-quantize gives Falcon's output layer 8 bits.
        if (architecture_ == "falcon" && role == tensor_role::output_layer && scheme.blocks != block_kind::none)
            scheme.blocks = ggml::q8_0{};
        tensor_plan plan = assign_encoding(tensor, scheme);
        if (tensor.encoding && scheme != options_->scheme) plan.why_raised = get_role_name(role);
        return plan;
    }

private:
    [[nodiscard]] bool is_from_gguf() const { return in_->gguf() != nullptr; }

    [[nodiscard]] std::string get_copy_reason(std::size_t index, const tensor_info& tensor) const {
        for (const std::string& glob : options_->skip) {
            if (matches(glob, tensor.name)) return "skipped by " + in_quotes(glob);
        }
        if (is_blocks(tensor.type)) return "compressed already";
        if (!is_float(tensor.type)) return "not F16, BF16, F32 or F64";
        if (tensor.shape.size() < 2) return "fewer than 2 axes";
        if (tensor.elements() == 0) return "empty";
        if (!architecture_.empty()) return {};  // is_llama_float_tensor covers the next two kinds
        if (classifier_.is_quantization_parameter(tensor)) return "a parameter of a quantized weight";
        return tensor_classifier::has_mask_name(tensor) || has_mask_values(index, tensor) ? "a mask" : "";
    }

    // A read error is left to the copy or the compression, which reports it.
    [[nodiscard]] bool has_mask_values(std::size_t index, const tensor_info& tensor) const {
        if (tensor_path{tensor.name}.is_weight() || !fits_float(tensor.type) || tensor.encoding) return false;
        mask_detector detector{tensor.shape};
        scratch memory;
        for (std::size_t i = 0; i < piece_count(tensor.elements()) && detector.is_possible(); ++i) {
            const auto values = read_numbers(*in_, index, piece_at(i, tensor.elements()), memory.bytes);
            if (!values.ok()) return false;
            detector.add_values(as_floats(values.value(), memory.floats.take(values.value().size())));
        }
        return detector.is_mask();
    }

    tensor_plan assign_encoding(tensor_info& tensor, descriptor scheme) {
        const bool has_input_axis_first = classifier_.has_input_axis_first(tensor);
        // ggml's blocks always lie along the last axis, so such a matrix is stored transposed.
        const bool is_transposed =
            has_input_axis_first && scheme.blocks != block_kind::none && tensor.shape.size() == 2;
        if (has_input_axis_first && scheme.blocks == block_kind::none)
            scheme.granularity = swap_default_axes(scheme.granularity);
        const shape view =
            is_transposed ? shape{tensor.shape[1], tensor.shape[0]} : get_view_shape(scheme, tensor, is_from_gguf());

        const auto describe_partial_block = [&] {
            return (is_transposed ? "columns of " + std::to_string(tensor.shape[0])
                                  : "rows of " + std::to_string(tensor.shape.back())) +
                   " are not whole blocks of " + std::to_string(scheme.blocks.block_size());
        };
        const auto assign = [&] { return encodings_.assign(tensor, scheme, view, is_transposed); };
        if (const status first = assign(); first.code() != errc::partial_block) return {error{first}.message()};
        const std::string why_fallback = describe_partial_block();
        const ggml_type* requested = ggml_type_of(scheme);
        if (requested == nullptr || requested->fallback == block_kind::none) return {why_fallback};
        scheme.blocks = requested->fallback;
        return assign().ok() ? tensor_plan{.why_fallback = why_fallback} : tensor_plan{describe_partial_block()};
    }

    const checkpoint_reader* in_;
    const compress_options* options_;
    std::string architecture_;
    tensor_classifier classifier_;
    encoding_pool encodings_;
};

}  // namespace xq::detail
