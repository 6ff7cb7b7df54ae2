// Several safetensors files read as one checkpoint, through an index: {"weight_map": {"tensor": "shard", ...}}.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <system_error>
#include <unordered_map>
#include <utility>
#include <variant>
#include <vector>

#include "xquant/host/error.hpp"
#include "xquant/host/file_limits.hpp"
#include "xquant/platform/input_file.hpp"
#include "xquant/serialization/checkpoint/checkpoint.hpp"
#include "xquant/serialization/checkpoint/foreign_file.hpp"
#include "xquant/serialization/checkpoint/json_records.hpp"
#include "xquant/serialization/safetensors/safetensors.hpp"

namespace xq::detail {

class sharded_reader final : public checkpoint_reader {
public:
    static opened_reader open(input_file index) {
        auto reader = std::make_unique<sharded_reader>(std::move(index));
        XQUANT_TRY(reader->read_contents());
        return {std::move(reader)};
    }
    explicit sharded_reader(input_file index) : index_{std::move(index)} {}

    [[nodiscard]] const checkpoint& contents() const override { return contents_; }
    [[nodiscard]] std::uint64_t file_bytes() const override { return shard_bytes_; }
    error failure(const std::string& cause) const override { return index_.failure(cause); }

    error check_replaceable(const std::filesystem::path& output) const override {
        std::error_code ignored;  // an output that does not exist is equivalent to no file
        const auto is_output = [&](const auto& path) { return std::filesystem::equivalent(path, output, ignored); };
        if (!is_output(index_.path()) && std::ranges::none_of(shard_paths_, is_output)) return {};
        return error{"is part of the sharded input " + index_.path().string() + "; give the output another name"}
            .within(output.string());
    }

    result<byte_span, error> read(std::size_t tensor, std::uint64_t offset, std::size_t size,
                                  buffer<std::byte>& spare) const override {
        const auto [shard, within] = places_[tensor];
        return shard->read(within, offset, size, spare);
    }

private:
    using tensors_by_shard = std::map<std::string, std::vector<std::string>>;

    error read_contents() {
        tensors_by_shard listed;
        XQUANT_TRY(read_index(listed));
        std::unordered_map<std::string_view, std::string_view> shard_of;
        for (const auto& [name, tensors] : listed) {
            XQUANT_TRY(add_shard(name));
            for (const tensor_info& tensor : shards_.back()->contents().tensors) {
                const auto [first, is_new] = shard_of.emplace(tensor.name, name);
                if (is_new) continue;
                return failure(label(tensor) + " is in two shards, " + in_quotes(first->second) + " and " +
                               in_quotes(name));
            }
            for (const std::string& tensor : tensors) {
                const auto found = shard_of.find(tensor);
                if (found != shard_of.end() && found->second == name) continue;
                return failure("tensor " + in_quotes(tensor) + " is not in its shard " + in_quotes(name));
            }
        }
        return {};
    }

    error read_index(tensors_by_shard& listed) const {
        if (index_.size() > file_limits::header_bytes)
            return not_a_file_of(an_index, index_, "is " + over_limit(file_limits::header_bytes, "bytes"));
        const auto text = index_.text(0, index_.size());
        if (!text.ok()) return text.status();
        bool has_map = false;
        const auto consume = [&](json_record& record) {
            if (record.name != "weight_map" || record.kind != json_kind::object) return error{};
            has_map = true;
            for (auto& [tensor, value] : record.fields) {
                const auto shard = shard_name(value);
                if (!shard.ok()) return shard.status().within("tensor " + in_quotes(tensor));
                listed[shard.value()].push_back(std::move(tensor));
            }
            return error{};
        };
        const error outcome = json_record_parser{"the index", 0, consume}.parse(text.value());
        if (!outcome.ok()) return not_a_file_of(an_index, index_, outcome.message());
        return has_map ? error{} : failure("is not an index of safetensors shards: it has no weight_map");
    }

    // Only the name is judged. It may be a link that leads elsewhere, as in Hugging Face's cache.
    static result<std::string, error> shard_name(const json_record::value& value) {
        const auto* name = std::get_if<std::string>(&value);
        if (name == nullptr || name->empty() || name->contains('\0')) {
            return error{"its shard is not a file's name"};
        }
        const auto path = std::filesystem::path{*name}.lexically_normal();
        if (path.is_absolute() || *path.begin() == "..") {
            return error{"its shard " + in_quotes(*name) + " is outside the index's folder"};
        }
        return path.string();
    }

    error add_shard(const std::string& name) {
        auto file = input_file::open(shard_paths_.emplace_back(index_.path().parent_path() / name));
        auto opened = file.ok() ? safetensors_reader::open(std::move(file).value()) : file.status();
        if (!opened.ok()) return failure("shard " + opened.status().message());
        const checkpoint_reader& shard = *shards_.emplace_back(std::move(opened).value());
        const checkpoint& held = shard.contents();
        for (std::size_t i = 0; i < held.tensors.size(); ++i) places_.emplace_back(&shard, i);
        contents_.tensors.insert(contents_.tensors.end(), held.tensors.begin(), held.tensors.end());
        contents_.is_compressed = contents_.is_compressed || held.is_compressed;
        shard_bytes_ += shard.file_bytes();
        if (held.metadata) merge_metadata(*held.metadata, name);
        return {};
    }

    // Where a shard disagrees with an earlier one, its key takes the shard's name in front.
    void merge_metadata(const metadata_entries& entries, const std::string& shard) {
        metadata_entries& merged = contents_.metadata ? *contents_.metadata : contents_.metadata.emplace();
        for (auto [key, value] : entries) {
            while (key_places_.contains(key) && merged[key_places_[key]].second != value) key.insert(0, shard + ":");
            if (key_places_.emplace(key, merged.size()).second) merged.emplace_back(std::move(key), std::move(value));
        }
    }

    input_file index_;
    std::vector<std::unique_ptr<checkpoint_reader>> shards_;
    std::vector<std::filesystem::path> shard_paths_;
    checkpoint contents_;
    std::vector<std::pair<const checkpoint_reader*, std::size_t>> places_;  // of each tensor
    std::unordered_map<std::string, std::size_t> key_places_;
    std::uint64_t shard_bytes_ = 0;
};

}  // namespace xq::detail
