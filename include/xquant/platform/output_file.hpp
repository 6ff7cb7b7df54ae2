// A file that is written beside its target and takes the target's name only when it is whole. Until then the target,
// which may be the input, is untouched, and destroying the object leaves nothing behind.
#pragma once

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <span>
#include <string>
#include <tuple>
#include <utility>

#include "xquant/host/error.hpp"
#include "xquant/platform/posix.hpp"
#include "xquant/platform/temporary_path.hpp"

namespace xq::detail {

class output_file;
inline error commit_together(std::span<output_file> files, const std::filesystem::path& then_needless = {});

class output_file {
public:
    static result<output_file, error> create(const std::filesystem::path& target) {
        output_file file{target};
        struct stat old{};
        file.replaces_ = ::stat(target.c_str(), &old) == 0;
        if (file.replaces_ && !S_ISREG(old.st_mode)) return file.failure("exists and is not a regular file");
        const bool refused = file.replaces_ ? ::access(target.c_str(), W_OK) != 0 : errno != ENOENT;
        if (refused) return system_failure(target, "cannot write");

        const mode_t mode = file.replaces_ ? old.st_mode & 0777U : 0666U;
        const auto open_named = [&](const char* name) {
            file.handle_ = file_handle{::open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode)};
            return static_cast<bool>(file.handle_);
        };
        if (!file.open_nameless(mode)) file.temporary_ = temporary_path::beside(target, open_named);
        if (!file.handle_) return system_failure(target, "cannot write in its folder");
        file.copy_ownership(target);
        return file;
    }

    error failure(const std::string& cause) const { return error{cause}.within(target_.string()); }

    // Threads may write different ranges at once.
    error write(std::uint64_t offset, std::span<const std::byte> bytes) const { return write_all(offset, {&bytes, 1}); }

    // One piece after another. The fewer the system calls, the larger the pages that the system can use.
    error write_all(std::uint64_t offset, std::span<const std::span<const std::byte>> pieces) const {
        for (std::size_t done = 0;;) {  // bytes of `pieces`
            for (; !pieces.empty() && done >= pieces.front().size(); pieces = pieces.subspan(1))
                done -= pieces.front().size();
            if (pieces.empty()) return {};
            const auto put = write_some(offset, pieces, done);
            if (put < 0 && errno == EINTR) continue;
            if (put < 0) return system_failure(target_, "cannot write");
            offset += static_cast<std::uint64_t>(put);
            done += static_cast<std::size_t>(put);
        }
    }

    // Only a hint, which makes writing faster. A write reports any lack of space.
    void expect([[maybe_unused]] std::uint64_t size) const {
#ifdef __linux__
        static_cast<void>(::fallocate(handle_.get(), 0, 0, static_cast<off_t>(size)));
#endif
    }

    // Ends the file at `size` bytes.
    error finish(std::uint64_t size) const {
        if (::ftruncate(handle_.get(), static_cast<off_t>(size)) == 0) return {};
        return system_failure(target_, "cannot write");
    }

    // Finishes it and gives it the target's name.
    error commit(std::uint64_t size) {
        const error failed = finish(size);
        return failed.ok() ? commit_together({this, 1}) : failed;
    }

    // Takes the owner, group and permissions of `original`, if it exists, as far as the process may set them. Under
    // another group, that group gets no more access than everyone else. Some file systems have none of the three.
    void copy_ownership(const std::filesystem::path& original) const {
        struct stat attributes{};
        if (::stat(original.c_str(), &attributes) != 0) return;
        const mode_t mode = attributes.st_mode & 0777U;
        const bool has_group = ::fchown(handle_.get(), static_cast<uid_t>(-1), attributes.st_gid) == 0;
        ::fchmod(handle_.get(), has_group ? mode : mode & (0707U | mode << 3U));
        std::ignore = ::fchown(handle_.get(), attributes.st_uid, static_cast<gid_t>(-1));
    }

private:
    friend error commit_together(std::span<output_file> files, const std::filesystem::path& then_needless);

    explicit output_file(std::filesystem::path target) : target_{std::move(target)} {}

    [[nodiscard]] std::string handle_path() const { return "/proc/self/fd/" + std::to_string(handle_.get()); }

    // A file with no name yet vanishes even if the process is killed. Only Linux has them, on most file systems.
    bool open_nameless([[maybe_unused]] mode_t mode) {
#ifdef O_TMPFILE
        const auto directory = target_.parent_path() / ".";
        handle_ = file_handle{::open(directory.c_str(), O_WRONLY | O_TMPFILE | O_CLOEXEC, mode)};
        if (handle_ && ::access(handle_path().c_str(), F_OK) != 0) handle_.close();
#endif
        return static_cast<bool>(handle_);
    }

    [[nodiscard]] ssize_t write_some(std::uint64_t offset, std::span<const std::span<const std::byte>> pieces,
                                     std::size_t skipped) const {
        std::array<iovec, 256> parts{};
        std::size_t count = 0;
        for (std::size_t room = largest_transfer; count < std::min(parts.size(), pieces.size()) && room != 0; ++count) {
            const auto rest = pieces[count].subspan(std::exchange(skipped, 0));
            parts[count] = {const_cast<std::byte*>(rest.data()), std::min(rest.size(), room)};
            room -= parts[count].iov_len;
        }
        return ::pwritev(handle_.get(), parts.data(), static_cast<int>(count), static_cast<off_t>(offset));
    }

    [[nodiscard]] temporary_path linked(const char* file, int flags) const {
        return temporary_path::beside(
            target_, [&](const char* name) { return ::linkat(AT_FDCWD, file, AT_FDCWD, name, flags) == 0; });
    }

    bool close_under_a_name() {
        if (!temporary_) temporary_ = linked(handle_path().c_str(), AT_SYMLINK_FOLLOW);
        return temporary_ && handle_.close();
    }

    bool take_target(bool may_give_back) {
        struct stat old{};
        replaces_ = ::lstat(target_.c_str(), &old) == 0;
        // In a folder such as /tmp, a link to another user's file could not be removed again.
        if (may_give_back && replaces_ && old.st_uid == ::geteuid()) replaced_ = linked(target_.c_str(), 0);
        if (std::rename(temporary_.c_str(), target_.c_str()) != 0) return false;
        temporary_.keep();
        return true;
    }

    // Makes a rename durable. A directory without read permission cannot be synced, nor can one on some file systems.
    [[nodiscard]] bool sync_directory() const {
        const file_handle directory{::open((target_.parent_path() / ".").c_str(), O_RDONLY | O_CLOEXEC)};
        return directory ? ::fsync(directory.get()) == 0 || errno == EINVAL : errno == EACCES;
    }

    bool give_back() {
        if (!replaces_) return ::unlink(target_.c_str()) == 0;
        if (!replaced_ || std::rename(replaced_.c_str(), target_.c_str()) != 0) return false;
        replaced_.keep();
        return true;
    }

    std::filesystem::path target_;
    temporary_path temporary_;
    temporary_path replaced_;
    file_handle handle_;
    bool replaces_ = false;
};

// Gives finished files their targets' names, in order. All that needs space comes before the first of them changes.
// If one is refused even then, those before it are undone, last first, as far as the file system allows.
inline error commit_together(std::span<output_file> files, const std::filesystem::path& then_needless) {
    // After a power failure no name may refer to unwritten data, nor a later rename be there without an earlier one.
    for (const output_file& file : files) {
        if (::fsync(file.handle_.get()) != 0) return system_failure(file.target_, "cannot write");
    }
    const signal_hold hold;
    for (output_file& file : files) {
        if (!file.close_under_a_name()) return system_failure(file.target_, "cannot write");
    }
    std::size_t taken = 0;
    error failed;
    while (failed.ok() && taken < files.size()) {
        output_file& file = files[taken];
        const bool is_renamed = file.take_target(taken + 1 < files.size());
        if (is_renamed) ++taken;
        if (!is_renamed || !file.sync_directory()) failed = system_failure(file.target_, "cannot write");
    }
    while (!failed.ok() && taken != 0 && files[taken - 1].give_back()) --taken;
    for (output_file& file : files) file.replaced_ = {};
    if (failed.ok() && !then_needless.empty()) remove_name(then_needless.c_str());
    return failed;
}

// For a job to ask before its work.
inline error check_writable(const std::filesystem::path& target) { return output_file::create(target).status(); }

}  // namespace xq::detail
