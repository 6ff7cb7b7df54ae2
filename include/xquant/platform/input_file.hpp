// A file that any number of threads read at explicit offsets. It is not mapped: what has been read does not stay
// resident, and a file cut short meanwhile is an error rather than a signal.
#pragma once

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <utility>

#include "xquant/host/error.hpp"
#include "xquant/platform/posix.hpp"

namespace xq::detail {

class input_file {
public:
    static result<input_file, error> open(const std::filesystem::path& path) {
        input_file file;
        file.path_ = path;
        // Without O_NONBLOCK, a pipe would wait for its writer before it could be refused.
        file.handle_ = file_handle{::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
        struct stat facts{};
        if (!file.handle_ || ::fstat(file.handle_.get(), &facts) != 0) return system_failure(path, "cannot open");
        if (S_ISDIR(facts.st_mode)) return file.failure("is a folder, not a file");
        if (!S_ISREG(facts.st_mode)) return file.failure("is a pipe or a device, not a regular file");
        file.size_ = static_cast<std::uint64_t>(facts.st_size);
        file.written_ = time_written(facts);
        return file;
    }

    [[nodiscard]] const std::filesystem::path& path() const noexcept { return path_; }
    [[nodiscard]] std::uint64_t size() const noexcept { return size_; }
    error failure(const std::string& cause) const { return error{cause}.within(path_.string()); }

    error cut_short() const { return failure("was cut short while it was being read"); }
    [[nodiscard]] int handle() const noexcept { return handle_.get(); }

    // Since it was opened. Another file may have taken its name.
    error check_unchanged() const {
        struct stat facts{};
        if (::fstat(handle_.get(), &facts) != 0) return system_failure(path_, "cannot read");
        if (std::cmp_less(facts.st_size, size_)) return cut_short();
        return time_written(facts) == written_ ? error{} : failure("was changed while it was being read");
    }

    error read(std::uint64_t offset, std::span<std::byte> out) const {
        while (!out.empty()) {
            const auto got =
                ::pread(handle_.get(), out.data(), std::min(out.size(), largest_transfer), static_cast<off_t>(offset));
            if (got < 0 && errno == EINTR) continue;
            if (got < 0) return system_failure(path_, "cannot read");
            if (got == 0) return cut_short();
            offset += static_cast<std::uint64_t>(got);
            out = out.subspan(static_cast<std::size_t>(got));
        }
        return {};
    }

    // Up to `size` bytes, fewer where the file ends.
    result<std::string, error> text(std::uint64_t offset, std::uint64_t size) const {
        std::string bytes(static_cast<std::size_t>(std::min(size, size_ - std::min(offset, size_))), '\0');
        XQUANT_TRY(read(offset, std::as_writable_bytes(std::span{bytes})));
        return bytes;
    }

private:
    using moment = std::pair<std::int64_t, std::int64_t>;

    static moment time_written(const struct stat& facts) {
#ifdef __APPLE__
        return {facts.st_mtimespec.tv_sec, facts.st_mtimespec.tv_nsec};
#else
        return {facts.st_mtim.tv_sec, facts.st_mtim.tv_nsec};
#endif
    }

    std::filesystem::path path_;
    file_handle handle_;
    std::uint64_t size_ = 0;
    moment written_;
};

}  // namespace xq::detail
