// Samples in a seeded order, in runs that fit a model. The next few megabytes of the order are fetched at a time, from
// front to back, so memory does not grow with the samples and a compressed file need not jump.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <utility>
#include <vector>

#include "xquant/core/rounding.hpp"
#include "xquant/graph/batches.hpp"
#include "xquant/graph/graph_view.hpp"

namespace xq::detail {

// As a source of batches, it gives the first samples of the order.
class shuffled_samples final : public batch_source {
public:
    explicit shuffled_samples(const batch_source& source) : source_{&source} {}

    // Reads everything once, to learn where each sample lies.
    error open(const graph_view& g, std::size_t leading) {
        for (std::size_t index = 0; index < source_->batch_count(); ++index) {
            const result<batch, error> fed = source_->read(index);
            if (!fed.ok()) return fed.status();
            if (fed.value().samples == 0) return error{"a batch holds no samples"};
            if (index == 0) take_form(g, fed.value());
            if (!has_form(fed.value())) return error{"the samples must all have one type and one shape"};
            starts_.push_back(starts_.back() + fed.value().samples);
        }
        if (starts_.back() == 0) return error{"there are no samples"};
        order_.resize(starts_.back());
        leading_ = std::min(leading, order_.size());
        return {};
    }

    // The same on every platform, as std::shuffle is not.
    void shuffle(std::uint64_t seed, std::uint64_t round) {
        const std::uint64_t key = draw::key_of(draw::key_of(seed) + round);
        std::iota(order_.begin(), order_.end(), std::size_t{0});
        for (std::size_t i = 1; i < order_.size(); ++i) std::swap(order_[i], order_[draw::key_of(key + i) % (i + 1)]);
        held_ = {};
    }

    [[nodiscard]] const std::vector<std::size_t>& order() const { return order_; }
    // The most samples in a run.
    [[nodiscard]] std::size_t run_size() const { return run_size_; }
    [[nodiscard]] std::size_t batch_count() const override { return divide_up(leading_, run_size_); }
    [[nodiscard]] std::size_t sample_count() const override { return leading_; }
    result<batch, error> read(std::size_t index) const override {
        return run(index * run_size_, std::min(run_size_, leading_ - index * run_size_));
    }

    // So many samples from that place of the order on.
    result<batch, error> run(std::size_t first, std::size_t count) const {
        if (first < held_.first || first + count > held_.last) {
            XQUANT_TRY(fetch(first));
        }
        batch made{form_.inputs, count, is_fixed_ ? run_size_ - count : 0};
        for (std::size_t input = 0, offset = 0; input < sizes_.size(); offset += sizes_[input++]) {
            if (sizes_[input] == 0) continue;
            shape extents = form_.inputs[input].shape();
            if (!is_fixed_) extents[0] = count;
            made.inputs[input] = tensor::allocate(form_.inputs[input].type(), extents);
            for (std::size_t row = 0; row < count + made.padding; ++row) {
                std::copy_n(&pool_[(first - held_.first + std::min(row, count - 1)) * sample_bytes_ + offset],
                            sizes_[input], &made.inputs[input].writable_bytes()[row * sizes_[input]]);
            }
        }
        return made;
    }

private:
    // A scalar goes with every run.
    void take_form(const graph_view& g, const batch& first) {
        const std::size_t rows = first.samples + first.padding;
        form_ = first;
        for (std::size_t i = 0; i < form_.inputs.size(); ++i) {
            const tensor& given = form_.inputs[i] = form_.inputs[i].owned();
            sample_bytes_ += sizes_.emplace_back(given.shape().rank() == 0 ? 0 : given.bytes().size() / rows);
            if (sizes_.back() == 0 || i >= g.inputs().size()) continue;
            const dim taken = g.shape(g.inputs()[i])[0];
            const symbol range = taken.is_symbol() ? g.symbols()[taken.symbol()] : symbol{};
            is_fixed_ =
                is_fixed_ || taken.known() || given.shape()[0] != rows || range.least > 1 || range.most != any_number;
        }
        // A step of large samples takes several runs, so that its memory does not grow with the batch.
        constexpr std::size_t run_bytes = std::size_t{4} << 20U;
        const std::size_t fitting = run_bytes / std::max<std::size_t>(sample_bytes_, 1);
        run_size_ = is_fixed_ ? rows : std::bit_floor(std::clamp<std::size_t>(fitting, 1, 64));
    }

    [[nodiscard]] bool has_form(const batch& fed) const {
        bool fits = fed.inputs.size() == sizes_.size();
        for (std::size_t i = 0; fits && i < sizes_.size(); ++i) {
            const tensor& given = fed.inputs[i];
            fits = sizes_[i] == 0 || (given.type() == form_.inputs[i].type() &&
                                      given.bytes().size() == sizes_[i] * (fed.samples + fed.padding));
        }
        return fits;
    }

    error fetch(std::size_t first) const {
        constexpr std::size_t pool_bytes = std::size_t{32} << 20U;
        const std::size_t room = std::max(pool_bytes / std::max<std::size_t>(sample_bytes_, 64), run_size_);
        const std::size_t count = std::min(room, order_.size() - first);
        std::vector<std::pair<std::size_t, std::size_t>> wanted;  // each sample, and its place in the pool
        for (std::size_t i = 0; i < count; ++i) wanted.emplace_back(order_[first + i], i);
        std::sort(wanted.begin(), wanted.end());
        held_ = {};
        pool_.resize(count * sample_bytes_);
        for (std::size_t next = 0, index = 0; next < count;) {
            while (starts_[index + 1] <= wanted[next].first) ++index;
            const result<batch, error> fed = source_->read(index);
            if (!fed.ok()) return fed.status();
            if (!has_form(fed.value()) || fed.value().samples != starts_[index + 1] - starts_[index])
                return error{"the samples have changed since they were first read"};
            for (; next < count && wanted[next].first < starts_[index + 1]; ++next)
                keep(fed.value(), wanted[next].first - starts_[index], wanted[next].second);
        }
        held_ = {first, first + count};
        return {};
    }

    void keep(const batch& fed, std::size_t row, std::size_t place) const {
        std::byte* to = pool_.data() + place * sample_bytes_;
        for (std::size_t i = 0; i < sizes_.size(); ++i)
            to = std::copy_n(fed.inputs[i].bytes().data() + row * sizes_[i], sizes_[i], to);
    }

    const batch_source* source_;
    batch form_;                          // the first
    std::vector<std::size_t> sizes_;      // each input's bytes for one sample
    std::vector<std::size_t> starts_{0};  // each batch's first sample, and their number
    std::vector<std::size_t> order_;
    std::size_t sample_bytes_ = 0;
    std::size_t run_size_ = 1;
    std::size_t leading_ = 0;
    bool is_fixed_ = false;  // A shorter run is padded.
    mutable std::vector<std::byte> pool_;
    mutable interval held_;  // of the order
};

}  // namespace xq::detail
