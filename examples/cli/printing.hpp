// Each report goes to standard output, as text or as JSON.
#pragma once

#include <string>

#include "call.hpp"

namespace xq {
struct compress_report;
struct decompress_report;
struct compare_report;
struct inspect_report;
struct run_report;
struct evaluate_report;
struct optimize_report;
struct quantize_report;
struct finetune_report;
struct emit_report;
struct model_summary;
}  // namespace xq

namespace cli {

void print(const call& arguments, const xq::compress_report& report);
void print(const call& arguments, const xq::decompress_report& report);
void print(const call& arguments, const xq::compare_report& report);
void print(const call& arguments, const xq::inspect_report& report);
void print(const call& arguments, const xq::run_report& report);
void print(const call& arguments, const xq::evaluate_report& report);
void print(const call& arguments, const xq::optimize_report& report);
void print(const call& arguments, const xq::quantize_report& report);
void print(const call& arguments, const xq::finetune_report& report);
void print(const call& arguments, const xq::emit_report& report);
void print(const call& arguments, const xq::model_summary& report);
void print(const call& arguments, const std::string& drawing);

}  // namespace cli
