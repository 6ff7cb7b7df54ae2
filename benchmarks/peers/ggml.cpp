// ggml's block formats.
#include <cstdint>
#include <string>
#include <vector>

#include "../task.hpp"
#include "ggml_library.hpp"

namespace bench {
namespace {

using to_blocks = void(const float*, void*, std::int64_t);
using to_floats = void(const void*, float*, std::int64_t);

double squared_error(const task& t, to_floats* decode, const void* blocks) {
    std::vector<float> restored(t.size());
    decode(blocks, restored.data(), static_cast<std::int64_t>(t.size()));
    double sum = 0;
    for (std::size_t i = 0; const float value : t.input_as<float>()) {
        const double miss = restored[i++] - value;
        sum += miss * miss;
    }
    return sum;
}

void enter_ggml(const task& t, std::vector<implementation>& field) {
    if (!t.format.is_ggml()) return;
    std::string type = t.format.text();
    const bool searches = type.ends_with('k');
    if (searches) type.back() = 'K';
    const auto count = static_cast<std::int64_t>(t.size());
    auto* const decode = loaded_ggml().find<to_floats>("dequantize_row_" + type);
    const auto is_exact = [&t] { return t.matches(t.output.data()); };
    if (t.work == operation::decompress) {
        field = {{[&t, decode, count] { decode(t.input.data(), t.output_as<float>().data(), count); }, is_exact}};
        return;
    }

    // Q8_0's vector path rounds otherwise than its reference, and the K formats' search is not xquant's.
    auto* const encode = loaded_ggml().find<to_blocks>("quantize_row_" + type);
    const auto is_close = [&t, decode] {
        const double ratio = squared_error(t, decode, t.output.data()) / squared_error(t, decode, t.expected.data());
        return ratio > 0.999 && ratio < 1.2;
    };
    field = {{[&t, encode, count] { encode(t.input_as<float>().data(), t.output.data(), count); }, is_exact}};
    if (searches || type == "q8_0") field = {{field.front().run, is_close, "~"}};
}

}  // namespace
}  // namespace bench

void enter_peer(const bench::task& t, std::vector<bench::implementation>& field) { bench::enter_ggml(t, field); }

const char* peer_version() {
    const bench::ggml_library& library = bench::loaded_ggml();
    static const std::string version =
        library.name + (library.find<int()>("ggml_cpu_has_avx2")() != 0 ? ", with AVX2" : ", WITHOUT AVX2");
    return version.c_str();
}
