// What the operators on the float kernels share: their parts' memory, packed weights and broadcast operands.
#pragma once

#include <cstddef>
#include <span>

#include "xquant/graph/evaluation.hpp"
#include "xquant/kernels/microkernels_f32.hpp"
#include "xquant/ops/common/copy.hpp"

namespace xq::detail::floating {

inline constexpr type_set float32_only{element_type::float32};

// Null for an input that is left out.
inline const float* values_of(const evaluation& node, std::size_t input) {
    return node.has(input) ? node.input<float>(input).data() : nullptr;
}

// More than any allocation can meet.
inline constexpr std::size_t max_floats = too_many_bytes / 8;

inline std::size_t capped_product(std::size_t a, std::size_t b) {
    return b != 0 && a > max_floats / b ? max_floats : a * b;
}

// A node's tasks, shared out among threads, each with floats of its own.
class shared_tasks {
public:
    // `cost` is the simple operations of one task.
    shared_tasks(evaluation& node, std::size_t tasks, std::size_t cost, std::size_t floats_each = 0,
                 std::size_t common_floats = 0)
        : node_{&node},
          tasks_{tasks},
          parts_{max<std::size_t>(min(tasks, node.parts_for(capped_product(tasks, cost))), 1)},
          stride_{whole_registers(floats_each)},
          room_{stride_ != 0 ? node.scratch<float>(capped_product(parts_, stride_) + common_floats).data() : nullptr} {}

    // The floats that all parts may read, after their own.
    [[nodiscard]] float* common() const { return room_ + parts_ * stride_; }

    // Calls work(tasks, room) for each part.
    template <class Work>
    void run(const Work& work) const {
        node_->in_parts(parts_, [&](part share) { work(share_of(tasks_, 1, share), room_ + share.index * stride_); });
    }

private:
    const evaluation* node_;
    std::size_t tasks_;
    std::size_t parts_;
    std::size_t stride_;
    float* room_;
};

// Of as many equal rows as there are sums.
inline void sum_rows(evaluation& node, view<const float> x, view<float> sums) {
    const std::size_t length = x.size() / sums.size();
    shared_tasks{node, sums.size(), length / 4}.run([&](interval rows, float* /*room*/) {
        sum_rows(x.data() + rows.first * length, rows.last - rows.first, length, sums.data() + rows.first);
    });
}

inline constexpr std::size_t product_floats = sizeof(product_workspace) / sizeof(float);

inline product_workspace& get_product_workspace(void* floats) { return *static_cast<product_workspace*>(floats); }

// Calls run(job, first, last) for each job's share of a stretch of blocks, where every job has as many.
template <class Run>
void for_each_job(interval blocks, std::size_t each, const Run& run) {
    for (std::size_t at = blocks.first; at < blocks.last;) {
        const std::size_t count = min(each - at % each, blocks.last - at);
        run(at / each, at % each, at % each + count);
        at += count;
    }
}

// Runs a stretch of the blocks of many like products. `prepare(job, index)` points the job at one of them.
template <class Prepare>
void run_products(product job, interval blocks, float* room, const Prepare& prepare) {
    for_each_job(blocks, job.blocks(), [&](std::size_t index, std::size_t first, std::size_t last) {
        prepare(job, index);
        best<product_loop>()(job, first, last, get_product_workspace(room));
    });
}

// A multiply-add in full lanes is a fraction of a simple operation.
inline std::size_t block_cost(const product& job) {
    return min(job.rows, block_rows) * min(job.columns, block_columns) * (job.depth / 8 + 1);
}

// A constant right operand, packed at its first use. It may be several matrices, one after another.
class packed_weights {
public:
    const float* of(const product& job, std::size_t count = 1) {
        return packed_.defined() ? packed_.values<float>().data() : anew(job, count);
    }
    // For an operand that changes from run to run, and is used often in each.
    const float* anew(const product& job, std::size_t count) {
        const std::size_t each = packed_size(job.depth, job.columns);
        if (packed_.shape() != shape{count, each}) packed_ = tensor::allocate(element_type::float32, {count, each});
        for (std::size_t i = 0; i < count; ++i) {
            matrix right = job.right;
            right.data += i * job.depth * job.columns;
            best<pack_loop>()(right, job.depth, job.columns, packed_.writable<float>().data() + i * each);
        }
        return packed_.values<float>().data();
    }

private:
    tensor packed_;
};

// Which element of `small` is broadcast to that index of `whole`.
inline std::size_t spread_index(std::size_t index, const shape& small, const shape& whole) {
    std::size_t found = 0;
    std::size_t step = 1;
    for (std::size_t back = 1; back <= small.rank(); ++back) {
        const std::size_t extent = whole[whole.rank() - back];
        if (small[small.rank() - back] != 1) found += index % extent * step;
        step *= small[small.rank() - back];
        index /= extent;
    }
    return found;
}

}  // namespace xq::detail::floating
