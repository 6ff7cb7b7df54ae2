// A pixel's depthwise sums with Helium, in bundles of eight channels, for a tile of three slots.
#pragma once

#include <cstddef>
#include <type_traits>

#include "xquant/simd/cortex_m/cortex_registers.hpp"
#include "xquant/simd/scalar/scalar_tiles.hpp"

#ifdef XQUANT_HELIUM

namespace xq::detail::inline XQUANT_ISA {

// A bundle's even channels are summed in one register and its odd ones in the next. Bytes go two bundles at a time.
// Codes of 16 bits have no room for the offset, so it is multiplied by the sum of the weights, in q4.
template <class Code>
XQUANT_LOOP void helium_taps(const tile_taps& job) noexcept {
    asm volatile(R"(
        .macro xq_tap even, odd, weights, at
        vldrb.s16 q1, [\weights], #8
        .if %c[bytes] == 2
        vldrh.16 q0, [r1]
        vadd.i16 q4, q4, q1
        .if %c[is_signed] == 0
        veor q0, q0, q5
        .endif
        .else
        .if %c[is_signed]
        vldrb.s16 q0, [r1, #\at]
        .else
        vldrb.u16 q0, [r1, #\at]
        .endif
        vadd.i16 q0, q0, r3
        .endif
        vmullb.s16 q6, q0, q1
        vadd.i32 \even, \even, q6
        vmullt.s16 q6, q0, q1
        vadd.i32 \odd, \odd, q6
        .endm
        .macro xq_bundles count
        push {r0-r2}
        vld20.32 {q2, q3}, [r11]
        vld21.32 {q2, q3}, [r11]!
        .if \count == 2
        vld20.32 {q4, q5}, [r11]
        vld21.32 {q4, q5}, [r11]!
        .elseif %c[bytes] == 2
        vmov.i32 q4, #0
        .endif
    8:  dls lr, r4                          @ each row
        .if \count == 2
        add r7, r2, r10, lsl #3
        .endif
    9:  xq_tap q2, q3, r2, 0
        .if \count == 2
        xq_tap q4, q5, r7, 8
        .endif
        add r1, r8
        le lr, 9b
        add r1, r6
        add r2, r2, r5, lsl #3
        subs r0, #1
        bne 8b
        .if %c[bytes] == 2
        vmovlb.s16 q0, q4
        vmul.i32 q0, q0, r3
        vadd.i32 q2, q2, q0
        vmovlt.s16 q0, q4
        vmul.i32 q0, q0, r3
        vadd.i32 q3, q3, q0
        .endif
        vstrw.32 q2, [q7, #96]!
        vstrw.32 q3, [q7, #12]
        .if \count == 2
        vstrw.32 q4, [q7, #96]!
        vstrw.32 q5, [q7, #12]
        .endif
        pop {r0-r2}
        adds r1, #8 * \count * %c[bytes]
        add r2, r2, r10, lsl #2 + \count
        subs r12, r12, #8 * \count
        .endm

        push {r0, r7}
        ldm %[job], {r0-r6, r8, r10-r12, lr}
        mls r6, r4, r8, r6
        subs r5, r5, r4
        sub r7, r12, #96                    @ the sums, one bundle early
        mov r12, lr                         @ the channel count
        mov lr, #0
        vidup.u32 q7, lr, #8
        mov lr, #3
        vmul.i32 q7, q7, lr
        vadd.i32 q7, q7, r7
        .if %c[bytes] == 2
        .if %c[is_signed] == 0
        vmov.i16 q5, #0x8000
        add r3, r3, #0x8000
        .endif
    1:  xq_bundles 1
        bne 1b
        .else
    1:  cmp r12, #8
        beq 2f
        xq_bundles 2
        bne 1b
        b 3f
    2:  xq_bundles 1
        .endif
    3:  pop {r0, r7}
        .purgem xq_tap
        .purgem xq_bundles)"
                 :
                 : [job] "r"(&job), [bytes] "i"(sizeof(Code)), [is_signed] "i"(int{std::is_signed_v<Code>})
                 : XQUANT_CORTEX_CLOBBERS, "q0", "q1", "q2", "q3", "q4", "q5", "q6", "q7");
}

}  // namespace xq::detail::inline XQUANT_ISA
#endif
