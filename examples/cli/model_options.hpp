// What several commands on models make of their options.
#pragma once

#include <cmath>
#include <string>

#include "jobs.hpp"
#include "xquant/host/scheme_text.hpp"
#include "xquant/passes/quantize_graph.hpp"

namespace cli {

// The extension is all that says a file's format, so no model is read or written under another.
inline bool refuses(const std::string& file) {
    if (!is_model(file)) print_error(file + ": the extension says the format, and a model's must be .onnx");
    return !is_model(file);
}

inline xq::error read_scheme(const std::string& option, const std::string& text, const xq::tiling& usual,
                             xq::scheme_choice& to) {
    if (text.empty()) return {};
    const auto scheme = xq::parse_scheme(text, usual);
    if (scheme.ok()) to = scheme.value();
    return scheme.status().within(option);
}

inline xq::result<xq::quantize_options, xq::error> parse_quantizing(const call& arguments) {
    xq::quantize_options options{.skip = arguments.skip, .correct_biases = !arguments.no_bias_correction};
    if (lower_case(arguments.target) == "firmware") options.target = xq::deployment_target::firmware;
    options.min_sqnr = arguments.min_sqnr.value_or(options.min_sqnr);
    if (!std::isfinite(options.min_sqnr)) return xq::error{"--min-sqnr must be a finite number of decibels"};
    if (arguments.float_outputs)
        options.where = *arguments.float_outputs ? xq::coverage::float_outputs : xq::coverage::quantized_outputs;
    xq::error wrong = read_scheme("--weights", arguments.weights, xq::weight_tiling, options.weights);
    if (wrong.ok()) wrong = read_scheme("--activations", arguments.activations, {}, options.activations);
    if (wrong.ok()) wrong = read_overrides(arguments, options.overrides);
    if (!wrong.ok()) return wrong;
    if (arguments.observer.empty()) return options;
    const auto observer = xq::parse_observer(arguments.observer);
    if (!observer.ok()) return observer.status();
    options.observer = observer.value();
    return options;
}

}  // namespace cli
