// PaddleSlim's abs_max coding of an embedding table: rint(w / T * R), with one threshold T for the whole table.
#pragma once

#include <cfloat>
#include <cstddef>
#include <span>

#include "xquant/codec/min_max.hpp"
#include "xquant/codec/observers/range_observers.hpp"
#include "xquant/codec/quantized_view.hpp"
#include "xquant/codec/walk/actions.hpp"
#include "xquant/core/config.hpp"
#include "xquant/core/layout.hpp"
#include "xquant/core/scheme.hpp"
#include "xquant/formats/integers.hpp"

namespace xq {

template <int Bits>
using embedding_scheme = scheme<symmetric, narrow_ints<Bits>, per_tensor, conventions::paddle_linear>;

namespace detail::inline XQUANT_ISA {

// The convention multiplies by R / T, which breaks some ties the other way. Given w / T and a threshold of 1, it
// multiplies by R alone.
template <class Scheme, class T>
result<std::size_t> compress_table(view<const T> table, std::span<std::byte> bytes, float limit) noexcept {
    const result<range> whole = min_max(table);
    if (!whole.ok()) return whole.status();
    const result<layout> cut = layout_of<Scheme>(table.shape());
    if (!cut.ok()) return cut.status();
    if (bytes.size() < cut.value().bytes()) return errc::buffer_too_small;

    const float threshold = min(abs_max(whole.value()), limit);
    const value_reader values{table.data()};
    const auto divide = pick<ratio_loop<>>();
    alignas(64) float tile[tile_size];
    alignas(64) float ratios[tile_size];
    const patch_params unit{params{}};
    std::size_t clipped = 0;
    for (std::size_t first = 0; first < table.size(); first += tile_size) {
        const std::size_t count = min(tile_size, table.size() - first);
        clipped += divide(values.read(first, count, tile), count, threshold > 0 ? threshold : 1, ratios);
        const code_writer codes = packed_writer(Scheme{}, bytes.data() + first * (Scheme::bits / 8));
        encoding{Scheme{}, nullptr, value_reader{ratios}, codes, count}(unit.of({0, count, 0, count}, {}));
    }
    store_bytes(bytes.data() + cut.value().code_bytes, threshold);
    return clipped;
}

}  // namespace detail::inline XQUANT_ISA

inline namespace XQUANT_ISA {

// Writes the bytes of embedding_scheme<8> or <16>, and returns how many values it clipped to the threshold.
template <detail::dense Values>
result<std::size_t> compress_embedding_into(int bits, Values&& table, std::span<std::byte> bytes,
                                            float threshold = FLT_MAX) noexcept {
    if ((bits != 8 && bits != 16) || !(0 < threshold && threshold <= FLT_MAX)) return errc::invalid_setting;
    return bits == 8 ? detail::compress_table<embedding_scheme<8>>(detail::reading(table), bytes, threshold)
                     : detail::compress_table<embedding_scheme<16>>(detail::reading(table), bytes, threshold);
}

// Into storage that exists, whose scheme is one of those two. The table has its shape, or is flat.
template <detail::dense Values, detail::holder Holder>
    requires requires(Holder& q) { q.writable_bytes(); }
result<std::size_t> compress_embedding(Values&& table, Holder& q, float threshold = FLT_MAX) noexcept {
    descriptor its;
    if constexpr (detail::static_scheme<typename Holder::scheme_type>)
        its = describe<typename Holder::scheme_type>();
    else
        its = q.scheme();
    if (its != describe<embedding_scheme<8>>() && its != describe<embedding_scheme<16>>()) return errc::invalid_scheme;
    if (const status fits = detail::check_shape(detail::reading(table), q.shape()); !fits.ok()) return fits;
    return compress_embedding_into(its.bits, table, q.writable_bytes(), threshold);
}

}  // namespace XQUANT_ISA
}  // namespace xq
