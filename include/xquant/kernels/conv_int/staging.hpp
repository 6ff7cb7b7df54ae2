// A band of the input, copied to scratch with its padding and in the type that is multiplied. The loops that follow
// then meet no border, and what they read beyond a run is multiplied by zero.
#pragma once

#include <cstddef>
#include <cstdint>

#include "xquant/core/config.hpp"
#include "xquant/kernels/conv_int/panels.hpp"
#include "xquant/kernels/integer/code_runs.hpp"
#include "xquant/simd/code_lanes.hpp"
#include "xquant/simd/memory.hpp"

namespace xq::detail::integer::inline XQUANT_ISA {

inline constexpr std::size_t tile_pixels = 48;  // whole passes of 6 or of 8
inline constexpr std::size_t max_tile_pixels = 72;

// The inputs [first, first + count) of an axis: padding, then data, then padding again.
struct stretch {
    XQUANT_INLINE stretch(std::ptrdiff_t first, std::size_t count, std::size_t inputs) noexcept
        : lead{min(static_cast<std::size_t>(max<std::ptrdiff_t>(-first, 0)), count)},
          source{min(static_cast<std::size_t>(max<std::ptrdiff_t>(first, 0)), inputs)},
          data{min(inputs - source, count - lead)},
          trail{count - lead - data} {}

    std::size_t lead;
    std::size_t source;
    std::size_t data;
    std::size_t trail;
};

template <class I>
class stage {
public:
    stage(const convolution_args& job, const phase& y, const phase& x, const panel_layout& layout) noexcept
        : pixel_bytes{layout.is_depthwise ? 4 * job.outputs() : 4 / layout.parts * job.inputs()},
          line_step{x.span(x.outputs) * pixel_bytes},
          output_row_step{(layout.is_depthwise ? layout.rows : y.stride) * line_step},
          tap_row_step{(layout.is_depthwise ? 1 : y.dilation) * line_step},
          y_{y},
          layout_{layout},
          columns_{-x.before, x.span(x.outputs), x.inputs},
          code_bytes_{bytes_of(job.input.type)},
          channels_{job.inputs()},
          row_codes_{x.inputs * job.inputs()},
          copies_{job.group_outputs} {}

    // The output rows of a band. It fits the nearest cache, unless neighbouring bands would then copy the same long
    // rows again and again.
    [[nodiscard]] std::size_t band_rows() const noexcept {
        const bool of_pixels = line_step == pixel_bytes && !layout_.is_depthwise;
        const std::size_t fit =
            (of_pixels || layout_.is_depthwise ? 20 * 1024 : 96 * 1024) / max<std::size_t>(output_row_step, 1);
        const std::size_t rows = of_pixels ? max(fit - fit % tile_pixels, tile_pixels) : max<std::size_t>(fit, 1);
        return y_.outputs <= rows + rows / 2 ? y_.outputs : rows;
    }
    // With room for a register written or read past the end.
    [[nodiscard]] std::size_t bytes() const noexcept {
        return (layout_.is_depthwise ? band_rows() * layout_.rows : y_.span(band_rows())) * line_step + sizeof(I);
    }

    void fill(const std::byte* image, std::size_t first_row, std::size_t rows, std::byte* to) const noexcept {
        if (layout_.is_depthwise) {
            for (std::size_t row = first_row; row < first_row + rows; ++row) {
                for (std::size_t line = 0; line < layout_.rows; ++line)
                    to = zip_line(image, row, line * layout_.parts, to);
            }
        } else {
            const stretch lines{y_.input_at(first_row, 0), y_.span(rows), y_.inputs};
            to = pad(to, lines.lead * line_step);
            to = copy_lines(image + lines.source * row_codes_ * code_bytes_, lines.data, to);
            to = pad(to, lines.trail * line_step);
        }
        pad(to, sizeof(I));
    }

    std::size_t pixel_bytes;
    std::size_t line_step;
    std::size_t output_row_step;
    std::size_t tap_row_step;

private:
    XQUANT_INLINE std::byte* pad(std::byte* to, std::size_t bytes) const noexcept {
        const I padding = layout_.repeated(layout_.zero_point);
        for (std::size_t i = 0; i < bytes; i += sizeof(I)) store_bytes(to + i, padding);
        return to + bytes;
    }

    std::byte* copy_lines(const std::byte* from, std::size_t lines, std::byte* to) const noexcept {
        if (columns_.lead + columns_.trail == 0 && columns_.data * channels_ == row_codes_) {
            return copy(from, lines * row_codes_, to);
        }
        for (std::size_t line = 0; line < lines; ++line) {
            to = pad(to, columns_.lead * pixel_bytes);
            to = copy(from + (line * row_codes_ + columns_.source * channels_) * code_bytes_, columns_.data * channels_,
                      to);
            to = pad(to, columns_.trail * pixel_bytes);
        }
        return to;
    }

    std::byte* copy(const std::byte* from, std::size_t count, std::byte* to) const noexcept {
        if (code_bytes_ == 1 && !layout_.has_bytes) {
            const I flip = layout_.flip;
            for_each_register<I>(count, [&](std::size_t i, std::size_t some) XQUANT_INLINE_LAMBDA {
                code_lanes<I>::template store<2>(to + 2 * i, code_lanes<I>::template load<1>(from + i, some) ^ flip,
                                                 width<I>);
            });
            return to + 2 * count;
        }
        const I flips = layout_.repeated(layout_.flip);
        const std::size_t bytes = count * code_bytes_;
        std::size_t i = 0;
        for (; i + sizeof(I) <= bytes; i += sizeof(I)) store_bytes(to + i, load_bytes<I>(from + i) ^ flips);
        if (i < bytes) {
            __builtin_memcpy(to + i, from + i, bytes - i);
            store_bytes(to + i, load_bytes<I>(to + i) ^ flips);
        }
        return to + bytes;
    }

    struct zipper {
        const std::byte* rows[4];
        int shifts[4];
        std::size_t count;
        std::int32_t constant;  // flips for the rows that are there, and padding for the others
    };

    // For each input of a line, a word of the codes that a column of taps meets.
    std::byte* zip_line(const std::byte* image, std::size_t row, std::size_t first_tap, std::byte* to) const noexcept {
        zipper zip{{}, {}, 0, layout_.repeated(layout_.zero_point)};
        for (std::size_t tap = first_tap; tap < min(first_tap + layout_.parts, y_.taps); ++tap) {
            const auto source = static_cast<std::size_t>(y_.input_at(row, tap));
            if (source >= y_.inputs) continue;
            const auto shift = static_cast<int>((tap - first_tap) * 32 / layout_.parts);
            zip.constant ^= ((layout_.zero_point ^ layout_.flip) & (layout_.has_bytes ? 0xFF : 0xFFFF)) << shift;
            zip.rows[zip.count] = image + (source * row_codes_ + columns_.source * channels_) * code_bytes_;
            zip.shifts[zip.count++] = shift;
        }
        to = pad(to, columns_.lead * pixel_bytes);
        const std::size_t count = columns_.data * channels_;
        if (zip.count == 0)
            pad(to, 4 * count);
        else if (code_bytes_ == 2)
            (zip.count == 1 ? zip_rows<2, 1> : zip_rows<2, 2>)(zip, count, to);
        else if (zip.count <= 2)
            (zip.count == 1 ? zip_rows<1, 1> : zip_rows<1, 2>)(zip, count, to);
        else if constexpr (multiplies_bytes)
            (zip.count == 3 ? zip_rows<1, 3> : zip_rows<1, 4>)(zip, count, to);
        if (copies_ > 1) {  // A channel that feeds several outputs is repeated, from the end so as to work in place.
            for (std::size_t i = count; i-- > 0;) {
                const auto word = load_bytes<std::int32_t>(to + 4 * i);
                for (std::size_t copy = 0; copy < copies_; ++copy) store_bytes(to + 4 * (i * copies_ + copy), word);
            }
        }
        return pad(to + columns_.data * pixel_bytes, columns_.trail * pixel_bytes);
    }

    template <std::size_t Bytes, std::size_t Rows>
    static void zip_rows(const zipper& given, std::size_t count, std::byte* to) noexcept {
        const zipper zip = given;  // A store of bytes might change the original.
        for_each_register<I>(count, [&](std::size_t i, std::size_t some) XQUANT_INLINE_LAMBDA {
            I words = zip.constant;
#pragma GCC unroll 4
            for (std::size_t k = 0; k < Rows; ++k) {
                words = words ^ (code_lanes<I>::template load<Bytes>(zip.rows[k] + Bytes * i, some) << zip.shifts[k]);
            }
            store_bytes(to + 4 * i, words);
        });
    }

    const phase& y_;
    const panel_layout& layout_;
    stretch columns_;
    std::size_t code_bytes_;
    std::size_t channels_;
    std::size_t row_codes_;
    std::size_t copies_;
};

}  // namespace xq::detail::integer::inline XQUANT_ISA
