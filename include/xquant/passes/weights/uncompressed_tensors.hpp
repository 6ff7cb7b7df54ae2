// The large tensors of a graph that compress_weights does not consider, each with the reason.
#pragma once

#include <algorithm>
#include <cstddef>
#include <set>
#include <string>
#include <vector>

#include "xquant/passes/weights/compress_weights.hpp"

namespace xq::detail {

// Biases and other small vectors are left out, as a graph has thousands.
inline bool is_large_tensor(const tensor& values) {
    constexpr std::size_t min_vector_size = std::size_t{1} << 14U;
    if (bits_of(values.type()) == 0) return false;
    return values.size() >= min_vector_size ||
           std::ranges::count_if(values.shape(), [](std::size_t extent) { return extent > 1; }) > 1;
}

inline std::string get_copy_reason(const graph_view& g, value_id constant) {
    if (!type_sets::floats.has(g.element(constant))) return "not F16, BF16, F32 or F64";
    if (g.is_output(constant)) return "an output of the graph";
    const std::vector<use> readers = g.uses(constant);
    if (readers.empty()) return "no node reads it";
    const node_id reader = std::ranges::min(readers, {}, &use::node).node;
    if (g.is<unknown_op>(reader)) return "read by " + g.text(reader) + ", an operator that xquant does not know";
    return "not a layer's weight: read by " + g.text(reader);
}

inline std::vector<weight_outcome> list_uncompressed_tensors(const graph_view& g) {
    std::vector<weight_outcome> outcomes;
    const auto add_outcome = [&](value_id value, const tensor& values, const std::string& reason) {
        outcomes.push_back({g.name(value), values.type(), values.shape(), {}, 0, {}, reason});
    };
    for (const value_id input : g.inputs()) {
        if (is_large_tensor(g.default_of(input))) {
            add_outcome(input, g.default_of(input),
                        "the default of a graph input; `xquant optimize --freeze-defaults` makes it a constant");
        }
    }
    std::set<value_id> weights;
    for (const weight_use& use : find_weight_uses(g)) weights.insert(use.weight);
    for (const value_id constant : g.constants()) {
        if (!weights.contains(constant) && is_large_tensor(g.values(constant)))
            add_outcome(constant, g.values(constant), get_copy_reason(g, constant));
    }
    return outcomes;
}

}  // namespace xq::detail
