// What input_file and output_file share of the operating system.
#pragma once

#include <sys/types.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <system_error>
#include <utility>

#include "xquant/host/error.hpp"

namespace xq::detail {

static_assert(sizeof(off_t) >= sizeof(std::uint64_t), "xquant/io needs large files: define _FILE_OFFSET_BITS=64");

inline constexpr std::size_t largest_transfer = std::size_t{1} << 30U;  // macOS refuses 2 GiB in one call

class file_handle {
public:
    file_handle() = default;
    explicit file_handle(int number) noexcept : number_{number} {}
    file_handle(const file_handle&) = delete;
    file_handle(file_handle&& other) noexcept : number_{std::exchange(other.number_, -1)} {}
    file_handle& operator=(const file_handle&) = delete;
    file_handle& operator=(file_handle&& other) noexcept {
        std::swap(number_, other.number_);
        return *this;
    }
    ~file_handle() { close(); }

    explicit operator bool() const noexcept { return number_ >= 0; }
    [[nodiscard]] int get() const noexcept { return number_; }
    bool close() noexcept { return number_ < 0 || ::close(std::exchange(number_, -1)) == 0; }

private:
    int number_ = -1;
};

// The failure of the system call just made.
inline error system_failure(const std::filesystem::path& path, const char* action) {
    const int code = errno;
    return error{std::generic_category().message(code)}.within(action).within(path.string());
}

}  // namespace xq::detail
