// A tile's products with Helium. vmladava adds 16 products of bytes to one of the even registers, six of which are
// free.
#pragma once

#include <cstddef>

#include "xquant/simd/cortex_m/cortex_registers.hpp"
#include "xquant/simd/scalar/scalar_tiles.hpp"

#ifdef XQUANT_HELIUM

namespace xq::detail::inline XQUANT_ISA {

// A register of nibbles gives two of weights, the even ones and the
// odd, and vld2 splits the values likewise. That load is never predicated: it reads up to a multiple of 32 bytes.
template <std::size_t CodeBytes, bool Nibbles>
XQUANT_LOOP void helium_products(const tile_product& job) noexcept {
    asm volatile(R"(
        .macro xq_weights even, odd, from
        vldrb.s%c[bits] \even, [\from], #128 / %c[bits]
        .if %c[nibbles]
        vshr.s%c[bits] \odd, \even, #4
        vshl.i%c[bits] \even, \even, #%c[bits] - 4
        vshr.s%c[bits] \even, \even, #%c[bits] - 4
        .endif
        .endm
        .macro xq_values from
        .if %c[nibbles]
        vld20.%c[bits] {q0, q1}, [\from]
        vld21.%c[bits] {q0, q1}, [\from]!
        .else
        vldrb.8 q0, [\from], #16
        .endif
        .endm
        .macro xq_add sum, even, odd
        vmladava.s%c[bits] \sum, q0, \even
        .if %c[nibbles]
        vmladava.s%c[bits] \sum, q1, \odd
        .endif
        .endm
        .macro xq_slot from, first, second
        xq_values \from
        xq_add \first, q2, q4
        xq_add \second, q3, q5
        .endm
        .macro xq_channel from, sum
        xq_weights q2, q3, \from
        xq_add \sum, q2, q3
        .endm
        .macro xq_weigh total
        vaddva.s%c[bits] \total, q2
        .if %c[nibbles]
        vaddva.s%c[bits] \total, q3
        .endif
        .endm
        .macro xq_next_pair loop            @ A last channel on its own is taken twice.
        cmp r11, r12
        blo \loop
        it eq
        moveq r1, r7
        beq \loop
        .endm

        push {r0, r7}
        ldr lr, [%[job], #%c[zero]]
        ldm %[job], {r0-r8, r10, r11}
        .if %c[nibbles]
        vpush {d8-d11}
        lsrs r4, r4, #1
        lsrs r6, r6, #1
        lsrs r7, r7, #1
        .endif
        add r12, r11, r11, lsl #1
        mov r11, r8                         @ the sums
        add r12, r11, r12, lsl #2
        sub r12, r12, #12                   @ those of the last channel
        cmp r10, #1                         @ the pixel count, for the next branch
        mov r10, r7                         @ the bytes of a row
        add r7, r5, r6                      @ the weights
        add r8, r4, #128 / %c[bits] - 1
        bic r8, r8, #128 / %c[bits] - 1
        rsb r8, r8, r10, lsl #1             @ from where a loop ends to the row after the next
        push {r0-r2, r4, r8, r12}
        add r1, r7, r10
        bne 6f
        movs r3, lr
        bne 9f

        add r3, r1, r10
        add r5, r3, r10
        add r8, r8, r10, lsl #1
        sub r10, r12, #36
        b 3f
    1:  ldr r12, [sp]                       @ one pixel by four channels
        ldr lr, [sp, #12]
        ldr r0, [r11]
        ldr r2, [r11, #12]
        ldr r4, [r11, #24]
        ldr r6, [r11, #36]
        dlstp.%c[bits] lr, lr
    2:  xq_values r12
        xq_channel r7, r0
        xq_channel r1, r2
        xq_channel r3, r4
        xq_channel r5, r6
        letp lr, 2b
        str r0, [r11], #12
        str r2, [r11], #12
        str r4, [r11], #12
        str r6, [r11], #12
        add r7, r8
        add r1, r8
        add r3, r8
        add r5, r8
    3:  cmp r11, r10
        bls 1b
        ldr r12, [sp, #20]
        b 6f

    4:  ldm sp, {r3, r5, r12, lr}           @ three pixels by two channels
        ldm r11, {r0, r2, r4, r6, r8, r10}
        dlstp.%c[bits] lr, lr
    5:  xq_weights q2, q4, r7
        xq_weights q3, q5, r1
        xq_slot r3, r0, r6
        xq_slot r5, r2, r8
        xq_slot r12, r4, r10
        letp lr, 5b
        stm r11!, {r0, r2, r4, r6, r8, r10}
        ldrd r8, r12, [sp, #16]
        add r7, r8
        add r1, r8
    6:  xq_next_pair 4b
        b 10f

    7:  ldr r5, [sp]                        @ one pixel, less the zero in r3, by two channels
        ldr lr, [sp, #12]
        ldr r0, [r11]
        ldr r2, [r11, #12]
        movs r4, #0
        movs r6, #0
        dlstp.%c[bits] lr, lr
    8:  xq_values r5
        xq_channel r7, r0
        xq_weigh r4
        xq_channel r1, r2
        xq_weigh r6
        letp lr, 8b
        mls r0, r4, r3, r0
        mls r2, r6, r3, r2
        str r0, [r11], #12
        str r2, [r11], #12
        add r7, r8
        add r1, r8
    9:  xq_next_pair 7b
    10: add sp, #24
        .if %c[nibbles]
        vpop {d8-d11}
        .endif
        pop {r0, r7}
        .purgem xq_weights
        .purgem xq_values
        .purgem xq_add
        .purgem xq_slot
        .purgem xq_weigh
        .purgem xq_next_pair
        .purgem xq_channel)"
                 :
                 : [job] "r"(&job), [zero] "i"(offsetof(tile_product, zero)), [bits] "i"(8 * CodeBytes),
                   [nibbles] "i"(int{Nibbles})
                 : XQUANT_CORTEX_CLOBBERS, "q0", "q1", "q2", "q3");
}

}  // namespace xq::detail::inline XQUANT_ISA
#endif
