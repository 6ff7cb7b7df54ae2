// Fuzzes the ONNX reader, and all that follows it: saving, the passes and a run.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <string>
#include <vector>

#include "fuzz/model_seeds.hpp"
#include "fuzz/target.hpp"
#include "xquant/io/onnx.hpp"
#include "xquant/passes/floats/freeze_defaults.hpp"
#include "xquant/passes/for_inference.hpp"

namespace fuzz {

inline constexpr std::size_t small_bytes = std::size_t{1} << 14U;

// An open dimension is 2. Whatever is not small is left out, for the run to refuse.
inline std::vector<xq::tensor> inputs_for(const xq::any_graph& g) {
    std::vector<xq::tensor> inputs;
    for (const xq::value_id input : g.inputs()) {
        xq::shape extents;
        for (const xq::dim extent : g.shape(input)) extents.push_back(extent.known() ? extent.value() : 2);
        xq::tensor& made = inputs.emplace_back();
        if (xq::detail::bytes_of(g.element(input), extents) > small_bytes) continue;
        made = xq::tensor::allocate(g.element(input), extents);
        std::fill_n(made.writable_bytes().data(), made.bytes().size(), std::byte{0});
        if (made.type() == xq::element_type::float32) std::fill_n(made.writable<float>().data(), made.size() / 2, 1.5F);
    }
    return inputs;
}

inline bool run_briefly(const xq::any_graph& g) {
    auto opened = xq::session::open(g, {.memory_limit = 64 * small_bytes});
    if (!succeeded(opened.status())) return false;
    int results = 0;
    return succeeded(opened.value().run(inputs_for(g), [&](xq::value_id, const xq::tensor&) {
        return ++results < 200 ? xq::error{} : xq::error{"a loop may go on for ever"};
    }));
}

inline void save_and_load(const xq::any_graph& g) {
    const auto saved = xq::serialize_onnx(g);
    if (succeeded(saved.status())) expect_ok(xq::parse_onnx(saved.value()).status(), "loading what was saved");
}

inline void apply_to_copy(xq::any_graph g, const auto& pass) {
    succeeded(pass(g));
    expect_ok(xq::verify(g), "after a quantizing pass");
}

inline bool feed_model(const std::string& bytes) {
    auto loaded = xq::parse_onnx(bytes);
    if (!succeeded(loaded.status())) return false;
    xq::graph& g = loaded.value();
    save_and_load(g);
    run_briefly(g);
    apply_to_copy(g, xq::compress_weights{xq::parse_scheme("int4,group=2").value()});
    apply_to_copy(g, xq::insert_fake_quant{});

    const std::size_t edits = xq::detail::store_of(g).edits.added;
    const bool prepared = succeeded((xq::freeze_defaults{} | xq::for_inference{})(g));
    expect_ok(xq::verify(g), "after the passes");
    if (prepared && xq::detail::store_of(g).edits.added != edits) run_briefly(g);
    g.opset = bytes.size() % 2 == 0 ? xq::oldest_opset : xq::newest_opset;
    save_and_load(g);
    return true;
}

inline constexpr std::array models_targets{target{"onnx", model_seeds, feed_model, true}};

}  // namespace fuzz
