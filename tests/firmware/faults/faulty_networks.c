// Networks that copy one float, each with a fault that run_networks.cpp must see.
#include "network.h"

enum { arena_bytes = 16 };

static void copy(const float* input, float* output, void* arena) {
    (void)arena;
    *output = *input;
}

static void almost_copy(const float* input, float* output, void* arena) {
    copy(input, output, arena);
    *(unsigned char*)output ^= 1;
}

static void copy_by_stack(const float* input, float* output, void* arena) {
    volatile char frame[1040];
    frame[0] = 0;
    copy(input + frame[0], output, arena);
}

static int run(const float* input, float* output, void* arena) { return copy(input, output, arena), 0; }
static int almost_run(const float* input, float* output, void* arena) { return almost_copy(input, output, arena), 0; }

static int pass(void* arena) { return arena == NULL; }
static int fail(void* arena) { return arena != NULL; }
static int write_before(void* arena) { return ((char*)arena)[-1] = 0; }
static int write_after(void* arena) { return ((char*)arena)[arena_bytes] = 0; }

#define NETWORK(name, file, ...) &(const struct network){name, file, file, 20, 1, 1, arena_bytes, __VA_ARGS__, 0}

const struct network* const networks[] = {
    NETWORK("sound", "floats/tiny.npy", copy, run, pass),
    NETWORK("one bit", "floats/tiny.npy", almost_copy, run, pass),
    NETWORK("one bit of codes", "floats/tiny.npy", copy, almost_run, pass),
    NETWORK("self-test", "floats/tiny.npy", copy, run, fail),
    NETWORK("before", "floats/tiny.npy", copy, run, write_before),
    NETWORK("after", "floats/tiny.npy", copy, run, write_after),
    NETWORK("deep", "floats/tiny.npy", copy_by_stack, run, pass),
    NETWORK("blank", "floats/demo.npy", copy, run, pass),  // The first image starts with black rows.
    NETWORK("lost", "floats/none.npy", copy, run, pass),
    NULL};
