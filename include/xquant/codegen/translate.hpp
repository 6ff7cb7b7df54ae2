// From an integer graph to its steps. A chain of moves is one copy, or none if it leaves every element in its place.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "xquant/codegen/layers.hpp"
#include "xquant/codegen/moves.hpp"

namespace xq::detail::firmware {

inline std::string literal(const copy_box& box) {
    std::vector<std::string> loops;
    for (const auto& [count, from_step, to_step] : box.loops) {
        if (count != 1) loops.push_back("{" + join_numbers(std::array{count, from_step, to_step}, ", ") + "}");
    }
    return "{" + std::to_string(box.from) + ", " + std::to_string(box.to) + ", {" + join(loops, ", ") + "}}";
}

class translator {
public:
    explicit translator(const graph_view& g) : g_{&g}, made_{g} {}

    result<program, error> translate() {
        for (const node_id node : g_->nodes_of()) {
            XQUANT_TRY(is_move(*g_, node) ? add_move(node) : add_layer({made_, *g_, node}));
        }
        for (const value_id output : g_->outputs()) {
            XQUANT_TRY(add_output(output));
        }
        return std::move(made_);
    }

private:
    // A value that is not made, as only moves read it.
    struct pending {
        value_id source;
        tensor places;  // in the source, or filled_place
        std::optional<std::int32_t> filler{};
    };

    [[nodiscard]] pending as_it_lies(value_id value) const { return {value, own_places(made_.shape_of(value))}; }

    error add_move(node_id node) {
        const value_id input = g_->input(node);
        const auto found = pending_.find(input);
        if (found == pending_.end() && g_->facts(node).only_reshapes) {
            made_.alias(g_->result(node), input);
            return {};
        }
        pending from = found == pending_.end() ? as_it_lies(input) : found->second;
        if (g_->use_count(input) == 1) pending_.erase(input);
        if (fills(node)) from.filler = filler_of(node);
        const auto places = moved(*g_, node, from.places, tensor::scalar(filled_place));
        if (!places.ok()) return places.status();
        for (std::size_t i = 0; i < places.value().size(); ++i) {
            const value_id value = g_->result(node, i);
            const pending next{from.source, places.value()[i], from.filler};
            if (can_wait(value, next.filler)) {
                pending_[value] = next;
            } else if (next.places.size() == made_.shape_of(next.source).size() &&
                       next.places == own_places(next.places.shape())) {
                made_.alias(value, next.source);
            } else {
                XQUANT_TRY(add_copy(value, next));
            }
        }
        return {};
    }

    [[nodiscard]] bool fills(node_id node) const {
        return g_->is<ops::pad>(node) && g_->as<ops::pad>(node)->mode == ops::pad_mode::constant;
    }
    [[nodiscard]] std::int32_t filler_of(node_id pad) const {
        const tensor& given = g_->values(g_->input(pad, 2));
        return given.bytes().empty() ? 0 : code_at(given, 0);
    }

    [[nodiscard]] bool can_wait(value_id value, std::optional<std::int32_t> filler) const {
        for (const use each : g_->uses(value)) {
            if (!is_move(*g_, each.node) || (filler && fills(each.node) && filler_of(each.node) != filler))
                return false;
        }
        return !g_->is_output(value);
    }

    error add_copy(value_id value, const pending& from) {
        constexpr std::size_t max_boxes = 4096;  // well within compilers' limits on constant expressions
        const node_id node = g_->producer(value);
        const std::vector<copy_box> boxes = box_finder::cover(elements_of<std::int32_t>(from.places));
        if (boxes.size() > max_boxes)
            return error{"its indices are too irregular for firmware; reorder the data outside the model"}.within(
                g_->text(node));
        list_text list;
        for (const copy_box& box : boxes) list.add(literal(box));
        const integer_type type = made_.type_of(value);
        const shape source = made_.shape_of(from.source);
        const std::string listed =
            boxes.empty() ? "{}" : made_.array("boxes", "xq::copy_box", list.text(), std::span{boxes}.size_bytes());
        step next{"copy",
                  "plan_copy",
                  {literal(type), literal(source), literal(from.places.shape()), listed},
                  {from.source},
                  value};
        if (from.filler) next.arguments.push_back(std::to_string(*from.filler));
        return made_.add(node, plan_copy(type, source, from.places.shape(), boxes, from.filler).status(),
                         std::move(next));
    }

    // Each output has memory of its own, so one that is an input, a constant or another output is a copy.
    error add_output(value_id output) {
        const value_id holder = made_.holder(output);
        std::vector<value_id>& all = made_.outputs;
        const bool is_free = g_->producer(holder) && std::find(all.begin(), all.end(), holder) == all.end();
        all.push_back(is_free ? holder : output);
        return is_free ? error{} : add_copy(output, as_it_lies(output));
    }

    const graph_view* g_;
    program made_;
    std::map<value_id, pending> pending_;
};

}  // namespace xq::detail::firmware
