#include <doctest/doctest.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <string>
#include <vector>

#include "cli/program.hpp"

namespace program {
namespace {

std::string square_model() {
    return files::safetensors({{"w", "F32", "256,256", files::bytes_of(files::noise(65536))}});
}

// A terminal of the test's own, for the program's standard error.
class terminal {
public:
    terminal() {
        REQUIRE((screen_ >= 0 && ::grantpt(screen_) == 0 && ::unlockpt(screen_) == 0));
        line_ = ::open(::ptsname(screen_), O_WRONLY | O_NOCTTY);  // NOLINT(concurrency-mt-unsafe)
    }
    terminal(const terminal&) = delete;
    terminal& operator=(const terminal&) = delete;
    ~terminal() {
        ::close(line_);
        ::close(screen_);
    }

    void attach() const { ::dup2(line_, STDERR_FILENO); }

    // Waits for `last`, 10 seconds at most.
    [[nodiscard]] std::string shown_until(const std::string& last) const {
        std::string shown;
        pollfd waiting{screen_, POLLIN, 0};
        for (char c = 0; !shown.ends_with(last) && ::poll(&waiting, 1, 10'000) == 1 && ::read(screen_, &c, 1) == 1;)
            shown += c;
        return shown;
    }

private:
    int screen_ = ::posix_openpt(O_RDWR | O_NOCTTY);
    int line_ = -1;
};

TEST_CASE("a bad input is one line and status 1, and the output survives") {
    const files::folder here;
    const std::string cut = square_model().substr(0, 999);
    here.write("cut.safetensors", cut);
    here.write("out.safetensors", "precious");
    for (const std::vector<std::string>& words :
         {std::vector<std::string>{"inspect", "cut.safetensors", "--json"},
          {"compare", "cut.safetensors", "cut.safetensors"},
          {"decompress", "cut.safetensors", "out.safetensors"},
          {"compress", "cut.safetensors", "out.safetensors", "--scheme", "int8"},
          {"compress", "cut.safetensors", "cut.safetensors", "--scheme", "int8"}}) {
        CHECK(run(here, words).failed_with(1, "cut.safetensors: is cut short"));
    }
    CHECK(files::read(here / "out.safetensors") == "precious");
    CHECK((files::read(here / "cut.safetensors") == cut));
    CHECK(here.entries() == 2);
}

TEST_CASE("an output that cannot be written is named") {
    const files::folder here;
    here.write("a.safetensors", square_model());
    std::filesystem::create_directory(here / "folder.safetensors");
    const auto writing = [&](const std::string& out) {
        return run(here, {"compress", "a.safetensors", out, "--scheme", "int8"});
    };
    CHECK(writing("absent/b.safetensors").failed_with(1, "absent/b.safetensors: cannot write in its folder"));
    CHECK(writing("folder.safetensors").failed_with(1, "folder.safetensors: exists and is not a regular file"));
    CHECK(writing("b.bin").failed_with(1, "b.bin: the extension says the format"));
    CHECK(run(here, {"inspect", "a.safetensors"}, [] {
              ::dup2(::open(".", O_RDONLY), STDOUT_FILENO);
          }).failed_with(1, "standard output"));
}

TEST_CASE("when space runs out, the output survives even if it is the input") {
    const files::folder here;
    here.write("a.safetensors", square_model());
    const auto little_space = [] {
        const rlimit limit{9999, 9999};
        ::setrlimit(RLIMIT_FSIZE, &limit);
    };
    const std::vector<std::string> in_place{"compress", "a.safetensors", "a.safetensors", "--scheme", "int8"};
    CHECK(run(here, in_place, little_space).failed_with(1, "a.safetensors: cannot write"));
    CHECK((files::read(here / "a.safetensors") == square_model()));
    CHECK(here.entries() == 1);

    output_of(here, {"compress", "a.safetensors", "b.safetensors", "--scheme", "int8"});
    output_of(here, in_place);
    CHECK((files::read(here / "a.safetensors") == files::read(here / "b.safetensors")));
}

TEST_CASE("a terminal shows progress, which is wiped at the end") {
    const files::folder here;
    here.write("a.safetensors", square_model());
    const terminal screen;
    CHECK(run(here, {"compress", "a.safetensors", "b.safetensors", "--scheme", "int8"}, [&] {
              screen.attach();
          }).status == 0);
    CHECK(screen.shown_until(" \r") == "\rcompressing 100%\r                \r");
}

TEST_CASE("a run that is killed half-way leaves the output as it was") {
    const files::folder here;
    const std::string header = files::npy("'<f4'", "1048576, 4096", "");
    std::filesystem::resize_file(here.write("a.npy", header), header.size() + (16ULL << 30U));  // takes no space
    here.write("b.safetensors", "precious");
    const terminal screen;
    const process running{here, {"compress", "a.npy", "b.safetensors", "--scheme", "int2"}, [&] { screen.attach(); }};
    CHECK(screen.shown_until("%") == "\rcompressing 0%");
    ::kill(running.id(), SIGKILL);
    CHECK(running.wait().status == -SIGKILL);
    CHECK(files::read(here / "b.safetensors") == "precious");
}

}  // namespace
}  // namespace program
