// Before: Q(f(DQ(x))), where f is any net of elementwise operators on x and scalar constants, or nothing. After: x
// itself if every code comes back as it was; else a rescale if f only clamps; else a table, which those very nodes
// fill.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <utility>
#include <vector>

#include "xquant/ops/integer/elementwise.hpp"
#include "xquant/passes/lowering/context.hpp"

namespace xq::detail::lowering {

// A copy of the nodes between one tensor of codes and a Q.
class code_function {
public:
    code_function(const context& at, node_id encoder) : at_{&at} {
        const value_id result = copy_node(encoder);
        if (!result || !input_ || highest_rank_ > at.g.shape(input_->codes).rank()) input_.reset();
        if (input_) copy_.output("codes", result);
    }

    // Nothing if the Q's result is no function of one tensor's codes.
    [[nodiscard]] const std::optional<coded>& input() const { return input_; }
    [[nodiscard]] bool only_clamps() const { return only_clamps_; }

    // Of each code, from the lowest up.
    [[nodiscard]] tensor results(const tensor& codes) const {
        const auto all = evaluate(copy_, {codes});
        return all.ok() ? all.value()[0] : tensor{};
    }

private:
    static constexpr std::size_t max_values = 256;

    // NOLINTBEGIN(misc-no-recursion): at most `max_values` deep
    value_id copy_value(value_id value) {
        for (const auto& [old, copied] : copies_) {
            if (old == value) return copied;
        }
        const value_id made = ++visited_ <= max_values ? copy_new(value) : value_id{};
        copies_.emplace_back(value, made);
        return made;
    }

    value_id copy_new(value_id value) {
        const any_graph& g = at_->g;
        const node_id node = g.producer(value);
        if (g.is_constant(value)) {
            highest_rank_ = max(highest_rank_, g.shape(value).rank());
            return g.values(value).size() == 1 ? copy_.constant("", g.values(value).reshaped({})) : value_id{};
        }
        if (g.is<ops::dequantize_linear>(node) && g.is_constant(g.input(node))) return copy_node(node);
        if (const std::optional<coded> source = source_of(g, value)) {
            if (!input_) codes_ = copy_.input("x", {.element = g.element(source->codes), .shape{dim{}}});
            if (input_ && input_->codes != source->codes) return {};
            input_ = source;
            return decode(copy_, {codes_, source->meaning});
        }
        const op_facts& facts = g.facts(node);
        if (!node || !facts.elementwise || !facts.folds || g.results(node).size() != 1 || !at_->refusal(node).ok())
            return {};
        only_clamps_ = only_clamps_ && clamp_of(g, node).has_value();
        return copy_node(node);
    }

    value_id copy_node(node_id node) {
        const any_graph& g = at_->g;
        const bool codes = g.is<ops::quantize_linear>(node) || g.is<ops::dequantize_linear>(node);
        node_spec spec{.op = g.op(node)};
        for (const value_id input : g.inputs(node)) {
            const std::size_t rank = highest_rank_;
            if (input && !spec.inputs.emplace_back(copy_value(input))) return {};
            if (!input) spec.inputs.emplace_back();
            if (codes && spec.inputs.size() > 1) highest_rank_ = rank;  // A scale does not broadcast.
        }
        return copy_.result(copy_.add(std::move(spec)));
    }
    // NOLINTEND(misc-no-recursion)

    const context* at_;
    any_graph copy_;
    std::vector<std::pair<value_id, value_id>> copies_;
    std::optional<coded> input_;
    value_id codes_;  // in the copy
    std::size_t visited_ = 0;
    std::size_t highest_rank_ = 0;  // of the constants
    bool only_clamps_ = true;
};

// For 16 bits, 513 entries with lines between them will do if no code is then off by more than one.
template <class = void>
tensor shortest_table(const ops::integer_table& op, const tensor& codes, const tensor& full) {
    constexpr std::size_t gap = 128;
    if (full.size() <= 256) return full;
    const integer::codes ends = integer::input_codes({op.output.type});
    tensor sparse = pack_codes(full.type(), {full.size() / gap + 1}, [&](std::size_t entry) {
        if (entry * gap < full.size()) return code_at(full, entry * gap);
        return clamp(2 * code_at(full, full.size() - 1) - code_at(full, full.size() - 2), ends.low, ends.high);
    });
    const auto lines = evaluate(op, {codes, sparse});
    for (std::size_t i = 0; i < full.size(); ++i) {
        if (!lines.ok() || std::abs(code_at(lines.value()[0], i) - code_at(full, i)) > 1) return full;
    }
    return sparse;
}

template <class = void>
void lower_function(const context& at, node_id encoder) {
    any_graph& g = at.g;
    const std::optional<activation> output = activation_of(g, encoder);
    if (!output) return;
    const value_id result = g.result(encoder);
    if (const auto direct = source_of(g, g.input(encoder)); direct && same_codes(direct->meaning, *output))
        return pass_on(at.edit, result, direct->codes);

    const code_function function{at, encoder};
    const std::optional<coded>& input = function.input();
    if (!input) return;
    const coded x = *input;
    const std::int32_t lowest = integer::lowest_of(x.meaning.type);
    const tensor codes = pack_codes(g.element(x.codes), {integer::highest_of(x.meaning.type) - lowest + 1},
                                    [&](std::size_t i) { return lowest + static_cast<std::int32_t>(i); });
    const tensor table = function.results(codes);
    if (!table.defined()) return;
    if (table == codes) return pass_on(at.edit, result, x.codes);

    if (const node_id last = g.producer(g.input(encoder)); !g.is<ops::dequantize_linear>(last)) at.edit.name_like(last);
    ops::integer_rescale rescale{x.meaning, *output, at.rounding};
    rescale.output.min = code_at(table, 0);
    rescale.output.max = code_at(table, table.size() - 1);
    if (function.only_clamps()) {
        // A rescale breaks ties its own way, which only a long table is worth.
        const auto rescaled = evaluate(rescale, {codes});
        if (rescaled.ok() && (table.size() > 256 || rescaled.value()[0] == table))
            return at.edit.replace(result, g.apply(rescale, x.codes));
    }
    const ops::integer_table op{x.meaning, *output};
    const value_id entries = g.constant(g.name(result) + ".table", shortest_table(op, codes, table));
    at.edit.replace(result, g.apply(op, x.codes, entries));
}

}  // namespace xq::detail::lowering
