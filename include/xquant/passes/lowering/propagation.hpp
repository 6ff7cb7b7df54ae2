// Carries parameters through nodes that only move values, and through y = a * x, where y's scale is |a| times x's.
//   Forwards:   f(DQ(x)) becomes DQ(f(x)).
//   Backwards:  Q(f(x)) becomes Q(f(DQ(Q(x)))), so that x's producer has a scale, and the rest goes forwards.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "xquant/ops/generate.hpp"
#include "xquant/ops/pad.hpp"
#include "xquant/ops/resize.hpp"
#include "xquant/passes/lowering/pools.hpp"
#include "xquant/passes/lowering/weightless.hpp"
#include "xquant/passes/patterns/channel_affine.hpp"

namespace xq::detail::lowering {

// The `a` of a node that only multiplies or divides by one constant.
inline std::optional<double> constant_factor(const graph_view& g, node_id node) {
    if (!scales(g, node)) return std::nullopt;
    const std::optional<channel_affine> found = affine_after(g, node, varying_input(g, node), 0, 1);
    return found ? std::optional{found->scale[0]} : std::nullopt;
}

inline std::optional<activation> scaled(activation meaning, double factor) {
    const double scale = meaning.scale * std::abs(factor);
    if (!(scale >= FLT_MIN && scale <= FLT_MAX)) return std::nullopt;
    meaning.scale = static_cast<float>(scale);
    return factor < 0 ? mirrored(meaning) : meaning;
}

// A function of one value that ends in a Q is left to become a table.
template <class = void>
bool propagate_through_scale(const context& at, node_id node) {
    any_graph& g = at.g;
    const std::optional<double> factor = constant_factor(g, node);
    if (!factor || !at.exemption(node).ok()) return false;
    const value_id input = varying_input(g, node);
    const std::optional<coded> x = source_of(g, input);
    const std::optional<activation> meaning = x ? scaled(x->meaning, *factor) : std::nullopt;
    if (!meaning) return false;
    if (at.destination_of(g.result(node))) return at.refusal(node).ok();
    if (*factor < 0 && !g.sole_user(input)) return false;
    at.edit.replace(node, decode(g, {*factor < 0 ? negated(at, *x).codes : x->codes, *meaning}));
    return true;
}

// Besides those whose operator says so: a Resize that picks the nearest value, and a Pad that copies or adds zeros.
inline bool only_moves(const graph_view& g, node_id node) {
    if (const auto* resize = g.as<ops::resize>(node))
        return resize->mode == ops::resize_mode::nearest &&
               resize->coordinates != ops::resize_coordinates::tf_crop_and_resize;
    if (!g.is<ops::pad>(node)) return g.facts(node).only_moves_values;
    const tensor& filler = g.values(g.input(node, 2));
    return !g.input(node, 2) ||
           (filler.type() == element_type::float32 && filler.size() == 1 && real_at(filler, 0) == 0);
}

inline bool moves_codes(const context& at, node_id node, integer_type type) {
    const any_graph& g = at.g;
    const std::span<const value_id> results = g.results(node);
    const auto is_real = [&](value_id each) { return g.element(each) == element_type::float32; };
    return only_moves(g, node) && std::all_of(results.begin(), results.end(), is_real) &&
           (g.is<ops::pad>(node) || runs_with(g, node, element_for(type)));
}

// The same node, with another first input. A Pad fills with `zero`.
inline node_id copy_onto(any_graph& g, node_id node, value_id first, value_id zero = {}) {
    node_spec spec{.op = g.op(node),
                   .inputs{g.inputs(node).begin(), g.inputs(node).end()},
                   .results = std::vector<std::string>(g.results(node).size())};
    spec.inputs[0] = first;
    if (g.is<ops::pad>(node)) {
        spec.inputs.resize(max<std::size_t>(spec.inputs.size(), 3));
        spec.inputs[2] = zero;
    }
    return g.add(std::move(spec));
}

inline error propagate_through_move(const context& at, node_id node) {
    any_graph& g = at.g;
    const std::optional<coded> x = source_of(g, g.input(node));
    if (!x) return not_quantized();
    if (!moves_codes(at, node, x->meaning.type)) return error{"it does not run on codes"};
    const node_id moved = copy_onto(g, node, x->codes, g.input(g.producer(g.input(node)), 2));
    const tensor folded = constant_result(g, moved);
    const bool folds = folded.defined() && folded.size() <= g.values(x->codes).size();
    for (std::size_t index = 0; index < g.results(node).size(); ++index) {
        const value_id codes = folds ? g.constant(std::string{g.name(x->codes)}, folded) : g.result(moved, index);
        const value_id made = decode(g, {codes, x->meaning});
        at.edit.replace(g.result(node, index), made);
        at.edit.erase_if_unused(made);
    }
    at.edit.erase_if_unused(g.result(moved));
    return {};
}

inline void quantize_input(const context& at, node_id node, std::size_t index, const activation& meaning) {
    const value_id input = at.g.input(node, index);
    if (source_of(at.g, input)) return;
    at.edit.before(node);
    const value_id codes = apply_coding<ops::quantize_linear>(at.g, input, meaning);
    at.edit.set_input(node, index, decode(at.g, {codes, meaning}));
}

// A chain of moves that starts at a DQ has its parameters already.
inline bool comes_from_codes(const graph_view& g, value_id value) {
    while (only_moves(g, g.producer(value))) value = g.input(g.producer(value));
    return g.is_constant(value) || g.is<ops::dequantize_linear>(g.producer(value));
}

inline void propagate_backward(const context& at, node_id node) {
    const any_graph& g = at.g;
    const std::optional<double> factor = constant_factor(g, node);
    const bool joins = g.is<ops::concat>(node);
    if (!factor && !joins && !only_moves(g, node)) return;
    const std::optional<coded> to = g.results(node).size() == 1 ? at.destination_of(g.result(node)) : std::nullopt;
    const bool is_pool = pool_form_of(g, node).has_value();
    if (!to || !(factor || joins || is_pool ? at.refusal(node) : at.exemption(node)).ok()) return;
    const activation meaning{to->meaning.type, to->meaning.scale, to->meaning.zero_point};

    if (joins) {
        for (std::size_t index = 0; index < g.inputs(node).size(); ++index) quantize_input(at, node, index, meaning);
        return;
    }
    const value_id input = factor ? varying_input(g, node) : g.input(node);
    const std::optional<activation> before = scaled(meaning, 1 / factor.value_or(1));
    if (!before || g.sole_user(input) != node || comes_from_codes(g, input)) return;
    if (factor || is_pool || moves_codes(at, node, meaning.type))
        quantize_input(at, node, input == g.input(node) ? 0 : 1, *before);
}

}  // namespace xq::detail::lowering
