// Matrix products.
#pragma once

#include <cstddef>
#include <optional>

#include "xquant/codec/walk/broadcast.hpp"
#include "xquant/graph/op_set.hpp"
#include "xquant/ops/common/shapes.hpp"
#include "xquant/ops/floats/work.hpp"

namespace xq {
namespace detail {

// The axes before a matrix's two.
inline dims batch_of(const dims& operand) {
    dims batch;
    append_dims(batch, operand, 0, max<std::size_t>(operand.rank(), 2) - 2);
    return batch;
}

// As numpy.matmul, for inputs 0 and `right` of any number type.
inline error matmul_shapes(inference& node, std::size_t right) {
    const dims& a = node.shape(0);
    const dims& b = node.shape(right);
    if (a.rank() == 0 || b.rank() == 0) return error{"a scalar is no matrix"};
    if (differ(a[-1], b[b.rank() == 1 ? -1 : -2])) return error{"the inner dimensions differ"};
    const std::optional<dims> batch = broadcast_dims(batch_of(a), batch_of(b));
    if (!batch) return error{"the batch dimensions do not broadcast"};
    dims result = *batch;
    if (a.rank() > 1) result.push_back(a[-2]);
    if (b.rank() > 1) result.push_back(b[-1]);
    node.output().shape = result;
    return {};
}

namespace floating {

// A MatMul as if its right operand had no batch, so that all the rows of the left make one matrix.
inline product flat_product(const evaluation& node) {
    const shape& right = node.input(1).shape();
    product job;
    job.columns = right.rank() > 1 ? right[-1] : 1;
    job.rows = node.output().size() / job.columns;
    job.depth = node.input(0).shape()[-1];
    job.left = {values_of(node, 0), job.depth, 1};
    job.right = {values_of(node, 1), job.columns, 1};
    job.output = {node.output<float>().data(), job.columns, {}};
    return job;
}

// One product, whose right operand is the node's input 1.
inline void multiply(evaluation& node, product job) {
    if (node.is_constant(1)) job.packed_right = node.state<packed_weights>().of(job);
    shared_tasks{node, job.blocks(), block_cost(job), product_floats}.run([&](interval blocks, float* room) {
        best<product_loop>()(job, blocks.first, blocks.last, get_product_workspace(room));
    });
}

}  // namespace floating
}  // namespace detail

namespace ops {

struct matmul {
    static constexpr auto name = "MatMul";
    static constexpr op_facts facts{
        .inputs{2}, .runs_on = detail::floating::float32_only, .on_codes = code_role::combines};

    static error shapes(inference& node) { return detail::matmul_shapes(node, 1); }
    // The weight is the right operand, which a vector cannot be.
    static std::optional<weight_facts> weights(const inference& node) {
        const std::size_t left = node.shape(0).rank();
        const std::size_t right = node.shape(1).rank();
        if (left == 0 || right < 2) return std::nullopt;
        return weight_facts{.channel_axis = right - 1,
                            .summed_axis = right - 2,
                            .result_axis = (left == 1 ? right - 1 : detail::max(left, right)) - 1,
                            .linear = true};
    }
    static error forward(evaluation& node) {
        namespace floating = detail::floating;
        const auto a = node.input<float>(0);
        const auto b = node.input<float>(1);
        const auto y = node.output<float>();
        const shape a_batch = detail::batch_of(a.shape()).shape();
        const shape b_batch = detail::batch_of(b.shape()).shape();
        floating::product form = floating::flat_product(node);
        if (b_batch.size() == 1) {
            floating::multiply(node, form);
            return {};
        }
        form.rows = a.shape().rank() > 1 ? a.shape()[-2] : 1;
        const shape batch = detail::broadcast_dims(a_batch, b_batch).value_or(dims{}).shape();
        const floating::shared_tasks tasks{node, batch.size() * form.blocks(), block_cost(form),
                                           floating::product_floats};
        tasks.run([&](detail::interval blocks, float* room) {
            run_products(form, blocks, room, [&](floating::product& job, std::size_t index) {
                job.left.data = a.data() + floating::spread_index(index, a_batch, batch) * job.rows * job.depth;
                job.right.data = b.data() + floating::spread_index(index, b_batch, batch) * job.depth * job.columns;
                job.output.data = y.data() + index * job.rows * job.columns;
            });
        });
        return {};
    }
};

// alpha * a * b + beta * c, where c is optional and broadcast.
struct gemm {
    static constexpr auto name = "Gemm";
    static constexpr op_facts facts{.inputs{2, 3}, .runs_on = detail::floating::float32_only};
    float alpha = 1;
    float beta = 1;
    bool trans_a = false;
    bool trans_b = false;

    void attributes(attribute_visitor& visit) {
        visit("alpha", alpha);
        visit("beta", beta);
        visit("transA", trans_a);
        visit("transB", trans_b);
    }
    static error types(inference& node) {
        if (!node.has(2)) node.needs_opset(11);
        return {};
    }
    error shapes(inference& node) const {
        const dims& a = node.shape(0);
        const dims& b = node.shape(1);
        if (a.rank() != 2 || b.rank() != 2) return error{"the first two inputs must be matrices"};
        if (differ(a[trans_a ? 0 : 1], b[trans_b ? 1 : 0])) return error{"the inner dimensions differ"};
        node.output().shape = {a[trans_a ? 1 : 0], b[trans_b ? 0 : 1]};
        if (node.has(2) && !detail::broadcasts_to(node.shape(2), node.output().shape))
            return error{"the third input does not broadcast to the product"};
        return {};
    }
    [[nodiscard]] std::optional<weight_facts> weights(const inference& /*node*/) const {
        return weight_facts{.bias = 2,
                            .channel_axis = trans_b ? 0U : 1U,
                            .summed_axis = trans_b ? 1U : 0U,
                            .result_axis = 1,
                            .linear = true};
    }
    error forward(evaluation& node) const {
        namespace floating = detail::floating;
        const auto y = node.output<float>();
        floating::product job;
        job.rows = y.shape()[0];
        job.columns = y.shape()[1];
        job.depth = node.input(0).shape()[trans_a ? 0 : 1];
        job.left = {floating::values_of(node, 0), trans_a ? 1 : job.depth, trans_a ? job.rows : 1};
        job.right = {floating::values_of(node, 1), trans_b ? 1 : job.columns, trans_b ? job.depth : 1};
        job.output = {y.data(), job.columns, {}};
        job.output.finish.scale = alpha;
        if (node.has(2) && beta != 0) add_third(node.input<float>(2), y, job.output.finish);
        floating::multiply(node, job);
        return {};
    }

private:
    void add_third(view<const float> c, view<float> y, detail::floating::epilogue& finish) const {
        namespace floating = detail::floating;
        const std::size_t columns = y.shape()[1];
        const std::size_t step = c.shape().rank() != 0 && c.shape()[-1] == columns ? 1 : 0;
        if (beta == 1 && step == 1 && c.size() == columns) {
            finish.column_bias = c.data();
            return;
        }
        for (std::size_t start = 0; start < y.size(); start += columns) {
            const float* const row = c.data() + floating::spread_index(start, c.shape(), y.shape());
            combine(floating::arithmetic::multiply, row, step, &beta, 0, y.data() + start, columns);
        }
        finish.residual = y.data();
    }
};

using matmul_ops = op_set<matmul, gemm>;

}  // namespace ops
}  // namespace xq
