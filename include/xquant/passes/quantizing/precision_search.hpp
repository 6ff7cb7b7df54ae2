// Finds the fewest tensors whose raised precision brings every output of a model to a minimum SQNR.
//
// "Noise" here is the noise power of the worst output, relative to that output's signal power.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <numeric>
#include <span>
#include <vector>

#include "xquant/passes/quantizing/mixed_precision.hpp"
#include "xquant/passes/quantizing/noise_ranking.hpp"
#include "xquant/passes/quantizing/output_meter.hpp"

namespace xq::detail {

inline double to_noise(double sqnr) { return std::pow(10.0, -std::max(sqnr, -1000.0) / 10); }

inline double get_worst_noise(const output_meter::losses& losses) {
    double noise = 0;
    for (const error_meter& loss : losses) noise = std::max(noise, to_noise(loss.sqnr()));
    return noise;
}

class precision_search {
public:
    precision_search(const mixed_precision_builder& builder, const output_meter& meter, const job_options& job)
        : builder_{&builder}, meter_{&meter}, job_{&job} {
        for (std::size_t i = 0; i < builder.sources().size(); ++i) {
            const noise_source& source = builder.sources()[i];
            // The search does not pay for the noise of a scheme that the caller chose.
            unraised_.push_back(source.is_overridden ? precision::ignored : precision::base);
            if (source.can_raise && !source.is_overridden) candidates_.push_back(i);
        }
    }

    // Returns the indices of the sources to raise, the noisiest first. `base_losses` are those of each probe.
    result<std::vector<std::size_t>, error> run(double min_sqnr, std::span<const output_meter::losses> base_losses) {
        // The search selects on the samples that it measures, so other samples do slightly worse.
        constexpr double margin_db = 1;
        const bool has_overrides = std::ranges::contains(unraised_, precision::ignored);
        const auto base_noise = has_overrides ? measure_raised(0) : get_worst_noise(output_meter::merge(base_losses));
        if (!base_noise.ok()) return base_noise.status();
        // Firmware has weights and other tensors that cannot be raised, whose noise may exceed the limit by itself.
        const bool can_raise_all = std::ranges::all_of(builder_->sources(), &noise_source::can_raise);
        const auto residual_noise = can_raise_all ? 0.0 : measure_raised(candidates_.size());
        if (!residual_noise.ok()) return residual_noise.status();
        const double attainable_noise = residual_noise.value() * to_noise(-margin_db);
        max_noise_ = std::max(to_noise(min_sqnr + margin_db), std::min(attainable_noise, to_noise(min_sqnr)));
        if (residual_noise.value() > max_noise_) max_noise_ = attainable_noise;
        if (base_noise.value() <= std::max(max_noise_, to_noise(min_sqnr))) return std::vector<std::size_t>{};

        const auto estimate = rank_candidates(base_losses, max_noise_ - residual_noise.value());
        if (!estimate.ok()) return estimate.status();
        const auto count = find_raised_count(estimate.value());
        if (!count.ok()) return count.status();
        candidates_.resize(count.value());
        return candidates_;
    }

private:
    static constexpr std::size_t max_measurement_count = 256;

    // Sorts the candidates by their noise, and returns how many must be raised if the noise of the rest adds up.
    result<std::size_t, error> rank_candidates(std::span<const output_meter::losses> base_losses, double max_noise) {
        // Ranking takes many runs, so it uses only the eighth of the probes with the most noise.
        std::vector<std::size_t> order(base_losses.size());
        std::ranges::iota(order, std::size_t{0});
        std::ranges::stable_sort(order, std::greater{}, [&](std::size_t i) { return get_worst_noise(base_losses[i]); });
        std::vector<output_meter::probe> probes;
        std::vector<output_meter::losses> probe_losses;
        for (const std::size_t index : std::span{order}.first(divide_up(order.size(), 8))) {
            probes.push_back(meter_->probes()[index]);
            probe_losses.push_back(base_losses[index]);
        }
        const double total_noise = get_worst_noise(output_meter::merge(base_losses));
        const double ratio = std::min(total_noise / get_worst_noise(output_meter::merge(probe_losses)), 1.0);

        const auto measure_group = [&](std::size_t first, std::size_t count) -> result<double, error> {
            std::vector precisions(unraised_.size(), precision::ignored);
            for (const std::size_t source : std::span{candidates_}.subspan(first, count))
                precisions[source] = precision::base;
            const auto noise = measure(precisions, probes);
            return noise.ok() ? noise.value() * ratio : noise;
        };
        const auto groups =
            rank_noise_sources(candidates_.size(), total_noise, max_noise / 2, max_measurement_count, measure_group);
        if (!groups.ok()) return groups.status();

        std::vector<std::size_t> ranked;
        std::vector<double> noises;
        for (const auto& [first, count, noise] : groups.value()) {
            ranked.append_range(std::span{candidates_}.subspan(first, count));
            noises.insert(noises.end(), count, noise / static_cast<double>(count));
        }
        candidates_ = std::move(ranked);
        std::size_t raised_count = noises.size();
        for (double sum = 0; raised_count > 1 && sum + noises[raised_count - 1] <= max_noise;)
            sum += noises[--raised_count];
        return raised_count;
    }

    // Doubles its steps away from `estimate`, and then bisects. Raising none fails, and raising all passes.
    result<std::size_t, error> find_raised_count(std::size_t estimate) {
        std::size_t failing = 0;
        std::size_t passing = candidates_.size();
        for (std::size_t count = estimate, step = 1; passing - failing > 1; step *= 2) {
            count = std::clamp(count, failing + 1, passing - 1);
            const auto noise = measure_raised(count);
            if (!noise.ok()) return noise.status();
            const bool passes = noise.value() <= max_noise_;
            (passes ? passing : failing) = count;
            step = std::min(step, divide_up(passing - failing, 2));
            count = passes ? count - step : count + step;
        }
        return passing;
    }

    // With the first `count` candidates raised, on all probes.
    result<double, error> measure_raised(std::size_t count) {
        std::vector<precision> precisions = unraised_;
        for (const std::size_t source : std::span{candidates_}.first(count)) precisions[source] = precision::raised;
        return measure(precisions, meter_->probes());
    }

    result<double, error> measure(std::span<const precision> precisions, std::span<const output_meter::probe> probes) {
        const auto model = builder_->build(precisions);
        if (!model.ok()) return model.status();
        const auto losses = meter_->measure(model.value().frozen, probes);
        if (!losses.ok()) return losses.status();
        const std::size_t expected_count = std::min(2 * candidates_.size(), max_measurement_count) + 16;
        if (job_->progress) job_->progress(std::min(++measurement_count_, expected_count), expected_count);
        return get_worst_noise(output_meter::merge(losses.value()));
    }

    const mixed_precision_builder* builder_;
    const output_meter* meter_;
    const job_options* job_;
    std::vector<precision> unraised_;
    std::vector<std::size_t> candidates_;  // indices of sources
    double max_noise_ = 0;
    std::size_t measurement_count_ = 0;
};

}  // namespace xq::detail
