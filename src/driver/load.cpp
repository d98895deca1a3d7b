#include "driver/load.h"

#include "driver/heads/excerpt.h"
#include "driver/heads/find_routine.h"
#include "driver/heads/paths.h"
#include "driver/report.h"
#include "driver/sources.h"
#include "driver/words.h"
#include "transform/blas/attach_rules.h"
#include "transform/mpi/record_buffers.h"
#include "transform/raise/raise.h"
#include "transform/records/back_pointers.h"
#include "transform/records/spread_members.h"
#include "transform/rules/fixed_points.h"
#include "transform/rules/reversals.h"
#include "transform/rules/user_rules.h"

#include <algorithm>

namespace ebbtide::driver {
using Words = std::vector<std::string>;
namespace {

ir::Program& program_of(std::vector<ir::Program>& programs, const Resolved& found) {
    return programs[found.program - programs.data()];
}

/// What the inputs and outputs of any of `wishes` begin with, as either language may spell it.
std::set<std::string> named_roots(const std::vector<Wish>& wishes) {
    std::set<std::string> names;
    for (const Wish& wish : wishes)
        for (const Words* paths : {&wish.wrt, &wish.of})
            for (const std::string& path : *paths)
                names.insert({root_name(path), lower_case(root_name(path))});
    return names;
}

/// Every name along the paths of their inputs and outputs.
std::set<std::string> named_parts(const std::vector<Wish>& wishes) {
    std::set<std::string> names;
    for (const Wish& wish : wishes)
        for (const Words* paths : {&wish.wrt, &wish.of})
            for (const std::string& path : *paths)
                for (const std::string& part : split(path, "%.->")) names.insert({part, lower_case(part)});
    return names;
}

/// Gives a region or an internal procedure a routine that can be called.
Resolved find_and_lift(std::vector<ir::Program>& programs, const std::string& text,
                       const std::set<std::string>& wanted) {
    if (const std::optional<Region> region = parse_region(text)) lift_region(programs, *region, wanted);
    Resolved found = find_head(programs, text);
    if (found.head().host.empty()) return found;
    lift_internal(program_of(programs, found), found.request.head);
    return find_head(programs, text);
}

/// Front ends keep what they could lower of such a routine, in case a region lies in that part.
void drop_partial_bodies(ir::Program& program) {
    for (auto& [key, routine] : program.routines)
        if (!routine.unsupported.empty()) routine.body.clear();
}

/// Those of --fixed-point, and of --directive in the same form.
Words fixed_points_in(const Annotations& annotations) {
    Words loops = annotations.fixed_points;
    for (const transform::Directive& flag : transform::parse_directive_flags(annotations.directives))
        if (flag.word == transform::Word::FixedPoint)
            loops.push_back(*flag.position.file + ":" + std::to_string(flag.position.line) + " " +
                            flag.arguments);
    return loops;
}

transform::Raising raising_for(const std::vector<Wish>& wishes) {
    return {.for_device = std::ranges::any_of(wishes, ir::has_device, &Wish::target),
            .keeps_cuda = std::ranges::count(wishes, ir::Target::Cuda, &Wish::target) > 0};
}

void annotate_and_spread(ir::Program& program, const Words& heads, const Annotations& annotations) {
    const std::vector<transform::Directive> flags = transform::parse_directive_flags(annotations.directives);
    std::vector<ir::Diagnostic> warnings;
    transform::apply_directives(program, flags, warnings);
    transform::mark_reversals(program, heads, flags, warnings);
    report(warnings, "warning");
    transform::add_rules(program, annotations.rules);
    transform::attach_blas_rules(program, heads);
    const ir::VarSet kept_alive = transform::name_buffer_fields(program);
    transform::spread_members(program, heads);
    std::vector<ir::Diagnostic> errors;
    collect_refusal(errors, [&] { transform::make_passive(program, heads, annotations.passive); });
    collect_refusal(errors, [&] { transform::assume(program, heads, annotations.assumptions); });
    refuse_if_any(errors);
}

} // namespace

std::vector<ir::Program> load_programs(const Input& input, const std::vector<Wish>& wishes,
                                       const std::vector<Wish>& earlier) {
    std::vector<Wish> all = wishes;
    all.insert(all.end(), earlier.begin(), earlier.end());
    Words texts;
    texts.reserve(all.size());
    for (const Wish& wish : all) texts.push_back(wish.head);
    std::vector<ir::Program> programs = read_sources(input, texts);

    std::map<const ir::Program*, Words> heads;
    std::vector<ir::Diagnostic> errors;
    std::vector<ir::Diagnostic> ignored;
    for (std::size_t k = 0; k < texts.size(); ++k)
        collect_refusal(k < wishes.size() ? errors : ignored, [&] {
            const Resolved found = find_and_lift(programs, texts[k], named_roots(all));
            Words& keys = heads[found.program];
            if (std::ranges::count(keys, found.request.head) == 0) keys.push_back(found.request.head);
        });
    refuse_if_any(errors);

    std::ranges::for_each(programs, drop_partial_bodies);
    transform::mark_fixed_points(programs, fixed_points_in(input.annotations));
    for (ir::Program& program : programs) {
        if (!heads.contains(&program)) continue;
        annotate_and_spread(program, heads.at(&program), input.annotations);
        for (const std::string& head : heads.at(&program))
            transform::follow_back_pointers(program, head, named_parts(all));
        transform::raise_kernels(program, heads.at(&program), raising_for(all));
    }
    return programs;
}

} // namespace ebbtide::driver
