// The sums of a tile of pixels by a panel of channels.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "xquant/core/config.hpp"
#include "xquant/kernels/conv_int/panels.hpp"

#include "xquant/simd/code_lanes.hpp"
#include "xquant/simd/dot.hpp"
#include "xquant/simd/memory.hpp"

namespace xq::detail::integer::inline XQUANT_ISA {

// Where a pixel's inputs lie from its pointer.
struct tap_walk {
    std::size_t rows;
    std::size_t columns;
    std::size_t run_bytes;
    std::size_t row_step;
    std::size_t column_step;
};

// The last pixel's pointers are repeated up to a whole pass.
struct tile {
    const std::byte* const* inputs;
    std::byte* const* sums;
    std::size_t pixels;
    std::size_t input_offset;
    std::size_t sum_offset;
    const std::byte* panel;
    std::size_t registers;
};

template <class I, bool Bytes>
struct tile_sums {
    static void dense(const tap_walk& walk, const tile& work) noexcept {
        if (work.registers == panel_registers) {
            // A pass of one pixel takes a third of the time of a pass of six.
            const std::size_t rest = work.pixels % 6 <= 2 ? work.pixels - work.pixels % 6 : work.pixels;
            passes<6, panel_registers>(walk, work, 0, rest);
            if (rest != work.pixels) passes<1, panel_registers>(walk, work, rest, work.pixels);
        } else if (work.registers == 1) {
            passes<8, 1>(walk, work, 0, work.pixels);
        } else if constexpr (panel_registers == 4) {
            (work.registers == 2 ? passes<8, 2> : passes<8, 3>)(walk, work, 0, work.pixels);
        }
    }

    // Each register of channels has inputs of its own, so nothing is gained by summing several at once.
    XQUANT_LOOP static void depthwise(const tap_walk& walk, const tile& work) noexcept {
        const std::size_t panel_step = work.registers * sizeof(I);
        for (std::size_t done = 0; done < work.pixels; done += 8) {
            const pass<8, 1, true> pixels{work, done};
            for (std::size_t at = 0; at < panel_step; at += sizeof(I)) {
                pixels.run(walk, work.panel + at, panel_step, work.input_offset + at, work.sum_offset + at);
            }
        }
    }

private:
    template <std::size_t Pixels, std::size_t Registers>
    XQUANT_LOOP static void passes(const tap_walk& walk, const tile& work, std::size_t first,
                                   std::size_t last) noexcept {
        constexpr std::size_t panel_step = Registers * sizeof(I);
        const std::size_t panel_bytes = walk.rows * walk.columns * walk.run_bytes / 4 * panel_step;
        for (std::size_t done = first; done < last; done += Pixels) {
            // The passes share out the fetching of the next panel, which would otherwise hold up its first one.
            const std::size_t ahead = panel_bytes + done / Pixels * 3 * line_bytes % panel_step;
            pass<Pixels, Registers, false>{work, done}.run(walk, work.panel, panel_step, work.input_offset,
                                                           work.sum_offset, ahead);
        }
    }

    XQUANT_INLINE static I dot(I sums, I inputs, I weights) noexcept {
        if constexpr (!Bytes)
            return dot_s16(sums, inputs, weights);
        else if constexpr (multiplies_signed_bytes)
            return dot_s8s8(sums, inputs, weights);
        else
            return dot_u8s8(sums, inputs, weights);
    }

    // Pixels by Registers sums, which stay in registers from the bias to the last tap.
    template <std::size_t Pixels, std::size_t Registers, bool Depthwise>
    class pass {
    public:
        XQUANT_INLINE pass(const tile& work, std::size_t first) noexcept : sums_{work.sums + first} {
#pragma GCC unroll 8
            for (std::size_t p = 0; p < Pixels; ++p) inputs_[p] = work.inputs[first + p];
        }

        XQUANT_INLINE void run(const tap_walk& walk, const std::byte* panel, std::size_t panel_step,
                               std::size_t input_offset, std::size_t sum_offset, std::size_t ahead = 0) const noexcept {
            I totals[Pixels * Registers];
#pragma GCC unroll 24
            for (std::size_t k = 0; k < Pixels * Registers; ++k)
                totals[k] = load_bytes<I>(panel + k % Registers * sizeof(I));

            panel += panel_header * panel_step;
            for (std::size_t row = 0; row < walk.rows; ++row) {
                for (std::size_t column = 0; column < walk.columns; ++column) {
                    std::size_t at = input_offset + row * walk.row_step + column * walk.column_step;
                    for (const std::size_t end = at + (Depthwise ? 4 : walk.run_bytes); at != end; at += 4) {
                        if constexpr (Registers > 1) __builtin_prefetch(panel + ahead, 0, 2);
                        step(totals, at, panel);
                        panel += panel_step;
                    }
                }
            }
#pragma GCC unroll 8
            for (std::size_t p = 0; p < Pixels; ++p) {
                std::byte* const to = sums_[p] + sum_offset;
#pragma GCC unroll 4
                for (std::size_t r = 0; r < Registers; ++r) store_bytes(to + r * sizeof(I), totals[p * Registers + r]);
            }
        }

    private:
        XQUANT_INLINE void step(I* totals, std::size_t at, const std::byte* weights) const noexcept {
            I w[Registers];
#pragma GCC unroll 4
            for (std::size_t r = 0; r < Registers; ++r) w[r] = load_bytes<I>(weights + r * sizeof(I));
#pragma GCC unroll 8
            for (std::size_t p = 0; p < Pixels; ++p) {
                const I x = load_bytes<std::conditional_t<Depthwise, I, std::int32_t>>(inputs_[p] + at);
#pragma GCC unroll 4
                for (std::size_t r = 0; r < Registers; ++r)
                    totals[p * Registers + r] = dot(totals[p * Registers + r], x, w[r]);
            }
        }

        const std::byte* inputs_[Pixels];
        std::byte* const* sums_;
    };
};

}  // namespace xq::detail::integer::inline XQUANT_ISA
