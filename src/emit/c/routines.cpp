#include "emit/c/routines.h"

#include "emit/lower.h"
#include "emit/scopes.h"
#include "emit/writer.h"
#include "ir/build.h"
#include "ir/walk.h"

#include <utility>

namespace ebbtide::emit::c {
namespace {

using namespace ir;

/// The suffix of the runtime's push and pop functions.
std::string tape_kind(const Expr& saved) {
    if (saved->op == Op::Address) return "pointer";
    if (is_real(saved->type)) return saved->type == Type::F32 ? "float" : "double";
    const int bytes = bytes_of(saved->type);
    return bytes == 1 ? "byte" : bytes == 2 ? "short" : bytes == 4 ? "int" : "long";
}

/// Declares the parameters in `names`.
std::string signature(const Routine& routine, bool is_static, Names& names, Expressions& text) {
    for (const bool generated : {false, true})
        for (const Var& parameter : routine.parameters)
            if (parameter->generated == generated) names.declare(parameter);
    std::vector<std::string> parameters;
    parameters.reserve(routine.parameters.size());
    for (const Var& parameter : routine.parameters)
        parameters.push_back(text.declarator(parameter, names.declare(parameter)));
    const std::string call = routine.name + "(" + (parameters.empty() ? "void" : join(parameters)) + ")";
    return (is_static ? "static " : "") +
           (routine.result ? text.declarator(routine.result, call) : "void " + call);
}

class RoutinePrinter {
public:
    RoutinePrinter(const Routine& routine, File& file)
        : routine_(routine), file_(file), names_(file.names), text_(file, names_), scopes_(routine),
          jumps_(distant_jumps(routine.body)) {}

    std::string print(bool is_static) {
        const VarSet variables = variables_of(routine_);
        names_.expect(variables);
        for (const Var& var : variables)
            if (var->scope == Scope::Global) names_.adopt(var);
        const std::string head = signature(routine_, is_static, names_, text_);
        for (const Var& var : variables)
            if (var->scope == Scope::Constant) names_.declare(var);
        if (routine_.result) names_.declare(routine_.result);

        out_.indent();
        statements(routine_.body, nullptr);
        if (routine_.result && (routine_.body.empty() || routine_.body.back().kind != Kind::Return)) leave();
        const std::string body = out_.text();

        out_ = Writer(Form::C);
        out_.line(head);
        out_.line("{");
        out_.indent();
        preamble(variables);
        out_.gap();
        return out_.text() + body + "}\n";
    }

private:
    void preamble(const VarSet& variables) {
        for (const Var& var : variables)
            if (var->scope == Scope::Constant && names_.is_used(var)) constant(var);
        if (const Var& result = routine_.result)
            out_.line(text_.declarator(result, names_.of(result)) + " = " + zero_of(result) + ";");
        for (const Var& parameter : routine_.parameters) {
            const bool only_set =
                (!is_indirect(parameter) || (is_handle(parameter) && !parameter->rebinds_argument)) &&
                !scopes_.overall(parameter).read;
            if (!names_.is_used(parameter) || only_set) out_.line("(void)" + names_.of(parameter) + ";");
        }
    }

    std::string table(const Var& var, std::size_t dimension, std::size_t& next) {
        if (dimension == var->shape.size()) return text_.converted(var->values.at(next++));
        const std::int64_t extent = integer_value(extent_of(var->shape[dimension])).value_or(0);
        std::vector<std::string> rows;
        rows.reserve(extent);
        for (std::int64_t k = 0; k < extent; ++k) rows.push_back(table(var, dimension + 1, next));
        return "{" + join(rows) + "}";
    }

    void constant(const Var& var) {
        std::size_t next = 0;
        out_.line((is_array(var) ? "static " : "static const ") + text_.declarator(var, names_.of(var)) +
                  " = " + table(var, 0, next) + ";");
    }

    std::string zero_of(const Var& var) {
        if (var->type == Type::Tape) return "{0}";
        return is_handle(var) ? null() : text_.converted(number(0, var->type));
    }

    std::string null() {
        file_.system_headers.insert("stddef.h");
        return "NULL";
    }

    std::string runtime(const std::string& function, bool& need) {
        file_.runtime_headers.insert("ebbtide_runtime.h");
        need = true;
        return "ebbtide_" + function;
    }

    /// Declares what `stmt` needs, and gives the declarator of its target if that can join the statement.
    std::string declare_for(const Stmt& stmt, std::vector<std::string>& unread) {
        std::string joined;
        for (const auto& [var, use] : scopes_.before(stmt)) {
            const std::string name = names_.declare(var);
            const std::string declarator = text_.declarator(var, name);
            const bool owns_elements = is_array(var) && !is_handle(var);
            if (!use.read) unread.push_back(name);
            if (sets_target(stmt) && stmt.target->var == var && !use.exposed)
                joined = (use.writes == 1 && !is_indirect(var) ? "const " : "") + declarator;
            else
                out_.line(declarator + (use.exposed && !owns_elements ? " = " + zero_of(var) : "") + ";");
        }
        return joined;
    }

    void statements(const Block& block, const Stmt* parent) {
        const std::size_t scope = names_.open_scope();
        for (std::size_t at = 0; at < block.size(); ++at) {
            const Stmt& stmt = block[at];
            if (stmt.position.file) text_.position = stmt.position;
            const std::string caption = open_paragraph(out_, block, at, parent);
            std::vector<std::string> unread;
            if (!is_loop(stmt)) out_.comment(caption);
            const std::string declarator = declare_for(stmt, unread);
            if (is_loop(stmt)) out_.comment(caption);
            statement(stmt, declarator);
            for (const std::string& name : unread) out_.line("(void)" + name + ";");
        }
        names_.close_scope(scope);
    }

    void inside(const Block& block, const Stmt& parent) {
        out_.indent();
        statements(block, &parent);
        if (is_loop(parent) && jumps_.cycles.contains(parent.label))
            out_.line(label("next", parent.label) + ":;");
        out_.outdent();
    }

    const std::string& label(const std::string& wish, int number) {
        std::string& name = labels_[{wish, number}];
        if (name.empty()) name = names_.unique(wish);
        return name;
    }

    void statement(const Stmt& stmt, const std::string& declarator) {
        switch (stmt.kind) {
        case Kind::If: return branch(stmt);
        case Kind::For:
        case Kind::While:
        case Kind::Labelled: return compound(stmt);
        case Kind::Return: return leave();
        case Kind::Opaque: return opaque(stmt);
        default: return out_.line(simple(stmt, declarator) + ";");
        }
    }

    void leave() { out_.line(routine_.result ? "return " + names_.of(routine_.result) + ";" : "return;"); }

    void opaque(const Stmt& stmt) {
        std::string text = names_.translate(stmt);
        if (!text.ends_with(';') && !text.ends_with('}')) text += ';';
        out_.source(text);
    }

    /// A statement without a block, and without its semicolon.
    std::string simple(const Stmt& stmt, const std::string& declarator = "") {
        const auto set = [&](const std::string& value) {
            if (!stmt.target) return value;
            return (declarator.empty() ? text_.exact(stmt.target) : declarator) + " = " + value;
        };
        const auto tape = [&] { return text_.pointer(address(stmt.tape)); };
        bool& tapes = file_.job.needs.tapes;
        switch (stmt.kind) {
        case Kind::Assign: return declarator.empty() ? assignment(stmt) : set(text_.converted(stmt.value));
        case Kind::Exit: return stmt.label == loop_label_ ? "break" : "goto " + label("done", stmt.label);
        case Kind::Cycle: return stmt.label == loop_label_ ? "continue" : "goto " + label("next", stmt.label);
        case Kind::Call: return set(stmt.runtime == Runtime::None ? call(stmt) : service(stmt));
        case Kind::Allocate: return set(allocation(stmt));
        case Kind::Free: return release(stmt);
        case Kind::Bind: return set(stmt.value ? text_.pointer_for(stmt.target->var, stmt.value) : null());
        case Kind::Push:
            return runtime("push_" + tape_kind(stmt.value), tapes) + "(" + tape() + ", " +
                   text_.converted(stmt.value) + ")";
        default: return set(runtime("pop_" + tape_kind(stmt.target), tapes) + "(" + tape() + ")");
        }
    }

    std::string assignment(const Stmt& stmt) {
        static const std::map<Op, std::string> symbols = {
            {Op::Add, " += "}, {Op::Sub, " -= "}, {Op::Mul, " *= "}, {Op::Div, " /= "}};
        const std::string target = text_.exact(stmt.target);
        const Expr& value = stmt.value;
        if (stmt.accumulate && value->op == Op::Neg)
            return target + " -= " + text_.converted(value->operands[0]);
        if (stmt.accumulate) return target + " += " + text_.converted(value);
        if (symbols.contains(value->op) && same(value->operands[0], stmt.target))
            return target + symbols.at(value->op) + text_.converted(value->operands[1]);
        return target + " = " + text_.converted(value);
    }

    std::string call(const Stmt& stmt) {
        const Routine& callee = file_.job.program.routines.at(stmt.callee);
        std::vector<std::string> arguments;
        for (std::size_t k = 0; k < stmt.arguments.size(); ++k) {
            const Expr& given = stmt.arguments[k];
            const Var parameter = k < callee.parameters.size() ? callee.parameters[k] : nullptr;
            if (!given)
                arguments.push_back(null());
            else if (!parameter)
                arguments.push_back(text_.exact(given));
            else if (parameter->rebinds_argument)
                arguments.push_back(handle_for(parameter, given->var));
            else
                arguments.push_back(is_indirect(parameter) ? text_.pointer_for(parameter, given)
                                                           : text_.converted(given));
        }
        const bool returns_rows = stmt.target && callee.result && callee.result->shape.size() > 1;
        return (returns_rows ? "(void *)" : "") + callee.name + "(" + join(arguments) + ")";
    }

    std::string handle_for(const Var& parameter, const Var& handle) {
        const bool agrees = parameter->shape.size() <= 1 && handle->shape.size() <= 1 &&
                            (parameter->intent == Intent::In) == (handle->intent == Intent::In);
        return std::string(agrees ? "" : "(void *)") + (handle->rebinds_argument ? "" : "&") +
               names_.of(handle);
    }

    std::string service(const Stmt& stmt) {
        static const char* const modes[] = {"EBBTIDE_RESTORE", "EBBTIDE_CLEAR", "EBBTIDE_SET_ASIDE"};
        std::vector<std::string> arguments;
        arguments.reserve(stmt.arguments.size());
        for (const Expr& argument : stmt.arguments) arguments.push_back(text_.converted(argument));
        RuntimeNeeds& needs = file_.job.needs;
        if (stmt.runtime == Runtime::OpenJournal && integer_value(stmt.arguments[0]))
            arguments[0] = modes[stmt.arguments[0]->integer];
        const std::string name = stmt.runtime == Runtime::CloseTape ? runtime("close_tape", needs.tapes)
                                 : stmt.runtime == Runtime::OpenJournal
                                     ? runtime("open_journal", needs.journals)
                                 : stmt.runtime == Runtime::Touch ? runtime("touch", needs.journals)
                                                                  : runtime("close_journal", needs.journals);
        return name + "(" + join(arguments) + ")";
    }

    std::string allocation(const Stmt& stmt) {
        // The runtime takes a negative count as 0, but two negative extents would make a positive one.
        Expr count = integer(1, Type::I64);
        for (const Dimension& dimension : stmt.bounds) {
            const Expr extent = extent_of(dimension);
            const bool may_be_negative = stmt.bounds.size() > 1;
            count = mul(count,
                        convert(may_be_negative ? apply(Op::Max, {extent, integer(0)}) : extent, Type::I64));
        }
        const std::string size = "sizeof(" + text_.element_type(stmt.target->var) + ")";
        const std::string arguments = "(" + text_.converted(count) + ", " + size + ")";
        if (stmt.pooled)
            return runtime(stmt.zeroed ? "allocate_zeroed" : "allocate", file_.job.needs.pool) + arguments;
        file_.system_headers.insert("stdlib.h");
        return stmt.zeroed ? "calloc" + arguments : "malloc(" + size + " * " + text_.factor(count) + ")";
    }

    std::string release(const Stmt& stmt) {
        const std::string block = text_.pointer(stmt.target);
        if (stmt.pooled) return runtime("free", file_.job.needs.pool) + "(" + block + ")";
        file_.system_headers.insert("stdlib.h");
        return std::string("free(") + (stmt.target->var->intent == Intent::In ? "(void *)" : "") + block +
               ")";
    }

    bool is_bare(const Block& block) const {
        return block.size() == 1 && block[0].remark.empty() && scopes_.before(block[0]).empty();
    }

    void branch(const Stmt& stmt) {
        const std::string opening = "if (" + text_.exact(stmt.value) + ")";
        if (stmt.otherwise.empty() && is_bare(stmt.body)) {
            const Kind kind = stmt.body[0].kind;
            if (kind == Kind::Assign || kind == Kind::Exit || kind == Kind::Cycle)
                if (const std::string line = opening + " " + simple(stmt.body[0]) + ";"; out_.fits(line))
                    return out_.line(line);
        }
        out_.line(opening + " {");
        const Stmt* link = &stmt;
        inside(link->body, *link);
        while (is_bare(link->otherwise) && link->otherwise[0].kind == Kind::If) {
            link = &link->otherwise[0];
            out_.line("} else if (" + text_.exact(link->value) + ") {");
            inside(link->body, *link);
        }
        if (!link->otherwise.empty()) {
            out_.line("} else {");
            inside(link->otherwise, *link);
        }
        out_.line("}");
    }

    void compound(const Stmt& stmt) {
        const std::size_t scope = names_.open_scope();
        const int outer_label = loop_label_;
        if (is_loop(stmt)) loop_label_ = stmt.label;
        directive(stmt);
        if (stmt.kind == Kind::For) out_.line(loop_header(stmt) + " {");
        if (stmt.kind == Kind::While) out_.line("while (" + text_.exact(stmt.value) + ") {");
        if (stmt.kind == Kind::Labelled) out_.line("{");
        const bool starts_simd = stmt.parallel.simd && !std::exchange(in_simd_, true);
        if (starts_simd) text_.set_vector_context(true, takes_sine(stmt.body));
        inside(stmt.body, stmt);
        if (starts_simd) text_.set_vector_context(in_simd_ = false, false);
        out_.line("}");
        if (jumps_.exits.contains(stmt.label)) out_.line(label("done", stmt.label) + ":;");
        loop_label_ = outer_label;
        names_.close_scope(scope);
    }

    void directive(const Stmt& loop) {
        const Parallelism& parallel = loop.parallel;
        if (parallel.threads) {
            const std::string test =
                parallel.threads_if ? " if (" + text_.exact(parallel.threads_if) + ")" : "";
            out_.directive("parallel for schedule(static)" + test);
        } else if (parallel.simd) {
            std::vector<std::string> sums;
            for (const Var& sum : parallel.simd_sums) sums.push_back(names_.of(sum));
            out_.directive(sums.empty() ? "simd" : "simd reduction(+: " + join(sums) + ")");
        }
    }

    std::string loop_header(const Stmt& loop) {
        const std::string first = text_.converted(loop.first);
        const bool owns = scopes_.owns_index(loop);
        if (owns) names_.declare(loop.index);
        const Expr index = load(loop.index);
        const std::string name =
            is_indirect(loop.index) ? "(" + text_.exact(index) + ")" : text_.exact(index);

        const Expr beyond = add(loop.last, 1);
        const bool subtracts = loop.last->op == Op::Sub && loop.last->operands[1]->op == Op::Integer;
        const bool prefers_beyond = subtracts || (is_constant(loop.first, 0) && beyond->op == Op::Integer &&
                                                  beyond->integer > loop.last->integer);
        const Expr upwards =
            prefers_beyond ? apply(Op::Less, {index, beyond}) : apply(Op::LessEqual, {index, loop.last});
        const Expr test = select(apply(Op::Greater, {loop.step, integer(0)}), upwards,
                                 apply(Op::GreaterEqual, {index, loop.last}));
        const std::string advance = is_constant(loop.step, 1) ? name + "++"
                                    : is_constant(loop.step, -1)
                                        ? name + "--"
                                        : assignment(assign(index, add(index, loop.step)));
        return "for (" + (owns ? text_.declarator(loop.index, name) : name) + " = " + first + "; " +
               text_.exact(test) + "; " + advance + ")";
    }

    const Routine& routine_;
    File& file_;
    Names names_;
    Expressions text_;
    Scopes scopes_;
    DistantJumps jumps_;
    Writer out_{Form::C};
    std::map<std::pair<std::string, int>, std::string> labels_;
    int loop_label_ = 0;
    bool in_simd_ = false;
};

} // namespace

std::string definition(const Routine& routine, bool is_static, File& file) {
    return RoutinePrinter(routine, file).print(is_static);
}

std::string prototype(const Routine& routine, bool is_static, File& file) {
    Names names = file.names;
    Expressions text(file, names);
    for (const Var& parameter : routine.parameters)
        for (const Var& var : variables_of(address(parameter)))
            if (var->scope == Scope::Global) names.adopt(var);
    Writer out(Form::C);
    out.line(signature(routine, is_static, names, text) + ";");
    return out.text();
}

std::string extern_declaration(const Var& global, File& file) {
    return "extern " + Expressions(file, file.names).declarator(global, global->name) + ";\n";
}

} // namespace ebbtide::emit::c
