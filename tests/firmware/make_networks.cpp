// make_networks DEMO_FOLDER FOLDER: writes the float networks of the device tests, with seeded weights, as NAME.onnx,
// and 100 inputs for each as NAME.npy.
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <string>
#include <vector>

#include "support/values.hpp"
#include "xquant/io/arrays.hpp"
#include "xquant/io/onnx.hpp"

namespace networks {
namespace {

namespace ops = xq::ops;
using std::filesystem::path;
using xq::value_id;

constexpr std::size_t samples = 100;

class network {
public:
    network(std::size_t channels, std::size_t height, std::size_t width)
        : shape_{samples, channels, height, width}, input_{g_.input<float>("x", {1, channels, height, width})} {}

    [[nodiscard]] value_id input() const { return input_; }
    value_id apply(const auto& op, auto... inputs) { return g_.apply(op, inputs...); }
    value_id relu(value_id x) { return apply(ops::relu{}, x); }

    value_id convolve(value_id x, std::size_t outputs, std::size_t rows, std::size_t columns, std::int64_t stride = 1) {
        const ops::conv layer{{.strides{stride, stride}, .auto_pad = xq::padding::same}};
        return weighted(layer, x, {outputs, channels(x), rows, columns});
    }

    value_id depthwise(value_id x) {
        const ops::conv layer{{.auto_pad = xq::padding::same}, static_cast<std::int64_t>(channels(x))};
        return weighted(layer, x, {channels(x), 1, 3, 3});
    }

    value_id scores(value_id x, std::size_t classes) {
        const value_id flat = apply(ops::flatten{}, x);
        return weighted(ops::gemm{.trans_b = true}, flat, {classes, channels(flat)});
    }

    value_id odds(value_id x, std::size_t classes) {
        return apply(ops::softmax{}, scores(apply(ops::global_average_pool{}, x), classes));
    }

    xq::error save(value_id result, const path& folder, const std::string& name) {
        g_.output("y", result);
        if (xq::error failed = xq::save_onnx(g_, folder / (name + ".onnx")); !failed.ok()) return failed;
        return xq::save_npy(inputs(), folder / (name + ".npy"));
    }

private:
    [[nodiscard]] std::size_t channels(value_id x) const { return g_.shape(x)[1].size(); }

    value_id random(const std::string& name, const xq::shape& extents, float spread) {
        std::vector<float> values(extents.size());
        for (float& value : values) value = spread * rng_.next_normal();
        return g_.constant(name, xq::tensor::copy_of(values).reshaped(extents));
    }

    // The weights keep the activations' size from layer to layer.
    value_id weighted(const xq::operation& op, value_id x, const xq::shape& extents) {
        const std::string name = "layer" + std::to_string(++layers_);
        const std::size_t summed = extents.size() / extents[0];
        const value_id weights = random(name + ".weights", extents, 1.1F / std::sqrt(static_cast<float>(summed)));
        return g_.apply(op, x, weights, random(name + ".bias", {extents[0]}, 0.1F));
    }

    // Noise alone would give much the same averages for every input, so each plane has its own level and stripes.
    xq::tensor inputs() {
        std::vector<float> values;
        for (std::size_t plane = 0; plane < shape_[0] * shape_[1]; ++plane) {
            const float level = rng_.next_normal() / 2;
            const float contrast = rng_.next_normal();
            const float noise = rng_.next_normal() / 2;
            const std::size_t stripe = 1 + rng_.below(3 * shape_[3]);
            for (std::size_t i = 0; i < shape_[2] * shape_[3]; ++i) {
                values.push_back(level + (i / stripe % 2 == 0 ? contrast : -contrast) + (noise * rng_.next_normal()));
            }
        }
        return xq::tensor::copy_of(values).reshaped(shape_);
    }

    xq::any_graph g_;
    test::random_generator rng_{8};
    int layers_ = 0;
    xq::shape shape_;
    value_id input_;
};

// The shape of MLPerf Tiny's DS-CNN.
xq::error keywords(const path& folder) {
    network net{1, 49, 10};
    value_id x = net.relu(net.convolve(net.input(), 64, 10, 4, 2));
    for (int block = 0; block < 4; ++block) x = net.relu(net.convolve(net.relu(net.depthwise(x)), 64, 1, 1));
    return net.save(net.odds(x, 12), folder, "keywords");
}

// The shape of MLPerf Tiny's ResNet-8.
xq::error residual(const path& folder) {
    network net{3, 32, 32};
    value_id x = net.relu(net.convolve(net.input(), 16, 3, 3));
    for (const std::size_t channels : {16U, 32U, 64U}) {
        const std::int64_t stride = channels == 16 ? 1 : 2;
        const value_id branch = net.convolve(net.relu(net.convolve(x, channels, 3, 3, stride)), channels, 3, 3);
        x = net.relu(net.apply(ops::add{}, branch, stride == 1 ? x : net.convolve(x, channels, 1, 1, stride)));
    }
    return net.save(net.odds(x, 10), folder, "residual");
}

// Fits a Cortex-M0. It has the kernels that the others lack, and sizes that fill no vector.
xq::error tiny(const path& folder) {
    network net{3, 13, 11};
    value_id x = net.relu(net.convolve(net.input(), 7, 3, 3));
    x = net.apply(ops::max_pool{{.kernel_shape{2, 2}, .strides{2, 2}}}, x);
    const value_id gate = net.apply(ops::sigmoid{}, net.depthwise(x));
    const value_id mixed = net.apply(ops::add{}, x, net.convolve(x, 7, 1, 1));
    x = net.apply(ops::concat{.axis = 1}, net.apply(ops::mul{}, mixed, gate), net.convolve(x, 3, 1, 3));
    x = net.apply(ops::average_pool{{.kernel_shape{2, 2}}}, x);
    return net.save(net.scores(x, 5), folder, "tiny");
}

xq::error demo(const path& from, const path& folder) {
    auto arrays = xq::open_arrays(from / "test.npz");
    if (!arrays.ok()) return arrays.status();
    const auto images = arrays.value().front().read(0, samples);
    if (!images.ok()) return images.status();
    const auto pixels = images.value().values<std::uint8_t>();
    const std::vector<float> values(pixels.begin(), pixels.end());
    return xq::save_npy(xq::tensor::copy_of(values).reshaped(images.value().shape()), folder / "demo.npy");
}

}  // namespace
}  // namespace networks

int main(int argc, char** argv) {
    if (argc != 3) return 2;
    for (const xq::error& made : {networks::keywords(argv[2]), networks::residual(argv[2]), networks::tiny(argv[2]),
                                  networks::demo(argv[1], argv[2])}) {
        if (made.ok()) continue;
        std::fprintf(stderr, "%s\n", made.message().c_str());
        return 1;
    }
}
