#include <doctest/doctest.h>

#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <vector>

#include "io/jobs.hpp"

namespace files {

TEST_CASE("a file holds the bytes that the routines give, on any number of threads") {
    const folder here;
    const xq::shape extents{1543, 347};  // many slabs, a short one last, and rows that end inside a byte
    const std::vector<float> x = noise(extents.size());
    const auto source = here.write("a.safetensors", safetensors({{"w", "F32", "1543,347", bytes_of(x)}}));
    for (const std::string scheme :
         {"int8", "int4,group=32", "uint3,group=50,scale=f16", "uint5", "int7,tensor", "uint2,channel=1",
          "levels5,block=3x7,scale=pow2", "uint11,group=5,axis=0,scale=bf16"}) {
        CAPTURE(scheme);
        const xq::descriptor d = as(scheme).scheme;
        std::vector<std::byte> codes(xq::layout_of(d, extents).value().bytes());
        std::vector<float> y(x.size());
        REQUIRE(xq::compress_into(d, xq::view{x, extents}, std::span{codes}).ok());
        REQUIRE(xq::decompress_range(xq::quantized_view<xq::descriptor>{d, codes, extents}, 0, std::span{y}).ok());

        const auto alone = require_ok(xq::compress_file(source, here / "1.safetensors", as(scheme)));
        const auto shared = require_ok(xq::compress_file(source, here / "3.safetensors", as(scheme), on_threads(3)));
        CHECK((bytes_by_name(here / "1.safetensors").at("w") == bytes_of(codes)));
        CHECK((read(here / "1.safetensors") == read(here / "3.safetensors")));
        CHECK(alone.loss.sqnr() == shared.loss.sqnr());
        CHECK(alone.loss.count() == x.size());
        CHECK(alone.output_bytes == std::filesystem::file_size(here / "1.safetensors"));

        require_ok(xq::decompress_file(here / "3.safetensors", here / "3.safetensors", {}, on_threads(3)));
        CHECK((bytes_by_name(here / "3.safetensors").at("w") == bytes_of(y)));
        CHECK(require_ok(xq::compare_files(source, here / "3.safetensors")).total.loss.sqnr() ==
              doctest::Approx{alone.loss.sqnr()});
    }
}

TEST_CASE("what cannot be compressed is copied, with the reason") {
    const folder here;
    std::vector<float> mask = noise(std::size_t{600} * 500);
    mask[290'001] = mask[299'999] = -std::numeric_limits<float>::infinity();  // after several slabs have been written
    const std::string four = bytes_of(noise(4));
    const std::vector<tensor> tensors{
        {"scores", "F32", "600,500", bytes_of(mask)},
        {"flag", "BOOL", "1,3", "\1\1\1"},
        {"bias", "F32", "4", four},
        {"empty", "F32", "1099511627776,0", ""},
        {"huge", "F64", "1,2", bytes_of(std::vector{1.0, 1e300})},
        {"large", "F32", "1,1", bytes_of(std::vector{1e30F})},
        {"head.weight", "F32", "2,2", four},
        {"x[0]", "F32", "2,2", four},
        {"nine", "F32", "1,1,1,1,1,1,1,2,2", four},
        {"w", "F32", "2,2", four},
    };
    const auto source = here.write("a.safetensors", safetensors(tensors));
    xq::compress_options options = as("int8,scale=f16");
    options.skip = {"head.*", "x[0]"};
    std::vector<std::uint64_t> progress;
    xq::job_options job = on_threads(2);
    job.progress = [&](std::uint64_t done, std::uint64_t total) { progress = {done, total}; };
    const auto report = require_ok(xq::compress_file(source, here / "b.safetensors", options, job));

    std::vector<std::string> reasons;
    reasons.reserve(tensors.size());
    for (const auto& outcome : report.outcomes) reasons.push_back(outcome.why_copied);
    CHECK(reasons ==
          std::vector<std::string>{"a value is NaN or infinite (element 290001)", "not F16, BF16, F32 or F64",
                                   "fewer than 2 axes", "empty", "a value is too large for float32 (element 1)",
                                   xq::status{xq::errc::scale_overflow}.message(), R"(skipped by "head.*")",
                                   R"(skipped by "x[0]")", xq::status{xq::errc::invalid_shape}.message(), ""});
    CHECK(report.loss.count() == 4);
    CHECK(progress == std::vector<std::uint64_t>{300'026, 300'026});

    require_ok(xq::compress_file(source, here / "alone.safetensors", options));
    CHECK((read(here / "alone.safetensors") == read(here / "b.safetensors")));
    require_ok(xq::decompress_file(here / "b.safetensors", here / "c.safetensors"));
    const auto restored = bytes_by_name(here / "c.safetensors");
    for (const tensor& given : tensors)
        CHECK_MESSAGE((restored.at(given.name) == given.bytes) == (given.name != "w"), given.name);
}

TEST_CASE("the first override that matches gives a tensor its scheme, unless it is skipped") {
    const folder here;
    std::vector<tensor> tensors;
    for (const char* name : {"a.x", "a.y", "a.z", "b"}) tensors.push_back({name, "F32", "2,2", bytes_of(noise(4))});
    xq::compress_options options = as("int8");
    options.skip = {"a.z"};
    options.overrides = {{"a.x", as("int3").scheme}, {"a.*", as("int5").scheme}};
    const auto source = here.write("a.safetensors", safetensors(tensors));
    require_ok(xq::compress_file(source, here / "b.safetensors", options));
    std::vector<int> bits;
    for (const auto& stored : require_ok(xq::load_file(here / "b.safetensors")))
        bits.push_back(stored.info.encoding ? stored.info.encoding->scheme.bits : 32);
    CHECK(bits == std::vector{3, 5, 32, 8});
}

TEST_CASE("a glob that matches no tensor is an error before any write") {
    const folder here;
    const std::string original = safetensors({{"a.weight", "F32", "2,2", bytes_of(noise(4))}});
    const auto source = here.write("a.safetensors", original);
    xq::compress_options options = as("int8");
    options.skip = {"a.*", "weight"};
    CHECK(xq::compress_file(source, source, options).status().message() ==
          source.string() + R"(: skip glob "weight" matches no tensor's whole name)");
    options.skip = {};
    options.overrides = {{"b.*", options.scheme}};
    CHECK(xq::compress_file(source, source, options).status().message() ==
          source.string() + R"(: override glob "b.*" matches no tensor's whole name)");
    CHECK((read(source) == original));
    CHECK(here.entries() == 1);
}

TEST_CASE("groups run over a convolution's inputs and kernel together") {
    const folder here;
    const auto source = here.write("a.safetensors", safetensors({{"w", "F32", "2,8,3,3", bytes_of(noise(144))}}));
    const auto view_under = [&](const std::string& scheme) {
        require_ok(xq::compress_file(source, here / "b.safetensors", as(scheme)));
        const xq::tensor_info stored = require_ok(xq::inspect_file(here / "b.safetensors")).contents.tensors.at(0);
        CHECK(stored.shape == std::vector<std::uint64_t>{2, 8, 3, 3});
        return stored.encoding->layout.shape;
    };
    CHECK(view_under("int4,group=32") == xq::shape{2, 72});
    CHECK(view_under("int4,group=32,axis=3") == xq::shape{2, 8, 3, 3});
    CHECK(view_under("int4,group=3") == xq::shape{2, 8, 3, 3});
    CHECK(view_under("int4,group=32,axis=1") == xq::shape{2, 8, 3, 3});
}

TEST_CASE("names and metadata come back as they were") {
    const folder here;
    std::vector<tensor> tensors;
    for (const char* name :
         {"", "w", "w.scales", R"(\u0000\n\"\\\u001b[2J)", "\xE6\x9D\x83", "xquant.header", "../x"}) {
        tensors.push_back({name, "F32", "1,1", bytes_of(std::vector{127.0F})});
    }
    for (const char* metadata :
         {"", "{}", R"({"z":"\u0000","":"","format":"pt","xquant.version":"7","xquant.header":"{"})"}) {
        const auto source = here.write("a.safetensors", safetensors(tensors, metadata));
        require_ok(xq::compress_file(source, here / "b.safetensors", as("int8")));
        require_ok(xq::decompress_file(here / "b.safetensors", here / "c.safetensors"));
        CHECK(bytes_by_name(here / "c.safetensors") == bytes_by_name(source));
        CHECK(require_ok(xq::inspect_file(here / "c.safetensors")).contents.metadata ==
              require_ok(xq::inspect_file(source)).contents.metadata);
    }
}

TEST_CASE("a tensor can return to its own type, where the largest value stays finite") {
    const folder here;
    const std::vector<std::uint16_t> ends{0x7BFF, 0xFBFF};  // 65504 and its negative
    const auto source = here.write("a.safetensors", safetensors({{"w", "F16", "1,2", bytes_of(ends)}}));
    require_ok(xq::compress_file(source, here / "b.safetensors", as("uint2")));
    require_ok(xq::decompress_file(here / "b.safetensors", here / "c.safetensors", {std::nullopt}));
    const auto restored = require_ok(xq::load_file(here / "c.safetensors"));
    REQUIRE(restored.at(0).info.type == xq::dtypes::f16);
    CHECK(restored[0].as<std::uint16_t>()[1] == 0xFBFF);  // its code stands for -87339
}

TEST_CASE("a file with no tensors goes through") {
    const folder here;
    require_ok(xq::compress_file(here.write("a.safetensors", with_header("{}")), here / "b.safetensors", as("int8")));
    CHECK(require_ok(xq::decompress_file(here / "b.safetensors", here / "c.safetensors")).written.tensors.empty());
    CHECK(require_ok(xq::compare_files(here / "a.safetensors", here / "c.safetensors")).total.equal);
}

TEST_CASE("a job refuses the wrong kind of file, and a failed one leaves the output as it was") {
    const folder here;
    const auto plain = here.write("a.safetensors", safetensors({{"w", "F32", "1,4", bytes_of(noise(4))}}));
    require_ok(xq::compress_file(plain, here / "b.safetensors", as("int8")));
    const auto out = here.write("out.safetensors", "precious");
    const auto damaged = here.write(
        "c.safetensors",
        read(here / "b.safetensors").replace(std::filesystem::file_size(here / "b.safetensors") - 4, 4, 4, '\xFF'));
    CHECK(xq::decompress_file(plain, out).status().message() == plain.string() + ": is not compressed");
    CHECK(xq::compress_file(damaged, out, as("int8"))
              .status()
              .message()
              .starts_with(damaged.string() + ": is compressed already"));
    CHECK(xq::decompress_file(damaged, out)
              .status()
              .message()
              .starts_with(damaged.string() + R"(: tensor "w" is damaged)"));

    xq::job_options cut_meanwhile;
    cut_meanwhile.progress = [&](auto...) { std::filesystem::resize_file(here / "d.npy", 999); };
    const auto shrinking = here.write("d.npy", npy("'<f4'", "512, 512", bytes_of(noise(1 << 18))));
    CHECK(xq::compress_file(shrinking, out, as("int8"), cut_meanwhile).status().message() ==
          shrinking.string() + ": was cut short while it was being read");
    CHECK(read(out) == "precious");
    CHECK(here.entries() == 5);
}

TEST_CASE("a replaced file keeps its permissions, and a link's target is left alone") {
    namespace fs = std::filesystem;
    const folder here;
    const auto source = here.write("a.safetensors", with_header("{}"));
    fs::permissions(source, fs::perms{0640});
    fs::create_symlink(source, here / "link.safetensors");
    require_ok(xq::compress_file(here / "link.safetensors", here / "link.safetensors", as("int8")));
    CHECK(read(source) == with_header("{}"));
    CHECK(fs::symlink_status(here / "link.safetensors").permissions() == fs::perms{0640});
}

}  // namespace files
