// The ONNX project's cases for operators, from the folder that XQUANT_ONNX_CASES names. Each is a subcase, so
// --subcase='conv*,gemm*' runs some of them.
#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "support/heap.hpp"
#include "xquant/graph/session.hpp"
#include "xquant/io/onnx.hpp"

namespace onnx_cases {

using path = std::filesystem::path;
using tensors = std::vector<xq::tensor>;

std::vector<path> folders() {
    std::vector<path> found;
    for (const auto& entry : std::filesystem::directory_iterator{XQUANT_ONNX_CASES}) {
        if (entry.is_directory()) found.push_back(entry.path());
    }
    std::sort(found.begin(), found.end());
    return found;
}

tensors numbered(const path& folder, const std::string& stem) {
    tensors all;
    for (;;) {
        const path file = folder / (stem + std::to_string(all.size()) + ".pb");
        if (!std::filesystem::exists(file)) return all;
        const auto read = xq::load_onnx_tensor(file);
        REQUIRE(read.status().message() == "");
        all.push_back(read.value());
    }
}

float real_at(const xq::tensor& values, std::size_t index) {
    if (values.type() == xq::element_type::float32) return values.values<float>()[index];
    return static_cast<float>(values.values<xq::f16>()[index]);
}

// Float32 and float16 within the suite's own tolerance, and all other types exactly. Empty if they agree.
std::string difference(const xq::tensor& got, const xq::tensor& right) {
    if (got.type() != right.type()) return "is " + std::string{name_of(got.type())};
    if (got.shape() != right.shape()) return "has the shape " + xq::detail::join_numbers(got.shape(), "x");
    if (got.type() != xq::element_type::float32 && got.type() != xq::element_type::float16) {
        const auto wrong = std::mismatch(got.bytes().begin(), got.bytes().end(), right.bytes().begin()).first;
        return got == right ? "" : "differs at byte " + std::to_string(wrong - got.bytes().begin());
    }
    for (std::size_t i = 0; i < got.size(); ++i) {
        const float a = real_at(got, i);
        const float b = real_at(right, i);
        const bool close = std::isfinite(b) ? std::abs(a - b) <= 1e-7F + 1e-3F * std::abs(b) : a == b;
        if (close || (std::isnan(a) && std::isnan(b))) continue;
        return "has " + std::to_string(a) + " for " + std::to_string(b) + " at " + std::to_string(i);
    }
    return "";
}

std::string fault_in_outputs(const xq::session& ran, const tensors& right) {
    if (ran.outputs().size() != right.size()) return "the number of outputs is wrong";
    for (std::size_t i = 0; i < right.size(); ++i) {
        const std::string wrong = difference(ran.outputs()[i], right[i]);
        if (!wrong.empty()) return "output " + std::to_string(i) + " " + wrong;
    }
    return "";
}

std::string fault_in_runs(const xq::graph& g, const tensors& inputs, const tensors& right) {
    auto opened = xq::session::open(g);
    if (!opened.ok()) return opened.status().message();
    xq::session& model = opened.value();
    xq::error failed = model.run(inputs);
    if (!failed.ok()) return failed.message();
    if (std::string wrong = fault_in_outputs(model, right); !wrong.empty()) return wrong;
    if (heap::allocations_of([&] { failed = model.run(inputs); }) != 0) return "the second run allocates";
    const std::string wrong = failed.ok() ? fault_in_outputs(model, right) : failed.message();
    return wrong.empty() ? "" : "in the second run: " + wrong;
}

std::string fault_in(const path& folder) {
    const tensors inputs = numbered(folder, "input_");
    const tensors right = numbered(folder, "output_");
    auto loaded = xq::load_onnx(folder / "model.onnx");
    if (!loaded.ok()) return loaded.status().message();
    if (std::string wrong = fault_in_runs(loaded.value(), inputs, right); !wrong.empty()) return wrong;

    const std::int64_t own = loaded.value().opset;
    for (const std::int64_t opset : std::set{xq::oldest_opset, own, xq::newest_opset}) {
        const std::string as = "saved as opset " + std::to_string(opset) + ": ";
        loaded.value().opset = opset;
        const auto saved = xq::serialize_onnx(loaded.value());
        if (!saved.ok()) return as + saved.status().message();
        const auto again = xq::parse_onnx(saved.value());
        if (!again.ok()) return as + again.status().message();
        if (again.value().opset > std::max(opset, own)) return as + "it rose to " + std::to_string(again.value().opset);
        if (const std::string wrong = fault_in_runs(again.value(), inputs, right); !wrong.empty()) return as + wrong;
    }
    return "";
}

TEST_CASE("ONNX's cases pass, twice, and again after save and load in the oldest, their own and the newest opset" *
          doctest::skip(path{XQUANT_ONNX_CASES}.empty())) {
    static const std::vector<path> all = folders();
    REQUIRE(all.size() == 397);
    for (const path& folder : all) {
        SUBCASE(folder.filename().c_str()) { CHECK(fault_in(folder) == ""); }
    }
}

}  // namespace onnx_cases
