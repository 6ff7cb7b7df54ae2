// The register convention of the Cortex-M assembly kernels.
#pragma once

// The clobber list of a kernel that uses all 13 available registers. The kernel saves r0 and r7 itself: its operand
// needs a register, and r7 may be the frame pointer. It must not write r9, even temporarily: under -ffixed-r9,
// -msingle-pic-base or -frwpi an interrupt handler relies on that register.
#define XQUANT_CORTEX_CLOBBERS "r1", "r2", "r3", "r4", "r5", "r6", "r8", "r10", "r11", "r12", "lr", "cc", "memory"
