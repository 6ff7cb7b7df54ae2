// Which words are parameters of a scheme.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "xquant/codec/selection/select_microkernel.hpp"
#include "xquant/codec/walk/param_arrays.hpp"
#include "xquant/codec/walk/walk.hpp"
#include "xquant/core/config.hpp"
#include "xquant/core/facts.hpp"
#include "xquant/core/status.hpp"

namespace xq::detail::inline XQUANT_ISA {

class param_checker {
public:
    template <class Scheme>
    explicit constexpr param_checker(const Scheme& scheme) noexcept : any_outside_{pick<outside_loop<>>()} {
        const param_kind kind = param_kind_of(scheme);
        const coding format = coding_of(scheme);
        const bool may_be_zero = kind == param_kind::threshold || format.kind == format_kind::code_book;
        const bool is_integer = format.kind == format_kind::integer;
        scales_ = {-1, may_be_zero ? 0 : 1, infinity_bits - 1, errc::invalid_scale};
        zero_points_ = {-1, is_integer ? format.codes.q_min : 0, is_integer ? format.codes.q_max : 0,
                        errc::invalid_zero_point};
        if (kind == param_kind::limits)
            scales_ = zero_points_ = {magnitude_bits, 0, infinity_bits - 1, errc::invalid_range};
    }

    // Names the first block at fault. `room` is overwritten.
    constexpr status check(const param_reader& params, interval blocks, patch_params& room) const noexcept {
        for (std::size_t first = blocks.first; first < blocks.last; first += max_blocks) {
            const std::size_t count = min(max_blocks, blocks.last - first);
            if (!std::is_constant_evaluated() && all_valid(params, first, count, room)) continue;
            params.read(first, count, room);
            for (std::size_t i = 0; i < count; ++i) {
                if (!scales_.hold(bits_of(room.scales[i]))) return {scales_.fault, first + i};
                if (room.has_zero_points && !zero_points_.hold(room.zero_points[i]))
                    return {zero_points_.fault, first + i};
            }
        }
        return {};
    }

private:
    struct bounds {
        std::int32_t mask = 0;
        std::int32_t least = 0;
        std::int32_t most = 0;
        errc fault = errc::ok;

        [[nodiscard]] constexpr bool hold(std::int32_t word) const noexcept {
            return least <= (word & mask) && (word & mask) <= most;
        }
    };

    bool all_valid(const param_reader& params, std::size_t first, std::size_t count,
                   patch_params& room) const noexcept {
        const auto all_within = [&](const bounds& its, const void* words) {
            return !any_outside_(words, count, its.mask, its.least, its.most);
        };
        // Packed zero points need not be read if every pattern of their bits is a code.
        const int bits = params.zero_points.bits;
        const bool may_be_wrong =
            bits == 32 || (bits != 0 && zero_points_.most - zero_points_.least + 1 != std::int32_t{1} << bits);
        return all_within(scales_, params.scale_words(first, count, room.scales)) &&
               (!may_be_wrong || all_within(zero_points_, params.zero_point_words(first, count, room.zero_points)));
    }

    bounds scales_;
    bounds zero_points_;
    pointer_to<outside_loop<>> any_outside_;
};

}  // namespace xq::detail::inline XQUANT_ISA
