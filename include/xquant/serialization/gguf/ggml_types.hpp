// The types of a GGUF file's tensors.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "xquant/codec/ggml/formats.hpp"
#include "xquant/core/block_format.hpp"
#include "xquant/core/type_list.hpp"
#include "xquant/serialization/checkpoint/checkpoint.hpp"
#include "xquant/serialization/checkpoint/dtype.hpp"

namespace xq::detail {

struct ggml_type {
    std::uint32_t number = 0;  // as files have it
    dtype type;
    block_kind blocks{};          // none also for the block formats that are only carried
    std::uint32_t file_type = 0;  // general.file_type of a file that is mostly of this type, if we write such
    block_kind fallback{};
};

constexpr dtype block_dtype(const char* name, block_extent block) {
    return {name, static_cast<unsigned>(8 * block.bytes), "", static_cast<unsigned>(block.size)};
}

template <class Format>
constexpr ggml_type coded_type() {
    constexpr gguf_facts facts = Format::gguf;
    return {facts.type, block_dtype(facts.name, extent_of(Format{})), Format{}, facts.file_type, facts.fallback};
}

// The first row with a number counts, so a format that gains a codec takes the place of its row further down.
template <class... Coded>
constexpr auto ggml_types_with(type_list<Coded...> /*coded*/) {
    return std::to_array<ggml_type>({
        {0, dtypes::f32},
        {1, dtypes::f16, block_kind::none, 1},
        {30, dtypes::bf16, block_kind::none, 32},
        {28, dtypes::f64},
        {24, dtypes::i8},
        {25, dtypes::i16},
        {26, dtypes::i32},
        {27, dtypes::i64},
        coded_type<Coded>()...,
        {9, block_dtype("Q8_1", {32, 36})},
        {10, block_dtype("Q2_K", {256, 84})},
        {11, block_dtype("Q3_K", {256, 110})},
        {15, block_dtype("Q8_K", {256, 292})},
        {16, block_dtype("IQ2_XXS", {256, 66})},
        {17, block_dtype("IQ2_XS", {256, 74})},
        {18, block_dtype("IQ3_XXS", {256, 98})},
        {19, block_dtype("IQ1_S", {256, 50})},
        {21, block_dtype("IQ3_S", {256, 110})},
        {22, block_dtype("IQ2_S", {256, 82})},
        {23, block_dtype("IQ4_XS", {256, 136})},
        {29, block_dtype("IQ1_M", {256, 56})},
        {34, block_dtype("TQ1_0", {256, 54})},
        {35, block_dtype("TQ2_0", {256, 66})},
        {40, block_dtype("NVFP4", {64, 36})},
        {41, block_dtype("Q1_0", {128, 18})},
        {42, block_dtype("Q2_0", {64, 18})},
    });
}

inline constexpr auto ggml_types = ggml_types_with(ggml_formats{});

// find_ggml_type(&ggml_type::number, 2U); null if there is none.
template <class T>
const ggml_type* find_ggml_type(T ggml_type::* fact, const T& value) {
    const auto* found = std::ranges::find(ggml_types, value, fact);
    return found == ggml_types.end() ? nullptr : found;
}

inline const ggml_type* ggml_type_of(const descriptor& scheme) {
    return scheme.blocks == block_kind::none ? nullptr : find_ggml_type(&ggml_type::blocks, scheme.blocks);
}

inline const ggml_type* ggml_type_of(const tensor_info& tensor) {
    return tensor.encoding ? ggml_type_of(tensor.encoding->scheme) : find_ggml_type(&ggml_type::type, tensor.type);
}

}  // namespace xq::detail
