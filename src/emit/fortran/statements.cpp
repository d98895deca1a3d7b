// The executable statements of a Fortran procedure.
#include "emit/fortran/kernels.h"
#include "emit/fortran/procedure.h"
#include "emit/lower.h"
#include "emit/scopes.h"
#include "ir/build.h"
#include "ir/walk.h"

#include <algorithm>
#include <limits>
#include <utility>

namespace ebbtide::emit::fortran {
namespace {

using namespace ir;

bool is_assumed_size(const Var& var) {
    return is_array(var) && !is_handle(var) && !var->assumed_shape && !var->shape[0].upper;
}

class StatementPrinter {
public:
    StatementPrinter(Procedure& procedure, Writer& out)
        : procedure_(procedure), names_(procedure.names), text_(procedure.text),
          attributes_(procedure.context.attributes), scopes_(procedure.routine),
          jumps_(distant_jumps(procedure.routine.body)), out_(out) {}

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
        else if (!is_array(var) && !is_handle(var))
            out_.line(name + " = " + text_.converted(number(0, var->type)));
    }

    void statements(const Block& block, const Stmt* parent) {
        const std::size_t scope = names_.open_scope();
        for (std::size_t at = 0; at < block.size(); ++at) {
            const Stmt& stmt = block[at];
            if (stmt.position.file) text_.position = stmt.position;
            const std::string caption = open_paragraph(out_, block, at, parent);
            for (const auto& [var, use] : scopes_.before(stmt)) {
                declare(var);
                if (use.exposed) initialise(var);
            }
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

    void statement(const Stmt& stmt) {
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
        case Kind::Allocate: return stmt.pooled ? allocate_pooled(stmt) : allocate(stmt);
        case Kind::Free: return release(stmt);
        case Kind::Bind: return bind(stmt.target->var, stmt.value, stmt.bounds);
        case Kind::Push: return transfer("push", stmt.tape, stmt.value);
        case Kind::Pop: return transfer("pop", stmt.tape, stmt.target);
        case Kind::Opaque: return out_.source(names_.translate(stmt));
        }
    }

    std::string action(const Stmt& stmt) {
        if (stmt.kind == Kind::Return) return "return";
        if (stmt.kind == Kind::Assign)
            return text_.exact(stmt.target) + " = " +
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
        if (stmt.otherwise.empty() && is_bare(stmt.body)) {
            const Kind kind = stmt.body[0].kind;
            if (kind == Kind::Assign || (kind >= Kind::Exit && kind <= Kind::Return))
                if (const std::string line = opening + action(stmt.body[0]); out_.fits(line))
                    return out_.line(line);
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
        out_.directive(directive(stmt, first_inside));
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
                    var->storage == Storage::Reference && var->alias_class == 0 && !passes_address(loop, var))
                    copies.push_back(names_.of(var));
        const auto clause = [](const std::string& opening, const std::vector<std::string>& list) {
            return list.empty() ? "" : " " + opening + join(list) + ")";
        };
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

    std::string argument(const Expr& given, const Var& parameter) {
        const bool is_array_from_element = parameter && is_array(parameter) && is_element_address(given);
        if (!is_array_from_element || (given->var->storage != Storage::Pointer && !given->var->assumed_shape))
            return text_.exact(given);
        // An element of a pointer or of an assumed-shape array cannot stand for those that follow it.
        if (given->operands.size() == 1)
            return names_.of(given->var) + "(" + text_.compact(given->operands[0]) + ":)";
        const std::vector<Dimension> whole = bounds_of(given->var);
        Expr offset = integer(0, Type::I64);
        for (std::size_t d = 0; d < whole.size(); ++d)
            offset = add(mul(offset, extent_of(whole[d])), difference(given->operands[d], whole[d].lower));
        const Var flat = temporary_array(given->var->name + "_flat", given->type, {{}});
        const std::string name = declare(flat);
        point_at_element(name, given, {{integer(1), sub(element_count(whole), offset)}});
        return name;
    }

    void call(const Stmt& stmt) {
        const Routine& callee = procedure_.context.job.program.routines.at(stmt.callee);
        std::vector<std::string> arguments;
        arguments.reserve(stmt.arguments.size());
        for (std::size_t k = 0; k < stmt.arguments.size(); ++k)
            arguments.push_back(
                argument(stmt.arguments[k], k < callee.parameters.size() ? callee.parameters[k] : nullptr));
        const std::string invocation = callee.name + "(" + join(arguments) + ")";
        if (!callee.result) return out_.line("call " + invocation);
        if (!stmt.target)
            return out_.line(declare(temporary("ignored", callee.result->type)) + " = " + invocation);
        const bool points = stmt.target->op == Op::Address && stmt.target->var->storage == Storage::Pointer;
        out_.line(text_.exact(stmt.target) + (points ? " => " : " = ") + invocation);
    }

    void service(const Stmt& stmt) {
        static const char* const modes[] = {"ebbtide_restore", "ebbtide_clear", "ebbtide_set_aside"};
        procedure_.use_runtime();
        procedure_.context.job.needs.journals |= stmt.runtime != Runtime::CloseTape;
        std::vector<std::string> arguments;
        arguments.reserve(stmt.arguments.size());
        for (const Expr& given : stmt.arguments) arguments.push_back(text_.exact(given));
        if (stmt.runtime == Runtime::OpenJournal && integer_value(stmt.arguments[0]))
            arguments[0] = modes[stmt.arguments[0]->integer];
        const std::string opening = stmt.runtime == Runtime::OpenJournal
                                        ? text_.exact(stmt.target) + " = ebbtide_open_journal"
                                    : stmt.runtime == Runtime::Touch     ? "call ebbtide_touch"
                                    : stmt.runtime == Runtime::CloseTape ? "call ebbtide_close_tape"
                                                                         : "call ebbtide_close_journal";
        out_.line(opening + "(" + join(arguments) + ")");
    }

    void transfer(const std::string& verb, const Var& tape, const Expr& saved) {
        const bool is_handle = saved->op == Op::Address;
        procedure_.use_runtime();
        if (is_handle) procedure_.use_runtime_for(saved->var);
        out_.line("call ebbtide_" + verb + (is_handle ? "_handle(" : "(") + names_.of(tape) + ", " +
                  text_.exact(saved) + ")");
    }

    /// `[n-1, m]`, fastest first, of one kind.
    std::string integer_list(const std::vector<Expr>& values, bool wide) {
        std::vector<std::string> words;
        for (auto value = values.rbegin(); value != values.rend(); ++value)
            words.push_back(text_.compact(*value));
        return (wide || words.empty() ? "[integer(8) :: " : "[") + join(words) + "]";
    }

    bool are_wide(const std::vector<Dimension>& bounds) const {
        return procedure_.context.job.options.changed_default_kinds ||
               std::ranges::any_of(bounds, [](const Dimension& d) {
                   return unwidened(d.lower)->type != Type::I32 || unwidened(d.upper)->type != Type::I32;
               });
    }

    void allocate_pooled(const Stmt& stmt) {
        procedure_.use_runtime_for(stmt.target->var);
        std::vector<Expr> lower, upper;
        for (const Dimension& dimension : stmt.bounds) {
            lower.push_back(dimension.lower);
            upper.push_back(dimension.upper);
        }
        const bool wide = are_wide(stmt.bounds);
        out_.line("call ebbtide_allocate(" + text_.exact(stmt.target) + ", " + integer_list(lower, wide) +
                  ", " + integer_list(upper, wide) + (stmt.zeroed ? ", zeroed=.true.)" : ")"));
    }

    void allocate(const Stmt& stmt) {
        const std::string zero = stmt.zeroed ? ", source=" + text_.exact(number(0, stmt.target->type)) : "";
        out_.line("allocate (" + text_.exact(stmt.target) + text_.bounds(stmt.bounds, "") + zero + ")");
    }

    void release(const Stmt& stmt) {
        const std::string handle = text_.exact(stmt.target);
        if (stmt.pooled) procedure_.use_runtime_for(stmt.target->var);
        out_.line(stmt.pooled
                      ? "call ebbtide_free(" + handle + ")"
                      : "if (" + text_.exact(is_bound(stmt.target->var)) + ") deallocate (" + handle + ")");
    }

    /// `(0:, 1:)`, or nothing if a lower bound is unknown.
    std::string lower_bounds(const std::vector<Dimension>& bounds) {
        std::vector<std::string> words;
        for (auto d = bounds.rbegin(); d != bounds.rend(); ++d) {
            if (!d->lower) return "";
            words.push_back(text_.compact(d->lower) + ":");
        }
        return words.empty() ? "" : "(" + join(words) + ")";
    }

    void point_at_element(const std::string& handle, const Expr& element,
                          const std::vector<Dimension>& bounds) {
        std::vector<Expr> extents;
        extents.reserve(bounds.size());
        for (const Dimension& d : bounds)
            extents.push_back(d.upper ? extent_of(d) : integer(std::numeric_limits<std::int32_t>::max()));
        procedure_.uses_c_pointers = true;
        out_.line("call c_f_pointer(c_loc(" + text_.exact(element) + "), " + handle + ", " +
                  integer_list(extents, true) + ")");
        if (!std::ranges::all_of(bounds, [](const Dimension& d) { return is_constant(d.lower, 1); }))
            out_.line(handle + lower_bounds(bounds) + " => " + handle);
    }

    void bind(const Var& var, const Expr& storage, const std::vector<Dimension>& given) {
        const std::string handle = names_.of(var);
        if (var->storage == Storage::Allocatable) {
            if (!storage || storage->var->storage != Storage::Allocatable)
                cannot_print(text_.position, "pointing an allocatable", Language::Fortran);
            return out_.line("call move_alloc(" + text_.exact(storage) + ", " + handle + ")");
        }
        if (!storage) return out_.line("nullify (" + handle + ")");
        const Var& source = storage->var;
        const bool is_whole = storage->operands.empty();
        const std::size_t rank =
            is_whole ? source->shape.size() : std::ranges::count(storage->operands, Op::Range, &Node::op);
        const std::vector<Dimension>& bounds = given.empty() ? var->shape : given;

        if (rank == var->shape.size() && !(is_whole && is_assumed_size(source)) &&
            (given.empty() || !is_complete(given) || !is_whole || !attributes_.is_contiguous(source))) {
            const std::string lower =
                lower_bounds(given.empty() && is_whole && is_handle(source) ? given : bounds);
            if (source->scope != Scope::Global || source->storage == Storage::Pointer)
                return out_.line(handle + lower + " => " + text_.exact(storage));
            procedure_.use_runtime_for(var);
            out_.line("call ebbtide_point(" + handle + ", " + text_.exact(storage) + ")");
            const std::string kept = lower.empty() && is_whole ? lower_bounds(bounds_of(source)) : lower;
            if (!kept.empty()) out_.line(handle + kept + " => " + handle);
        } else if (!is_element_address(storage) && is_complete(bounds) && !is_assumed_size(source) &&
                   rank > 0) {
            std::vector<std::string> ranges;
            for (auto d = bounds.rbegin(); d != bounds.rend(); ++d)
                ranges.push_back(text_.compact(d->lower) + ":" + text_.compact(d->upper));
            out_.line(handle + "(" + join(ranges) + ") => " + text_.exact(storage));
        } else {
            std::vector<Expr> first = storage->operands;
            for (int d = 0; is_whole && d < static_cast<int>(rank); ++d)
                first.push_back(lower_bound(source, d));
            if (is_section(storage) || lower_bounds(bounds).empty())
                cannot_print(text_.position, "a pointer without bounds", Language::Fortran);
            point_at_element(handle, address(source, first), bounds);
        }
    }

    Procedure& procedure_;
    Names& names_;
    Expressions& text_;
    const Attributes& attributes_;
    Scopes scopes_;
    DistantJumps jumps_;
    Writer& out_;
    std::map<int, std::string> labels_;
    std::vector<std::string> declared_; ///< Each time that a local has been given a name.
};

} // namespace

void write_statements(Procedure& procedure, Writer& out) { StatementPrinter(procedure, out).print(); }

} // namespace ebbtide::emit::fortran
