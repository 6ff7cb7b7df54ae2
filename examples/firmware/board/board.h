// Measurements on QEMU's Cortex-M boards, for C. startup.cpp also gives a program printf, files and an exit status.
#pragma once

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

void board_start_counting(void);
// Instructions since the start, to within about 8. QEMU must run with -icount shift=0.
uint64_t board_stop_counting(void);

// Fills the free stack with a pattern, and gives the caller's stack pointer.
const uint32_t* board_mark_stack(void);
// How far below `mark` the stack has been written since.
size_t board_stack_bytes_below(const uint32_t* mark);

#ifdef __cplusplus
}
#endif
