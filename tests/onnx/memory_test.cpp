// What loading, saving and reading samples hold in memory.
#include "onnx/protos.hpp"
#include "onnx/zip.hpp"
#include "support/heap.hpp"
#include "xquant/io/arrays.hpp"

namespace protos::memory {

constexpr std::size_t megabyte = std::size_t{1} << 20U;

TEST_CASE("loading holds the weights once, and saving does not copy them") {
    const files::folder here;
    const string zeros(2 * megabyte, '\0');
    const files::path file =
        here.write("m.onnx", model(field(5, tensor("a", type::uint8, {2 * megabyte}, field(9, zeros))) +
                                   field(5, tensor("b", type::float32, {megabyte / 2}, field(4, zeros)))));
    xq::graph g;
    const std::size_t loading = heap::max_held_by([&] { g = require_ok(xq::load_onnx(file)); });
    CHECK(loading > 4 * megabyte);
    CHECK(loading < 4 * megabyte + megabyte / 8);
    for (const bool external : {false, true}) {
        CHECK(heap::max_held_by([&] { REQUIRE(xq::save_onnx(g, here / "out.onnx", {external}).ok()); }) < megabyte / 8);
    }
}

TEST_CASE("samples are read in constant memory") {
    const files::folder here;
    const auto held = [&](const files::path& file, std::size_t batch) {
        return heap::max_held_by([&] {
            xq::array_reader array = std::move(require_ok(xq::open_arrays(file)).at(0));
            for (std::size_t row = 0; row < array.rows(); row += batch) {
                const xq::tensor part = require_ok(array.read(row, batch));
                CHECK(part.bytes().back() == static_cast<std::byte>(row + batch == array.rows() ? 7 : 0));
            }
        });
    };
    const string rows = files::npy("'<f8'", "64, 8192", string(4 * megabyte - 1, '\0') + '\7');
    CHECK(held(here.write("a.npy", rows), 1) < megabyte / 4);
    CHECK(held(here.write("a.npz", files::zip({{"x.npy", rows}}, true)), 1) < megabyte / 4);
    const string columns = files::npy("'<f8'", "2048, 1024", string(16 * megabyte - 1, '\0') + '\7', true);
    CHECK(held(here.write("b.npy", columns), 64) < 10 * megabyte);
}

}  // namespace protos::memory
