// ONNX's linear quantization in terms of schemes: which format an element type holds, and which values share a scale.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "xquant/core/descriptor.hpp"
#include "xquant/formats/integers.hpp"
#include "xquant/formats/small_floats.hpp"
#include "xquant/graph/inference.hpp"
#include "xquant/host/scheme_text.hpp"

namespace xq::detail {

struct code_storage {
    element_type type;
    descriptor format;
    std::int64_t opset;  // the first whose DequantizeLinear takes it
};

template <class Format>
constexpr code_storage stored_in(element_type type, std::int64_t opset) {
    using mapping = std::conditional_t<format_kind_of<Format> == format_kind::integer, asymmetric, symmetric>;
    return {type, describe<scheme<mapping, Format, per_tensor>>(), opset};
}

// Narrowest first.
inline constexpr std::array code_storages{
    stored_in<ints<2>>(element_type::int2, 25),         stored_in<uints<2>>(element_type::uint2, 25),
    stored_in<ints<4>>(element_type::int4, 21),         stored_in<uints<4>>(element_type::uint4, 21),
    stored_in<ints<8>>(element_type::int8, 10),         stored_in<uints<8>>(element_type::uint8, 10),
    stored_in<ints<16>>(element_type::int16, 21),       stored_in<uints<16>>(element_type::uint16, 21),
    stored_in<fp4_e2m1>(element_type::float4_e2m1, 23), stored_in<fp8_e4m3>(element_type::float8_e4m3fn, 19),
    stored_in<fp8_e5m2>(element_type::float8_e5m2, 19),
};

constexpr const code_storage* storage_of(element_type type) {
    for (const code_storage& each : code_storages) {
        if (each.type == type) return &each;
    }
    return nullptr;
}

// The narrowest type that holds the scheme's codes, or null if ONNX has none.
constexpr const code_storage* storage_for(const descriptor& scheme) {
    const format_kind kind = scheme.format == format_kind::mx_int8 ? format_kind::integer : scheme.format;
    for (const code_storage& each : code_storages) {
        const descriptor& held = each.format;
        float_layout floats = scheme.floats;
        floats.saturates = true;
        const bool fits = kind == format_kind::small_float
                              ? floats == held.floats
                              : (scheme.q_min < 0) == (held.q_min < 0) && scheme.bits <= held.bits;
        if (scheme.blocks == block_kind::none && kind == held.format && fits) return &each;
    }
    return nullptr;
}

// What the attributes and the scale's shape say of the granularity. The axis is not negative.
inline result<tiling, error> linear_tiling(const dims& x, const dims& scale, std::int64_t axis,
                                           std::int64_t block_size) {
    if (block_size < 0) return error{"block_size is negative"};
    if (block_size == 0 && scale.rank() <= 1 && scale.size() == 1) return tiling{};
    const std::optional<std::size_t> along = x.axis(axis);
    if (!along && block_size == 0 && !scale.known()) return tiling{};
    if (!along) return error{"the input has no axis " + std::to_string(axis)};

    dims wanted{x[*along]};
    if (block_size != 0) {
        wanted = x;
        wanted[*along] = x[*along].known() ? divide_up(x[*along].size(), static_cast<std::size_t>(block_size)) : dim{};
    }
    if (differ(scale, wanted)) return error{"the scale's shape does not fit axis " + std::to_string(axis)};
    if (block_size == 0) return tiling{tiling_kind::channel, static_cast<int>(*along)};
    return tiling{tiling_kind::group, static_cast<int>(*along), {block_size}};
}

// The scheme of such codes. It counts as symmetric where the zero points are absent, or known to be zero.
inline std::string linear_scheme_text(const inference& node, element_type codes, std::int64_t axis,
                                      std::int64_t block_size) {
    const code_storage* storage = storage_of(codes);
    const auto tiles = linear_tiling(node.shape(0), node.shape(1), axis, block_size);
    if (storage == nullptr || !tiles.ok()) return {};
    descriptor scheme = storage->format;
    scheme.granularity = tiles.value();
    const bool centred = !node.has(2) || (node.values(2) != nullptr && node.values(2)->is_zero());
    if (centred && scheme.q_min < 0) scheme.mapping = mapping_kind::symmetric;
    const auto text = scheme_text(scheme);
    return text.ok() ? text.value() : std::string{};
}

// What QuantizeLinear and DequantizeLinear check alike: inputs 1 and 2 are the scale and the zero point.
inline error infer_linear(inference& node, std::int64_t axis, std::int64_t block_size) {
    node.output().shape = node.shape(0);
    if (node.has(2) && differ(node.shape(1).size(), node.shape(2).size()))
        return error{"the scale and the zero point differ in size"};
    const auto tiles = linear_tiling(node.shape(0), node.shape(1), axis, block_size);
    if (tiles.ok() && tiles.value().kind != tiling_kind::tensor) node.needs_opset(13);
    return tiles.status();
}

}  // namespace xq::detail
