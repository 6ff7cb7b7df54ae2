// The steps of scalar_tiles.hpp for Helium, as in a Cortex-M55 or M85. The loops are in assembly, as GCC 12 makes none
// with a predicated tail, and it is those tails that keep every access inside its buffer.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "xquant/simd/cortex_m/helium_products.hpp"
#include "xquant/simd/cortex_m/helium_taps.hpp"
#include "xquant/simd/scalar/scalar_tiles.hpp"

#ifdef XQUANT_HELIUM

namespace xq::detail::inline XQUANT_ISA {

// A slot holds signed codes of the input's own width, in order, so it may be the input itself.
struct helium_tiles {
    static constexpr std::size_t slots = 3;
    static constexpr std::size_t bundle = 8;
    static constexpr bool widens = false;
    static constexpr bool subtracts_zero = true;
    static constexpr std::size_t room = 608;
    static constexpr std::size_t depthwise_workspace = 592;
    using turned = std::int8_t;

    XQUANT_INLINE static constexpr std::size_t slot_at(std::size_t slot, std::size_t slot_bytes) noexcept {
        return slot * slot_bytes;
    }
    XQUANT_INLINE static constexpr std::size_t place(std::size_t k) noexcept { return k; }

    template <class Code>
    XQUANT_INLINE static void stage(std::byte* slot, std::size_t k, const Code* from, std::size_t count,
                                    std::int32_t offset) noexcept {
        slot += k * sizeof(Code);
        asm volatile(R"(
            dlstp.%c[bits] lr, %[count]
        1:  vldrb.8 q0, [%[from]], #16
            .if %c[is_signed] == 0
            vadd.i%c[bits] q0, q0, %[offset]
            .endif
            vstrb.8 q0, [%[to]], #16
            letp lr, 1b)"
                     : [to] "+&r"(slot), [from] "+&r"(from)
                     : [count] "r"(count), [offset] "r"(offset), [bits] "i"(8 * sizeof(Code)),
                       [is_signed] "i"(int{std::is_signed_v<Code>})
                     : "lr", "q0", "memory");
    }

    template <class Code>
    XQUANT_INLINE static void pad(std::byte* slot, std::size_t k, std::size_t count, std::int32_t value) noexcept {
        slot += k * sizeof(Code);
        asm volatile(R"(
            vdup.%c[bits] q0, %[value]
            dlstp.%c[bits] lr, %[count]
        1:  vstrb.8 q0, [%[to]], #16
            letp lr, 1b)"
                     : [to] "+&r"(slot)
                     : [count] "r"(count), [value] "r"(value), [bits] "i"(8 * sizeof(Code))
                     : "lr", "q0", "memory");
    }

    // NOLINTNEXTLINE(readability-non-const-parameter): the assembly writes the sums
    XQUANT_INLINE static void start(std::int32_t* sums, const std::int32_t* bias, std::size_t channels) noexcept {
        asm volatile(R"(
            mov lr, #0
            vidup.u32 q1, lr, #4
            mov lr, #3
            vmul.i32 q1, q1, lr
            sub lr, %[sums], #48
            vadd.i32 q1, q1, lr
            dlstp.32 lr, %[channels]
        1:  vldrw.32 q0, [%[bias]], #16
            vstrw.32 q0, [q1, #48]!
            vstrw.32 q0, [q1, #4]
            vstrw.32 q0, [q1, #8]
            letp lr, 1b)"
                     : [bias] "+&r"(bias)
                     : [sums] "r"(sums), [channels] "r"(channels)
                     : "lr", "q0", "q1", "memory");
    }

    template <std::size_t CodeBytes, bool Nibbles>
    XQUANT_LOOP static void multiply(const tile_product& job) noexcept {
        using staged = std::conditional_t<CodeBytes == 1, std::int8_t, std::int16_t>;
        if (Nibbles && (job.weights.first | job.weights.step | job.depth) % 2 != 0)
            multiply_each<helium_tiles, staged, Nibbles>(job);
        else
            helium_products<CodeBytes, Nibbles>(job);
    }

    template <bool Nibbles>
    XQUANT_LOOP static void turn(const weight_rows& weights, std::size_t channels, void* to) noexcept {
        if constexpr (Nibbles) {
            turn_each<bundle, turned, true>(weights, channels, to);
        } else {
            for (std::size_t channel = 0; channel < channels; channel += bundle) {
                const std::int8_t* from = weights.codes + weights.first + channel * weights.step;
                asm volatile(R"(
                    mov lr, #0
                    vidup.u16 q1, lr, #1
                    vmul.i16 q1, q1, %[taps]
                    dls lr, %[taps]
                1:  vldrb.s16 q0, [%[from], q1]
                    add %[from], %[from], #1
                    vstrb.16 q0, [%[to]], #8
                    le lr, 1b)"
                             : [from] "+&r"(from), [to] "+&l"(to)
                             : [taps] "r"(weights.step)
                             : "lr", "q0", "q1", "memory");
            }
        }
    }

    template <class Code>
    static constexpr auto sum_taps = &helium_taps<Code>;

    template <class Rounding, class Output>
    static constexpr auto finisher(std::int32_t /*lowest*/, std::int32_t /*highest*/) noexcept {
        if constexpr (std::is_same_v<Rounding, single_rounding> && sizeof(Output) < 4)
            return &finish<sizeof(Output)>;
        else
            return &finish_each<slots, Rounding, Output>;
    }

private:
    // Single rounding, of four channels at a time. A sum is first scaled up, with saturation, as far as it takes for
    // the last shift to be to the right. A slot that is not in use is stored where an earlier one then overwrites it.
    template <std::size_t Bytes>
    XQUANT_LOOP static void finish(const summed_tile& job) noexcept {
        asm volatile(R"(
            .macro xq_codes to
            vqshl.s32 q0, q0, q2
            vqdmulh.s32 q0, q0, q1
            vrshl.s32 q0, q0, q3
            vmax.s32 q0, q0, q6
            vmin.s32 q0, q0, q7
            vadd.i32 q0, q0, r12
            .if %c[bytes] == 1
            vstrb.32 q0, [\to], #4
            .else
            vstrh.32 q0, [\to], #8
            .endif
            .endm

            ldm %[job], {r1-r5, r12}
            mov lr, #0
            vidup.u32 q0, lr, #4
            mov lr, #3
            vmul.i32 q4, q0, lr
            subs r1, #40
            vadd.i32 q4, q4, r1                 @ the last slot's sums, one step early
            ldrd r1, lr, [r12, #8]
            vdup.32 q6, r1
            vdup.32 q7, lr
            mov lr, r3
            ldrd r1, r3, [r12]
            ldr r12, [r12, #16]
            lsls r1, r1, #1
            vmul.i32 q5, q0, r1
            vadd.i32 q5, q5, r5                 @ the factors
            lsls r1, r1, #4
            subs r2, #1
            sub r5, r2, r2, lsr #1
            mla r5, r5, r3, r4
            mla r2, r2, r3, r4
            movs r3, #1
            dlstp.32 lr, lr
        1:  vldrw.32 q1, [q5]
            vldrw.32 q3, [q5, #4]
            vadd.i32 q5, q5, r1
            vadd.i32 q2, q3, r3
            vqshlu.s32 q2, q2, #0               @ not below 0
            vsub.i32 q3, q3, q2
            vldrw.32 q0, [q4, #48]!
            xq_codes r2
            vldrw.32 q0, [q4, #-4]
            xq_codes r5
            vldrw.32 q0, [q4, #-8]
            xq_codes r4
            letp lr, 1b
            .purgem xq_codes)"
                     :
                     : [job] "r"(&job), [bytes] "i"(Bytes)
                     : "r1", "r2", "r3", "r4", "r5", "r12", "lr", "q0", "q1", "q2", "q3", "q4", "q5", "q6", "q7", "cc",
                       "memory");
    }
};

}  // namespace xq::detail::inline XQUANT_ISA
#endif
