// Runs every test case in order, and fails if a check did or if there was none.
#include "checks.hpp"

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <ctime>

#ifdef __arm__
#include "board.hpp"
#endif

namespace checks {
namespace {

test_case* first_case = nullptr;
test_case** end_of_cases = &first_case;
const note* innermost = nullptr;
unsigned long made = 0, failed = 0;

}  // namespace

test_case::test_case(const char* title, void (*body)()) noexcept : name{title}, run{body} {
    *end_of_cases = this;
    end_of_cases = &next;
}

note::note(const void* erased, void (*call)(const void*)) : subject{erased}, show{call}, outer{innermost} {
    innermost = this;
}

note::~note() { innermost = outer; }

void print_text(std::string_view text) { std::printf("%.*s", static_cast<int>(text.size()), text.data()); }

// The small C library's printf has no long long.
void print_number(long long number) {
    if (number < 0) print_text("-");
    long long unit = 1;
    while (number / unit / 10 != 0) unit *= 10;
    for (; unit != 0; unit /= 10) std::printf("%d", std::abs(static_cast<int>(number / unit % 10)));
}

void check(bool passed, const char* where) {
    ++made;
    if (passed || ++failed > 50) return;
    std::printf("  FAILED at %s", where);
    for (const note* each = innermost; each != nullptr; each = each->outer) {
        print_text("; ");
        each->show(each->subject);
    }
    print_text("\n");
}

void require(bool passed, const char* where) {
    check(passed, where);
    if (!passed) std::exit(1);  // NOLINT(concurrency-mt-unsafe)
}

}  // namespace checks

int main() {
    // Where the standard library would throw, as when memory runs out.
    std::signal(SIGABRT, [](int /*signal*/) { checks::require(false, "abort()"); });
#ifdef __arm__
    board::stack_bytes([] {});  // Fills the stack, whose zeros could hide a missing store.
#endif
    unsigned cases = 0;
    for (const checks::test_case* each = checks::first_case; each != nullptr; each = each->next, ++cases) {
        std::printf("%5ld ms  %s\n", static_cast<long>(std::clock()) * 1000 / CLOCKS_PER_SEC, each->name);
        each->run();
    }
    std::printf("%u cases, %lu checks, %lu failed\n", cases, checks::made, checks::failed);
    return checks::made > 0 && checks::failed == 0 ? 0 : 1;
}
