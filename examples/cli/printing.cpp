// The only unit that prints reports.
#include "printing.hpp"

#include <iostream>
#include <string>

#include "as_json.hpp"
#include "as_text.hpp"
#include "models_as_json.hpp"
#include "models_as_text.hpp"

namespace cli {
namespace {

void print_in_chosen_format(const call& arguments, const auto& report) {
    if (arguments.json) {
        print_json(report);
    } else {
        print_text(report);
    }
}

}  // namespace

void print(const call& arguments, const xq::compress_report& report) { print_in_chosen_format(arguments, report); }
void print(const call& arguments, const xq::decompress_report& report) { print_in_chosen_format(arguments, report); }
void print(const call& arguments, const xq::compare_report& report) { print_in_chosen_format(arguments, report); }
void print(const call& arguments, const xq::inspect_report& report) { print_in_chosen_format(arguments, report); }
void print(const call& arguments, const xq::run_report& report) { print_in_chosen_format(arguments, report); }
void print(const call& arguments, const xq::evaluate_report& report) { print_in_chosen_format(arguments, report); }
void print(const call& arguments, const xq::optimize_report& report) { print_in_chosen_format(arguments, report); }
void print(const call& arguments, const xq::quantize_report& report) { print_in_chosen_format(arguments, report); }
void print(const call& arguments, const xq::finetune_report& report) { print_in_chosen_format(arguments, report); }
void print(const call& arguments, const xq::emit_report& report) { print_in_chosen_format(arguments, report); }
void print(const call& arguments, const xq::model_summary& report) { print_in_chosen_format(arguments, report); }

void print(const call& arguments, const std::string& drawing) {
    std::cout << (arguments.json ? ascii_text({{"dot", drawing}}) + "\n" : drawing);
}

}  // namespace cli
