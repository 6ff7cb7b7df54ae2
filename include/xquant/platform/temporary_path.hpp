// Files and folders that vanish unless they are kept: when a job fails, and when a signal ends the program.
#pragma once

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "xquant/host/error.hpp"
#include "xquant/platform/posix.hpp"
#include "xquant/platform/signals.hpp"

namespace xq::detail {

class temporary_path {
public:
    // Makes a file or a folder of the name that it is given, or fails and sets errno.
    using maker = std::function<bool(const char*)>;

    // Each is empty after a failure, and errno says why.
    static temporary_path at(const std::filesystem::path& path, const maker& make) {
        temporary_path made;
        const signal_hold hold;
        if (make(path.c_str())) made.watch_ = std::make_unique<signal_watch>(watched_file{path.string()});
        return made;
    }
    static temporary_path beside(const std::filesystem::path& target, const maker& make) {
        const std::string stem = ".xquant-" + std::to_string(::getpid()) + "-";
        for (unsigned attempt = 0;; ++attempt) {
            temporary_path made = at(target.parent_path() / (stem + std::to_string(attempt) + ".tmp"), make);
            if (made || errno != EEXIST) return made;
        }
    }

    temporary_path() = default;
    temporary_path(const temporary_path&) = delete;
    temporary_path(temporary_path&&) noexcept = default;
    temporary_path& operator=(const temporary_path&) = delete;
    temporary_path& operator=(temporary_path&& other) noexcept {
        std::swap(watch_, other.watch_);
        return *this;
    }
    ~temporary_path() {
        if (!watch_) return;
        const signal_hold hold;
        remove_name(c_str());
        keep();
    }

    explicit operator bool() const noexcept { return watch_ != nullptr; }
    [[nodiscard]] const char* c_str() const { return (*watch_)->name.c_str(); }
    void keep() { watch_.reset(); }

private:
    std::unique_ptr<signal_watch> watch_;
};

// A folder and those that lead to it. The ones that had to be made vanish, if they are empty and not kept.
class new_directory {
public:
    static result<new_directory, error> make(const std::filesystem::path& path) {
        if (path.empty()) return error{"the folder's name is empty"};
        new_directory directory;
        std::filesystem::path so_far;
        for (const std::filesystem::path& part : path) {
            so_far /= part;
            auto made = temporary_path::at(so_far, [](const char* name) { return ::mkdir(name, 0777) == 0; });
            const error refused = made ? error{} : system_failure(path, "cannot make this folder");
            if (made) directory.made_.push_back(std::move(made));
            if (std::error_code ignored; !refused.ok() && !std::filesystem::is_directory(so_far, ignored))
                return refused;
        }
        return directory;
    }

    new_directory(const new_directory&) = delete;
    new_directory(new_directory&&) noexcept = default;
    new_directory& operator=(const new_directory&) = delete;
    new_directory& operator=(new_directory&&) = delete;
    ~new_directory() {
        while (!made_.empty()) made_.pop_back();  // the innermost first
    }

    void keep() {
        for (temporary_path& each : made_) each.keep();
    }

private:
    new_directory() = default;

    std::vector<temporary_path> made_;
};

}  // namespace xq::detail
