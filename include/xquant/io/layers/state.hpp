// A layer's parameters, statistics and thresholds as a safetensors file.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "xquant/io/inspect_file.hpp"
#include "xquant/io/load_file.hpp"
#include "xquant/train/eager/layer.hpp"

namespace xq {
namespace detail {

inline constexpr const char* state_version_key = "xquant.state_version";
inline constexpr unsigned state_version = 1;

// Another tool's file has no version, and counts as the first.
inline error check_state_version(const std::filesystem::path& path) {
    const auto header = inspect_file(path);
    if (!header.ok()) return header.status();
    const std::uint64_t version =
        parse_integer<std::uint64_t>(metadata_value(header.value().contents, state_version_key)).value_or(1);
    return version <= state_version ? error{} : later_version(version, state_version).within(path.string());
}

// Nothing else is kept: zero points are the only integers.
inline tensor tensor_of(const loaded_tensor& loaded) {
    if (loaded.info.encoding || (loaded.info.type != dtypes::f32 && loaded.info.type != dtypes::i32)) return {};
    const element_type type = loaded.info.type == dtypes::f32 ? element_type::float32 : element_type::int32;
    return tensor{type, shape{loaded.info.shape}, loaded.bytes}.owned();
}

inline error check_fit(const nn::parameter& kept, const tensor& loaded) {
    if (!loaded.valid()) return error{"it is not plain F32 or I32"};
    if (!kept.values.defined()) return kept.trainable ? error{"the model has no such parameter"} : error{};
    if (loaded.type() == kept.values.type() && loaded.shape() == kept.values.shape()) return {};
    const auto text = [](const tensor& of) { return std::string{name_of(of.type())} + shape_text(of.shape()); };
    return error{"it is " + text(loaded) + ", but the model's is " + text(kept.values)};
}

}  // namespace detail

namespace nn {

inline error save_state(const layer& model, const std::filesystem::path& path) {
    checkpoint contents;
    contents.metadata = metadata_entries{{detail::state_version_key, std::to_string(detail::state_version)}};
    std::vector<tensor> tensors;
    for (const auto& [name, kept] : model.parameters()) {
        const tensor& values = kept->values;
        if (!values.defined()) continue;
        const bool is_float = values.type() == element_type::float32;
        if (!is_float && values.type() != element_type::int32)
            return detail::about_tensor(name, error{"it is not float32"});
        contents.tensors.push_back(
            {name, is_float ? dtypes::f32 : dtypes::i32, {values.shape().begin(), values.shape().end()}, {}});
        tensors.push_back(values);
    }
    auto file = detail::output_file::create(path);
    if (!file.ok()) return file.status();
    const auto writer = detail::safetensors_writer::create(std::move(file).value(), {&contents, nullptr, {}});
    if (!writer.ok()) return writer.status();
    for (std::size_t i = 0; i < tensors.size(); ++i) {
        XQUANT_TRY(writer.value()->write(0, tensors[i].bytes()));
        XQUANT_TRY(writer.value()->keep(i, contents.tensors[i]));
    }
    return writer.value()->finish().status();
}

// The names and shapes must be the model's, or nothing changes. Only thresholds that it has yet to observe may be
// absent.
inline error load_state(layer& model, const std::filesystem::path& path) {
    XQUANT_TRY(detail::check_state_version(path));
    const auto file = load_file(path);
    if (!file.ok()) return file.status();
    std::map<std::string, tensor> loaded;
    for (const loaded_tensor& each : file.value()) loaded[each.info.name] = detail::tensor_of(each);

    const auto refusal = [&](const std::string& name, const error& why) {
        return detail::about_tensor(name, why).within(path.string());
    };
    std::vector<std::pair<parameter*, tensor>> changes;
    for (const auto& [name, kept] : model.parameters()) {
        const auto found = loaded.extract(name);
        if (!found && kept->values.defined()) return refusal(name, error{"it is missing"});
        if (!found) continue;
        if (const error wrong = detail::check_fit(*kept, found.mapped()); !wrong.ok()) return refusal(name, wrong);
        changes.emplace_back(kept, found.mapped());
    }
    if (!loaded.empty()) return refusal(loaded.begin()->first, error{"the model has no such parameter"});
    for (auto& [kept, values] : changes) *kept = {std::move(values), kept->trainable};
    return {};
}

}  // namespace nn
}  // namespace xq
