// Weights rearranged once, into the order in which the products read them.
#pragma once

#include <cstddef>
#include <span>

#include "xquant/codec/quantized_view.hpp"
#include "xquant/core/config.hpp"
#include "xquant/core/layout.hpp"
#include "xquant/kernels/gemm_compressed/operands.hpp"
#include "xquant/kernels/gemm_compressed/panel_source.hpp"

namespace xq {
namespace detail {

struct repacking;

}  // namespace detail

// A matrix in the caller's bytes, as `repack` left it. Only matvec and matmul read it.
template <detail::any_scheme Scheme>
class repacked_view {
public:
    using scheme_type = Scheme;

    [[nodiscard]] XQUANT_INLINE constexpr const Scheme& scheme() const noexcept { return parts_.scheme(); }
    [[nodiscard]] XQUANT_INLINE constexpr const xq::shape& shape() const noexcept { return parts_.shape(); }
    [[nodiscard]] XQUANT_INLINE constexpr std::span<const std::byte> bytes() const noexcept { return parts_.bytes(); }

private:
    friend detail::repacking;
    XQUANT_INLINE explicit constexpr repacked_view(const quantized_view<Scheme>& parts) noexcept : parts_{parts} {}

    quantized_view<Scheme> parts_;  // what it seems only for a matrix that has no panels, and is merely copied
};

namespace detail {

struct repacking {
    template <class Scheme>
    XQUANT_INLINE static constexpr repacked_view<Scheme> wrap(const quantized_view<Scheme>& parts) noexcept {
        return repacked_view<Scheme>{parts};
    }
    template <class Scheme>
    XQUANT_INLINE static constexpr quantized_view<Scheme> parts_of(const repacked_view<Scheme>& w) noexcept {
        return w.parts_;
    }
};

template <class T>
inline constexpr bool is_repacked = false;
template <class Scheme>
inline constexpr bool is_repacked<repacked_view<Scheme>> = true;

inline namespace XQUANT_ISA {

template <class Scheme>
constexpr result<std::size_t> repacked_size(const Scheme& scheme, const shape& matrix) noexcept {
    const result<layout> cut = layout_for(scheme, matrix);
    if (!cut.ok()) return cut.status();
    if (matrix.rank() != 2) return errc::shape_mismatch;
    const panel_plan plan = plan_panels(scheme, cut.value());
    if (!plan.exists()) return cut.value().bytes();
    const shape panels{divide_up(matrix[0], repacked_rows), plan.row_words(), 4 * repacked_rows};
    if (!panels.valid()) return errc::invalid_shape;
    return panels.size();
}

inline void repack_panel(const panel_source& from, std::size_t row, std::byte* to) noexcept {
    constexpr std::size_t most = 4 * tile_runs;
    tile_workspace room;
    for (const weight_plane& plane : {from.plan.codes, from.plan.scales, from.plan.zero_points}) {
        for (std::size_t lane = 0; lane < repacked_rows; lane += panel_rows) {
            const plane_reader reader{from, plane, row + lane};
            for (std::size_t first = 0; first < plane.words; first += most) {
                const std::size_t count = min(most, plane.words - first);
                reader.read({first, first + count}, room.codes, plane_reader::address_of(room.codes));
                for (std::size_t i = 0; i < count; ++i) {
                    __builtin_memcpy(to + from.repacked_at(plane, row + lane, first + i),
                                     room.codes + 4 * i * panel_rows, 4 * panel_rows);
                }
            }
        }
    }
}

template <class Scheme>
result<repacked_view<Scheme>> repack_view(const quantized_view<Scheme>& matrix, std::span<std::byte> room,
                                          part share) noexcept {
    const result<layout> checked = checked_layout(matrix);
    if (!checked.ok()) return checked.status();
    const result<std::size_t> size = repacked_size(matrix.scheme(), matrix.shape());
    if (!size.ok()) return size.status();
    if (room.size() < size.value()) return errc::buffer_too_small;
    if (share.index >= share.count) return errc::out_of_range;
    const layout& cut = checked.value();
    const std::span<const std::byte> source = matrix.bytes().first(cut.bytes());
    if (overlap(source, room.first(size.value()))) return errc::overlapping_buffers;

    const interval rows = share_of(cut.shape[0], repacked_rows, share);
    const status sound = check_decoding(float_source{matrix}, {rows.first * cut.shape[1], rows.last * cut.shape[1]});
    if (!sound.ok()) return sound;
    const panel_source from{plan_panels(matrix.scheme(), cut), source, cut.shape[0],
                            select_weight_microkernel<interleave_loop<row_lanes<Scheme>>>()};
    if (from.plan.exists()) {
        for (std::size_t row = rows.first; row < rows.last; row += repacked_rows) repack_panel(from, row, room.data());
    } else if (const interval some = share_of(source.size(), 1, share); some.first < some.last) {
        __builtin_memcpy(room.data() + some.first, source.data() + some.first, some.last - some.first);
    }
    return repacking::wrap(quantized_view<Scheme>{matrix.scheme(), room.first(size.value()), cut.shape});
}

}  // namespace XQUANT_ISA
}  // namespace detail

inline namespace XQUANT_ISA {

// These two give 0 for a shape that `repack` refuses, which says why.
template <detail::any_scheme Scheme>
[[nodiscard]] constexpr std::size_t repacked_bytes(const Scheme& scheme, const shape& matrix) noexcept {
    const result<std::size_t> size = detail::repacked_size(scheme, matrix);
    return size.ok() ? size.value() : 0;
}

template <detail::static_scheme Scheme>
[[nodiscard]] constexpr std::size_t repacked_bytes(const shape& matrix) noexcept {
    return repacked_bytes(Scheme{}, matrix);
}

// `bytes` may be longer than needed, and must outlive the view, which is ready once every part has succeeded.
template <detail::holder Holder, detail::range_of<std::byte> Bytes>
result<repacked_view<typename Holder::scheme_type>> repack(const Holder& w, Bytes&& bytes, part share = {}) noexcept {
    return detail::repack_view(detail::view_of(w), bytes, share);
}

}  // namespace XQUANT_ISA
}  // namespace xq
