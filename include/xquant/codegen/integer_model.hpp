// From a model to the graph that firmware runs: lowered as for any run, with a batch of 1, from codes to codes. The Q
// of each input and the DQ of each output become descriptions of those ports.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "xquant/codegen/obstacles.hpp"
#include "xquant/codegen/port.hpp"
#include "xquant/passes/prepare_to_run.hpp"

namespace xq::detail::firmware {

struct integer_model {
    any_graph g;
    std::vector<firmware_port> inputs;
    std::vector<firmware_port> outputs;
};

struct fix_batch {
    static constexpr auto name = "fix_batch";

    static void run(rewriter& edit) {
        const any_graph& g = edit.graph();
        std::vector<dim> batches;
        for (const value_id input : g.inputs()) {
            if (g.shape(input).rank() != 0) batches.push_back(g.shape(input)[0]);
        }
        for (const value_id input : g.inputs()) {
            dims extents = g.shape(input);
            for (std::size_t axis = 0; axis < extents.rank(); ++axis) {
                bool is_batch = axis == 0;
                for (const dim batch : batches) is_batch = is_batch || same(extents[axis], batch);
                if (is_batch && !extents[axis].known()) extents[axis] = 1;
            }
            edit.narrow_input(input, extents);
        }
    }
};

// The first Q or DQ that reads the value, or reads what moves make of it.
inline std::optional<activation> find_downstream_params(const graph_view& g, value_id first) {
    for (std::vector<value_id> left{first}; !left.empty();) {
        const value_id value = left.back();
        left.pop_back();
        for (const use each : g.uses(value)) {
            if (each.input != 0) continue;
            if (const auto found = lowering::activation_of(g, each.node)) return found;
            if (is_move(g, each.node))
                left.insert(left.end(), g.results(each.node).begin(), g.results(each.node).end());
        }
    }
    return std::nullopt;
}

inline std::optional<activation> find_upstream_params(const graph_view& g, value_id value) {
    while (is_move(g, g.producer(value))) value = g.input(g.producer(value));
    return lowering::activation_of(g, g.producer(value));
}

class float_stripper {
public:
    // `plain` is the model before lowering, which tells what the codes that enter or leave it stand for.
    float_stripper(const graph_view& lowered, const graph_view& plain, const pass_trace& trace)
        : g_{&lowered}, plain_{&plain}, trace_{&trace}, values_(store_of(lowered).values.size()) {}

    result<integer_model, error> strip() {
        for (std::size_t i = 0; i < g_->inputs().size(); ++i) {
            XQUANT_TRY(add_input(i));
        }
        for (const node_id node : g_->nodes_of()) {
            XQUANT_TRY(add(node));
            if (!made_.g.mistake().ok()) return made_.g.mistake();
        }
        for (std::size_t i = 0; i < g_->outputs().size(); ++i) {
            XQUANT_TRY(add_output(i));
        }
        if (!made_.g.mistake().ok()) return made_.g.mistake();
        return std::move(made_);
    }

private:
    enum class stage : std::uint8_t { codes, before_q, after_dq };

    struct stand_in {
        value_id codes;  // in the new graph
        stage at = stage::codes;
        activation meaning{};
        tensor scales{};  // of each element, after a DQ that has several
    };

    error add_input(std::size_t index) {
        const value_id input = g_->inputs()[index];
        const std::string place = "input " + in_quotes(g_->name(input));
        const bool is_float = g_->element(input) == element_type::float32;
        const std::optional<integer_type> type = is_float ? integer_type::uint8 : integer_type_for(g_->element(input));
        if (!type || type == integer_type::int32)
            return error{place + " is " + g_->text(g_->type(input)) +
                         ", and firmware takes float32 or codes of 8 or 16 bits"};
        if (const error wrong = check_shape(*g_, input); !wrong.ok()) return wrong.within(place);
        const activation meaning =
            (is_float ? find_downstream_params(*g_, input) : find_downstream_params(*plain_, plain_->inputs()[index]))
                .value_or(activation{*type});
        const tensor_type codes{.element = element_for(meaning.type), .shape = g_->shape(input)};
        values_[input.index] = {made_.g.input(g_->name(input), codes), is_float ? stage::before_q : stage::codes,
                                meaning};
        made_.inputs.push_back(
            {g_->name(input), meaning.type, codes.shape.shape(), meaning.zero_point, {meaning.scale}});
        return {};
    }

    error add_output(std::size_t index) {
        const value_id output = g_->outputs()[index];
        const std::string place = "output " + in_quotes(g_->output_name(index));
        if (const error wrong = check_shape(*g_, output); !wrong.ok()) return wrong.within(place);
        stand_in found = codes_of(output);
        const std::optional<integer_type> type = integer_type_for(made_.g.element(found.codes));
        if (!type || found.at == stage::before_q)
            return error{place + " is not computed from codes; drop it with `xquant optimize --keep`"};
        if (found.at == stage::codes)
            found.meaning = find_upstream_params(*plain_, plain_->outputs()[index]).value_or(activation{});
        firmware_port port{
            g_->output_name(index), *type, g_->shape(output).shape(), found.meaning.zero_point, {found.meaning.scale}};
        if (found.scales.defined()) set_scales(port, elements_of<float>(found.scales));
        made_.outputs.push_back(std::move(port));
        made_.g.output(g_->output_name(index), made_.g.apply(ops::identity{}, found.codes));
        return {};
    }

    error add(node_id node) {
        const stand_in x = codes_of(g_->input(node));
        if (g_->is<ops::quantize_linear>(node) && x.at == stage::before_q) return add_encoder(node, x);
        if (g_->is<ops::dequantize_linear>(node) && x.at == stage::codes && integer_type_for(made_.g.element(x.codes)))
            return add_decoder(node, x);

        const bool moves_floats = x.at != stage::codes && is_move(*g_, node) && lowering::only_moves(*g_, node);
        node_spec spec{.op = g_->op(node), .results{}, .name = g_->name(node)};
        for (std::size_t i = 0; i < g_->inputs(node).size(); ++i) {
            const stand_in each = codes_of(g_->input(node, i));
            if (each.at != stage::codes && (i != 0 || !moves_floats)) return refuse(node, each.at);
            spec.inputs.push_back(each.codes);
        }
        for (const value_id result : g_->results(node)) {
            if (!g_->bodies(node).empty()) return refuse(node, stage::codes);
            if (!moves_floats && !integer_type_for(g_->element(result))) return refuse(node, stage::codes);
            if (const error wrong = check_shape(*g_, result); !wrong.ok()) return wrong.within(g_->text(node));
            spec.results.push_back(g_->name(result));
        }
        if (moves_floats && g_->is<ops::pad>(node)) {
            spec.inputs.resize(max<std::size_t>(spec.inputs.size(), 3));
            spec.inputs[2] = made_.g.constant("", scalar_code(x.meaning.type, x.meaning.zero_point));
        }
        const auto scales =
            x.scales.defined() ? moved(*g_, node, x.scales, {}) : std::vector<tensor>(spec.results.size());
        if (!scales.ok()) return scales.status();
        const node_id copy = made_.g.add(std::move(spec));
        for (std::size_t i = 0; i < g_->results(node).size(); ++i)
            values_[g_->result(node, i).index] = {made_.g.result(copy, i), x.at, x.meaning, scales.value()[i]};
        return {};
    }

    error add_encoder(node_id node, const stand_in& x) {
        const std::optional<activation> meaning = lowering::activation_of(*g_, node);
        if (!meaning || !lowering::same_codes(*meaning, x.meaning)) {
            return error{"an input needs one constant scale for all its readers, and 8 or 16 bits; quantize it so"}
                .within(g_->text(node));
        }
        values_[g_->result(node).index] = {x.codes};
        return {};
    }

    // It is taken for an output's until a node reads its floats.
    error add_decoder(node_id node, const stand_in& x) {
        const tensor& scale = g_->values(g_->input(node, 1));
        const tensor& zero_points = g_->values(g_->input(node, 2));
        const integer_type type = integer_type_for(made_.g.element(x.codes)).value_or(integer_type{});
        bool fits = g_->element(g_->result(node)) == element_type::float32 && scale.type() == element_type::float32 &&
                    (!g_->input(node, 2) || zero_points.defined()) &&
                    (type != integer_type::int32 || zero_points.is_zero());
        for (std::size_t i = 0; fits && i < scale.size(); ++i)
            fits = std::isfinite(real_at(scale, i)) && code_at(zero_points, i) == code_at(zero_points, 0);
        if (!fits) {
            return error{"firmware decodes to float32, with constant, finite scales and one zero point; quantize it so"}
                .within(g_->text(node));
        }
        if (const error wrong = check_shape(*g_, g_->result(node)); !wrong.ok()) return wrong.within(g_->text(node));
        stand_in& made = values_[g_->result(node).index];
        made = {x.codes, stage::after_dq, {type, real_at(scale, 0), code_at(zero_points, 0)}};
        if (scale.size() == 1) return {};
        const tensor ones =
            pack_codes(element_type::int8, g_->shape(g_->result(node)).shape(), [](std::size_t) { return 1; });
        const auto spread = evaluate(g_->op(node), {ones, scale});
        if (spread.ok()) made.scales = spread.value()[0];
        return spread.status().within(g_->text(node));
    }

    stand_in codes_of(value_id value) {
        stand_in& found = values_[value.index];
        if (g_->is_constant(value) && !found.codes) found.codes = made_.g.constant(g_->name(value), g_->values(value));
        return found;
    }

    error refuse(node_id node, stage read) const {
        if (read == stage::before_q) return before_the_codes(*g_, node);
        return read == stage::after_dq ? left_in_float(*g_, node, *plain_, *trace_) : has_no_kernel(*g_, node);
    }

    const graph_view* g_;
    const graph_view* plain_;
    const pass_trace* trace_;
    std::vector<stand_in> values_;
    integer_model made_;
};

// The batch is fixed after lowering, so that the operators are the very ones that `run_model` executes. `g` is left as
// they are.
inline result<integer_model, error> integer_model_of(graph& g) {
    error failed = prepare_to_run(g, preparation::none);
    if (failed.ok()) failed = check_runnable(g);
    if (!failed.ok()) return failed;
    if (g.outputs().empty()) return error{"it has no output"};
    graph plain = g;
    pass_trace trace;
    failed = (freeze_defaults{} | lowering::to_plain_qdq())(plain);
    if (failed.ok()) failed = prepare_to_run(g, preparation::all, {}, &trace);
    if (failed.ok()) failed = (fix_batch{} | fold_constants{} | remove_dead_code{})(g);
    if (failed.ok()) failed = check_quantized(g);
    if (!failed.ok()) return failed;
    return float_stripper{g, plain, trace}.strip();
}

}  // namespace xq::detail::firmware
