// oneDNN's int8 matmul, with the weights reordered once.
#include <oneapi/dnnl/dnnl.hpp>

#include <unordered_map>

#include "../integer_task.hpp"

void enter_integer_peer(const bench::task& given, std::vector<bench::implementation>& field) {
    const auto& t = static_cast<const bench::integer_task&>(given);
    if (!t.is_matmul) return;

    using dnnl::memory;
    const auto matrix = [](std::size_t rows, std::size_t columns, memory::data_type type, memory::format_tag order) {
        return memory::desc{{static_cast<memory::dim>(rows), static_cast<memory::dim>(columns)}, type, order};
    };
    const bench::integer_layer& layer = t.layers.front();
    const dnnl::engine cpu{dnnl::engine::kind::cpu, 0};
    dnnl::stream stream{cpu};
    const memory x{matrix(layer.side, layer.inputs, memory::data_type::u8, memory::format_tag::ab), cpu,
                   t.mutable_input()};
    const memory y{matrix(layer.side, layer.outputs, memory::data_type::s32, memory::format_tag::ab), cpu,
                   t.output.data()};
    const dnnl::matmul::primitive_desc product{
        cpu, x.get_desc(), matrix(layer.inputs, layer.outputs, memory::data_type::s8, memory::format_tag::any),
        y.get_desc()};
    memory weights{matrix(layer.inputs, layer.outputs, memory::data_type::s8, memory::format_tag::ba), cpu,
                   const_cast<std::int8_t*>(layer.weights.data())};
    memory packed{product.weights_desc(), cpu};
    dnnl::reorder{weights, packed}.execute(stream, weights, packed);
    stream.wait();

    const std::unordered_map<int, memory> arguments{{DNNL_ARG_SRC, x}, {DNNL_ARG_WEIGHTS, packed}, {DNNL_ARG_DST, y}};
    const auto run = [cpu, stream, arguments, matmul = dnnl::matmul{product}]() mutable {
        matmul.execute(stream, arguments);
        stream.wait();
    };
    t.enter_if_right({run, {}}, field);
}
