// The gradients of the operators that reshape, move, repeat or reduce.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "xquant/ops/common/constants.hpp"
#include "xquant/ops/dropout.hpp"
#include "xquant/ops/gather.hpp"
#include "xquant/ops/identity.hpp"
#include "xquant/ops/pad.hpp"
#include "xquant/ops/rearrange.hpp"
#include "xquant/ops/reduce.hpp"
#include "xquant/ops/reshape.hpp"
#include "xquant/ops/slice.hpp"
#include "xquant/train/gradients/arithmetic.hpp"

namespace xq {
namespace detail {

// Runs the operator on the places of its first input, and sends each gradient back to the place that it shows.
inline void give_to_sources(backward_step& node, std::size_t left_out = any_number) {
    any_graph& g = node.graph();
    node_spec moving{.op = g.op(node.id()), .inputs{node.apply(places_like{}, node.input())}};
    for (std::size_t i = 1; i < node.input_count(); ++i)
        moving.inputs.push_back(i == left_out ? value_id{} : node.input(i));
    const value_id places = g.result(g.add(std::move(moving)));
    node.give(0, node.apply(scatter_like{}, node.incoming(), places, node.input()));
}

// Of a reduction's result, or of its gradient.
inline term spread_back(term reduced, bool keep_dims, bool averages = false) {
    const backward_step& node = *reduced.node;
    spread_like spread{.averages = averages};
    if (!keep_dims && node.input(1)) {
        const operand& given = store_of(node.graph())[node.input(1)].known;
        const bool is_known = given.type.shape.size().known() && integer_list{given}.known();
        if (is_known) spread.lost_axes = integer_list{given}.as_dims();
        if (!is_known) node.refuse("its gradient needs axes that are known before a run");
    }
    return reduced.with(spread, node.input());
}

// Those that tie share the gradient equally. `peak` and `dy` broadcast to x.
inline term shared_among_peaks(term x, value_id peak, term dy, const operation& sum, value_id over) {
    const term is_peak = x.with(ops::equal{}, peak).then(ops::cast{.to = element_type::float32});
    const term ties{x.node, x.node->apply(sum, is_peak.value, over)};
    return dy / ties * is_peak;
}

}  // namespace detail

template <class Op>
    requires(Op::facts.only_reshapes)
void gradient(const Op& /*op*/, backward_step& node) {
    node.give(0, node.apply(detail::reshape_like{}, node.incoming(), node.input()));
}

inline void gradient(const ops::dropout& /*op*/, backward_step& node) { node.give(0, node.incoming()); }
inline void gradient(const ops::expand& /*op*/, backward_step& node) { node.give_summed(0, node.incoming()); }
inline void gradient(const ops::slice& /*op*/, backward_step& node) { detail::give_to_sources(node); }
inline void gradient(const ops::tile& /*op*/, backward_step& node) { detail::give_to_sources(node); }
inline void gradient(const ops::gather& /*op*/, backward_step& node) { detail::give_to_sources(node); }
inline void gradient(const ops::gather_elements& /*op*/, backward_step& node) { detail::give_to_sources(node); }
inline void gradient(const ops::pad& /*op*/, backward_step& node) { detail::give_to_sources(node, 2); }

inline void gradient(const ops::transpose& op, backward_step& node) {
    ops::transpose back = op;
    for (std::size_t axis = 0; axis < op.perm.size(); ++axis) {
        const auto source = static_cast<std::size_t>(op.perm[axis]);
        if (source >= op.perm.size()) return node.refuse("perm is no order of the axes");
        back.perm[source] = static_cast<std::int64_t>(axis);
    }
    node.give(0, node.apply(back, node.incoming()));
}

inline void gradient(const ops::split& op, backward_step& node) {
    node_spec joining{.op = ops::concat{op.axis}};
    for (std::size_t i = 0; i < node.result_count(); ++i) joining.inputs.push_back(node.incoming(i));
    node.give(0, node.graph().result(node.graph().add(std::move(joining))));
}

inline void gradient(const ops::concat& op, backward_step& node) {
    any_graph& g = node.graph();
    const value_id axis = detail::list_constant(g, {op.axis});
    node_spec sizes{.op = ops::concat{}};
    for (std::size_t i = 0; i < node.input_count(); ++i)
        sizes.inputs.push_back(node.apply(ops::gather{}, node.apply(ops::shape_of{}, node.input(i)), axis));
    const node_id parts = g.add({.op = ops::split{op.axis},
                                 .inputs{node.incoming(), g.result(g.add(std::move(sizes)))},
                                 .results = std::vector<std::string>(node.input_count())});
    for (std::size_t i = 0; i < node.input_count(); ++i) node.give(i, g.result(parts, i));
}

inline void gradient(const ops::reduce_sum& op, backward_step& node) {
    node.give(0, detail::spread_back(detail::terms{node}.dy, op.keep_dims));
}

inline void gradient(const ops::reduce_mean& op, backward_step& node) {
    node.give(0, detail::spread_back(detail::terms{node}.dy, op.keep_dims, true));
}

inline void gradient(const ops::reduce_max& op, backward_step& node) {
    const auto [x, y, dy] = detail::terms{node};
    const value_id peak = detail::spread_back(y, op.keep_dims);
    node.give(0, detail::shared_among_peaks(x, peak, detail::spread_back(dy, op.keep_dims),
                                            ops::reduce_sum{true, op.noop_with_empty_axes}, node.input(1)));
}

}  // namespace xq
