// Chooses each patch's parameters from its values, and hands the patch on while it is in cache.
#pragma once

#include <cstddef>
#include <cstdint>

#include "xquant/codec/selection/select_microkernel.hpp"
#include "xquant/codec/walk/param_arrays.hpp"
#include "xquant/codec/walk/patch_peaks.hpp"
#include "xquant/codec/walk/refine.hpp"
#include "xquant/codec/walk/walk.hpp"
#include "xquant/core/config.hpp"
#include "xquant/core/facts.hpp"

namespace xq::detail::inline XQUANT_ISA {

// The parameters of one block, as two words.
template <class Scheme>
result<params> choose_for_range(const Scheme& scheme, range values) noexcept {
    params words;
    const status chosen = with_rule(scheme, [&]<class Rule>() {
        const auto made = choose_checked<Rule>(values, coding_of(scheme), any_stored{stored_scale(scheme)});
        if (made.ok()) words = made.value();
        return made.status();
    });
    if (!chosen.ok()) return chosen;
    return words;
}

class chooser {
public:
    // A descriptor must outlive the chooser.
    template <class Scheme>
    constexpr chooser(const Scheme& scheme, const value_reader& values) noexcept
        : rule_{.values = values,
                .format = coding_of(scheme),
                .storage = {stored_scale(scheme)},
                .finder = with_rule(scheme, []<class Rule>() { return peak_finder::with<keys_for<Rule>>(); }),
                .choose = select_choose(scheme)},
          has_zero_points_{zero_point_bits(scheme) != 0},
          refines_{refinement_of(scheme) != refinement::none} {
        if constexpr (scaled_scheme<Scheme>) {
            if constexpr (refinement_of(Scheme{}) != refinement::none) refiner_ = refiner_of(scheme);
        } else {
            refiner_ = refiner_of(scheme);
        }
    }

    [[nodiscard]] constexpr patch_params room() const noexcept {
        return {has_zero_points_, resting_zero_point(rule_.format)};
    }

    // Calls use(patch, params, ahead). A value that is not finite is named before any other fault.
    template <class Use>
    constexpr status for_each_patch(const walk& over, interval elements, Use use) const noexcept {
        patch_peaks peaks;
        patch_params params = room();
        const status done = over.for_each_patch(elements, true, [&](const patch& next) {
            const auto [first_pass, second_pass] = fetching_for(next);
            rule_.finder.find(rule_.values, next, peaks, first_pass);
            if (const status chosen = choose(next.first_block, next.blocks, peaks, params); !chosen.ok()) return chosen;
            if (refines_) refiner_.refine(refiner_, rule_, next, peaks, params);
            use(next, params, second_pass);
            return status{};
        });
        if (done.ok()) return done;
        const status finite = rule_.values.check_finite(elements);
        return finite.ok() ? done : finite;
    }

    // The blocks of an empty tensor get the parameters of zeros.
    constexpr status write_for_nothing(std::size_t blocks, const param_writer& to) const noexcept {
        patch_peaks peaks;
        patch_params params = room();
        rule_.finder.clear(max_blocks, peaks);
        if (const status chosen = choose(0, min(blocks, max_blocks), peaks, params); !chosen.ok()) return chosen;
        for (std::size_t first = 0; first < blocks; first += max_blocks)
            to.write(first, min(max_blocks, blocks - first), params);
        return {};
    }

private:
    struct fetching {
        lookahead first_pass;
        lookahead second_pass;
    };

    // Of each stretch, the front is fetched by the second pass of the patch before, and the rest by the first pass,
    // which stays `lead`, or a few rows, ahead of itself. A patch that outgrows the cache is fetched whole by both.
    static constexpr fetching fetching_for(const patch& at) noexcept {
        constexpr std::size_t max_in_cache = std::size_t{1} << 17;
        if (at.lines() * at.length > max_in_cache) return {at.ahead(), at.ahead()};

        // Intel's cores keep few reads in flight. Others need the whole lead, and each float's four bytes shared as
        // the passes share the time: a line in the first cache takes longer to code than to measure.
        const bool is_intel = runs_on_intel();
        const std::size_t lead = is_intel ? prefetch_bytes / 4 : prefetch_bytes;
        const std::size_t second = !is_intel && at.lines() == 1 ? 3 : 2;
        const std::size_t first = sizeof(float) - second;
        const std::size_t to_next = at.to_next * sizeof(float);
        if (at.is_one_stretch()) return {{lead + at.rows * at.length * second, first}, {lead + to_next, second}};
        const std::size_t rows_ahead = is_intel ? 1 : 3;
        return {{rows_ahead * at.stride * sizeof(float) + at.length * second, first}, {to_next, second}};
    }

    constexpr status choose(std::size_t first, std::size_t count, patch_peaks& peaks,
                            patch_params& params) const noexcept {
        if (rule_.apply(peaks, 0, count, params) == errc::ok) return {};
        for (std::size_t i = 0;; ++i) {
            if (const errc fault = rule_.apply(peaks, i, 1, params); fault != errc::ok) return {fault, first + i};
        }
    }

    bound_rule rule_;
    refiner refiner_;
    bool has_zero_points_;
    bool refines_;
};

}  // namespace xq::detail::inline XQUANT_ISA
