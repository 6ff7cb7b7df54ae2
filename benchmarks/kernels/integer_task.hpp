// Layers of uint8 activations and int8 weights, with codes over their whole range.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <utility>
#include <vector>

#include "../task.hpp"

namespace bench {

// Square and channels-last, with padding of half a kernel. Every layer reads the start of the task's input.
struct integer_layer {
    std::size_t side = 0;  // of the input
    std::size_t inputs = 0;
    std::size_t outputs = 0;
    std::size_t kernel = 1;
    std::size_t stride = 1;
    std::size_t groups = 1;

    std::vector<std::int8_t> weights{};  // {outputs, kernel, kernel, inputs / groups}
    std::vector<std::int32_t> bias{};
    std::vector<float> scales{};  // the activations' scales are 1
    std::size_t first_output = 0;

    [[nodiscard]] std::size_t depth() const { return kernel * kernel * inputs / groups; }
    [[nodiscard]] std::size_t input_size() const { return side * side * inputs; }
    [[nodiscard]] std::size_t output_side() const { return side / stride; }
    [[nodiscard]] std::size_t output_size() const { return output_side() * output_side() * outputs; }
};

// A network's convolutions; or one matrix product of `side` rows, with no zero point, whose output is its int32 sums.
struct integer_task : task {
    static constexpr std::uint8_t zero_point = 120;

    bool is_matmul = false;
    std::vector<integer_layer> layers;

    // For peers that requantize in floating point: a sum that lies next to a tie may be one code off.
    [[nodiscard]] bool is_output_right() const {
        if (is_matmul) return matches(output.data());
        std::size_t differing = 0;
        for (std::size_t i = 0; i < output.size(); ++i) {
            if (std::abs(static_cast<int>(output[i]) - static_cast<int>(expected[i])) > 1) return false;
            if (output[i] != expected[i]) ++differing;
        }
        return differing <= output.size() / 1000;
    }

    // Without VNNI the peers' fastest paths saturate. They are not the rivals of an exact kernel.
    void enter_if_right(implementation runner, std::vector<implementation>& field) const {
        runner.correct = [this] { return is_output_right(); };
        runner.run();
        if (runner.correct()) field.push_back(std::move(runner));
    }
};

// The same weights for a peer that takes uint8, with a zero point of 128.
inline std::vector<std::uint8_t> without_sign(const std::vector<std::int8_t>& weights) {
    std::vector<std::uint8_t> codes;
    for (const std::int8_t weight : weights) codes.push_back(static_cast<std::uint8_t>(weight + 128));
    return codes;
}

}  // namespace bench

extern "C" bench::entrant enter_integer_peer;
