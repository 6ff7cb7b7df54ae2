// Our own operators on tables of embeddings: the lookup, the pooling of its rows, and the two fused.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "xquant/ops/common/bags.hpp"

namespace xq::detail {

// The ids of input 1 as rows of input 0, and padding as -1.
inline error normalize_ids(const evaluation& node, std::optional<std::int64_t> padding, std::span<std::int64_t> rows) {
    const std::size_t count = node.input(0).shape()[0];
    convert_elements(node.input(1), tensor_at(rows.data(), element_type::int64, {rows.size()}));
    for (std::int64_t& id : rows) {
        if (id == padding) {
            id = -1;
        } else if (static_cast<std::size_t>(id) >= count) {
            return refusal("the id {} is outside a table of {} rows", {id, count});
        }
    }
    return {};
}

template <class = void>
value_id is_padding(any_graph& g, value_id ids, std::int64_t padding) {
    const value_id wide = g.element(ids) == element_type::int64 ? ids : g.apply(ops::cast{element_type::int64}, ids);
    return g.apply(ops::equal{}, wide, g.constant("", tensor::scalar(padding)));
}

}  // namespace xq::detail

namespace xq::ops {

// Inputs: a matrix, and ids of any shape. The padding index gives zeros, and need not be a row.
struct embedding {
    static constexpr auto name = "Embedding";
    static constexpr op_facts facts{.domain = own_domain, .inputs{2}, .alike = 1, .runs_on = detail::convertible_types};
    std::optional<std::int64_t> padding_index{};

    void attributes(attribute_visitor& visit) { visit("padding_index", padding_index); }
    static error types(inference& node) { return detail::require_integers(node, 1); }
    static error shapes(inference& node) {
        if (node.shape(0).rank() != 2)
            return detail::refusal("the table has {} axes, and must have 2", {node.shape(0).rank()});
        return detail::give_shape(node, detail::gathered_dims(node.shape(0), 0, node.shape(1)));
    }
    error forward(evaluation& node) const {
        const std::span<std::int64_t> rows = node.scratch<std::int64_t>(node.input(1).size());
        XQUANT_TRY(detail::normalize_ids(node, padding_index, rows));
        detail::take_along(node, node.input(0), 0, rows, node.output());
        return {};
    }
    template <class = void>
    std::vector<value_id> expand(any_graph& g, std::span<const value_id> inputs) const {
        if (!padding_index) return {g.apply(gather{}, inputs[0], inputs[1])};
        const value_id pads = detail::is_padding(g, inputs[1], *padding_index);
        const value_id ids = g.apply(where{}, pads, detail::scalar_constant(g, g.element(inputs[1]), 0), inputs[1]);
        const value_id rows = g.apply(gather{}, inputs[0], ids);
        const value_id zero = detail::scalar_constant(g, g.element(rows), 0);
        return {g.apply(where{}, g.apply(unsqueeze{}, pads, detail::list_constant(g, {-1})), zero, rows)};
    }
};

// Inputs: a matrix, the bags of its rows, and optionally a truth for each row that says whether it counts.
struct sequence_pool {
    static constexpr auto name = "SequencePool";
    static constexpr op_facts facts{.domain = own_domain, .inputs{2, 3}, .alike = 1, .runs_on = type_sets::floats};
    pool_mode mode = pool_mode::sum;
    bags_by bags = bags_by::offsets;

    void attributes(attribute_visitor& visit) { detail::visit_pooling(visit, mode, bags); }
    static error types(inference& node) {
        XQUANT_TRY(detail::require_integers(node, 1, 1));
        return detail::require_type(node, 2, detail::truth_type, "bool");
    }
    error shapes(inference& node) const {
        XQUANT_TRY(detail::infer_pooling(node, 1, bags));
        if (!node.has(2) || !differ(node.shape(2)[0], node.shape(0)[0])) return {};
        return detail::refusal("there are {} truths for {} rows", {node.shape(2)[0], node.shape(0)[0]});
    }
    error forward(evaluation& node) const {
        const detail::bag_pooler pooler{node, node.input(0).shape()[0]};
        for (std::size_t row = 0; row < pooler.rows().size(); ++row) {
            const bool counts = !node.has(2) || node.input(2).bytes()[row] != std::byte{};
            pooler.rows()[row] = counts ? static_cast<std::int64_t>(row) : -1;
        }
        return pooler.run(node.input(1), bags, mode);
    }
    template <class = void>
    std::vector<value_id> expand(any_graph& g, std::span<const value_id> inputs) const {
        return {detail::bag_speller<>{g}.pool(inputs[0], inputs[1], inputs.size() > 2 ? inputs[2] : value_id{}, bags,
                                              mode)};
    }
};

// Inputs: a matrix, a list of ids, and the bags of the ids. Padding is left out of a bag and of its count.
struct embedding_bag {
    static constexpr auto name = "EmbeddingBag";
    static constexpr op_facts facts{.domain = own_domain, .inputs{3}, .alike = 1, .runs_on = type_sets::floats};
    pool_mode mode = pool_mode::sum;
    bags_by bags = bags_by::offsets;
    std::optional<std::int64_t> padding_index{};

    void attributes(attribute_visitor& visit) {
        detail::visit_pooling(visit, mode, bags);
        visit("padding_index", padding_index);
    }
    static error types(inference& node) { return detail::require_integers(node, 1); }
    error shapes(inference& node) const { return detail::infer_pooling(node, 2, bags); }
    error forward(evaluation& node) const {
        const detail::bag_pooler pooler{node, node.input(1).size()};
        XQUANT_TRY(detail::normalize_ids(node, padding_index, pooler.rows()));
        return pooler.run(node.input(2), bags, mode);
    }

    // The same as an `embedding` and a `sequence_pool`, between which a table's codes can be decoded.
    template <class = void>
    value_id split(any_graph& g, std::span<const value_id> inputs) const {
        const value_id rows = g.apply(embedding{padding_index}, inputs[0], inputs[1]);
        return g.apply(sequence_pool{mode, bags}, rows, inputs[2], counted(g, inputs[1]));
    }
    template <class = void>
    std::vector<value_id> expand(any_graph& g, std::span<const value_id> inputs) const {
        const value_id rows = embedding{padding_index}.expand(g, inputs)[0];
        return {detail::bag_speller<>{g}.pool(rows, inputs[2], counted(g, inputs[1]), bags, mode)};
    }

private:
    // A sum need not know: its padding is zeros.
    template <class = void>
    value_id counted(any_graph& g, value_id ids) const {
        if (!padding_index || mode == pool_mode::sum) return {};
        return g.apply(logical_not{}, detail::is_padding(g, ids, *padding_index));
    }
};

using embedding_ops = op_set<embedding, sequence_pool, embedding_bag>;

}  // namespace xq::ops
