// Measures a model's outputs against the float model's, on samples that are spread over the data.
#pragma once

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <cstddef>
#include <format>
#include <optional>
#include <set>
#include <span>
#include <utility>
#include <vector>

#include "xquant/graph/batches.hpp"
#include "xquant/graph/session.hpp"
#include "xquant/host/error_meter.hpp"
#include "xquant/ops/cast.hpp"
#include "xquant/ops/generate.hpp"
#include "xquant/ops/quantized/quantize_linear.hpp"
#include "xquant/ops/search.hpp"
#include "xquant/passes/patterns/mask_values.hpp"
#include "xquant/passes/pipelines.hpp"

namespace xq::detail {

// Adds the difference of two tensors, unless their shapes differ. An element that is not finite in `expected`, or that
// is masked in both, is left out. One that is not finite only in `actual` counts as the largest error.
inline void add_difference(const tensor& expected, const tensor& actual, error_meter& loss) {
    if (expected.type() != element_type::float32 || actual.type() != element_type::float32 ||
        expected.shape() != actual.shape()) {
        return;
    }
    const view<const float> expected_values = expected.values<float>();
    const view<const float> actual_values = actual.values<float>();
    const std::optional<float> mask_bound = find_mask_bound(expected_values);
    if (!mask_bound && loss.add(expected_values, actual_values).ok()) return;
    std::vector<float> signal;
    std::vector<float> measured;
    for (std::size_t i = 0; i < expected.size(); ++i) {
        const bool is_masked = mask_bound && expected_values[i] <= *mask_bound && actual_values[i] <= *mask_bound / 2;
        if (is_masked || !std::isfinite(expected_values[i])) continue;
        signal.push_back(expected_values[i]);
        measured.push_back(std::isfinite(actual_values[i]) ? actual_values[i] : FLT_MAX);
    }
    if (!loss.add(signal, measured).ok()) trap();
}

// Returns the values whose error stands for that of `output`, besides its own if it is float32. Those are the float32
// tensors behind an integer output, such as an ArgMax, and behind a selection that makes its shape depend on the data.
// An integer result of a branch or loop stands for itself, since the floats behind it are out of scope.
inline std::vector<value_id> find_proxy_values(const graph_view& g, value_id output) {
    std::vector<value_id> proxies;
    std::set<std::pair<value_id, bool>> visited;
    // The flag says whether the value decides an integer or a shape.
    for (std::vector pending{std::pair{output, g.element(output) != element_type::float32}}; !pending.empty();) {
        const auto [value, is_decisive] = pending.back();
        pending.pop_back();
        const node_id node = g.producer(value);
        if (!value || g.is_constant(value) || g.is<ops::shape_of>(node) || !visited.emplace(value, is_decisive).second)
            continue;
        if (g.is<ops::dequantize_linear>(node) && g.is_constant(g.input(node))) continue;
        if (is_decisive && (g.element(value) == element_type::float32 || !g.bodies(node).empty())) {
            proxies.push_back(value);
            continue;
        }
        for (const value_id input : g.inputs(node))
            pending.emplace_back(input, is_decisive || g.is<ops::non_zero>(node));
    }
    return proxies;
}

// Returns at most `max_count` evenly spaced samples, or the whole batch unless every input leaves its size open.
inline batch select_samples(const graph_view& g, const batch& source, std::size_t max_count) {
    if (source.samples <= max_count || source.inputs.size() > g.inputs().size()) return source;
    batch selected{source.inputs, max_count};
    for (std::size_t i = 0; i < source.inputs.size(); ++i) {
        const tensor& input = source.inputs[i];
        shape extents = input.shape();
        if (input.defined() && extents.rank() == 0) continue;
        const dim rows = g.shape(g.inputs()[i])[0];
        const bool is_open = !rows.known() && (!rows.is_symbol() || g.symbols()[rows.symbol()].least <= max_count);
        if (!is_open || !type_sets::whole_bytes.has(input.type()) || extents[0] != source.samples) return source;
        extents[0] = max_count;
        selected.inputs[i] = tensor::allocate(input.type(), extents);
        const std::size_t row_bytes = input.bytes().size() / source.samples;
        for (std::size_t row = 0; row < max_count; ++row) {
            const std::size_t source_row = (2 * row + 1) * source.samples / (2 * max_count);
            std::ranges::copy(input.bytes().subspan(source_row * row_bytes, row_bytes),
                              selected.inputs[i].writable_bytes().subspan(row * row_bytes).begin());
        }
    }
    return selected;
}

class output_meter {
public:
    struct probe {
        std::size_t batch_index = 0;
        std::vector<tensor> expected;
    };
    using losses = std::vector<error_meter>;  // one for each output of the model

    output_meter(const batch_source& samples, const job_options& job) : samples_{&samples}, job_{&job} {}

    // Chooses the probes, and runs the float model on them.
    error record(const any_graph& float_graph) {
        constexpr std::size_t max_batch_count = 16;
        constexpr std::size_t max_sample_count = 64;
        constexpr std::size_t max_expected_bytes = std::size_t{1} << 28U;
        const std::size_t batch_count = std::min(samples_->batch_count(), max_batch_count);
        samples_per_probe_ = divide_up(max_sample_count, batch_count);
        output_count_ = float_graph.outputs().size();
        auto opened = open_session(float_graph, output_indices_);
        if (!opened.ok()) return opened.status();
        std::size_t expected_bytes = 0;
        // Steps of 7 modulo 16 spread any prefix of the probes, in case the byte limit ends the loop.
        for (std::size_t step = 0; step < max_batch_count && expected_bytes < max_expected_bytes; ++step) {
            const std::size_t position = step * 7 % max_batch_count;
            if (position >= batch_count) continue;
            probe& added = probes_.emplace_back((2 * position + 1) * samples_->batch_count() / (2 * batch_count));
            const auto input = read_batch(float_graph, added);
            if (!input.ok()) return input.status();
            XQUANT_TRY(opened.value().run(input.value().inputs));
            sample_count_ += input.value().samples;
            for (const tensor& output : opened.value().outputs())
                expected_bytes += added.expected.emplace_back(output.owned()).bytes().size();
        }
        return {};
    }

    [[nodiscard]] std::span<const probe> probes() const { return probes_; }
    [[nodiscard]] std::size_t sample_count() const { return sample_count_; }

    [[nodiscard]] result<batch, error> read_batch(const graph_view& g, const probe& source) const {
        const result<batch, error> full = samples_->read(source.batch_index);
        return full.ok() ? select_samples(g, full.value(), samples_per_probe_) : full;
    }

    // Returns the losses on each of `probes`.
    [[nodiscard]] result<std::vector<losses>, error> measure(const any_graph& g, std::span<const probe> probes) const {
        std::vector<std::size_t> output_indices;
        auto opened = open_session(g, output_indices);
        if (!opened.ok()) return opened.status();
        if (output_indices != output_indices_) return error{"quantizing changed how the outputs are computed"};
        std::vector<losses> measured;
        for (const probe& source : probes) {
            const auto input = read_batch(g, source);
            if (!input.ok()) return input.status();
            XQUANT_TRY(opened.value().run(input.value().inputs));
            losses& probe_losses = measured.emplace_back(output_count_);
            for (std::size_t i = 0; i < output_indices.size(); ++i)
                add_difference(source.expected[i], opened.value().outputs()[i], probe_losses[output_indices[i]]);
        }
        return measured;
    }

    static losses merge(std::span<const losses> per_probe) {
        losses total(per_probe.front().size());
        for (const losses& probe_losses : per_probe) {
            for (std::size_t i = 0; i < total.size(); ++i) total[i].merge(probe_losses[i]);
        }
        return total;
    }

private:
    // The proxy values become further outputs, and `output_indices` maps each of the session's outputs to the model's.
    result<session, error> open_session(any_graph g, std::vector<std::size_t>& output_indices) const {
        for (std::size_t index = 0; index < output_count_; ++index) output_indices.push_back(index);
        for (std::size_t index = 0; index < output_count_; ++index) {
            for (const value_id proxy : find_proxy_values(g, g.outputs()[index])) {
                g.output(std::format("xquant.measured.{}", output_indices.size()),
                         g.apply(ops::cast{.to = element_type::float32}, proxy));
                output_indices.push_back(index);
            }
        }
        XQUANT_TRY(fuse{}(g));
        return session::open(std::move(g), *job_);
    }

    const batch_source* samples_;
    const job_options* job_;
    std::vector<probe> probes_;
    std::vector<std::size_t> output_indices_;
    std::size_t output_count_ = 0;
    std::size_t samples_per_probe_ = 0;
    std::size_t sample_count_ = 0;
};

}  // namespace xq::detail
