// A user's file that multiplies by compressed weights, with no heap or I/O, so that it also builds as firmware.
#include <cstddef>
#include <cstdint>
#include <span>
#include <xquant/freestanding.hpp>

using grouped = xq::quantized_view<xq::scheme<xq::asymmetric, xq::uints<4>, xq::per_group<32>>>;
using in_blocks = xq::quantized_view<xq::ggml::q8_0>;

bool through_products(const grouped& w, const in_blocks& x, xq::view<float> y, std::span<std::byte> room) {
    const auto repacked = xq::repack(w, room);
    return xq::dot(w, x).ok() && repacked.ok() && xq::matvec(repacked.value(), x, y).ok() &&
           xq::matmul(w, x, y, room).ok();
}

bool through_bags(const grouped& table, std::span<const std::int32_t> ids, std::span<const std::int32_t> offsets,
                  xq::view<float> y) {
    return xq::embedding_bag(table, ids, offsets, y, {.mode = xq::bag_mode::mean}).ok();
}
