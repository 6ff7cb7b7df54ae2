// Which array of the user's files feeds which input of a model, and its values in that input's type.
#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "xquant/graph/graph_view.hpp"
#include "xquant/io/arrays.hpp"
#include "xquant/ops/common/convert.hpp"

namespace xq::detail {

// Floats may be rounded to other floats. A value that is an integer, or must become one, has to stay what it is.
inline result<tensor, error> without_loss(const tensor& from, element_type type) {
    using enum element_type;
    constexpr type_set whole = type_sets::integers | packed_integer_types | type_set{boolean};
    if (from.type() == type) return from;
    tensor made = converted(from, type);
    const bool surely_fits = bits_of(from.type()) <= 16 && (type == float32 || type == float64);
    if (surely_fits || (!whole.has(from.type()) && !whole.has(type))) return made;

    // A double tells a wrapped sign, and the way back tells the low bits of a 64-bit integer.
    const tensor before = converted(from, float64);
    const tensor after = converted(made, float64);
    bool kept = !whole.has(from.type()) || converted(made, from.type()) == from;
    for (std::size_t i = 0; kept && i < from.size(); ++i)
        kept = before.values<double>().data()[i] == after.values<double>().data()[i];
    if (kept) return made;
    return error{"holds " + std::string{name_of(from.type())} + " values that " + std::string{name_of(type)} +
                 " cannot hold exactly"};
}

inline std::string type_text(const array_reader& array) {
    return std::string{name_of(array.type())} + shape_text(array.shape());
}

inline std::string array_names(const std::vector<array_reader>& arrays) {
    std::vector<std::string> names;
    names.reserve(arrays.size());
    for (const array_reader& each : arrays) names.push_back(in_quotes(each.name()));
    return names.empty() ? "none" : join(names, ", ");
}

// The array of that name, or a file's only one.
inline result<array_reader, error> open_one_array(const std::string& file, const std::string& name) {
    auto arrays = open_arrays(file);
    if (!arrays.ok()) return arrays.status();
    for (array_reader& each : arrays.value()) {
        if (each.name() == name || arrays.value().size() == 1) return std::move(each);
    }
    return error{"has no array " + in_quotes(name) + "; it has " + array_names(arrays.value())}.within(file);
}

// One for each of the graph's inputs; none for an input that keeps its default.
using input_arrays = std::vector<std::optional<array_reader>>;

class input_matcher {
public:
    // Each text is FILE or NAME=FILE. Arrays without a name take, in order, the inputs that are left.
    static result<input_arrays, error> match(const graph_view& g, const std::vector<std::string>& texts) {
        input_matcher matcher{g};
        for (const std::string& text : texts) {
            XQUANT_TRY(matcher.add(text));
        }
        XQUANT_TRY(matcher.finish());
        return std::move(matcher.fed_);
    }

private:
    explicit input_matcher(const graph_view& g) : g_{&g}, fed_(g.inputs().size()) {}

    [[nodiscard]] const std::string& name(std::size_t input) const { return g_->name(g_->inputs()[input]); }
    [[nodiscard]] bool is_needed(std::size_t input) const { return !g_->default_of(g_->inputs()[input]).defined(); }
    [[nodiscard]] std::size_t find(const std::string& wanted) const {
        std::size_t input = 0;
        while (input < fed_.size() && name(input) != wanted) ++input;
        return input;
    }
    [[nodiscard]] std::string model_takes() const {
        std::vector<std::string> names;
        for (std::size_t input = 0; input < fed_.size(); ++input) {
            if (is_needed(input)) names.push_back(in_quotes(name(input)));
        }
        return "the model takes " + (names.empty() ? "no input" : join(names, ", "));
    }

    error feed(std::size_t input, array_reader array) {
        if (fed_[input]) return array.failure("input " + in_quotes(name(input)) + " is given twice");
        fed_[input].emplace(std::move(array));
        return {};
    }

    // Both a name and a path may hold "=".
    error add(const std::string& text) {
        const std::size_t first_equals = text.find('=');
        for (std::size_t at = first_equals; at != std::string::npos; at = text.find('=', at + 1)) {
            const std::size_t input = find(text.substr(0, at));
            if (input == fed_.size()) continue;
            auto array = open_one_array(text.substr(at + 1), name(input));
            return array.ok() ? feed(input, std::move(array).value()) : array.status();
        }
        std::error_code ignored;
        if (first_equals == std::string::npos || std::filesystem::exists(text, ignored)) return add_file(text);
        const std::string unknown = in_quotes(text.substr(0, first_equals));
        return error{"there is no such file, and no input " + unknown + "; " + model_takes()}.within(text);
    }

    error add_file(const std::string& file) {
        auto opened = open_arrays(file);
        if (!opened.ok()) return opened.status();
        std::vector<array_reader>& arrays = opened.value();
        const std::string names = array_names(arrays);
        bool any_fed = false;
        for (std::size_t i = 0; i < arrays.size(); ++i) {
            const std::size_t input = arrays[i].name().empty() ? fed_.size() : find(arrays[i].name());
            const bool in_order = arrays.size() == 1 || arrays[i].name() == "arr_" + std::to_string(i);  // NumPy's
            any_fed = any_fed || in_order || input < fed_.size();
            if (input < fed_.size()) {
                XQUANT_TRY(feed(input, std::move(arrays[i])));
            } else if (in_order) {
                nameless_.push_back(std::move(arrays[i]));
            }
        }
        return any_fed ? error{} : error{"its arrays are " + names + ", but " + model_takes()}.within(file);
    }

    error finish() {
        std::size_t next = 0;
        for (std::size_t input = 0; input < fed_.size(); ++input) {
            if (fed_[input] || !is_needed(input)) continue;
            if (next == nameless_.size()) {
                return error{"input " + in_quotes(name(input)) + ", " + g_->text(g_->type(g_->inputs()[input])) +
                             ", is not given"};
            }
            fed_[input].emplace(std::move(nameless_[next++]));
        }
        return next == nameless_.size() ? error{}
                                        : nameless_[next].failure("no input is left for it; " + model_takes());
    }

    const graph_view* g_;
    input_arrays fed_;
    std::vector<array_reader> nameless_;
};

}  // namespace xq::detail
