// Four well-known image classifiers, as eager layers. Each gives probabilities, except the residual one, which gives
// scores.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <xquant/train.hpp>

namespace networks {

namespace nn = xq::nn;

// For [batch, 1, 28, 28].
inline nn::sequential lenet(nn::generator& random) {
    return {nn::conv{random, 1, 6, {.kernel{3, 3}, .padding = 1}},
            nn::batch_norm{6},
            nn::relu(),
            nn::max_pool(2, 2),
            nn::conv{random, 6, 16, {.kernel{5, 5}}},
            nn::batch_norm{16},
            nn::relu6(),
            nn::max_pool(2, 2),
            nn::flatten(),
            nn::linear{random, 400, 120},
            nn::leaky_relu(),
            nn::linear{random, 120, 84},
            nn::sigmoid(),
            nn::linear{random, 84, 10},
            nn::softmax()};
}

// For [batch, 1, side, side].
inline nn::sequential residual(nn::generator& random, std::size_t side = 32) {
    nn::sequential net;
    for (const std::size_t inputs : {1U, 16U}) {
        net.append(nn::residual{
            nn::sequential{nn::conv{random, inputs, 16, {.kernel{3, 3}, .padding = 1}}, nn::batch_norm{16}},
            nn::sequential{nn::conv{random, inputs, 16, {.bias = false}}, nn::batch_norm{16}}});
        net.append(nn::relu());
    }
    net.append(nn::flatten());
    net.append(nn::linear{random, 16 * side * side, 10});
    return net;
}

// A convolution and its batch norm.
inline nn::sequential normed(nn::generator& random, std::size_t inputs, std::size_t outputs, std::int64_t size = 1,
                             std::int64_t stride = 1, std::size_t groups = 1) {
    const nn::conv_options options{
        .kernel{size, size}, .stride = stride, .padding = size / 2, .groups = groups, .bias = false};
    return {nn::conv{random, inputs, outputs, options}, nn::batch_norm{outputs}};
}

inline nn::sequential classifier(nn::generator& random, std::size_t channels, std::size_t classes) {
    return {nn::global_average_pool(), nn::flatten(), nn::linear{random, channels, classes}, nn::softmax()};
}

// The MobileNets take [batch, 3, height, width]. `thinning` divides every layer's channels.
inline nn::sequential mobilenet_v1(nn::generator& random, std::size_t classes, std::size_t thinning = 1) {
    constexpr std::pair<std::size_t, std::int64_t> units[]{{64, 1},  {128, 2},  {128, 1}, {256, 2}, {256, 1},
                                                           {512, 2}, {512, 1},  {512, 1}, {512, 1}, {512, 1},
                                                           {512, 1}, {1024, 2}, {1024, 1}};
    std::size_t channels = 32 / thinning;
    nn::sequential net{normed(random, 3, channels, 3, 2), nn::relu()};
    for (const auto& [outputs, stride] : units) {
        net.append(nn::sequential{normed(random, channels, channels, 3, stride, channels), nn::relu(),
                                  normed(random, channels, outputs / thinning), nn::relu()});
        channels = outputs / thinning;
    }
    net.append(classifier(random, channels, classes));
    return net;
}

inline nn::sequential mobilenet_v2(nn::generator& random, std::size_t classes, std::size_t thinning = 1) {
    struct stage {
        std::size_t expansion, outputs, units;
        std::int64_t stride;
    };
    constexpr stage stages[]{{1, 16, 1, 1}, {6, 24, 2, 2},  {6, 32, 3, 2}, {6, 64, 4, 2},
                             {6, 96, 3, 1}, {6, 160, 3, 2}, {6, 320, 1, 1}};
    std::size_t channels = 32 / thinning;
    nn::sequential net{normed(random, 3, channels, 3, 2), nn::relu6()};
    for (const stage& each : stages) {
        const auto unit = [&](std::int64_t stride) {
            const std::size_t inputs = std::exchange(channels, each.outputs / thinning);
            const std::size_t wide = each.expansion * inputs;
            return nn::sequential{normed(random, inputs, wide), nn::relu6(),
                                  normed(random, wide, wide, 3, stride, wide), nn::relu6(),
                                  normed(random, wide, channels)};
        };
        net.append(unit(each.stride));
        for (std::size_t more = 1; more < each.units; ++more) net.append(nn::residual{unit(1), nn::sequential{}});
    }
    net.append(nn::sequential{normed(random, channels, 1280 / thinning), nn::relu6()});
    net.append(classifier(random, 1280 / thinning, classes));
    return net;
}

}  // namespace networks
