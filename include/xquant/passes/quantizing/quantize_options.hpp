// What quantizing a whole model is asked, and what it tells.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "xquant/host/error_meter.hpp"
#include "xquant/passes/quantizing/insert_fake_quant.hpp"

namespace xq {

struct quantize_options {
    // Unless they are assigned, `target` decides these two.
    scheme_choice weights = scheme_choice::make_default(detail::default_weights{});
    scheme_choice activations = scheme_choice::make_default(detail::default_activations{});
    observer_settings observer{.kind = observer_kind::mse};
    coverage where = coverage::end_to_end;
    std::vector<std::string> skip{};           // beside insert_fake_quant's own
    std::vector<scheme_override> overrides{};  // other weights for the layers that match
    bool correct_biases = true;
    deployment_target target = deployment_target::portable;
    double min_sqnr = 20;  // of every output against float, in decibels
};

struct quantize_report {
    struct layer {
        std::string name;
        std::string op;
        std::string weights;      // the schemes that were applied
        std::string activations;  // empty for a table
        std::uint64_t float_bytes = 0;
        std::uint64_t bytes = 0;
        error_meter loss;  // of this layer's result, with all others in float; of a table, its values'
    };
    struct in_float {
        std::string name;
        std::string op;
        std::string reason;
        bool has_weight = false;  // or takes a second operand as a layer would
    };
    struct output {
        std::string name;
        error_meter loss;
    };
    struct raised_tensor {
        std::string name;
        bool is_weight = false;
        std::string precision;  // "float32" or "int16"
    };

    std::vector<layer> layers;  // the worst first
    std::vector<in_float> left_in_float;
    std::vector<output> outputs;
    std::vector<raised_tensor> raised;  // to reach min_sqnr, the noisiest first
    std::vector<std::string> warnings;  // The model misses min_sqnr or its target.
    std::vector<std::string> notes;
    std::size_t samples = 0;
    std::size_t measured_samples = 0;
    std::uint64_t input_bytes = 0;  // of files
    std::uint64_t output_bytes = 0;
};

}  // namespace xq
