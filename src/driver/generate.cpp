#include "driver/generate.h"

#include "driver/project/generated_sources.h"
#include "driver/report.h"
#include "driver/sources.h"
#include "driver/support/caller.h"
#include "driver/words.h"
#include "emit/emit.h"
#include "transform/prepare/copy_program.h"

#include <algorithm>

namespace ebbtide::driver {
using Role = Unit::Role;
namespace {

void add_original(ir::Program& printed, const ir::Program& source, const std::string& head) {
    if (source.routines.at(head).origin != ir::Origin::Generated) return;
    if (const auto known = printed.routines.find(head);
        known != printed.routines.end() && !known->second.is_private)
        return;
    ir::VarMap<ir::Var> copies = printed_globals(printed, interface_of(source, head));
    const std::string key =
        transform::merge_program(printed, transform::copy_reached(source, head, copies), head);
    printed.routines.at(key).is_private = false;
}

} // namespace

std::vector<Derivatives> derive_all(const std::vector<ir::Program>& programs,
                                    const std::vector<Resolved>& wishes,
                                    const transform::ScheduleOptions& schedule, Originals originals) {
    std::vector<Derivatives> all;
    for (const ir::Program& program : programs) {
        std::vector<transform::Request> requests;
        for (const Resolved& wish : wishes)
            if (wish.program == &program) requests.push_back(wish.request);
        if (requests.empty()) continue;
        all.push_back(differentiate(program, requests, schedule));
        for (std::size_t k = 0; k < requests.size(); ++k) {
            const ir::Routine& head = program.routines.at(requests[k].head);
            std::string& name = all.back().program.routines.at(all.back().heads[k]).name;
            if (returns_through_argument(head)) name.replace(0, head.name.size(), users_name(head));
        }
        if (originals == Originals::Printed)
            for (const transform::Request& request : requests)
                add_original(all.back().program, program, request.head);
        report(all.back().warnings, "warning");
    }
    return all;
}

Bundle make_bundle(const std::vector<ir::Program>& programs, std::vector<Derivatives> derivatives,
                   const Input& input) {
    Bundle bundle{.manifest = {.compile_flags = input.compile_flags, .annotations = input.annotations}};
    Manifest& manifest = bundle.manifest;
    std::map<std::string, Unit> replacements;
    std::vector<Unit> new_files;
    const emit::Options options{.changed_default_kinds = changes_default_kinds(input)};
    for (Derivatives& derived : derivatives)
        for (const emit::OutputFile& file : emit::emit(std::move(derived.program), options)) {
            // Both languages may bring the same part of the runtime.
            const auto [known, is_new] = bundle.texts.emplace(file.name, file.text);
            if (known->second != file.text)
                throw ir::Refusal({}, "two generated files would be named " + in_quotes(file.name),
                                  "generate the C and the Fortran derivatives into different folders");
            manifest.hashes[file.name] = content_hash(file.text);
            if (!is_new || file.is_header) continue;
            if (file.is_runtime)
                manifest.units.push_back({Role::Runtime, file.language, file.name});
            else if (file.replaces.empty())
                new_files.push_back(
                    {Role::Derivative, file.language, file.name, "", own_flags_of(input, file.beside)});
            else
                replacements[file.replaces] = {Role::Replacement, file.language, file.name, file.replaces};
        }

    for (const ir::Program& program : programs)
        for (const ir::SourceFile& file : program.files) {
            manifest.sources.push_back(file.path);
            const auto replacement = replacements.find(file.path);
            manifest.units.push_back(replacement == replacements.end()
                                         ? Unit{Role::Original, file.language, file.path}
                                         : replacement->second);
            manifest.units.back().flags = own_flags_of(input, file.path);
        }
    manifest.units.insert(manifest.units.end(), new_files.begin(), new_files.end());
    std::sort(manifest.sources.begin(), manifest.sources.end());
    adopt_runtime_files(bundle, input);
    return bundle;
}

} // namespace ebbtide::driver
