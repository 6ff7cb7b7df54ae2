// ONNX Runtime's MatMulInteger, and the channels-last QLinearConv that its optimizer gives a quantized model. It packs
// the weights once. They are tried with a sign and without, and only right sums enter.
#include <array>
#include <memory>
#include <string>
#include <vector>

#include "../../peers/onnxruntime_model.hpp"
#include "../integer_task.hpp"

namespace bench::ort_integer {
namespace {

constexpr auto uint8 = ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT8;
constexpr auto int32 = ONNX_TENSOR_ELEMENT_DATA_TYPE_INT32;
using sizes = std::vector<std::size_t>;

template <class T>
std::string constant(const std::string& name, int type, const sizes& shape, const std::vector<T>& values) {
    std::string dims;
    for (const std::size_t extent : shape) dims += number(1, static_cast<std::int64_t>(extent));
    const std::string bytes{reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
    return nested(5, dims + number(2, type) + nested(8, name) + nested(9, bytes));
}

std::string attribute(const std::string& name, const sizes& values) {
    const bool is_list = values.size() > 1;
    std::string fields = nested(1, name) + number(20, is_list ? 7 : 2);
    for (const std::size_t value : values) fields += number(is_list ? 8 : 3, static_cast<std::int64_t>(value));
    return nested(5, fields);
}

std::string inputs(const std::vector<std::string>& names) {
    std::string fields;
    for (const std::string& name : names) fields += nested(1, name);
    return fields;
}

// Transposes each of the matrices that follow one another.
std::vector<std::int8_t> transposed(const std::vector<std::int8_t>& codes, std::size_t rows, std::size_t columns) {
    std::vector<std::int8_t> result(codes.size());
    for (std::size_t i = 0; i < codes.size(); ++i) {
        const std::size_t within = i % (rows * columns);
        result[i - within + within % columns * rows + within / columns] = codes[i];
    }
    return result;
}

class model {
public:
    model(const integer_task& t, bool has_sign) : has_sign_{has_sign} {
        graph_ = weights("w0", {}, {0}) +
                 constant<std::uint8_t>("x0", uint8, {}, {t.is_matmul ? std::uint8_t{} : integer_task::zero_point}) +
                 constant<float>("one", f32, {}, {1});
        for (const integer_layer& layer : t.layers) t.is_matmul ? add_matmul(t, layer) : add_convolution(t, layer);
        for (const auto& [x, y] : ports_) graph_ += nested(11, x.value_info()) + nested(12, y.value_info());
        session_ = open_session(graph_);
        binding_ = Ort::IoBinding{session_};
        for (const auto& [x, y] : ports_) {
            binding_.BindInput(x.name.c_str(), x.tensor());
            binding_.BindOutput(y.name.c_str(), y.tensor());
        }
    }

    void run() { session_.Run(options_, binding_); }

private:
    [[nodiscard]] std::string weights(const std::string& name, const sizes& shape,
                                      const std::vector<std::int8_t>& codes) const {
        return has_sign_ ? constant(name, int8, shape, codes) : constant(name, uint8, shape, without_sign(codes));
    }
    static extents extents_of(const sizes& shape) { return {shape.begin(), shape.end()}; }

    void add_matmul(const integer_task& t, const integer_layer& layer) {
        graph_ += weights("w", {layer.inputs, layer.outputs}, transposed(layer.weights, layer.outputs, layer.inputs)) +
                  nested(1, inputs({"x", "w", "x0", "w0"}) + nested(2, "y") + nested(4, "MatMulInteger"));
        ports_.push_back({port{"x", uint8, extents_of({layer.side, layer.inputs}), t.mutable_input(), t.input.size()},
                          port{"y", int32, extents_of({layer.side, layer.outputs}), t.output.data(), t.output.size()}});
    }

    void add_convolution(const integer_task& t, const integer_layer& layer) {
        const std::string id = std::to_string(ports_.size()) + "_";
        const std::size_t depth = layer.inputs / layer.groups;
        graph_ += weights("w" + id, {layer.outputs, depth, layer.kernel, layer.kernel},
                          transposed(layer.weights, layer.kernel * layer.kernel, depth)) +
                  constant("s" + id, f32, {layer.outputs}, layer.scales) +
                  constant("b" + id, int32, {layer.outputs}, layer.bias);
        graph_ +=
            nested(1, inputs({"x" + id, "one", "x0", "w" + id, "s" + id, "w0", "one", "x0", "b" + id}) +
                          nested(2, "y" + id) + nested(4, "QLinearConv") + nested(7, "com.microsoft") +
                          attribute("channels_last", {1}) + attribute("group", {layer.groups}) +
                          attribute("strides", sizes(2, layer.stride)) + attribute("pads", sizes(4, layer.kernel / 2)));
        const std::size_t side = layer.output_side();
        ports_.push_back({port{"x" + id, uint8, extents_of({1, layer.side, layer.side, layer.inputs}),
                               t.mutable_input(), layer.input_size()},
                          port{"y" + id, uint8, extents_of({1, side, side, layer.outputs}),
                               &t.output[layer.first_output], layer.output_size()}});
    }

    bool has_sign_;
    std::string graph_;
    std::vector<std::array<port, 2>> ports_;
    Ort::Session session_{nullptr};
    Ort::IoBinding binding_{nullptr};
    Ort::RunOptions options_;
};

}  // namespace
}  // namespace bench::ort_integer

void enter_integer_peer(const bench::task& given, std::vector<bench::implementation>& field) {
    const auto& t = static_cast<const bench::integer_task&>(given);
    for (const bool has_sign : {true, false}) {
        const auto model = std::make_shared<bench::ort_integer::model>(t, has_sign);
        t.enter_if_right({[model] { model->run(); }, {}, has_sign ? "u8s8" : "u8u8"}, field);
    }
}
