// Ranks the sources of a model's output noise in few runs. Noise powers roughly add, so a group of sources is measured
// at once, and only the noisiest group is split: k dominant sources among n take about 2 k log2(n / k) measurements.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <ranges>
#include <vector>

#include "xquant/core/status.hpp"
#include "xquant/host/error.hpp"

namespace xq::detail {

// The sources [first, first + count), and the noise that they cause when no other source is quantized.
struct noise_group {
    std::size_t first = 0;
    std::size_t count = 0;
    double noise = 0;
};

using group_measurer = std::function<result<double, error>(std::size_t first, std::size_t count)>;

// Returns groups that partition [0, source_count), by descending noise for each source. Groups are left unsplit once
// their total noise is at most `negligible_noise`, or after `max_measurement_count` measurements.
inline result<std::vector<noise_group>, error> rank_noise_sources(std::size_t source_count, double total_noise,
                                                                  double negligible_noise,
                                                                  std::size_t max_measurement_count,
                                                                  const group_measurer& measure) {
    std::vector<noise_group> ranked;
    std::vector<noise_group> pending{{0, source_count, total_noise}};
    const auto sum_pending_noise = [&] {
        return std::ranges::fold_left(pending | std::views::transform(&noise_group::noise), 0.0, std::plus{});
    };
    for (std::size_t measurement_count = 0;
         !pending.empty() && measurement_count < max_measurement_count && sum_pending_noise() > negligible_noise;) {
        const auto noisiest = std::ranges::max_element(pending, {}, &noise_group::noise);
        const noise_group group = *noisiest;
        pending.erase(noisiest);
        if (group.count <= 1) {
            ranked.push_back(group);
            continue;
        }
        const std::size_t half = group.count / 2;
        for (noise_group part : {noise_group{group.first, half}, {group.first + half, group.count - half}}) {
            const result<double, error> noise = measure(part.first, part.count);
            if (!noise.ok()) return noise.status();
            part.noise = noise.value();
            pending.push_back(part);
            ++measurement_count;
        }
    }
    ranked.append_range(pending);
    std::ranges::stable_sort(ranked, std::greater{}, [](const noise_group& group) {
        return group.noise / static_cast<double>(std::max<std::size_t>(group.count, 1));
    });
    return ranked;
}

}  // namespace xq::detail
