// A failure with text of its own, for code that may allocate. `result<T, error>` carries it in place of a value.
#pragma once

#include <new>
#include <optional>
#include <string>
#include <string_view>

#include "xquant/core/status.hpp"
#include "xquant/host/printable.hpp"

// Evaluates an expression of type `error` or `status`, and returns it from the enclosing function unless it is ok.
#define XQUANT_TRY(...)                                                                    \
    do {                                                                                   \
        if (auto xquant_status = (__VA_ARGS__); !xquant_status.ok()) return xquant_status; \
    } while (false)

namespace xq {

// Like `status`, it is ok unless given a cause. The message is always one line that is safe to print, whatever the
// names in it hold.
class [[nodiscard]] error {
public:
    error() = default;
    explicit error(std::string_view cause) : message_{cause.empty() ? "unknown error" : detail::printable(cause)} {}
    explicit error(status cause) : code_{cause.code()} {
        if (cause.ok()) return;
        message_ = cause.message();
        if (cause.code() == errc::non_finite) message_ += " (element " + std::to_string(cause.index()) + ")";
    }

    [[nodiscard]] bool ok() const noexcept { return message_.empty(); }
    // The code of the `status` that caused it. Empty if it is ok, or if its cause is only text.
    [[nodiscard]] std::optional<errc> code() const noexcept {
        return code_ == errc::ok ? std::nullopt : std::optional{code_};
    }
    [[nodiscard]] const std::string& message() const noexcept { return message_; }

    // Says where it happened: error{"is empty"}.within("a.npy") reads "a.npy: is empty". What is ok stays so.
    error within(std::string_view context) const {
        if (ok()) return {};
        error located{std::string{context} + ": " + message_};
        located.code_ = code_;
        return located;
    }

private:
    std::string message_;
    errc code_ = errc::ok;
};

namespace detail {

// What `work` returns, or the error of an allocation that it could not make.
template <class Work>
error catch_bad_alloc(const Work& work) {
#ifdef __cpp_exceptions
    try {
        return work();
    } catch (const std::bad_alloc&) {
        return error{errc::out_of_memory};
    }
#else
    return work();
#endif
}

}  // namespace detail
}  // namespace xq
