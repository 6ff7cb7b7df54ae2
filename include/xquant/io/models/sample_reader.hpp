// The samples of .npy and .npz files, as batches that fit a model. Only the batch that is asked for is in memory.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "xquant/graph/batches.hpp"
#include "xquant/host/file_limits.hpp"
#include "xquant/io/models/input_arrays.hpp"

namespace xq {

struct data_options {
    std::vector<std::string> inputs{};  // each is FILE or NAME=FILE
    std::size_t batch = 0;              // the samples of one run, if the model leaves that open; 0 to have it chosen
};

namespace detail {

enum class batching : std::uint8_t {
    by_samples,
    whole_if_it_fits,  // Arrays that fit the model as they are make one batch, unless a batch size is asked for.
};

// Axis 0 of each array counts the samples. It is the input's axis 0, unless the array has one axis more than the input:
// then each sample is a whole input. A scalar goes with every batch. One thread at a time may read.
class sample_reader final : public batch_source {
public:
    static result<sample_reader, error> open(const graph_view& g, const data_options& data,
                                             batching cut = batching::by_samples) {
        auto arrays = input_matcher::match(g, data.inputs);
        if (!arrays.ok()) return arrays.status();
        sample_reader made;
        made.arrays_ = std::move(arrays).value();
        for (const value_id input : g.inputs()) made.types_.push_back(g.type(input));
        made.whole_ = cut == batching::whole_if_it_fits && data.batch == 0;
        const array_reader* first = nullptr;  // of those with an axis
        for (std::size_t i = 0; i < made.arrays_.size(); ++i) {
            const auto& array = made.arrays_[i];
            if (!array) continue;
            XQUANT_TRY(check(g, g.inputs()[i], *array));
            made.whole_ = made.whole_ && !differ(array->shape(), made.types_[i].shape);
            if (first == nullptr && array->shape().rank() != 0) first = &*array;
        }
        if (first == nullptr) return made;
        made.samples_ = first->shape()[0];
        XQUANT_TRY(made.whole_ ? error{} : made.cut_into_batches(g, *first, data.batch));
        return made;
    }

    [[nodiscard]] std::size_t batch_count() const override { return whole_ ? 1 : divide_up(samples_, size_); }
    [[nodiscard]] std::size_t sample_count() const override { return samples_; }
    // Whether the arrays are fed as they are.
    [[nodiscard]] bool is_whole() const { return whole_; }
    // Whether the model sees the samples' axis.
    [[nodiscard]] bool has_sample_axis() const { return has_sample_axis_; }

    // The names of the inputs that it feeds. From then on its batches are for a model that has no others.
    std::vector<std::string> keep_bound_inputs(const graph_view& g) {
        std::vector<std::string> names;
        input_arrays arrays;
        std::vector<tensor_type> types;
        for (std::size_t i = 0; i < arrays_.size(); ++i) {
            if (!arrays_[i]) continue;
            names.push_back(g.name(g.inputs()[i]));
            arrays.push_back(std::move(arrays_[i]));
            types.push_back(types_[i]);
        }
        arrays_ = std::move(arrays);
        types_ = std::move(types);
        return names;
    }

    result<batch, error> read(std::size_t index) const override {
        if (index >= batch_count()) return error{"there is no batch " + std::to_string(index)};
        batch made{std::vector<tensor>(arrays_.size()), whole_ ? samples_ : std::min(size_, samples_ - index * size_)};
        if (!whole_) made.padding = least_ - std::min(least_, made.samples);
        const error failed = catch_bad_alloc([&] { return fill(made, index * size_); });
        if (!failed.ok()) return failed;
        return made;
    }

private:
    static bool holds_whole_inputs(const shape& given, const dims& wanted) {
        return wanted.ranked() && given.rank() == wanted.rank() + 1;
    }
    static shape one_of(const shape& given) { return shape{std::vector(given.begin() + 1, given.end())}; }

    static error check(const graph_view& g, value_id input, const array_reader& array) {
        const shape given = array.shape();
        dims seen = holds_whole_inputs(given, g.shape(input)) ? one_of(given) : given;
        if (seen.rank() == given.rank() && given.rank() != 0) seen[0] = {};
        const bool converts = array.type() == g.element(input) ||
                              (convertible_types.has(array.type()) && convertible_types.has(g.element(input)));
        if (converts && !differ(seen, g.shape(input))) return {};
        return array.failure("is " + type_text(array) + ", but input " + in_quotes(g.name(input)) + " takes " +
                             g.text(g.type(input)));
    }

    // Narrows the batch sizes to those that an input takes.
    void fit(const graph_view& g, dim rows, std::size_t& most) {
        if (rows.known()) {
            least_ = std::max(least_, rows.size());
            most = std::min(most, rows.size());
        } else if (rows.is_symbol()) {
            least_ = std::max(least_, g.symbols()[rows.symbol()].least);
            most = std::min(most, g.symbols()[rows.symbol()].most);
        }
    }

    error cut_into_batches(const graph_view& g, const array_reader& first, std::size_t asked) {
        if (samples_ == 0) return first.failure("holds no samples");
        std::size_t most = any_number;
        std::size_t elements = 0;
        for (std::size_t i = 0; i < arrays_.size(); ++i) {
            const auto& array = arrays_[i];
            if (!array || array->shape().rank() == 0) continue;
            const shape given = array->shape();
            if (given[0] != samples_) {
                return array->failure("holds " + std::to_string(given[0]) + " samples, but the first input holds " +
                                      std::to_string(samples_));
            }
            const bool whole_inputs = holds_whole_inputs(given, types_[i].shape);
            fit(g, whole_inputs ? dim{1} : types_[i].shape[0], most);
            if (least_ > most) {
                return array->failure("axis 0 counts samples, and no number of them fits input " +
                                      in_quotes(g.name(g.inputs()[i])) + ", " + g.text(types_[i]) +
                                      ", along with the others");
            }
            has_sample_axis_ = has_sample_axis_ || !whole_inputs;
            elements = std::max(elements, given.size() / samples_);
        }
        if (elements == 0) return first.failure("its samples are empty");
        if (asked != 0 && (asked < least_ || asked > most)) {
            return error{"the model takes batches of " + std::to_string(least_) +
                         (most == least_ ? "" : " to " + std::to_string(most)) + ", not of " + std::to_string(asked)};
        }
        // Small samples share a run's overhead, and large ones go alone, so that what is made of them stays in cache.
        const std::size_t usual = std::bit_floor(std::clamp<std::size_t>(16384 / elements, 1, 32));
        size_ = asked != 0 ? asked : std::clamp(usual, least_, most);
        return {};
    }

    error fill(batch& made, std::size_t first) const {
        for (std::size_t i = 0; i < arrays_.size(); ++i) {
            auto& array = arrays_[i];
            if (!array) continue;
            const shape given = array->shape();
            auto rows = given.rank() == 0 || whole_ ? array->read() : array->read(first, made.samples);
            if (!rows.ok()) return rows.status();
            tensor& values = rows.value();
            if (holds_whole_inputs(given, types_[i].shape)) values = values.reshaped(one_of(given));
            if (made.padding != 0 && given.rank() != 0) {
                const std::size_t row = std::max<std::size_t>(values.bytes().size() / made.samples, 1);
                if (made.padding > file_limits::results.bytes_for(values.bytes().size()) / row)
                    return array->failure("holds too few samples to fill a batch of " + std::to_string(least_));
                values = padded(values, made.padding);
            }
            auto fed = without_loss(values, types_[i].element);
            if (!fed.ok()) return array->failure(fed.status().message());
            made.inputs[i] = std::move(fed).value();
        }
        return {};
    }

    static tensor padded(const tensor& rows, std::size_t padding) {
        shape extents = rows.shape();
        extents[0] += padding;
        tensor made = tensor::allocate(rows.type(), extents);
        const std::size_t real = rows.bytes().size();
        const std::size_t row = real / rows.shape()[0];
        std::copy_n(rows.bytes().data(), real, made.writable_bytes().data());
        for (std::size_t at = real; at < made.bytes().size(); ++at) made.writable_bytes()[at] = made.bytes()[at - row];
        return made;
    }

    sample_reader() = default;

    mutable input_arrays arrays_;  // Reading moves their places in the files.
    std::vector<tensor_type> types_;
    std::size_t samples_ = 1;
    std::size_t size_ = 1;   // of a batch
    std::size_t least_ = 1;  // A shorter batch is padded to this.
    bool whole_ = false;
    bool has_sample_axis_ = false;
};

}  // namespace detail
}  // namespace xq
