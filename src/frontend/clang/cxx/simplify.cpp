#include "frontend/clang/cxx/simplify.h"

#include "frontend/clang/cxx/accesses.h"
#include "frontend/clang/usage.h"
#include "ir/build.h"

#include <algorithm>
#include <cctype>
#include <span>
#include <utility>

namespace ebbtide::frontend::cxx {
namespace {

using Declared = const c::Declaration*;

/// The local that the statement gives a value outright, or null.
Declared assigned_by(Code statement) {
    const bool assigns = statement->kind == Syntax::Assign && statement->text.empty() &&
                         (*statement)[0].kind == Syntax::Variable;
    return assigns && (*statement)[0].variable->kind == c::Declaration::Local ? (*statement)[0].variable
                                                                              : nullptr;
}

Code with_children(Builder& build, Code node, const std::function<Code(Code)>& change) {
    Codes children;
    children.reserve(node->children.size());
    for (const Code child : node->children) children.push_back(child ? change(child) : nullptr);
    return build.rebuild(*node, std::move(children));
}

bool is_jump(Code node) {
    return node->kind == Syntax::Goto || node->kind == Syntax::Return || node->kind == Syntax::Break ||
           node->kind == Syntax::Continue;
}

/// Splits objects into their fields, and drops what is never read or never runs.
class Pruner {
public:
    Pruner(Builder& build, Code body) : build_(build), censuses_(take_census(body)) {
        c::any_node(body, [&](const c::Node& node) {
            if (node.kind == Syntax::Goto) targets_.insert(node.text);
            return false;
        });
    }

    Code visit(Code node) {
        if (node->kind == Syntax::Member && (*node)[0].kind == Syntax::Variable &&
            splits((*node)[0].variable)) {
            build_.position = node->position;
            return build_.name(build_.part_of(*(*node)[0].variable, node->integer));
        }
        if (node->kind == Syntax::Statements && node->type->kind != c::Type::Void) {
            Codes items = visit_items(std::span((*node)[0].children).first((*node)[0].children.size() - 1));
            items.push_back(visit((*node)[0].children.back()));
            return build_.rebuild(*node, {build_.rebuild((*node)[0], std::move(items))});
        }
        if (node->kind == Syntax::Block) return build_.rebuild(*node, visit_items(node->children));
        return with_children(build_, node, [&](Code child) { return visit(child); });
    }

private:
    bool splits(Declared variable) {
        return variable->kind == c::Declaration::Local && variable->type->kind == c::Type::Struct &&
               !censuses_[variable].is_used_whole &&
               std::ranges::none_of(variable->type->fields, &c::Field::is_bit_field);
    }

    bool is_unread(Declared variable) {
        return variable->kind == c::Declaration::Local && censuses_[variable].reads == 0 &&
               variable->type->kind != c::Type::Struct;
    }

    Codes visit_items(std::span<const Code> items) {
        Codes kept;
        for (const Code item : items) {
            const bool is_reached = kept.empty() || !is_jump(kept.back());
            if (is_reached || item->kind == Syntax::Label || item->kind == Syntax::Case ||
                item->kind == Syntax::Declare)
                add(item, kept);
        }
        return kept;
    }

    void add(Code item, Codes& kept) {
        if (item->kind == Syntax::Declare) {
            const Declared variable = (*item)[0].variable;
            build_.position = item->position;
            if (splits(variable))
                for (std::size_t k = 0; k < variable->type->fields.size(); ++k)
                    kept.push_back(build_.declare(build_.part_of(*variable, static_cast<std::int64_t>(k))));
            else if (!is_unread(variable))
                kept.push_back(item);
            return;
        }
        if (item->kind == Syntax::Label && !targets_.contains(item->text)) return;
        if (item->kind == Syntax::Label && !kept.empty() && kept.back()->kind == Syntax::Goto &&
            kept.back()->text == item->text)
            kept.pop_back();
        if (const Declared variable = assigned_by(item); variable && is_unread(variable)) {
            item = &c::without_casts((*item)[1]);
            if (c::callee_name(*item) == "malloc") item = item->children[1];
        }
        if (c::callee_name(*item) == "free" && item->children.size() == 2 && c::is_null_pointer((*item)[1]))
            return;
        if (item->kind == Syntax::If && (*item)[0].kind == Syntax::Integer) {
            if (const Code taken = item->children[(*item)[0].integer != 0 ? 1 : 2])
                for (const Code inner : visit_items(taken->children)) kept.push_back(inner);
            return;
        }
        item = visit(item);
        const bool is_empty_choice = item->kind == Syntax::If && (*item)[1].children.empty() &&
                                     (!item->children[2] || (*item)[2].children.empty());
        if (is_empty_choice) item = item->children[0];
        if (!item->type || has_effects(item)) kept.push_back(item);
    }

    Builder& build_;
    Censuses censuses_;
    std::set<std::string> targets_;
};

/// Puts the value of a variable in place of its name, for as long as nothing changes either.
class Forwarder {
public:
    Forwarder(Builder& build, Code body) : build_(build), censuses_(take_census(body)), left_(censuses_) {}

    Code statement(Code node) {
        switch (node->kind) {
        case Syntax::Block: return with_children(build_, node, [&](Code item) { return statement(item); });
        case Syntax::If: return branch(node);
        case Syntax::For:
        case Syntax::Do:
        case Syntax::Switch:
        case Syntax::Directive: return region(node);
        case Syntax::Declare: return node;
        case Syntax::Case: facts_ = at_switch_; return node;
        case Syntax::Goto:
            if (const auto [known, is_new] = at_labels_.emplace(node->text, facts_); !is_new)
                intersect(known->second, facts_);
            return node;
        case Syntax::Label:
            // Only the user's own labels can be reached from below.
            if (std::isdigit(static_cast<unsigned char>(node->text[0])) == 0) facts_.clear();
            if (const auto known = at_labels_.find(node->text); known != at_labels_.end())
                intersect(facts_, known->second);
            return node;
        default: return simple(node);
        }
    }

private:
    struct Fact {
        Code value = nullptr;
        std::shared_ptr<const Footprint> reads;
        int depth = -1; ///< Of a costly value: that of the loops, into which it must not move.
    };
    using Facts = std::map<Declared, Fact>;

    static void intersect(Facts& facts, const Facts& other) {
        std::erase_if(facts, [&](const auto& fact) {
            const auto found = other.find(fact.first);
            return found == other.end() || found->second.value != fact.second.value;
        });
    }

    void forget(std::span<const Code> nodes) {
        Accesses accesses{build_.types, censuses_};
        for (const Code node : nodes) accesses.add(node);
        const Footprint& writes = accesses.writes;
        if (writes.variables.empty() && writes.memory.empty() && !writes.is_all_memory) return;
        std::erase_if(facts_, [&](const auto& fact) {
            return left_[fact.first].reads <= 0 || fact.second.reads->meets(writes);
        });
    }

    void forget(Code node) { forget(std::span(&node, 1)); }

    Code place(Code node) {
        if (node->kind == Syntax::Variable) return node;
        if (node->kind == Syntax::Member) return build_.rebuild(*node, {place(node->children[0])});
        return value(node);
    }

    Code value(Code node) {
        if (node->kind == Syntax::Variable) {
            const auto known = facts_.find(node->variable);
            --left_[node->variable].reads;
            return known != facts_.end() && (known->second.depth < 0 || known->second.depth == depth_)
                       ? known->second.value
                       : node;
        }
        if (node->kind == Syntax::Statements) {
            const Facts outer = facts_;
            const Code done = build_.rebuild(*node, {statement(node->children[0])});
            facts_ = outer;
            return done;
        }
        const bool names_place = node->kind == Syntax::Assign || node->kind == Syntax::Member ||
                                 c::is_increment(*node) || is_unary(node, "&") || is_decay(node);
        bool is_first = true;
        return with_children(build_, node, [&](Code child) {
            return (std::exchange(is_first, false) && names_place) || node->kind == Syntax::Clause
                       ? place(child)
                       : value(child);
        });
    }

    Code simple(Code node) {
        // Its own store comes last, and so does the work of a function that it calls.
        const bool acts_last = node->kind == Syntax::Assign || node->kind == Syntax::Call ||
                               node->kind == Syntax::Text || (node->type && c::is_increment(*node));
        if (acts_last)
            forget(node->children);
        else
            forget(node);
        node = value(node);
        forget(node);
        if (const Declared variable = assigned_by(node)) learn(variable, node->children[1]);
        return node;
    }

    void learn(Declared variable, Code value) {
        const c::Type& type = *variable->type;
        const Census& census = censuses_[variable];
        const bool is_object_pointer = type.kind == c::Type::Pointer && is_fixed_value(value);
        if (census.is_exposed || (type.kind != c::Type::Scalar && type.kind != c::Type::Pointer) ||
            !(variable->is_generated || is_object_pointer) || has_effects(value))
            return;
        int size = 0;
        bool is_costly = false, is_text = false;
        c::any_node(value, [&](const c::Node& part) {
            const bool computes =
                part.kind == Syntax::Binary || part.kind == Syntax::Call || part.kind == Syntax::Conditional;
            is_costly = is_costly || ++size > 24 ||
                        (computes && part.type->kind == c::Type::Scalar && ir::is_real(part.type->scalar));
            is_text = is_text || part.kind == Syntax::Text;
            return false;
        });
        if ((is_costly && census.reads > 1) || size > 400 ||
            (is_text && (!value->children.empty() || type.kind == c::Type::Scalar)))
            return;
        Accesses accesses{build_.types, censuses_};
        accesses.add(value);
        if (!accesses.reads.variables.insert(variable).second) return;
        // A number is better kept than read again in a loop.
        const bool stays_outside =
            is_costly || (type.kind == c::Type::Scalar && !accesses.reads.memory.empty());
        facts_[variable] = {value, std::make_shared<Footprint>(std::move(accesses.reads)),
                            stays_outside ? depth_ : -1};
    }

    Code branch(Code node) {
        forget(node->children[0]);
        Codes parts{value(node->children[0]), nullptr, nullptr};
        const Facts before = facts_;
        parts[1] = statement(node->children[1]);
        const Facts after_then = std::exchange(facts_, before);
        if (node->children[2]) parts[2] = statement(node->children[2]);
        if (parts[0]->kind != Syntax::Integer)
            intersect(facts_, after_then);
        else if (parts[0]->integer != 0)
            facts_ = after_then;
        return build_.rebuild(*node, std::move(parts));
    }

    /// Its parts may run many times, or not at all.
    Code region(Code node) {
        Codes parts = node->children;
        const std::size_t first = node->kind == Syntax::For ? 1 : 0;
        if (first > 0) parts[0] = statement(parts[0]);
        forget(std::span(parts).subspan(first));
        const Facts before = facts_;
        const Facts outer_switch = node->kind == Syntax::Switch ? std::exchange(at_switch_, before) : Facts{};
        ++depth_;
        for (Code& part : std::span(parts).subspan(first)) {
            if (part) part = part->kind == Syntax::Block ? statement(part) : value(part);
            facts_ = before;
        }
        --depth_;
        if (node->kind == Syntax::Switch) at_switch_ = outer_switch;
        return build_.rebuild(*node, std::move(parts));
    }

    Builder& build_;
    Censuses censuses_;
    Censuses left_; ///< The reads that are still to come.
    Facts facts_, at_switch_;
    std::map<std::string, Facts> at_labels_;
    int depth_ = 0;
};

/// Gives the tree the forms of C source, which the lowering knows best.
class Finisher {
public:
    explicit Finisher(Builder& build) : build_(build) {}

    Code visit(Code node) {
        if (node->kind == Syntax::Block) return build_.rebuild(*node, items_of(*node));
        if (node->kind == Syntax::Directive) ++directives_;
        node = with_children(build_, node, [&](Code child) { return visit(child); });
        if (node->kind == Syntax::Directive) --directives_;
        if (node->kind == Syntax::Statements && node->type->kind == c::Type::Void) return sequence(node);
        const bool is_wrapped = (node->kind == Syntax::For || node->kind == Syntax::Directive) &&
                                node->children[0] && (*node)[0].children.size() == 1;
        if (!is_wrapped) return node;
        Codes parts = node->children;
        parts[0] = parts[0]->children[0];
        return build_.rebuild(*node, std::move(parts));
    }

private:
    /// With commas, if it has only expressions.
    Code sequence(Code node) {
        const Codes& items = (*node)[0].children;
        if (items.empty() || !std::ranges::all_of(items, &c::Node::type)) return node;
        Code all = items[0];
        for (const Code item : std::span(items).subspan(1))
            all = build_.make(Syntax::Binary, item->type, {all, item}, ",");
        return all;
    }

    /// A variable is declared where it gets its first value, if that is in the same block.
    Codes items_of(const c::Node& block) {
        Codes items;
        std::map<Declared, std::size_t> unmentioned;
        const std::function<void(Code)> add = [&](Code item) {
            if (item->kind == Syntax::For && directives_ == 0 && (*item)[0].children.size() > 2) {
                for (const Code first : (*item)[0].children) add(first);
                Codes parts = item->children;
                parts[0] = build_.block({});
                item = build_.rebuild(*item, std::move(parts));
            }
            if (item->kind == Syntax::Label || item->kind == Syntax::Case || item->kind == Syntax::Goto)
                unmentioned.clear();
            const Declared assigned = assigned_by(item);
            c::any_node(assigned ? item->children[1] : item, [&](const c::Node& part) {
                unmentioned.erase(part.variable);
                return false;
            });
            item = visit(item);
            if (const auto declared = unmentioned.extract(assigned);
                declared && assigned->type->kind != c::Type::Struct) {
                const_cast<c::Declaration*>(assigned)->initialiser = item->children[1];
                items[declared.mapped()] = nullptr;
                build_.position = item->position;
                item = build_.declare(assigned);
            } else if (item->kind == Syntax::Declare) {
                unmentioned[(*item)[0].variable] = items.size();
            }
            items.push_back(item);
        };
        for (const Code item : block.children) add(item);
        std::erase(items, nullptr);
        return items;
    }

    Builder& build_;
    int directives_ = 0;
};

} // namespace

Code simplified(Builder& build, Code body) {
    constexpr int most_rounds = 60;
    for (int round = 0; round < most_rounds; ++round) {
        const Code pruned = Pruner(build, body).visit(body);
        const Code next = Forwarder(build, pruned).statement(pruned);
        if (std::exchange(body, next) == next) break;
    }
    return Finisher(build).visit(body);
}

} // namespace ebbtide::frontend::cxx
