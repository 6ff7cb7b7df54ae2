// Runs samples through the float graph under the fake-quant, and gives each node that has an observer the parameters
// of what that saw. It starts afresh, and holds one batch at a time.
#pragma once

#include <algorithm>
#include <cfloat>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "xquant/graph/batches.hpp"
#include "xquant/graph/session.hpp"
#include "xquant/host/observer.hpp"
#include "xquant/ops/arithmetic.hpp"
#include "xquant/ops/identity.hpp"
#include "xquant/passes/quantizing/quantizers.hpp"
#include "xquant/passes/quantizing/signal_filter.hpp"

namespace xq {
namespace detail {

// One node's observer.
class node_observer {
public:
    node_observer(const ops::fake_quant& op, const observer_settings& settings, signal_filter filter)
        : op_{op}, counts_{op.scheme, settings}, filter_{std::move(filter)} {}

    // Whether it has seen values, and all were zero.
    [[nodiscard]] bool saw_only_zeros() const { return has_values_ && !has_nonzero_; }

    status observe(const tensor& values) {
        const tensor signal = filter_.apply(values);
        const view<const float> x = signal.values<float>();
        has_values_ = has_values_ || x.size() != 0;
        has_nonzero_ = has_nonzero_ || std::ranges::any_of(x, [](float value) { return value != 0; });
        if (const result<range> batch = min_max(x); batch.ok() && x.size() != 0) extremes_.add(batch.value());
        if (!observed_state::holds(counts_.settings().kind)) return counts_.observe(x);
        const result<layout> cut = layout_of(op_.scheme, x.shape());
        if (!cut.ok() || x.size() == 0) return cut.status();
        if (!state_.defined()) {
            ranges_.resize(cut.value().param_shape.size());
            state_ = op_.first_state(ranges_.size());
            chosen_ = block_parameters::allocate(op_.scheme, ranges_.size());
        }
        const std::span<float> state{state_.writable<float>().data(), state_.size()};
        return observe_step(op_.scheme, counts_.settings(), x, ranges_, state, chosen_);
    }

    [[nodiscard]] result<std::vector<range>> get_ranges() const {
        if (state_.defined()) return ranges_;
        return counts_.ranges();
    }

    status store(rewriter& edit, node_id node, range bounds) {
        const result<std::vector<range>> ranges = get_ranges();
        XQUANT_TRY(ranges.status());
        chosen_ = block_parameters::allocate(op_.scheme, ranges.value().size());
        for (std::size_t block = 0; block < ranges.value().size(); ++block)
            XQUANT_TRY(chosen_.choose(op_.scheme, block, apply_bounds(ranges.value()[block], bounds)));
        set_parameters(edit, node, chosen_, state_);
        return {};
    }

private:
    // If most of `observed` is out of bounds, the observer clipped its other end for too coarse a step.
    [[nodiscard]] range apply_bounds(range observed, range bounds) const {
        const auto clamp_ends = [&](range ends) {
            return range{std::clamp(ends.min, bounds.min, bounds.max), std::clamp(ends.max, bounds.min, bounds.max)};
        };
        const range bounded = clamp_ends(observed);
        const bool is_mostly_cut = 2 * (bounded.max - bounded.min) < observed.max - observed.min;
        return is_mostly_cut ? clamp_ends(extremes_.range().value()) : bounded;
    }

    ops::fake_quant op_;
    observer<descriptor> counts_;
    signal_filter filter_;
    min_max_observer extremes_;
    bool has_values_ = false;
    bool has_nonzero_ = false;
    std::vector<range> ranges_;
    tensor state_;
    block_parameters chosen_;
};

// A NaN may vanish in a maximum before any observer meets it. Minus infinity may be a mask's.
inline status check_sample(const tensor& given) {
    if (given.type() != element_type::float32 || min_max(given.values<float>()).ok()) return {};
    const view<const float> x = given.values<float>();
    for (std::size_t i = 0; i < x.size(); ++i) {
        if (!(x[i] <= FLT_MAX)) return {errc::non_finite, i};
    }
    return {};
}

class calibration {
public:
    // Sees each value of a run, a fake-quant's result being its input, with the batch's number.
    using listener = std::function<void(std::size_t, value_id, const tensor&)>;

    enum class values : std::uint8_t { all, signal };

    // The graph that runs. An Identity stands for each activation's fake-quant, so it may be fused and still show them.
    any_graph plain;

    explicit calibration(rewriter& edit, values observed = values::all)
        : plain{edit.graph()}, edit_{&edit}, g_{&edit.graph()}, observed_{observed} {
        rewriter bypass{plain};
        bypass.for_each_node([&](node_id node) {
            const auto* op = g_->as<ops::fake_quant>(node);
            if (op == nullptr) return;
            if (op->observer) {
                observers_.try_emplace(node, *op, *op->observer,
                                       observed == values::signal ? signal_filter{*g_, node} : signal_filter{});
            }
            const value_id x = plain.input(node);
            const value_id stand_in = plain.is_constant(x) ? x : plain.apply(ops::identity{}, x);
            stand_ins_.emplace(stand_in, node);
            bypass.replace(node, stand_in);
        });
        bypass.finish();
    }

    error run(const batch_source& samples, const job_options& job, const listener& listen = {}) {
        if (observers_.empty()) return {};
        if (samples.batch_count() == 0 || samples.sample_count() == 0) {
            const std::string& first =
                g_->inputs().empty() ? label_of(*g_, observers_.begin()->first) : g_->name(g_->inputs()[0]);
            return about_tensor(first, error{"there are no samples to calibrate it with"});
        }
        for (const auto& [value, node] : stand_ins_) {
            XQUANT_TRY(g_->is_constant(value) ? show(node, g_->values(value)) : error{});
        }
        XQUANT_TRY(feed(samples, job, listen));
        for (auto& [node, seen] : observers_) {
            if (observed_ == values::signal && seen.saw_only_zeros()) widen_zero_range(node, seen);
            const status stored = seen.store(*edit_, node, find_addend_bounds(node));
            if (stored.code() == errc::no_data) {
                edit_->note("no sample reached " + in_quotes(label_of(*g_, node)));
            } else if (!stored.ok()) {
                return about_tensor(label_of(*g_, node), error{stored});
            }
        }
        return {};
    }

private:
    error feed(const batch_source& samples, const job_options& job, const listener& listen) {
        auto opened = session::open(plain, job);
        if (!opened.ok()) return opened.status();
        std::size_t done = 0;
        for (std::size_t index = 0; index < samples.batch_count(); ++index) {
            const result<batch, error> fed = samples.read(index);
            if (!fed.ok()) return fed.status();
            const error failed = opened.value().run(fed.value().inputs, [&](value_id value, const tensor& made) {
                const auto found = stand_ins_.find(value);
                if (listen) listen(index, found == stand_ins_.end() ? value : g_->result(found->second), made);
                if (found != stand_ins_.end()) return show(found->second, fed.value().without_padding(made));
                const bool is_given = g_->is_input(value) && g_->block(value) == root_block;
                const status fit = is_given ? check_sample(made) : status{};
                return fit.ok() ? error{} : about_tensor(g_->name(value), error{fit});
            });
            if (!failed.ok()) return failed.within(place_of(done, fed.value().samples));
            done += fed.value().samples;
            if (job.progress) job.progress(done, samples.sample_count());
        }
        return {};
    }

    // Beyond these bounds an addend saturates the readers of the sum, whatever the other addend is within its range.
    // So a dead channel before a residual Add and a Relu sets no range.
    [[nodiscard]] range find_addend_bounds(node_id quantizer) const {
        const value_id addend = g_->result(quantizer);
        const node_id add = g_->sole_user(addend);
        if (observed_ != values::signal || !g_->is<ops::add>(add)) return unbounded_range;
        const auto other = observers_.find(g_->producer(g_->input(add, g_->input(add) == addend ? 1 : 0)));
        if (other == observers_.end()) return unbounded_range;
        const result<std::vector<range>> offsets = other->second.get_ranges();
        if (!offsets.ok() || offsets.value().size() != 1) return unbounded_range;
        const range offset = offsets.value()[0];
        const range sum = find_unsaturated_range(*g_, g_->result(add));
        return {sum.min - std::max(offset.max, 0.0F), sum.max - std::min(offset.min, 0.0F)};
    }

    // A range of zeros has the scale 1, and the next layer's int32 bias would be as coarse as its weights.
    void widen_zero_range(node_id node, node_observer& seen) {
        ops::fake_quant op = *g_->as<ops::fake_quant>(node);
        op.observer = observer_settings{};
        edit_->set_op(node, op);
        seen = node_observer{op, {}, {}};
        edit_->fail(error{seen.observe(tensor::scalar(1.0F))});
        edit_->note(in_quotes(label_of(*g_, node)) + " is 0 in every sample, so its range is set to [0, 1]");
    }

    static std::string place_of(std::size_t first, std::size_t count) {
        if (count <= 1) return "sample " + std::to_string(first);
        return "samples " + std::to_string(first) + " to " + std::to_string(first + count - 1);
    }

    error show(node_id node, const tensor& made) {
        const auto seen = observers_.find(node);
        if (seen == observers_.end()) return {};
        const status done = made.type() == element_type::float32 ? seen->second.observe(made) : errc::type_mismatch;
        return done.ok() ? error{} : about_tensor(label_of(*g_, node), error{done});
    }

    rewriter* edit_;
    const any_graph* g_;
    values observed_;
    std::map<node_id, node_observer> observers_;
    std::multimap<value_id, node_id> stand_ins_;
};

}  // namespace detail

class calibrate {
public:
    static constexpr auto name = "calibrate";

    // The samples must outlive the pass.
    explicit calibrate(const batch_source& samples, job_options job = {}) : samples_{&samples}, job_{std::move(job)} {}
    explicit calibrate(const batch_source&&, job_options = {}) = delete;

    error run(rewriter& edit) const { return detail::calibration{edit}.run(*samples_, job_); }

    error operator()(auto& g, pass_trace* trace = nullptr) const { return run_pass(*this, g, trace); }

private:
    const batch_source* samples_;
    job_options job_;
};

}  // namespace xq
