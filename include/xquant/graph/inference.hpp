// What an operator sees as it works out its results' types and shapes: once as the graph is built, where much is
// symbolic, and again in each run, where all is known. So it must not allocate unless it fails.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "xquant/graph/dims.hpp"
#include "xquant/graph/op_facts.hpp"
#include "xquant/graph/tensor.hpp"
#include "xquant/host/error.hpp"

namespace xq {
class inference;

namespace detail {

struct operand {
    tensor_type type;
    tensor values;  // where they are known
};

// What stands between a valid node and running or saving it.
struct node_needs {
    std::string_view lacking;  // why it cannot run
    element_type lacking_type = element_type::undefined;
    std::int64_t first_opset = 1;
    std::int64_t last_opset = newest_opset;
};

inline const node_needs& needs_of(const inference& node);

}  // namespace detail

// The elements of an int32 or int64 tensor whose number is known, each of them known or not.
class integer_list {
public:
    integer_list() = default;
    explicit integer_list(const detail::operand& source) : source_{&source}, size_{source.type.shape.size().size()} {}

    [[nodiscard]] std::size_t size() const { return size_; }
    dim operator[](std::size_t index) const {
        const tensor& values = source_->values;
        if (values.type() == element_type::int64) return values.values<std::int64_t>()[index];
        if (values.type() == element_type::int32) return values.values<std::int32_t>()[index];
        return index < source_->type.contents.rank() ? source_->type.contents[index] : dim{};
    }
    [[nodiscard]] bool known() const {
        for (std::size_t index = 0; index < size_; ++index) {
            if (!(*this)[index].known()) return false;
        }
        return true;
    }
    [[nodiscard]] dims as_dims() const {
        dims made;
        for (std::size_t index = 0; index < size_ && made.ranked(); ++index) made.push_back((*this)[index]);
        return made;
    }

private:
    const detail::operand* source_ = nullptr;
    std::size_t size_ = 0;
};

class inference {
public:
    struct body_types {
        std::span<const tensor_type* const> inputs;
        std::span<const tensor_type* const> outputs;
    };

    // A null input is one that is left out.
    inference(std::span<const detail::operand* const> inputs, std::span<tensor_type> outputs,
              std::span<const body_types> bodies = {})
        : inputs_{inputs}, outputs_{outputs}, bodies_{bodies} {}

    [[nodiscard]] std::size_t input_count() const { return inputs_.size(); }
    [[nodiscard]] bool has(std::size_t input) const { return input < inputs_.size() && inputs_[input] != nullptr; }
    [[nodiscard]] element_type element(std::size_t input) const { return at(input).type.element; }
    [[nodiscard]] const dims& shape(std::size_t input) const { return at(input).type.shape; }
    [[nodiscard]] const dims& contents(std::size_t input) const { return at(input).type.contents; }
    // Null unless the input is a constant or this is a run.
    [[nodiscard]] const tensor* values(std::size_t input) const {
        return at(input).values.defined() ? &at(input).values : nullptr;
    }
    // Empty for an input that is left out. Nothing for another type, or where the number of elements is unknown.
    [[nodiscard]] std::optional<integer_list> integers(std::size_t input) const {
        if (!has(input)) return integer_list{};
        if (!type_sets::indices.has(element(input)) || !shape(input).size().known()) return std::nullopt;
        return integer_list{at(input)};
    }
    // Whether each of the input's integers is known to be this one.
    [[nodiscard]] bool is_all(std::size_t input, std::int64_t number) const {
        const std::optional<integer_list> list = integers(input);
        for (std::size_t index = 0; list && index < list->size(); ++index) {
            if ((*list)[index] != number) return false;
        }
        return list.has_value();
    }

    // Each starts with the first input's element type, and no rank. A dimension left unknown in a run is for `forward`
    // to give.
    [[nodiscard]] std::size_t output_count() const { return outputs_.size(); }
    [[nodiscard]] tensor_type& output(std::size_t index = 0) {
        return index < outputs_.size() ? outputs_[index] : spare_;
    }

    // As the graph was built: a run does not refine them.
    [[nodiscard]] std::span<const body_types> bodies() const { return bodies_; }

    // The node is valid, but `forward` cannot do it. The text must be a literal.
    void cannot_run(std::string_view why) { needs_.lacking = why; }
    void runs_on(std::size_t input, type_set types) {
        if (has(input)) runs_on(element(input), types);
    }
    void runs_on(element_type type, type_set types) {
        if (!types.has(type)) needs_.lacking_type = type;
    }
    // The opsets that can spell this node, where its types or shapes narrow them.
    void needs_opset(std::int64_t first, std::int64_t last = newest_opset) {
        needs_.first_opset = std::max(needs_.first_opset, first);
        needs_.last_opset = std::min(needs_.last_opset, last);
    }

private:
    friend const detail::node_needs& detail::needs_of(const inference& node);

    [[nodiscard]] const detail::operand& at(std::size_t input) const {
        static const detail::operand absent;
        return has(input) ? *inputs_[input] : absent;
    }

    std::span<const detail::operand* const> inputs_;
    std::span<tensor_type> outputs_;
    std::span<const body_types> bodies_;
    tensor_type spare_;
    detail::node_needs needs_;
};

inline const detail::node_needs& detail::needs_of(const inference& node) { return node.needs_; }

}  // namespace xq
