// One emitted network, as run_networks.cpp sees it.
#pragma once

#include <stddef.h>

struct network {
    const char* name;
    const char* inputs;   // an .npy file of float32
    const char* outputs;  // what `xquant run` made of them
    size_t samples, input_size, output_size, arena_bytes;
    void (*run_float)(const float* input, float* output, void* arena);
    int (*run)(const float* input, float* output, void* arena);  // through codes outside the arena
    int (*self_test)(void* arena);
    float max_code_error;  // of `run`: half a step where int32 sums are brought to one scale, and otherwise 0
};

// The last is null.
extern const struct network* const networks[];
