// numpy.matmul of codes, as a fully connected layer for each matrix of the right operand.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "xquant/ops/integer/packed_layer.hpp"
#include "xquant/ops/matmul.hpp"

namespace xq::detail {

struct product_args {
    const tensor* left;
    activation input;
    const tensor* right;                        // int8 or uint8
    std::span<const std::int32_t> zero_points;  // of the right's columns, with its sign_offset added
    std::span<const fixed_multiplier> multipliers;
    activation output;
    bool right_is_constant;  // and so are the parameters
};

template <class Rounding>
class matrix_products {
public:
    // After each matrix, calls then(weights, the bytes of its results).
    template <class Then>
    status run(evaluation& node, const product_args& job, std::span<std::byte> y, const Then& then) {
        const shape& a = job.left->shape();
        const shape& b = job.right->shape();
        const shape a_batch = batch_of(a).shape();
        const shape b_batch = batch_of(b).shape();
        const std::size_t depth = a[-1];
        const std::size_t columns = b.rank() > 1 ? b[-1] : 1;
        const bool is_one = b_batch.size() == 1;
        const shape batch = is_one ? shape{} : broadcast_dims(a_batch, b_batch).value_or(dims{}).shape();
        const shape rows{node.output().size() / batch.size() / columns, depth};
        const std::size_t x_bytes = rows.size() * integer::bytes_of(job.input.type);
        const std::size_t y_bytes = y.size() / batch.size();

        codes_.resize(columns * depth);
        const integer_weights weights{
            .codes = codes_, .shape{columns, depth}, .multipliers = job.multipliers, .zero_points = job.zero_points};
        for (std::size_t index = 0; index < batch.size(); ++index) {
            const std::size_t left = is_one ? 0 : floating::spread_index(index, a_batch, batch);
            const std::size_t right = is_one ? 0 : floating::spread_index(index, b_batch, batch);
            status done;
            if (!layer_.is_packed() || !job.right_is_constant || right != packed_) {
                arrange_weights(job.right->bytes().data() + right * codes_.size(),
                                {.outputs = columns, .inputs = depth, .outputs_first = false},
                                sign_offset(job.right->type()), codes_.data());
                done = layer_.pack(plan_fully_connected<Rounding>(rows, job.input, weights, job.output), rows, depth);
                packed_ = right;
            }
            const std::span<std::byte> results = y.subspan(index * y_bytes, y_bytes);
            if (done.ok()) done = layer_.run(node, rows, job.left->bytes().subspan(left * x_bytes, x_bytes), results);
            if (!done.ok()) return done;
            then(weights, results);
        }
        return {};
    }

private:
    std::vector<std::int8_t> codes_;
    packed_layer<Rounding> layer_;
    std::size_t packed_ = 0;  // which matrix
};

}  // namespace xq::detail
