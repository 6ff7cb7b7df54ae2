// gemmlowp's product of uint8 matrices, which packs both in every call. It has no part in the other rows.
#define GEMMLOWP_ENABLE_AVX2  // NOLINT(readability-identifier-naming): or it takes its SSE4 kernel
#include <gemmlowp/public/gemmlowp.h>

#include <memory>
#include <tuple>

#include "../integer_task.hpp"

void enter_integer_peer(const bench::task& given, std::vector<bench::implementation>& field) {
    const auto& t = static_cast<const bench::integer_task&>(given);
    if (!t.is_matmul) return;

    const bench::integer_layer& layer = t.layers.front();
    const auto context = std::make_shared<gemmlowp::GemmContext>();
    context->set_max_num_threads(1);
    const auto run = [&t, context, codes = bench::without_sign(layer.weights), rows = static_cast<int>(layer.side),
                      depth = static_cast<int>(layer.inputs), outputs = static_cast<int>(layer.outputs)] {
        using gemmlowp::MapOrder;
        using gemmlowp::MatrixMap;
        const MatrixMap<const std::uint8_t, MapOrder::RowMajor> weights{codes.data(), outputs, depth};
        const MatrixMap<const std::uint8_t, MapOrder::ColMajor> x{t.input_as<std::uint8_t>().data(), depth, rows};
        MatrixMap<std::int32_t, MapOrder::ColMajor> y{t.output_as<std::int32_t>().data(), outputs, rows};
        gemmlowp::GemmWithOutputPipeline<std::uint8_t, std::int32_t, gemmlowp::DefaultL8R8BitDepthParams>(
            context.get(), weights, x, &y, -128, 0, std::tuple<>{});
    };
    field = {{run, [&t] { return t.is_output_right(); }}};
}

void enter_peer(const bench::task& /*t*/, std::vector<bench::implementation>& /*field*/) {}

const char* peer_version() { return "reports no version"; }
