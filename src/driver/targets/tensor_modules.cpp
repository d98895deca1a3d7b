#include "driver/targets/tensor_modules.h"

#include "driver/passes.h"
#include "driver/report.h"
#include "driver/words.h"
#include "emit/stablehlo/module.h"

#include <charconv>

namespace ebbtide::driver {
namespace {

std::map<std::string, std::int64_t> sizes_in(const Wish& wish, ir::Language language) {
    std::map<std::string, std::int64_t> sizes;
    for (const std::string& list : wish.sizes)
        for (const std::string& setting : split(list, ",")) {
            const std::size_t equals = setting.find('=');
            const std::string name = trimmed(setting.substr(0, equals));
            const std::string digits = equals == std::string::npos ? "" : trimmed(setting.substr(equals + 1));
            std::int64_t value = 0;
            const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
            if (name.empty() || error != std::errc() || end != digits.data() + digits.size())
                throw UsageError("--set " + in_quotes(setting) + " is not NAME=INTEGER");
            sizes[language == ir::Language::Fortran ? lower_case(name) : name] = value;
        }
    return sizes;
}

} // namespace

TensorModule tensor_module(const Resolved& resolved, const Wish& wish) {
    const auto sizes = sizes_in(wish, resolved.head().language);
    if (resolved.head().excerpt)
        throw ir::Refusal(resolved.head().position, "StableHLO cannot run in the place of a region",
                          "make these lines a routine of their own");
    transform::Request request = resolved.request;
    request.names_target = false;
    Derivatives made = without_schedule(*resolved.program, request);
    report(made.warnings, "warning");
    ir::Routine& routine = made.program.routines.at(made.heads.front());
    if (wish.is_port) routine.name = resolved.head().name;
    emit::stablehlo::Module module = emit::stablehlo::print_module(made.program, made.heads.front(), sizes);
    const std::string file = routine.name + ".mlir";
    return {file, std::move(module.text),
            file + ", whose main takes (" + joined(module.arguments) + ") and gives (" +
                joined(module.results) + ")"};
}

} // namespace ebbtide::driver
