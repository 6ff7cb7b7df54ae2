// Float activations times weights in one of ggml's formats. Quantizing the activations is part of the work.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <utility>
#include <vector>

#include "../task.hpp"

namespace bench {

// As ggml numbers them.
enum class weight_format : std::uint8_t { q4_0 = 2, q8_0 = 8, q4_k = 12 };

// `input` is the weights as GGUF keeps them: `rows` outputs of `columns` each.
struct weight_task : task {
    weight_format weights = weight_format::q4_0;
    std::size_t x_rows = 1;
    bool repacked = false;  // a contender may rearrange the weights before it is timed
    bool exact = false;     // the activations stay floats
    std::vector<float> x;

    [[nodiscard]] std::size_t row_bytes() const { return input.size() / rows; }
    [[nodiscard]] float* y() const { return output_as<float>().data(); }

    // Contenders round the activations in different ways. The error is typically 0.5% of a typical output.
    [[nodiscard]] bool is_output_right() const {
        const auto* wanted = reinterpret_cast<const float*>(expected.data());
        const float allowed = (exact ? 1e-4F : 0.05F) * std::sqrt(static_cast<float>(columns));
        std::size_t right = 0;
        while (right < x_rows * rows && std::abs(y()[right] - wanted[right]) <= allowed) ++right;
        return right == x_rows * rows;
    }

    [[nodiscard]] implementation checked(std::function<void()> run, const char* variant = "") const {
        return {std::move(run), [this] { return is_output_right(); }, variant};
    }
};

}  // namespace bench

extern "C" bench::entrant enter_weight_peer;
