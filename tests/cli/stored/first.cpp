// Written by `xquant emit`. Change the model rather than this file.
#include "first.h"

#include <xquant/freestanding.hpp>

static_assert(xq::emitted::version >= 1, "xquant: first.cpp needs the headers of the release that wrote it, or later ones");

namespace first_layers {
namespace {

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Woverlength-strings"
constexpr xq::copy_box boxes_1[]{{0, 0, {{30, 1, 3}, {3, 30, 1}}}};
alignas(4) constexpr std::int8_t weights_2[]{
    -102, 48, 14, -97, -92, -38, 84, 32, 74, -75, -47, -22, -21, 32, 92, 13, 31, -99, 94, -110, 127, -30, -100, 100,
    -67, 69, 10, 56, -4, -106, 77, 66, 108, -106, -99, -75, 116, -88, -25, -123, 86, 31, -81, 51, 51, 34, -9, -8, 42,
    -122, 34, 104, -55, -89, 34, -123, -72, -99, 1, -2, 113, 43, 22, 44, 55, -104, 7, -62, 127, 4, -110, -42, 105,
    -15, -63, -58, -72, 98, 47, 115, -11, -60, -108, -23, -101, 115, -37, -96, 110, 116, -87, -20, 105, 96, -6, 56,
    30, -128, -10, -54, -109, -4, -114, 25, -57, -67, -111, -111};
constexpr xq::fixed_multiplier factors_2[]{
    {2129622784, -8}, {1167211264, -7}, {1193942784, -7}, {1238761216, -7}};
constexpr std::int32_t bias_2[]{-3279, 1286, 3883, -336};
constexpr std::int32_t zero_points_2[]{-41, 0, 0, -13};
alignas(4) constexpr std::int8_t weights_3[]{
    20, -22, -98, 50, 81, 18, -128, -27, -36, 59, -51, -103, -90, -6, -23, 28, -32, -40};
constexpr xq::fixed_multiplier factors_3[]{
    {1496122998, -4}, {1083841552, -3}, {1832986665, -4}, {1864799179, -4}};
constexpr xq::copy_box boxes_5[]{{0, 0, {{30, 4, 1}, {4, 1, 30}}}};
constexpr std::uint8_t entries_7[]{
    119, 119, 119, 119, 119, 119, 119, 119, 119, 119, 119, 119, 119, 119, 119, 119, 119, 119, 119, 119, 119, 119, 119,
    120, 120, 120, 120, 120, 120, 120, 120, 120, 120, 120, 120, 120, 120, 120, 120, 120, 120, 120, 120, 120, 120, 120,
    120, 121, 121, 121, 121, 121, 121, 121, 121, 121, 121, 121, 122, 122, 122, 122, 122, 122, 122, 122, 123, 123, 123,
    123, 123, 123, 124, 124, 124, 124, 124, 125, 125, 125, 125, 126, 126, 126, 127, 127, 127, 128, 128, 128, 129, 129,
    129, 130, 130, 130, 131, 131, 132, 132, 133, 133, 134, 134, 135, 135, 136, 136, 137, 137, 138, 138, 139, 139, 140,
    140, 141, 141, 142, 142, 143, 144, 144, 145, 145, 146, 146, 147, 147, 148, 148, 149, 149, 150, 150, 151, 151, 152,
    152, 153, 153, 154, 154, 154, 155, 155, 156, 156, 156, 157, 157, 157, 158, 158, 158, 159, 159, 159, 159, 160, 160,
    160, 160, 161, 161, 161, 161, 162, 162, 162, 162, 162, 162, 163, 163, 163, 163, 163, 163, 163, 163, 164, 164, 164,
    164, 164, 164, 164, 164, 164, 164, 164, 164, 165, 165, 165, 165, 165, 165, 165, 165, 165, 165, 165, 165, 165, 165,
    165, 165, 165, 165, 165, 165, 165, 165, 165, 165, 165, 166, 166, 166, 166, 166, 166, 166, 166, 166, 166, 166, 166,
    166, 166, 166, 166, 166, 166, 166, 166, 166, 166, 166, 166, 166, 166, 166, 166, 166, 166, 166, 166, 166, 166, 166,
    166, 166, 166};
constexpr std::int16_t other_codes_8[]{-16686, 11855, -11553, -32767};
constexpr xq::copy_box boxes_10[]{{0, 0, {{30, 4, 1}, {4, 1, 30}}}};
constexpr xq::shape parts_11[]{{1, 6, 5, 4}, {1, 6, 5, 4}, {1, 6, 5, 4}};
alignas(4) constexpr std::int8_t weights_14[]{
    -71, 109, -6, -115, 37, 120, -54, 1, -103, -82, -39, -121, 16, -44, 43, 52, -37, -5, -111, -107, -101, -57, -93,
    91, 62, -55, -57, -66, -54, 37, 103, -55};
constexpr xq::fixed_multiplier factors_14[]{{1653478565, -6}, {1249021076, -6}};
constexpr xq::copy_box boxes_15[]{{0, 0, {{9, 1, 2}, {2, 9, 1}}}};
alignas(4) constexpr std::int8_t weights_16[]{-40, -3, 54, -128, 78, 20, 18, 115, -12, 14, 80, -37};
constexpr xq::fixed_multiplier factors_16[]{{1187842481, -5}, {1258896704, -5}, {1243297678, -5}};
constexpr xq::copy_box boxes_17[]{{0, 0, {{6, 20, 1}, {5, 4, 6}, {4, 1, 30}}}};
constexpr std::uint8_t entries_21[]{
    73, 73, 73, 73, 73, 73, 73, 73, 73, 73, 73, 73, 73, 73, 73, 73, 73, 73, 73, 73, 73, 73, 74, 74, 74, 74, 74, 74,
    74, 74, 74, 74, 74, 74, 74, 75, 75, 75, 75, 75, 75, 75, 75, 76, 76, 76, 76, 76, 76, 77, 77, 77, 77, 77, 78, 78,
    78, 78, 79, 79, 79, 79, 80, 80, 80, 81, 81, 81, 82, 82, 82, 83, 83, 84, 84, 85, 85, 85, 86, 87, 87, 88, 88, 89,
    89, 90, 91, 91, 92, 93, 93, 94, 95, 95, 96, 97, 98, 98, 99, 100, 101, 102, 103, 104, 104, 105, 106, 107, 108, 109,
    110, 111, 112, 113, 114, 115, 116, 117, 118, 119, 120, 121, 122, 123, 124, 125, 126, 127, 128, 129, 130, 131, 132,
    133, 134, 134, 135, 136, 137, 138, 139, 140, 140, 141, 142, 143, 143, 144, 145, 145, 146, 147, 147, 148, 149, 149,
    150, 150, 151, 151, 152, 153, 153, 153, 154, 154, 155, 155, 156, 156, 156, 157, 157, 157, 158, 158, 158, 159, 159,
    159, 159, 160, 160, 160, 160, 161, 161, 161, 161, 161, 162, 162, 162, 162, 162, 162, 163, 163, 163, 163, 163, 163,
    163, 163, 164, 164, 164, 164, 164, 164, 164, 164, 164, 164, 164, 164, 164, 165, 165, 165, 165, 165, 165, 165, 165,
    165, 165, 165, 165, 165, 165, 165, 165, 165, 165, 165, 165, 165, 165, 165, 165, 165, 165, 165, 165, 166, 166, 166,
    166, 166, 166, 166, 166, 166, 166, 166};
alignas(4) constexpr std::int8_t weights_25[]{
    -93, 24, 61, 12, -74, 60, 71, 21, -63, 57, 50, -14, -110, 50, 42, -116, -53, 83, 55, -113, 45, 105, -49, 18, 32,
    -69, 47, 101, -111, 121, -65, -56, -17, 87, 119, -84, 79, -1, 23, 73, -58, -9, 63, -80, 56, 49, 67, 23, -111, -21,
    -117, -110, -58, 95, -117, 67, -32, -78, 7, -127, -110, -77, -106, 120, -46, -91, 57, 81, 66, -53, -82, 39, 59,
    -109, 38, -85, -78, -25, 1, 69, -21, -82, -29, -7, -16, 117, -98, 0, 12, -87, -12, -96, -77, 15, 111, 124, -128,
    89, 44, -32, -9, -103, 90, -28, 115, 107, 94, 4};
constexpr std::int32_t bias_25[]{-255, 66, -937};
constexpr xq::copy_box boxes_26[]{{0, 0, {{12, 1, 9}, {9, 12, 1}}}};
constexpr xq::copy_box boxes_27[]{{0, 0, {{30, 4, 1}, {4, 1, 30}}}};
constexpr xq::copy_box boxes_28[]{{0, 0, {{30, 12, 1}, {12, 1, 30}}}};
constexpr xq::copy_box boxes_29[]{{0, 0, {{120, 2, 1}, {2, 1, 120}}}};
constexpr xq::copy_box boxes_30[]{{0, 0, {{7, 3, 1}, {3, 1, 7}}}};
constexpr xq::copy_box boxes_31[]{{0, 0, {{30, 4, 1}, {4, 1, 30}}}};
constexpr xq::copy_box boxes_32[]{{0, 0, {{30, 3, 1}, {3, 1, 30}}}};
#pragma GCC diagnostic pop

using enum xq::integer_type;

constexpr auto copy_1 = xq::plan_copy(uint8, {1, 3, 6, 5}, {1, 6, 5, 3}, boxes_1).value();
constexpr auto conv_2 = xq::plan_convolution({1, 6, 5, 3}, {uint8, 0.0213F, 119}, {.codes = xq::emitted::checked(weights_2), .shape{4, 3, 3, 3}, .multipliers = factors_2, .bias = bias_2, .zero_points = zero_points_2}, {uint8, 0.0213F, 119, 119, 166}, {.before{1, 1}, .after{1, 1}}).value();
constexpr auto depthwise_3 = xq::plan_convolution({1, 6, 5, 4}, {uint8, 0.0213F, 119}, {.codes = xq::emitted::checked(weights_3), .shape{4, 3, 3, 1}, .bits = 4, .groups = 4, .multipliers = factors_3}, {int8, 0.0471F, -9}, {.before{1, 1}, .after{1, 1}}).value();
constexpr auto add_4 = xq::plan_add({1, 6, 5, 4}, {uint8, 0.0213F, 119}, {1, 6, 5, 4}, {int8, 0.0471F, -9}, {uint8, 0.0213F, 119}).value();
constexpr auto copy_5 = xq::plan_copy(uint8, {1, 6, 5, 4}, {1, 4, 6, 5}, boxes_5).value();
constexpr auto pool_6 = xq::plan_pool(xq::pooling::average, {1, 6, 5, 4}, {uint8, 0.0213F, 119}, {6, 5}, {int8, 0.0471F, -9}, {}).value();
constexpr auto table_7 = xq::plan_table({1, 1, 1, 4}, {int8, 0.0471F, -9}, entries_7, {uint8, 0.0213F, 119}).value();
constexpr auto add_8 = xq::plan_add({1, 6, 5, 4}, {uint8, 0.0213F, 119}, {1, 1, 1, 4}, {int16, 9.297857e-06F, 0}, {int8, 0.0471F, -9}).value();
constexpr auto multiply_9 = xq::plan_multiply({1, 6, 5, 4}, {int8, 0.0471F, -9}, {1, 1, 1, 4}, {uint8, 0.0213F, 119}, {int8, 0.0471F, -9}).value();
constexpr auto copy_10 = xq::plan_copy(int8, {1, 6, 5, 4}, {1, 4, 6, 5}, boxes_10).value();
constexpr auto concat_11 = xq::plan_concatenate(parts_11, 3, 0, {int8, 0.0471F, -9}, {uint8, 0.0213F, 119}).value();
constexpr auto concat_12 = xq::plan_concatenate(parts_11, 3, 1, {int8, 0.0471F, -9}, {uint8, 0.0213F, 119}).value();
constexpr auto concat_13 = xq::plan_concatenate(parts_11, 3, 2, {int8, 0.0471F, -9}, {uint8, 0.0213F, 119}).value();
constexpr auto conv_14 = xq::plan_transposed_convolution({1, 6, 5, 4}, {int8, 0.0471F, -9}, {.codes = xq::emitted::checked(weights_14), .shape{2, 2, 2, 4}, .multipliers = factors_14}, {uint8, 0.0213F, 119}, {.stride{2, 2}}).value();
constexpr auto copy_15 = xq::plan_copy(int8, {1, 2, 9}, {1, 9, 2}, boxes_15).value();
constexpr auto conv_16 = xq::plan_convolution({1, 9, 2}, {int8, 0.0471F, -9}, {.codes = xq::emitted::checked(weights_16), .shape{3, 2, 2}, .multipliers = factors_16}, {uint8, 0.0213F, 119}, {.dilation{2, 1}}).value();
constexpr auto copy_17 = xq::plan_copy(int8, {1, 6, 5, 4}, {1, 4, 5, 6}, boxes_17).value();
constexpr auto pool_18 = xq::plan_pool(xq::pooling::max, {1, 6, 5, 12}, {uint8, 0.0213F, 119}, {3, 2}, {uint8, 0.0213F, 119}, {.stride{2, 2}, .ceil_mode = true}).value();
constexpr auto pool_19 = xq::plan_pool(xq::pooling::average_with_padding, {1, 6, 5, 4}, {uint8, 0.0213F, 119}, {2, 2}, {uint8, 0.0213F, 119}, {.before{1, 0}, .after{0, 1}}).value();
constexpr auto softmax_20 = xq::plan_softmax({1, 6, 5, 12}, {uint8, 0.0213F, 119}, {uint8, 0.00390625F, 0}).value();
constexpr auto table_21 = xq::plan_table({1, 7, 3}, {uint8, 0.0213F, 119}, entries_21, {uint8, 0.0213F, 119}).value();
constexpr auto rescale_22 = xq::plan_rescale({1, 6, 5, 4}, {int8, 0.0471F, -9}, {int16, 0.000113F, 77}).value();
constexpr auto product_23 = xq::plan_code_product({1, 4, 6, 5}, {uint8, 0.0213F, 119}, {1, 4, 5, 6}, {int8, 0.0471F, -9}, {int8, 0.0471F, -9}).value();
constexpr auto product_24 = xq::plan_code_product({1, 4, 5, 6}, {int8, 0.0471F, -9}, {1, 4, 6, 5}, {int8, 0.0471F, -9}, {int32}).value();
constexpr auto conv_25 = xq::plan_convolution({1, 6, 5, 4}, {int8, 0.0471F, -9}, {.codes = xq::emitted::checked(weights_25), .shape{3, 3, 3, 4}, .bias = bias_25}, {int32}, {.before{1, 1}, .after{1, 1}}).value();
constexpr auto copy_26 = xq::plan_copy(uint8, {1, 3, 3, 12}, {1, 12, 3, 3}, boxes_26).value();
constexpr auto copy_27 = xq::plan_copy(uint8, {1, 6, 5, 4}, {1, 4, 6, 5}, boxes_27).value();
constexpr auto copy_28 = xq::plan_copy(uint8, {1, 6, 5, 12}, {1, 12, 6, 5}, boxes_28).value();
constexpr auto copy_29 = xq::plan_copy(uint8, {1, 12, 10, 2}, {1, 2, 12, 10}, boxes_29).value();
constexpr auto copy_30 = xq::plan_copy(uint8, {1, 7, 3}, {1, 3, 7}, boxes_30).value();
constexpr auto copy_31 = xq::plan_copy(int16, {1, 6, 5, 4}, {1, 4, 6, 5}, boxes_31).value();
constexpr auto copy_32 = xq::plan_copy(int32, {1, 6, 5, 3}, {1, 90}, boxes_32).value();

[[gnu::always_inline]] inline std::span<std::byte> at(const void* base, std::size_t offset, std::size_t size) {
    return {static_cast<std::byte*>(const_cast<void*>(base)) + offset, size};
}

bool run([[maybe_unused]] const void* input0, [[maybe_unused]] const void* input1, void* output0, void* output1, void* output2, void* output3, void* output4, void* output5, void* output6, void* output7, void* output8, [[maybe_unused]] void* arena) {
    if (!xq::run_static<copy_1>(at(input0, 0, 90), at(arena, 120, 90)).ok()) return false;  // "Transpose_1"
    if (!xq::run_static<conv_2>(at(arena, 120, 90), at(arena, 0, 120)).ok()) return false;  // "IntegerConv"
    if (!xq::run_static<depthwise_3>(at(arena, 0, 120), at(arena, 1360, 120)).ok()) return false;  // "IntegerConv_1"
    if (!xq::run_static<add_4>(at(arena, 0, 120), at(arena, 1360, 120), at(arena, 0, 120)).ok()) return false;  // "IntegerAdd"
    if (!xq::run_static<copy_5>(at(arena, 0, 120), at(arena, 120, 120)).ok()) return false;  // "QuantizeLinear_3"
    if (!xq::run_static<pool_6>(at(arena, 0, 120), at(arena, 380, 4)).ok()) return false;  // "IntegerPool"
    if (!xq::run_static<table_7>(at(arena, 380, 4), at(arena, 380, 4)).ok()) return false;  // "IntegerTable"
    if (!xq::run_static<add_8>(at(arena, 0, 120), other_codes_8, at(arena, 240, 120)).ok()) return false;  // "IntegerAdd_1"
    if (!xq::run_static<multiply_9>(at(arena, 240, 120), at(arena, 380, 4), at(arena, 240, 120)).ok()) return false;  // "IntegerMul"
    if (!xq::run_static<copy_10>(at(arena, 240, 120), at(arena, 1000, 120)).ok()) return false;  // "QuantizeLinear_7"
    if (!xq::run_static<concat_11>(at(arena, 240, 120), at(arena, 640, 360)).ok()) return false;  // "IntegerConcat"
    if (!xq::run_static<concat_12>(at(arena, 1360, 120), at(arena, 640, 360)).ok()) return false;  // "IntegerConcat"
    if (!xq::run_static<concat_13>(at(arena, 240, 120), at(arena, 640, 360)).ok()) return false;  // "IntegerConcat"
    if (!xq::run_static<conv_14>(at(arena, 1360, 120), at(arena, 2092, 240)).ok()) return false;  // "IntegerConv_2"
    if (!xq::run_static<copy_15>(at(input1, 0, 18), at(arena, 240, 18)).ok()) return false;  // "Transpose_9"
    if (!xq::run_static<conv_16>(at(arena, 240, 18), at(arena, 2332, 21)).ok()) return false;  // "IntegerConv_3"
    if (!xq::run_static<copy_17>(at(arena, 1360, 120), at(arena, 1120, 120)).ok()) return false;  // "Transpose_11"
    if (!xq::run_static<pool_18>(at(arena, 640, 360), at(arena, 1600, 108)).ok()) return false;  // "IntegerPool_1"
    if (!xq::run_static<pool_19>(at(arena, 0, 120), at(arena, 1480, 120)).ok()) return false;  // "IntegerPool_2"
    if (!xq::run_static<softmax_20>(at(arena, 640, 360), at(arena, 640, 360)).ok()) return false;  // "IntegerSoftmax"
    if (!xq::run_static<table_21>(at(arena, 2332, 21), at(arena, 2332, 21)).ok()) return false;  // "IntegerTable_1"
    if (!xq::run_static<rescale_22>(at(arena, 1360, 120), at(arena, 400, 240)).ok()) return false;  // "IntegerRescale"
    if (!xq::run_static<product_23>(at(arena, 120, 120), at(arena, 1120, 120), at(output6, 0, 144)).ok()) return false;  // "QuantizeLinear_17"
    if (!xq::run_static<product_24>(at(arena, 1120, 120), at(arena, 1000, 120), at(output7, 0, 400)).ok()) return false;  // "IntegerMatMul"
    if (!xq::run_static<conv_25>(at(arena, 1360, 120), at(arena, 1000, 360)).ok()) return false;  // "IntegerConv_4"
    if (!xq::run_static<copy_26>(at(arena, 1600, 108), at(output0, 0, 108)).ok()) return false;  // "y0"
    if (!xq::run_static<copy_27>(at(arena, 1480, 120), at(output1, 0, 120)).ok()) return false;  // "y1"
    if (!xq::run_static<copy_28>(at(arena, 640, 360), at(output2, 0, 360)).ok()) return false;  // "y2"
    if (!xq::run_static<copy_29>(at(arena, 2092, 240), at(output3, 0, 240)).ok()) return false;  // "y3"
    if (!xq::run_static<copy_30>(at(arena, 2332, 21), at(output4, 0, 21)).ok()) return false;  // "y4"
    if (!xq::run_static<copy_31>(at(arena, 400, 240), at(output5, 0, 240)).ok()) return false;  // "y5"
    if (!xq::run_static<copy_32>(at(arena, 1000, 360), at(output8, 0, 360)).ok()) return false;  // "y8"
    return true;
}

}  // namespace
}  // namespace first_layers

int first_run(const first_input0_t* input0, const first_input1_t* input1, first_output0_t* output0, first_output1_t* output1, first_output2_t* output2, first_output3_t* output3, first_output4_t* output4, first_output5_t* output5, first_output6_t* output6, first_output7_t* output7, first_output8_t* output8, void* arena) {
    return first_layers::run(input0, input1, output0, output1, output2, output3, output4, output5, output6, output7, output8, arena) ? 0 : 1;
}

#ifndef FIRST_NO_FLOAT
void first_run_float(const float* input0, const float* input1, float* output0, float* output1, float* output2, float* output3, float* output4, float* output5, float* output6, float* output7, float* output8, void* arena) {
    auto* const input0_codes = reinterpret_cast<first_input0_t*>(static_cast<unsigned char*>(arena) + FIRST_INPUT0_OFFSET);
    auto* const input1_codes = reinterpret_cast<first_input1_t*>(static_cast<unsigned char*>(arena) + FIRST_INPUT1_OFFSET);
    auto* const output0_codes = reinterpret_cast<first_output0_t*>(static_cast<unsigned char*>(arena) + FIRST_OUTPUT0_OFFSET);
    auto* const output1_codes = reinterpret_cast<first_output1_t*>(static_cast<unsigned char*>(arena) + FIRST_OUTPUT1_OFFSET);
    auto* const output2_codes = reinterpret_cast<first_output2_t*>(static_cast<unsigned char*>(arena) + FIRST_OUTPUT2_OFFSET);
    auto* const output3_codes = reinterpret_cast<first_output3_t*>(static_cast<unsigned char*>(arena) + FIRST_OUTPUT3_OFFSET);
    auto* const output4_codes = reinterpret_cast<first_output4_t*>(static_cast<unsigned char*>(arena) + FIRST_OUTPUT4_OFFSET);
    auto* const output5_codes = reinterpret_cast<first_output5_t*>(static_cast<unsigned char*>(arena) + FIRST_OUTPUT5_OFFSET);
    auto* const output6_codes = reinterpret_cast<first_output6_t*>(static_cast<unsigned char*>(arena) + FIRST_OUTPUT6_OFFSET);
    auto* const output7_codes = reinterpret_cast<first_output7_t*>(static_cast<unsigned char*>(arena) + FIRST_OUTPUT7_OFFSET);
    auto* const output8_codes = reinterpret_cast<first_output8_t*>(static_cast<unsigned char*>(arena) + FIRST_OUTPUT8_OFFSET);
    for (std::size_t i = 0; i < FIRST_INPUT0_SIZE; ++i)
        input0_codes[i] = xq::quantize<xq::scheme<xq::asymmetric, xq::uints<8>, xq::per_tensor>>(
            input0[i], {FIRST_INPUT0_SCALE, FIRST_INPUT0_ZERO_POINT});
    for (std::size_t i = 0; i < FIRST_INPUT1_SIZE; ++i)
        input1_codes[i] = xq::quantize<xq::scheme<xq::asymmetric, xq::ints<8>, xq::per_tensor>>(
            input1[i], {FIRST_INPUT1_SCALE, FIRST_INPUT1_ZERO_POINT});
    first_run(input0_codes, input1_codes, output0_codes, output1_codes, output2_codes, output3_codes, output4_codes, output5_codes, output6_codes, output7_codes, output8_codes, arena);
    for (std::size_t i = 0; i < FIRST_OUTPUT0_SIZE; ++i)
        output0[i] = static_cast<float>(output0_codes[i] - FIRST_OUTPUT0_ZERO_POINT) * FIRST_OUTPUT0_SCALE;
    for (std::size_t i = 0; i < FIRST_OUTPUT1_SIZE; ++i)
        output1[i] = static_cast<float>(output1_codes[i] - FIRST_OUTPUT1_ZERO_POINT) * FIRST_OUTPUT1_SCALE;
    for (std::size_t i = 0; i < FIRST_OUTPUT2_SIZE; ++i)
        output2[i] = static_cast<float>(output2_codes[i] - FIRST_OUTPUT2_ZERO_POINT) * FIRST_OUTPUT2_SCALE;
    for (std::size_t i = 0; i < FIRST_OUTPUT3_SIZE; ++i)
        output3[i] = static_cast<float>(output3_codes[i] - FIRST_OUTPUT3_ZERO_POINT) * FIRST_OUTPUT3_SCALE;
    for (std::size_t i = 0; i < FIRST_OUTPUT4_SIZE; ++i)
        output4[i] = static_cast<float>(output4_codes[i] - FIRST_OUTPUT4_ZERO_POINT) * FIRST_OUTPUT4_SCALE;
    for (std::size_t i = 0; i < FIRST_OUTPUT5_SIZE; ++i)
        output5[i] = static_cast<float>(output5_codes[i] - FIRST_OUTPUT5_ZERO_POINT) * FIRST_OUTPUT5_SCALE;
    for (std::size_t i = 0; i < FIRST_OUTPUT6_SIZE; ++i)
        output6[i] = static_cast<float>(output6_codes[i] - FIRST_OUTPUT6_ZERO_POINT) * FIRST_OUTPUT6_SCALE;
    for (std::size_t i = 0; i < FIRST_OUTPUT7_SIZE; ++i)
        output7[i] = static_cast<float>(output7_codes[i] - FIRST_OUTPUT7_ZERO_POINT) * FIRST_OUTPUT7_SCALE;
    static constexpr float output8_scales[] = FIRST_OUTPUT8_SCALES;
    for (std::size_t i = 0; i < FIRST_OUTPUT8_SIZE; ++i)
        output8[i] = static_cast<float>(output8_codes[i] - FIRST_OUTPUT8_ZERO_POINT) * output8_scales[i / FIRST_OUTPUT8_SCALE_RUN % FIRST_OUTPUT8_SCALE_COUNT];
}
#endif
