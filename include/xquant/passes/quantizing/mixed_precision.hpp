// Builds Q/DQ models from one calibration, with a chosen precision for each quantized tensor.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "xquant/passes/quantizing/quantizing_steps.hpp"

namespace xq::detail {

// A tensor whose rounding adds noise.
struct noise_source {
    std::string name;
    node_id quantizer;  // none for a table
    bool is_weight = false;
    bool can_raise = true;
    bool is_overridden = false;  // The caller chose its scheme.
};

enum class precision : std::uint8_t {
    base,
    raised,   // float32 for the portable target, and 16 bits for firmware
    ignored,  // float32, to measure other sources
};

struct quantized_model {
    any_graph faked;
    any_graph frozen;
    std::vector<std::string> notes;
    std::vector<weight_outcome> tables;
};

class mixed_precision_builder {
public:
    // `faked` is `float_graph` with its fake-quant nodes, and is not calibrated yet.
    mixed_precision_builder(const quantizing_steps& steps, const any_graph& float_graph, any_graph faked,
                            const batch_source& samples)
        : steps_{&steps},
          float_graph_{&float_graph},
          samples_{&samples},
          faked_{std::move(faked)},
          corrector_{faked_, samples} {}

    error calibrate(const job_options& job) { return steps_->observe(faked_, *samples_, job, &corrector_, notes_); }

    // Lists the sources of `base_model`, in topological order. For firmware, it calibrates their 16-bit ranges.
    error find_sources(const quantized_model& base_model, const job_options& job) {
        if (is_firmware()) {
            wide_ = *float_graph_;
            std::vector<std::string> notes;
            XQUANT_TRY(steps_->insert_wide(wide_));
            XQUANT_TRY(steps_->observe(wide_, *samples_, job, nullptr, notes));
        }
        for (const weight_outcome& table : base_model.tables) {
            if (!table.why_kept.empty()) continue;
            sources_.push_back({table.name, {}, true, !is_firmware(), table.scheme != steps_->table_scheme()});
        }
        for (const node_id node : faked_.nodes()) {
            if (!quantizes(faked_, node)) continue;
            noise_source& source = sources_.emplace_back(label_of(faked_, node), node);
            for (const use read : faked_.uses(faked_.result(node))) {
                const auto facts = fake_quantized_layer(faked_, read.node);
                if (!facts || facts->weight != read.input) continue;
                source.is_weight = true;
                source.is_overridden = source.is_overridden || steps_->is_overridden(*float_graph_, read.node);
            }
            if (is_firmware()) source.can_raise = get_scheme(wide_, node) != get_scheme(faked_, node);
        }
        return {};
    }

    [[nodiscard]] std::span<const noise_source> sources() const { return sources_; }

    // `precisions` has an entry for each source, so it is empty before find_sources.
    [[nodiscard]] result<quantized_model, error> build(std::span<const precision> precisions = {}) const {
        quantized_model model{faked_, {}, notes_, {}};
        std::vector<std::string> float_weights;
        {
            rewriter edit{model.faked};
            for (std::size_t i = 0; i < precisions.size(); ++i) {
                const noise_source& source = sources_[i];
                if (precisions[i] == precision::base) continue;
                if (precisions[i] == precision::raised && is_firmware()) {
                    edit.set_op(source.quantizer, wide_.op(source.quantizer));
                    set_parameters(edit, source.quantizer, parameters_of(wide_, source.quantizer), {});
                    continue;
                }
                if (source.is_weight) float_weights.push_back(source.name);
                if (!source.quantizer) continue;
                edit.before(source.quantizer);
                edit.replace(source.quantizer, model.faked.input(source.quantizer));
            }
            // An input that is only ignored will be quantized in the result.
            steps_->widen_weights(edit, *float_graph_, [&](use read) {
                const auto source = std::ranges::find(
                    sources_, find_quantizer(faked_, faked_.input(read.node, read.input)), &noise_source::quantizer);
                return source != sources_.end() && source->quantizer &&
                       precisions[static_cast<std::size_t>(source - sources_.begin())] == precision::raised;
            });
            edit.finish();
        }
        XQUANT_TRY(steps_->correct_biases(model.faked, corrector_));
        model.frozen = model.faked;
        XQUANT_TRY(steps_->finish(model.frozen, model.notes, &model.tables, float_weights));
        return model;
    }

private:
    [[nodiscard]] bool is_firmware() const { return steps_->target() == deployment_target::firmware; }

    static const descriptor& get_scheme(const graph_view& g, node_id quantizer) {
        return g.as<ops::fake_quant>(quantizer)->scheme;
    }

    const quantizing_steps* steps_;
    const any_graph* float_graph_;
    const batch_source* samples_;
    any_graph faked_;
    any_graph wide_;  // has the nodes of faked_, with 16-bit activations
    bias_corrector corrector_;
    std::vector<std::string> notes_;
    std::vector<noise_source> sources_;
};

}  // namespace xq::detail
