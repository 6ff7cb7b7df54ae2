// Tiles of a matrix, which is either interleaved as it is read, or has been once and for all.
//
// Repacked, the panels of codes come first, then those of scales and of zero points. The last row fills a short panel.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "xquant/codec/walk/walk.hpp"
#include "xquant/core/packed_code.hpp"
#include "xquant/kernels/gemm_compressed/loops.hpp"
#include "xquant/kernels/gemm_compressed/panel_plan.hpp"
#include "xquant/kernels/gemm_compressed/tiles.hpp"
#include "xquant/simd/cache.hpp"

namespace xq::detail::inline XQUANT_ISA {

// Spares the usual divisor a slow instruction. GCC would drop a test for equality.
XQUANT_INLINE std::size_t divide_down(std::size_t a, std::size_t b) noexcept { return b > 1 ? a / b : a; }

// For the planes of a tile, each with the words that interleave_loop may add.
struct tile_workspace {
    static constexpr std::size_t word = 4 * panel_rows;
    static constexpr std::size_t slack = panel_rows / 2;

    alignas(word) std::byte codes[(tile_runs * ggml::q8_0::block_bytes / 4 + slack) * word];
    std::byte scales[(tile_runs + slack) * word];
    std::byte zero_points[(tile_runs / 4 + 1 + slack) * word];
};

struct panel_source {
    panel_plan plan;
    std::span<const std::byte> bytes;
    std::size_t rows;
    pointer_to<interleave_loop<>> interleave;  // null once repacked

    [[nodiscard]] bool is_repacked() const noexcept { return interleave == nullptr; }

    // Where a word of a row lies once it is.
    [[nodiscard]] std::size_t repacked_at(const weight_plane& plane, std::size_t row, std::size_t word) const noexcept {
        word += divide_up(rows, repacked_rows) * plane.words_before + row / repacked_rows * plane.words;
        return 4 * (word * repacked_rows + row % repacked_rows);
    }
};

// One plane of the rows of a panel.
class plane_reader {
public:
    [[gnu::noinline]] plane_reader(const panel_source& source, const weight_plane& plane, std::size_t row) noexcept
        : source_{source}, plane_{plane}, row_{row} {
        if (plane.bits == 0 || source.is_repacked()) return;
        for (std::size_t lane = 0; lane < panel_rows; ++lane) {
            const std::size_t entry = first_entry(lane);
            starts_[lane] =
                source.bytes.data() + plane.offset + (plane.bits == 4 ? entry / 2 : entry * (plane.bits / 8));
        }
    }

    // Those words of the panel, which may be put in `room`. It needs the slack of a tile_workspace.
    const std::byte* read(interval words, std::byte* room, std::uintptr_t ahead) const noexcept {
        if (source_.is_repacked()) return source_.bytes.data() + source_.repacked_at(plane_, row_, words.first);
        if (plane_.bits == 4 && plane_.entries % 2 != 0)
            read_nibbles(words, room);
        else
            source_.interleave(starts_, source_.bytes.data() + source_.bytes.size(), words.first, words.last, room,
                               ahead);
        return room;
    }

    // Each row's next ones are asked for a panel ahead.
    [[gnu::noinline]] tile_params read_params(interval groups, std::byte* room) const noexcept {
        if (plane_.bits == 0) return {};
        const std::size_t first_bit = groups.first * plane_.bits;
        const interval words{first_bit / 32, divide_up(groups.last * plane_.bits, 32)};
        const std::size_t panel_bytes = 4 * panel_rows * plane_.words;
        const std::byte* const found = read(words, room, address_of(room));
        const std::uintptr_t here =
            source_.is_repacked() ? address_of(found) : address_of(starts_[0]) + 4 * panel_rows * words.first;
        prefetch_range(here + panel_bytes, 4 * panel_rows * (words.last - words.first));
        return {found, first_bit % 32};
    }

    static std::uintptr_t address_of(const std::byte* at) noexcept { return reinterpret_cast<std::uintptr_t>(at); }

private:
    [[nodiscard]] std::size_t first_entry(std::size_t lane) const noexcept {
        const std::size_t row = min(row_ + lane, source_.rows - 1);
        return divide_down(row, plane_.rows_alike) * plane_.entries;
    }

    // Every other row starts inside a byte.
    [[gnu::noinline]] void read_nibbles(interval words, std::byte* to) const noexcept {
        __builtin_memset(to, 0, (words.last - words.first) * 4 * panel_rows);
        for (std::size_t lane = 0; lane < panel_rows; ++lane) {
            for (std::size_t i = 8 * words.first; i < min(8 * words.last, plane_.entries); ++i) {
                const std::int32_t code =
                    packed_code(source_.bytes.data() + plane_.offset, first_entry(lane) + i, 4, false);
                set_packed_code(to + 4 * ((i / 8 - words.first) * panel_rows + lane), i % 8, 4, code);
            }
        }
    }

    const panel_source& source_;
    const weight_plane& plane_;
    std::size_t row_;
    const std::byte* starts_[panel_rows]{};
};

// The tiles of a panel, in order, for a pass over some runs that reads so many panels at a time.
class panel_reader {
public:
    panel_reader(const panel_source& source, std::size_t row, interval pass, std::size_t panels) noexcept
        : source_{source},
          codes_{source, source.plan.codes, row},
          scales_{source, source.plan.scales, row},
          zero_points_{source, source.plan.zero_points, row},
          length_{4 * (code_words(pass.last) - code_words(pass.first))},
          row_bytes_{source.plan.codes.entries >> (source.plan.codes.bits == 4 ? 1 : 0)},
          later_row_{plane_reader::address_of(source.bytes.data()) + (row + panels * panel_rows) * row_bytes_ +
                     4 * code_words(pass.first)} {}

    // If it `shares` the asking, the tile's own loop does the rest.
    weight_tile next(interval runs, bool shares, tile_workspace& room) noexcept {
        const panel_plan& plan = source_.plan;
        const interval words{code_words(runs.first), code_words(runs.last)};
        const std::size_t bytes = 4 * panel_rows * (words.last - words.first);
        weight_tile made;
        made.runs = runs.last - runs.first;
        made.word_stride = 4 * (source_.is_repacked() ? repacked_rows : panel_rows);
        made.shares_asking = shares && !source_.is_repacked();
        made.ahead = later_row_ + asked_;
        made.codes = codes_.read(words, room.codes, shares ? made.ahead : plane_reader::address_of(room.codes));
        if (made.shares_asking) made.ahead += bytes / 2;
        if (source_.is_repacked()) made.ahead = plane_reader::address_of(made.codes) + repacked_lead;
        prefetch_pages(made.ahead + page_lead, bytes);
        // Rows are asked for one after the other, though they are read side by side.
        for (asked_ += bytes; asked_ >= length_; asked_ -= length_) later_row_ += row_bytes_;
        if (plan.group_runs == 0) return made;

        const interval groups{divide_down(runs.first, plan.group_runs),
                              divide_down(runs.last - 1, plan.group_runs) + 1};
        made.scales = scales_.read_params(groups, room.scales);
        made.zero_points = zero_points_.read_params(groups, room.zero_points);
        made.scale_type = plan.scale_type;
        made.is_signed = plan.is_signed;
        made.group_runs = plan.group_runs;
        made.first_group_runs = (groups.first + 1) * plan.group_runs - runs.first;
        return made;
    }

private:
    static constexpr std::size_t repacked_lead = 8192;
    static constexpr std::size_t page_lead = 32768;

    // A tile starts on a word, and only a row's last one may end inside one.
    [[nodiscard]] std::size_t code_words(std::size_t runs) const noexcept {
        return runs / 32 * source_.plan.bytes_of_256 + divide_up(runs % 32 * source_.plan.bytes_of_256, 32);
    }

    const panel_source& source_;
    plane_reader codes_;
    plane_reader scales_;
    plane_reader zero_points_;
    std::size_t length_;  // of a row's codes in this pass
    std::size_t row_bytes_;
    std::uintptr_t later_row_;
    std::size_t asked_ = 0;
};

}  // namespace xq::detail::inline XQUANT_ISA
