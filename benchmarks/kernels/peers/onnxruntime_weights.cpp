// ONNX Runtime's MatMulNBits on the codes and scales of Q4_0 or Q8_0. It always repacks them, once.
#include <xquant/formats/f16.hpp>

#include <cstring>
#include <string>
#include <vector>

#include "../../peers/onnxruntime_model.hpp"
#include "../weight_task.hpp"

namespace bench::ort_weights {
namespace {

constexpr std::size_t block_size = 32;

std::string setting(const std::string& name, std::size_t value) {
    constexpr int integer_attribute = 2;
    return nested(5, nested(1, name) + number(3, static_cast<std::int64_t>(value)) + number(20, integer_attribute));
}

std::string tensor(const std::string& name, int type, const std::vector<std::size_t>& shape, const std::string& bytes) {
    std::string dims;
    for (const std::size_t extent : shape) dims += number(1, static_cast<std::int64_t>(extent));
    return nested(5, dims + number(2, type) + nested(8, name) + nested(9, bytes));
}

// Its codes are unsigned and in order, and its scales are floats.
std::string weights_of(const weight_task& t, std::size_t bits) {
    const std::size_t code_bytes = block_size * bits / 8;
    std::string codes;
    std::string scales;
    for (std::size_t at = 0; at < t.input.size(); at += 2 + code_bytes) {
        xq::f16 stored{};
        std::memcpy(&stored.bits, &t.input[at], 2);
        const auto scale = static_cast<float>(stored);
        scales.append(reinterpret_cast<const char*>(&scale), sizeof scale);
        const auto byte = [&](std::size_t i) { return static_cast<unsigned>(t.input[at + 2 + i]); };
        const auto nibble = [&](std::size_t i) { return (byte(i % 16) >> (i / 16 * 4)) & 15; };
        for (std::size_t i = 0; i < code_bytes; ++i)
            codes += static_cast<char>(bits == 8 ? byte(i) ^ 128 : nibble(2 * i) | (nibble(2 * i + 1) << 4));
    }
    const std::size_t blocks = t.columns / block_size;
    return tensor("w", ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT8, {t.rows, blocks, code_bytes}, codes) +
           tensor("scales", f32, {t.rows, blocks}, scales);
}

implementation multiplying(const weight_task& t) {
    const std::size_t bits = t.weights == weight_format::q8_0 ? 8 : 4;
    const std::string node = nested(1, "x") + nested(1, "w") + nested(1, "scales") + nested(2, "y") +
                             nested(4, "MatMulNBits") + nested(7, "com.microsoft") + setting("K", t.columns) +
                             setting("N", t.rows) + setting("bits", bits) + setting("block_size", block_size) +
                             setting("accuracy_level", t.exact ? 1 : 4);
    const auto rows_of = [&](std::size_t length) {
        return extents{static_cast<std::int64_t>(t.x_rows), static_cast<std::int64_t>(length)};
    };
    const port x{"x", f32, rows_of(t.columns), const_cast<float*>(t.x.data()), t.x.size() * sizeof(float)};
    const port y{"y", f32, rows_of(t.rows), t.y(), t.output.size()};
    return t.checked(running(t, nested(1, node) + weights_of(t, bits), x, {y}).run);
}

}  // namespace
}  // namespace bench::ort_weights

void enter_weight_peer(const bench::task& given, std::vector<bench::implementation>& field) {
    const auto& t = static_cast<const bench::weight_task&>(given);
    if (t.weights != bench::weight_format::q4_k) field = {bench::ort_weights::multiplying(t)};
}
