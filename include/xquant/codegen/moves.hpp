// Operators that only move codes. Run on the elements' own places, any chain of them tells where each result comes
// from, and that list is then folded into the loops of one copy. So none needs code of its own here.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include "xquant/graph/session.hpp"
#include "xquant/kernels/copy.hpp"
#include "xquant/passes/lowering/propagation.hpp"

namespace xq::detail::firmware {

// Whether the node moves its first input's elements in a way that is known before any run. A Pad also adds its own.
inline bool is_move(const graph_view& g, node_id node) {
    for (std::size_t i = 1; i < g.inputs(node).size(); ++i) {
        if (g.input(node, i) && !g.is_constant(g.input(node, i))) return false;
    }
    return node && (g.is<ops::pad>(node) || lowering::only_moves(g, node)) && !lowering::pool_form_of(g, node);
}

// The results of a move on other values. A Pad adds `filler`, or zeros.
inline result<std::vector<tensor>, error> moved(const graph_view& g, node_id node, const tensor& values,
                                                const tensor& filler) {
    std::vector<tensor> inputs{values};
    for (const value_id input : g.inputs(node).subspan(1)) inputs.push_back(g.values(input));
    if (g.is<ops::pad>(node)) {
        inputs.resize(max<std::size_t>(inputs.size(), 3));
        inputs[2] = filler;
    }
    auto results = evaluate(g.op(node), inputs, g.results(node).size());
    if (!results.ok()) return results.status().within(g.text(node));
    return results;
}

inline tensor scalar_code(integer_type type, std::int32_t code) {
    return tensor_at(&code, element_for(type)).owned();  // little-endian
}

inline constexpr std::int32_t filled_place = -1;

inline tensor own_places(const shape& extents) {
    tensor made = tensor::allocate(element_type::int32, extents);
    std::int32_t* const places = made.writable<std::int32_t>().data();
    std::iota(places, places + made.size(), 0);
    return made;
}

class box_finder {
public:
    // The boxes that take places[i] to i.
    static std::vector<copy_box> cover(std::span<const std::int32_t> places) {
        std::vector<point> points;
        for (std::size_t i = 0; i < places.size(); ++i) {
            if (places[i] != filled_place) points.push_back({places[i], static_cast<std::int32_t>(i)});
        }
        box_finder finder;
        finder.cover(points, {}, 0);
        return std::move(finder.boxes_);
    }

private:
    using point = std::array<std::int32_t, 2>;  // from, to

    static point step_after(const std::vector<point>& points, std::size_t i) {
        return {points[i + 1][0] - points[i][0], points[i + 1][1] - points[i][1]};
    }

    // Cuts the points into evenly spaced runs, all of one length if that can be. Runs that are alike share a loop, and
    // their starts are the points of the next.
    // NOLINTNEXTLINE(misc-no-recursion): as deep as a box has loops
    void cover(const std::vector<point>& points, const copy_box& inner, std::size_t loops) {
        if (points.size() <= 1 || loops == copy_box::most_loops) {
            for (const point& each : points) add(inner, each);
            return;
        }
        std::size_t even = points.size();
        for (std::size_t i = 1; i + 1 < points.size(); ++i) {
            if (step_after(points, i) != step_after(points, 0)) even = std::gcd(even, i + 1);
        }
        std::map<std::array<std::int32_t, 3>, std::vector<point>> starts;
        for (std::size_t i = 0, length = 0; i < points.size(); i += length) {
            if (i + 1 == points.size()) {
                add(inner, points[i]);
                break;
            }
            const point step = step_after(points, i);
            length = max<std::size_t>(even, 2);
            while (even == 1 && i + length < points.size() && step_after(points, i + length - 1) == step) ++length;
            starts[{static_cast<std::int32_t>(length), step[0], step[1]}].push_back(points[i]);
        }
        for (const auto& [loop, alike] : starts) {
            copy_box outer = inner;
            outer.loops[loops] = {loop[0], loop[1], loop[2]};
            cover(alike, outer, loops + 1);
        }
    }

    // The longest loop goes innermost, unless a block of memory is there.
    void add(copy_box box, const point& start) {
        copy_box::loop& first = box.loops[0];
        if (first.from_step != 1 || first.to_step != 1 || first.count < 8) {
            for (copy_box::loop& other : box.loops) {
                if (other.count > first.count) std::swap(other, first);
            }
        }
        box.from = start[0];
        box.to = start[1];
        boxes_.push_back(box);
    }

    std::vector<copy_box> boxes_;
};

}  // namespace xq::detail::firmware
