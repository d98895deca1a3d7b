#include "driver/targets/emulation.h"

#include "emit/runtime_files.h"
#include "ir/cuda.h"

#include <algorithm>

namespace ebbtide::driver {
namespace {

void put(Bundle& bundle, const std::string& name, std::string text) {
    bundle.manifest.hashes[name] = content_hash(text);
    bundle.texts[name] = std::move(text);
}

std::string take(Bundle& bundle, const std::string& name) {
    bundle.manifest.hashes.erase(name);
    return bundle.texts.extract(name).mapped();
}

std::string free_name(const Bundle& bundle, const std::string& stem) {
    std::string name = stem + ".cpp";
    for (int number = 2; bundle.texts.contains(name); ++number) name = stem + std::to_string(number) + ".cpp";
    return name;
}

/// A copy in DIR is found before the original, if it is included by the same name.
void copy_headers(const Unit& unit, Bundle& bundle) {
    std::vector<std::string> flags = unit.flags;
    flags.insert(flags.end(), bundle.manifest.compile_flags.begin(), bundle.manifest.compile_flags.end());
    for (const ir::CudaHeader& header : ir::headers_in_cuda(unit.replaces, flags)) {
        std::string text = ir::as_plain_cxx(header.text, ir::CudaUse::Run);
        // Those that it includes from its own folder must be copies too.
        for (const ir::CudaHeader& other : ir::headers_in_cuda(unit.replaces, flags))
            text = ir::with_include_renamed(text, other.included_as, Path(other.path).filename());
        put(bundle, Path(header.path).filename(), std::move(text));
        std::string& own = bundle.texts.at(unit.file);
        put(bundle, unit.file,
            ir::with_include_renamed(own, header.included_as, Path(header.path).filename()));
    }
}

} // namespace

void emulate_cuda(Bundle& bundle) {
    bool has_cuda = false;
    for (Unit& unit : bundle.manifest.units) {
        if (!ir::is_cuda_file(unit.file)) continue;
        has_cuda = true;
        std::string stem = Path(unit.file).stem();
        const std::string text =
            unit.role == Unit::Role::Original ? read_file(unit.file) : take(bundle, unit.file);
        if (unit.role == Unit::Role::Original) {
            unit.role = Unit::Role::Replacement;
            unit.replaces = unit.file;
            stem += "_host";
        }
        unit.file = free_name(bundle, stem);
        put(bundle, unit.file, "#include \"ebbtide_cuda.h\"\n" + ir::as_plain_cxx(text, ir::CudaUse::Run));
        if (unit.role == Unit::Role::Replacement) copy_headers(unit, bundle);
    }
    if (!has_cuda) return;
    for (const emit::OutputFile& header : emit::runtime_files({.parts = {"emulator"}}))
        put(bundle, header.name, header.text);
}

} // namespace ebbtide::driver
