// ONNX's history, as far as a writer needs it: which opset and IR version brought what.
#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <string_view>

#include "xquant/graph/element_type.hpp"
#include "xquant/host/text.hpp"

namespace xq::detail::onnx {

inline constexpr std::int64_t no_opset = std::numeric_limits<std::int64_t>::max();

constexpr std::int64_t ir_version_of(std::int64_t opset) {
    std::int64_t version = 4;
    for (const std::int64_t first : {10, 11, 12, 15, 19, 21, 23, 24, 25}) version += opset >= first ? 1 : 0;
    return version;
}

// The first opset in which some operator takes the type. It is for each operator to say if it came later.
constexpr std::int64_t opset_of(element_type type) {
    if (type >= element_type::uint2) return 25;
    if (type >= element_type::float8_e8m0) return 24;
    if (type >= element_type::float4_e2m1) return 23;
    if (type >= element_type::uint4) return 21;
    if (type >= element_type::float8_e4m3fn) return 19;
    return type == element_type::bfloat16 ? 13 : 1;
}

// The same for one operator's first input, in the rare types that operators do not speak for.
inline std::int64_t opset_of(element_type type, std::string_view name) {
    using enum element_type;
    struct late_types {
        type_set types;
        std::int64_t opset;
        std::string_view names;
    };
    constexpr type_set float8s{float8_e4m3fn, float8_e4m3fnuz, float8_e5m2, float8_e5m2fnuz};
    static constexpr auto table = std::to_array<late_types>({
        {{bfloat16}, 14, "BatchNormalization"},
        {{bfloat16}, 16, "GreaterOrEqual LeakyRelu LessOrEqual PRelu"},
        {{bfloat16}, 22, "AveragePool Conv ConvTranspose GlobalAveragePool GlobalMaxPool MaxPool"},
        {{bfloat16}, 22, "Cos Elu HardSigmoid HardSwish Mish Round Selu Sin Softplus Softsign"},
        {{bfloat16}, 24, "TopK"},
        {{bfloat16, float16}, 20, "IsInf"},
        {float8s, 20, "IsInf IsNaN"},
        {float8s, 21, "Flatten Pad QLinearMatMul Squeeze Transpose Unsqueeze"},
        {float8s, 22, "Dropout"},
        {{complex64, complex128, string}, 13, "Pad"},
        {{string}, 19, "Equal"},
    });
    for (const late_types& row : table) {
        if (!row.types.has(type)) continue;
        for (const std::string_view each : split(row.names, ' ')) {
            if (each == name) return row.opset;
        }
    }
    return opset_of(type);
}

constexpr std::int64_t ir_version_of(element_type type) {
    if (type > element_type::bfloat16) return ir_version_of(opset_of(type));
    return type == element_type::bfloat16 ? 4 : 3;
}

// The first opset after `opset` in which a node of that operator may be invalid or mean something else. All other
// revisions only add types, or inputs and attributes that may be left out.
inline std::int64_t next_break(std::string_view name, std::int64_t opset) {
    struct revision {
        std::string_view name;
        std::int64_t opset;
    };
    static constexpr auto breaks = std::to_array<revision>({
        {"Clip", 11},
        {"OneHot", 11},
        {"Pad", 11},
        {"Resize", 11},
        {"Scatter", 11},
        {"Dropout", 12},
        {"Hardmax", 13},
        {"LogSoftmax", 13},
        {"ReduceSum", 13},
        {"Resize", 13},
        {"Softmax", 13},
        {"Split", 13},
        {"Squeeze", 13},
        {"Unsqueeze", 13},
        {"BatchNormalization", 14},
        {"RoiAlign", 16},
        {"ReduceL1", 18},
        {"ReduceL2", 18},
        {"ReduceLogSum", 18},
        {"ReduceLogSumExp", 18},
        {"ReduceMax", 18},
        {"ReduceMean", 18},
        {"ReduceMin", 18},
        {"ReduceProd", 18},
        {"ReduceSumSquare", 18},
        {"Split", 18},
        {"DFT", 20},
        {"GridSample", 20},
        {"GroupNormalization", 21},
    });
    for (const revision& each : breaks) {
        if (each.opset > opset && each.name == name) return each.opset;
    }
    return no_opset;
}

}  // namespace xq::detail::onnx
