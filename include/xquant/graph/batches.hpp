// How samples reach a model: batch by batch, from wherever they lie, so that memory does not grow with their number.
#pragma once

#include <cstddef>
#include <cstring>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "xquant/graph/tensor.hpp"
#include "xquant/host/error.hpp"

namespace xq {

// What one run is fed.
struct batch {
    std::vector<tensor> inputs;  // in the graph's order; one that is undefined takes its default
    std::size_t samples = 1;
    std::size_t padding = 0;  // copies of the last sample, which fill up a fixed batch size

    // A tensor that the run made, less what the padding made of it. It may read `made` in place.
    [[nodiscard]] tensor without_padding(const tensor& made) const {
        const auto found = padding == 0 ? std::nullopt : samples_in(made);
        if (!found) return made;
        shape extents = made.shape();
        extents[found->axis] = extents[found->axis] / (samples + padding) * samples;
        tensor kept = tensor::allocate(made.type(), extents);
        const std::size_t run = samples * found->bytes;
        for (std::size_t at = 0; at < kept.bytes().size() / run; ++at)
            std::memcpy(&kept.writable_bytes()[at * run], &made.bytes()[at * (samples + padding) * found->bytes], run);
        return kept;
    }

private:
    struct sample_axis {
        std::size_t axis;
        std::size_t bytes;  // from one sample to the next
    };

    // A model may move the samples' axis or merge it with another, so it is the one along which the copies show.
    [[nodiscard]] std::optional<sample_axis> samples_in(const tensor& made) const {
        if (made.size() == 0 || !type_sets::whole_bytes.has(made.type())) return std::nullopt;
        const std::size_t rows = samples + padding;
        std::size_t outer_bytes = made.bytes().size();
        for (std::size_t axis = 0; axis < made.shape().rank(); ++axis) {
            const std::size_t inner_bytes = outer_bytes / made.shape()[axis];
            for (const std::size_t bytes : {outer_bytes / rows, inner_bytes}) {
                if (made.shape()[axis] % rows == 0 && shows_copies(made, bytes)) return sample_axis{axis, bytes};
            }
            outer_bytes = inner_bytes;
        }
        if (made.shape().rank() == 0 || made.shape()[0] != rows) return std::nullopt;
        return sample_axis{0, made.bytes().size() / rows};
    }

    [[nodiscard]] bool shows_copies(const tensor& made, std::size_t bytes) const {
        for (std::size_t last = (samples - 1) * bytes; last < made.bytes().size();
             last += (samples + padding) * bytes) {
            if (std::memcmp(&made.bytes()[last], &made.bytes()[last + bytes], padding * bytes) != 0) return false;
        }
        return true;
    }
};

// Derive from it to feed data of your own. A batch may be read again, and they may be read in any order.
class batch_source {
public:
    virtual ~batch_source() = default;

    [[nodiscard]] virtual std::size_t batch_count() const = 0;
    // In all batches. Padding does not count.
    [[nodiscard]] virtual std::size_t sample_count() const = 0;
    virtual result<batch, error> read(std::size_t index) const = 0;

protected:
    batch_source() = default;
    batch_source(const batch_source&) = default;
    batch_source(batch_source&&) = default;
    batch_source& operator=(const batch_source&) = default;
    batch_source& operator=(batch_source&&) = default;
};

// Batches that are in memory.
class batch_list final : public batch_source {
public:
    batch_list() = default;
    // Each holds the inputs of one run.
    explicit batch_list(std::vector<std::vector<tensor>> runs) {
        for (std::vector<tensor>& inputs : runs) add(std::move(inputs));
    }

    // Axis 0 of the first input counts the samples.
    void add(std::vector<tensor> inputs) {
        const std::size_t samples = inputs.empty() || inputs[0].shape().rank() == 0 ? 1 : inputs[0].shape()[0];
        samples_ += samples;
        batches_.push_back({std::move(inputs), samples});
    }

    [[nodiscard]] std::size_t batch_count() const override { return batches_.size(); }
    [[nodiscard]] std::size_t sample_count() const override { return samples_; }
    result<batch, error> read(std::size_t index) const override {
        if (index >= batches_.size()) return error{"there is no batch " + std::to_string(index)};
        return batches_[index];
    }

private:
    std::vector<batch> batches_;
    std::size_t samples_ = 0;
};

}  // namespace xq
