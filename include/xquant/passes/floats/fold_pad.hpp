// Before: Conv(Pad(x)). After: Conv(x), whose own padding is that much wider.
// Conditions: the Pad adds zeros, by constant amounts that are not negative, and none to the batch or the channels. The
// Conv does not choose its padding from its input's size. The Pad stays for any other reader.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "xquant/graph/pass.hpp"
#include "xquant/ops/conv.hpp"
#include "xquant/ops/pad.hpp"

namespace xq {

struct fold_pad {
    static constexpr auto name = "fold_pad";

    struct found {
        ops::conv conv;
        value_id source;
    };

    template <class = void>
    static std::optional<found> match(const any_graph& g, node_id node) {
        const auto* conv = g.as<ops::conv>(node);
        if (conv == nullptr || !g.is<ops::pad>(g.producer(g.input(node)))) return std::nullopt;
        const std::size_t rank = g.shape(g.input(node, 1)).rank();
        if (conv->window.auto_pad >= padding::same || rank < 3) return std::nullopt;
        found made{*conv, g.input(node)};
        if (std::exchange(made.conv.window.auto_pad, padding::given) != padding::given) made.conv.window.pads.clear();
        made.conv.window.pads.resize(2 * (rank - 2));
        while (widen(g, g.producer(made.source), made.conv.window.pads)) made.source = g.input(g.producer(made.source));
        if (made.source == g.input(node)) return std::nullopt;
        return made;
    }
    template <class = void>
    static void rewrite(rewriter& edit, node_id node, const found& fold) {
        edit.set_op(node, fold.conv);
        edit.set_input(node, 0, fold.source);
    }

    error operator()(auto& g, pass_trace* trace = nullptr) const { return run_pass(*this, g, trace); }

private:
    static bool adds_zeros(const any_graph& g, node_id node) {
        const auto* pad = g.as<ops::pad>(node);
        if (pad == nullptr || pad->mode != ops::pad_mode::constant) return false;
        for (const value_id setting : g.inputs(node).subspan(1)) {
            if (setting && !g.is_constant(setting)) return false;
        }
        return g.values(g.input(node, 2)).is_zero();
    }

    // Adds the node's padding to a window's, if the window can take all of it.
    static bool widen(const any_graph& g, node_id node, std::vector<std::int64_t>& pads) {
        const dims& shape = g.shape(g.input(node));
        if (!adds_zeros(g, node) || 2 * shape.rank() != pads.size() + 4) return false;
        detail::node_operands operands{detail::store_of(g), node};
        const auto amounts = operands.context().integers(1);
        const auto axes = operands.context().integers(3);
        if (!amounts || !axes) return false;
        std::vector<std::int64_t> wider = pads;
        const std::size_t count = amounts->size() / 2;
        for (std::size_t i = 0; i < 2 * count; ++i) {
            const std::int64_t amount = (*amounts)[i].value();
            if (amount == 0) continue;
            const std::size_t axis = axes->size() == 0 ? i % count : shape.axis((*axes)[i % count].value()).value_or(0);
            if (axis < 2 || amount < 0) return false;
            std::int64_t& total = wider[i / count * (shape.rank() - 2) + axis - 2];
            if (amount > INT32_MAX - total) return false;
            total += amount;
        }
        pads = std::move(wider);
        return true;
    }
};

}  // namespace xq
