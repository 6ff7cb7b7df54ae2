// Operators that run nested graphs. Their results take their shapes from what the bodies give in each run.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>
#include <vector>

#include "xquant/graph/arena.hpp"
#include "xquant/graph/op_set.hpp"
#include "xquant/ops/common/convert.hpp"
#include "xquant/ops/common/copy.hpp"
#include "xquant/ops/common/shapes.hpp"

namespace xq::detail {

// What holds of a value that is one of the two.
inline dims either_dims(const dims& a, const dims& b) {
    if (!a.ranked() || !b.ranked() || a.rank() != b.rank()) return dims::unranked();
    dims common = a;
    for (std::size_t axis = 0; axis < a.rank(); ++axis) common[axis] = same(a[axis], b[axis]) ? a[axis] : dim{};
    return common;
}

inline bool types_differ(element_type a, element_type b) {
    return a != b && a != element_type::undefined && b != element_type::undefined;
}

inline void copy_bytes(std::span<const std::byte> from, std::byte* to) {
    if (!from.empty()) std::memcpy(to, from.data(), from.size());
}

inline void give_result(evaluation& node, std::size_t index, const tensor& value) {
    node.resize(index, value.type(), value.shape());
    copy_bytes(value.bytes(), node.output(index).writable_bytes().data());
}

inline error read_condition(const tensor& given, bool& holds) {
    if (given.type() != element_type::boolean || given.size() != 1) return refusal("the condition must be one bool");
    holds = given.bytes()[0] != std::byte{};
    return {};
}

}  // namespace xq::detail

namespace xq::ops {

// Input: the condition. The bodies have no inputs.
struct if_else {
    static constexpr auto name = "If";
    static constexpr std::string_view bodies[]{"then_branch", "else_branch"};
    static constexpr op_facts facts{.outputs{1, any_number}, .folds = false, .bodies = bodies};

    static error types(inference& node) {
        for (const inference::body_types& body : node.bodies()) {
            if (!body.inputs.empty() || body.outputs.size() != node.output_count())
                return detail::refusal("a branch must have no inputs and {} outputs", {node.output_count()});
        }
        for (std::size_t i = 0; i < node.output_count(); ++i) {
            const tensor_type& a = *node.bodies()[0].outputs[i];
            const tensor_type& b = *node.bodies()[1].outputs[i];
            if (detail::types_differ(a.element, b.element))
                return detail::refusal("the branches differ in the type of output {}", {i});
            if (differ(a.shape, b.shape)) node.needs_opset(11);
            node.output(i) = {.element = detail::facts_of(a.element).bits != 0 ? a.element : b.element,
                              .shape = detail::either_dims(a.shape, b.shape)};
        }
        return detail::require_type(node, 0, {element_type::boolean}, "bool");
    }
    static error shapes(inference& node) { return detail::require_single_values(node, 0); }

    static error forward(evaluation& node) {
        bool holds = false;
        XQUANT_TRY(detail::read_condition(node.input(0), holds));
        const std::size_t branch = holds ? 0 : 1;
        XQUANT_TRY(node.run_body(branch, {}));
        for (std::size_t i = 0; i < node.output_count(); ++i) detail::give_result(node, i, node.body_output(branch, i));
        return {};
    }
};

// Inputs: the most rounds and the first condition, of which either may be left out, and then the carried values.
// The body takes the round's number, the condition and the carried values. It gives the next condition, the carried
// values, and any others. Results: the last carried values, and those others stacked along a new first axis.
struct loop {
    static constexpr auto name = "Loop";
    static constexpr std::string_view bodies[]{"body"};
    static constexpr op_facts facts{
        .inputs{0, any_number}, .outputs{1, any_number}, .alike = 0, .folds = false, .bodies = bodies};

    static error types(inference& node) {
        const auto& [takes, gives] = node.bodies()[0];
        const std::size_t carried = detail::max(node.input_count(), 2) - 2;
        if (takes.size() != 2 + carried || gives.size() != 1 + node.output_count() || node.output_count() < carried)
            return detail::refusal(
                "with {} carried values and {} results, the body cannot have {} inputs and {} outputs",
                {carried, node.output_count(), takes.size(), gives.size()});
        if (!node.has(0) && !node.has(1)) node.cannot_run("with no count and no condition, it never ends");
        if (carried == 0) node.needs_opset(11);
        for (std::size_t i = 0; i < takes.size(); ++i) {
            constexpr element_type leading[]{element_type::int64, element_type::boolean};
            const element_type type = i < 2 ? leading[i] : node.element(i);
            XQUANT_TRY(detail::require_type(node, i, {type}, name_of(type)));
            if (type == element_type::undefined) return detail::refusal("input {} is missing", {i});
            if (detail::types_differ(type, takes[i]->element) ||
                (i > 0 && detail::types_differ(type, gives[i - 1]->element)))
                return detail::refusal("the body does not keep the type of input {}", {i});
        }
        for (std::size_t i = 0; i < node.output_count(); ++i) {
            const tensor_type& given = *gives[1 + i];
            node.output(i) = i < carried ? carried_type(node, 2 + i, given) : stacked_type(node, given);
        }
        return {};
    }
    static error shapes(inference& node) { return detail::require_single_values(node, 0, 1); }

    static error forward(evaluation& node) {
        const std::size_t carried = detail::max(node.input_count(), 2) - 2;
        const std::int64_t most = node.has(0) ? node.input<std::int64_t>(0)[0] : INT64_MAX;
        bool goes_on = !node.has(1) || detail::element_as<bool>(node.input(1));
        std::int64_t round = 0;
        std::size_t stacked_bytes = 0;
        auto& own = node.state<memory>();
        own.inputs.resize(2 + carried);
        own.results.resize(node.output_count());
        own.inputs[0] = detail::tensor_at(&round, element_type::int64, shape_of_one(node, 0));
        own.inputs[1] = detail::tensor_at(&goes_on, element_type::boolean, shape_of_one(node, 1));
        for (std::size_t i = 2; i < own.inputs.size(); ++i) own.inputs[i] = node.input(i).borrowed();

        for (; round < most && (goes_on || !node.has(1)); ++round) {
            XQUANT_TRY(node.run_body(0, own.inputs));
            for (std::size_t i = 0; i < own.results.size(); ++i) {
                const tensor given = node.body_output(0, 1 + i);
                // A stack takes three times its size as it grows.
                if (i >= carried) node.will_hold(3 * (stacked_bytes += given.bytes().size()));
                if (i < carried) {
                    own.inputs[2 + i] = own.results[i].carry(given, round);
                } else if (!own.results[i].stack(given, round)) {
                    return detail::refusal("output {} of the body changes its shape in round {}", {1 + i, round});
                }
            }
            XQUANT_TRY(detail::read_condition(node.body_output(0, 0), goes_on));
        }
        for (std::size_t i = 0; i < own.results.size(); ++i)
            detail::give_result(
                node, i,
                i < carried ? own.inputs[2 + i] : own.results[i].stacked(*node.body_types(0).outputs[1 + i], round));
        return {};
    }

private:
    class result_memory {
    public:
        // Rounds take turns with two buffers, since one output may be another's input.
        tensor carry(const tensor& value, std::int64_t round) {
            std::byte* room = turns_[round % 2].at_least(value.bytes().size()).get();
            detail::copy_bytes(value.bytes(), room);
            return detail::tensor_at(room, value.type(), value.shape());
        }

        bool stack(const tensor& value, std::int64_t round) {
            if (round == 0) each_ = {.element = value.type(), .shape = value.shape()};
            const std::size_t before = round == 0 ? 0 : stack_.size();
            stack_.resize(before + value.bytes().size());
            detail::copy_bytes(value.bytes(), stack_.data() + before);
            return each_.shape == value.shape();
        }

        // With no round to tell, an extent that is not known is 0.
        [[nodiscard]] tensor stacked(const tensor_type& inferred, std::int64_t rounds) const {
            const tensor_type& each = rounds == 0 ? inferred : each_;
            shape extents{rounds};
            for (const dim extent : each.shape) extents.push_back(extent.known() ? extent.value() : 0);
            return {each.element, extents, {stack_.data(), rounds == 0 ? 0 : stack_.size()}};
        }

    private:
        detail::growing_buffer turns_[2];
        std::vector<std::byte> stack_;
        tensor_type each_;
    };

    struct memory {
        std::vector<tensor> inputs;
        std::vector<result_memory> results;
    };

    static tensor_type carried_type(const inference& node, std::size_t input, const tensor_type& given) {
        return {.element = node.element(input), .shape = detail::either_dims(node.shape(input), given.shape)};
    }

    static tensor_type stacked_type(inference& node, const tensor_type& each) {
        node.runs_on(each.element, type_sets::whole_bytes);
        if (each.shape.rank() == shape::max_rank) node.cannot_run("a result has over 8 axes");
        dims stacked = each.shape.ranked() ? dims{dim{}} : each.shape;
        detail::append_dims(stacked, each.shape);
        return {.element = each.element, .shape = stacked};
    }

    // A body may take its one number as a scalar or as a list.
    static shape shape_of_one(const evaluation& node, std::size_t input) {
        return dims::filled(node.body_types(0).inputs[input]->shape.rank(), 1).shape();
    }
};

using control_ops = op_set<if_else, loop>;

}  // namespace xq::ops
