// From reset to main on any Cortex-M, with the host's console and files by semihosting; and board.h's measurements.
#include <cstdlib>
#include <cstring>

#include "board.hpp"

// The names and the addresses are the linker script's, newlib's and the processor's.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming, performance-no-int-to-ptr)
extern "C" {
extern char data_in_flash[], data_start[], data_end[], __bss_start__[], __bss_end__[], heap_limit[];
extern char clock_megahertz[];  // Its address is the number.
extern std::uint32_t stack_limit[], stack_top[];
void initialise_monitor_handles();
void __libc_init_array();
int program_main(int count, char** arguments) asm("main");
[[noreturn]] void on_reset();

// Gives malloc the RAM after the data. newlib's own expects the stack there.
void* _sbrk(std::ptrdiff_t bytes) {
    static char* heap_end = __bss_end__;
    if (bytes > heap_limit - heap_end) return reinterpret_cast<void*>(-1);
    heap_end += bytes;
    return heap_end - bytes;
}
}

namespace {

volatile std::uint32_t& system_register(std::uintptr_t address) { return *reinterpret_cast<std::uint32_t*>(address); }
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming, performance-no-int-to-ptr)

constexpr std::uintptr_t timer_control = 0xE000E010, timer_reload = 0xE000E014, timer_value = 0xE000E018;
constexpr std::uintptr_t coprocessor_access = 0xE000ED88;
constexpr std::uint32_t timer_period = 1U << 24U, stack_pattern = 0xA55AC33C;

volatile std::uint32_t timer_wraps = 0;
std::uint64_t counting_overhead = 0;

void call_host(std::uint32_t operation, const void* argument) {
    asm volatile("mov r0, %0\n mov r1, %1\n bkpt 0xAB" : : "r"(operation), "r"(argument) : "r0", "r1", "memory");
}

// Does without the C library, whose state may be what is broken. addr2line turns the address into a line.
[[noreturn, gnu::used]] void report_fault(const std::uint32_t* saved_registers) asm("report_fault");
void report_fault(const std::uint32_t* saved_registers) {
    constexpr std::uint32_t write_text = 0x04;
    constexpr std::uint32_t exit_with_status = 0x20;
    static constexpr std::uint32_t failure[]{0x20026, 70};
    static char text[] = "the processor faulted at 0x00000000\n";
    char* digit = text + sizeof text - 2;
    for (std::uint32_t place = saved_registers[6]; place != 0; place /= 16) *--digit = "0123456789abcdef"[place % 16];
    call_host(write_text, text);
    for (;;) call_host(exit_with_status, failure);
}

[[gnu::naked]] void on_fault() { asm("mov r0, sp\n bl report_fault"); }

void on_timer_wrap() { timer_wraps = timer_wraps + 1; }

struct tick {
    std::uint32_t wraps, value, instructions_waited;

    // An instruction takes a nanosecond. The timer counts down, and wraps on reaching 0.
    [[nodiscard]] std::uint64_t time() const {
        const std::uint64_t ticks = (std::uint64_t{wraps} * timer_period) + ((timer_period - value) % timer_period);
        return ticks * 1000 / reinterpret_cast<std::uintptr_t>(clock_megahertz);
    }
};

// A tick is up to 63 instructions long. Counting the turns of a loop until the next one gives a finer reading.
tick next_tick() {
    const std::uint32_t wraps = timer_wraps;
    const std::uint32_t before = system_register(timer_value);
    std::uint32_t value = 0;   // NOLINT(misc-const-correctness): the assembly writes it
    std::uint32_t waited = 0;  // NOLINT(misc-const-correctness)
    asm volatile(".syntax unified\n 1: adds %1, #4\n ldr %0, [%2]\n cmp %0, %3\n beq 1b"
                 : "=&l"(value), "+&l"(waited)
                 : "l"(timer_value), "l"(before)
                 : "cc", "memory");
    const bool just_wrapped = (timer_period - value) % timer_period < timer_period / 2;
    return {just_wrapped ? timer_wraps : wraps, value, waited};
}

tick first_tick;

struct vector_table {
    const void* stack;
    void (*handlers[15])();
};

[[gnu::used, gnu::section(".vectors")]] constexpr vector_table vectors{
    stack_top,
    {on_reset, on_fault, on_fault, on_fault, on_fault, on_fault, on_fault, on_fault, on_fault, on_fault, on_fault,
     on_fault, on_fault, on_fault, on_timer_wrap}};

}  // namespace

[[gnu::noinline]] void board_start_counting() { first_tick = next_tick(); }

[[gnu::noinline]] std::uint64_t board_stop_counting() {
    const tick last = next_tick();
    const std::uint64_t count = last.time() - first_tick.time() - last.instructions_waited;
    return count > counting_overhead ? count - counting_overhead : 0;
}

// In assembly, so that it has no frame of its own. The timer's interrupt would use the stack too, so it has to wait.
[[gnu::naked]] const std::uint32_t* board_mark_stack() {
    asm(".syntax unified\n cpsid i\n mov r0, sp\n ldr r1, =stack_limit\n ldr r2, =0xA55AC33C\n"
        "1: stmia r1!, {r2}\n cmp r1, r0\n blo 1b\n bx lr\n .ltorg");
}

std::size_t board_stack_bytes_below(const std::uint32_t* mark) {
    const volatile std::uint32_t* word = stack_limit;
    while (word < mark && *word == stack_pattern) ++word;
    asm volatile("cpsie i" ::: "memory");
    return static_cast<std::size_t>(mark - word) * sizeof *word;
}

void on_reset() {
    if (__ARM_ARCH >= 7) {  // Switches on floating point and Helium, where there are any.
        system_register(coprocessor_access) = 0xFU << 20U;
        asm volatile("dsb\n isb" ::: "memory");
    }
    std::memcpy(data_start, data_in_flash, static_cast<std::size_t>(data_end - data_start));
    std::memset(__bss_start__, 0, static_cast<std::size_t>(__bss_end__ - __bss_start__));

    system_register(timer_reload) = timer_period - 1;
    system_register(timer_value) = 0;
    system_register(timer_control) = 7;  // On, with its interrupt, from the processor's clock.
    next_tick();
    counting_overhead = board::instructions([] {});

    initialise_monitor_handles();
    __libc_init_array();
    char* no_arguments[]{nullptr};
    std::exit(program_main(0, no_arguments));  // NOLINT(concurrency-mt-unsafe)
}
