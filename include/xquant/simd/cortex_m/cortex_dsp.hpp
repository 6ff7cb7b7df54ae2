// The steps of scalar_tiles.hpp for the DSP extension of a Cortex-M4, M7 or M33, where smlad adds two products of 16
// bits. The inner loops are in assembly: they need every available register, and firmware is built for size.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "xquant/simd/cortex_m/cortex_dsp_products.hpp"
#include "xquant/simd/cortex_m/cortex_registers.hpp"
#include "xquant/simd/scalar/scalar_tiles.hpp"

#ifdef XQUANT_CORTEX_DSP

namespace xq::detail::inline XQUANT_ISA {

// sxtb16 splits a word of weights into codes 0 and 2, and 1 and 3. Values are staged in that order, four of each slot
// in turn, so that one ldm loads two pixels' share of a word.
struct dsp_tiles : scalar_tiles {
    static constexpr std::size_t room = 640;
    static constexpr std::size_t depthwise_workspace = 608;

    XQUANT_INLINE static constexpr std::size_t slot_at(std::size_t slot, std::size_t /*slot_bytes*/) noexcept {
        return 8 * slot;
    }
    XQUANT_INLINE static constexpr std::size_t place(std::size_t k) noexcept {
        return k / 4 * 16 + k % 2 * 2 + k / 2 % 2;
    }

    template <class Code>
    XQUANT_INLINE static void stage(std::byte* slot, std::size_t k, const Code* from, std::size_t count,
                                    std::int32_t offset) noexcept {
        auto* const values = reinterpret_cast<std::int16_t*>(slot);
        const std::size_t end = k + count;
        do {
            if (k % 4 == 0 && end - k >= 4) {
                stage_words(values + 4 * k, from, (end - k) / 4, offset);
                k = end / 4 * 4;
            } else {
                values[place(k++)] = static_cast<std::int16_t>(*from++ + offset);
            }
        } while (k != end);
    }

    template <class Code>
    XQUANT_INLINE static void pad(std::byte* slot, std::size_t k, std::size_t count, std::int32_t value) noexcept {
        const std::size_t end = k + count;
        for (; k % 4 != 0; ++k) reinterpret_cast<std::int16_t*>(slot)[place(k)] = static_cast<std::int16_t>(value);
        for (; k < end; k += 4) {
            asm volatile("strd %1, %1, [%0]" : : "r"(slot + 8 * k), "r"(twice(value)) : "memory");
        }
    }

    template <std::size_t CodeBytes, bool Nibbles>
    XQUANT_LOOP static void multiply(const tile_product& job) noexcept {
        const auto& [codes, first, step] = job.weights;
        if (Nibbles ? (first | step | job.depth) % 2 != 0 : first + job.depth < 4)
            multiply_each<dsp_tiles, std::int16_t, Nibbles>(job);
        else if (job.tile.pixels == 1)
            dsp_products<1, Nibbles>(job);
        else
            dsp_products<slots, Nibbles>(job);
    }

    template <class Code>
    XQUANT_LOOP static void sum_taps(const tile_taps& job) noexcept {
        if constexpr (sizeof(Code) == 2) {
            scalar_tiles::sum_taps<Code>(job);
        } else {
            asm volatile(R"(
                push {r0, r7}
                ldm %[job], {r0-r6, r8, r10-r12, lr}
                mul r7, r0, r5
                mov r0, lr                      @ the channel count
                add lr, r2, r7, lsl #3          @ the end of the bundle's weights
                pkhbt r3, r3, r3, lsl #16
                mul r7, r4, r8                  @ a row's taps are at offsets that rise to 0
                add r1, r7
                sub r5, r5, r4
                rsb r4, r7, #0
                push {r4-r6}
            1:  ldm r11!, {r4-r7}               @ each bundle
                push {r0-r2, r10-r12, lr}
                ldr r0, [sp, #28]
            2:  ldr r10, [r1, r0]               @ each tap
                ldrd r12, lr, [r2], #8
                .if %c[is_signed]
                sxtab16 r11, r3, r10, ror #8
                sxtab16 r10, r3, r10
                .else
                uxtab16 r11, r3, r10, ror #8
                uxtab16 r10, r3, r10
                .endif
                smlabb r4, r10, r12, r4
                smlabt r5, r11, r12, r5
                smlatb r6, r10, lr, r6
                smlatt r7, r11, lr, r7
                adds r0, r0, r8
                bne 2b
                ldrd r12, r0, [sp, #24]
                ldrd r10, r11, [sp, #32]
                add r2, r2, r10, lsl #3
                add r1, r11
                cmp r2, r12
                bne 2b
                pop {r0-r2, r10-r12, lr}
                str r4, [r12], #16
                str r5, [r12], #16
                str r6, [r12], #16
                str r7, [r12], #16
                adds r1, #4
                add r2, r2, r10, lsl #3
                add lr, lr, r10, lsl #3
                subs r0, #4
                bne 1b
                add sp, #12
                pop {r0, r7})"
                         :
                         : [job] "r"(&job), [is_signed] "i"(int{std::is_signed_v<Code>})
                         : XQUANT_CORTEX_CLOBBERS);
        }
    }

    template <class Rounding, class Output>
    static constexpr auto finisher(std::int32_t lowest, std::int32_t highest) noexcept {
        if constexpr (std::is_same_v<Rounding, single_rounding> && sizeof(Output) < 4) {
            if (highest - lowest != Output(-1)) return &finish<Output, false>;
            return lowest == 0 ? &finish<Output, true> : &finish<std::make_signed_t<Output>, true>;
        } else {
            return &finish_each<slots, Rounding, Output>;
        }
    }

private:
    XQUANT_INLINE static std::uint32_t twice(std::int32_t half) noexcept {
        return static_cast<std::uint16_t>(half) * 0x10001U;
    }

    // NOLINTBEGIN(readability-non-const-parameter, misc-const-correctness): the assembly writes them
    template <class Code>
    XQUANT_INLINE static void stage_words(std::int16_t* to, const Code*& from, std::size_t words,
                                          std::int32_t offset) noexcept {
        std::uint32_t even = 0;
        std::uint32_t odd = 0;
        // NOLINTEND(readability-non-const-parameter, misc-const-correctness)
        asm volatile(
            R"(
        1:  ldr %[even], [%[from]], #4
            .if %c[bytes] == 2
            ldr %[odd], [%[from]], #4
            pkhbt lr, %[even], %[odd], lsl #16
            pkhtb %[odd], %[odd], %[even], asr #16
            sadd16 %[even], lr, %[offset]
            sadd16 %[odd], %[odd], %[offset]
            .elseif %c[is_signed]
            sxtab16 %[odd], %[offset], %[even], ror #8
            sxtab16 %[even], %[offset], %[even]
            .else
            uxtab16 %[odd], %[offset], %[even], ror #8
            uxtab16 %[even], %[offset], %[even]
            .endif
            strd %[even], %[odd], [%[to]], #32
            subs %[words], #1
            bne 1b)"
            : [to] "+&r"(to), [from] "+&r"(from), [words] "+&r"(words), [even] "=&r"(even), [odd] "=&r"(odd)
            : [offset] "r"(twice(offset)), [bytes] "i"(sizeof(Code)), [is_signed] "i"(int{std::is_signed_v<Code>})
            : "lr", "cc", "memory");
    }

    // Single rounding. For a factor below 1/4 the high word of the product has every bit that matters; a larger one
    // takes a detour that scales the sums up, with saturation. Whole: the clamp is the range of Output.
    template <class Output, bool Whole>
    XQUANT_LOOP static void finish(const summed_tile& job) noexcept {
        asm volatile(R"(
            .macro xq_code sum, to:vararg
            smmul \sum, \sum, r2
            asr \sum, \sum, r1                  @ twice the result, rounded down
            add \sum, \sum, r7
            .if %c[whole] == 0
            bic \sum, \sum, \sum, asr #31
            sub \sum, r8, \sum, asr #1
            bic \sum, \sum, \sum, asr #31
            sub \sum, r5, \sum
            .elseif %c[is_signed]
            ssat \sum, #8 * %c[bytes], \sum, asr #1
            .else
            usat \sum, #8 * %c[bytes], \sum, asr #1
            .endif
            .if %c[bytes] == 1
            strb \sum, \to
            .else
            strh \sum, \to
            .endif
            .endm
            .macro xq_factor
            ldrd r2, r1, [r10]
            uxtab r10, r10, r6
            mvns r1, r1
            subs r1, #1
            .endm

            push {r0, r7}
            ldm %[job], {r0-r3, r10, r11}
            lsls r6, r2, #8
            ldm r11, {r2, r4, r7, r8, lr}
            rsb r6, r6, r2, lsl #3              @ bits 8-31: -channels; bits 0-7: the factors' stride in bytes
            .if %c[whole]
            lsl r7, lr, #1
            .else
            add r5, r8, lr                      @ the highest code
            sub r8, r8, r7                      @ and how far the lowest is below it
            sub r7, r7, r7, lsl #1
            lsls r7, r7, #1
            .endif
            adds r7, #1
            cmp r1, #4
            bne 9f

            add lr, r4, r4, lsl #1
        1:  xq_factor                           @ each channel of a full tile
            blt 3f
        2:  ldrd r11, r12, [r0, #8]
            xq_code r11, [r3, r4, lsl #1]
            xq_code r12, [r3, lr]
            ldrd r11, r12, [r0], #16
            xq_code r12, [r3, r4]
            xq_code r11, [r3], #%c[bytes]
            adds r6, #256
            bmi 1b
            b 8f
        3:  ldrd r11, r12, [r0]                 @ the detour
            qadd r11, r11, r11
            qadd r12, r12, r12
            strd r11, r12, [r0]
            ldrd r11, r12, [r0, #8]
            qadd r11, r11, r11
            qadd r12, r12, r12
            strd r11, r12, [r0, #8]
            adds r1, #1
            bne 3b
            b 2b

        7:  qadd r11, r11, r11
            adds r1, #1
            bne 7b
            b 6f
        9:  mov r12, r1                         @ the pixel count
        4:  push {r0, r3, r6, r10}              @ each pixel of any other
        5:  ldr r11, [r0], #16
            xq_factor
            blt 7b
        6:  xq_code r11, [r3], #%c[bytes]
            adds r6, #256
            bmi 5b
            pop {r0, r3, r6, r10}
            adds r0, #4
            add r3, r4
            subs r12, r12, #1
            bne 4b
        8:  pop {r0, r7}
            .purgem xq_factor
            .purgem xq_code)"
                     :
                     : [job] "r"(&job), [whole] "i"(int{Whole}), [bytes] "i"(sizeof(Output)),
                       [is_signed] "i"(int{std::is_signed_v<Output>})
                     : XQUANT_CORTEX_CLOBBERS);
    }
};

}  // namespace xq::detail::inline XQUANT_ISA
#endif
