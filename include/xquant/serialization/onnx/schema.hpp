// The numbers of the fields in onnx.proto, and which messages lie within which.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace xq::detail::onnx {

// clang-format off
struct model_field { enum : std::uint8_t { ir_version = 1, producer = 2, producer_version = 3, doc = 6, graph = 7,
                                           opset = 8, metadata = 14, training = 20, function = 25 }; };
struct opset_field { enum : std::uint8_t { domain = 1, version = 2 }; };
struct entry_field { enum : std::uint8_t { key = 1, value = 2 }; };
struct training_field { enum : std::uint8_t { initialization = 1, algorithm = 2 }; };
struct function_field { enum : std::uint8_t { node = 7, opset = 9, attribute = 11 }; };
struct graph_field { enum : std::uint8_t { node = 1, name = 2, initializer = 5, input = 11, output = 12,
                                           value_info = 13, sparse_initializer = 15 }; };
struct node_field { enum : std::uint8_t { input = 1, output = 2, name = 3, op_type = 4, attribute = 5, doc = 6,
                                          domain = 7, overload = 8, metadata = 9 }; };
struct attribute_field { enum : std::uint8_t { name = 1, real = 2, integer = 3, text = 4, tensor = 5, graph = 6,
                                               reals = 7, integers = 8, texts = 9, tensors = 10, graphs = 11,
                                               type = 20, reference = 21, sparse = 22, sparses = 23 }; };
struct attribute_type { enum : std::uint8_t { real = 1, integer = 2, text = 3, tensor = 4, graph = 5, reals = 6,
                                              integers = 7, graphs = 10, sparse = 11 }; };
struct value_field { enum : std::uint8_t { name = 1, type = 2 }; };
struct type_field { enum : std::uint8_t { tensor = 1 }; };
struct tensor_type_field { enum : std::uint8_t { element = 1, shape = 2 }; };
struct shape_field { enum : std::uint8_t { dim = 1 }; };
struct dim_field { enum : std::uint8_t { value = 1, symbol = 2 }; };
struct tensor_field { enum : std::uint8_t { dims = 1, type = 2, segment = 3, floats = 4, int32s = 5, strings = 6,
                                            int64s = 7, name = 8, raw = 9, doubles = 10, uint64s = 11, doc = 12,
                                            external = 13, location = 14, metadata = 16 }; };
struct sparse_field { enum : std::uint8_t { values = 1, indices = 2, dims = 3 }; };

// Not ONNX's: a value's notes hold what remains of each message that told of it.
struct value_notes { enum : std::uint8_t { value_info = 1, tensor = 2, sparse = 3 }; };
// clang-format on

inline constexpr std::int64_t own_domain_version = 1;
inline constexpr std::int64_t stored_externally = 1;

// "ai.onnx" is another name of the default domain.
inline std::string_view plain_domain(std::string_view domain) { return domain == "ai.onnx" ? "" : domain; }

// The messages that may hold nodes or tensors.
enum class message : std::uint8_t { other, model, training, function, graph, node, attribute, sparse, tensor };

inline message message_in(message outer, std::uint32_t number) {
    struct nesting {
        message outer;
        std::uint32_t number;
        message inner;
    };
    static constexpr auto nestings = std::to_array<nesting>({
        {message::model, model_field::graph, message::graph},
        {message::model, model_field::training, message::training},
        {message::model, model_field::function, message::function},
        {message::training, training_field::initialization, message::graph},
        {message::training, training_field::algorithm, message::graph},
        {message::function, function_field::node, message::node},
        {message::function, function_field::attribute, message::attribute},
        {message::graph, graph_field::node, message::node},
        {message::graph, graph_field::initializer, message::tensor},
        {message::graph, graph_field::sparse_initializer, message::sparse},
        {message::node, node_field::attribute, message::attribute},
        {message::attribute, attribute_field::tensor, message::tensor},
        {message::attribute, attribute_field::tensors, message::tensor},
        {message::attribute, attribute_field::graph, message::graph},
        {message::attribute, attribute_field::graphs, message::graph},
        {message::attribute, attribute_field::sparse, message::sparse},
        {message::attribute, attribute_field::sparses, message::sparse},
        {message::sparse, sparse_field::values, message::tensor},
        {message::sparse, sparse_field::indices, message::tensor},
    });
    for (const nesting& each : nestings) {
        if (each.outer == outer && each.number == number) return each.inner;
    }
    return message::other;
}

}  // namespace xq::detail::onnx
