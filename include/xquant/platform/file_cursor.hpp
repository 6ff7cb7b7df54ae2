// Reads a header of little-endian fields in order, through a small window. The first failure sticks, and all that is
// read after it is zero or empty, so a parser checks once for each record.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <utility>

#include "xquant/host/error.hpp"
#include "xquant/host/file_limits.hpp"
#include "xquant/platform/input_file.hpp"

namespace xq::detail {

class file_cursor {
public:
    // `at` is within the file.
    file_cursor(const input_file& file, std::uint64_t at) : file_{&file}, at_{at}, window_start_{at} {}

    [[nodiscard]] std::uint64_t position() const { return at_; }
    [[nodiscard]] bool ok() const { return failure_.ok(); }
    [[nodiscard]] const error& failure() const { return failure_; }
    void fail(const std::string& cause) {
        if (ok()) failure_ = file_->failure(cause);
    }

    // Fails unless `count` things of `size` bytes are left, of the file and of what a header may take.
    bool expect(std::uint64_t count, std::uint64_t size = 1) {
        if (count > (file_->size() - at_) / size) {
            fail("is cut short: its header needs more than the file's " + std::to_string(file_->size()) + " bytes");
        } else if (at_ + count * size > file_limits::header_bytes) {
            fail("its header is " + over_limit(file_limits::header_bytes, "bytes"));
        }
        return ok();
    }

    void skip(std::uint64_t count, std::uint64_t size = 1) {
        if (expect(count, size)) at_ += count * size;
    }

    // They last until the next call.
    std::string_view bytes(std::uint64_t size) {
        constexpr std::uint64_t window_bytes = 1U << 16U;
        if (!expect(size)) return {};
        if (at_ + size > window_start_ + window_.size()) {
            auto read = file_->text(at_, std::max(size, window_bytes));
            failure_ = read.status();
            if (!ok()) return {};
            window_ = std::move(read).value();
            window_start_ = at_;
        }
        const auto first = static_cast<std::size_t>(std::exchange(at_, at_ + size) - window_start_);
        return std::string_view{window_}.substr(first, static_cast<std::size_t>(size));
    }

    template <class T>
    T number() {
        T value{};
        const std::string_view held = bytes(sizeof value);
        if (!held.empty()) std::memcpy(&value, held.data(), held.size());
        return value;
    }

private:
    const input_file* file_;
    std::uint64_t at_;
    std::uint64_t window_start_;
    std::string window_;
    error failure_;
};

}  // namespace xq::detail
