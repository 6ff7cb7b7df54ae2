// Classifies a drawing with the demo's network, and says what that took. net.h is written by `xquant emit`.
#include <stdio.h>

#include "board.h"
#include "net.h"

enum { side = 28 };

static const char* const classes[NET_OUTPUT_SIZE] = {"T-shirt", "trousers", "pullover", "dress", "coat",
                                                     "sandal",  "shirt",    "sneaker",  "bag",   "ankle boot"};

static float pixels[NET_INPUT_SIZE];
static float scores[NET_OUTPUT_SIZE];
static unsigned char arena[NET_ARENA_BYTES] __attribute__((aligned(16)));

// Where the linker script put the code and the constants of net.o.
extern const char net_code_start[], net_code_end[], net_constants_start[], net_constants_end[];

// A waist and two legs. A camera would go here.
static void draw_trousers(void) {
    for (int row = 0; row < side; ++row) {
        for (int column = 9; column < 19; ++column) {
            const int is_between_legs = row > 8 && (column == 13 || column == 14);
            pixels[row * side + column] = is_between_legs ? 0 : 200;
        }
    }
}

int main(void) {
    if (net_self_test(arena) != 0) {
        puts("  the self-test's output is not the host's");
        return 1;
    }
    draw_trousers();

    const uint32_t* mark = board_mark_stack();
    board_start_counting();
    net_run_float(pixels, scores, arena);
    const unsigned long instructions = (unsigned long)board_stop_counting();
    const unsigned stack = board_stack_bytes_below(mark);

    int best = 0;
    for (int i = 1; i < NET_OUTPUT_SIZE; ++i) best = scores[i] > scores[best] ? i : best;

    printf("  self-test     the same bits as on the host\n");
    printf("  class         %s\n", classes[best]);
    printf("  instructions  %lu\n", instructions);
    printf("  RAM           %u bytes of arena, %u of stack\n", (unsigned)sizeof arena, stack);
    printf("  flash         %d bytes of code, %d of weights and other constants\n",
           (int)(net_code_end - net_code_start), (int)(net_constants_end - net_constants_start));
    return 0;
}
