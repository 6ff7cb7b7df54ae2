// Before: BatchNormalization, Relu, Pow, Expand, Unsqueeze or ReduceMean. After: the same in elementwise arithmetic,
// Max, ReduceSum and Reshape, whose gradients are made of those too. For a back end that has only primitives.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <vector>

#include "xquant/graph/pass.hpp"
#include "xquant/ops/activations.hpp"
#include "xquant/ops/cast.hpp"
#include "xquant/ops/gather.hpp"
#include "xquant/ops/generate.hpp"
#include "xquant/ops/normalization.hpp"
#include "xquant/ops/rearrange.hpp"
#include "xquant/ops/reshape.hpp"
#include "xquant/ops/slice.hpp"

namespace xq {
namespace detail {

class decomposer {
public:
    decomposer(any_graph& g, std::vector<value_id> inputs) : g_{&g}, in_{std::move(inputs)} { in_.resize(5); }

    // Nothing for a primitive, or where a rank, an axis or an exponent is not known. It adds nothing then.
    std::vector<value_id> of(const operation& op) {
        if (g_->element(in_[0]) != element_type::float32 || !g_->shape(in_[0]).ranked()) return {};
        if (const auto* norm = op.as<ops::batch_normalization>()) return normalized(*norm);
        if (const auto* reduce = op.as<ops::reduce_mean>())
            return {mean(in_[0], in_[1], {reduce->keep_dims, reduce->noop_with_empty_axes})};
        if (op.as<ops::relu>() != nullptr) return {g_->apply(ops::max{}, in_[0], number(0))};
        if (op.as<ops::pow>() != nullptr) return power();
        if (op.as<ops::unsqueeze>() != nullptr) return unsqueezed();
        if (op.as<ops::expand>() == nullptr) return {};
        return {g_->apply(ops::add{}, in_[0], g_->apply(ops::constant_of_shape{}, in_[1]))};
    }

private:
    value_id number(double value) { return scalar_constant(*g_, element_type::float32, value); }
    value_id reshaped(value_id x, const std::vector<std::int64_t>& target) {
        return g_->apply(ops::reshape{}, x, list_constant(*g_, target));
    }
    value_id times(value_id a, value_id b) { return g_->apply(ops::mul{}, a, b); }
    value_id count(value_id x) { return g_->apply(ops::cast{element_type::float32}, g_->apply(ops::size_of{}, x)); }

    value_id mean(value_id x, value_id axes, const ops::reduce_sum& reduce = {}) {
        const value_id sum = g_->apply(reduce, x, axes);
        const value_id all = count(x);
        return g_->apply(ops::div{}, sum, g_->apply(ops::div{}, all, count(sum)));
    }

    std::vector<value_id> normalized(const ops::batch_normalization& op) {
        const std::size_t rank = g_->shape(in_[0]).rank();
        if (rank < 2) return {};
        std::vector<std::int64_t> channels(rank, 1);
        channels[1] = -1;
        std::vector<std::int64_t> others(rank - 1);
        std::iota(others.begin() + 1, others.end(), 2);
        const value_id axes = op.training_mode ? list_constant(*g_, others) : value_id{};

        const value_id centre = op.training_mode ? mean(in_[0], axes) : reshaped(in_[3], channels);
        const value_id centred = g_->apply(ops::sub{}, in_[0], centre);
        const value_id variance = op.training_mode ? mean(times(centred, centred), axes) : reshaped(in_[4], channels);
        const value_id deviation = g_->apply(ops::sqrt{}, g_->apply(ops::add{}, variance, number(op.epsilon)));
        const value_id scaled = times(centred, g_->apply(ops::div{}, reshaped(in_[1], channels), deviation));
        const value_id y = g_->apply(ops::add{}, scaled, reshaped(in_[2], channels));
        if (!op.training_mode) return {y};

        const auto moved = [&](value_id running, value_id batch) {
            const value_id kept = times(running, number(op.momentum));
            return g_->apply(ops::add{}, kept, times(reshaped(batch, {-1}), number(1 - op.momentum)));
        };
        return {y, moved(in_[3], centre), moved(in_[4], variance)};
    }

    // By squaring, for a whole or half exponent. Exp and Log would be wrong for a negative base.
    std::vector<value_id> power() {
        const tensor& given = g_->values(in_[1]);
        if (!given.defined() || given.size() != 1 || given.shape().rank() > g_->shape(in_[0]).rank()) return {};
        const auto exponent = element_as<double>(given);
        const double halves = std::fabs(2 * exponent);
        if (halves == 0 || !(halves <= 128) || halves != std::floor(halves)) return {};

        auto left = static_cast<unsigned>(halves);
        value_id made = left % 2 != 0 ? g_->apply(ops::sqrt{}, in_[0]) : value_id{};
        for (value_id square = in_[0]; (left /= 2) != 0; square = left > 1 ? times(square, square) : square) {
            if (left % 2 != 0) made = made ? times(made, square) : square;
        }
        return {exponent < 0 ? g_->apply(ops::div{}, number(1), made) : made};
    }

    // The target picks from the input's dimensions followed by a 1.
    std::vector<value_id> unsqueezed() {
        const tensor axes = g_->values(in_[1]);
        const std::size_t rank = g_->shape(in_[0]).rank();
        if (!axes.defined()) return {};
        const dims result = dims::filled(rank + axes.size());
        std::vector<std::int64_t> picks(result.rank());
        for (std::size_t i = 0; i < axes.size(); ++i) {
            const auto axis = result.axis(element_as<std::int64_t>(axes, i));
            if (!axis) return {};
            picks[*axis] = -1;
        }
        std::int64_t next = 0;
        for (std::int64_t& pick : picks) pick = pick < 0 ? static_cast<std::int64_t>(rank) : next++;
        const value_id extents = g_->apply(ops::shape_of{}, in_[0]);
        const value_id choices = g_->apply(ops::concat{0}, extents, list_constant(*g_, {1}));
        const value_id target = g_->apply(ops::gather{}, choices, list_constant(*g_, picks));
        return {g_->apply(ops::reshape{.allow_zero = true}, in_[0], target)};
    }

    any_graph* g_;
    std::vector<value_id> in_;
};

}  // namespace detail

struct decompose {
    static constexpr auto name = "decompose";

    static void run(rewriter& edit) {
        any_graph& g = edit.graph();
        edit.for_each_node([&](node_id node) {
            auto made = detail::decomposer{g, {g.inputs(node).begin(), g.inputs(node).end()}}.of(operation{g.op(node)});
            made.resize(std::min(made.size(), g.results(node).size()));
            edit.replace(node, made);
        });
    }

    error operator()(auto& g, pass_trace* trace = nullptr) const { return run_pass(*this, g, trace); }
};

}  // namespace xq
