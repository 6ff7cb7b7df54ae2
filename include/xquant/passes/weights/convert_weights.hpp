// Before: QuantizeLinear(w), of constants, as `freeze` can leave it and as training frameworks export it. After: its
// codes, as a constant. The floats go, unless something else reads them.
#pragma once

#include <vector>

#include "xquant/graph/pass.hpp"
#include "xquant/graph/session.hpp"
#include "xquant/ops/quantized/quantize_linear.hpp"
#include "xquant/passes/patterns/constant_inputs.hpp"

namespace xq {

struct convert_weights {
    static constexpr auto name = "convert_weights";

    static bool match(const any_graph& g, node_id node) {
        return g.is<ops::quantize_linear>(node) && !g.is_output(g.result(node)) && g.use_count(g.result(node)) != 0 &&
               detail::reads_only_constants(g, node);
    }

    static error rewrite(rewriter& edit, node_id node) {
        const any_graph& g = edit.graph();
        const std::vector<tensor> inputs = detail::constant_inputs(g, node);
        const std::string weight = g.name(g.input(node));
        const status finite =
            inputs[0].type() == element_type::float32 ? min_max(inputs[0].values<float>()).status() : status{};
        if (!finite.ok()) return detail::about_tensor(weight, error{finite});
        const auto codes = evaluate(g.op(node), inputs);
        if (codes.ok()) edit.replace(node, edit.constant(weight + ".codes", codes.value()[0]));
        return codes.status();
    }

    error operator()(auto& g, pass_trace* trace = nullptr) const { return run_pass(*this, g, trace); }
};

}  // namespace xq
