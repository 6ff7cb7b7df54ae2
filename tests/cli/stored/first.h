// Written by `xquant emit`. Change the model rather than this file.
#ifndef XQUANT_EMITTED_FIRST_H
#define XQUANT_EMITTED_FIRST_H

#include <stdint.h>

// The arena is yours, and is aligned to 16 bytes. There is no other state, and it keeps nothing between runs.
#define FIRST_ARENA_BYTES 2356
#define FIRST_WEIGHT_BYTES 1618  // constant
#define FIRST_INPUT_COUNT 2
#define FIRST_OUTPUT_COUNT 9

// "x0": element i is (code - ZERO_POINT) * SCALE.
typedef uint8_t first_input0_t;
#define FIRST_INPUT0_SIZE 90  // elements
#define FIRST_INPUT0_RANK 4
#define FIRST_INPUT0_SHAPE {1, 3, 6, 5}
#define FIRST_INPUT0_ZERO_POINT 119
#define FIRST_INPUT0_SCALE 0.0213F
#define FIRST_INPUT0_OFFSET 0  // bytes into the arena

// "x1": element i is (code - ZERO_POINT) * SCALE.
typedef int8_t first_input1_t;
#define FIRST_INPUT1_SIZE 18  // elements
#define FIRST_INPUT1_RANK 3
#define FIRST_INPUT1_SHAPE {1, 2, 9}
#define FIRST_INPUT1_ZERO_POINT (-9)
#define FIRST_INPUT1_SCALE 0.0471F
#define FIRST_INPUT1_OFFSET 360  // bytes into the arena

// "y0": element i is (code - ZERO_POINT) * SCALE.
typedef uint8_t first_output0_t;
#define FIRST_OUTPUT0_SIZE 108  // elements
#define FIRST_OUTPUT0_RANK 4
#define FIRST_OUTPUT0_SHAPE {1, 12, 3, 3}
#define FIRST_OUTPUT0_ZERO_POINT 119
#define FIRST_OUTPUT0_SCALE 0.0213F
#define FIRST_OUTPUT0_OFFSET 1720  // bytes into the arena

// "y1": element i is (code - ZERO_POINT) * SCALE.
typedef uint8_t first_output1_t;
#define FIRST_OUTPUT1_SIZE 120  // elements
#define FIRST_OUTPUT1_RANK 4
#define FIRST_OUTPUT1_SHAPE {1, 4, 6, 5}
#define FIRST_OUTPUT1_ZERO_POINT 119
#define FIRST_OUTPUT1_SCALE 0.0213F
#define FIRST_OUTPUT1_OFFSET 1828  // bytes into the arena

// "y2": element i is (code - ZERO_POINT) * SCALE.
typedef uint8_t first_output2_t;
#define FIRST_OUTPUT2_SIZE 360  // elements
#define FIRST_OUTPUT2_RANK 4
#define FIRST_OUTPUT2_SHAPE {1, 12, 6, 5}
#define FIRST_OUTPUT2_ZERO_POINT 0
#define FIRST_OUTPUT2_SCALE 0.00390625F
#define FIRST_OUTPUT2_OFFSET 1360  // bytes into the arena

// "y3": element i is (code - ZERO_POINT) * SCALE.
typedef uint8_t first_output3_t;
#define FIRST_OUTPUT3_SIZE 240  // elements
#define FIRST_OUTPUT3_RANK 4
#define FIRST_OUTPUT3_SHAPE {1, 2, 12, 10}
#define FIRST_OUTPUT3_ZERO_POINT 119
#define FIRST_OUTPUT3_SCALE 0.0213F
#define FIRST_OUTPUT3_OFFSET 760  // bytes into the arena

// "y4": element i is (code - ZERO_POINT) * SCALE.
typedef uint8_t first_output4_t;
#define FIRST_OUTPUT4_SIZE 21  // elements
#define FIRST_OUTPUT4_RANK 3
#define FIRST_OUTPUT4_SHAPE {1, 3, 7}
#define FIRST_OUTPUT4_ZERO_POINT 119
#define FIRST_OUTPUT4_SCALE 0.0213F
#define FIRST_OUTPUT4_OFFSET 2092  // bytes into the arena

// "y5": element i is (code - ZERO_POINT) * SCALE.
typedef int16_t first_output5_t;
#define FIRST_OUTPUT5_SIZE 120  // elements
#define FIRST_OUTPUT5_RANK 4
#define FIRST_OUTPUT5_SHAPE {1, 4, 6, 5}
#define FIRST_OUTPUT5_ZERO_POINT 77
#define FIRST_OUTPUT5_SCALE 0.000113F
#define FIRST_OUTPUT5_OFFSET 2116  // bytes into the arena

// "y6": element i is (code - ZERO_POINT) * SCALE.
typedef int8_t first_output6_t;
#define FIRST_OUTPUT6_SIZE 144  // elements
#define FIRST_OUTPUT6_RANK 4
#define FIRST_OUTPUT6_SHAPE {1, 4, 6, 6}
#define FIRST_OUTPUT6_ZERO_POINT (-9)
#define FIRST_OUTPUT6_SCALE 0.0471F
#define FIRST_OUTPUT6_OFFSET 1948  // bytes into the arena

// "y7": element i is (code - ZERO_POINT) * SCALE.
typedef int32_t first_output7_t;
#define FIRST_OUTPUT7_SIZE 100  // elements
#define FIRST_OUTPUT7_RANK 4
#define FIRST_OUTPUT7_SHAPE {1, 4, 5, 5}
#define FIRST_OUTPUT7_ZERO_POINT 0
#define FIRST_OUTPUT7_SCALE 0.00221841F
#define FIRST_OUTPUT7_OFFSET 0  // bytes into the arena

// "y8": element i is (code - ZERO_POINT) * SCALES[i / SCALE_RUN % SCALE_COUNT].
typedef int32_t first_output8_t;
#define FIRST_OUTPUT8_SIZE 90  // elements
#define FIRST_OUTPUT8_RANK 2
#define FIRST_OUTPUT8_SHAPE {1, 90}
#define FIRST_OUTPUT8_ZERO_POINT 0
#define FIRST_OUTPUT8_SCALE_COUNT 3
#define FIRST_OUTPUT8_SCALE_RUN 30
#define FIRST_OUTPUT8_SCALES {0.00019024988F, 0.00022052499F, 0.00014464927F}
#define FIRST_OUTPUT8_OFFSET 400  // bytes into the arena

#ifdef __cplusplus
extern "C" {
#endif

// From codes to codes, with no floating point. Each buffer lies outside the arena and apart from the others, or
// at its own OFFSET, where a run overwrites an input. Gives 0, or 1 if a layer found an overlap or misalignment.
int first_run(const first_input0_t* input0, const first_input1_t* input1, first_output0_t* output0, first_output1_t* output1, first_output2_t* output2, first_output3_t* output3, first_output4_t* output4, first_output5_t* output5, first_output6_t* output6, first_output7_t* output7, first_output8_t* output8, void* arena);

// The same on real values. Defining FIRST_NO_FLOAT leaves it out of first.cpp.
void first_run_float(const float* input0, const float* input1, float* output0, float* output1, float* output2, float* output3, float* output4, float* output5, float* output6, float* output7, float* output8, void* arena);

// Runs one stored input. Gives 0 if each output is the host's, bit for bit.
int first_self_test(void* arena);

#ifdef __cplusplus
}
#endif

#endif
