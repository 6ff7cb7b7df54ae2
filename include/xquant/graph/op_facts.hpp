// What an operator states about itself. Passes and files ask for these, and keep no lists of names.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string_view>

#include "xquant/core/shape.hpp"
#include "xquant/graph/element_type.hpp"

namespace xq {

inline constexpr std::string_view own_domain = "xquant";
inline constexpr std::int64_t oldest_opset = 10;
inline constexpr std::int64_t newest_opset = 25;
inline constexpr std::size_t any_number = std::numeric_limits<std::size_t>::max();

struct arity {
    std::size_t least = 1;
    std::size_t most = least;
};

// An operator has one form in the graph, its newest. Before the opset `since`, this input was the attribute of that
// name. With no name, it was not there, and the inputs after it stood one place earlier.
struct former_attribute {
    std::string_view name;
    std::size_t input = 0;
    std::int64_t since = 0;
    bool is_list = false;  // of integers; otherwise one float, and the input is a scalar
};

// What an operator without a weight does with quantized inputs. One that only moves or clamps values need not say.
enum class code_role : std::uint8_t {
    none,      // it needs floats
    maps,      // a function of its first input alone, whose results one scale suits
    combines,  // sums or products of its float inputs, rescaled to the result's parameters
    joins,     // its inputs side by side, each rescaled
};

struct op_facts {
    std::string_view domain{};  // empty for ONNX's own
    std::int64_t since = 1;     // the opset that added the operator
    arity inputs{};             // those past the least number may be left out, as `value_id{}`
    arity outputs{};
    std::size_t alike = any_number;              // so many leading inputs have one element type
    type_set runs_on = type_sets::sized;         // the first input's types that `forward` takes
    bool only_reshapes = false;                  // the result is the first input's bytes, so there is no `forward`
    bool only_moves_values = false;              // each value of a result is one of the first input's
    bool elementwise = false;                    // a result's element depends only on the inputs' elements in its place
    bool folds = true;                           // constant inputs let it be replaced by its results
    std::span<const std::string_view> bodies{};  // the attributes that hold its nested graphs
    std::span<const former_attribute> former_attributes{};
    code_role on_codes = code_role::none;

    [[nodiscard]] constexpr op_facts with(code_role role) const {
        op_facts changed = *this;
        changed.on_codes = role;
        return changed;
    }
};

// Of an operator that sums products of an input and a weight. Axes are not negative.
struct weight_facts {
    std::size_t data = 0;  // which input is which
    std::size_t weight = 1;
    std::optional<std::size_t> bias{};
    std::size_t channel_axis = 0;  // the weight's axis of output channels
    std::size_t summed_axis = 0;   // the weight's axis of input channels
    std::size_t result_axis = 0;   // the result's axis of channels
    // Above 1, the weight has these groups along its summed axis, and its channel axis counts one group's channels.
    std::size_t stacked_groups = 1;
    // The result is those sums plus the bias and nothing more, so that a scale or a shift can move into the weights.
    bool linear = false;

    // The result's, given the weight's shape.
    [[nodiscard]] constexpr std::size_t channels_of(const shape& extents) const {
        return extents[channel_axis] * stacked_groups;
    }
};

}  // namespace xq
