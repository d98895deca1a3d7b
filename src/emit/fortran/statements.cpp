// The executable statements of a Fortran procedure.
#include "emit/fortran/handles.h"
#include "emit/fortran/kernels.h"
#include "emit/lower.h"
#include "emit/origins.h"
#include "emit/scopes.h"
#include "ir/build.h"
#include "ir/members.h"
#include "ir/runtime.h"
#include "ir/walk.h"

#include <algorithm>
#include <utility>

namespace ebbtide::emit::fortran {
namespace {

using namespace ir;

/// The renewals that Fortran makes unasked, or that the next statement repeats.
std::set<const Stmt*> needless_renewals(const Routine& routine) {
    std::set<const Stmt*> found;
    const auto scan = [&](const auto& first, const auto& last, Kind kind) {
        VarSet seen;
        for (auto stmt = first; stmt != last; ++stmt) {
            const bool renews = stmt->kind == kind && is_renewal(*stmt) && !stmt->zeroed;
            const Var root = renews ? root_of(stmt->target->var) : nullptr;
            if (root && root->scope == Scope::Local && root != routine.result && !seen.contains(root))
                found.insert(&*stmt);
            else
                collect_variables(*stmt, seen);
        }
    };
    scan(routine.body.begin(), routine.body.end(), Kind::Allocate);
    scan(routine.body.rbegin(), routine.body.rend(), Kind::Free);
    const auto pair_up = [&](const Block& block) {
        for (std::size_t k = 0; k + 1 < block.size(); ++k)
            if (block[k].kind == Kind::Free && block[k + 1].kind == Kind::Allocate && is_renewal(block[k]) &&
                same(block[k].target, block[k + 1].target))
                found.insert(&block[k]);
    };
    pair_up(routine.body);
    for_each_stmt(routine.body, [&](const Stmt& stmt) {
        pair_up(stmt.body);
        pair_up(stmt.otherwise);
    });
    return found;
}

class StatementPrinter {
public:
    StatementPrinter(Procedure& procedure, Writer& out)
        : procedure_(procedure), names_(procedure.names), text_(procedure.text), scopes_(procedure.routine),
          jumps_(distant_jumps(procedure.routine.body)), out_(out),
          handles_(procedure, out, [this](const Var& var) { return declare(var); }),
          needless_(needless_renewals(procedure.routine)) {}

    void print() {
        const Var& result = procedure_.routine.result;
        if (result && (!scopes_.overall(result).defined || scopes_.overall(result).exposed))
            initialise(result);
        statements(procedure_.routine.body, nullptr);
    }

private:
    std::string declare(const Var& var) { return declared_.emplace_back(procedure_.declare(var)); }

    void initialise(const Var& var) {
        const std::string& name = names_.of(var);
        if (var->storage == Storage::Pointer)
            out_.line("nullify (" + name + ")");
        else if (var->type == Type::Tape)
            out_.line(name + " = ebbtide_tape()");
        else if (!is_array(var) && !is_handle(var) && !var->object)
            out_.line(name + " = " + text_.converted(number(0, var->type)));
    }

    void statements(const Block& block, const Stmt* parent) {
        const std::size_t scope = names_.open_scope();
        for (std::size_t at = 0; at < block.size(); ++at) {
            const Stmt& stmt = block[at];
            if (stmt.position.file) text_.position = stmt.position;
            const std::string caption = open_paragraph(out_, block, at, parent);
            const OriginMark origin(out_, stmt);
            for (const auto& [var, use] : scopes_.before(stmt)) {
                declare(var);
                if (use.exposed) initialise(var);
            }
            if (needless_.contains(&stmt)) continue;
            out_.comment(caption);
            statement(stmt);
        }
        names_.close_scope(scope);
    }

    void inside(const Block& block, const Stmt& parent) {
        out_.indent();
        statements(block, &parent);
        out_.outdent();
    }

    /// gfortran 12 assigns a polymorphic component without copying the allocatables of its extension.
    static bool copies_polymorphic(const Stmt& stmt) {
        if (stmt.kind != Kind::Assign) return false;
        const Var& var = stmt.target->var;
        return var->object && var->object->is_polymorphic && var->field &&
               var->field->storage == Storage::Allocatable && var->field->unit_dimensions.contains(0);
    }

    void statement(const Stmt& stmt) {
        if (copies_polymorphic(stmt)) {
            const std::string target = text_.exact(stmt.target);
            out_.line("if (allocated(" + target + ")) deallocate (" + target + ")");
            return out_.line("allocate (" + target + ", source=" + text_.exact(stmt.value) + ")");
        }
        switch (stmt.kind) {
        case Kind::Assign:
        case Kind::Exit:
        case Kind::Cycle:
        case Kind::Return: return out_.line(action(stmt));
        case Kind::If: return branch(stmt);
        case Kind::For:
        case Kind::While:
        case Kind::Labelled: return construct(stmt);
        case Kind::Call: return stmt.runtime == Runtime::None ? call(stmt) : service(stmt);
        case Kind::Allocate: return handles_.allocate(stmt);
        case Kind::Free: return handles_.release(stmt);
        case Kind::Bind: return handles_.bind(stmt);
        case Kind::Push:
        case Kind::Pop: return handles_.transfer(stmt);
        case Kind::Opaque:
            return out_.source(text_.snippet(*stmt.snippet, stmt.snippet->text, stmt.arguments));
        }
    }

    std::string action(const Stmt& stmt) {
        if (stmt.kind == Kind::Return) return "return";
        if (stmt.kind == Kind::Assign)
            return text_.exact(stmt.target) + (is_procedure(stmt.target->var) ? " => " : " = ") +
                   (stmt.accumulate ? text_.sum(stmt.target, stmt.value) : text_.converted(stmt.value));
        const auto name = labels_.find(stmt.label);
        return (stmt.kind == Kind::Exit ? "exit" : "cycle") +
               (name == labels_.end() ? "" : " " + name->second);
    }

    bool is_bare(const Block& block) const {
        return block.size() == 1 && block[0].remark.empty() && scopes_.before(block[0]).empty();
    }

    void branch(const Stmt& stmt) {
        const std::string opening = "if (" + text_.exact(stmt.value) + ") ";
        if (stmt.otherwise.empty() && is_bare(stmt.body) && !copies_polymorphic(stmt.body[0])) {
            const Kind kind = stmt.body[0].kind;
            if (kind == Kind::Assign || (kind >= Kind::Exit && kind <= Kind::Return))
                if (const std::string line = opening + action(stmt.body[0]); out_.fits(line)) {
                    const OriginMark origin(out_, stmt.body[0]);
                    return out_.line(line);
                }
        }
        out_.line(opening + "then");
        const Stmt* link = &stmt;
        inside(link->body, *link);
        while (is_bare(link->otherwise) && link->otherwise[0].kind == Kind::If) {
            link = &link->otherwise[0];
            out_.line("else if (" + text_.exact(link->value) + ") then");
            inside(link->body, *link);
        }
        if (!link->otherwise.empty()) {
            out_.line("else");
            inside(link->otherwise, *link);
        }
        out_.line("end if");
    }

    /// A directive lists the variables inside its loop, so the loop is written first.
    void construct(const Stmt& stmt) {
        if (!runs_in_parallel(stmt)) return plain_construct(stmt);
        Writer outer = std::exchange(out_, out_.aside());
        const std::size_t first_inside = declared_.size() + (scopes_.owns_index(stmt) ? 1 : 0);
        const bool apart = stmt.parallel.simd && takes_sine(stmt.body);
        const bool were_apart = std::exchange(text_.keeps_cosines_apart, text_.keeps_cosines_apart || apart);
        plain_construct(stmt);
        text_.keeps_cosines_apart = were_apart;
        const std::string loop = out_.text();
        out_ = std::move(outer);
        out_.directive(directive(stmt, first_inside), stmt.snippet ? "acc" : "omp");
        out_.verbatim(loop);
    }

    std::string directive(const Stmt& loop, std::size_t first_inside) {
        const Parallelism& parallel = loop.parallel;
        std::vector<std::string> privates, copies, sums;
        std::set<std::string> seen;
        for (std::size_t k = first_inside; k < declared_.size(); ++k)
            if (seen.insert(declared_[k]).second) privates.push_back(declared_[k]);
        for (const Var& sum : parallel.simd_sums) sums.push_back(names_.of(sum));
        // gfortran cannot vectorise a conditional load through a dummy argument's address.
        if (parallel.threads)
            for (const Var& var : read_conditionally(loop))
                if (const auto use = scopes_.shared(loop).find(var);
                    use != scopes_.shared(loop).end() && use->second.writes == 0 && !is_array(var) &&
                    var->storage == Storage::Reference && var->alias_class == 0 && !var->object &&
                    !var->is_optional && !passes_address(loop, var))
                    copies.push_back(names_.of(var));
        const auto clause = [](const std::string& opening, const std::vector<std::string>& list) {
            return list.empty() ? "" : " " + opening + join(list) + ")";
        };
        if (loop.snippet)
            return text_.snippet(*loop.snippet, loop.snippet->text, loop.arguments) +
                   clause("private(", privates);
        const std::string test =
            parallel.threads && parallel.threads_if ? text_.exact(parallel.threads_if) : "";
        return (parallel.threads ? "parallel do schedule(static)" : "simd") +
               (test.empty() ? "" : " if (" + test + ")") + clause("private(", privates) +
               clause("firstprivate(", copies) + clause("reduction(+: ", sums);
    }

    static bool passes_address(const Stmt& loop, const Var& var) {
        return any_stmt(loop.body, [&](const Stmt& stmt) {
            return std::ranges::any_of(stmt.arguments, [&](const Expr& given) {
                return given && given->op == Op::Address && given->var == var;
            });
        });
    }

    void plain_construct(const Stmt& stmt) {
        const std::size_t scope = names_.open_scope();
        std::string opening = "block";
        if (stmt.kind == Kind::While)
            opening = is_constant(stmt.value, 1) ? "do" : "do while (" + text_.exact(stmt.value) + ")";
        if (stmt.kind == Kind::For) {
            const std::string range = text_.compact(stmt.first) + ", " + text_.compact(stmt.last) +
                                      (is_constant(stmt.step, 1) ? "" : ", " + text_.compact(stmt.step));
            opening = "do " + (scopes_.owns_index(stmt) ? declare(stmt.index) : names_.of(stmt.index)) +
                      " = " + range;
        }
        std::string name;
        if (jumps_.exits.contains(stmt.label) || jumps_.cycles.contains(stmt.label))
            name = labels_[stmt.label] = names_.unique(is_loop(stmt) ? "outer" : "part");
        out_.line((name.empty() ? "" : name + ": ") + opening);
        inside(stmt.body, stmt);
        out_.line((is_loop(stmt) ? "end do" : "end block") + (name.empty() ? "" : " " + name));
        labels_.erase(stmt.label);
        names_.close_scope(scope);
    }

    void call(const Stmt& stmt) {
        const Routine& callee = procedure_.context.job.program.routines.at(stmt.callee);
        if (callee.container == "ebbtide_mpi") {
            procedure_.needs.runtime.fortran_module = true;
            procedure_.needs.runtime.parts.emplace("mpi");
        }
        std::vector<std::string> arguments, keywords;
        for (std::size_t k = 0; k < stmt.arguments.size(); ++k) {
            const Var parameter = k < callee.parameters.size() ? callee.parameters[k] : nullptr;
            if (stmt.arguments[k]->op == Op::Absent && parameter && parameter->is_optional) {
                if (keywords.empty()) keywords = keywords_of(stmt.callee);
                continue;
            }
            arguments.push_back((keywords.empty() ? "" : keywords.at(k) + "=") +
                                handles_.argument(stmt.arguments[k], parameter));
        }
        const std::string invocation = procedure_.name_of_callee(stmt.callee) + "(" + join(arguments) + ")";
        if (!callee.result) return out_.line("call " + invocation);
        if (!stmt.target) {
            const Var ignored = temporary("ignored", callee.result->type);
            ignored->object = callee.result->object;
            return out_.line(declare(ignored) + " = " + invocation);
        }
        const bool points =
            stmt.target->op == Op::Address &&
            part_with(stmt.target->var, stmt.target->operands.size()).storage == Storage::Pointer;
        out_.line(text_.exact(stmt.target) + (points ? " => " : " = ") + invocation);
    }

    /// The names of a callee's dummy arguments, as its interface has them.
    std::vector<std::string> keywords_of(const std::string& key) {
        Procedure callee(key, procedure_.context, procedure_.needs);
        const Routine& routine = callee.routine;
        const bool is_printed = routine.origin == Origin::Generated || callee.module.empty();
        if (is_printed) callee.name_outer_variables(variables_of(routine));
        std::vector<std::string> keywords;
        keywords.reserve(routine.parameters.size());
        for (const Var& parameter : routine.parameters)
            keywords.push_back(is_printed ? callee.names.of(parameter) : parameter->name);
        return keywords;
    }

    void service(const Stmt& stmt) {
        static const char* const modes[] = {"ebbtide_restore", "ebbtide_clear", "ebbtide_set_aside"};
        procedure_.use_runtime();
        const Service& called = info(stmt.runtime);
        procedure_.needs.runtime.parts.emplace(called.part);
        if (serves_device(stmt.runtime)) procedure_.runtime_modules.insert("ebbtide_devices");
        std::vector<std::string> arguments;
        arguments.reserve(stmt.arguments.size());
        for (const Expr& given : stmt.arguments) arguments.push_back(text_.exact(given));
        if (stmt.runtime == Runtime::OpenJournal && integer_value(stmt.arguments[0]))
            arguments[0] = modes[stmt.arguments[0]->integer];
        const std::string opening = stmt.target ? text_.exact(stmt.target) + " = " : "call ";
        out_.line(opening + "ebbtide_" + std::string(called.name) + "(" + join(arguments) + ")");
    }

    Procedure& procedure_;
    Names& names_;
    Expressions& text_;
    Scopes scopes_;
    DistantJumps jumps_;
    Writer& out_;
    HandlePrinter handles_;
    std::set<const Stmt*> needless_;
    std::map<int, std::string> labels_;
    std::vector<std::string> declared_; ///< Each time that a local has been given a name.
};

} // namespace

void write_statements(Procedure& procedure, Writer& out) { StatementPrinter(procedure, out).print(); }

} // namespace ebbtide::emit::fortran
