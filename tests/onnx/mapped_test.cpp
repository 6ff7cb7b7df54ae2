// The program maps external data. A file that changes meanwhile is one line of error, never a crash or a wrong model.
#include <chrono>
#include <filesystem>
#include <fstream>

#include "io/child.hpp"
#include "onnx/protos.hpp"
#include "xquant/io/models/model_file.hpp"

namespace protos::mapped {

namespace fs = std::filesystem;
using xq::detail::model_file;

constexpr std::int64_t count = 300'000;

// m.onnx, whose output is the floats of "d" from byte `offset`.
struct pair_of_files {
    files::folder here;
    floats values = files::noise(count);

    explicit pair_of_files(std::size_t offset = 0) {
        const string place = entry(13, "location", "d") + entry(13, "offset", std::to_string(offset)) + number(14, 1);
        here.write("m.onnx", model(field(5, tensor("w", type::float32, {count}, place)) + output("w")));
        here.write("d", string(offset, 'x') + bytes_of(values));
        fs::last_write_time(here / "d", fs::last_write_time(here / "d") - std::chrono::hours{1});
    }

    [[nodiscard]] model_file open() const {
        return model_file::load(here / "m.onnx", xq::detail::onnx::data_access::mapped).value();
    }
    [[nodiscard]] bool is_in(const xq::graph& g) const { return g.values(g.find("w")) == xq::tensor::over(values); }
    void overwrite() const { std::fstream{here / "d"} << "junk"; }
};

TEST_CASE("mapped data is saved as it was, even over its own files") {
    for (const std::size_t offset : {0U, 1U, 4U}) {
        const pair_of_files pair{offset};
        const files::child_end end = files::in_child([&] {
            string said;
            for (const bool external : {true, true, false}) {
                const model_file loaded = pair.open();
                const auto place = reinterpret_cast<std::uintptr_t>(loaded.g.values(loaded.g.find("w")).bytes().data());
                if (loaded.source.mapped.size() != 1 || place % 4 != 0) said += "not mapped, or not aligned";
                said += loaded.save(pair.here / "m.onnx", {external}).status().message();
            }
            return said;
        });
        CHECK(end.status == 0);
        CHECK(end.err == "");
        CHECK(pair.is_in(require_ok(xq::load_onnx(pair.here / "m.onnx"))));
    }
}

TEST_CASE("a graph that a user loads does not depend on its files") {
    const pair_of_files pair;
    CHECK(pair.open().source.mapped.empty());  // Nothing handles SIGBUS here.
    const files::child_end end = files::in_child([&] {
        const xq::graph g = xq::load_onnx(pair.here / "m.onnx").value();
        fs::resize_file(pair.here / "d", 0);
        return pair.is_in(g) ? "same" : "changed";
    });
    CHECK(end.err == "same");
}

TEST_CASE("mapped data that is cut or changed before the save is refused") {
    for (const bool cut : {true, false}) {
        const pair_of_files pair;
        const files::path out = pair.here.write("out.onnx", "precious");
        const files::child_end end = files::in_child([&] {
            const model_file loaded = pair.open();
            cut ? fs::resize_file(pair.here / "d", 5000) : pair.overwrite();
            return loaded.save(out).status().message();
        });
        CHECK(end.err.ends_with(cut ? "/d: was cut short while it was being read"
                                    : "/d: was changed while it was being read"));
        CHECK(files::read(out) == "precious");
        CHECK(pair.here.entries() == 3);
    }
}

TEST_CASE("mapped data that is cut under a pass ends the program with one line") {
    const pair_of_files pair;
    const files::child_end end = files::in_child([&] {
        const model_file loaded = pair.open();
        fs::resize_file(pair.here / "d", 0);
        return pair.is_in(loaded.g) ? "same" : "changed";
    });
    CHECK(end.status == 1);
    CHECK(end.err == "test: " + fs::canonical(pair.here / "d").string() + ": was cut short while it was being read\n");
}

TEST_CASE("a job counts a model's bytes, and does not write over the data of its input") {
    const pair_of_files pair;
    const files::folder& here = pair.here;
    CHECK(pair.open().source.bytes == fs::file_size(here / "m.onnx") + 4 * count);
    const std::uint64_t written = require_ok(pair.open().save(here / "a.onnx", {.external_data = true}));
    CHECK(written == fs::file_size(here / "a.onnx") + fs::file_size(here / "a.onnx.data"));

    fs::rename(here / "a.onnx", here / "m.onnx");
    CHECK(has(pair.open().save(here / "a.onnx", {.external_data = true}).status().message(),
              "a.onnx.data: holds the weights of"));
    CHECK(pair.open().save(here / "a.onnx").ok());
}

}  // namespace protos::mapped
