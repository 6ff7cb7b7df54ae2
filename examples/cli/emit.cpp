// The command that writes firmware. It is one job of the library.
#include "model_options.hpp"
#include "xquant/io/firmware.hpp"

namespace cli {

int emit(const call& arguments) {
    if (const xq::error wrong = xq::check_firmware_name(arguments.name); !wrong.ok())
        return fail(wrong.within("--name"), usage_error);
    if (refuses(arguments.first_file)) return failed;
    return print_report(arguments, watch(arguments, "emitting", [&](const xq::job_options& job) {
                            return xq::emit_model(arguments.first_file, arguments.second_file,
                                                  {arguments.name, arguments.self_test, arguments.inputs}, job);
                        }));
}

}  // namespace cli
