// The mappings that look at more than a block's peaks: absmean and the MSE search. Both shrink the peaks.
#pragma once

#include <cstddef>
#include <cstdint>

#include "xquant/codec/selection/select_microkernel.hpp"
#include "xquant/codec/walk/actions.hpp"
#include "xquant/codec/walk/param_arrays.hpp"
#include "xquant/codec/walk/patch_peaks.hpp"
#include "xquant/codec/walk/walk.hpp"
#include "xquant/core/config.hpp"
#include "xquant/core/facts.hpp"

namespace xq::detail::inline XQUANT_ISA {

// A scheme's rule, and the values that it is for.
struct bound_rule {
    value_reader values;
    coding format;
    any_stored storage;
    peak_finder finder;
    pointer_to<choose_loop<symmetric>> choose;

    constexpr errc apply(patch_peaks& peaks, std::size_t first, std::size_t count,
                         patch_params& params) const noexcept {
        return choose(peaks.from(first), count, format, storage, params.scales + first, params.zero_points + first);
    }
};

struct refiner {
    // Takes the parameters of the whole range, and leaves better ones.
    void (*refine)(const refiner&, const bound_rule&, const patch&, const patch_peaks&, patch_params&) = nullptr;
    fake_quant_kernel fake;
    pointer_to<error_loop<>> add_errors = nullptr;
};

// NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): each trial fills its arrays
class trials {
public:
    constexpr trials(const refiner& loops, const bound_rule& rule, const patch& at, const patch_peaks& peaks) noexcept
        : loops_{loops}, rule_{rule}, at_{at}, peaks_{peaks} {
        for (std::size_t b = 0; b < at.blocks; ++b) sizes_[b] = float_of(max(peaks.up[b], down(b)));
    }

    // Chooses for fraction_of(block) of each range. What a rule did for the whole it can do for a part, but a user's
    // may not, and then the whole is kept.
    template <class Fraction>
    constexpr void choose(Fraction fraction_of, patch_params& params) noexcept {
        for (const bool whole : {false, true}) {
            for (std::size_t b = 0; b < at_.blocks; ++b) {
                const float fraction = whole ? 1 : fraction_of(b);
                shrunk_.up[b] = bits_of(float_of(peaks_.up[b]) * fraction);
                shrunk_.down[b] = bits_of(float_of(down(b)) * fraction);
            }
            if (rule_.apply(shrunk_, 0, at_.blocks, params) == errc::ok) return;
        }
    }

    // Each block's squared error under the parameters, or without any the sum of its magnitudes.
    constexpr const std::int64_t* sums(patch_params* params) noexcept {
        alignas(64) float tile[tile_size];
        alignas(64) float faked[tile_size];
        alignas(64) std::int32_t terms[tile_size];
        for (std::size_t b = 0; b < at_.blocks; ++b) sums_[b] = 0;
        if (params != nullptr) loops_.fake.divisors.prepare(*params, at_.blocks);
        at_.for_each_piece([](const piece&) { return false; },
                           [&](const piece& next) {
                               const float* const values = rule_.values.read(next.first, next.count, tile);
                               if (params != nullptr) loops_.fake(values, params->of(next, at_.ahead()), faked, false);
                               loops_.add_errors(values, params != nullptr ? faked : nullptr, next.count, next.run,
                                                 sizes_ + next.block, terms, sums_ + next.block);
                           });
        return sums_;
    }

private:
    [[nodiscard]] constexpr std::int32_t down(std::size_t b) const noexcept {
        return rule_.finder.two_sided() ? peaks_.down[b] : peaks_.up[b];
    }

    const refiner& loops_;
    const bound_rule& rule_;
    const patch& at_;
    const patch_peaks& peaks_;
    patch_peaks shrunk_;
    float sizes_[max_blocks];
    std::int64_t sums_[max_blocks];
};

constexpr void refine_to_mean(const refiner& loops, const bound_rule& rule, const patch& at, const patch_peaks& peaks,
                              patch_params& params) noexcept {
    trials blocks{loops, rule, at, peaks};
    const std::int64_t* const sums = blocks.sums(nullptr);
    blocks.choose(
        [&](std::size_t b) {
            const std::size_t count = at.size_of(b);
            return static_cast<float>(static_cast<double>(sums[b]) / error_unit / static_cast<double>(count));
        },
        params);
}

// Tries every fifth of 80 fractions, then the eight around the best. The whole range comes first and wins ties.
constexpr void refine_to_least_error(const refiner& loops, const bound_rule& rule, const patch& at,
                                     const patch_peaks& peaks, patch_params& params) noexcept {
    constexpr int whole = 80;
    constexpr int coarse = 5;
    struct candidate {
        std::int64_t error;
        int parts;
        int centre;
    } best[max_blocks];
    for (std::size_t b = 0; b < at.blocks; ++b) best[b] = {INT64_MAX, whole, 0};

    trials blocks{loops, rule, at, peaks};
    const auto try_parts = [&](int offset) {
        const auto parts_of = [&](std::size_t b) { return min(best[b].centre + offset, whole); };
        blocks.choose([&](std::size_t b) { return static_cast<float>(parts_of(b)) / whole; }, params);
        const std::int64_t* const errors = blocks.sums(&params);
        for (std::size_t b = 0; b < at.blocks; ++b) {
            if (errors[b] < best[b].error) best[b] = {errors[b], parts_of(b), best[b].centre};
        }
    };
    for (int parts = whole; parts > 0; parts -= coarse) try_parts(parts);
    for (std::size_t b = 0; b < at.blocks; ++b) best[b].centre = best[b].parts;
    for (int offset = coarse - 1; offset > -coarse; --offset) {
        if (offset != 0) try_parts(offset);
    }
    blocks.choose([&](std::size_t b) { return static_cast<float>(best[b].parts) / whole; }, params);
}

template <class Scheme>
constexpr refiner refiner_of(const Scheme& scheme) noexcept {
    return {refinement_of(scheme) == refinement::mean ? refine_to_mean : refine_to_least_error,
            fake_quant_kernel{scheme}, pick<error_loop<>>()};
}

}  // namespace xq::detail::inline XQUANT_ISA
