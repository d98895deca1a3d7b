#include "analysis/accesses.h"

#include "analysis/calls.h"
#include "analysis/messages.h"
#include "ir/build.h"
#include "ir/communication.h"
#include "ir/members.h"
#include "ir/runtime.h"
#include "ir/walk.h"

#include <algorithm>
#include <span>

namespace ebbtide::analysis {
using namespace ir;
namespace {

/// Beyond this many calls, a callee is only searched for the globals that it names.
constexpr int most_calls = 200;

using Code = std::span<const Stmt>;
using Searched = std::map<std::string, bool>; ///< The routines that were entered, and whether left again.
using Subscripts = std::vector<Expr>;

/// How a callee's parameter stands for a variable of the outermost code.
struct View {
    Var var;
    std::function<Subscripts(const Subscripts&)> translate;
};

/// One activation of a routine; the code that is analysed is the first.
struct Frame {
    bool is_callee = false;
    VarMap<Expr> values; ///< Of integer parameters and of the indices now in scope.
    VarMap<View> views;
};

bool is_known(const Expr& expr) { return expr != nullptr; }

/// Whether nothing but the last subscript leads from one element to the next.
bool has_own_last_level(const Var& var) {
    if (var->owner && var->shape.size() == var->owner->shape.size()) return false;
    return is_array(var) && level_of(var, var->shape.size() - 1).first + 1 == var->shape.size();
}

void add_changed(const Program& program, Code code, VarSet& changed, Searched& seen);

void add_changed_by_call(const Program& program, const Stmt& call, VarSet& changed, Searched& seen) {
    const auto found = program.routines.find(call.callee);
    const Routine* callee = found == program.routines.end() ? nullptr : &found->second;
    const bool visible = callee && has_body(*callee);
    if (visible && seen.try_emplace(call.callee, false).second) {
        // Until its body has been searched, a recursive call may change anything that it is given.
        add_changed(program, callee->body, changed, seen);
        seen[call.callee] = true;
    }
    const bool searched = visible && seen[call.callee];
    for (std::size_t k = 0; k < call.arguments.size(); ++k) {
        if (call.arguments[k]->op != Op::Address) continue;
        const Var parameter = callee && k < callee->parameters.size() ? callee->parameters[k] : nullptr;
        if (parameter && (parameter->intent == Intent::In || (searched && !changed.contains(parameter))))
            continue;
        changed.insert(call.arguments[k]->var);
    }
}

void add_changed(const Program& program, Code code, VarSet& changed, Searched& seen) {
    for (const Stmt& stmt : code) {
        if (stmt.target) changed.insert(stmt.target->var);
        if (stmt.index) changed.insert(stmt.index);
        if (stmt.kind == Kind::Bind && stmt.value && stmt.value->var) changed.insert(stmt.value->var);
        if (stmt.kind == Kind::Call) add_changed_by_call(program, stmt, changed, seen);
        changed.insert(stmt.written.begin(), stmt.written.end());
        add_changed(program, stmt.body, changed, seen);
        add_changed(program, stmt.otherwise, changed, seen);
    }
}

class Collector {
public:
    Collector(const Program& program, Var only, VarSet ignored = {})
        : program_(program), only_(std::move(only)), ignored_(std::move(ignored)) {}

    std::vector<Access> run(Code code) {
        Frame frame;
        Searched seen;
        add_changed(program_, code, changed_, seen);
        for (const Var& var : changed_)
            if (var->alias_class != 0) changed_classes_.insert(var->alias_class);
        visit(code, frame);
        return std::move(found_);
    }

private:
    bool is_wanted(const Var& var) const { return only_ ? var == only_ : !ignored_.contains(var); }

    bool varies(const Var& var) const {
        return changed_.contains(var) || (!is_real(var->type) && changed_classes_.contains(var->alias_class));
    }

    /// In terms of the outermost code, or null if it reads something that changes.
    Expr stable(const Expr& expr, const Frame& frame) const {
        const bool unknown = any_node(expr, [&](const Expr& node) {
            if (!node->var || (node->op == Op::Load && frame.values.contains(node->var))) return false;
            const Scope scope = node->var->scope;
            if (frame.is_callee && scope != Scope::Global && scope != Scope::Constant) return true;
            const bool is_query = node->op == Op::LowerBound || node->op == Op::UpperBound;
            return is_query && !is_handle(node->var) && node->operands.empty() ? false : varies(node->var);
        });
        if (unknown) return nullptr;
        // In the first frame each index stands for itself.
        return frame.is_callee ? substitute(expr, frame.values) : expr;
    }

    void record(const Var& var, Mode mode, Subscripts subscripts, const Frame& frame) {
        Var actual = var;
        if (const auto view = frame.views.find(var); view != frame.views.end()) {
            actual = view->second.var;
            subscripts = view->second.translate(subscripts);
        } else if (frame.is_callee && var->scope != Scope::Global) {
            return;
        }
        if (is_wanted(actual)) found_.push_back({actual, mode, std::move(subscripts), enclosures_, current_});
    }

    void record_escape(const Var& var, const Frame& frame, bool read_only = false) {
        enclosures_.push_back({.serial = ++serial_});
        for (const Mode mode : {Mode::Read, Mode::Write, Mode::Accumulate})
            if (mode == Mode::Read || !read_only) record(var, mode, Subscripts(var->shape.size()), frame);
        enclosures_.pop_back();
    }

    void visit_place(const Expr& place, Mode mode, const Frame& frame) {
        for (const Expr& subscript : place->operands) visit(subscript, frame);
        if (!frame.is_callee && !is_wanted(place->var)) return;
        Subscripts subscripts;
        for (const Expr& subscript : place->operands) subscripts.push_back(stable(subscript, frame));
        record(place->var, mode, std::move(subscripts), frame);
    }

    void read_addressed(const std::vector<Expr>& operands, const Frame& frame) {
        for (const Expr& operand : operands)
            if (operand->op == Op::Address) record_escape(operand->var, frame, true);
    }

    void guarded(const Expr& condition, const Frame& frame, const std::function<void()>& inside) {
        const std::size_t depth = enclosures_.size();
        for (const Expr& conjunct : conjuncts(condition))
            enclosures_.push_back({.serial = ++serial_, .condition = stable(conjunct, frame)});
        inside();
        enclosures_.resize(depth);
    }

    void visit(const Expr& expr, const Frame& frame) {
        if (!expr) return;
        if (expr->op == Op::Load) return visit_place(expr, Mode::Read, frame);
        const auto& operands = expr->operands;
        if (expr->op == Op::Text) read_addressed(operands, frame);
        if (expr->op != Op::Select && expr->op != Op::And && expr->op != Op::Or) {
            for (const Expr& operand : operands) visit(operand, frame);
            return;
        }
        visit(operands[0], frame);
        for (std::size_t k = 1; k < operands.size(); ++k)
            guarded(k == 2 || expr->op == Op::Or ? negation(operands[0]) : operands[0], frame,
                    [&] { visit(operands[k], frame); });
    }

    void visit(Code block, Frame& frame) {
        const std::size_t depth = enclosures_.size();
        for (const Stmt& stmt : block) {
            if (!frame.is_callee) current_ = &stmt;
            visit(stmt, frame);
            if (enclosures_.size() == depth && leaves(stmt)) enclosures_.push_back({.serial = ++serial_});
        }
        enclosures_.resize(depth);
    }

    void visit(const Stmt& stmt, Frame& frame) {
        for_each_expr(stmt, [&](const Expr& expr) {
            if (&expr != &stmt.target) visit(expr, frame);
        });
        if (stmt.tape) record_escape(stmt.tape, frame);
        switch (stmt.kind) {
        case Kind::If: visit_if(stmt, frame); break;
        case Kind::For: visit_for(stmt, frame); break;
        case Kind::While:
            enclosures_.push_back({.serial = ++serial_});
            visit(stmt.body, frame);
            enclosures_.pop_back();
            break;
        case Kind::Labelled: visit(stmt.body, frame); break;
        case Kind::Call: visit_call(stmt, frame); break;
        case Kind::Opaque:
            read_addressed(stmt.arguments, frame);
            for (const Var& var : stmt.written) record_escape(var, frame);
            break;
        case Kind::Bind:
            // The first frame's pointers are variables in their own right, related by `alias_class`.
            if (stmt.value && stmt.value->var && frame.is_callee) record_escape(stmt.value->var, frame);
            break;
        default: break;
        }
        if (!stmt.target) return;
        if (stmt.target->op == Op::Address) return record_escape(stmt.target->var, frame);
        visit_place(stmt.target, stmt.accumulate ? Mode::Accumulate : Mode::Write, frame);
    }

    void visit_if(const Stmt& stmt, Frame& frame) {
        const std::size_t begin = found_.size();
        guarded(stmt.value, frame, [&] { visit(stmt.body, frame); });
        const std::size_t middle = found_.size();
        guarded(negation(stmt.value), frame, [&] { visit(stmt.otherwise, frame); });

        // An element that both branches write is written for certain, once the second is over.
        const auto direct_write = [&](const Access& access, const Expr& condition) {
            return access.mode != Mode::Read && std::ranges::all_of(access.subscripts, is_known) &&
                   access.enclosures.size() == enclosures_.size() + conjuncts(condition).size();
        };
        for (std::size_t b = middle; b < found_.size(); ++b) {
            if (!direct_write(found_[b], negation(stmt.value))) continue;
            for (std::size_t a = begin; a < middle; ++a)
                if (found_[a].var == found_[b].var && found_[a].mode == found_[b].mode &&
                    std::ranges::equal(found_[a].subscripts, found_[b].subscripts, same) &&
                    direct_write(found_[a], stmt.value)) {
                    found_[b].enclosures = enclosures_;
                    break;
                }
        }
    }

    void visit_for(const Stmt& loop, Frame& frame) {
        const std::size_t depth = enclosures_.size();
        record(loop.index, Mode::Write, {}, frame);
        if (std::ranges::count(enclosures_, loop.index, &Enclosure::index) > 0) { // Reached by recursion.
            enclosures_.push_back({.serial = ++serial_});
            visit(loop.body, frame);
            return enclosures_.pop_back();
        }
        enclosures_.push_back({++serial_, loop.index, stable(loop.first, frame), stable(loop.last, frame),
                               stable(loop.step, frame)});
        const auto ends_it = [&](const Stmt& inner) {
            return inner.kind == Kind::Exit && inner.label == loop.label;
        };
        if (leaves(loop) || any_stmt(loop.body, ends_it)) enclosures_.push_back({.serial = ++serial_});
        frame.values[loop.index] = load(loop.index);
        visit(loop.body, frame);
        frame.values.erase(loop.index);
        enclosures_.resize(depth);
    }

    void visit_call(const Stmt& call, const Frame& frame) {
        const auto found = program_.routines.find(call.callee);
        const Routine* callee = found == program_.routines.end() ? nullptr : &found->second;
        const bool enter = callee && has_body(*callee) &&
                           callee->parameters.size() == call.arguments.size() && ++calls_ <= most_calls &&
                           !active_.contains(call.callee);
        // No transfer that a call completes reaches further than the call that started it, unless in reverse.
        for (const Var& var : call.written)
            if (var->holds_derivative && callee && callee->communication &&
                callee->communication->form == Communication::Form::Reverse)
                record_escape(var, frame);
        if (callee && callee->communication) return visit_message(call, *callee, frame);
        if (!enter) return visit_unseen_call(call, callee, frame);

        Frame inner{.is_callee = true};
        for (std::size_t k = 0; k < call.arguments.size(); ++k) {
            const Var& parameter = callee->parameters[k];
            const Expr& argument = call.arguments[k];
            if (is_array(parameter) || is_handle(parameter) || changed_.contains(parameter)) continue;
            if (parameter->type == Type::Object || argument->op == Op::Absent ||
                (argument->op == Op::Address && argument->operands.size() != argument->var->shape.size()))
                continue;
            const Expr value =
                argument->op == Op::Address ? load(argument->var, argument->operands) : argument;
            if (const Expr known = stable(value, frame)) inner.values[parameter] = known;
        }
        for (std::size_t k = 0; k < call.arguments.size(); ++k)
            if (call.arguments[k]->op == Op::Address) add_view(*callee, k, call.arguments[k], frame, inner);
        active_.insert(call.callee);
        visit(callee->body, inner);
        active_.erase(call.callee);
    }

    /// The elements of a buffer are read first, since a message may leave some as they were.
    void visit_message(const Stmt& call, const Routine& callee, const Frame& frame) {
        const auto& buffers = callee.communication->buffers;
        for (std::size_t k = 0; k < call.arguments.size(); ++k) {
            const Expr& given = call.arguments[k];
            if (given->op != Op::Address) continue;
            const bool read_only = callee.parameters[k]->intent == Intent::In;
            const auto buffer = std::ranges::find(buffers, k, &Communication::Buffer::position);
            if (buffer == buffers.end() || !buffer->reach || !has_own_last_level(given->var)) {
                record_escape(given->var, frame, read_only);
                continue;
            }
            const Expr reach = stable(reach_at(callee, call, *buffer), frame);
            Subscripts at;
            for (const Expr& subscript : given->operands) at.push_back(stable(subscript, frame));
            at.resize(given->var->shape.size(), integer(0));
            const Var element = temporary("element", reach ? reach->type : Type::I32);
            at.back() = at.back() && reach ? add(at.back(), load(element)) : nullptr;
            enclosures_.push_back({++serial_, element, integer(0, element->type),
                                   reach ? add(reach, -1) : nullptr, integer(1, element->type)});
            record(given->var, Mode::Read, at, frame);
            if (!read_only) record(given->var, Mode::Write, at, frame);
            enclosures_.pop_back();
        }
    }

    void visit_unseen_call(const Stmt& call, const Routine* callee, const Frame& frame) {
        for (std::size_t k = 0; k < call.arguments.size(); ++k)
            if (call.arguments[k]->op == Op::Address)
                record_escape(call.arguments[k]->var, frame,
                              callee && k < callee->parameters.size() &&
                                  callee->parameters[k]->intent == Intent::In);
        if (call.runtime != Runtime::None) return;
        if (!callee || !has_body(*callee)) {
            if (only_ && only_->scope == Scope::Global && !(callee && callee->communication))
                record_escape(only_, frame);
        } else if (searched_.insert(call.callee).second) {
            const Frame blind{.is_callee = true};
            for (const Var& var : variables_of(*callee)) record_escape(var, blind, !changed_.contains(var));
            for_each_stmt(callee->body, [&](const Stmt& stmt) {
                const auto next = program_.routines.find(stmt.callee);
                if (next != program_.routines.end()) visit_unseen_call(stmt, &next->second, blind);
            });
        }
    }

    void add_view(const Routine& callee, std::size_t k, const Expr& argument, const Frame& frame,
                  Frame& inner) {
        const Var& parameter = callee.parameters[k];
        View outer{argument->var, [](const Subscripts& subscripts) { return subscripts; }};
        if (const auto view = frame.views.find(argument->var); view != frame.views.end())
            outer = view->second;
        else if (frame.is_callee && argument->var->scope != Scope::Global)
            return;
        const auto rebinds = [&](const Stmt& stmt) {
            const auto is_it = [&](const Expr& e) {
                return e && e->op == Op::Address && e->var == parameter;
            };
            return is_it(stmt.target) || (stmt.kind == Kind::Call && passes_handle(stmt, is_it));
        };
        const bool moves =
            (is_handle(parameter) || !parameter->links.empty()) && any_stmt(callee.body, rebinds);
        const Passing passing = describe(parameter, argument, frame, inner);
        inner.views[parameter] = {outer.var, [=](const Subscripts& subscripts) {
                                      const bool known = !moves && std::ranges::all_of(subscripts, is_known);
                                      return outer.translate(passing.element(known ? &subscripts : nullptr));
                                  }};
    }

    bool passes_handle(const Stmt& call, const std::function<bool(const Expr&)>& is_it) const {
        const auto callee = program_.routines.find(call.callee);
        if (callee == program_.routines.end()) return false;
        const auto& parameters = callee->second.parameters;
        for (std::size_t k = 0; k < std::min(parameters.size(), call.arguments.size()); ++k)
            if (is_it(call.arguments[k]) && parameters[k]->rebinds_argument) return true;
        return false;
    }

    /// The argument's subscripts in terms of the parameter's.
    struct Passing {
        Subscripts origin; ///< Of the first element; null where unknown.
        /// For each dimension of the parameter: which of the argument's it runs along, from where, how fast.
        struct Axis {
            std::size_t dimension;
            Expr lower, stride;
            bool keeps_subscripts = false;
        };
        std::vector<Axis> axes;

        Subscripts element(const Subscripts* subscripts) const {
            Subscripts result = origin;
            for (std::size_t k = 0; k < axes.size(); ++k) {
                const auto& [dimension, lower, stride, keeps_subscripts] = axes[k];
                Expr& at = result[dimension];
                if (subscripts && keeps_subscripts)
                    at = (*subscripts)[k];
                else
                    at = subscripts && at && lower && stride
                             ? add(at, mul(sub((*subscripts)[k], lower), stride))
                             : nullptr;
            }
            return result;
        }
    };

    Passing describe(const Var& parameter, const Expr& argument, const Frame& frame,
                     const Frame& inner) const {
        const Var& array = argument->var;
        const std::size_t rank = array->shape.size();
        Passing passing;
        std::vector<Expr> extents; // Of the axes.
        for (std::size_t d = 0; d < rank; ++d) {
            const Expr lower = lower_bound(array, static_cast<int>(d), argument->operands);
            const Expr given = d < argument->operands.size() ? argument->operands[d] : nullptr;
            const bool is_range = given && given->op == Op::Range;
            const Expr first = is_range ? given->operands[0] : given ? given : lower;
            passing.origin.push_back(stable(first, frame));
            if (given && !is_range) continue;
            passing.axes.push_back({d, nullptr, is_range ? stable(given->operands[2], frame) : integer(1)});
            const Expr last = is_range ? given->operands[1] : array->shape[d].upper;
            const bool dense = last && is_constant(passing.axes.back().stride, 1);
            extents.push_back(dense ? stable(sub(last, first), frame) : nullptr);
        }
        const auto& shape = parameter->shape;
        if (shape.empty()) return {passing.origin, {}};
        const auto span = [&](std::size_t k) {
            return shape[k].lower && shape[k].upper ? stable(sub(shape[k].upper, shape[k].lower), inner)
                                                    : nullptr;
        };

        bool conforms = passing.axes.size() == shape.size();
        for (std::size_t k = 1; conforms && k < shape.size() && !parameter->assumed_shape; ++k)
            if (shape[k].upper)
                conforms = extents[k] && span(k) && Polynomial(extents[k]) == Polynomial(span(k));
        if (!conforms && rank != 1) return {Subscripts(rank), {}};
        if (!conforms) { // The parameter's elements lie in sequence along the one dimension.
            Expr stride = passing.axes.empty() ? integer(1) : passing.axes[0].stride;
            passing.axes.resize(shape.size());
            for (std::size_t k = shape.size(); k-- > 0;) {
                passing.axes[k] = {0, nullptr, stride};
                stride = stride && span(k) ? mul(stride, add(span(k), 1)) : nullptr;
            }
        }
        for (std::size_t k = 0; k < shape.size(); ++k) {
            Passing::Axis& axis = passing.axes[k];
            axis.lower = stable(shape[k].lower, inner);
            axis.keeps_subscripts =
                conforms && !shape[k].lower && axis.dimension >= argument->operands.size();
        }
        return passing;
    }

    const Program& program_;
    Var only_;
    VarSet ignored_;
    VarSet changed_;
    std::set<int> changed_classes_;
    std::vector<Access> found_;
    std::vector<Enclosure> enclosures_;
    const Stmt* current_ = nullptr;
    std::set<std::string> active_, searched_;
    int serial_ = 0;
    int calls_ = 0;
};

} // namespace

bool leaves(const Stmt& stmt) {
    if (stmt.body.empty() && stmt.otherwise.empty()) return is_jump(stmt);
    std::set<int> inside{stmt.label};
    const auto escapes = [&](const Stmt& inner) {
        if (!is_jump(inner)) inside.insert(inner.label);
        return is_jump(inner) && (inner.kind == Kind::Return || !inside.contains(inner.label));
    };
    return any_stmt(stmt.body, escapes) || any_stmt(stmt.otherwise, escapes);
}

std::vector<Access> accesses_of(const Program& program, const Block& code, const Var& only) {
    return Collector(program, only).run(code);
}

std::vector<Access> accesses_of(const Program& program, const Stmt& stmt, const Var& only) {
    return Collector(program, only).run({&stmt, 1});
}

std::vector<Access> accesses_except(const Program& program, const Stmt& stmt, VarSet ignored) {
    return Collector(program, nullptr, std::move(ignored)).run({&stmt, 1});
}

bool is_safe_early(const Expr& expr) {
    return !any_node(expr, [](const Expr& node) {
        if (node->op == Op::Text || (node->var && node->op != Op::IsBound && node->var->is_optional))
            return true;
        if (node->var && !node->operands.empty())
            return is_handle(node->var) || !node->var->links.empty() ||
                   !std::ranges::all_of(node->operands, [](const Expr& e) { return e->op == Op::Integer; });
        const bool divides = node->op == Op::Div || node->op == Op::Rem || node->op == Op::Modulo;
        return divides && is_integer(node->type) && node->operands[1]->op != Op::Integer;
    });
}

Enclosure enclosure_of(const Stmt& loop) { return {0, loop.index, loop.first, loop.last, loop.step}; }

void enter(Facts& facts, const Enclosure& enclosure) {
    if (enclosure.index) facts.enter_loop(enclosure.index, enclosure.first, enclosure.last, enclosure.step);
    if (enclosure.condition) facts.assume(enclosure.condition);
}

} // namespace ebbtide::analysis
