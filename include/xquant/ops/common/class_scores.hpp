// Finds and validates the output of a classifier that holds its scores, for evaluation and fine-tuning.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>

#include "xquant/graph/graph_view.hpp"
#include "xquant/host/text.hpp"
#include "xquant/ops/common/convert.hpp"
#include "xquant/ops/common/shapes.hpp"

namespace xq::detail {

inline result<std::size_t, error> find_scores(const graph_view& g, const std::string& name) {
    for (std::size_t i = 0; i < g.outputs().size(); ++i) {
        if (name.empty() || g.output_name(i) == name) return i;
    }
    return error{name.empty() ? "has no output" : "has no output " + in_quotes(name)};
}

// A sample's scores lie along one axis. Any others have an extent of 1, as after a pooling layer.
inline result<std::size_t, error> classes_in(const tensor& scores, std::size_t rows) {
    const shape& extents = scores.shape();
    const std::size_t classes = scores.size() / rows;
    bool on_one_axis = false;
    for (const std::size_t extent : extents) on_one_axis = on_one_axis || extent == classes;
    if (classes > 1 && on_one_axis && (rows == 1 || extents[0] == rows) && convertible_types.has(scores.type()))
        return classes;
    return error{"it is " + std::string{name_of(scores.type())} + shape_text(extents) + " for a batch of " +
                 std::to_string(rows) + ", not a score for each of two classes or more"};
}

inline error check_label(std::size_t sample, std::int64_t label, std::size_t classes) {
    if (label >= 0 && std::cmp_less(label, classes)) return {};
    return refusal("sample {} has the label {}, but the model's classes are 0 to {}", {sample, label, classes - 1});
}

}  // namespace xq::detail
