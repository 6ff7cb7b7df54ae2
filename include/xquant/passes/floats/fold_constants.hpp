// Before: a value that is known before any run. After: a constant. Four kinds:
//   the results of a node whose inputs are all constants, if its operator `folds`;
//   integers that follow from known shapes;
//   a Reshape's target that follows from open shapes, spelled with 0 and -1 (reshape_target.hpp);
//   an If whose condition is a constant, which becomes the nodes of the branch that it takes.
// Conditions: the results outgrow the inputs by at most `most_growth` bytes, unless the node casts float weights, and
// codes of 8 bits or fewer are not widened, so compressed weights stay compressed. A node that would fail is left to
// fail in the run.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "xquant/graph/pass.hpp"
#include "xquant/graph/session.hpp"
#include "xquant/ops/cast.hpp"
#include "xquant/ops/control.hpp"
#include "xquant/ops/identity.hpp"
#include "xquant/ops/rearrange.hpp"
#include "xquant/passes/floats/reshape_target.hpp"
#include "xquant/passes/patterns/constant_inputs.hpp"

namespace xq {

struct fold_constants {
    static constexpr auto name = "fold_constants";
    std::size_t most_growth = std::size_t{1} << 16U;
    // False keeps a transpose, reshape or cast of a weight that has other readers, so that the weight is stored once.
    bool copies_shared_weights = true;
    // False applies `most_growth` to casts of float weights too, so that a float16 weight does not double.
    bool widens_weights = true;

    template <class = void>
    error run(rewriter& edit) const {
        return detail::repeat(edit.graph(), [&] {
            edit.for_each_node([&](node_id node) {
                if (take_branch(edit, node) || !edit.graph().facts(node).folds) return;
                if (!copies_shared_weights && is_copy_of_shared_weight(edit.graph(), node)) return;
                if (!fold_results(edit, node)) detail::fix_reshape_target(edit, node);
            });
            return edit.graph().mistake();
        });
    }

    error operator()(auto& g, pass_trace* trace = nullptr) const { return run_pass(*this, g, trace); }

private:
    static bool is_float_cast(const any_graph& g, node_id node) {
        return (g.is<ops::cast>(node) || g.is<ops::cast_like>(node)) &&
               type_sets::floats.has(g.element(g.input(node))) && type_sets::floats.has(g.element(g.result(node)));
    }

    static bool is_copy_of_shared_weight(const any_graph& g, node_id node) {
        const tensor& input = g.values(g.input(node));
        const bool is_matrix = std::ranges::count_if(input.shape(), [](std::size_t extent) { return extent > 1; }) > 1;
        return is_matrix && type_sets::floats.has(input.type()) && g.use_count(g.input(node)) > 1 &&
               (g.facts(node).only_reshapes || g.is<ops::transpose>(node) || is_float_cast(g, node));
    }

    // The 16-bit scales of a compressed weight are not a weight: DequantizeLinear, which does not fold, reads them.
    static bool is_weight_cast(const any_graph& g, node_id node) {
        return is_float_cast(g, node) && std::ranges::all_of(g.uses(g.result(node)), [&](use reader) {
                   return reader.input == 0 || g.facts(reader.node).folds;
               });
    }

    template <class = void>
    bool fold_results(rewriter& edit, node_id node) const {
        const any_graph& g = edit.graph();
        const std::vector<tensor> results = known_results(g, node);
        for (std::size_t i = 0; i < results.size(); ++i) {
            if (!results[i].defined() || g.use_count(g.result(node, i)) == 0) continue;
            const value_id made = edit.constant("", results[i]);
            edit.replace(g.result(node, i), made);
            // At once, since the other branch may not be valid for the shapes that are known by now.
            for (const use each : g.uses(made)) take_branch(edit, each.node);
            edit.before(node);
        }
        return !results.empty() && results[0].defined();
    }

    // Those that are not known are not `defined()`.
    template <class = void>
    [[nodiscard]] std::vector<tensor> known_results(const any_graph& g, node_id node) const {
        const tensor& first = g.values(g.input(node));
        const dims& shape = g.shape(g.result(node));
        if (g.facts(node).only_reshapes && g.results(node).size() == 1 && first.defined() && shape.known())
            return {first.reshaped(shape.shape())};
        std::vector<tensor> results;
        bool all = true;
        for (const value_id result : g.results(node))
            all = results.emplace_back(followed(g.type(result))).defined() && all;
        if (all || !g.bodies(node).empty() || !detail::reads_only_constants(g, node)) return results;

        std::vector<tensor_type> types;
        for (const value_id result : g.results(node)) types.push_back(g.type(result));
        if (!is_worth_storing(g, node, types)) return results;
        const auto computed = evaluate(g.op(node), detail::constant_inputs(g, node), results.size());
        if (!computed.ok()) return results;
        for (std::size_t i = 0; i < types.size(); ++i) types[i].shape = computed.value()[i].shape();
        return is_worth_storing(g, node, types) ? computed.value() : results;
    }

    // The integers that inference followed.
    static tensor followed(const tensor_type& type) {
        const bool whole = type.contents.known() && type.shape.known() && type.shape.size() == type.contents.rank();
        if (!whole || !type_sets::indices.has(type.element)) return {};
        tensor made = tensor::allocate(type.element, type.shape.shape());
        for (std::size_t i = 0; i < made.size(); ++i) {
            if (type.element == element_type::int64) {
                made.writable<std::int64_t>()[i] = type.contents[i].value();
            } else {
                made.writable<std::int32_t>()[i] = static_cast<std::int32_t>(type.contents[i].value());
            }
        }
        return made;
    }

    // A result whose shape only its values tell counts as empty.
    [[nodiscard]] bool is_worth_storing(const any_graph& g, node_id node,
                                        const std::vector<tensor_type>& results) const {
        if (widens_weights && is_weight_cast(g, node)) return true;
        std::vector<value_id> inputs{g.inputs(node).begin(), g.inputs(node).end()};
        std::sort(inputs.begin(), inputs.end());
        inputs.erase(std::unique(inputs.begin(), inputs.end()), inputs.end());
        std::size_t room = std::min(most_growth, detail::too_many_bytes / 2);
        for (const value_id input : inputs) room += g.values(input).bytes().size();

        const element_type first = g.element(g.input(node));
        const bool of_codes = first != element_type::boolean && bits_of(first) != 0 && bits_of(first) <= 8;
        for (const tensor_type& result : results) {
            const std::size_t bytes = result.shape.known() ? detail::bytes_of(result.element, result.shape.shape()) : 0;
            if (bytes > room || (of_codes && bits_of(result.element) > 8)) return false;
            room -= bytes;
        }
        return true;
    }

    template <class = void>
    static bool take_branch(rewriter& edit, node_id node) {
        const any_graph& g = edit.graph();
        if (!g.is<ops::if_else>(node)) return false;
        const tensor& condition = g.values(g.input(node));
        if (condition.type() != element_type::boolean || condition.size() != 1) return false;
        const std::vector<value_id> results = edit.inline_body(g.bodies(node)[condition.is_zero() ? 1 : 0]);
        edit.before(node);
        for (std::size_t i = 0; i < results.size(); ++i) {
            const value_id old = g.result(node, i);
            edit.replace(old, g.is_output(old) ? edit.apply(ops::identity{}, results[i]) : results[i]);
        }
        return true;
    }
};

}  // namespace xq
