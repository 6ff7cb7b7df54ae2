// An operator with its fields, whatever its type. An operator is a plain struct:
//
//   static constexpr auto name = "Relu";
//   static constexpr op_facts facts{...};
//   error forward(evaluation&) const;                             unless it only reshapes
//
// and, where the default will not do:
//
//   void attributes(attribute_visitor&);                          none
//   error types(inference&) const;                                the first input's
//   error shapes(inference&) const;                               the first input's; called once all ranks are known
//   std::optional<weight_facts> weights(const inference&) const;  none
//   bool changes_nothing(const inference&) const;                 whether its first result is surely its first input
//   std::string result_scheme(const inference&) const;            none; how its first result is quantized, as text
//   std::vector<value_id> expand(any_graph&, std::span<const value_id> inputs) const;
//                                                                 builds the same from plainer, standard operators
//
// Here and in the passes, `template <class = void>` keeps a unit that never calls a function from compiling the loops
// and operators behind it. `forward` and `expand` may have it. A caller that lacks it undoes the delay.
#pragma once

#include <algorithm>
#include <concepts>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "xquant/graph/attributes.hpp"
#include "xquant/graph/evaluation.hpp"
#include "xquant/graph/handles.hpp"
#include "xquant/graph/inference.hpp"
#include "xquant/graph/op_facts.hpp"

namespace xq {

template <class Op>
concept graph_operator = requires {
    std::string_view{Op::name};
    { Op::facts } -> std::convertible_to<op_facts>;
};

// What a file holds and the graph's operators do not. It goes through load, passes and save untouched.
struct unknown_op {
    static constexpr op_facts facts{.inputs{0, any_number}, .outputs{0, any_number}, .alike = 0, .folds = false};

    std::string domain{};
    std::string name{};
    std::vector<attribute> kept{};
    std::vector<std::string> bodies{};
    std::string reason{};  // why an operator of a known name was not taken for it

    static error types(inference& node) {
        for (std::size_t index = 0; index < node.output_count(); ++index) node.output(index) = {};
        return {};
    }
    static error shapes(inference& /*node*/) { return {}; }
    static error forward(evaluation& /*node*/) { return error{"the operator is unknown"}; }
};

class operation;

namespace detail {

// Its address stands for the type.
template <class Op>
inline constexpr char op_tag = 0;

// One for each type of operator. Null stands for a default.
struct op_table {
    const char* tag = nullptr;
    std::string_view name;
    const op_facts* facts = nullptr;
    bool has_fields = false;
    void (*destroy)(const void*) = nullptr;
    void (*write)(const void*, attribute_visitor&) = nullptr;
    error (*types)(const void*, inference&) = nullptr;
    error (*shapes)(const void*, inference&) = nullptr;
    error (*forward)(const void*, evaluation&) = nullptr;
    std::optional<weight_facts> (*weights)(const void*, const inference&) = nullptr;
    bool (*changes_nothing)(const void*, const inference&) = nullptr;
    std::string (*result_scheme)(const void*, const inference&) = nullptr;
    std::vector<value_id> (*expand)(const void*, any_graph&, std::span<const value_id>) = nullptr;
};

template <class Op>
inline constexpr op_table table_for = [] {
    op_table made;
    made.tag = &op_tag<Op>;
    if constexpr (!std::is_same_v<Op, unknown_op>) made.name = Op::name;
    made.facts = &Op::facts;
    made.has_fields = !std::is_empty_v<Op>;
    made.destroy = [](const void* op) { delete static_cast<const Op*>(op); };
    if constexpr (requires { &Op::attributes; }) {
        made.write = [](const void* op, attribute_visitor& visit) {
            Op copy = op != nullptr ? *static_cast<const Op*>(op) : Op{};
            copy.attributes(visit);
        };
    }
    // NOLINTBEGIN(readability-static-accessed-through-instance): an operator without fields has static members
    if constexpr (requires { &Op::types; })
        made.types = [](const void* op, inference& node) { return static_cast<const Op*>(op)->types(node); };
    if constexpr (requires { &Op::shapes; })
        made.shapes = [](const void* op, inference& node) { return static_cast<const Op*>(op)->shapes(node); };
    if constexpr (!Op::facts.only_reshapes)
        made.forward = [](const void* op, evaluation& node) { return static_cast<const Op*>(op)->forward(node); };
    if constexpr (requires { &Op::weights; })
        made.weights = [](const void* op, const inference& node) { return static_cast<const Op*>(op)->weights(node); };
    if constexpr (requires { &Op::changes_nothing; }) {
        made.changes_nothing = [](const void* op, const inference& node) {
            return static_cast<const Op*>(op)->changes_nothing(node);
        };
    }
    if constexpr (requires { &Op::result_scheme; }) {
        made.result_scheme = [](const void* op, const inference& node) -> std::string {
            return static_cast<const Op*>(op)->result_scheme(node);
        };
    }
    if constexpr (requires { &Op::expand; } || requires { &Op::template expand<>; }) {
        made.expand = [](const void* op, any_graph& g, std::span<const value_id> inputs) {
            return static_cast<const Op*>(op)->expand(g, inputs);
        };
    }
    // NOLINTEND(readability-static-accessed-through-instance)
    return made;
}();

inline constexpr op_table no_operator{.name = "", .facts = &unknown_op::facts};

// An operation's type, and the struct that the table's functions take.
inline const op_table& table_of(const operation& op);
inline const void* fields_of(const operation& op);

}  // namespace detail

class operation {
public:
    operation() = default;
    template <class Op>
        requires graph_operator<Op> || std::is_same_v<Op, unknown_op>
    // NOLINTNEXTLINE(google-explicit-constructor): an operator is an operation
    operation(Op op) : operation{detail::table_for<Op>, new Op{std::move(op)}} {}

    template <class Op>
    [[nodiscard]] const Op* as() const {
        return table_->tag == &detail::op_tag<Op> ? static_cast<const Op*>(fields_.get()) : nullptr;
    }
    [[nodiscard]] const op_facts& facts() const { return *table_->facts; }
    [[nodiscard]] std::string_view name() const {
        const auto* unknown = as<unknown_op>();
        return unknown != nullptr ? unknown->name : table_->name;
    }
    [[nodiscard]] std::string_view domain() const {
        const auto* unknown = as<unknown_op>();
        return unknown != nullptr ? unknown->domain : facts().domain;
    }

    // As that opset spells them, less those at their defaults.
    [[nodiscard]] std::vector<attribute> attributes(std::int64_t opset = newest_opset) const {
        if (const auto* unknown = as<unknown_op>()) return unknown->kept;
        std::vector<attribute> own = written(fields_.get(), opset);
        const std::vector<attribute> defaults = written(nullptr, opset);
        std::erase_if(own, [&](const attribute& each) {
            return !each.required && std::find(defaults.begin(), defaults.end(), each) != defaults.end();
        });
        return own;
    }

    // Fields that no attribute spells cannot be compared, so such an operation equals only its copies.
    friend bool operator==(const operation& a, const operation& b) {
        if (a.table_->has_fields && a.table_->write == nullptr && a.as<unknown_op>() == nullptr)
            return a.fields_ == b.fields_;
        return a.name() == b.name() && a.domain() == b.domain() && a.attributes() == b.attributes();
    }

private:
    friend const detail::op_table& detail::table_of(const operation& op);
    friend const void* detail::fields_of(const operation& op);

    operation(const detail::op_table& table, const void* fields) : table_{&table}, fields_{fields, table.destroy} {}

    [[nodiscard]] std::vector<attribute> written(const void* fields, std::int64_t opset) const {
        std::vector<attribute> list;
        attribute_visitor visit{detail::visit_direction::write, list, opset};
        if (table_->write != nullptr) table_->write(fields, visit);
        return list;
    }

    const detail::op_table* table_ = &detail::no_operator;
    std::shared_ptr<const void> fields_;
};

inline const detail::op_table& detail::table_of(const operation& op) { return *op.table_; }
inline const void* detail::fields_of(const operation& op) { return op.fields_.get(); }

}  // namespace xq
