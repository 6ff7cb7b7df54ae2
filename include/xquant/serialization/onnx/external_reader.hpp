// Reads the tensors that a model keeps in other files. The model names those files, so they must be in its folder.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <system_error>
#include <utility>

#include "xquant/graph/tensor.hpp"
#include "xquant/host/error.hpp"
#include "xquant/host/text.hpp"
#include "xquant/platform/input_file.hpp"
#include "xquant/serialization/checkpoint/foreign_file.hpp"
#include "xquant/serialization/onnx/source_files.hpp"

namespace xq::detail::onnx {

struct external_place {
    std::string location;
    std::optional<std::string> offset;
    std::optional<std::string> length;
};

class external_reader {
public:
    // For a model that has no folder.
    external_reader() = default;
    explicit external_reader(const std::filesystem::path& model, data_access access = data_access::copied)
        : access_{access} {
        std::error_code failed;
        directory_ = std::filesystem::canonical(model.parent_path() / ".", failed);
        source_.model = model;
        real_directory_ = std::filesystem::canonical(model, failed).parent_path();
    }

    // Its bytes are those of the data alone.
    [[nodiscard]] const source_files& source() const { return source_; }

    result<tensor, error> read(const external_place& place, element_type type, const shape& extents) {
        if (directory_.empty()) return error{"its data is in another file, and a model in memory has no folder"};
        XQUANT_TRY(open(place.location));
        const std::uint64_t size = bytes_of(type, extents);
        const auto offset = parse_integer<std::uint64_t>(place.offset.value_or("0"));
        if (!offset) return error{"the offset of its data is not a whole number"};
        if (place.length && parse_integer<std::uint64_t>(*place.length) != size) {
            return error{"it takes " + std::to_string(size) + " bytes, but its length is " + in_quotes(*place.length)};
        }
        if (*offset > file_.size() || size > file_.size() - *offset) {
            const std::string_view what = kind_of_file(file_).what;
            if (!what.empty() && what != plain_text) return file_.failure("is " + std::string{what});
            return file_.failure("is cut short: it has " + std::to_string(file_.size()) + " bytes, and the tensor " +
                                 std::to_string(size) + " from byte " + std::to_string(*offset));
        }
        // A tensor may well lie further inside a file of another kind.
        if (const file_kind kind = *offset == 0 ? kind_of_file(file_) : file_kind{}; kind.is_sure)
            return file_.failure("is " + std::string{kind.what});

        file_use& use = *use_;
        std::shared_ptr<const tensor>& held = use.ranges[{*offset, size}];
        if (!held) {
            use.bytes += size;  // Otherwise a small model could fill any memory from one file.
            if (use.bytes > file_.size()) return file_.failure("the tensors in it overlap");
            auto values = fetch(*offset, type, extents);
            if (!values.ok()) return values.status();
            held = std::make_shared<const tensor>(std::move(values).value());
        }
        return tensor{type, extents, held->bytes(), held};
    }

private:
    struct file_use {
        std::uint64_t bytes = 0;
        std::shared_ptr<const mapped_file> mapped;
        std::map<std::pair<std::uint64_t, std::uint64_t>, std::shared_ptr<const tensor>> ranges;
    };

    static constexpr std::uint64_t worth_mapping = 1U << 20U;
    static constexpr std::size_t max_mapped_files = 64;  // Each stays open.

    [[nodiscard]] result<tensor, error> fetch(std::uint64_t offset, element_type type, const shape& extents) const {
        const auto& mapped = use_->mapped;
        if (mapped && mapped->bytes().size() == file_.size() && offset % std::max(bits_of(type) / 8, 1U) == 0) {
            const auto bytes = mapped->bytes().subspan(static_cast<std::size_t>(offset), bytes_of(type, extents));
            return tensor{type, extents, bytes, mapped};
        }
        tensor values = tensor::allocate(type, extents);
        XQUANT_TRY(file_.read(offset, values.writable_bytes()));
        return values;
    }

    static bool is_within(const std::filesystem::path& file, const std::filesystem::path& directory) {
        return std::mismatch(directory.begin(), directory.end(), file.begin(), file.end()).first == directory.end();
    }

    // Where the model is itself a link, its data may also be right beside the file that it leads to. Hugging Face's
    // cache links both into one folder of blobs.
    [[nodiscard]] result<std::filesystem::path, error> resolve(const std::string& location) const {
        if (location.empty() || location.contains('\0')) return error{"its data has no location"};
        const auto refusal = [&](const std::string& why) {
            return error{"its data, " + in_quotes(location) + ", " + why};
        };
        const std::filesystem::path relative = std::filesystem::path{location}.lexically_normal();
        if (relative.has_root_path() || *relative.begin() == "..") return refusal("is outside the model's folder");

        std::error_code failed;
        std::filesystem::path real = std::filesystem::canonical(directory_ / relative, failed);
        if (failed) real = std::filesystem::canonical(real_directory_ / relative, failed);
        if (failed) return refusal("cannot be opened: " + failed.message());
        if (is_within(real, directory_) || real.parent_path() == real_directory_) return real;
        return refusal("is a link that leads outside the model's folder");
    }

    // One file is open at a time: some models have a file for each tensor.
    error open(const std::string& location) {
        if (location == location_ && !location.empty()) return {};
        const auto real = resolve(location);
        if (!real.ok()) return real.status();
        auto opened = input_file::open(real.value());
        if (!opened.ok()) return opened.status();
        file_ = std::move(opened).value();
        location_ = location;
        const auto [use, is_new] = uses_.try_emplace(file_.path().string());
        use_ = &use->second;
        if (!is_new) return {};
        source_.bytes += file_.size();
        if (access_ == data_access::mapped && file_.size() >= worth_mapping && source_.mapped.size() < max_mapped_files)
            use_->mapped = mapped_file::open(file_.path());
        if (use_->mapped) source_.mapped.push_back(use_->mapped);
        return {};
    }

    data_access access_ = data_access::copied;
    source_files source_;
    std::filesystem::path directory_;
    std::filesystem::path real_directory_;
    std::string location_;
    input_file file_;
    std::map<std::string, file_use> uses_;
    file_use* use_ = nullptr;  // of `file_`
};

}  // namespace xq::detail::onnx
