// Dropout, as inference has it: nothing is dropped.
#pragma once

#include <cstdint>
#include <optional>

#include "xquant/graph/op_set.hpp"
#include "xquant/ops/common/convert.hpp"
#include "xquant/ops/common/copy.hpp"
#include "xquant/ops/common/shapes.hpp"

namespace xq::ops {

// Inputs: x, and optionally the ratio and whether it trains. Results: x, and optionally a mask that is all true.
struct dropout {
    static constexpr auto name = "Dropout";
    static constexpr former_attribute former[]{{"ratio", 1, 12}};
    static constexpr op_facts facts{
        .inputs{1, 3}, .outputs{1, 2}, .alike = 1, .folds = false, .former_attributes = former};
    std::optional<std::int64_t> seed{};

    void attributes(attribute_visitor& visit) { visit.since(12)("seed", seed); }
    static error types(inference& node) {
        node.output(1).element = element_type::boolean;
        if (node.has(2)) node.needs_opset(12);
        XQUANT_TRY(detail::require_type(node, 2, {element_type::boolean}, "bool"));
        XQUANT_TRY(detail::require_single_values(node, 1));
        if (node.values(2) != nullptr && detail::element_as<bool>(*node.values(2)))
            node.cannot_run("training mode is not supported");
        return {};
    }
    static error shapes(inference& node) {
        node.output(0).shape = node.output(1).shape = node.shape(0);
        return {};
    }
    static bool changes_nothing(const inference& node) {
        return !node.has(2) || (node.values(2) != nullptr && node.values(2)->is_zero());
    }
    static error forward(evaluation& node) {
        detail::copy_broadcast(node, node.input(0), node.output());
        const bool kept = true;
        if (node.output_count() > 1)
            detail::copy_broadcast(node, detail::tensor_at(&kept, element_type::boolean), node.output(1));
        return {};
    }
};

}  // namespace xq::ops
