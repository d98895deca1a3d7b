#include "transform/blas/attach_rules.h"

#include "analysis/calls.h"
#include "ir/build.h"
#include "ir/walk.h"
#include "transform/blas/conventions.h"

#include <algorithm>

namespace ebbtide::transform {
using namespace ir;
using namespace blas;
namespace {

/// They read numbers, and return an index or a constant of the machine.
bool only_inspects(std::string name) {
    if (name.starts_with("cblas_")) name.erase(0, name.find('_') + 1);
    if (name.ends_with('_')) name.pop_back();
    return name == "idamax" || name == "isamax" || name == "dlamch" || name == "slamch" || name == "ilaenv" ||
           name == "lsame";
}

/// Adds `with_ROW` and all that it needs beside `caller`, where generated code can call it. Returns its key.
std::string install(Program& program, const Recognised& found, const Routine& caller) {
    const Variant& variant = found.variant;
    const std::string precision = variant.real == Type::F32 ? "s" : "d";
    const std::string prefix =
        "blas/" + (caller.position.file ? *caller.position.file : "") + "/" + caller.container + "/" +
        caller.submodule + "/" + std::to_string(static_cast<int>(found.convention)) +
        std::to_string(bytes_of(variant.integer)) + (variant.row_major ? "r" : "c") + precision + ":";
    const std::string root = std::string("with_") + found.row->name;
    if (program.routines.contains(prefix + root)) return prefix + root;

    const auto row_named = [](const std::string& name) {
        const auto row = std::ranges::find_if(rows(), [&](const Row& r) { return r.name == name; });
        return row == rows().end() ? nullptr : &*row;
    };
    Program library = library_for(variant);
    for (const std::string& key : analysis::callees_first(library, root)) {
        Routine& routine = library.routines.at(key);
        routine.position = caller.position;
        for (const Var& var : variables_of(routine)) var->position = {};
        for_each_stmt(routine.body, [&](Stmt& stmt) {
            stmt.position = {};
            if (!analysis::calls_routine(stmt)) return;
            if (const Row* row = row_named(stmt.callee)) call_in(found.convention, variant, *row, stmt);
            stmt.callee = prefix + stmt.callee;
        });
        if (const Row* row = row_named(key)) {
            declare_in(found.convention, variant, *row, routine);
            routine.rule = Rule{}; // So it is known to leave the program's globals alone.
        } else {
            routine.name = key.starts_with("with_") ? "call_" + precision + key.substr(key.find('_') + 1)
                                                    : precision + key;
            routine.container = caller.container;
            routine.submodule = caller.submodule;
        }
        if (routine.rule && routine.origin == Origin::Generated) {
            routine.rule->tangent.insert(0, prefix);
            routine.rule->adjoint.insert(0, prefix);
        }
        program.routines.emplace(prefix + key, std::move(routine));
    }
    return prefix + root;
}

void redirect(Program& program, const Routine& caller, Stmt& call) {
    Routine& callee = program.routines.at(call.callee);
    if (callee.origin != Origin::External || callee.rule || callee.is_passive) return;
    if (only_inspects(callee.name)) {
        callee.is_passive = true;
        for (const Var& parameter : callee.parameters) parameter->intent = Intent::In;
    }
    std::optional<Recognised> found = recognise(call, callee);
    if (!found) return;
    call.callee = install(program, *found, caller);
    call.arguments = std::move(found->arguments);
    const Routine& wrapper = program.routines.at(call.callee);
    if (call.arguments.size() < wrapper.parameters.size()) {
        const Expr info = call.target ? call.target : load(temporary("info", found->variant.integer));
        call.arguments.push_back(address(info->var, info->operands));
    }
    if (!wrapper.result) call.target = nullptr;
}

} // namespace

void attach_blas_rules(Program& program, const std::vector<std::string>& heads) {
    for (const std::string& head : heads)
        for (const std::string& key : analysis::callees_first(program, head)) {
            Routine& caller = program.routines.at(key);
            for_each_stmt(caller.body, [&](Stmt& stmt) {
                if (analysis::calls_routine(stmt)) redirect(program, caller, stmt);
            });
        }
}

} // namespace ebbtide::transform
