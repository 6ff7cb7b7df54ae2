// Every command that writes, when it cannot; and every command, on a file that is something else.
#include <doctest/doctest.h>
#include <sys/resource.h>
#ifdef __linux__
#include <linux/capability.h>
#include <sys/prctl.h>
#endif

#include <csignal>
#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "cli/models.hpp"

namespace program::safe_writing {

namespace fs = std::filesystem;
using words = std::vector<std::string>;

// Inputs for every command. The model has its weight in m.onnx.data, and two outputs.
struct workshop : files::folder {
    workshop() {
        xq::any_graph g;
        const xq::value_id x = g.input<float>("x", {g.symbol("batch"), 64});
        g.output("y", g.apply(xq::ops::matmul{}, x, g.constant("w", array_of({64, 32}, files::noise(2048)))));
        g.output("z", g.apply(xq::ops::relu{}, x));
        REQUIRE(xq::save_onnx(g, *this / "m.onnx", {.external_data = true}).ok());
        save(*this / "x.npy", array_of({8, 64}, files::noise(512)));
        save(*this / "labels.npy", array_of<std::int64_t>({8}, {0, 1, 2, 3, 4, 5, 6, 7}));
        write("w.safetensors", files::safetensors({{"w", "F32", "64,64", files::bytes_of(files::noise(4096))}}));
        output_of(*this, {"compress", "w.safetensors", "c.safetensors", "--scheme", "int8"});
        xq::any_graph codes;
        codes.output("y", codes.apply(xq::ops::transpose{}, codes.input<std::int8_t>("x", {2, 3})));
        save(*this / "codes.onnx", codes);
        fs::create_directory(*this / "out");
    }

    [[nodiscard]] std::map<std::string, std::string> contents() const {
        std::map<std::string, std::string> all;
        for (const auto& entry : fs::recursive_directory_iterator{*this / "."})
            all[entry.path().string()] = entry.is_directory() ? "" : files::read(entry.path());
        return all;
    }
};

std::vector<words> writing_calls() {
    return {{"compress", "w.safetensors", "out/a.safetensors", "--scheme", "int8"},
            {"compress", "w.safetensors", "out/a.gguf", "--scheme", "q8_0"},
            {"compress", "m.onnx", "out/a.onnx", "--scheme", "int8"},
            {"decompress", "c.safetensors", "out/a.npy"},
            {"optimize", "m.onnx", "out/a.onnx", "--external-data"},
            {"quantize", "m.onnx", "out/a.onnx", "--input", "x.npy", "--observer", "minmax"},
            {"finetune", "m.onnx", "out/a.onnx", "--input", "x.npy", "--labels", "labels.npy", "--observer", "minmax"},
            {"emit", "codes.onnx", "out/new", "--self-test"},
            {"run", "m.onnx", "--input", "x.npy", "--output", "out"},
            {"run", "m.onnx", "--input", "x.npy", "--output", "out/new/deeper"}};
}

TEST_CASE("every command that runs out of space leaves its input and its old outputs, and nothing else") {
    const workshop here;
    for (const std::string name : {"a.safetensors", "a.gguf", "a.npy", "a.onnx", "a.onnx.data", "output_0.npy"})
        here.write("out/" + name, "precious");
    const auto before = here.contents();
    const auto little_space = [] {
        const rlimit limit{1500, 1500};  // `run` has room for its first output
        ::setrlimit(RLIMIT_FSIZE, &limit);
    };
    std::vector<words> calls = writing_calls();
    calls.push_back({"optimize", "m.onnx", "m.onnx", "--external-data"});
    for (const words& call : calls) {
        CAPTURE(call[0]);
        CHECK(run(here, call, little_space).failed_with(1, ": cannot write: File too large"));
        CHECK((here.contents() == before));
    }
}

#ifdef __linux__
TEST_CASE("every command names a folder that it may not write in") {
    const workshop here;
    fs::permissions(here / "out", fs::perms::owner_read | fs::perms::owner_exec);
    const auto before = here.contents();
    for (const words& call : writing_calls()) {
        CAPTURE(call[0]);
        const outcome ended = run(here, call, [] { ::prctl(PR_CAPBSET_DROP, CAP_DAC_OVERRIDE); });  // for root
        CHECK(ended.failed_with(1, "xquant: out/"));
        CHECK(ended.failed_with(1, "folder: Permission denied"));
        CHECK((here.contents() == before));
    }
}
#endif

TEST_CASE("an output that cannot be written is refused before the samples are opened") {
    const workshop here;
    CHECK(
        run(here, {"quantize", "m.onnx", "no/a.onnx", "--input", "no.npy"}).failed_with(1, "no/a.onnx: cannot write"));
}

TEST_CASE("no command saves a model over the external data of its input or of a neighbouring model") {
    const workshop here;
    fs::copy_file(here / "m.onnx", here / "copy.onnx");
    output_of(here, {"optimize", "m.onnx", "out/single.onnx"});
    fs::create_directory_symlink("..", here / "out/parent");
    fs::rename(here / "m.onnx.data", here / "weights.onnx");
    fs::create_symlink("weights.onnx", here / "m.onnx.data");
    const auto before = here.contents();
    for (words call : writing_calls()) {
        if (call[2] != "out/a.onnx") continue;
        CAPTURE(call[0]);
        for (const std::string input : {"m.onnx", "out/single.onnx"}) {
            for (const std::string output : {"weights.onnx", "out/parent/weights.onnx"}) {
                call[1] = input;
                call[2] = output;
                CHECK(run(here, call).failed_with(1, "weights.onnx: holds the weights of"));
            }
        }
    }
    for (const std::string input : {"m.onnx", "copy.onnx", "out/single.onnx"}) {
        CHECK(run(here, {"optimize", input, "m.onnx", "--external-data"})
                  .failed_with(1, "m.onnx.data: holds the weights of"));
    }
    CHECK((here.contents() == before));
}

TEST_CASE("a save over a symbolic link leaves the data of the link's target") {
    const workshop here;
    fs::rename(here / "m.onnx", here / "v1.onnx");
    fs::create_symlink("v1.onnx", here / "m.onnx");
    const auto before = here.contents();
    CHECK(run(here, {"optimize", "m.onnx", "m.onnx", "--external-data"}).failed_with(1, "v1.onnx; give the output"));
    CHECK((here.contents() == before));
}

TEST_CASE("no command writes over its samples or labels") {
    const workshop here;
    fs::copy_file(here / "x.npy", here / "out/output_1.npy");
    fs::create_symlink("out/output_1.npy", here / "link.npy");
    fs::copy_file(here / "x.npy", here / "x.onnx");
    fs::copy_file(here / "labels.npy", here / "labels.onnx");
    const auto before = here.contents();
    for (const std::string input : {"out/output_1.npy", "x=out/../out/output_1.npy", "link.npy"}) {
        CHECK(run(here, {"run", "m.onnx", "--input", input, "--output", "out"})
                  .failed_with(1, "out/output_1.npy: is an input of this command"));
    }
    CHECK(run(here, {"quantize", "m.onnx", "x.onnx", "--input", "x.onnx"}).failed_with(1, "x.onnx: is a NumPy file"));
    CHECK(run(here, {"finetune", "m.onnx", "labels.onnx", "--input", "x.npy", "--labels", "labels.onnx"})
              .failed_with(1, "labels.onnx: is a NumPy file"));
    CHECK((here.contents() == before));
}

TEST_CASE("run does not write over its model or the model's data") {
    const workshop here;
    fs::rename(here / "m.onnx.data", here / "out/output_0.npy");
    fs::create_symlink("out/output_0.npy", here / "m.onnx.data");
    fs::rename(here / "m.onnx", here / "output_1.npy");
    fs::create_symlink("output_1.npy", here / "m.onnx");
    const auto before = here.contents();
    for (const std::string directory : {"out", "."}) {
        CHECK(run(here, {"run", "m.onnx", "--input", "x.npy", "--output", directory})
                  .failed_with(1, "is an input of this command"));
    }
    CHECK((here.contents() == before));
}

TEST_CASE("emit does not write over its model or its samples") {
    const workshop here;
    fs::copy_file(here / "codes.onnx", here / "out/model.h");
    fs::create_symlink("out/model.h", here / "link.onnx");
    save(here / "out/net.cpp", array_of<std::int8_t>({2, 3}, {1, 2, 3, 4, 5, 6}));
    fs::create_symlink("out/net.cpp", here / "link.npy");
    const auto before = here.contents();
    CHECK(run(here, {"emit", "link.onnx", "out", "--name", "model"}).failed_with(1, "out/model.h: is an input"));
    CHECK(run(here, {"emit", "codes.onnx", "out", "--name", "net", "--self-test", "--input", "link.npy"})
              .failed_with(1, "out/net.cpp: is an input"));
    CHECK((here.contents() == before));
}

TEST_CASE("Ctrl-C takes away the folder that a run made") {
    const workshop here;
    const auto before = here.contents();
    const process running{
        here, {"run", "m.onnx", "--input", "x.npy", "--output", "new", "--batch", "1", "--repeat", "1000000"}, [] {
            static_cast<void>(std::signal(SIGINT, SIG_DFL));
        }};
    for (int waits = 0; waits < 10'000 && !fs::exists(here / "new"); ++waits) ::usleep(1000);
    CHECK(fs::exists(here / "new"));
    ::kill(running.id(), SIGINT);
    CHECK(running.wait().status == -SIGINT);
    CHECK((here.contents() == before));
}

TEST_CASE("every command says what a file is that only has the right name") {
    const workshop here;
    REQUIRE(xq::save_onnx(echo({{}, 64}), here / "echo.onnx").ok());
    here.write("i.json", R"({"weight_map": {"w": "f.safetensors"}})");
    const std::string enough(9000, ' ');  // for the weight
    for (const auto& [bytes, what] : std::vector<std::pair<std::string, std::string>>{
             {"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n", "a Git LFS pointer"},
             {"PK\3\4" + enough, "PyTorch pickle checkpoint"},
             {"\x80\x02\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19" + enough, "a Python pickle"},
             {"\n<!DOCTYPE html>\n<html>" + enough, "a web page"}}) {
        for (const std::string name : {"f.onnx", "f.safetensors", "f.gguf", "f.npy", "f.npz", "f.json", "m.onnx.data"})
            here.write(name, bytes);
        for (const words& call :
             std::vector<words>{{"inspect", "f.onnx"},
                                {"inspect", "f.json"},
                                {"inspect", "i.json"},
                                {"compress", "f.onnx", "a.onnx", "--scheme", "int8"},
                                {"compress", "f.safetensors", "a.safetensors", "--scheme", "int8"},
                                {"decompress", "f.gguf", "a.safetensors"},
                                {"compare", "w.safetensors", "f.npy"},
                                {"optimize", "m.onnx", "a.onnx"},
                                {"quantize", "f.onnx", "a.onnx", "--input", "x.npy"},
                                {"run", "m.onnx", "--input", "x.npy", "--output", "out"},
                                {"run", "echo.onnx", "--input", "f.npy", "--output", "out"},
                                {"eval", "echo.onnx", "--input", "f.npz", "--labels", "labels.npy"},
                                {"finetune", "echo.onnx", "a.onnx", "--input", "x.npy", "--labels", "f.npy"}}) {
            const outcome ended = run(here, call);
            CAPTURE(ended.err);
            // A zip archive is what an .npz is, and arrays are told by their content.
            CHECK(ended.failed_with(1, bytes.starts_with("PK") && call[1] == "echo.onnx" ? "f.np" : what));
        }
    }
}

}  // namespace program::safe_writing
