// Compression chooses the parameters, quantizes and packs, in one pass over memory.
#pragma once

#include <cstddef>
#include <span>

#include "xquant/codec/quantized_view.hpp"
#include "xquant/codec/walk/actions.hpp"
#include "xquant/codec/walk/apply_kernel.hpp"
#include "xquant/codec/walk/block_routines.hpp"
#include "xquant/codec/walk/chooser.hpp"
#include "xquant/codec/walk/layout_for.hpp"
#include "xquant/core/config.hpp"
#include "xquant/core/layout.hpp"
#include "xquant/core/view.hpp"

namespace xq {
namespace detail::inline XQUANT_ISA {

template <class Scheme>
constexpr status compress_sections(const Scheme& scheme, const value_reader& values, const layout& cut,
                                   std::byte* bytes, part share) noexcept {
    const walk over{cut};
    const interval elements = over.elements_of(share);
    const std::size_t size = cut.shape.size();
    const std::size_t blocks = cut.param_shape.size();
    const code_writer codes = packed_writer(scheme, bytes);
    const encoding action{scheme, select_encode_fast_path<held::packed>(scheme), values, codes, size};
    const param_writer stored = stored_param_writer(scheme, cut, bytes);
    const chooser choices{scheme, values};

    const bool has_the_end = size == 0 ? share.index == 0 : elements.first < size && elements.last == size;
    if (has_the_end) {
        codes.clear_padding_bits(size);
        stored.zero_points.clear_padding_bits(blocks);
        if (size == 0) return choices.write_for_nothing(blocks, stored);
    }
    return choices.for_each_patch(over, elements, [&](const patch& at, patch_params& chosen, lookahead ahead) {
        stored.write(at.first_block, at.blocks, chosen);
        apply_kernel(at, chosen, ahead, action);
    });
}

// Calls use(decode) for a sound tensor, where decode(elements, to) writes those elements. Laying the tensor out takes
// longer than decoding a row, so it is done once.
template <class Holder, class Use>
constexpr status with_decoder(const Holder& q, Use use) noexcept {
    const std::byte* const bytes = q.bytes().data();
    const auto for_blocks = [&](const auto& format) {
        return use([&](interval elements, auto* to) {
            return decode_blocks(format, bytes, 0, elements, {to, elements.first, elements.last - elements.first});
        });
    };
    return by_kind(q.scheme(), for_blocks, [&](const auto& scheme) {
        const layout cut = layout_for(scheme, q.shape()).value();
        const walk over{cut};
        const auto shortcut = select_decode_fast_path<held::packed>(scheme);
        const code_reader codes = packed_reader(scheme, bytes);
        const param_reader stored = stored_param_reader(scheme, cut, bytes);
        return use([&](interval elements, auto* to) {
            return apply_kernel_with(scheme, stored, over, elements, over.blocks_around(elements),
                                     decoding{scheme, shortcut, codes, to, elements});
        });
    });
}

// The tensor and the output are known to be sound.
template <class Holder, class T>
constexpr status decompress_checked(const Holder& q, interval elements, T* output) noexcept {
    return with_decoder(q, [&](auto decode) { return decode(elements, output); });
}

}  // namespace detail::inline XQUANT_ISA

inline namespace XQUANT_ISA {

// `bytes` may be longer than needed. All the parts together write what the whole would.
template <detail::any_scheme Scheme, detail::dense Values>
constexpr status compress_into(const Scheme& scheme, Values&& x, std::span<std::byte> bytes, part share = {}) noexcept {
    const auto input = detail::reading(x);
    const result<layout> cut = detail::layout_for(scheme, input);
    if (!cut.ok()) return cut.status();
    if (bytes.size() < cut.value().bytes()) return errc::buffer_too_small;
    if (share.index >= share.count) return errc::out_of_range;

    const detail::value_reader values{input.data()};
    const auto for_blocks = [&](const auto& format) {
        const detail::interval blocks = detail::share_of(cut.value().param_shape.size(), 1, share);
        return detail::encode_blocks(format, values, blocks,
                                     bytes.data() + blocks.first * detail::blocks_of(format).bytes);
    };
    return detail::by_kind(scheme, for_blocks, [&](const auto& scaled) {
        return detail::compress_sections(scaled, values, cut.value(), bytes.data(), share);
    });
}

template <detail::static_scheme Scheme, detail::dense Values>
constexpr status compress_into(Values&& x, std::span<std::byte> bytes, part share = {}) noexcept {
    return compress_into(Scheme{}, x, bytes, share);
}

template <detail::holder Holder, detail::dense Values>
constexpr status decompress(const Holder& q, Values&& y) noexcept {
    const view output{y};
    if (const status sound = q.status(); !sound.ok()) return sound;
    if (const status fits = detail::check_output(output, q.shape()); !fits.ok()) return fits;
    return detail::decompress_checked(q, {0, output.size()}, output.data());
}

// Rows are slices along the first axis.
template <detail::holder Holder, detail::dense Values>
constexpr status decompress_rows(const Holder& q, std::size_t first_row, std::size_t rows, Values&& y) noexcept {
    const view output{y};
    if (const status sound = q.status(); !sound.ok()) return sound;
    shape wanted = q.shape();
    if (wanted.rank() == 0) return errc::invalid_axis;
    if (first_row > wanted[0] || rows > wanted[0] - first_row) return errc::out_of_range;
    wanted[0] = first_row;
    const std::size_t first = wanted.size();
    wanted[0] = rows;
    if (const status fits = detail::check_output(output, wanted); !fits.ok()) return fits;
    return detail::decompress_checked(q, {first, first + output.size()}, output.data());
}

// Fills y with the elements from `first` on, in row-major order.
template <detail::holder Holder, detail::dense Values>
constexpr status decompress_range(const Holder& q, std::size_t first, Values&& y) noexcept {
    const view output{y};
    if (const status sound = q.status(); !sound.ok()) return sound;
    if (const status fits = detail::check_output(output, output.shape()); !fits.ok()) return fits;
    if (first > q.shape().size() || output.size() > q.shape().size() - first) return errc::out_of_range;
    return detail::decompress_checked(q, {first, first + output.size()}, output.data());
}

}  // namespace XQUANT_ISA
}  // namespace xq
