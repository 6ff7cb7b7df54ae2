// Pools. A maximum keeps NaN.
#pragma once

#include <cstddef>
#include <cstdint>

#include "xquant/graph/op_set.hpp"
#include "xquant/ops/common/window.hpp"
#include "xquant/ops/floats/pool_planes.hpp"

namespace xq {
namespace detail {

inline error pool_shapes(inference& node, const ops::sliding& window) {
    return window_over{window, node.shape(0), nullptr}.infer(node, node.shape(0)[1]);
}

inline error global_pool_shapes(inference& node) {
    const dims& x = node.shape(0);
    if (x.rank() < 2) return error{"the input needs a batch and channels"};
    node.output().shape = dims::filled(x.rank(), 1);
    node.output().shape[0] = x[0];
    node.output().shape[1] = x[1];
    return {};
}

}  // namespace detail

namespace ops {

// An optional second result says where each value came from, so `only_moves_values` speaks of the first.
struct max_pool {
    static constexpr auto name = "MaxPool";
    static constexpr op_facts facts{.outputs{1, 2},
                                    .runs_on{element_type::float32, element_type::int8, element_type::uint8},
                                    .only_moves_values = true};
    sliding window{};
    bool storage_order = false;  // whether the indices count a plane by columns

    void attributes(attribute_visitor& visit) {
        window.attributes(visit);
        visit("ceil_mode", window.ceil_mode);
        visit("storage_order", storage_order);
    }
    static error types(inference& node) {
        if (type_sets::integers.has(node.element(0))) node.needs_opset(12);
        node.output(1).element = element_type::int64;
        return {};
    }
    error shapes(inference& node) const {
        error wrong = detail::pool_shapes(node, window);
        node.output(1).shape = node.output().shape;
        return wrong;
    }
    error forward(evaluation& node) const {
        namespace floating = detail::floating;
        if (node.input(0).type() == element_type::int8)
            return floating::pool_with_indices<std::int8_t>(node, window, storage_order, INT8_MIN);
        if (node.input(0).type() == element_type::uint8)
            return floating::pool_with_indices<std::uint8_t>(node, window, storage_order, 0);
        if (node.output_count() > 1)
            return floating::pool_with_indices(node, window, storage_order, -detail::float_of(detail::infinity_bits));
        return node.state<floating::pooler>().run(node, window, pooling::max);
    }
};

struct average_pool {
    static constexpr auto name = "AveragePool";
    static constexpr op_facts facts{.runs_on = detail::floating::float32_only, .on_codes = code_role::maps};
    sliding window{};
    bool count_include_pad = false;

    void attributes(attribute_visitor& visit) {
        window.attributes(visit, 19);
        visit("ceil_mode", window.ceil_mode);
        visit("count_include_pad", count_include_pad);
    }
    error shapes(inference& node) const { return detail::pool_shapes(node, window); }
    error forward(evaluation& node) const {
        const pooling kind = count_include_pad ? pooling::average_with_padding : pooling::average;
        return node.state<detail::floating::pooler>().run(node, window, kind);
    }
};

struct global_average_pool {
    static constexpr auto name = "GlobalAveragePool";
    static constexpr op_facts facts{.runs_on = detail::floating::float32_only, .on_codes = code_role::maps};

    static error shapes(inference& node) { return detail::global_pool_shapes(node); }
    static error forward(evaluation& node) {
        namespace floating = detail::floating;
        const auto x = node.input<float>(0);
        const auto y = node.output<float>();
        const auto pixels = static_cast<float>(detail::size_between(x.shape(), 2));
        floating::sum_rows(node, x, y);
        combine(floating::arithmetic::divide, y.data(), 1, &pixels, 0, y.data(), y.size());
        return {};
    }
};

struct global_max_pool {
    static constexpr auto name = "GlobalMaxPool";
    static constexpr op_facts facts{.runs_on = detail::floating::float32_only, .only_moves_values = true};

    static error shapes(inference& node) { return detail::global_pool_shapes(node); }
    static error forward(evaluation& node) {
        const auto x = node.input<float>(0);
        const auto y = node.output<float>();
        const std::size_t pixels = x.size() / y.size();
        detail::floating::shared_tasks{node, y.size(), pixels}.run([&](detail::interval planes, float* /*room*/) {
            for (std::size_t plane = planes.first; plane < planes.last; ++plane) {
                float peak = -detail::float_of(detail::infinity_bits);
                for (std::size_t at = plane * pixels; at < (plane + 1) * pixels; ++at)
                    peak = x[at] > peak || detail::is_nan(x[at]) ? x[at] : peak;
                y[plane] = peak;
            }
        });
        return {};
    }
};

using pool_ops = op_set<max_pool, average_pool, global_average_pool, global_max_pool>;

}  // namespace ops
}  // namespace xq
