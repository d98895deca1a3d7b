#include "transform/derive/protect.h"

#include "analysis/calls.h"
#include "analysis/effects.h"
#include "analysis/regions.h"
#include "ir/build.h"
#include "ir/walk.h"
#include "transform/derive/shadows.h"
#include "transform/prepare/inline_calls.h"

#include <algorithm>

namespace ebbtide::transform {
using namespace ir;
using analysis::Accesses;
namespace {

void surround(Block& body, Block before, Block after) {
    append(before, std::move(body));
    append(before, std::move(after));
    body = std::move(before);
}

/// Whether the first statement to name `array` assigns every element without reading any.
bool is_overwritten_first(const Block& body, const Var& array) {
    const auto first =
        std::ranges::find_if(body, [&](const Stmt& stmt) { return variables_of(stmt).contains(array); });
    if (first == body.end() || array->alias_class != 0) return false;
    const Stmt* loop = &*first;
    std::vector<Expr> indices;
    for (const Dimension& dimension : whole_extent(array)) {
        if (!indices.empty()) loop = loop->body.size() == 1 ? loop->body.data() : nullptr;
        if (loop == nullptr || loop->kind != Kind::For || loop->label != 0 || !is_constant(loop->step, 1) ||
            !same(loop->first, dimension.lower) || !same(loop->last, dimension.upper))
            return false;
        indices.push_back(load(loop->index));
    }
    if (indices.empty()) return false;
    const auto use = std::ranges::find_if(
        loop->body, [&](const Stmt& stmt) { return variables_of(stmt).contains(array); });
    const Expr element = load(array, indices);
    const bool other_elements = any_stmt(loop->body, [&](const Stmt& stmt) {
        bool found = false;
        for_each_expr(stmt, [&](const Expr& expr) {
            found |=
                any_node(expr, [&](const Expr& node) { return node->var == array && !same(node, element); });
        });
        return found;
    });
    return use != loop->body.end() && use->kind == Kind::Assign && !use->accumulate &&
           same(use->target, element) && !variables_of(use->value).contains(array) && !other_elements;
}

void protect_box(Routine& routine, const Var& var, analysis::Region region, JournalMode mode) {
    Block before;
    Block after;
    const auto freeze = [&](Expr& value) {
        const auto changes = [](const Expr& node) { return node->op == Op::Load; };
        if (mode == JournalMode::Clear || !any_node(value, changes)) return;
        const Expr copy = load(temporary(var->name + "_bound", value->type));
        before.push_back(assign(copy, value));
        value = copy;
    };
    std::vector<Dimension>& box = region.box;
    if (!has_known_extent(var, routine.language)) {
        box[0].upper = select(region.nonempty, box[0].upper, add(box[0].lower, -1));
        for (Dimension& dimension : box) {
            freeze(dimension.lower);
            freeze(dimension.upper);
        }
    }
    const Var saved = box.empty() ? temporary(var->name + "_entry", var->type)
                                  : temporary_array(var->name + "_entry", var->type, box);
    const auto each = [&](const std::string& remark,
                          const std::function<Stmt(const Expr&, const Expr&)>& make) {
        Stmt nest = for_each_element(box, routine.language, [&](const std::vector<Expr>& at) {
            Stmt stmt = make(load(var, at), load(saved, at));
            stmt.position = routine.position;
            return stmt;
        });
        nest.remark = remark;
        return nest;
    };
    if (mode != JournalMode::Clear) {
        if (!box.empty()) before.push_back(allocate_pooled(saved, box, false));
        before.push_back(each("keep the caller's " + var->name,
                              [](const Expr& element, const Expr& copy) { return assign(copy, element); }));
        const auto put_back = mode == JournalMode::Restore ? assign : accumulate;
        after.push_back(
            each("give back the caller's " + var->name,
                 [&](const Expr& element, const Expr& copy) { return put_back(element, copy, {}); }));
        if (!box.empty()) after.push_back(free_pooled(saved));
    }
    if (mode != JournalMode::Restore)
        before.push_back(each(var->name + " starts at zero", [](const Expr& element, const Expr&) {
            return assign(element, number(0, element->type));
        }));
    surround(routine.body, std::move(before), std::move(after));
}

/// Tells a journal of each access. Every pointer that may stand for the array has a companion that holds
/// the journal while it does, and 0 while it points elsewhere.
class JournalKeeper {
public:
    JournalKeeper(const Program& program, Routine& routine, const Var& array, JournalMode mode)
        : program_(program), effects_(program), routine_(routine), array_(array), mode_(mode),
          accesses_(mode == JournalMode::Restore ? Accesses::Writes : Accesses::All) {}

    void run() {
        inline_calls(program_, routine_, [&](const Stmt& call) {
            return std::ranges::any_of(touched_by(call),
                                       [&](const Var& var) { return !region_of(call, var); });
        });
        adopt_new_pointers();
        Block before;
        for (const Var& var : variables_of(routine_.body))
            if (may_alias(var, array_) && var != array_) before.push_back(assign(companion(var), integer(0)));
        before.push_back(call(Runtime::OpenJournal,
                              {integer(static_cast<int>(mode_)), integer(bytes_of(array_->type))},
                              companion(array_)));
        instrument(routine_.body);
        surround(routine_.body, std::move(before), {call(Runtime::CloseJournal, {companion(array_)})});
    }

private:
    /// Inlining leaves pointers to the array that alias analysis has not seen.
    void adopt_new_pointers() {
        for_each_stmt(routine_.body, [&](const Stmt& stmt) {
            if (stmt.kind != Kind::Bind || !stmt.value || stmt.target->var->alias_class != 0) return;
            const Var& storage = stmt.value->var;
            if (storage->alias_class == 0) storage->alias_class = storage->id;
            stmt.target->var->alias_class = storage->alias_class;
        });
    }

    Expr companion(const Var& var) {
        Var& journal = companions_[var];
        if (!journal) journal = temporary(var->name + "_journal", Type::I64);
        return load(journal);
    }

    VarSet touched_by(const Stmt& stmt) const {
        analysis::Effects effects = effects_.of(stmt);
        if (accesses_ == Accesses::All) effects.writes.merge(effects.reads);
        std::erase_if(effects.writes, [&](const Var& var) { return !may_alias(var, array_); });
        return effects.writes;
    }

    std::optional<analysis::Region> region_of(const Stmt& stmt, const Var& var) const {
        return analysis::accessed_region(program_, routine_.language, {stmt}, var, accesses_,
                                         analysis::Fit::Inside);
    }

    void instrument(Block& block) {
        Block result;
        for (Stmt& stmt : block) {
            const Expr& moved = stmt.kind == Kind::Push ? stmt.value : stmt.target;
            if (moved && moved->op == Op::Address) {
                follow_handle(std::move(stmt), result);
                continue;
            }
            if (stmt.runtime == Runtime::None && !touch_regions(stmt, result)) touch_elements(stmt, result);
            result.push_back(std::move(stmt));
        }
        block = std::move(result);
    }

    void follow_handle(Stmt stmt, Block& out) {
        const Var handle = (stmt.kind == Kind::Push ? stmt.value : stmt.target)->var;
        const bool ours = may_alias(handle, array_);
        if (ours && stmt.kind == Kind::Pop) out.push_back(pop(stmt.tape, companion(handle)));
        if (ours && (stmt.kind == Kind::Bind || stmt.kind == Kind::Allocate))
            out.push_back(assign(companion(handle), stmt.value ? companion(stmt.value->var) : integer(0)));
        const Var pushed_on = ours && stmt.kind == Kind::Push ? stmt.tape : nullptr;
        out.push_back(std::move(stmt));
        if (pushed_on) out.push_back(push(pushed_on, companion(handle)));
    }

    bool touch_regions(const Stmt& stmt, Block& out) {
        const auto is_ours = [&](const Var& var) { return may_alias(var, array_); };
        const bool saves_handle =
            any_stmt(stmt.body,
                     [](const Stmt& inner) {
                         return inner.kind == Kind::Push && inner.value->op == Op::Address;
                     }) ||
            any_stmt(stmt.otherwise, [](const Stmt& inner) {
                return inner.kind == Kind::Push && inner.value->op == Op::Address;
            });
        if (saves_handle || std::ranges::any_of(effects_.of(stmt).rebinds, is_ours)) return false;
        Block touches;
        for (const Var& var : touched_by(stmt)) {
            const auto region = region_of(stmt, var);
            if (!region) return false;
            std::vector<Expr> first;
            std::vector<Expr> last;
            for (const auto& [lower, upper] : region->box) {
                first.push_back(lower);
                last.push_back(upper);
            }
            Stmt touch = call(Runtime::Touch, {companion(var), address(var, first), address(var, last)});
            touches.push_back(is_constant(region->nonempty, 1)
                                  ? std::move(touch)
                                  : if_then(region->nonempty, {std::move(touch)}));
        }
        append(out, std::move(touches));
        return true;
    }

    void touch_elements(Stmt& stmt, Block& out) {
        if (stmt.kind == Kind::Call || stmt.kind == Kind::Opaque) {
            for (const Var& var : touched_by(stmt))
                if (var->scope == Scope::Global ||
                    std::ranges::any_of(stmt.arguments, [&](const Expr& argument) {
                        return argument->op == Op::Address && argument->var == var;
                    }))
                    throw Refusal(stmt.position.file ? stmt.position : routine_.position,
                                  "the part of '" + array_->name +
                                      "' that this statement reaches cannot be told",
                                  "declare the array's extent in '" + routine_.name + "'");
        }
        for_each_expr(stmt, [&](const Expr& expr) {
            for_each_node(expr, [&](const Expr& node) {
                if (node->op != Op::Load || !may_alias(node->var, array_) ||
                    (accesses_ == Accesses::Writes && node != stmt.target))
                    return;
                const Expr element = address(node->var, node->operands);
                out.push_back(call(Runtime::Touch, {companion(node->var), element, element}));
            });
        });
        stmt.parallel = {};
        instrument(stmt.body);
        instrument(stmt.otherwise);
    }

    const Program& program_;
    analysis::EffectAnalysis effects_;
    Routine& routine_;
    Var array_;
    JournalMode mode_;
    Accesses accesses_;
    VarMap<Var> companions_;
};

} // namespace

void protect(const Program& program, Routine& routine, const Var& var, JournalMode mode) {
    if (has_known_extent(var, routine.language)) {
        if (mode != JournalMode::Clear || !is_overwritten_first(routine.body, var))
            protect_box(routine, var, {whole_extent(var), boolean(true)}, mode);
        return;
    }
    const Accesses accesses = mode == JournalMode::Restore ? Accesses::Writes : Accesses::All;
    const auto region = var->alias_class != 0
                            ? std::nullopt
                            : analysis::accessed_region(program, routine.language, routine.body, var,
                                                        accesses, analysis::Fit::Inside);
    if (region)
        protect_box(routine, var, *region, mode);
    else
        JournalKeeper(program, routine, var, mode).run();
}

} // namespace ebbtide::transform
