// Small ONNX models, written field by field, and sessions that run them on a task's own buffers.
#pragma once

#include <onnxruntime_cxx_api.h>

#include <memory>
#include <string>
#include <vector>

#include "../task.hpp"

namespace bench {

using extents = std::vector<std::int64_t>;
inline constexpr auto f32 = ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT;
inline constexpr auto int8 = ONNX_TENSOR_ELEMENT_DATA_TYPE_INT8;

// Protobuf's wire format. The field numbers below are those of onnx.proto.
inline std::string varint(std::uint64_t value) {
    std::string bytes;
    for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
    return bytes + static_cast<char>(value);
}

inline std::string number(std::uint64_t field, std::int64_t value) {
    return varint(field << 3) + varint(static_cast<std::uint64_t>(value));
}

inline std::string nested(std::uint64_t field, const std::string& bytes) {
    return varint((field << 3) | 2) + varint(bytes.size()) + bytes;
}

struct port {
    std::string name;
    ONNXTensorElementDataType type;
    extents shape;
    void* data;
    std::size_t bytes;

    [[nodiscard]] std::string value_info() const {
        std::string dims;
        for (const std::int64_t extent : shape) dims += nested(1, number(1, extent));
        return nested(1, name) + nested(2, nested(1, number(1, type) + nested(2, dims)));
    }

    [[nodiscard]] Ort::Value tensor() const {
        const auto cpu = Ort::MemoryInfo::CreateCpu(OrtDeviceAllocator, OrtMemTypeDefault);
        return Ort::Value::CreateTensor(cpu, data, bytes, shape.data(), shape.size(), type);
    }
};

inline Ort::Session open_session(const std::string& graph) {
    static const Ort::Env environment{ORT_LOGGING_LEVEL_ERROR};
    constexpr int ir_version = 10;
    constexpr int opset = 21;
    const std::string opsets = nested(8, number(2, opset)) + nested(8, nested(1, "com.microsoft") + number(2, 1));
    const std::string model = number(1, ir_version) + nested(7, graph + nested(2, "g")) + opsets;
    Ort::SessionOptions options;
    options.SetIntraOpNumThreads(1);
    options.SetGraphOptimizationLevel(ORT_DISABLE_ALL);  // so that both nodes of a fake-quant stay
    return {environment, model.data(), model.size(), options};
}

inline implementation running(const task& t, std::string graph, const port& input, const std::vector<port>& outputs) {
    graph += nested(11, input.value_info());
    for (const port& output : outputs) graph += nested(12, output.value_info());
    struct bound_session {
        explicit bound_session(const std::string& text) : session{open_session(text)} {}

        Ort::Session session;
        Ort::IoBinding binding{session};
        Ort::RunOptions options;
    };
    const auto model = std::make_shared<bound_session>(graph);
    model->binding.BindInput(input.name.c_str(), input.tensor());
    for (const port& output : outputs) model->binding.BindOutput(output.name.c_str(), output.tensor());
    return {[model] { model->session.Run(model->options, model->binding); },
            [&t] { return t.matches(t.output.data()); }};
}

}  // namespace bench
