// Lets the live tests reach gradients and the trainer. The arrays of an .npz feed the model's inputs, by name.
//
//   gradients MODEL DATA FOLDER           "dy" is the first output's gradient; writes FOLDER/INPUT.npy
//   sgd|adam  MODEL DATA FOLDER RATE      axis 0 of "image" and "labels" counts steps; prints each step's loss, and
//                                         writes the model after it to FOLDER/STEP.onnx
//   quantized MODEL DATA FOLDER RATE      Adam, with every layer's input and weight fake-quantized to 8 bits
#include <cstdio>
#include <exception>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

#include "xquant/io/arrays.hpp"
#include "xquant/io/onnx.hpp"
#include "xquant/passes/quantizing/insert_fake_quant.hpp"
#include "xquant/train/trainer.hpp"

namespace training_bridge {
namespace {

using arrays = std::map<std::string, xq::tensor>;

void check(const xq::error& outcome) {
    if (!outcome.ok()) throw std::runtime_error{outcome.message()};
}

template <class T>
T checked(xq::result<T, xq::error> made) {
    if (!made.ok()) check(made.status());
    return std::move(made).value();
}

void write_gradients(xq::any_graph& g, const arrays& data, const std::string& folder) {
    std::vector<xq::tensor> inputs;
    std::vector<xq::value_id> floats;
    for (const xq::value_id input : g.inputs()) {
        inputs.push_back(data.at(g.name(input)));
        if (g.element(input) == xq::element_type::float32) floats.push_back(input);
    }
    const xq::gradient_options options{xq::estimator::masked, g.constant("dy", data.at("dy"))};
    const auto found = checked(xq::add_gradients(g, g.outputs()[0], floats, options));
    for (std::size_t i = 0; i < found.size(); ++i) g.output("gradient" + std::to_string(i), found[i]);
    const auto made = checked(xq::evaluate(g, inputs));
    for (std::size_t i = 0; i < found.size(); ++i)
        check(xq::save_npy(made[made.size() - found.size() + i], folder + "/" + g.name(floats[i]) + ".npy"));
}

xq::tensor row_of(const xq::tensor& all, std::size_t row) {
    const std::size_t bytes = all.bytes().size() / all.shape()[0];
    return {all.type(), xq::shape{std::vector(all.shape().begin() + 1, all.shape().end())},
            all.bytes().subspan(row * bytes, bytes)};
}

void take_steps(xq::any_graph& g, const arrays& data, const std::string& folder, const std::string& rule, float rate) {
    const xq::descriptor narrow = xq::describe<xq::scheme<xq::symmetric, xq::narrow_ints<8>, xq::per_tensor>>();
    if (rule == "quantized") check(xq::insert_fake_quant{.activations = narrow, .where = xq::coverage::layers}(g));
    g.admit_any_operator();
    const xq::value_id labels = g.input<std::int64_t>("labels", xq::dims::filled(1));
    const xq::value_id loss = g.apply(xq::ops::cross_entropy{}, g.outputs()[0], labels);
    const auto optimizer = rule == "sgd" ? xq::optimizer{xq::sgd{rate, 0.9F, 0.01F}} : xq::optimizer{xq::adam{rate}};
    xq::trainer pupil = checked(xq::trainer::open(g, loss, optimizer, {.straight_through = xq::estimator::masked}));
    for (std::size_t step = 0; step < data.at("labels").shape()[0]; ++step) {
        const float found = checked(pupil.step({row_of(data.at("image"), step), row_of(data.at("labels"), step)}));
        std::printf("%.9g\n", static_cast<double>(found));
        check(xq::save_onnx(pupil.trained(), folder + "/" + std::to_string(step) + ".onnx"));
    }
}

}  // namespace
}  // namespace training_bridge

int main(int count, char** given) {
    using namespace training_bridge;  // NOLINT(google-build-using-namespace)
    try {
        const std::vector<std::string> words(given, given + count);
        xq::graph g = checked(xq::load_onnx(words.at(2)));
        arrays data;
        for (xq::array_reader& each : checked(xq::open_arrays(words.at(3)))) data[each.name()] = checked(each.read());
        if (words[1] == "gradients") {
            write_gradients(g, data, words.at(4));
        } else {
            take_steps(g, data, words.at(4), words[1], std::stof(words.at(5)));
        }
        return 0;
    } catch (const std::exception& failure) {
        static_cast<void>(std::fprintf(stderr, "%s\n", failure.what()));
        return 1;
    }
}
