// JSON of the form {"name": {"field": "text" or [whole numbers], ...}, ...}, as in a safetensors header or index.
// It is read one record at a time, in the file's order and with no tree, so that neither size nor nesting costs memory.
#pragma once

#include <nlohmann/json.hpp>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "xquant/host/error.hpp"
#include "xquant/host/file_limits.hpp"
#include "xquant/host/text.hpp"

namespace xq::detail {

using whole_numbers = std::vector<std::uint64_t>;

enum class json_kind : std::uint8_t { object, null, other };

struct json_record {
    using value = std::variant<std::monostate, std::string, whole_numbers>;  // monostate: any other JSON

    std::string name;
    json_kind kind = json_kind::object;  // only an object's fields mean anything
    std::vector<std::pair<std::string, value>> fields;

    // Null if the field is absent or of another type.
    template <class T>
    [[nodiscard]] const T* find(std::string_view key) const {
        for (const auto& [field, content] : fields) {
            if (field == key) return std::get_if<T>(&content);
        }
        return nullptr;
    }
};

class json_record_parser final : public nlohmann::json_sax<nlohmann::json> {
public:
    using consumer = std::function<error(json_record&)>;

    // `subject` starts each complaint.
    json_record_parser(const char* subject, std::size_t longest_list, consumer consume)
        : subject_{subject}, longest_list_{longest_list}, consume_{std::move(consume)} {}

    error parse(std::string_view text) {
        // nlohmann's parser takes a NUL for the end.
        const std::size_t stray = text.find('\0');
        if (stray == std::string_view::npos) {
            nlohmann::json::sax_parse(text, this);
        } else {
            fail_at(stray + 1);
        }
        return failure_;
    }

    bool start_object(std::size_t /*size*/) override { return (depth_ < in_record || other_value()) && descend(); }
    bool end_object() override { return --depth_ != in_root || deliver(); }
    bool start_array(std::size_t /*size*/) override {
        if (depth_ == in_root) {
            record_.kind = json_kind::other;
            record_.fields.emplace_back();  // takes the elements
        } else if (depth_ == in_record) {
            field() = whole_numbers{};
        } else if (!other_value()) {
            return false;
        }
        return descend();
    }
    bool end_array() override { return end_object(); }

    bool key(std::string& text) override {
        if (depth_ == in_root)
            record_ = {std::move(text), json_kind::object, {}};
        else if (depth_ == in_record)
            record_.fields.emplace_back(std::move(text), std::monostate{});
        return true;
    }
    bool string(std::string& text) override {
        if (depth_ != in_record) return other_value();
        field() = std::move(text);
        return true;
    }
    bool number_unsigned(std::uint64_t number) override {
        auto* list = depth_ == in_list ? std::get_if<whole_numbers>(&field()) : nullptr;
        if (list == nullptr || list->size() == longest_list_) return other_value();
        list->push_back(number);
        return true;
    }
    bool null() override {
        if (depth_ != in_root) return other_value();
        record_.kind = json_kind::null;
        return deliver();
    }
    bool boolean(bool /*value*/) override { return other_value(); }
    bool number_integer(std::int64_t /*value*/) override { return other_value(); }
    bool number_float(double /*value*/, const std::string& /*text*/) override { return other_value(); }
    bool binary(binary_t& /*value*/) override { return other_value(); }

    bool parse_error(std::size_t position, const std::string& /*token*/,
                     const nlohmann::json::exception& /*cause*/) override {
        return fail_at(position);
    }

private:
    static constexpr int in_root = 1, in_record = 2, in_list = 3;

    json_record::value& field() { return record_.fields.back().second; }
    bool descend() { return ++depth_ <= file_limits::header_depth || fail("is nested too deeply"); }

    bool other_value() {
        if (depth_ < in_root) return fail("is not a JSON object");
        if (depth_ == in_root) {
            record_.kind = json_kind::other;
            return deliver();
        }
        field() = std::monostate{};
        return true;
    }
    bool deliver() {
        keys_.clear();
        for (const auto& each : record_.fields) keys_.emplace_back(each.first);
        if (const auto twice = repeated_name(keys_))
            return fail("names " + in_quotes(*twice) + " twice in " + in_quotes(record_.name));
        failure_ = consume_(record_);
        return failure_.ok();
    }
    bool fail_at(std::size_t byte) { return fail("is not valid JSON in UTF-8, at its byte " + std::to_string(byte)); }
    bool fail(const std::string& cause) {
        failure_ = error{std::string{subject_} + " " + cause};
        return false;
    }

    const char* subject_;
    std::size_t longest_list_;
    consumer consume_;
    json_record record_;
    std::vector<std::string_view> keys_;
    error failure_;
    int depth_ = 0;
};

// Bytes that are not UTF-8 become U+FFFD.
inline std::string json_text(const nlohmann::json& value) {
    return value.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

// Writes the same form, members in the order given.
class json_object {
public:
    json_object& add(const std::string& key, const nlohmann::json& value) {
        start_member(key).append(json_text(value));
        return *this;
    }
    void add_object(const std::string& key, const json_object& value) {
        start_member(key).append(value.unclosed_).push_back('}');
    }
    [[nodiscard]] std::string text() && { return std::move(unclosed_) + '}'; }

private:
    std::string& start_member(const std::string& key) {
        return unclosed_.append(unclosed_.size() == 1 ? "" : ",").append(json_text(key)).append(":");
    }

    std::string unclosed_ = "{";
};

}  // namespace xq::detail
