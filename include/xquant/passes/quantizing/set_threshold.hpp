// Gives fake-quant nodes a range by hand. They lose their observers, so neither calibration nor training moves it.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "xquant/host/glob.hpp"
#include "xquant/passes/quantizing/quantizers.hpp"

namespace xq {

struct set_threshold {
    static constexpr auto name = "set_threshold";

    std::string tensors;            // a glob
    std::vector<float> thresholds;  // one, or one for each block of a weight
    std::optional<float> lowest{};  // where the range starts, if not at minus the threshold

    error run(rewriter& edit) const {
        const any_graph& g = edit.graph();
        bool found = false;
        for (const node_id node : g.nodes()) {
            if (!g.is<ops::fake_quant>(node) || !detail::matches(tensors, detail::label_of(g, node))) continue;
            found = true;
            if (const error wrong = set(edit, node); !wrong.ok())
                return detail::about_tensor(detail::label_of(g, node), wrong);
        }
        return found ? error{} : error{"no tensor with fake-quant is called " + detail::in_quotes(tensors)};
    }

    error operator()(auto& g, pass_trace* trace = nullptr) const { return run_pass(*this, g, trace); }

private:
    error set(rewriter& edit, node_id node) const {
        const any_graph& g = edit.graph();
        ops::fake_quant op = *g.as<ops::fake_quant>(node);
        std::size_t blocks = op.scheme.granularity.kind == tiling_kind::tensor ? 1 : thresholds.size();
        if (const auto cut = layout_of(op.scheme, g.shape(g.input(node)).shape()); cut.ok())
            blocks = cut.value().param_shape.size();
        if (thresholds.empty() || (thresholds.size() != 1 && thresholds.size() != blocks))
            return error{"it takes one threshold, or one for each of its " + std::to_string(blocks) + " blocks"};

        const auto chosen = detail::block_parameters::allocate(op.scheme, blocks);
        for (std::size_t block = 0; block < blocks; ++block) {
            const float highest = thresholds[block % thresholds.size()];
            const range ends{lowest.value_or(-highest), highest};
            if (!(-FLT_MAX <= ends.min && ends.min <= ends.max && 0 <= ends.max && ends.max <= FLT_MAX))
                return error{"a threshold must be finite, and below neither zero nor the lowest value"};
            if (const status done = chosen.choose(op.scheme, block, ends); !done.ok()) return error{done};
        }
        detail::set_parameters(edit, node, chosen, {});
        if (std::exchange(op.observer, std::nullopt)) edit.set_op(node, op);
        return {};
    }
};

}  // namespace xq
