// Operators that bring a gradient into the shape of another tensor, their last input, whose values they do not read.
#pragma once

#include <cstddef>
#include <cstdint>
#include <numeric>
#include <vector>

#include "xquant/codec/walk/broadcast.hpp"
#include "xquant/graph/any_graph.hpp"
#include "xquant/ops/floats/work.hpp"
#include "xquant/ops/reduce.hpp"

namespace xq::detail {

// Of an operator that only gradients add.
constexpr op_facts backward_facts(arity inputs, arity outputs = {}) {
    return {.domain = own_domain, .inputs = inputs, .outputs = outputs, .alike = 1, .runs_on = floating::float32_only};
}

inline error require_gradient_shape(const dims& gradient, const dims& wanted) {
    return differ(gradient, wanted) ? error{"a gradient's shape is not its tensor's"} : error{};
}

inline void clear(view<float> y) { floating::best<floating::fill_loop>()(0, y.data(), y.size()); }

// Undoes a broadcast.
struct sum_like {
    static constexpr auto name = "SumLike";
    static constexpr op_facts facts = backward_facts({2});

    static error shapes(inference& node) {
        node.output().shape = node.shape(1);
        return broadcasts_to(node.shape(1), node.shape(0)) ? error{} : error{"the shapes do not broadcast"};
    }
    static error forward(evaluation& node) {
        dims kept = dims::filled(node.input(0).shape().rank() - node.output().shape().rank(), 1);
        append_dims(kept, node.output().shape());
        return reduce_into(node, reduction_rules::sum, node.input(0), kept.shape(), node.output());
    }
};

// A broadcast, which undoes a sum or a mean.
struct spread_like {
    static constexpr auto name = "SpreadLike";
    static constexpr op_facts facts = backward_facts({2});
    dims lost_axes{};  // those that the reduction did not keep
    bool averages = false;

    error shapes(inference& node) const {
        node.output().shape = node.shape(1);
        XQUANT_TRY(require_axes(node, node.shape(1).rank(), lost_axes));
        if (lost_axes.rank() != 0)
            return require_gradient_shape(node.shape(0), reduced_dims(node.shape(1), lost_axes, false, true));
        return broadcasts_to(node.shape(0), node.shape(1)) ? error{} : error{"the shapes do not broadcast"};
    }
    error forward(evaluation& node) const {
        const tensor& y = node.output();
        tensor x = node.input(0).borrowed();
        if (lost_axes.rank() != 0) x = x.reshaped(reduced_dims(y.shape(), lost_axes, true, true).shape());
        if (averages) {
            const std::size_t copies = y.size() / x.size();
            const auto count = static_cast<float>(copies);
            const tensor shares = scratch_tensor(node, x.type(), x.shape());
            combine(floating::arithmetic::divide, x.values<float>().data(), 1, &count, 0,
                    shares.writable<float>().data(), x.size());
            x = shares;
        }
        copy_broadcast(node, x, y);
        return {};
    }
};

struct reshape_like {
    static constexpr auto name = "ReshapeLike";
    static constexpr op_facts facts{.domain = own_domain, .inputs{2}, .alike = 1, .only_reshapes = true};

    static error shapes(inference& node) {
        node.output().shape = node.shape(1);
        return differ(node.shape(0).size(), node.shape(1).size()) ? error{errc::shape_mismatch} : error{};
    }
};

// Numbers the elements from 1. An operator that moves these in place of its input tells where each value came from.
struct places_like {
    static constexpr auto name = "PlacesLike";
    static constexpr op_facts facts = backward_facts({1});

    static error types(inference& node) {
        node.output().element = element_type::int32;
        return {};
    }
    static error forward(evaluation& node) {
        const auto places = node.output<std::int32_t>();
        if (places.size() >= INT32_MAX) return error{"the tensor has too many elements for its gradient"};
        std::iota(places.begin(), places.end(), 1);
        return {};
    }
};

// Adds each value of input 0 at the place that input 1 gives. Place 0 is nowhere.
struct scatter_like {
    static constexpr auto name = "ScatterLike";
    static constexpr op_facts facts = backward_facts({3});

    static error shapes(inference& node) {
        node.output().shape = node.shape(2);
        return require_gradient_shape(node.shape(0), node.shape(1));
    }
    static error forward(evaluation& node) {
        const auto values = node.input<float>(0);
        const auto places = node.input<std::int32_t>(1);
        const auto sums = node.output<float>();
        clear(sums);
        for (std::size_t i = 0; i < values.size(); ++i) {
            const std::size_t place = static_cast<std::size_t>(places[i]) - 1;
            if (place < sums.size()) sums[place] += values[i];
        }
        return {};
    }
};

inline value_id filled_like(any_graph& g, float value, value_id like) {
    return g.apply(spread_like{}, g.constant("", tensor::scalar(value)), like);
}

inline value_id summed_like(any_graph& g, value_id gradient, value_id like) {
    return same(g.shape(gradient), g.shape(like)) ? gradient : g.apply(sum_like{}, gradient, like);
}

}  // namespace xq::detail
