// What is checked before any work: that the executor has every node's operator, and that the inputs fit.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "xquant/graph/verify.hpp"

namespace xq::detail {

// Empty if nothing is in the way.
inline std::string obstacle(const node_needs& needs) {
    if (needs.lacking_type == element_type::undefined) return std::string{needs.lacking};
    return std::string{name_of(needs.lacking_type)} + " is not supported";
}

inline std::string obstacle(const graph_view& g, node_id node) {
    const auto* unknown = g.as<unknown_op>(node);
    if (unknown == nullptr) return obstacle(store_of(g)[node].needs);
    if (!unknown->reason.empty()) return unknown->reason;
    return unknown->domain.empty() ? "unknown operator" : "unknown operator of the domain " + unknown->domain;
}

inline error check_runnable(const any_graph& g) {
    XQUANT_TRY(verify(g));
    std::string list;
    for (const node_id node : g.nodes()) {
        const std::string why = obstacle(g, node);
        if (!why.empty()) list += (list.empty() ? "" : "; ") + g.text(node) + ": " + why;
    }
    return list.empty() ? error{} : error{"cannot run " + list};
}

// `sizes` has what earlier inputs made of each symbol.
inline error check_input(const graph_view& g, value_id input, const tensor& given, std::span<dim> sizes) {
    const auto wrong = [&](const std::string& why) { return error{"input " + in_quotes(g.name(input)) + " " + why}; };
    if (!given.defined()) return wrong("is not given");
    if (!given.valid()) return wrong("has a size and a shape that do not agree");
    const tensor_type found{.element = given.type(), .shape = given.shape()};
    const tensor_type& wanted = g.type(input);
    if (found.element != wanted.element || differ(found.shape, wanted.shape))
        return wrong("is " + g.text(found) + ", but the model takes " + g.text(wanted));

    for (std::size_t axis = 0; axis < wanted.shape.rank(); ++axis) {
        if (!wanted.shape[axis].is_symbol() || wanted.shape[axis].symbol() >= sizes.size()) continue;
        const symbol& named = g.symbols()[wanted.shape[axis].symbol()];
        dim& size = sizes[wanted.shape[axis].symbol()];
        const std::size_t now = given.shape()[axis];
        const auto unlike = [&](const std::string& what) {
            return wrong("is " + g.text(found) + ", but " + named.name + " " + what);
        };
        if (differ(size, now)) return unlike("is " + std::to_string(size.value()) + " elsewhere");
        if (now < named.least) return unlike("must be at least " + std::to_string(named.least));
        if (now > named.most) return unlike("must be at most " + std::to_string(named.most));
        size = now;
    }
    return {};
}

}  // namespace xq::detail
