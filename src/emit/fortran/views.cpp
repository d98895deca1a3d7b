#include "emit/fortran/views.h"

#include "emit/fortran/parts.h"
#include "emit/fortran/source_file.h"
#include "emit/lower.h"
#include "emit/names.h"
#include "emit/scopes.h"
#include "emit/snippets.h"
#include "ir/build.h"
#include "ir/members.h"
#include "ir/runtime.h"
#include "ir/walk.h"

#include <algorithm>

namespace ebbtide::emit::fortran {
namespace {

using namespace ir;
using Verb = Accessors::Verb;

/// What a pointer must stand for.
struct View {
    Var var;                  ///< The private variable or member; or the owner that is of an extension.
    Var field;                ///< The extension's, or null.
    std::vector<Expr> prefix; ///< Selects the one element of the owner.

    const Var& pattern() const { return var->owner ? var->field : var; }
    /// The Object that the pointer is got from, or null.
    const Var& object() const { return field ? var : var->owner; }
    bool is_handle() const { return !field && ir::is_handle(pattern()); }
    bool is_fixed() const { return !object() && !is_handle(); }
    bool operator==(const View& other) const {
        return var == other.var && field == other.field && std::ranges::equal(prefix, other.prefix, same);
    }
};

bool may_rebind(const Stmt& stmt) {
    const bool sets_handle = stmt.target && stmt.target->op == Op::Address && !stmt.target->var->generated;
    const bool moves = stmt.kind == Kind::Bind && stmt.target->var->storage == Storage::Allocatable;
    const bool copies = stmt.kind == Kind::Assign && stmt.target->type == Type::Object;
    const bool hides = stmt.kind == Kind::Opaque && (!stmt.written.empty() || stmt.effect != Effect::None);
    return sets_handle || moves || copies || hides ||
           (stmt.kind == Kind::Call && stmt.runtime == Runtime::None);
}

/// Whether the pointer, set before `stmt`, is right all through it.
bool survives(const View& view, const Stmt& stmt) {
    if (view.is_fixed()) return true;
    VarSet read;
    for (const Expr& subscript : view.prefix) collect_variables(subscript, read);
    const auto is_complex = [](const Var& var) {
        return is_array(var) || var->owner || var->alias_class != 0;
    };
    const auto spoils = [&](const Stmt& inner) {
        return may_rebind(inner) || (inner.target && read.contains(inner.target->var)) ||
               (inner.index && read.contains(inner.index));
    };
    return std::ranges::none_of(read, is_complex) && !spoils(stmt) && !any_stmt(stmt.body, spoils) &&
           !any_stmt(stmt.otherwise, spoils);
}

/// A question about a dimension is one about the first owner that has it.
Expr asked_of_owner(const Expr& node) {
    if (node->op != Op::LowerBound && node->op != Op::UpperBound && node->op != Op::IsBound) return node;
    if (!node->var->owner) return node;
    const Part part = part_with(node->var, node->op == Op::IsBound ? node->operands.size() : node->integer);
    Node copy = *node;
    copy.var = node->op == Op::IsBound && !part.is_handle() ? root_of(node->var) : part.var;
    return copy.var == node->var ? node : std::make_shared<const Node>(std::move(copy));
}

class Viewer {
public:
    Viewer(Program& program, const Routine& routine, Accessors& accessors)
        : program_(program), routine_(routine), accessors_(accessors) {}

    void run(Block& block) {
        Block result;
        std::vector<View> current;
        for (Stmt& stmt : block) {
            if (stmt.position.file) position_ = stmt.position;
            if (stmt.kind == Kind::While) test_inside(stmt);
            Block after;
            while (const std::optional<View> view = next_view(stmt))
                supply(*view, stmt, current, result, after);
            if (stmt.kind == Kind::Call && stmt.runtime == Runtime::None) cast_arguments(stmt, result);
            std::erase_if(current, [&](const View& view) { return !survives(view, stmt); });
            enter(stmt);
            result.push_back(std::move(stmt));
            append(result, std::move(after));
        }
        block = std::move(result);
    }

    /// What a snippet does not name needs no pointer.
    void forget_unnamed(Stmt& stmt) const {
        const auto forget = [&](const Snippet& snippet, std::vector<Expr>& operands) {
            std::string text = snippet.text;
            for (const std::string& declaration : snippet.declarations) text += " " + declaration;
            const std::set<std::size_t> named = placeholders_in(text);
            for (std::size_t k = 0; k < operands.size(); ++k)
                if (!named.contains(k) && operands[k]->var && obstacle_in(operands[k]->var))
                    operands[k] = absent(operands[k]->type);
        };
        if (stmt.snippet) forget(*stmt.snippet, stmt.arguments);
        replace_exprs(stmt, [&](const Expr& expr) {
            return rewrite(expr, [&](const Expr& node) {
                if (!node->snippet) return asked_of_owner(node);
                std::vector<Expr> operands = node->operands;
                forget(*node->snippet, operands);
                return operands == node->operands ? node : rebuild(node, std::move(operands));
            });
        });
    }

    /// Otherwise it can name all that it uses as it is.
    bool may_need_pointers() const {
        return std::ranges::any_of(variables_of(routine_.body),
                                   [&](const Var& var) { return var->object || obstacle_in(var); });
    }

    VarSet extensions; ///< The pointers that are null where the object is of another type.

private:
    bool is_hidden(const Var& declared) const {
        if (!declared->is_private || declared->container.empty()) return false;
        const auto [hidden, is_new] = hidden_.try_emplace(declared);
        if (!is_new) return hidden->second;
        const std::string unit = unit_of(program_, declared->container, declared->position);
        return hidden->second = unit != routine_.container && unit != routine_.submodule;
    }

    /// The first on the way from the root, without its prefix.
    std::optional<View> obstacle_in(const Var& var) const {
        if (!var->owner) {
            const bool is_in_module = var->scope == Scope::Global && var->host.empty() && !var->common;
            return is_in_module && is_hidden(var) ? std::optional(View{var}) : std::nullopt;
        }
        if (std::optional<View> outer = obstacle_in(var->owner)) return outer;
        const ObjectType& type = *var->owner->object;
        if (type.is_polymorphic && type.name != var->field->host &&
            std::ranges::count(type.fields, var->field) == 0)
            return View{var->owner, var->field};
        return is_hidden(var->field) ? std::optional(View{var}) : std::nullopt;
    }

    std::optional<View> view_for(const Expr& node) const {
        std::optional<View> view = node->var ? obstacle_in(node->var) : std::nullopt;
        if (!view || !view->object()) return view;
        for (std::size_t d = 0; d < view->object()->shape.size(); ++d) {
            const bool is_given = d < node->operands.size();
            if (is_given ? node->operands[d]->op == Op::Range
                         : !node->var->unit_dimensions.contains(static_cast<int>(d)))
                throw Refusal(position_,
                              "the derivative cannot name '" + node->var->name + "' in a whole array here",
                              "make the component public, or use it in a loop over the elements");
            view->prefix.push_back(is_given ? node->operands[d] : integer(0));
        }
        return view;
    }

    /// Operands first, so that a prefix needs no pointer itself.
    std::optional<View> first_view(const Expr& expr, const std::function<bool(const View&)>& fits) const {
        for (const Expr& operand : expr->operands)
            if (std::optional<View> view = first_view(operand, fits)) return view;
        std::optional<View> view = view_for(expr);
        return view && fits(*view) ? view : std::nullopt;
    }

    std::optional<View> own_view(const Stmt& stmt, const std::function<bool(const View&)>& fits) const {
        std::optional<View> found;
        for_each_expr(stmt, [&](const Expr& expr) {
            if (!found) found = first_view(expr, fits);
        });
        return found;
    }

    /// One of `inner`, or of what it holds, that can be set before `outer`.
    std::optional<View> hoisted_view(const Stmt& outer, const Stmt& inner, bool is_conditional) const {
        const auto fits = [&](const View& view) {
            const auto is_hidden_var = [&](const Expr& node) { return node->var && obstacle_in(node->var); };
            const bool is_settled = std::ranges::none_of(
                view.prefix, [&](const Expr& subscript) { return any_node(subscript, is_hidden_var); });
            const bool has_subscripts =
                view.object() && view.object()->unit_dimensions.size() < view.prefix.size();
            return is_settled && !root_of(view.var)->is_thread_local && !(is_conditional && has_subscripts) &&
                   !outer.parallel.privates.contains(root_of(view.var)) && survives(view, outer);
        };
        if (std::optional<View> view = own_view(inner, fits)) return view;
        if (runs_in_parallel(inner) && &inner != &outer &&
            std::ranges::any_of(inner.parallel.privates,
                                [](const Var& var) { return var->object != nullptr; }))
            return std::nullopt;
        for (const Block* block : {&inner.body, &inner.otherwise})
            for (const Stmt& nested : *block)
                if (std::optional<View> view =
                        hoisted_view(outer, nested, is_conditional || inner.kind != Kind::For))
                    return view;
        return std::nullopt;
    }

    std::optional<View> next_view(const Stmt& stmt) const {
        if (std::optional<View> view = own_view(stmt, [](const View&) { return true; })) return view;
        return hoisted_view(stmt, stmt, false);
    }

    /// A test is made many times, and its pointers may go stale in between.
    void test_inside(Stmt& loop) const {
        if (!own_view(loop, [&](const View& view) { return !survives(view, loop); })) return;
        if (loop.label == 0) loop.label = new_label();
        loop.body.insert(loop.body.begin(),
                         if_then(negation(loop.value), {Stmt{.kind = Kind::Exit, .label = loop.label}}));
        loop.value = boolean(true);
    }

    /// The handles that `stmt` may set, or that must be allocatables.
    std::vector<Expr> handles_set_by(const Stmt& stmt) const {
        std::vector<Expr> handles;
        if (stmt.target) handles.push_back(stmt.target);
        if (stmt.kind == Kind::Bind && stmt.value &&
            part_with(stmt.target->var, stmt.target->operands.size()).storage == Storage::Allocatable)
            handles.push_back(stmt.value);
        for (std::size_t k = 0; k < stmt.arguments.size() && stmt.runtime == Runtime::None; ++k) {
            const Expr& given = stmt.arguments[k];
            if (!given->var) continue;
            const auto& parameters =
                stmt.snippet ? routine_.parameters : program_.routines.at(stmt.callee).parameters;
            if (stmt.snippet ? stmt.written.contains(given->var) || mentions(stmt.snippet->text, "allocated")
                             : k < parameters.size() && parameters[k]->rebinds_argument)
                handles.push_back(given);
        }
        return handles;
    }

    void supply(const View& view, Stmt& stmt, std::vector<View>& current, Block& before, Block& after) {
        const bool is_set =
            view.is_handle() && std::ranges::any_of(handles_set_by(stmt), [&](const Expr& handle) {
                return handle->op == Op::Address && handle->var == view.var &&
                       handle->operands.size() == view.prefix.size() && view_for(handle) == view;
            });
        const bool moves = is_set && view.pattern()->storage == Storage::Allocatable;
        const Var twin = moves ? made(handle_like(view.var, Storage::Allocatable)) : twin_of(view);
        if (moves) {
            before.push_back(access(view, Verb::Take, twin));
        } else if (std::ranges::count(current, view) == 0) {
            append(before, guarded(view, access(view, Verb::Reach, twin)));
            current.push_back(view);
        }
        if (is_set) after.push_back(access(view, Verb::Give, twin));

        const auto replace = [&](const Expr& node) {
            return view_for(node) == view ? moved(node, view, twin) : node;
        };
        replace_exprs(stmt, [&](const Expr& expr) { return rewrite(expr, replace); });
        if (!survives(view, stmt) || root_of(view.var)->is_thread_local) return;
        rewrite(stmt.body, replace);
        rewrite(stmt.otherwise, replace);
    }

    static Expr moved(const Expr& node, const View& view, const Var& twin) {
        Node copy = *node;
        copy.var = counterpart(node->var, view.var, twin);
        const std::size_t dropped = view.prefix.size();
        copy.operands.erase(copy.operands.begin(),
                            copy.operands.begin() +
                                static_cast<std::ptrdiff_t>(std::min(dropped, copy.operands.size())));
        if (!view.is_handle()) copy.operands.insert(copy.operands.begin(), integer(0));
        if (node->op == Op::LowerBound || node->op == Op::UpperBound)
            copy.integer += (view.is_handle() ? 0 : 1) - static_cast<std::int64_t>(dropped);
        return std::make_shared<const Node>(std::move(copy));
    }

    Stmt access(const View& view, Verb verb, const Var& twin) {
        if (view.field) return ir::bind(twin, address(view.var, view.prefix));
        std::vector<Expr> arguments = {address(twin)};
        if (view.object()) arguments.insert(arguments.begin(), address(view.object(), view.prefix));
        return call(accessors_.of(view.var, verb), std::move(arguments));
    }

    /// The pointer may be set where the owner does not exist, and is then not used.
    static Block guarded(const View& view, Stmt stmt) {
        Block block = {std::move(stmt)};
        if (!view.object()) return block;
        const std::vector<Part> parts = parts_of(view.object());
        for (auto part = parts.rbegin(); part != parts.rend(); ++part)
            if (part->is_handle() || (!part->var->owner && part->var->is_optional)) {
                std::vector<Expr> prefix = view.prefix;
                prefix.resize(part->first);
                block = {if_then(is_bound(part->var, std::move(prefix)), std::move(block))};
            }
        return block;
    }

    Var made(const Var& local) {
        for (Stmt* loop : parallel_) {
            loop->parallel.privates.insert(local);
            loop->parallel.simd = false;
        }
        return local;
    }

    Var pointer_to(const std::string& name, const Var& like, std::size_t rank) {
        const Var pointer = temporary_array(name, like->type, std::vector<Dimension>(rank));
        pointer->object = like->object;
        if (rank == 0) {
            pointer->shape = {{integer(0), integer(0)}};
            pointer->unit_dimensions = {0};
        }
        return made(pointer);
    }

    Var twin_of(const View& view) {
        for (const auto& [known, twin] : twins_)
            if (known == view) return twin;
        Var twin = view.field ? pointer_to(view.var->name, view.var, 0)
                              : made(handle_like(view.var, Storage::Pointer));
        if (view.field) {
            twin->object = declarer_of(view.field, program_);
            if (!twin->object)
                cannot_print(position_, "the component '" + view.field->name + "'", Language::Fortran);
            twin->name += "_" + twin->object->name;
        }
        if (view.field) extensions.insert(twin);
        twins_.emplace_back(view, twin);
        return twin;
    }

    void cast_arguments(Stmt& stmt, Block& before) {
        const std::vector<Var>& parameters = program_.routines.at(stmt.callee).parameters;
        for (std::size_t k = 0; k < stmt.arguments.size() && k < parameters.size(); ++k) {
            Expr& given = stmt.arguments[k];
            const Cast cast = given->op == Op::Address ? cast_between(given->var, parameters[k]) : Cast::None;
            if (cast != Cast::Down && cast != Cast::Either) continue;
            const std::string type = parameters[k]->object ? parameters[k]->object->name : "number";
            const Var pointer =
                pointer_to("as_" + type, parameters[k], rank_of(parts_of(parameters[k]).front()));
            before.push_back(ir::bind(pointer, given, stmt.position));
            // A null pointer is an absent argument.
            if (parameters[k]->is_optional)
                before.back() =
                    if_then(is_bound(given->var, given->var->unit_dimensions.empty() ? given->operands
                                                                                     : std::vector<Expr>()),
                            {before.back()}, {ir::bind(pointer, nullptr)});
            given = address(pointer);
        }
    }

    void enter(Stmt& stmt) {
        const bool is_parallel = runs_in_parallel(stmt);
        std::vector<std::pair<View, Var>> shared;
        if (is_parallel) {
            parallel_.push_back(&stmt);
            twins_.swap(shared);
        }
        run(stmt.body);
        run(stmt.otherwise);
        if (!is_parallel) return;
        parallel_.pop_back();
        twins_.swap(shared);
    }

    Program& program_;
    const Routine& routine_;
    Accessors& accessors_;
    Position position_;
    mutable VarMap<bool> hidden_; ///< Remembered, since each answer searches the files.
    std::vector<std::pair<View, Var>> twins_;
    std::vector<Stmt*> parallel_; ///< The loops around the present statement.
};

/// What is done to every member that an object may have passes over those of extensions that it is not of.
void skip_missing_members(Block& block, const VarSet& extensions) {
    const auto pointer_of = [&](const Expr& node) {
        return node->var && node->var->owner && extensions.contains(root_of(node->var)) ? root_of(node->var)
                                                                                        : nullptr;
    };
    Block result;
    for (Stmt& stmt : block) {
        VarSet needed;
        replace_exprs(stmt, [&](const Expr& expr) {
            return rewrite(expr, [&](const Expr& node) {
                const Var pointer = pointer_of(node);
                if (pointer && node->op != Op::IsBound) needed.insert(pointer);
                if (!pointer || node->op != Op::IsBound || stmt.kind != Kind::If) return node;
                Expr exists = load(temporary("exists", Type::Bool));
                result.push_back(
                    if_then(is_bound(pointer), {assign(exists, node)}, {assign(exists, boolean(false))}));
                return exists;
            });
        });
        const bool is_simple =
            stmt.kind == Kind::Assign || (stmt.kind >= Kind::Allocate && stmt.kind <= Kind::Pop);
        for (const Var& pointer : needed)
            if (is_simple) stmt = if_then(is_bound(pointer), {stmt});
        result.push_back(std::move(stmt));
    }
    block = std::move(result);
}

} // namespace

void view_hidden_storage(Program& program, const std::string& key, Accessors& accessors) {
    Routine& routine = program.routines.at(key);
    Viewer viewer(program, routine, accessors);
    if (!viewer.may_need_pointers()) return;
    for_each_stmt(routine.body, [&](Stmt& stmt) { viewer.forget_unnamed(stmt); });
    // The accessors search the program, this routine included.
    Block body = routine.body;
    viewer.run(body);
    if (!viewer.extensions.empty())
        for_each_block(body, [&](Block& block) { skip_missing_members(block, viewer.extensions); });
    routine.body = std::move(body);
}

} // namespace ebbtide::emit::fortran
