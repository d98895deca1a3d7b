#include "transform/mpi/channels.h"

#include "analysis/calls.h"
#include "ir/build.h"
#include "ir/walk.h"

#include <algorithm>

namespace ebbtide::transform::mpi {
using namespace ir;
using Role = Communication::Role;
namespace {

bool has_reals(const Site& site) {
    return std::ranges::any_of(site.communication->buffers, [&](const Communication::Buffer& buffer) {
        const Expr& given = site.call.arguments[buffer.position];
        return given->op == Op::Address && is_real(given->type);
    });
}

/// The root's side of a collective may be the only one with a buffer.
bool has_other_elements(const Site& site) {
    return !has_reals(site) &&
           std::ranges::any_of(site.communication->buffers, [&](const Communication::Buffer& buffer) {
               const Expr& given = site.call.arguments[buffer.position];
               return given->op == Op::Address && constant_name(given).empty();
           });
}

bool sends_bytes(const Site& site) {
    const std::string type = constant_name(site.call.arguments[site.operation.find('t')]);
    return type == "mpi_byte" || type == "mpi_char" || type == "mpi_packed";
}

std::vector<Expr> tags_of(const Site& site) {
    std::vector<Expr> tags;
    for (std::size_t k = 0; k < site.operation.arguments.size(); ++k)
        if (site.operation.arguments[k] == 'g') tags.push_back(site.call.arguments[k]);
    return tags;
}

bool may_share_tag(const Site& a, const Site& b) {
    const auto is_fixed = [](const Expr& tag) { return integer_value(tag).value_or(-1) >= 0; };
    for (const Expr& ours : tags_of(a))
        for (const Expr& theirs : tags_of(b))
            if (!is_fixed(ours) || !is_fixed(theirs) || ours->integer == theirs->integer) return true;
    return false;
}

/// All ranks give a collective the same operator and root.
bool differ_in_constants(const Site& a, const Site& b) {
    const auto is_operator = [](const std::string& name) {
        return name.ends_with("_sum") || name.ends_with("_prod") || name.ends_with("_max") ||
               name.ends_with("_min") || name.ends_with("loc");
    };
    for (const char letter : {'o', 'r'}) {
        if (!a.operation.has(letter)) continue;
        const std::size_t k = a.operation.find(letter);
        const Expr &ours = a.call.arguments[k], &theirs = b.call.arguments[k];
        const std::string our_name = constant_name(ours), their_name = constant_name(theirs);
        if (letter == 'o' && is_operator(our_name) && is_operator(their_name) && our_name != their_name)
            return true;
        // Fortran's `mpif.h` makes numbers of the operators too.
        if (integer_value(ours) && integer_value(theirs) && ours->integer != theirs->integer) return true;
    }
    return false;
}

/// Ranks meet in different calls of a collective where a test sends them different ways: into the two arms of
/// a branch, past a jump, or into two branches. Nothing tells that `is_root` is the opposite of `is_worker`.
class Alternatives {
public:
    using Keys = std::set<std::string>;

    Alternatives(const Program& program, const std::string& head, const Sites& sites) : sites_(sites) {
        const std::vector<std::string> order = analysis::callees_first(program, head);
        for (bool grew = true; grew;) {
            grew = false;
            for (const std::string& key : order) {
                Keys found = collectives_in(program.routines.at(key).body);
                grew |= found != reached_[key];
                reached_[key] = std::move(found);
            }
        }
        for (const std::string& key : order) add_branches(program.routines.at(key).body, {});
        for (std::size_t a = 0; a < arms_.size(); ++a)
            for (std::size_t b = 0; b < a; ++b)
                if (may_be_opposed(arms_[a], arms_[b])) pair_up(arms_[a].calls, arms_[b].calls);
    }

    bool may_meet(const std::string& a, const std::string& b) const {
        return pairs_.contains(std::minmax(a, b));
    }

private:
    struct Arm {
        Expr test;
        Keys calls;
    };

    /// An arm that holds the other says nothing about which of its calls meet.
    static bool may_be_opposed(const Arm& a, const Arm& b) {
        if (same(a.test, b.test)) return false;
        return intersects(variables_of(a.test), variables_of(b.test)) || a.calls == b.calls ||
               (!std::ranges::includes(a.calls, b.calls) && !std::ranges::includes(b.calls, a.calls));
    }

    Keys collectives_in(const Block& block) {
        Keys found;
        for_each_stmt(block, [&](const Stmt& stmt) { add_own(stmt, found); });
        return found;
    }

    void add_own(const Stmt& stmt, Keys& found) {
        if (!analysis::calls_routine(stmt)) return;
        if (const auto site = sites_.find(stmt.callee); site == sites_.end())
            found.insert(reached_[stmt.callee].begin(), reached_[stmt.callee].end());
        else if (site->second.operation.role == Role::Collective)
            found.insert(stmt.callee);
    }

    void pair_up(const Keys& ours, const Keys& theirs) {
        for (const std::string& a : ours)
            for (const std::string& b : theirs) pairs_.emplace(std::minmax(a, b));
    }

    /// `later` holds those that follow the block in its routine.
    void add_branches(const Block& block, Keys later) {
        for (auto stmt = block.rbegin(); stmt != block.rend(); ++stmt) {
            const Keys inside = collectives_in(stmt->body), otherwise = collectives_in(stmt->otherwise);
            if (!inside.empty() || !otherwise.empty()) {
                add_branches(stmt->body, later);
                add_branches(stmt->otherwise, later);
            }
            if (stmt->kind == Kind::If) {
                pair_up(inside, otherwise);
                if (any_stmt(stmt->body, is_jump)) pair_up(inside, later);
                if (any_stmt(stmt->otherwise, is_jump)) pair_up(otherwise, later);
                if (!inside.empty()) arms_.push_back({stmt->value, inside});
                if (!otherwise.empty()) arms_.push_back({negation(stmt->value), otherwise});
            }
            later.insert(inside.begin(), inside.end());
            later.insert(otherwise.begin(), otherwise.end());
            add_own(*stmt, later);
        }
    }

    const Sites& sites_;
    std::map<std::string, Keys> reached_;
    std::vector<Arm> arms_;
    std::set<std::pair<std::string, std::string>> pairs_;
};

class Matcher {
public:
    Matcher(const Program& program, const std::string& head, Sites& sites)
        : alternatives_(program, head, sites) {
        for (auto& [key, site] : sites) {
            probes_ |= site.operation.role == Role::Probe;
            if (site.operation.role == Role::Message || site.operation.role == Role::Collective)
                transfers_.push_back(&site);
        }
    }

    void run() {
        for (Site* site : transfers_)
            if (site->communication->channels.empty() && meets_a_call(*site))
                join(*site,
                     make_variable({.name = "a message", .type = Type::Object, .scope = Scope::Global}));
    }

private:
    bool may_meet(const Site& a, const Site& b) const {
        if (has_reals(a) != has_reals(b) && (has_other_elements(a) || has_other_elements(b)) &&
            !(a.operation.has('t') && b.operation.has('t') && sends_bytes(a) && sends_bytes(b)))
            return false;
        if (a.operation.role == Role::Message && b.operation.role == Role::Message)
            // A probe cannot tell a message that holds a tangent from one that does not.
            return (probes_ && has_reals(a) && has_reals(b)) || may_share_tag(a, b);
        return &a.operation == &b.operation && !differ_in_constants(a, b) &&
               alternatives_.may_meet(a.call.callee, b.call.callee);
    }

    bool meets_a_call(const Site& site) const {
        return std::ranges::any_of(transfers_, [&](const Site* other) { return may_meet(site, *other); });
    }

    void join(Site& site, const Var& channel) {
        Communication& ours = *site.communication;
        if (!ours.channels.insert(channel).second) return;
        if (has_other_elements(site) && ours.obstacle.empty())
            ours.obstacle = "its buffer holds no reals, but may be matched with one that does";
        for (Site* other : transfers_)
            if (may_meet(site, *other)) join(*other, channel);
    }

    Alternatives alternatives_;
    std::vector<Site*> transfers_;
    bool probes_ = false;
};

} // namespace

void assign_channels(const Program& program, const std::string& head, Mode mode, Sites& sites) {
    Matcher(program, head, sites).run();
    VarSet between_two, with_requests;
    bool probes = false, transfers = false, makes_persistent = false;
    for (const auto& [key, site] : sites) {
        const Communication& call = *site.communication;
        probes |= call.role == Role::Probe;
        transfers |= !call.buffers.empty();
        makes_persistent |= site.operation.is_persistent();
        if (call.role == Role::Message) between_two.insert(call.channels.begin(), call.channels.end());
        if (call.outlives_call) with_requests.insert(call.channels.begin(), call.channels.end());
    }
    for (auto& [key, site] : sites) {
        Communication& call = *site.communication;
        if (call.role == Role::Progress) call.channels = with_requests;
        if (site.operation.is_persistent()) call.neighbours = with_requests;
        if (call.role == Role::Probe || (probes && mode == Mode::Tangent && call.operation == "get_count"))
            call.channels = between_two;
        if (call.operation.starts_with("start") && !makes_persistent) {
            call.obstacle = "its requests were made outside the head, so their buffers are not known";
            call.is_always_derived = true;
        }
        // The reverse sweep and the replays need what the forward sweep would free.
        call.is_always_derived |=
            call.role == Role::Remote || (call.role == Role::Release && transfers && mode == Mode::Adjoint);
    }
}

} // namespace ebbtide::transform::mpi
