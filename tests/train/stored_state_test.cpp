// stored/state.safetensors was written as version 1 and is never made again: every later release must load it.
#include "train/eager_support.hpp"

namespace eager::stored_state {

nn::sequential blank_model() {
    nn::generator random{1};
    nn::sequential model{nn::conv{random, 1, 2, {.kernel{2, 2}}}, nn::batch_norm{2}, nn::relu(),
                         nn::linear{random, 2, 1}};
    REQUIRE(model.make_quantization_aware().message() == "");
    return model;
}

TEST_CASE("a stored state gives the same values as ever, and a later version is refused") {
    const files::path stored = files::path{XQUANT_TESTS_DIR} / "train/stored/state.safetensors";
    nn::sequential model = blank_model();
    const std::vector<float> image{1, -2, 0.5F, 0.25F, 2, -1, -0.5F, 1.5F, 0};
    const tensor x = tensor::copy_of(image).reshaped({1, 1, 3, 3});
    REQUIRE(nn::load_state(model, stored).message() == "");
    const std::vector<float> expected{-6.0213633F, -6.5953226F, -7.6328917F, -2.8118808F};
    check_close(output_of(model, x), tensor::copy_of(expected).reshaped({1, 2, 2, 1}));

    const files::folder here;
    REQUIRE(nn::save_state(model, here / "a.safetensors").ok());
    std::string bytes = files::read(here / "a.safetensors");
    const std::string version = R"("xquant.state_version":"1)";
    bytes.at(bytes.find(version) + version.size() - 1) = '2';
    CHECK(nn::load_state(model, here.write("b.safetensors", bytes))
              .message()
              .ends_with("has format version 2, and this xquant reads up to version 1; use a newer xquant"));
}

}  // namespace eager::stored_state
