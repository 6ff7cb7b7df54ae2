// A weight as DequantizeLinear takes it: codes in one of ONNX's types, with scales and zero points along one axis.
#pragma once

#include <algorithm>
#include <cfloat>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "xquant/graph/any_graph.hpp"
#include "xquant/host/quantized.hpp"
#include "xquant/ops/quantized/quantize_linear.hpp"

namespace xq::detail {

struct linear_tensor {
    tensor codes;
    tensor scales;
    tensor zero_points;  // undefined where blocks have none
    std::int64_t axis = 1;
    std::int64_t block_size = 0;
};

// Why Q/DQ cannot express the scheme, or null.
constexpr const char* get_linear_incompatibility(const descriptor& scheme) {
    if (!scheme.valid()) return scheme.flaw();
    if (scheme.convention == convention_kind::openvino) return "ONNX has no zero points that are not whole numbers";
    if (storage_for(scheme) == nullptr) return "ONNX holds only integers, FP8 and FP4: no code book, FP6 or ggml block";
    return nullptr;
}

// In a pass, axis 0 means the output channel and axis -1 the one summed over. A convolution with fewer input channels
// than a group gets a scale for each output channel, as its groups would hold a few values each.
constexpr descriptor scheme_for_weight(descriptor scheme, const weight_facts& facts, const shape& weight) {
    tiling& tiles = scheme.granularity;
    if (tiles.kind != tiling_kind::channel && tiles.kind != tiling_kind::group) return scheme;
    if (tiles.axis == 0) {
        tiles.axis = static_cast<int>(facts.channel_axis);
    } else if (tiles.axis == -1 || tiles.axis + 1 == static_cast<int>(weight.rank())) {
        tiles.axis = static_cast<int>(facts.summed_axis);
        if (tiles.kind == tiling_kind::group && weight.rank() > 2 && weight[tiles.axis] < tiles.extents[0])
            tiles = {tiling_kind::channel, static_cast<int>(facts.channel_axis)};
    }
    return scheme;
}

// `code(i)` for each element, packed.
template <class Code>
tensor pack_codes(element_type type, const shape& extents, const Code& code) {
    tensor packed = tensor::allocate(type, extents);
    const std::span<std::byte> bytes = packed.writable_bytes();
    std::fill(bytes.begin(), bytes.end(), std::byte{});
    for (std::size_t i = 0, count = packed.size(); i < count; ++i)
        set_packed_code(bytes.data(), i, static_cast<int>(bits_of(type)), code(i));
    return packed;
}

// All but the codes, from a scale and perhaps a zero point for each of the scheme's blocks, which must fit the shape.
// Blocks of several axes become blocks along one, with their parameters repeated.
inline linear_tensor linear_params(const descriptor& scheme, const shape& extents, params_view given) {
    const layout cut = layout_of(scheme, extents).value();
    linear_tensor made;
    shape stored;
    layout where = cut;  // from a stored parameter to its block
    if (cut.param_shape.size() > 1) {
        const auto longest = [](const shape& of) { return std::max_element(of.begin(), of.end()) - of.begin(); };
        made.axis = longest(cut.param_shape);
        stored = {cut.param_shape.size()};
        if (cut.param_shape[made.axis] != cut.param_shape.size() || cut.block_shape[made.axis] != 1) {
            made.axis = longest(cut.block_shape);
            made.block_size = static_cast<std::int64_t>(cut.block_shape[made.axis]);
            where.shape[made.axis] = cut.param_shape[made.axis];
            where.block_shape[made.axis] = 1;
            stored = where.shape;
        }
    }
    const bool repeats = stored.size() != cut.param_shape.size();
    const auto block = [&](std::size_t index) { return repeats ? where.block_at(index) : index; };

    made.scales = tensor::allocate(element_type::float32, stored);
    const view<float> scales = made.scales.writable<float>();
    for (std::size_t i = 0, count = stored.size(); i < count; ++i) scales[i] = given.scales[block(i)];
    const std::int32_t usual = default_zero_point(scheme);
    if (made.block_size == 0 || usual != 0 || !given.zero_points.empty()) {
        made.zero_points = pack_codes(storage_for(scheme)->type, stored, [&](std::size_t i) {
            return given.zero_points.empty() ? usual : given.zero_points[block(i)];
        });
    }
    return made;
}

// The step between two codes, from what the scheme keeps. A threshold becomes a scale, which may move a decoded value
// by a rounding.
inline float linear_scale(const descriptor& scheme, float kept) {
    if (scheme.format == format_kind::mx_int8) return kept / 64;
    if (param_kind_of(scheme) != param_kind::threshold) return kept;
    return std::max(kept / code_range{scheme.q_min, scheme.q_max}.reach, FLT_MIN);
}

// What `compress` made.
template <class = void>
linear_tensor to_linear(const quantized_view<descriptor>& packed) {
    const descriptor& scheme = packed.scheme();
    const layout cut = packed.layout();
    const bool is_signed = scheme.q_min < 0;
    const stored_scales stored = packed.scales();
    std::vector<float> scales{stored.begin(), stored.end()};
    for (float& scale : scales) scale = linear_scale(scheme, scale);
    std::vector<std::int32_t> zero_points(cut.zero_point_bytes == 0 ? 0 : scales.size());
    for (std::size_t i = 0; i < zero_points.size(); ++i)
        zero_points[i] =
            packed_code(packed.bytes().data() + cut.code_bytes + cut.scale_bytes, i, scheme.bits, is_signed);

    linear_tensor made = linear_params(scheme, cut.shape, {scales, zero_points});
    const code_storage& storage = *storage_for(scheme);
    const std::span<const std::byte> codes = packed.packed_codes();
    if (storage.format.bits == scheme.bits) {
        made.codes = tensor{storage.type, cut.shape, codes}.owned();
    } else {
        made.codes = pack_codes(storage.type, cut.shape,
                                [&](std::size_t i) { return packed_code(codes.data(), i, scheme.bits, is_signed); });
    }
    return made;
}

// With the parameters that the scheme chooses. The weight is float32, and the scheme's axes are the tensor's own.
template <class = void>
result<linear_tensor, error> to_linear(const descriptor& scheme, const tensor& weight) {
    if (const char* why = get_linear_incompatibility(scheme)) return error{why};
    const auto packed = compress(scheme, weight.values<float>());
    if (!packed.ok()) return error{packed.status()};
    return to_linear(packed.value());
}

// With given scales, for a scheme of integers whose convention takes scales.
template <class = void>
result<linear_tensor, error> to_linear(const descriptor& scheme, const tensor& weight, params_view given) {
    if (const char* why = get_linear_incompatibility(scheme)) return error{why};
    std::vector<std::int16_t> whole(weight.size());
    auto* const bytes = reinterpret_cast<std::byte*>(whole.data());
    if (const status done = with_whole_codes(
            scheme, bytes,
            [&](auto* codes) { return quantize(scheme, weight.values<float>(), given, view{codes, weight.shape()}); });
        !done.ok()) {
        return error{done};
    }
    linear_tensor made = linear_params(scheme, weight.shape(), given);
    const int bits = scheme.bits <= 8 ? 8 : 16;
    const element_type type = storage_for(scheme)->type;
    made.codes = std::cmp_equal(bits_of(type), bits)
                     ? tensor{type, weight.shape(), {bytes, bytes_of(type, weight.shape())}}.owned()
                     : pack_codes(type, weight.shape(), [&](std::size_t i) { return std::to_integer<int>(bytes[i]); });
    return made;
}

// DequantizeLinear of new constants, named after `name`.
template <class = void>
value_id add_decoder(any_graph& g, std::string name, const linear_tensor& stored) {
    const value_id codes = g.constant(name + ".codes", stored.codes);
    const value_id scales = g.constant(name + ".scale", stored.scales);
    const value_id zero_points =
        stored.zero_points.defined() ? g.constant(name + ".zero_point", stored.zero_points) : value_id{};
    return g.result(g.add({.op = ops::dequantize_linear{.axis = stored.axis, .block_size = stored.block_size},
                           .inputs{codes, scales, zero_points},
                           .results{std::move(name) + ".decoded"}}));
}

}  // namespace xq::detail
