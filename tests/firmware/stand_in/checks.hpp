// The macros of doctest that the freestanding layers' tests use, small enough for a Cortex-M0 and without exceptions.
// A failed REQUIRE ends the program.
#pragma once

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <string_view>
#include <type_traits>

namespace checks {

struct test_case {
    test_case(const char* title, void (*body)()) noexcept;

    const char* name;
    void (*run)();
    test_case* next = nullptr;
};

void check(bool passed, const char* where);
void require(bool passed, const char* where);

void print_text(std::string_view text);
void print_number(long long number);

template <class T>
void print(const T& value) {
    if constexpr (std::is_convertible_v<T, std::string_view>) {
        print_text(value);
    } else if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
        print_number(static_cast<long long>(value));
    } else {
        print_text("?");
    }
}

void print_all(const auto&... values) { (print(values), ...); }

// What is printed if a check fails while it lives.
struct note {
    template <class Printer>
    explicit note(const Printer& printer)
        : note{&printer, [](const void* erased) { (*static_cast<const Printer*>(erased))(); }} {}
    note(const void* erased, void (*call)(const void*));
    note(const note&) = delete;
    note& operator=(const note&) = delete;
    ~note();

    const void* subject;
    void (*show)(const void*);
    const note* outer;
};

}  // namespace checks

namespace doctest {

struct Approx {  // NOLINT(readability-identifier-naming)
    explicit Approx(double wanted, double within = 100 * double{FLT_EPSILON}) : value{wanted}, tolerance{within} {}

    [[nodiscard]] Approx epsilon(double within) const { return Approx{value, within}; }
    bool operator==(double x) const {
        return std::abs(x - value) < tolerance * (1 + std::max(std::abs(x), std::abs(value)));
    }

    double value, tolerance;
};

}  // namespace doctest

#define CHECKS_TEXT_OF(x) #x
#define CHECKS_PLACE_OF(line) __FILE_NAME__ ":" CHECKS_TEXT_OF(line)
#define CHECKS_PASTE(a, b) a##b
#define CHECKS_CASE(number, title)                                                             \
    static void CHECKS_PASTE(case_, number)();                                                 \
    static checks::test_case CHECKS_PASTE(entry_, number){title, CHECKS_PASTE(case_, number)}; \
    static void CHECKS_PASTE(case_, number)()
#define CHECKS_TEMPLATE(number, title, T, ...)                                                             \
    template <class T>                                                                                     \
    static void CHECKS_PASTE(each_, number)();                                                             \
    CHECKS_CASE(number, title) {                                                                           \
        []<class... Types>() { (CHECKS_PASTE(each_, number) < Types>(), ...); }.operator()<__VA_ARGS__>(); \
    }                                                                                                      \
    template <class T>                                                                                     \
    static void CHECKS_PASTE(each_, number)()
#define CHECKS_NOTE(number, ...)                                                         \
    const auto CHECKS_PASTE(printer_, number) = [&] { checks::print_all(__VA_ARGS__); }; \
    const checks::note CHECKS_PASTE(note_, number) { CHECKS_PASTE(printer_, number) }

#define TEST_CASE(title) CHECKS_CASE(__COUNTER__, title)  // NOLINT(misc-use-anonymous-namespace)
#define TEST_CASE_TEMPLATE(title, T, ...) CHECKS_TEMPLATE(__COUNTER__, title, T, __VA_ARGS__)
#define CHECK(...) checks::check(static_cast<bool>(__VA_ARGS__), CHECKS_PLACE_OF(__LINE__))
#define REQUIRE(...) checks::require(static_cast<bool>(__VA_ARGS__), CHECKS_PLACE_OF(__LINE__))
#define CHECK_FALSE(...) CHECK(!(__VA_ARGS__))
#define REQUIRE_FALSE(...) REQUIRE(!(__VA_ARGS__))
#define INFO(...) CHECKS_NOTE(__COUNTER__, __VA_ARGS__)
#define CAPTURE(value) INFO(#value " = ", value)
#define CHECK_MESSAGE(condition, ...) \
    do {                              \
        INFO(__VA_ARGS__);            \
        CHECK(condition);             \
    } while (false)
#define FAIL(...)          \
    do {                   \
        INFO(__VA_ARGS__); \
        REQUIRE(false);    \
    } while (false)
