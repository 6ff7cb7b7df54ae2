// ONNX Runtime, running models of one or two nodes on the task's own buffers.
#include <string>
#include <vector>

#include "../task.hpp"
#include "onnxruntime_model.hpp"

namespace bench {
namespace {

std::string node(const std::string& type, const std::vector<std::string>& inputs, const std::string& output,
                 const std::string& attribute_set_to_zero) {
    constexpr int integer_attribute = 2;
    std::string fields;
    for (const std::string& input : inputs) fields += nested(1, input);
    const std::string attribute = nested(1, attribute_set_to_zero) + number(3, 0) + number(20, integer_attribute);
    return nested(1, fields + nested(2, output) + nested(4, type) + nested(5, attribute));
}

// A scalar, or a vector of `count` elements.
std::string initializer(const std::string& name, int type, std::size_t count, const std::string& bytes) {
    const std::string dims = count == 1 ? "" : number(1, static_cast<std::int64_t>(count));
    return nested(5, dims + number(2, type) + nested(8, name) + nested(9, bytes));
}

void enter(const task& t, std::vector<implementation>& field) {
    if (!t.is_float_to_int8() || (t.format.granularity != per_tensor && t.format.granularity != per_row)) return;

    const extents shape{static_cast<std::int64_t>(t.rows), static_cast<std::int64_t>(t.columns)};
    const port x{"x", t.work == operation::dequantize ? int8 : f32, shape, t.mutable_input(), t.input.size()};
    const port y{"y", t.work == operation::quantize ? int8 : f32, shape, t.output.data(), t.output.size()};
    const std::size_t count = t.scales.size();
    const std::string params =
        initializer("scale", f32, count, {reinterpret_cast<const char*>(t.scales.data()), t.scales.size_bytes()}) +
        initializer("zero_point", int8, count, std::string(count, '\0'));
    const auto linear = [](const std::string& type, const std::string& from, const std::string& to) {
        return node(type, {from, "scale", "zero_point"}, to, "axis");
    };

    if (t.work == operation::quantize) field = {running(t, linear("QuantizeLinear", "x", "y") + params, x, {y})};
    if (t.work == operation::dequantize) field = {running(t, linear("DequantizeLinear", "x", "y") + params, x, {y})};
    if (t.work == operation::fake_quantize) {
        field = {
            running(t, linear("QuantizeLinear", "x", "q") + linear("DequantizeLinear", "q", "y") + params, x, {y})};
    }
    if (t.work == operation::min_max) {
        const std::span range = t.output_as<float>();
        field = {
            running(t, node("ReduceMin", {"x"}, "min", "keepdims") + node("ReduceMax", {"x"}, "max", "keepdims"), x,
                    {{"min", f32, {}, &range.front(), sizeof(float)}, {"max", f32, {}, &range.back(), sizeof(float)}})};
    }
}

}  // namespace
}  // namespace bench

void enter_peer(const bench::task& t, std::vector<bench::implementation>& field) { bench::enter(t, field); }

const char* peer_version() { return OrtGetApiBase()->GetVersionString(); }
