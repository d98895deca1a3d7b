#include "emit/fortran/attributes.h"

#include "emit/lower.h"
#include "ir/build.h"
#include "ir/walk.h"

namespace ebbtide::emit::fortran {
namespace {

using namespace ir;

class Finder {
public:
    explicit Finder(const Program& program) : program_(program) {}

    Attributes run(const std::vector<std::string>& keys) {
        for (const std::string& key : keys) add_declared(program_.routines.at(key));
        do {
            grew_ = false;
            for (const std::string& key : keys)
                for_each_stmt(program_.routines.at(key).body, [&](const Stmt& stmt) { add(stmt); });
        } while (grew_);
        return found_;
    }

private:
    void mark(VarSet& set, const Var& var) { grew_ |= set.insert(var).second; }

    void add_declared(const Routine& routine) {
        for (const Var& var : variables_of(routine)) {
            if (var->storage == Storage::Pointer && (var->scope != Scope::Local || var == routine.result))
                found_.strided.insert(var);
            if (var->alias_class != 0 && var->storage == Storage::Reference) found_.targets.insert(var);
        }
    }

    void add(const Stmt& stmt) {
        if (stmt.target) mark(found_.changed, stmt.target->var);
        if (stmt.index) mark(found_.changed, stmt.index);
        if (stmt.tape) mark(found_.changed, stmt.tape);
        for (const Var& var : stmt.written) mark(found_.changed, var);
        if (stmt.kind == Kind::Bind && stmt.value) add_bind(stmt.target->var, stmt.value);
        // A handle may be popped in another routine than the one that pushed it.
        if (stmt.kind == Kind::Push && stmt.value->op == Op::Address &&
            found_.strided.contains(stmt.value->var))
            grew_ |= pushed_strided_.insert({stmt.value->type, stmt.value->var->shape.size()}).second;
        if (stmt.kind == Kind::Pop && stmt.target->op == Op::Address &&
            pushed_strided_.contains({stmt.target->type, stmt.target->var->shape.size()}))
            mark(found_.strided, stmt.target->var);
        if (stmt.runtime == Runtime::Touch) mark(found_.targets, stmt.arguments[1]->var);
        if (stmt.runtime == Runtime::CloseTape) mark(found_.changed, stmt.arguments[0]->var);
        if (stmt.kind == Kind::Call && stmt.runtime == Runtime::None) add_call(stmt);
    }

    void add_bind(const Var& handle, const Expr& storage) {
        if (handle->storage == Storage::Allocatable) return mark(found_.changed, storage->var);
        mark(found_.targets, storage->var);
        if (is_section(storage) || !found_.is_contiguous(storage->var)) mark(found_.strided, handle);
    }

    void add_call(const Stmt& call) {
        const Routine& callee = program_.routines.at(call.callee);
        if (call.target && call.target->op == Op::Address) mark(found_.strided, call.target->var);
        for (std::size_t k = 0; k < call.arguments.size() && k < callee.parameters.size(); ++k) {
            const Expr& given = call.arguments[k];
            const Var& parameter = callee.parameters[k];
            if (!given || given->op != Op::Address) continue;
            const bool may_change =
                callee.origin == Origin::Generated
                    ? found_.changed.contains(parameter)
                    : parameter->intent == Intent::Out || parameter->intent == Intent::InOut;
            if (may_change) mark(found_.changed, given->var);
            // The printer takes the address of such an element.
            if (is_array(parameter) && given->var->assumed_shape && is_element_address(given))
                mark(found_.targets, given->var);
            if (parameter->storage == Storage::Pointer || found_.targets.contains(parameter))
                mark(found_.targets, given->var);
            if (parameter->storage == Storage::Pointer && parameter->rebinds_argument)
                mark(found_.strided, given->var);
        }
    }

    const Program& program_;
    Attributes found_;
    std::set<std::pair<Type, std::size_t>> pushed_strided_;
    bool grew_ = false;
};

} // namespace

Attributes find_attributes(const Program& program, const std::vector<std::string>& keys) {
    return Finder(program).run(keys);
}

} // namespace ebbtide::emit::fortran
