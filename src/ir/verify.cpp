#include "ir/verify.h"

#include "ir/build.h"
#include "ir/members.h"
#include "ir/ops.h"
#include "ir/runtime.h"
#include "ir/text.h"
#include "ir/walk.h"

#include "ir/parallel.h"
#include <algorithm>
#include <span>

namespace ebbtide::ir {
namespace {

bool has_op(const Expr& expr, Op op) { return expr && expr->op == op; }
bool is_whole_handle(const Expr& expr) { return has_op(expr, Op::Address) && expr->var && handle_at(expr); }

/// Of what an Address designates: 0 for a scalar or an element.
std::size_t rank_of(const Expr& address) {
    return address->var->shape.size() - address->operands.size() +
           std::ranges::count_if(address->operands, is_range);
}

/// The scalars whose values `expr` reads.
void add_scalars(const Expr& expr, std::vector<Var>& found) {
    for_each_node(expr, [&](const Expr& node) {
        if (node->op == Op::Load && node->var && !is_array(node->var)) found.push_back(node->var);
    });
}

class Verifier {
public:
    Verifier(const Program& whole, const std::string& name, std::vector<std::string>& found)
        : program(whole), key(name), routine(whole.routines.at(name)), faults(found) {}

    void run() {
        for (const Var& parameter : routine.parameters) {
            if (!require(parameter != nullptr, "a parameter is null")) return;
            require(parameter->scope == Scope::Parameter, "is listed as a parameter, but has another scope",
                    parameter);
            require(parameters.insert(parameter).second, "is listed twice", parameter);
        }
        require(!routine.result || routine.result->scope == Scope::Local, "is the result, but not local",
                routine.result);
        require(routine.origin != Origin::External || routine.body.empty(), "an external routine has a body");
        // What was made of a routine that could not be read whole is never used as it stands.
        if (!routine.unsupported.empty()) return;
        block(routine.body);
        for (const Var& var : variables_of(routine)) variable(var);
    }

private:
    bool require(bool holds, std::string_view fault, const Var& subject = nullptr) {
        if (holds) return true;
        std::string line = key + ": " + (subject ? "'" + subject->name + "' " : "") + std::string(fault);
        if (current) {
            Stmt header = *current;
            header.body.clear();
            header.remark.clear();
            const std::string text = to_text(header);
            line += ", in `" + text.substr(0, text.find('\n')) + "`";
            if (current->position.line > 0) line += " from line " + std::to_string(current->position.line);
        }
        faults.push_back(std::move(line));
        return false;
    }

    void variable(const Var& var) {
        const bool is_parameter = var->scope == Scope::Parameter;
        require(var->id != 0, "was not made by make_variable", var);
        require(!is_parameter || parameters.contains(var), "is a parameter of another routine", var);
        require(is_parameter || var->storage != Storage::Reference, "is a reference, but not a parameter",
                var);
        require(!var->rebinds_argument || is_handle(var), "rebinds its argument, but is not a handle", var);
        const bool has_own_elements = var->storage == Storage::Value && !is_parameter;
        require(!var->owner || (var->owner->type == Type::Object && var->field), "is a member of no record",
                var);
        require((var->type == Type::Object) == (var->object != nullptr),
                "has an object type that does not fit", var);
        std::vector<Var> read;
        for (const Dimension& dimension : std::span(var->shape).first(level_of(var, 0).end)) {
            require(!has_own_elements || (dimension.lower && dimension.upper),
                    "has its own elements, but no bounds", var);
            bounds(dimension);
            add_scalars(dimension.lower, read);
            add_scalars(dimension.upper, read);
        }
        if (is_parameter || has_own_elements)
            for (const Var& bound : read)
                if (bound->scope == Scope::Local || assigned.contains(bound))
                    require(false, "has a bound that reads '" + bound->name + "', which is local or assigned",
                            var);
        if (var->scope == Scope::Constant)
            require(is_array(var) || var->type == Type::Object || var->owner || var->values.size() == 1,
                    "needs one value", var);
        for (const Expr& element : var->values) value_of_type(element, var->type);
    }

    void bounds(const Dimension& dimension) {
        if (dimension.lower) whole_number(dimension.lower);
        if (dimension.upper) whole_number(dimension.upper);
    }

    void whole_number(const Expr& expr) {
        if (value(expr)) require(is_integer(expr->type), "a subscript or bound is not an integer");
    }

    void value_of_type(const Expr& expr, Type type) {
        if (value(expr) && expr->type != type)
            require(false, "`" + to_text(expr) + "` has type " + std::string(name_of(expr->type)) + ", not " +
                               std::string(name_of(type)));
    }

    /// These return whether `expr` is sound enough to be looked at further.
    bool value(const Expr& expr) {
        if (!require(expr != nullptr, "an expression is missing")) return false;
        const Node& node = *expr;
        const OpInfo& op = info(node.op);
        if (!require(op.arity < 0 || op.arity == static_cast<int>(node.operands.size()),
                     "an operation has the wrong number of operands"))
            return false;
        switch (node.op) {
        case Op::Integer:
            return require(is_integer(node.type) || node.type == Type::Bool,
                           "an integer constant has another type");
        case Op::Real:
            return require(is_real(node.type) && same(expr, real(node.real, node.type)),
                           "a real constant does not fit its type");
        case Op::Load:
            return access(node) && require(node.type != Type::Tape, "is a tape, but is loaded", node.var);
        case Op::Address:
        case Op::Range: return require(false, "an address or a range stands where a value must");
        case Op::LowerBound:
        case Op::UpperBound:
            for (const Expr& subscript : node.operands) whole_number(subscript);
            return require(node.var && node.integer >= 0 && node.integer < std::ssize(node.var->shape) &&
                               is_integer(node.type) &&
                               node.operands.size() == level_of(node.var, node.integer).first,
                           "has no such bound", node.var);
        case Op::IsBound:
            for (const Expr& subscript : node.operands) whole_number(subscript);
            return require(node.var && node.type == Type::Bool &&
                               (node.var->is_optional || handle_at(address(node.var, node.operands))),
                           "is not a handle", node.var);
        case Op::Text:
            for (const Expr& operand : node.operands)
                if (anything(operand))
                    require(!is_real(node.type) || !is_real(operand->type), "text hides a derivative");
            return require(node.snippet != nullptr, "text is missing");
        case Op::Absent: return true;
        case Op::Convert:
            return value(node.operands[0]) &&
                   require(node.type != Type::Tape, "a value is converted to a tape");
        default: return operation(node);
        }
    }

    bool anything(const Expr& expr) { return has_op(expr, Op::Address) ? storage(expr) : value(expr); }

    bool operation(const Node& node) {
        if (!require(std::ranges::count(node.operands, nullptr) == 0, "an operand is missing")) return false;
        const bool compares = is_comparison(node.op);
        const Type type = compares ? node.operands[0]->type : node.type;
        if (!admits(info(node.op).domain, type) || (compares && node.type != Type::Bool))
            require(false, "'" + std::string(info(node.op).name) + "' cannot have type " +
                               std::string(name_of(node.type)));
        const bool takes_count =
            node.op == Op::ShiftLeft || node.op == Op::ShiftRight || (node.op == Op::Pow && is_real(type));
        for (std::size_t k = 0; k < node.operands.size(); ++k) {
            const Expr& operand = node.operands[k];
            const bool is_count = k == 1 && takes_count && is_integer(operand->type);
            value_of_type(operand, is_count                          ? operand->type
                                   : k == 0 && node.op == Op::Select ? Type::Bool
                                                                     : type);
        }
        return true;
    }

    bool access(const Node& node) {
        if (!require(node.var != nullptr, "an access has no variable")) return false;
        const bool is_address = node.op == Op::Address;
        require(node.type == node.var->type, "is accessed with another type", node.var);
        require(node.operands.size() == node.var->shape.size() ||
                    (is_address && node.operands.size() < node.var->shape.size()),
                "has the wrong number of subscripts", node.var);
        for (const Expr& subscript : node.operands) {
            if (is_address && is_range(subscript))
                for (const Expr& part : subscript->operands) whole_number(part);
            else
                whole_number(subscript);
        }
        return true;
    }

    bool storage(const Expr& expr) {
        return require(has_op(expr, Op::Address), "an address is needed") && access(*expr);
    }

    bool handle(const Expr& expr) {
        return require(is_whole_handle(expr), "the address of a handle is needed") && access(*expr);
    }

    void write(const Var& var) {
        require(var->scope != Scope::Constant, "is a constant, but is assigned", var);
        const auto found = frozen.find(var);
        require(found == frozen.end() || found->second == 0,
                "is assigned in a loop whose index or bound it is", var);
        assigned.insert(var);
    }

    bool target(const Expr& expr, bool may_be_handle) {
        if (may_be_handle && has_op(expr, Op::Address)) return handle(expr);
        if (!require(has_op(expr, Op::Load), "the target is not a variable or an element") || !value(expr))
            return false;
        write(expr->var);
        return true;
    }

    void block(const Block& statements) {
        const Stmt* outer = current;
        for (const Stmt& stmt : statements) {
            current = &stmt;
            statement(stmt);
        }
        current = outer;
    }

    void statement(const Stmt& stmt) {
        const bool is_scope = is_loop(stmt) || stmt.kind == Kind::Labelled;
        require(is_scope || stmt.kind == Kind::If || stmt.body.empty(), "a simple statement has a body");
        require(stmt.kind == Kind::If || stmt.otherwise.empty(), "only a branch has an else");
        switch (stmt.kind) {
        case Kind::Assign:
            if (!target(stmt.target, false)) return;
            require(!stmt.accumulate || admits(Domain::Number, stmt.target->type), "only numbers accumulate");
            return value_of_type(stmt.value, stmt.target->type);
        case Kind::If:
            value_of_type(stmt.value, Type::Bool);
            block(stmt.body);
            return block(stmt.otherwise);
        case Kind::For: return counted_loop(stmt);
        case Kind::While: value_of_type(stmt.value, Type::Bool); return labelled_body(stmt);
        case Kind::Labelled: return labelled_body(stmt);
        case Kind::Exit:
        case Kind::Cycle: return jump(stmt);
        case Kind::Return: return;
        case Kind::Call: return stmt.runtime == Runtime::None ? call(stmt) : service(stmt);
        case Kind::Allocate:
        case Kind::Free:
        case Kind::Bind: return on_handle(stmt);
        case Kind::Push:
        case Kind::Pop: return on_tape(stmt);
        case Kind::Opaque:
            require(stmt.snippet != nullptr, "text is missing");
            for (const Expr& read : stmt.arguments) anything(read);
            for (const Var& var : stmt.written) write(var);
            return;
        }
    }

    void labelled_body(const Stmt& stmt) {
        if (stmt.label == 0) return block(stmt.body);
        require(labels.insert(stmt.label).second, "a label is defined twice");
        enclosing[stmt.label] = &stmt;
        block(stmt.body);
        enclosing.erase(stmt.label);
    }

    void jump(const Stmt& stmt) {
        const auto found = enclosing.find(stmt.label);
        if (require(found != enclosing.end(), "a jump is outside its label"))
            require(stmt.kind == Kind::Exit || is_loop(*found->second), "only a loop can be cycled");
    }

    void counted_loop(const Stmt& loop) {
        if (!require(loop.index && !is_array(loop.index) && is_signed(loop.index->type),
                     "the index is not a signed scalar"))
            return;
        write(loop.index);
        std::vector<Var> fixed{loop.index};
        for (const Expr& bound : {loop.first, loop.last, loop.step}) {
            value_of_type(bound, loop.index->type);
            add_scalars(bound, fixed);
        }
        require(!is_constant(loop.step, 0), "the step is zero");
        require(!loop.parallel.threads || !loop.parallel.simd, "a loop has both threads and simd");
        if (loop.parallel.threads_if) value_of_type(loop.parallel.threads_if, Type::Bool);
        for (const Var& sum : loop.parallel.simd_sums)
            require(!is_array(sum), "is a simd sum, but not a scalar", sum);
        for (const Var& var : fixed) ++frozen[var];
        labelled_body(loop);
        for (const Var& var : fixed) --frozen[var];
    }

    void call(const Stmt& stmt) {
        const auto found = program.routines.find(stmt.callee);
        if (!require(found != program.routines.end(), "the callee is not in the program")) return;
        const Routine& callee = found->second;
        const bool has_target = stmt.target && target(stmt.target, true);
        // The interface of a routine that could not be read may be missing or partial.
        if (callee.origin == Origin::External || !callee.unsupported.empty()) {
            for (const Expr& given : stmt.arguments)
                if (given) anything(given);
            return;
        }
        if (has_target && require(callee.result != nullptr, "the callee has no result"))
            require(stmt.target->type == callee.result->type &&
                        is_whole_handle(stmt.target) == is_handle(callee.result),
                    "the target does not suit the result");
        if (!require(stmt.arguments.size() == callee.parameters.size(), "the number of arguments is wrong"))
            return;
        for (std::size_t k = 0; k < stmt.arguments.size(); ++k)
            if (callee.parameters[k]) argument(stmt.arguments[k], callee.parameters[k]);
    }

    void argument(const Expr& given, const Var& parameter) {
        if ((!given && is_handle(parameter)) || has_op(given, Op::Absent)) return;
        require(!parameter->owner || has_op(given, Op::Address), "needs the member itself", parameter);
        if (parameter->type == Type::Object && has_op(given, Op::Text)) return void(value(given));
        if (!has_op(given, Op::Address)) {
            if (require(!is_array(parameter) && !is_handle(parameter), "needs an address", parameter))
                value_of_type(given, parameter->type);
            return;
        }
        if (!storage(given)) return;
        require(is_array(parameter) || parameter->storage != Storage::Value ||
                    parameter->type == Type::Object,
                "needs a value", parameter);
        require(given->type == parameter->type, "is given storage of another type", parameter);
        require(!parameter->assumed_shape || rank_of(given) == parameter->shape.size(),
                "is given another rank", parameter);
        require(!parameter->rebinds_argument || is_whole_handle(given), "needs a handle", parameter);
        if (parameter->intent == Intent::Out) write(given->var);
    }

    void service(const Stmt& stmt) {
        const std::vector<Expr>& given = stmt.arguments;
        const Service& called = info(stmt.runtime);
        if (!require(given.size() == called.parameters.size(), "the number of arguments is wrong")) return;
        if (called.result && target(stmt.target, false)) value_of_type(stmt.target, *called.result);
        for (std::size_t k = 0; k < given.size(); ++k) {
            const Passing passing = called.parameters[k];
            if (const std::optional<Type> type = type_of(passing))
                value_of_type(given[k], *type);
            else if (passing == Passing::Text)
                require(has_op(given[k], Op::Text), "text is needed");
            else if (storage(given[k]) && passing == Passing::Tape)
                require(given[k]->type == Type::Tape, "is not a tape", given[k]->var);
        }
    }

    void on_handle(const Stmt& stmt) {
        if (!handle(stmt.target)) return;
        const Var& var = stmt.target->var;
        const Level level = level_of(var, stmt.target->operands.size());
        require(!stmt.pooled || level.storage == Storage::Pointer, "is pooled, but not a pointer", var);
        require(stmt.bounds.size() == level.end - level.first ||
                    (stmt.kind != Kind::Allocate && stmt.bounds.empty()),
                "is given the wrong number of bounds", var);
        for (const Dimension& dimension : stmt.bounds) {
            require(stmt.kind != Kind::Allocate || (dimension.lower && dimension.upper),
                    "is allocated without a bound", var);
            bounds(dimension);
        }
        if (stmt.kind == Kind::Bind && stmt.value && (has_op(stmt.value, Op::Text) || storage(stmt.value)))
            require(stmt.value->type == var->type, "is bound to storage of another type", var);
    }

    void on_tape(const Stmt& stmt) {
        require(stmt.tape && stmt.tape->type == Type::Tape, "is not a tape", stmt.tape);
        if (stmt.kind == Kind::Pop)
            target(stmt.target, true);
        else if (has_op(stmt.value, Op::Address))
            handle(stmt.value);
        else
            value(stmt.value);
    }

    const Program& program;
    const std::string& key;
    const Routine& routine;
    std::vector<std::string>& faults;

    const Stmt* current = nullptr;
    VarSet parameters;
    VarSet assigned;
    VarMap<int> frozen; ///< How many of the enclosing loops have each scalar as their index or in a bound.
    std::set<int> labels;
    std::map<int, const Stmt*> enclosing;
};

} // namespace

std::vector<std::string> verify(const Program& program) {
    std::vector<std::string> faults;
    const auto faults_of = [&](const auto& entry) {
        std::vector<std::string> own;
        Verifier(program, entry.first, own).run();
        return own;
    };
    for (const std::vector<std::string>& own : map_in_parallel(program.routines, faults_of))
        faults.insert(faults.end(), own.begin(), own.end());
    return faults;
}

} // namespace ebbtide::ir
