// A model of one node for each operator, written in few words.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "fuzz/target.hpp"
#include "onnx/protos.hpp"

namespace fuzz {

// OPERATORS | INPUTS | ATTRIBUTES | OPSET | RESULTS. An input is a type's letter and then: `:SHAPE` for one of the
// graph, `#SHAPE` for a constant, `=NUMBER` for a scalar, or `[NUMBERS` for a list. `-` leaves it out.
inline constexpr const char* operator_rows[]{
    "Identity Neg Abs Sign Reciprocal Sqrt Exp Log Erf Floor Ceil Round Sin Cos Relu Sigmoid Tanh | f:2,3",
    "HardSwish Softplus Softsign Mish IsNaN Size NonZero GlobalAveragePool GlobalMaxPool | f:1,2,3",
    "Add Sub Mul Div Pow Max Min Sum Mean PRelu Equal Less Greater LessOrEqual GreaterOrEqual | f:2,3 f#3",
    "Add Mul Div Pow Mod | l:2,3 l[2,1,3",
    "Mod | h:2 h#2 | fmod=1",
    "And Or Xor | b:2,1 b#3",
    "Not | b:2",
    "Where | b:2,1 f:3 f=1",
    "LeakyRelu Elu Selu HardSigmoid Swish | f:3 | alpha=0.5 | 24",
    "Gelu | f:3 | approximate='tanh",
    "IsInf | f:3 | detect_negative=0",
    "Clip | f:3 f=0 f=1",
    "Clip | f:3 | min=0.0 max=1.0 | 10",
    "Cast | f:3 | to=22",
    "Cast | l#3 | to=17 saturate=0",
    "CastLike | f:3 u=1",
    "Dropout | f:3 f=0 b=0 | | 21 | 2",
    "Reshape | f:2,3 l[0,1,-1 | allowzero=0",
    "Flatten Softmax LogSoftmax ArgMax ArgMin | f:2,3,2 | axis=1",
    "Softmax | f:2,3,2 | axis=1 | 11",
    "Squeeze Unsqueeze | f:2,1,3 l[1",
    "Squeeze Unsqueeze ReduceSum ReduceMean | f:2,1,3 | axes=[1 | 11",
    "ReduceSum ReduceMean ReduceMax ReduceMin ReduceProd ReduceL2 | f:2,2,3 l[0,-1 | keepdims=0",
    "CumSum | f:2,3 l=1 | exclusive=1 reverse=1",
    "Shape | f:2,3,1 | start=1 end=-1",
    "ConstantOfShape | l[2,3",
    "Range | l=1 l=7 l=2",
    "Range | f=1 f: f=2",
    "Transpose | f:2,3,2 | perm=[2,0,1",
    "Expand Tile | f:1,3 l[2,3",
    "DepthToSpace SpaceToDepth | f:1,4,2,2 | blocksize=2",
    "Trilu | f:3,3 l=1 | upper=0",
    "Slice | f:4,3 l[3,0 l[0,9 l[0,1 l[-1,2",
    "Slice | l#5 l[1 l[4",
    "Split | f:2,3 l[1,2 | axis=1 | 21 | 2",
    "Split | f:5 | num_outputs=2 | 21 | 2",
    "Concat | f:2,3 f#1,3 | axis=0",
    "Pad | f:2,3 l[1,2 f=1 l[1 | mode='reflect",
    "Pad | f:2,3 | pads=[0,1,1,-1 value=1.0 mode='constant | 10",
    "Gather GatherElements | f:2,3 l#2,1 | axis=1",
    "GatherND | f:2,3,2 l#2,1 | batch_dims=1",
    "ScatterND | f:3,2 l#1,1 f:1,2 | reduction='add",
    "TopK | f:2,3 l[2 | axis=1 largest=0 | 21 | 2",
    "Resize | f:1,1,2,3 - f[1,1,2,2 | mode='linear antialias=1 coordinate_transformation_mode='align_corners",
    "Resize | f:1,1,2,3 - - l[3,5 | mode='cubic axes=[2,3 keep_aspect_ratio_policy='not_larger exclude_outside=1",
    "Resize | f:2,3 f[0,0,1,1 f[2,2 | nearest_mode='floor coordinate_transformation_mode='tf_crop_and_resize",
    "Conv | f:1,2,4,4 f#2,1,3,3 f#2 | group=2 pads=[1,1,1,1 strides=[1,2 dilations=[1,1 kernel_shape=[3,3",
    "Conv ConvTranspose | f:1,2,4 f#2,2,2 | auto_pad='SAME_UPPER strides=[2",
    "Conv ConvTranspose | f:1,2,2,3,3 f#2,2,1,2,2 | dilations=[1,1,2 pads=[0,1,0,0,0,1",
    "ConvTranspose | f:1,2,2,2 f#2,1,2,2 f#2 | group=2 strides=[2,2 output_padding=[1,0 output_shape=[4,4",
    "xquant.DepthwiseConv | f:1,2,4,4 f#2,1,3,3 | group=2",
    "MaxPool | f:1,2,4,4 | kernel_shape=[2,3 strides=[2,1 pads=[1,0,0,1 dilations=[1,1 storage_order=1 | 21 | 2",
    "MaxPool AveragePool | f:1,2,5,4 | kernel_shape=[2,3 strides=[2,1 pads=[1,0,0,1 dilations=[1,1 ceil_mode=1",
    "AveragePool | f:1,2,5 | kernel_shape=[2 auto_pad='SAME_LOWER count_include_pad=1",
    "MatMul | f:2,2,3 f#3,2",
    "MatMul Gemm | f:2,0 f#0,2",
    "Conv | f:1,0,2,2 f#2,0,1,1",
    "MatMulInteger | u:2,0 c#0,2",
    "Concat | f:0,2 f#0,2 | axis=0",
    "ReduceMax Softmax Transpose NonZero GlobalMaxPool | f#2,2,0",
    "MatMul | l:3 l:2,3,2",
    "Gemm | f:2,3 f#4,3 f#4 | alpha=0.5 beta=2.0 transA=0 transB=1",
    "BatchNormalization | f:2,2,3 f#2 f#2 f#2 f#2 | epsilon=0.1",
    "BatchNormalization | f:2,2 f#2 f#2 f#2 f#2 | training_mode=1 momentum=0.5 | 21 | 3",
    "LayerNormalization | f:2,3 f#3 f#3 | axis=-1 | 21 | 3",
    "QuantizeLinear | f:2,3 f#3 u#3 | axis=1",
    "QuantizeLinear | f:2,4 f#2,2 | axis=1 block_size=2 output_dtype=22",
    "DequantizeLinear | c#2,4 f#2,2 c#2,2 | axis=1 block_size=2",
    "DynamicQuantizeLinear | f:2,3 | | 21 | 3",
    "ConvInteger | u:1,2,3,3 u#2,2,2,2 u=1 u=2 | pads=[1,1,1,1",
    "MatMulInteger | u:2,3 c#3,2 u=1 c#2",
    "QLinearConv | u:1,2,3,3 f=1 u=1 c#2,2,2,2 f#2 c#2 f=2 u=3 i#2 | strides=[1,2",
    "QLinearMatMul | u:2,3 f=1 u=1 c#3,2 f=1 c=0 f=2 u=3",
    "com.microsoft.QLinearAdd com.microsoft.QLinearMul | u:2,3 f=1 u=1 u:3 f=1 u=0 f=2 u=3",
    "com.microsoft.QLinearSigmoid com.microsoft.QLinearGlobalAveragePool | u:1,2,3 f=1 u=1 f=2 u=3",
    "com.microsoft.QLinearAveragePool | u:1,2,3,2 f=1 u=1 f=2 u=3 | kernel_shape=[2,2 channels_last=1",
    "com.microsoft.QLinearSoftmax | u:2,3 f=1 u=1 f=2 u=3 | axis=1 opset=13",
    "com.microsoft.QLinearConcat | f=1 u=1 u:2,3 f=1 u=1 u:1,3 f=2 u=0 | axis=0",
    "com.microsoft.QLinearWhere | b:3 u:3 f=1 u=1 u:3 f=2 u=0 f=1 u=1",
    "com.microsoft.QGemm | u:2,3 f=1 u=1 c#2,3 f=1 c=0 i#2 f=2 u=3 | transB=1",
    "xquant.Embedding | f#3,2 l:2,2 | padding_index=0",
    "xquant.SequencePool | f:3,2 l[0,1 | mode='mean bags='offsets",
    "xquant.EmbeddingBag | f#3,2 l:3 l[1,2 | mode='max bags='lengths",
    "org.openvinotoolkit.FakeQuantize | f:2,3 f=0 f#2,1 f=0 f=2 | levels=5",
};

inline strings words_of(std::string_view text, char separator = ' ') {
    if (text.empty()) return {};
    const auto pieces = xq::detail::split(text, separator);
    return {pieces.begin(), pieces.end()};
}

inline protos::numbers numbers_of(const std::string& list) {
    protos::numbers all;
    for (const std::string& word : words_of(list, ',')) all.push_back(std::stoll(word));
    return all;
}

// A field of a graph.
inline std::string operand(const std::string& name, const std::string& word) {
    const auto type = static_cast<protos::type>(std::string_view{" fuc  il bh"}.find(word.at(0)));
    if (word.at(1) == ':') return protos::input(name, protos::typed(words_of(word.substr(2), ','), type));
    protos::numbers values = numbers_of(word.substr(2));
    protos::numbers extents(word[1] == '[' ? 1 : 0, static_cast<std::int64_t>(values.size()));
    if (word[1] == '#') {
        extents = values;
        values.assign(xq::shape{extents}.size(), 1);
    }
    std::string elements;
    for (const std::int64_t value : values) {
        elements +=
            word[0] == 'f' ? protos::real(4, static_cast<float>(value)) : protos::number(word[0] == 'l' ? 7 : 5, value);
    }
    return protos::field(5, protos::tensor(name, type, extents, elements));
}

inline std::string attribute(const std::string& word) {
    const std::string name = word.substr(0, word.find('='));
    const std::string value = word.substr(name.size() + 1);
    if (value[0] == '\'') return protos::text(name, value.substr(1));
    if (value[0] == '[') return protos::integers(name, numbers_of(value.substr(1)));
    return protos::has(value, ".") ? protos::scalar(name, std::stof(value)) : protos::integer(name, std::stoll(value));
}

// With an input of no type, the operator can check neither its attributes nor its other inputs.
enum class untyped : std::uint8_t { none, first, last };

inline std::string one_node_model(const std::string& op, const strings& row, untyped which) {
    const bool blind = which != untyped::none;
    std::string graph;
    strings inputs;
    const strings words = words_of(row[1]);
    for (const std::string& word : words) {
        inputs.push_back(word == "-" ? "" : "x" + std::to_string(inputs.size()));
        if (blind && inputs.size() == (which == untyped::first ? 1 : words.size()))
            graph += protos::input(inputs.back(), protos::typed({"2", "3"}, protos::type::undefined));
        else if (word != "-")
            graph += operand(inputs.back(), word);
    }
    strings results(row[4].empty() ? 1 : std::stoul(row[4]));
    for (std::size_t i = 0; i < results.size(); ++i)
        graph += protos::output(results[i] = "y" + std::to_string(i), blind ? protos::typed({"2", "3"}) : "");

    const std::size_t dot = op.rfind('.');
    const std::string domain = dot == std::string::npos ? "" : op.substr(0, dot);
    std::string rest = protos::domain(domain);
    for (const std::string& word : words_of(row[2])) rest += attribute(word);
    return protos::model(graph + protos::node(op.substr(dot + 1), inputs, results, rest),
                         row[3].empty() ? 21 : std::stoll(row[3]), domain.empty() ? "" : protos::opset(domain, 1));
}

inline strings operator_seeds() {
    strings seeds;
    for (const char* text : operator_rows) {
        strings row = words_of(text, '|');
        row.resize(5);
        for (const std::string& op : words_of(row[0])) seeds.push_back(one_node_model(op, row, untyped::none));
        seeds.push_back(one_node_model(words_of(row[0])[0], row, untyped::last));
        if (words_of(row[1]).size() > 1) seeds.push_back(one_node_model(words_of(row[0])[0], row, untyped::first));
    }
    return seeds;
}

}  // namespace fuzz
