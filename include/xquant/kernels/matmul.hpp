// Products with compressed weights, which are never decompressed as a whole: weight-kernels.md.
#pragma once

#include <cstddef>
#include <span>

#include "xquant/core/view.hpp"
#include "xquant/kernels/gemm_compressed/loops.hpp"
#include "xquant/kernels/gemm_compressed/operands.hpp"
#include "xquant/kernels/gemm_compressed/product.hpp"
#include "xquant/kernels/repack.hpp"

namespace xq {
namespace detail {

template <class T>
concept weight_matrix = holder<T> || is_repacked<T>;

inline namespace XQUANT_ISA {

// The product of all extents but the last.
constexpr std::size_t rows_of(shape x) noexcept {
    if (x.rank() == 0 || !x.valid()) return 0;
    x[-1] = 1;
    return x.size();
}

// These compile only the loops that the operands' types can lead to.
template <class X, class Scheme>
product_loops select_panel_loops(const Scheme& scheme, std::size_t x_rows) noexcept {
    return with_panel_format<product_loops>(scheme, [&]<class Format>() {
        using lanes = row_lanes<Format>;
        product_loops loops;
        loops.to_band = select_weight_microkernel<to_band_loop<Format>>();
        loops.band_floats = x_rows < 4 ? select_weight_microkernel<band_few_floats_loop<lanes>>()
                                       : select_weight_microkernel<band_floats_loop<lanes>>();
        if constexpr (holder<X>) {
            loops.tile_product = select_weight_microkernel<tile_product_loop<Format>>();
            loops.band_product = select_weight_microkernel<band_loop_for<Format>>();
        }
        return loops;
    });
}

// `budget` says how much of the scratch memory to use.
template <class Scheme, class X>
status multiply_weights(const quantized_view<Scheme>& w, bool repacked, const X& x, const view<float>& y,
                        std::span<std::byte> scratch, std::size_t budget, part share) noexcept {
    const result<layout> cut = checked_layout(w);
    if (!cut.ok()) return cut.status();
    const result<std::span<const std::byte>> input = checked_bytes(x);
    if (!input.ok()) return input.status();
    if (w.shape().rank() != 2 || x.shape().rank() == 0 || x.shape()[-1] != w.shape()[1]) return errc::shape_mismatch;
    const std::size_t outputs = w.shape()[0];
    const std::size_t columns = w.shape()[1];
    const std::size_t x_rows = rows_of(x.shape());
    shape wanted = x.shape();
    wanted[-1] = outputs;
    if (!wanted.valid()) return errc::invalid_shape;
    if (const status fits = check_shape(y, wanted); !fits.ok()) return fits;
    if (share.index >= share.count) return errc::out_of_range;
    const pass_workspace room{x_rows, columns, budget};
    if (scratch.size() < room.bytes()) return errc::buffer_too_small;
    const std::span<const std::byte> output = std::as_bytes(std::span{y.data(), y.size()});
    scratch = scratch.first(room.bytes());
    const std::span<const std::byte> weights = repacked ? w.bytes() : w.bytes().first(cut.value().bytes());
    const auto is_read = [&](std::span<const std::byte> bytes) {
        return overlap(bytes, input.value()) || overlap(bytes, weights);
    };
    if (is_read(output) || is_read(scratch) || overlap(output, scratch)) return errc::overlapping_buffers;

    using lanes = row_lanes<X>;
    const panel_source panels{plan_panels(w.scheme(), cut.value()), weights, outputs,
                              repacked ? nullptr : select_weight_microkernel<interleave_loop<lanes>>()};
    weight_product product{.weights = float_source{w},
                           .panels = panels,
                           .x = float_source{x},
                           .x_bytes = {},
                           .loops = select_panel_loops<X>(w.scheme(), x_rows),
                           .x_rows = x_rows,
                           .columns = columns,
                           .y = y.data(),
                           .outputs = share_of(outputs, repacked_rows, share)};
    if constexpr (holder<X>) product.x_bytes = byte_source{x};
    product.loops.float_dots = x_rows == 1 ? select_weight_microkernel<float_dots_loop<1, lanes>>()
                                           : select_weight_microkernel<float_dots_loop<3, lanes>>();
    return product.run(room, scratch.data());
}

template <class Left, class Right>
result<float> dot_of_views(const Left& left, const Right& right) noexcept {
    for (const status sound : {checked_bytes(left).status(), checked_bytes(right).status()}) {
        if (!sound.ok()) return sound;
    }
    const std::size_t size = left.shape().size();
    const bool one_is_flat = left.shape().rank() == 1 || right.shape().rank() == 1;
    if (one_is_flat ? size != right.shape().size() : left.shape() != right.shape()) return errc::shape_mismatch;

    const auto add_dot = select_weight_microkernel<float_dots_loop<1, row_lanes<Left>>>();
    alignas(64) float tiles[2][tile_size];
    float sum = 0;
    for (std::size_t first = 0; first < size; first += tile_size) {
        const std::size_t count = min(tile_size, size - first);
        if (const status done = float_source{left}(first, count, tiles[0]); !done.ok()) return done;
        if (const status done = float_source{right}(first, count, tiles[1]); !done.ok()) return done;
        add_dot(tiles[0], 1, count, {reinterpret_cast<const std::byte*>(tiles[1]), 0, 1, &sum}, 0);
    }
    return sum;
}

template <class Weights>
constexpr auto parts_of(const Weights& w) noexcept {
    if constexpr (is_repacked<Weights>)
        return repacking::parts_of(w);
    else
        return view_of(w);
}

}  // namespace XQUANT_ISA
}  // namespace detail

inline namespace XQUANT_ISA {

// For activations of this shape, whatever their type and the weights.
[[nodiscard]] constexpr std::size_t matmul_scratch_bytes(const shape& x) noexcept {
    return detail::pass_workspace{detail::rows_of(x), x.rank() == 0 ? 0 : x[-1], detail::pass_workspace::for_matmul}
        .bytes();
}

// y[..., n] = the sum of x[..., k] * w[n, k]. A part covers some n, and needs scratch memory of its own.
template <detail::weight_matrix Weights, detail::product_operand X, detail::dense Y>
status matmul(const Weights& w, X&& x, Y&& y, std::span<std::byte> scratch, part share = {}) noexcept {
    return detail::multiply_weights(detail::parts_of(w), detail::is_repacked<Weights>, detail::view_of(x),
                                    detail::as_result(view{y}), scratch, detail::pass_workspace::for_matmul, share);
}

// The same for one row of activations.
template <detail::weight_matrix Weights, detail::product_operand X, detail::dense Y>
status matvec(const Weights& w, X&& x, Y&& y, part share = {}) noexcept {
    using detail::pass_workspace;
    const auto row = detail::view_of(x);
    if (row.shape().valid() && detail::rows_of(row.shape()) != 1) return errc::shape_mismatch;
    std::byte scratch[pass_workspace{1, SIZE_MAX, pass_workspace::for_matvec}.bytes()];
    return detail::multiply_weights(detail::parts_of(w), detail::is_repacked<Weights>, row, detail::as_result(view{y}),
                                    scratch, pass_workspace::for_matvec, share);
}

// The sum of a[i] * b[i] over all elements. The two have one shape, or one of them is flat.
template <detail::holder Holder, detail::product_operand Other>
result<float> dot(const Holder& a, Other&& b) noexcept {
    return detail::dot_of_views(detail::view_of(a), detail::view_of(b));
}

}  // namespace XQUANT_ISA
}  // namespace xq
