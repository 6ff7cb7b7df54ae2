// The small constants with which one operator is spelled in others.
#pragma once

#include <cstdint>
#include <vector>

#include "xquant/graph/any_graph.hpp"
#include "xquant/ops/common/convert.hpp"

namespace xq::detail {

// After an unknown operator the type may be unknown, which is then the graph's mistake.
inline value_id scalar_constant(any_graph& g, element_type type, double value) {
    if (convertible_types.has(type)) return g.constant("", converted(tensor::scalar(value), type));
    g.fail(error{"a constant of type " + std::string{name_of(type)} + " cannot be made"});
    return {};
}

inline value_id list_constant(any_graph& g, const std::vector<std::int64_t>& values) { return g.constant("", values); }

}  // namespace xq::detail
