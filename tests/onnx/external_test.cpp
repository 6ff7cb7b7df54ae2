// Weights in other files.
#include <sys/resource.h>

#include <csignal>
#include <filesystem>
#include <set>

#include "io/traced_child.hpp"
#include "onnx/protos.hpp"

namespace protos::external {

namespace fs = std::filesystem;

string elsewhere(const string& name, const string& location, const string& rest = {}, std::int64_t count = 2) {
    return tensor(name, type::float32, {count}, entry(13, "location", location) + rest + number(14, 1));
}

string model_of(const string& location, const string& rest = {}) {
    return model(field(5, elsewhere("w", location, rest)) + output("w"));
}

const string two = bytes_of(floats{1, -2.5F});

xq::graph with_weights(float value) {
    xq::graph g;
    g.output("large", g.constant("", filled({300}, floats(300, value))));
    g.output("second", g.constant("", filled({257}, floats(257, -value))));
    g.output("small", g.constant("", filled({1}, {value})));
    return g;
}

float weight_in(const files::path& file) {
    const xq::graph g = require_ok(xq::load_onnx(file));
    const float value = run(g, {}, 2).front();
    CHECK(run(g, {}, 0) == floats(300, value));
    CHECK(run(g, {}, 1) == floats(257, -value));
    return value;
}

TEST_CASE("external data is read from the model's folder") {
    const files::folder here;
    fs::create_directories(here / "sub");
    here.write("sub/d", "x" + two + "tail");
    here.write("whole", two);
    fs::create_symlink("whole", here / "link");
    const string place = entry(13, "offset", "1") + entry(13, "length", "8") + entry(13, "checksum", "0");
    for (const string& bytes : {model_of("sub/d", place), model_of("./sub/../whole"), model_of("link")}) {
        CHECK(run(require_ok(xq::load_onnx(here.write("m.onnx", bytes))), {}) == floats{1, -2.5F});
    }
    const xq::graph tied = require_ok(xq::load_onnx(
        here.write("m.onnx", model(field(5, elsewhere("a", "whole")) + field(5, elsewhere("b", "link"))))));
    CHECK(tied.values(tied.find("a")).bytes().data() == tied.values(tied.find("b")).bytes().data());
}

TEST_CASE("a model that is a link finds its data, as in Hugging Face's cache") {
    const files::folder here;
    fs::create_directories(here / "blobs");
    fs::create_directories(here / "snapshots/main/onnx");
    here.write("blobs/aaa", model_of("m.onnx_data"));
    here.write("blobs/bbb", two);
    here.write("secret", two);
    const files::path linked = here / "snapshots/main/onnx/m.onnx";
    fs::create_symlink("../../../blobs/aaa", linked);
    fs::create_symlink("../../../blobs/bbb", linked.string() + "_data");
    CHECK(run(require_ok(xq::load_onnx(linked)), {}) == floats{1, -2.5F});

    fs::remove(linked.string() + "_data");
    here.write("blobs/m.onnx_data", two);
    CHECK(run(require_ok(xq::load_onnx(linked)), {}) == floats{1, -2.5F});

    fs::create_symlink("../../../secret", linked.string() + "_data");
    CHECK(has(xq::load_onnx(linked).status().message(), "is a link that leads outside the model's folder"));
}

TEST_CASE("external data that is outside the folder, missing or short is refused") {
    const files::folder here;
    fs::create_directories(here / "model");
    fs::create_directories(here / "model2");
    const files::path secret = here.write("model2/secret", two);
    here.write("model/d", two + "1234");
    here.write("model/pointer", "version https://git-lfs.github.com/spec/v1\n");
    fs::create_symlink(secret, here / "model/link");
    fs::create_directory_symlink("../model2", here / "model/door");
    const auto cause = [&](const string& bytes) {
        return xq::load_onnx(here.write("model/m.onnx", bytes)).status().message();
    };

    CHECK(cause(model_of("../model2/secret")) ==
          (here / "model/m.onnx").string() +
              R"(: tensor "w": its data, "../model2/secret", is outside the model's folder)");
    CHECK(has(cause(model_of(secret.string())), "is outside the model's folder"));
    CHECK(has(cause(model_of("a/../../model2/secret")), "is outside the model's folder"));
    CHECK(has(cause(model_of("link")), "leads outside the model's folder"));
    CHECK(has(cause(model_of("door/secret")), "leads outside the model's folder"));
    CHECK(has(cause(model_of("gone")), "its data, \"gone\", cannot be opened: No such file"));
    CHECK(has(cause(model_of("")), "its data has no location"));
    CHECK(has(cause(model_of({"d\0x", 3})), "its data has no location"));
    CHECK(has(cause(model_of(".")), "is a folder"));
    CHECK(has(cause(model_of("d", entry(13, "offset", "5"))), "is cut short: it has 12 bytes"));
    CHECK(has(cause(model_of("d", entry(13, "offset", "18446744073709551615"))), "is cut short"));
    CHECK(has(cause(model_of("d", entry(13, "offset", "-4"))), "not a whole number"));
    CHECK(has(cause(model_of("d", entry(13, "length", "12"))), "it takes 8 bytes, but its length is \"12\""));
    CHECK(has(cause(model(field(5, elsewhere("w", "d", "", 1LL << 50)))), "is cut short"));
    CHECK(has(cause(model(field(5, elsewhere("w", "pointer", "", 100)))), "Git LFS pointer"));
    CHECK(has(cause(model(field(5, elsewhere("a", "d")) + field(5, elsewhere("b", "d", entry(13, "offset", "4"))))),
              "overlap"));
    CHECK(has(refusal(model_of("d")), "a model in memory has no folder"));
}

TEST_CASE("external tensors in what is only carried move inside") {
    const files::folder here;
    here.write("d", two);
    const string constant = one(node("Constant", {}, {"k"}, attribute("value", 4, field(5, elsewhere("w", "d")))), 1);
    const string strange = node("Strange", {}, {"y"}, attribute("ts", 9, field(10, elsewhere("v", "d"))));
    const string saved =
        save(require_ok(xq::load_onnx(here.write("m.onnx", model(strange, 17, field(25, field(7, constant)))))));
    CHECK(has(saved, tensor("w", {2}, {1, -2.5F})));
    CHECK(has(saved, tensor("v", {2}, {1, -2.5F})));
    CHECK(!has(saved, "location"));
}

TEST_CASE("weights are written to a second file on request, or when one file would be too large") {
    const files::folder here;
    const files::path file = here / "m.onnx";
    REQUIRE(xq::save_onnx(with_weights(1), file).ok());
    CHECK(files::read(file) == save(with_weights(1)));
    const std::uint64_t size = fs::file_size(file);
    REQUIRE(xq::detail::onnx::model_saver{with_weights(2), file, {}}.save(size).ok());
    CHECK(here.entries() == 1);
    REQUIRE(xq::detail::onnx::model_saver{with_weights(3), file, {}}.save(size - 1).ok());
    CHECK(here.entries() == 2);
    CHECK(weight_in(file) == 3);
    CHECK(fs::file_size(file) < 400);
    CHECK(fs::file_size(here / "m.onnx.data") == 4096 + 1028);

    const string first = files::read(file);
    REQUIRE(xq::save_onnx(with_weights(4), file, {.external_data = true}).ok());
    CHECK(weight_in(file) == 4);
    REQUIRE(xq::save_onnx(with_weights(3), file, {.external_data = true}).ok());
    CHECK(files::read(file) == first);
    CHECK(here.entries() == 2);
    CHECK(fs::hard_link_count(here / "m.onnx.data") == 1);

    REQUIRE(xq::save_onnx(load(model(weight("w", {1}))), here / "small.onnx", {.external_data = true}).ok());
    CHECK(here.entries() == 3);
}

TEST_CASE("a save that fails leaves the old pair whole, and nothing else") {
    const files::folder here;
    const files::path file = here / "m.onnx";
    REQUIRE(xq::save_onnx(with_weights(1), file, {.external_data = true}).ok());
    xq::graph larger = with_weights(2);
    larger.constant(string(9000, 'n'), filled({1}, {0}));

    // The first limit stops the data, and the second the model.
    for (const rlim_t limit : {rlim_t{1000}, rlim_t{8000}}) {
        rlimit before{};
        REQUIRE(::getrlimit(RLIMIT_FSIZE, &before) == 0);
        const rlimit full{limit, before.rlim_max};
        const auto handler = std::signal(SIGXFSZ, SIG_IGN);
        ::setrlimit(RLIMIT_FSIZE, &full);
        const xq::error over_old = xq::save_onnx(larger, file, {.external_data = true});
        const xq::error as_new = xq::save_onnx(larger, here / "new.onnx", {.external_data = true});
        ::setrlimit(RLIMIT_FSIZE, &before);
        std::signal(SIGXFSZ, handler);
        CHECK(has(over_old.message(), "cannot write"));
        CHECK(has(as_new.message(), "cannot write"));
        CHECK(here.entries() == 2);
        CHECK(weight_in(file) == 1);
    }
}

TEST_CASE("a save does not replace the data of another model") {
    const files::folder here;
    const files::path output = here / "m.onnx";
    const auto save_pair = [&] { return xq::save_onnx(with_weights(2), output, {.external_data = true}).message(); };
    REQUIRE(xq::save_onnx(with_weights(1), output, {.external_data = true}).ok());
    files::path other = here / "backup.ONNX.old";
    SUBCASE("a copy") { fs::copy_file(output, other); }
    SUBCASE("a hard link") { fs::create_hard_link(output, other); }
    SUBCASE("the target of the output, under any name") {
        fs::rename(output, other = here / "v1");
        fs::create_symlink("v1", output);
    }
    SUBCASE("a model whose data is a link that the save would replace") {
        fs::copy_file(output, other);
        fs::rename(here / "m.onnx.data", here / "blob");
        fs::create_symlink("blob", here / "m.onnx.data");
    }
    CHECK(has(save_pair(), "m.onnx.data: holds the weights of " + fs::canonical(other).string()));
    CHECK(has(xq::save_onnx(with_weights(2), here / "m.onnx.data").message(), "m.onnx.data: holds the weights of"));
    CHECK(weight_in(other) == 1);
    CHECK(weight_in(output) == 1);
}

TEST_CASE("a save does not replace a file that another model reads through a link or in a nested graph") {
    const files::folder here;
    const files::path output = here.write("weights", two);
    fs::create_symlink("weights", here / "link");
    const string constant = node("Constant", {}, {"k"}, attribute("value", 4, field(5, elsewhere("w", "weights"))));
    for (const string& bytes :
         {model_of("link"), model(node("If", {}, {"y"}, attribute("b", 5, field(6, constant))))}) {
        here.write("other.onnx", bytes);
        CHECK(has(xq::save_onnx(with_weights(2), output).message(), "weights: holds the weights of"));
        CHECK(files::read(output) == two);
    }
}

TEST_CASE("a save replaces links, and is not stopped by links to its output or by files that are no models") {
    const files::folder here;
    fs::create_directory(here / "blobs");
    const files::path output = here / "m.onnx";
    REQUIRE(xq::save_onnx(with_weights(1), output, {.external_data = true}).ok());
    for (const string name : {"m.onnx", "m.onnx.data"}) {
        fs::rename(here / name, here / ("blobs/" + name));
        fs::create_symlink("blobs/" + name, here / name);
    }
    fs::create_symlink("m.onnx", here / "latest.onnx");
    fs::create_symlink("cycle.onnx", here / "cycle.onnx");
    fs::create_directory(here / "directory.onnx");
    here.write("damaged.onnx", files::read(output).substr(0, 20));
    REQUIRE(xq::save_onnx(with_weights(2), output, {.external_data = true}).message() == "");
    CHECK(weight_in(here / "latest.onnx") == 2);
    CHECK(weight_in(here / "blobs/m.onnx") == 1);
}

TEST_CASE("a new data file has the permissions of the model that is replaced") {
    const files::folder here;
    const files::path output = here.write("m.onnx", "");
    fs::permissions(output, fs::perms{0600});
    REQUIRE(xq::save_onnx(with_weights(1), output, {.external_data = true}).ok());
    CHECK(fs::status(here / "m.onnx.data").permissions() == fs::perms{0600});
}

#ifdef __linux__
// The onnx package refuses external data that is a symbolic link or has several hard links.
void check_data_has_one_link(const files::path& model_path) {
    const string bytes = files::read(model_path);
    if (!has(bytes, "m.onnx.data")) return;
    const files::path data = model_path.string() + (has(bytes, "m.onnx.data.1") ? ".data.1" : ".data");
    CHECK(fs::is_regular_file(fs::symlink_status(data)));
    CHECK(fs::hard_link_count(data) == 1);
    CHECK(fs::status(data).permissions() == fs::perms{0600});
}

TEST_CASE("SIGKILL at any system call of a save leaves the old model or the new one") {
    const xq::graph new_graph = with_weights(2);
    for (const auto& [was_external, is_external] : {std::pair{true, true}, {false, true}, {true, false}}) {
        std::set<float> weights_after_kill;
        for (std::size_t kill_index = 0;; ++kill_index) {
            CAPTURE(kill_index);
            const files::folder here;
            const files::path output = here.write("m.onnx", "");
            fs::permissions(output, fs::perms{0600});
            REQUIRE(xq::save_onnx(with_weights(1), output, {was_external}).ok());
            const auto save_new = [&] { return xq::save_onnx(new_graph, output, {is_external}).ok(); };
            std::size_t call_count = 0;
            const bool was_killed = files::trace_child(save_new, [&](const files::system_call& call) {
                return call.is_query() || call_count++ != kill_index;
            });
            check_data_has_one_link(output);
            if (!was_killed) break;
            weights_after_kill.insert(weight_in(output));
            REQUIRE(save_new());
            CHECK(weight_in(output) == 2);
        }
        CHECK(weights_after_kill == std::set<float>{1, 2});
    }
}
#endif

}  // namespace protos::external
