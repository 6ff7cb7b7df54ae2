// Parameters where the caller keeps them, given as arrays or stored behind compressed codes, and a patch's worth of
// them on the stack.
#pragma once

#include <cstddef>
#include <cstdint>

#include "xquant/codec/selection/select_microkernel.hpp"
#include "xquant/codec/walk/arrays.hpp"
#include "xquant/codec/walk/walk.hpp"
#include "xquant/core/config.hpp"
#include "xquant/core/facts.hpp"
#include "xquant/core/layout.hpp"
#include "xquant/core/status.hpp"

namespace xq::detail::inline XQUANT_ISA {

// NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): filled for each patch
struct patch_params {
    constexpr patch_params(bool each_has_zero_point, std::int32_t others) noexcept
        : has_zero_points{each_has_zero_point} {
        for (std::size_t i = 0; i < widest_step; ++i) zero_points[i] = others;
    }
    explicit constexpr patch_params(const params& one_block) noexcept : patch_params{false, one_block.zero_point} {
        scales[0] = one_block.scale;
    }

    alignas(64) float scales[max_blocks + spread_slack];
    alignas(64) std::int32_t zero_points[max_blocks + spread_slack];
    alignas(64) float divisors[2][has_vectors ? max_blocks + spread_slack : 1];
    bool has_zero_points;

    [[nodiscard]] constexpr runs of(const piece& elements, lookahead ahead) const noexcept {
        const std::size_t mask = has_zero_points ? SIZE_MAX : 0;
        const std::size_t divisor = has_vectors ? elements.block : 0;
        return {.first = elements.first,
                .count = elements.count,
                .run = elements.run,
                .scales = scales + elements.block,
                .zero_points = zero_points + (elements.block & mask),
                .zero_point_mask = mask,
                .divisors = {divisors[0] + divisor, divisors[1] + divisor},
                .ahead = ahead.after(elements.offset)};
    }
};

struct param_reader {
    const std::byte* scales;
    scale_kind scale_type;
    pointer_to<widen_loop<f16>> widen;
    code_reader zero_points;  // of 0 bits if there are none, and of 32 if they are plain words
    std::int32_t zero_point;
    pointer_to<load_codes_loop<>> load_codes;

    [[nodiscard]] constexpr patch_params room() const noexcept { return {zero_points.bits != 0, zero_point}; }

    // These two return where the blocks' 32-bit words lie: in place, or else in `room`.
    constexpr const void* scale_words(std::size_t first, std::size_t count, float* room) const noexcept {
        const std::byte* const from = scales + first * bytes_of(scale_type);
        if (scale_type == scale_kind::f32) return from;
        widen(from, count, room);
        return room;
    }

    constexpr const void* zero_point_words(std::size_t first, std::size_t count, std::int32_t* room) const noexcept {
        if (zero_points.bits == 32) return zero_points.bytes + 4 * first;
        zero_points.read({first, count, 0, 1}, nullptr,
                         [&](const std::byte* fields, any_field kind) { load_codes(fields, kind, count, room); });
        return room;
    }

    constexpr void read(std::size_t first, std::size_t count, patch_params& to) const noexcept {
        if (scale_type == scale_kind::f32)
            copy_words(scales + 4 * first, count, to.scales);
        else
            scale_words(first, count, to.scales);

        if (zero_points.bits == 32)
            copy_words(zero_points.bytes + 4 * first, count, to.zero_points);
        else if (zero_points.bits != 0)
            zero_point_words(first, count, to.zero_points);
    }

private:
    template <class T>
    static constexpr void copy_words(const std::byte* from, std::size_t count, T* to) noexcept {
        prefetch_stretch(from, 4 * count, 4 * count);
        copy_from_bytes(to, from, count);
    }
};

struct param_writer {
    std::byte* scales;
    scale_kind scale_type;
    pointer_to<narrow_loop<f16>> narrow;
    code_writer zero_points;
    pointer_to<store_codes_loop<>> store_codes;

    constexpr void write(std::size_t first, std::size_t count, const patch_params& from) const noexcept {
        std::byte* const to = scales + first * bytes_of(scale_type);
        prefetch_stretch(to, count * bytes_of(scale_type), output_prefetch_bytes);
        if (scale_type == scale_kind::f32)
            copy_to_bytes(to, from.scales, count);
        else
            narrow(from.scales, count, to);

        if (zero_points.bits == 32) {
            copy_to_bytes(zero_points.bytes + 4 * first, from.zero_points, count);
        } else if (zero_points.bits != 0) {
            zero_points.write({first, count, 0, 1}, [&](std::byte* fields, any_field kind) {
                store_codes(from.zero_points, count, kind, fields);
            });
        }
    }
};

template <class Loop, class Scheme>
constexpr pointer_to<Loop> select_for_zero_points(const Scheme& /*scheme*/) noexcept {
    if constexpr (!scaled_scheme<Scheme> || zero_point_bits(Scheme{}) != 0)
        return pick<Loop>();
    else
        return nullptr;
}

template <class Scheme>
constexpr param_reader stored_param_reader(const Scheme& scheme, const layout& cut, const std::byte* bytes) noexcept {
    const std::byte* const scales = bytes + cut.code_bytes;
    code_reader zero_points = packed_reader(scheme, scales + cut.scale_bytes);
    zero_points.bits = zero_point_bits(scheme);
    return {scales,      stored_scale(scheme),       select_for_scales<widen_loop>(scheme),
            zero_points, default_zero_point(scheme), select_for_zero_points<load_codes_loop<>>(scheme)};
}

template <class Scheme>
constexpr param_writer stored_param_writer(const Scheme& scheme, const layout& cut, std::byte* bytes) noexcept {
    std::byte* const scales = bytes + cut.code_bytes;
    code_writer zero_points = packed_writer(scheme, scales + cut.scale_bytes);
    zero_points.bits = zero_point_bits(scheme);
    return {scales, stored_scale(scheme), select_for_scales<narrow_loop>(scheme), zero_points,
            select_for_zero_points<store_codes_loop<>>(scheme)};
}

}  // namespace xq::detail::inline XQUANT_ISA
