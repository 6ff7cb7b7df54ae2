// The rows of the integer kernels, and xquant's part in them.
#include <cmath>
#include <memory>
#include <random>
#include <stdexcept>
#include <xquant/kernels/convolution.hpp>

#include "integer_task.hpp"
#include "kernel_rows.hpp"

namespace bench {
namespace integer_rows {
namespace {

std::vector<integer_layer> matmul_512() { return {{512, 512, 512}}; }

std::vector<integer_layer> resnet_18() {
    std::vector<integer_layer> layers{{224, 3, 64, 7, 2}};
    for (std::size_t side = 56, channels = 64; channels <= 512; side /= 2, channels *= 2) {
        if (channels != 64) {
            for (const std::size_t kernel : {3U, 1U}) layers.push_back({2 * side, channels / 2, channels, kernel, 2});
        }
        layers.insert(layers.end(), channels == 64 ? 4 : 3, {side, channels, channels, 3});
    }
    return layers;
}

std::vector<integer_layer> mobilenet_v2() {
    struct stage {
        std::size_t expansion, outputs, blocks, stride;
    };
    std::vector<integer_layer> layers{{224, 3, 32, 3, 2}};
    for (const stage next : {stage{1, 16, 1, 1},
                             {6, 24, 2, 2},
                             {6, 32, 3, 2},
                             {6, 64, 4, 2},
                             {6, 96, 3, 1},
                             {6, 160, 3, 2},
                             {6, 320, 1, 1}}) {
        for (std::size_t block = 0; block < next.blocks; ++block) {
            const std::size_t side = layers.back().output_side();
            const std::size_t hidden = layers.back().outputs * next.expansion;
            if (next.expansion != 1) layers.push_back({side, layers.back().outputs, hidden});
            layers.push_back({side, hidden, hidden, 3, block == 0 ? next.stride : 1, hidden});
            layers.push_back({layers.back().output_side(), hidden, next.outputs});
        }
    }
    layers.push_back({7, 320, 1280});
    return layers;
}

void require(xq::status outcome) {
    if (!outcome.ok()) throw std::runtime_error{outcome.message()};
}

class aligned_bytes {
public:
    explicit aligned_bytes(std::size_t size = 0) : lines_(size / sizeof(line) + 1), size_{size} {}
    std::span<std::byte> span() { return std::as_writable_bytes(std::span{lines_}).first(size_); }

private:
    struct alignas(64) line {
        std::byte bytes[64];
    };
    std::vector<line> lines_;
    std::size_t size_;
};

// Packed plans, or plain ones, which share no loop with those and so give the expected output.
class network {
public:
    network(const integer_task& t, bool packs) : task_{t} {
        std::size_t scratch = 0;
        for (const integer_layer& layer : t.layers) {
            xq::convolution_plan<>& plan = plans_.emplace_back(plan_of(layer).value());
            if (packs) require(plan.pack(packed_.emplace_back(plan.packed_bytes())));
            scratch = std::max(scratch, plan.scratch_bytes());
        }
        scratch_.resize(scratch);
    }

    void run(std::span<std::byte> output) {
        for (std::size_t i = 0; i < plans_.size(); ++i) {
            const integer_layer& layer = task_.layers[i];
            const auto x = task_.is_matmul ? task_.input : task_.input.first(layer.input_size());
            const auto y = task_.is_matmul ? output : output.subspan(layer.first_output, layer.output_size());
            require(plans_[i].run(x, y, scratch_));
        }
    }

private:
    xq::result<xq::convolution_plan<>> plan_of(const integer_layer& layer) {
        if (task_.is_matmul) {
            return xq::plan_fully_connected({layer.side, layer.inputs}, {xq::integer_type::uint8},
                                            {layer.weights, {layer.outputs, layer.inputs}}, {xq::integer_type::int32});
        }
        auto& multipliers = multipliers_.emplace_back(layer.outputs);
        require(xq::to_fixed_multipliers(1, layer.scales, 1, multipliers));
        const xq::activation codes{xq::integer_type::uint8, 1, integer_task::zero_point};
        const xq::shape filters{layer.outputs, layer.kernel, layer.kernel, layer.inputs / layer.groups};
        const std::size_t pad = layer.kernel / 2;
        return xq::plan_convolution(
            {1, layer.side, layer.side, layer.inputs}, codes,
            {layer.weights, filters, 8, layer.groups, multipliers, layer.bias}, codes,
            {.stride = {layer.stride, layer.stride}, .before = {pad, pad}, .after = {pad, pad}});
    }

    const integer_task& task_;
    std::vector<std::vector<xq::fixed_multiplier>> multipliers_;
    std::vector<std::vector<std::byte>> packed_;
    std::vector<xq::convolution_plan<>> plans_;
    std::vector<std::byte> scratch_;
};

// The speed counts a multiplication and an addition for each weight that meets an input.
class owning_task : public integer_task {
public:
    owning_task(std::vector<integer_layer> shapes, bool matmul) {
        is_matmul = matmul;
        layers = std::move(shapes);
        columns = 1;
        operations_each = 2;
        std::size_t input_size = 0;
        std::size_t output_size = 0;
        for (integer_layer& layer : layers) {
            fill(layer);
            const std::size_t outputs = matmul ? layer.side * layer.outputs : layer.output_size();
            input_size = std::max(input_size, matmul ? layer.side * layer.inputs : layer.input_size());
            layer.first_output = std::exchange(output_size, output_size + outputs * (matmul ? 4 : 1));
            rows += outputs * layer.depth();
        }
        input = (input_ = aligned_bytes{input_size}).span();
        output = (output_ = aligned_bytes{output_size}).span();
        expected = (expected_ = aligned_bytes{output_size}).span();
        for (std::byte& code : input_.span()) code = static_cast<std::byte>(rng_());
        network{*this, false}.run(expected_.span());
    }

private:
    void fill(integer_layer& layer) {
        const auto within = [this](int reach) {
            return static_cast<int>(rng_() % static_cast<unsigned>(2 * reach + 1)) - reach;
        };
        while (layer.weights.size() < layer.outputs * layer.depth())
            layer.weights.push_back(static_cast<std::int8_t>(within(127)));
        while (layer.bias.size() < layer.outputs) {
            layer.bias.push_back(within(5000));
            layer.scales.push_back(static_cast<float>((300 + within(100)) * 2e-5 / std::sqrt(layer.depth())));
        }
    }

    std::mt19937 rng_;
    aligned_bytes input_;
    aligned_bytes output_;
    aligned_bytes expected_;
};

void enter(const task& t, std::vector<implementation>& field) {
    const auto packed = std::make_shared<network>(static_cast<const integer_task&>(t), true);
    field = {{[packed, &t] { packed->run(t.output); }, [&t] { return t.matches(t.output.data()); }}};
}

kernel_row row_of(const char* name, std::vector<integer_layer> (*layers)(), std::vector<target> targets) {
    const auto prepare = [layers] { return std::make_shared<const owning_task>(layers(), layers == matmul_512); };
    return {name, residence::cache, std::move(targets), prepare, enter, nullptr, "enter_integer_peer"};
}

}  // namespace
}  // namespace integer_rows

void add_integer_rows(std::vector<kernel_row>& rows) {
    using integer_rows::row_of;
    rows.push_back(
        row_of("matmul int8 512x512x512", integer_rows::matmul_512, {{rival::best_peer, 0.9}, {rival::gemmlowp, 2.5}}));
    rows.push_back(row_of("convolutions int8 MobileNetV2", integer_rows::mobilenet_v2, {{rival::onnxruntime, 0.9}}));
    rows.push_back(row_of("convolutions int8 ResNet-18", integer_rows::resnet_18, {{rival::onnxruntime, 0.9}}));
}

}  // namespace bench
