// Puts a model on disk, as one file or as two. At every moment the model there goes with the data that it names.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "xquant/platform/output_file.hpp"
#include "xquant/serialization/onnx/data_references.hpp"
#include "xquant/serialization/onnx/source_files.hpp"
#include "xquant/serialization/onnx/write_model.hpp"

namespace xq {

struct onnx_options {
    bool external_data = false;  // The weights go to PATH.data, as they do anyway past 2 GB.
};

namespace detail::onnx {

class model_saver {
public:
    model_saver(const any_graph& g, std::filesystem::path path, const source_files& source)
        : writer_{g}, path_{std::move(path)}, source_{&source} {}

    // Gives the bytes of the files.
    result<std::uint64_t, error> save(std::uint64_t largest_single_file) && {
        for (const auto& file : source_->mapped) file->expect_reading();
        error failed = catch_bad_alloc([&] { return stage(largest_single_file); });
        XQUANT_TRY(source_->check_unchanged());
        if (failed.ok()) failed = commit_together(files_, interim_);
        if (!failed.ok()) return failed;
        return bytes_;
    }

private:
    static bool is_there(const std::filesystem::path& path) {
        std::error_code ignored;
        return std::filesystem::exists(std::filesystem::symlink_status(path, ignored));
    }

    // The file, with the first number after its name that none has yet.
    static std::filesystem::path unused_name(const std::filesystem::path& path) {
        for (unsigned number = 1;; ++number) {
            std::filesystem::path numbered = path.string() + "." + std::to_string(number);
            if (!is_there(numbered)) return numbered;
        }
    }

    error stage(std::uint64_t largest_single_file) {
        if (const error wrong = writer_.prepare(); !wrong.ok()) return wrong.within(path_.string());
        XQUANT_TRY(check_unreferenced(path_, path_, source_->model));
        if (largest_single_file != 0) {
            const wire_writer model = writer_.write();
            bytes_ = model.size();
            if (bytes_ <= largest_single_file) return stage_model(model);
        }
        const std::filesystem::path data = path_.string() + ".data";
        external_plan plan{.location = data.filename().string()};
        const wire_writer model = writer_.write(&plan);
        bytes_ = model.size() + plan.size;
        if (plan.pieces.empty()) return stage_model(model);
        // A new data file is as private as the model that it is split from.
        const std::filesystem::path& ownership_source = is_there(data) ? data : path_;
        error failed = check_unreferenced(data, path_, source_->model);
        if (failed.ok() && references_data(path_, data)) failed = stage_interim(unused_name(data), ownership_source);
        if (failed.ok()) failed = stage_file(data, plan.pieces, plan.size, ownership_source);
        return failed.ok() ? stage_model(model) : failed;
    }

    // Two files cannot be renamed at once, and the old model must not meet the new data. So a new pair whose data has
    // another name goes first. Then the data gets its own name too, and the model is pointed at that. The interim data
    // is a copy: the onnx package refuses a data file that is a symbolic link or has several hard links.
    error stage_interim(const std::filesystem::path& name, const std::filesystem::path& ownership_source) {
        external_plan plan{.location = name.filename().string()};
        const wire_writer model = writer_.write(&plan);
        interim_ = name;
        const error failed = stage_file(name, plan.pieces, plan.size, ownership_source);
        return failed.ok() ? stage_model(model) : failed;
    }

    error stage_model(const wire_writer& model) {
        if (model.size() <= largest_message) return stage_file(path_, model.pieces(), model.size(), path_);
        return error{"the model is over 2 GB even without its weights"}.within(path_.string());
    }

    error stage_file(const std::filesystem::path& path, std::span<const std::span<const std::byte>> pieces,
                     std::uint64_t size, const std::filesystem::path& ownership_source) {
        auto made = output_file::create(path);
        if (!made.ok()) return made.status();
        const output_file& file = files_.emplace_back(std::move(made).value());
        file.copy_ownership(ownership_source);
        file.expect(size);
        const error failed = file.write_all(0, pieces);
        return failed.ok() ? file.finish(size) : failed;
    }

    model_writer writer_;
    std::filesystem::path path_;
    const source_files* source_;
    std::vector<output_file> files_;  // in the order in which they take their names
    std::filesystem::path interim_;
    std::uint64_t bytes_ = 0;
};

inline result<std::uint64_t, error> save_model(const any_graph& g, const std::filesystem::path& path,
                                               const onnx_options& options, const source_files& source = {}) {
    return model_saver{g, path, source}.save(options.external_data ? 0 : largest_message);
}

}  // namespace detail::onnx
}  // namespace xq
