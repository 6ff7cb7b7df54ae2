// Observers on the operators' results, which change no value; and their thresholds as annotations of the graph, for
// back ends that quantize for themselves.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>
#include <vector>

#include "xquant/ops/quantized/quantize_linear.hpp"
#include "xquant/passes/patterns/layer_choice.hpp"
#include "xquant/passes/quantizing/quantizers.hpp"

namespace xq {
namespace detail {

inline std::string threshold_key(const std::string& tensor_name) { return "out_threshold:" + tensor_name; }

// The largest magnitude that the parameters of any block keep.
inline float threshold_of(const descriptor& scheme, const block_parameters& given) {
    const code_range codes = coding_of(scheme).codes;
    float largest = 0;
    for (std::size_t block = 0; block < given.firsts.size(); ++block) {
        float reach = std::fabs(given.firsts.values<float>()[block]);
        const bool has_second = given.seconds.defined();
        if (param_kind_of(scheme) == param_kind::limits && has_second) {
            reach = std::max(reach, std::fabs(given.seconds.values<float>()[block]));
        } else if (chooses_zero_points(scheme)) {
            const auto zero = static_cast<float>(code_at(given.seconds, block));
            reach *= std::max(zero - to_float(codes.q_min), to_float(codes.q_max) - zero);
        } else if (param_kind_of(scheme) == param_kind::scale) {
            reach *= codes.reach;
        }
        largest = std::max(largest, reach);
    }
    return largest;
}

inline error record_threshold(rewriter& edit, node_id observer) {
    any_graph& g = edit.graph();
    XQUANT_TRY(check_settled(g, observer));
    const float found = threshold_of(g.as<ops::fake_quant>(observer)->scheme, parameters_of(g, observer));
    g.annotations[threshold_key(label_of(g, observer))] = float_text(found);
    return {};
}

}  // namespace detail

// Before: y = op(...). After: y = FakeQuant(op(...)), which only observes.
struct observe_outputs {
    static constexpr auto name = "observe_outputs";

    observer_settings observer{.kind = observer_kind::moving_average};
    scheme_choice scheme = xq::scheme<symmetric, narrow_ints<8>, per_tensor, conventions::paddle>{};
    std::vector<std::string> skip{"*skip_quant*"};

    error run(rewriter& edit) const {
        XQUANT_TRY(detail::check_activation_scheme(scheme.scheme, observer));
        any_graph& g = edit.graph();
        const any_graph plain = detail::without_fake_quant(g);
        for (const node_id node : plain.nodes()) {
            if (g.is<ops::fake_quant>(node) || g.is<ops::dequantize_linear>(node)) continue;
            if (detail::skipped_by(plain, node, skip) != nullptr) continue;
            for (const value_id result : plain.results(node)) {
                if (g.element(result) != element_type::float32 || g.use_count(result) == 0) continue;
                if (detail::only_observes(g, g.sole_user(result))) continue;
                edit.after(result);
                edit.replace(result,
                             detail::add_fake_quant(g, {scheme.scheme, observer, true, plain.name(result)}, result));
            }
        }
        return {};
    }

    error operator()(auto& g, pass_trace* trace = nullptr) const { return run_pass(*this, g, trace); }
};

// Each of those observers becomes an annotation.
struct record_thresholds {
    static constexpr auto name = "record_thresholds";

    static error run(rewriter& edit) {
        const any_graph& g = edit.graph();
        edit.for_each_node([&](node_id node) {
            if (!detail::only_observes(g, node)) return;
            edit.fail(detail::record_threshold(edit, node));
            edit.replace(node, g.input(node));
        });
        return g.mistake();
    }

    error operator()(auto& g, pass_trace* trace = nullptr) const { return run_pass(*this, g, trace); }
};

inline std::optional<float> recorded_threshold(const any_graph& g, const std::string& tensor_name) {
    const auto found = g.annotations.find(detail::threshold_key(tensor_name));
    return found == g.annotations.end() ? std::nullopt : detail::parse_float(found->second);
}

}  // namespace xq
