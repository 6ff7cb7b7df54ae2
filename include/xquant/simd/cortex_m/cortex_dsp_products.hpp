// A tile's products with the DSP extension, from values in the order that cortex_dsp.hpp stages them.
#pragma once

#include <cstddef>

#include "xquant/simd/cortex_m/cortex_registers.hpp"
#include "xquant/simd/scalar/scalar_tiles.hpp"

#ifdef XQUANT_CORTEX_DSP

namespace xq::detail::inline XQUANT_ISA {

// Four pixels by one channel, or one pixel by two. A last word of weights that is not whole is read with the bytes
// before it, which are shifted out.
template <std::size_t Pixels, bool Nibbles>
XQUANT_LOOP void dsp_products(const tile_product& job) noexcept {
    asm volatile(R"(
        .macro xq_split                     @ the four weights in lr, to r12 and lr
        .if %c[nibbles]
        sbfx r8, lr, #0, #4
        sbfx r1, lr, #8, #4
        pkhbt r12, r8, r1, lsl #16
        sbfx r8, lr, #4, #4
        sbfx r1, lr, #12, #4
        pkhbt lr, r8, r1, lsl #16
        .else
        sxtb16 r12, lr
        sxtb16 lr, lr, ror #8
        .endif
        .endm
        .macro xq_whole at:vararg
        .if %c[nibbles]
        ldrh lr, \at
        .else
        ldr lr, \at
        .endif
        xq_split
        .endm
        .macro xq_partial at                @ with r3 less than 0 by the weights that are missing
        .if %c[nibbles]
        ldrb lr, [\at]
        .else
        ldr lr, [\at, r3]
        sub r8, r3, r3, lsl #1
        lsl r8, r8, #3
        lsr lr, lr, r8
        .endif
        xq_split
        .endm
        .macro xq_add sum, even, odd
        smlad \sum, \even, r12, \sum
        smlad \sum, \odd, lr, \sum
        .endm
        .macro xq_word whole
        .if %c[pixels] == 1
        ldrd r10, r11, [r2], #32
        .if \whole
        xq_whole [r0, r6]
        .else
        add r7, r0, r6
        xq_partial r7
        .endif
        xq_add r5, r10, r11
        .endif
        .if \whole
        xq_whole [r0], #4 >> %c[nibbles]
        .else
        xq_partial r0
        .endif
        .if %c[pixels] == 1
        xq_add r4, r10, r11
        .else
        ldm r2!, {r1, r8, r10, r11}
        xq_add r4, r1, r8
        xq_add r5, r10, r11
        ldm r2!, {r1, r8, r10, r11}
        xq_add r6, r1, r8
        xq_add r7, r10, r11
        .endif
        .endm

        push {r0, r7}
        ldm %[job], {r2-r8, r10-r12, lr}
        mov r3, r6                          @ the depth
        bic r4, r3, #3
        .if %c[nibbles]
        lsrs r4, r4, #1
        lsr r8, r8, #1
        lsr r10, r10, #1
        .endif
        add r0, r7, r8                      @ the weights
        mov r6, r10                         @ the bytes of a row
        mov r1, r11                         @ the sums
        add r10, r1, lr, lsl #4
        sub r10, r10, #16                   @ those of the last channel
        sub r8, r6, r4                      @ from the end of a row's whole words to the next row
        .if %c[pixels] == 1
        add r8, r6
        .endif
        push {r1-r3, r8, r10}
        b 7f
    1:  str r1, [sp]                        @ spilled: the inner loop uses r1
        .if %c[pixels] == 1
        ldr r4, [r1]
        ldr r5, [r1, #16]
        .else
        ldm r1, {r4-r7}
        .endif
        subs r3, #16
        blo 3f
    2:  .rept 4
        xq_word 1
        .endr
        subs r3, #16
        bhs 2b
    3:  adds r3, #16
        beq 6f
    4:  subs r3, #4
        blo 5f
        xq_word 1
        bne 4b
        b 6f
    5:  xq_word 0
    6:  ldm sp, {r1-r3, r8, r10}
        .if %c[pixels] == 1
        str r4, [r1], #16
        str r5, [r1], #16
        .else
        stm r1!, {r4-r7}
        .endif
        add r0, r8
    7:  cmp r1, r10
        blo 1b
        it eq                               @ A last channel on its own is taken twice.
        moveq r6, #0
        beq 1b
        add sp, #20
        pop {r0, r7}
        .purgem xq_split
        .purgem xq_whole
        .purgem xq_partial
        .purgem xq_add
        .purgem xq_word)"
                 :
                 : [job] "r"(&job), [pixels] "i"(Pixels), [nibbles] "i"(int{Nibbles})
                 : XQUANT_CORTEX_CLOBBERS);
}

}  // namespace xq::detail::inline XQUANT_ISA
#endif
