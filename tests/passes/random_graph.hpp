// Seeded graphs that are rich in what passes match, and in what must stop them: shared constants, several readers,
// inner values as outputs, defaults, bodies and an open batch.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "passes/sketch.hpp"
#include "xquant/ops/cast.hpp"
#include "xquant/ops/depthwise_conv.hpp"
#include "xquant/ops/dropout.hpp"
#include "xquant/ops/pad.hpp"
#include "xquant/ops/rearrange.hpp"

namespace harness {

// NOLINTBEGIN(misc-no-recursion): bodies nest
class random_sketch : public sketch {
public:
    random_sketch(std::uint64_t seed, std::size_t min_nodes)
        : sketch{seed},
          flag_{input<bool>("flag", {})},
          shared_filter_{filter()},
          shared_channels_{weight({side}, 1)},
          default_filter_{with_default("filter", random({side, side, 1, 1}))},
          default_channels_{with_default("channels", random({side}, 1))} {
        const xq::dim batch = one_in(3) ? 2 : symbol("n");
        value_id x = input<float>("x", {batch, side, side, side});
        // Only an input is rounded: later, the last bits that a fold changes could flip a code.
        if (one_in(4)) x = rounded(x);
        while (xq::detail::store_of(*this).edits.added < min_nodes) {
            recent_.push_back(x);
            x = step(x, 0);
            if (one_in(10) && !is_output(x)) give({x});
        }
        give({apply(ops::identity{}, x)});
    }

private:
    bool one_in(std::size_t count) { return rng.below(count) == 0; }

    value_id some(value_id shared, value_id with_default, const xq::shape& extents, float centre) {
        if (one_in(3)) return one_in(3) ? with_default : shared;
        const value_id own = weight(extents, centre);
        return one_in(6) ? times(own, scalar(0.5F)) : own;
    }
    value_id some_filter() { return some(shared_filter_, default_filter_, {side, side, 1, 1}, 0); }
    value_id some_channels() { return some(shared_channels_, default_channels_, {side}, 1); }
    value_id some_bias() { return one_in(2) ? some_channels() : value_id{}; }
    value_id earlier() { return recent_[recent_.size() - 1 - rng.below(std::min<std::size_t>(recent_.size(), 3))]; }

    // An image in, an image out.
    value_id step(value_id x, int depth) {
        const auto inner = [&](value_id from) { return step(from, depth + 1); };
        switch (rng.below(depth < 2 ? 12 : 10)) {
            case 0:
                return no_change(x);
            case 1:
                return through_matrix(x);
            case 2:
                return plus(finish(layer(x)), x);
            case 3: {
                const value_id first = apply(ops::tanh{}, x);
                return plus(first, apply(ops::tanh{}, x));
            }
            case 4:
                relu(layer(x));  // dead
                return finish(x);
            case 10: {
                const value_id condition = one_in(2) ? flag_ : scalar(one_in(2));
                return branch(condition, [&] { return inner(x); }, [&] { return finish(x); });
            }
            case 11:
                return apply(ops::tanh{}, twice(x, inner));
            default:
                return finish(layer(x));
        }
    }

    value_id layer(value_id x) {
        if (one_in(6)) x = times(x, scalar(0.5F));
        const value_id bias = some_bias();
        switch (rng.below(7)) {
            case 0:
                return apply(ops::conv_transpose{.group = 2}, x, weight({side, side / 2, 1, 1}), bias);
            case 1:
                return apply(ops::depthwise_conv{{.group = side}}, x, weight({side, 1, 1, 1}, 1), bias);
            case 2: {
                const value_id amounts = list({0, 0, 1, 0, 0, 0, 0, 1});
                const value_id padded = apply(ops::pad{}, x, amounts, one_in(3) ? scalar(1.0F) : value_id{});
                return apply(ops::conv{}, padded, weight({side, side, 2, 2}), bias);
            }
            default:
                return apply(ops::conv{}, x, some_filter(), bias);
        }
    }

    // Scales, shifts and sums, then an activation.
    value_id finish(value_id x) {
        for (std::size_t count = rng.below(4); count > 0; --count) {
            if (one_in(8) && shape(x).rank() == 4 && block(producer(x)) == xq::detail::root_block) recent_.push_back(x);
            x = one_in(5) && shape(x).rank() == 4 ? plus(x, earlier()) : affine(x);
        }
        switch (rng.below(7)) {
            case 0:
                return relu(x);
            case 1: {
                const value_id low = scalar(0.0F);
                return apply(ops::clip{}, x, low, scalar(1.5F));
            }
            case 2:
                return times(x, apply(ops::sigmoid{}, x));
            case 3:
                return apply(ops::hard_swish{}, x);
            case 4:
                return apply(ops::tanh{}, x);
            default:
                return x;
        }
    }

    value_id affine(value_id x) {
        if (one_in(3)) return batch_norm(x, some_channels());
        // Along an image's last axis, a constant is not one for each channel.
        const bool last_axis = shape(x).rank() != 4 || one_in(4);
        value_id by = scalar(1.25F);
        if (!one_in(4)) by = last_axis ? some_channels() : weight({side, 1, 1}, 1);
        const std::vector<xq::operation> kinds{ops::add{}, ops::add{}, ops::sub{}, ops::mul{}, ops::div{}};
        const xq::operation& kind = kinds[rng.below(is_constant(by) ? 5 : 4)];
        return one_in(3) && kind.name() != "Div" ? apply(kind, by, x) : apply(kind, x, by);
    }

    value_id no_change(value_id x) {
        const std::vector<xq::operation> kinds{ops::identity{}, ops::dropout{}, ops::cast{xq::element_type::float32},
                                               ops::transpose{{0, 1, 2, 3}}, ops::transpose{{0, 1, 3, 2}}};
        return apply(kinds[rng.below(kinds.size())], x);
    }

    value_id through_matrix(value_id x) {
        const value_id batch = extent(x, 0);
        const value_id rows = reshape(x, {batch, list({-1})});
        const std::size_t all = side * side * side;
        value_id y = one_in(2) ? times(rows, scalar(0.25F)) : rows;
        if (one_in(2)) {
            y = apply(ops::matmul{}, y, weight({all, side}));
        } else {
            const value_id w = weight({side, all});
            y = apply(ops::gemm{.alpha = 0.5F, .beta = 2, .trans_b = true}, y, w, some_bias());
        }
        return plus(x, reshape(finish(y), {batch, list({side, 1, 1})}));
    }

    value_id flag_;
    value_id shared_filter_;
    value_id shared_channels_;
    value_id default_filter_;
    value_id default_channels_;
    std::vector<value_id> recent_;  // of the graph's own block
};
// NOLINTEND(misc-no-recursion)

inline xq::any_graph random_graph(std::uint64_t seed, std::size_t min_nodes = 20) {
    return random_sketch{seed, min_nodes};  // NOLINT(cppcoreguidelines-slicing): only the graph is wanted
}

}  // namespace harness
