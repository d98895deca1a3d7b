#include "emit/fortran/attributes.h"

#include "emit/fortran/parts.h"
#include "emit/lower.h"
#include "ir/build.h"
#include "ir/members.h"
#include "ir/parallel.h"
#include "ir/runtime.h"
#include "ir/walk.h"

#include <algorithm>

namespace ebbtide::emit::fortran {
namespace {

using namespace ir;

/// The small part of a routine that bears on attributes.
struct Digest {
    const Routine* routine = nullptr;
    std::vector<Var> variables;
    std::vector<const Stmt*> statements;
    VarSet assigned_parameters;
};

Digest digest_of(const Routine& routine) {
    Digest digest{&routine};
    for (const Var& var : variables_of(routine))
        if (var->alias_class != 0 || var->storage == Storage::Pointer || !var->links.empty())
            digest.variables.push_back(var);
    const auto note = [&](const Var& var) {
        if (var && root_of(var)->scope == Scope::Parameter) digest.assigned_parameters.insert(root_of(var));
    };
    for_each_stmt(routine.body, [&](const Stmt& stmt) {
        if (stmt.target) note(stmt.target->var);
        note(stmt.index);
        note(stmt.tape);
        if (stmt.kind == Kind::Call || stmt.kind >= Kind::Bind) digest.statements.push_back(&stmt);
    });
    return digest;
}

class Finder {
public:
    Finder(const Program& program, Contiguity contiguity) : program_(program), contiguity_(contiguity) {}

    Attributes run(const std::vector<std::string>& keys) {
        const std::vector<Digest> digests = map_in_parallel(
            keys, [&](const std::string& key) { return digest_of(program_.routines.at(key)); });
        for (const Digest& digest : digests) add_declared(digest);
        do {
            grew_ = false;
            for (const Digest& digest : digests)
                for (const Stmt* stmt : digest.statements) add(*stmt);
        } while (grew_);
        return std::move(found_);
    }

private:
    void mark(VarSet& set, const Var& var) { grew_ |= set.insert(root_of(var)).second; }

    /// Tables of handles may be shared, so those of one type stand or fall together.
    void mark_strided(const Var& var) {
        if (var->owner || !found_.strided.insert(var).second) return;
        grew_ = true;
        if (!var->links.empty()) found_.strided.insert(tables_[var->type].begin(), tables_[var->type].end());
    }

    void mark_pointed_at(const Expr& address) {
        mark(found_.targets, address->var);
        if (const Var root = lacks_target(address)) mark(found_.pointed_at, root);
        // Its actual argument must be a target too.
        if (root_of(address->var)->scope == Scope::Parameter && !is_handle(root_of(address->var)))
            mark(found_.pointed_at, address->var);
    }

    void add_declared(const Digest& digest) {
        const Routine& routine = *digest.routine;
        found_.changed.insert(digest.assigned_parameters.begin(), digest.assigned_parameters.end());
        const bool knows_callers = contiguity_ == Contiguity::Actual && routine.is_private;
        for (const Var& var : digest.variables) {
            if (var->alias_class != 0 && var->storage == Storage::Reference) mark(found_.targets, var);
            // Otherwise the optimiser may assume that a call which is not given it leaves it alone.
            if (var->is_asynchronous && var->scope != Scope::Global) mark(found_.targets, var);
            if (var->owner) continue;
            const bool is_outer = var->scope == Scope::Global || var == routine.result ||
                                  (var->scope == Scope::Parameter && !knows_callers);
            if (var->links.empty()) {
                if (var->storage == Storage::Pointer && is_outer) mark_strided(var);
                continue;
            }
            VarSet& tables = tables_[var->type];
            const bool others_are = !tables.empty() && found_.strided.contains(*tables.begin());
            tables.insert(var);
            if (others_are || is_outer || contiguity_ == Contiguity::Declared) mark_strided(var);
        }
    }

    static std::pair<Type, std::size_t> kind_of(const Expr& handle) {
        return {handle->type, rank_of(parts_of(handle->var).back())};
    }

    void add(const Stmt& stmt) {
        for (const Var& var : stmt.written) {
            mark(found_.changed, var);
            if (var->storage == Storage::Pointer && !var->generated) mark_strided(var);
        }
        if (stmt.kind == Kind::Bind && stmt.value && stmt.value->var) add_bind(stmt.target, stmt.value);
        // A handle may be popped in another routine than the one that pushed it.
        if (stmt.kind == Kind::Push && stmt.value->op == Op::Address &&
            !found_.is_contiguous(stmt.value->var))
            grew_ |= pushed_strided_.insert(kind_of(stmt.value)).second;
        if (stmt.kind == Kind::Pop && stmt.target->op == Op::Address &&
            pushed_strided_.contains(kind_of(stmt.target)))
            mark_strided(stmt.target->var);
        if (stmt.runtime == Runtime::KernelWrites) mark(found_.changed, stmt.arguments[0]->var);
        if (stmt.runtime == Runtime::Touch) mark(found_.targets, stmt.arguments[1]->var);
        if (serves_device(stmt.runtime) && !stmt.arguments.empty() && stmt.arguments[0]->var)
            mark(found_.targets, stmt.arguments[0]->var);
        if (stmt.runtime != Runtime::None)
            for (const Var& var : written_by_service(stmt)) mark(found_.changed, var);
        if (stmt.kind == Kind::Call && stmt.runtime == Runtime::None) add_call(stmt);
    }

    void add_bind(const Expr& handle, const Expr& storage) {
        if (part_with(handle->var, handle->operands.size()).storage == Storage::Allocatable)
            return mark(found_.changed, storage->var);
        mark_pointed_at(storage);
        // A section of a table leaves the rows as they are.
        const bool is_table = part_with(handle->var, handle->operands.size()).end < handle->var->shape.size();
        if ((is_section(storage) && !is_table) || !found_.is_contiguous(storage->var))
            mark_strided(handle->var);
    }

    void add_call(const Stmt& call) {
        const Routine& callee = program_.routines.at(call.callee);
        const bool is_known = callee.origin == Origin::Generated;
        if (call.target && call.target->op == Op::Address) mark_strided(call.target->var);
        for (std::size_t k = 0; k < call.arguments.size() && k < callee.parameters.size(); ++k) {
            const Expr& given = call.arguments[k];
            const Var& parameter = callee.parameters[k];
            if (!given || given->op != Op::Address) continue;
            const bool is_output = parameter->intent == Intent::Out || parameter->intent == Intent::InOut;
            if (is_output || (is_known && found_.changed.contains(parameter)))
                mark(found_.changed, given->var);
            // The printer takes the address of such an element.
            if (is_array(parameter) && given->var->assumed_shape && is_element_address(given))
                mark(found_.targets, given->var);
            if (found_.targets.contains(parameter)) mark(found_.targets, given->var);
            if (parameter->storage == Storage::Pointer || found_.pointed_at.contains(parameter))
                mark_pointed_at(given);
            if (parameter->storage != Storage::Pointer) continue;
            if (is_section(given) || !found_.is_contiguous(given->var)) mark_strided(parameter);
            if (parameter->rebinds_argument && (!is_known || found_.strided.contains(parameter)))
                mark_strided(given->var);
        }
    }

    const Program& program_;
    Contiguity contiguity_;
    Attributes found_;
    std::map<Type, VarSet> tables_;
    std::set<std::pair<Type, std::size_t>> pushed_strided_;
    bool grew_ = false;
};

} // namespace

bool Attributes::is_contiguous(const Var& var) const {
    if (!var->owner) return (!var->assumed_shape || !var->links.empty()) && !strided.contains(var);
    return is_array(var->field) && (var->field->storage != Storage::Pointer || var->field->is_contiguous);
}

Attributes find_attributes(const Program& program, const std::vector<std::string>& keys,
                           Contiguity contiguity) {
    return Finder(program, contiguity).run(keys);
}

Var lacks_target(const Expr& address) {
    const bool is_behind_pointer = std::ranges::any_of(parts_of(address->var), [&](const Part& part) {
        return part.storage == Storage::Pointer && (!part.is_slot || part.first < address->operands.size());
    });
    return is_behind_pointer || root_of(address->var)->is_target ? nullptr : root_of(address->var);
}

} // namespace ebbtide::emit::fortran
