// oneDNN's reorder between f32 and s8, with scales on the s8 side.
#include <oneapi/dnnl/dnnl.hpp>

#include <string>
#include <unordered_map>

#include "../task.hpp"

namespace bench {
namespace {

void enter(const task& t, std::vector<implementation>& field) {
    const bool quantizes = t.work == operation::quantize;
    if (!t.is_float_to_int8() || (t.format.granularity != per_tensor && t.format.granularity != per_row)) return;
    if (!quantizes && t.work != operation::dequantize) return;

    using dnnl::memory;
    const dnnl::engine cpu{dnnl::engine::kind::cpu, 0};
    const memory::dims shape{static_cast<memory::dim>(t.rows), static_cast<memory::dim>(t.columns)};
    const memory::desc values{shape, memory::data_type::f32, memory::format_tag::ab};
    const memory::desc codes{shape, memory::data_type::s8, memory::format_tag::ab};
    const memory::desc scales{
        {static_cast<memory::dim>(t.scales.size())}, memory::data_type::f32, memory::format_tag::a};
    const memory from{quantizes ? values : codes, cpu, t.mutable_input()};
    const memory to{quantizes ? codes : values, cpu, t.output.data()};

    const int scaled_side = quantizes ? DNNL_ARG_DST : DNNL_ARG_SRC;
    dnnl::primitive_attr attributes;
    attributes.set_scales_mask(scaled_side, t.format.granularity == per_row ? 1 : 0);
    const std::unordered_map<int, memory> arguments{
        {DNNL_ARG_SRC, from},
        {DNNL_ARG_DST, to},
        {DNNL_ARG_ATTR_SCALES | scaled_side, memory{scales, cpu, const_cast<float*>(t.scales.data())}}};
    field = {{[cpu, arguments, stream = dnnl::stream{cpu}, reorder = dnnl::reorder{from, to, attributes}]() mutable {
                  reorder.execute(stream, arguments);
                  stream.wait();
              },
              [&t] { return t.nearly_matches(t.output.data()); }, quantizes ? "~" : ""}};
}

}  // namespace
}  // namespace bench

void enter_peer(const bench::task& t, std::vector<bench::implementation>& field) { bench::enter(t, field); }

const char* peer_version() {
    const dnnl_version_t* version = dnnl_version();
    static const std::string text =
        std::to_string(version->major) + "." + std::to_string(version->minor) + "." + std::to_string(version->patch);
    return text.c_str();
}
