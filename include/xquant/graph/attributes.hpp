// An operator's fields as ONNX attributes. One member function names them, and serves reading and writing alike:
//   void attributes(attribute_visitor& visit) { visit("axis", axis); }
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "xquant/graph/tensor.hpp"
#include "xquant/host/error.hpp"

namespace xq {

struct attribute {
    enum class kind : std::uint8_t { integer, real, text, integers, reals, values, other };

    std::string name{};
    kind holds = kind::other;
    std::vector<std::int64_t> integers{};  // one, for `integer`
    std::vector<float> reals{};            // one, for `real`
    std::string text{};                    // for `other`, the whole attribute as its file encodes it
    tensor values{};
    std::int64_t since = 0;  // the opset that added it
    bool required = false;   // written even at its default

    friend bool operator==(const attribute&, const attribute&) = default;
};

namespace detail {

enum class visit_direction : std::uint8_t { read, write };

}  // namespace detail

// Reading moves attributes out of the list into fields; a field whose attribute is absent keeps its default. Writing
// appends to the list, except for an empty list, optional or tensor.
class attribute_visitor {
public:
    attribute_visitor(detail::visit_direction way, std::vector<attribute>& list, std::int64_t opset)
        : reading_{way == detail::visit_direction::read}, list_{&list}, opset_{opset} {}

    [[nodiscard]] bool reading() const { return reading_; }
    // Of the file, for a field whose default or spelling changed.
    [[nodiscard]] std::int64_t opset() const { return opset_; }
    [[nodiscard]] const error& failure() const { return failure_; }
    void fail(std::string_view name, std::string_view why) {
        if (failure_.ok()) failure_ = error{"attribute " + std::string{name} + " " + std::string{why}};
    }

    // These two apply to the next field: visit.since(14)("allowzero", allow_zero).
    attribute_visitor& since(std::int64_t opset) { return since_ = opset, *this; }
    attribute_visitor& required() { return required_ = true, *this; }

    void operator()(std::string_view name, std::vector<std::int64_t>& field) {
        exchange(name, attribute::kind::integers, &attribute::integers, field, !field.empty());
    }
    void operator()(std::string_view name, std::vector<float>& field) {
        exchange(name, attribute::kind::reals, &attribute::reals, field, !field.empty());
    }
    void operator()(std::string_view name, std::string& field) {
        exchange(name, attribute::kind::text, &attribute::text, field, true);
    }
    void operator()(std::string_view name, tensor& field) {
        exchange(name, attribute::kind::values, &attribute::values, field, field.defined());
    }
    void operator()(std::string_view name, std::optional<std::int64_t>& field) {
        one(name, attribute::kind::integer, &attribute::integers, field);
    }
    void operator()(std::string_view name, std::optional<float>& field) {
        one(name, attribute::kind::real, &attribute::reals, field);
    }
    void operator()(std::string_view name, float& field) { field = through<float>(name, field); }
    void operator()(std::string_view name, std::int64_t& field) { field = through<std::int64_t>(name, field); }
    void operator()(std::string_view name, bool& field) { field = through<std::int64_t>(name, field ? 1 : 0) != 0; }
    void operator()(std::string_view name, element_type& field) {
        const auto number = through<std::int64_t>(name, static_cast<std::int64_t>(field));
        if (number < 0 || std::cmp_greater_equal(number, detail::element_table.size()))
            return fail(name, "is an unknown type");
        field = static_cast<element_type>(number);
    }

    // An enumeration, spelled as the word in its place.
    template <class Enum>
    void operator()(std::string_view name, Enum& field, std::initializer_list<std::string_view> words) {
        field = static_cast<Enum>(word(name, static_cast<std::size_t>(field), words));
    }

private:
    template <class Field>
    void exchange(std::string_view name, attribute::kind kind, Field attribute::* member, Field& field, bool present) {
        const std::int64_t since = std::exchange(since_, 0);
        const bool required = std::exchange(required_, false);
        if (!reading_) {
            if (!present && !required) return;
            list_->push_back({.name = std::string{name}, .holds = kind, .since = since, .required = required});
            list_->back().*member = field;
            return;
        }
        for (auto found = list_->begin(); found != list_->end(); ++found) {
            if (found->name != name) continue;
            if (found->holds != kind) return fail(name, "has the wrong type");
            field = std::move((*found).*member);
            list_->erase(found);
            return;
        }
        if (required) fail(name, "is missing");
    }

    template <class T>
    void one(std::string_view name, attribute::kind kind, std::vector<T> attribute::* member, std::optional<T>& field) {
        std::vector<T> list;
        if (field) list.push_back(*field);
        exchange(name, kind, member, list, field.has_value());
        if (!list.empty()) field = list.front();
    }

    template <class T>
    T through(std::string_view name, T value) {
        std::optional<T> field = value;
        (*this)(name, field);
        return field.value_or(value);
    }

    std::size_t word(std::string_view name, std::size_t place, std::initializer_list<std::string_view> words) {
        std::string text{place < words.size() ? words.begin()[place] : ""};
        (*this)(name, text);
        for (std::size_t i = 0; i < words.size(); ++i) {
            if (words.begin()[i] == text) return i;
        }
        fail(name, "has the unknown value " + detail::in_quotes(text));
        return place;
    }

    bool reading_;
    std::vector<attribute>* list_;
    std::int64_t opset_;
    std::int64_t since_ = 0;
    bool required_ = false;
    error failure_;
};

}  // namespace xq
