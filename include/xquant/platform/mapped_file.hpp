// A file's bytes without a copy. They change if the file does, and reading past a cut raises SIGBUS. So only a program
// that handles signals maps a file, and only for a job that checks the file before it keeps a result.
#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <utility>

#include "xquant/host/error.hpp"
#include "xquant/platform/input_file.hpp"
#include "xquant/platform/signals.hpp"

namespace xq::detail {

class mapped_file {
public:
    // Null if it cannot be mapped, or not safely.
    static std::shared_ptr<const mapped_file> open(const std::filesystem::path& path) {
        if (signals.program == nullptr) return nullptr;
        auto file = input_file::open(path);
        if (!file.ok() || !std::in_range<std::size_t>(file.value().size())) return nullptr;
        const auto size = static_cast<std::size_t>(file.value().size());
        void* start = ::mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.value().handle(), 0);
        if (start == MAP_FAILED) return nullptr;
        return std::make_shared<const mapped_file>(std::move(file).value(),
                                                   std::span{static_cast<const std::byte*>(start), size});
    }

    mapped_file(input_file file, std::span<const std::byte> bytes)
        : file_{std::move(file)}, watch_{{signals.program + (": " + file_.cut_short().message() + "\n"), bytes}} {}
    mapped_file(const mapped_file&) = delete;
    mapped_file& operator=(const mapped_file&) = delete;
    ~mapped_file() { ::munmap(start(), bytes().size()); }

    [[nodiscard]] std::span<const std::byte> bytes() const { return watch_->mapped; }
    error check_unchanged() const { return file_.check_unchanged(); }

    // Only a hint: all its pages at once cost less than a fault for each few.
    void expect_reading() const {
#ifdef MADV_POPULATE_READ
        constexpr std::size_t surely_stays_in_memory = std::size_t{1} << 30U;
        if (bytes().size() <= surely_stays_in_memory) ::madvise(start(), bytes().size(), MADV_POPULATE_READ);
#endif
    }

private:
    [[nodiscard]] void* start() const { return const_cast<std::byte*>(bytes().data()); }

    input_file file_;
    signal_watch watch_;
};

}  // namespace xq::detail
