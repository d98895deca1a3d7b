#include "frontend/shared/link_languages.h"

#include "ir/build.h"
#include "ir/members.h"
#include "ir/runtime.h"
#include "ir/walk.h"

#include <algorithm>
#include <cctype>
#include <fstream>

namespace ebbtide::frontend {
namespace {

using namespace ir;

std::string symbol_of(const Routine& routine) {
    if (!routine.binding.empty()) return routine.binding;
    if (routine.language == Language::C) return routine.is_private ? "" : routine.name;
    if (routine.binds_to_c) return routine.name;
    return routine.container.empty() ? routine.name + "_" : "__" + routine.container + "_MOD_" + routine.name;
}

void for_each_call(Program& program, const std::string& key, const std::function<void(Stmt&)>& visit) {
    for (auto& entry : program.routines)
        for_each_stmt(entry.second.body, [&](Stmt& stmt) {
            if (stmt.kind == Kind::Call && stmt.runtime == Runtime::None && stmt.callee == key) visit(stmt);
        });
}

void change_key(Program& program, const std::string& from, const std::string& to) {
    auto node = program.routines.extract(from);
    node.key() = to;
    program.routines.insert(std::move(node));
    for_each_call(program, from, [&](Stmt& call) { call.callee = to; });
    const auto follow = [&](std::string& key) { key = key == from ? to : key; };
    for (auto& [key, routine] : program.routines) {
        follow(routine.host);
        if (routine.excerpt) follow(routine.excerpt->host);
        if (routine.rule) follow(routine.rule->tangent);
        if (routine.rule) follow(routine.rule->adjoint);
        for (const Var& var : variables_of(routine)) follow(var->host);
    }
}

void settle_keys(Program& c, Program& fortran) {
    std::vector<std::string> clashes;
    for (const auto& [key, routine] : c.routines)
        if (fortran.routines.contains(key)) clashes.push_back(key);
    for (const std::string& key : clashes) {
        const bool is_declaration = fortran.routines.at(key).origin == Origin::External;
        const auto& file = c.routines.at(key).position.file;
        std::string fresh = is_declaration || !file ? key : *file + ":" + key;
        while (c.routines.contains(fresh) || fortran.routines.contains(fresh)) fresh += "'";
        change_key(is_declaration ? fortran : c, key, fresh);
    }
}

/// Fortran passes a scalar as C passes an array. Gives `routine` a scalar where it uses one element only.
bool make_scalar(Routine& routine, std::size_t k) {
    const Var array = routine.parameters[k];
    Variable properties = *array;
    properties.shape.clear();
    const Var scalar = make_variable(std::move(properties));
    bool is_scalar = array->shape.size() == 1;
    rewrite(routine.body, [&](const Expr& node) {
        if (node->var != array) return node;
        is_scalar &= node->operands.empty() ? node->op == Op::Address : is_constant(node->operands[0], 0);
        return node->op == Op::Load ? load(scalar) : address(scalar);
    });
    rename(routine.body, {{array, scalar}});
    routine.parameters[k] = scalar;
    return is_scalar;
}

bool is_plain(const Var& var) {
    return !var->object && var->type != Type::Bool && !is_handle(var) && !var->assumed_shape &&
           var->links.empty();
}

bool is_by_value(const Var& var) { return var->storage == Storage::Value && !is_array(var); }

/// Why `defined` cannot stand for `declared`, or nothing. It may adapt `defined`.
std::string mismatch(const Routine& declared, Routine& defined) {
    if (declared.parameters.size() != defined.parameters.size()) return "the number of its arguments differs";
    if (!declared.result != !defined.result ||
        (declared.result && (declared.result->type != defined.result->type || !is_plain(defined.result))))
        return "its result is not the same kind of number in both";
    for (std::size_t k = 0; k < declared.parameters.size(); ++k) {
        const Var& given = declared.parameters[k];
        const Var taken = defined.parameters[k];
        const std::string subject = "its argument '" + taken->name + "' ";
        if (!is_plain(given) || !is_plain(taken))
            return subject + "is not a number or a plain array of numbers";
        if (given->type != taken->type) return subject + "has another type there";
        if (is_by_value(given) != is_by_value(taken))
            return subject + "is passed by value in only one of them";
        if (defined.language == Language::C && !is_array(given) && is_array(taken) &&
            !make_scalar(defined, k))
            return subject + "is a scalar in Fortran and an array in C";
    }
    return "";
}

void resolve(Program& program, const std::string& declared_key, const std::string& defined_key) {
    const Routine& original = program.routines.at(defined_key);
    VarMap<Var> copies;
    Routine defined = clone(original, copies);
    Routine& declared = program.routines.at(declared_key);
    if (const std::string why = mismatch(declared, defined); !why.empty()) {
        declared.unsupported.push_back(
            {defined.position, "'" + defined.name + "' is called from the other language, and " + why,
             "pass only integers, reals and arrays of them, declared alike on both sides"});
        return;
    }
    if (defined.language == Language::C) {
        // A second key for the routine as Fortran sees it, if that has scalars for some arrays.
        const bool is_alike =
            std::ranges::equal(defined.parameters, original.parameters, {}, is_array, is_array);
        const std::string key = is_alike ? defined_key : declared_key + " from Fortran";
        program.routines.try_emplace(key, std::move(defined));
        for_each_call(program, declared_key, [&](Stmt& call) { call.callee = key; });
    } else {
        for_each_call(program, declared_key, [&](Stmt& call) {
            call.callee = defined_key;
            for (std::size_t k = 0; k < call.arguments.size(); ++k) {
                Expr& given = call.arguments[k];
                if (given->op != Op::Address || is_array(defined.parameters[k])) continue;
                std::vector<Expr> subscripts = given->operands;
                subscripts.resize(given->var->shape.size(), integer(0));
                given = address(given->var, std::move(subscripts));
            }
        });
    }
    program.routines.erase(declared_key);
}

void resolve_all(Program& program) {
    std::map<std::string, std::string> definitions;
    for (const auto& [key, routine] : program.routines)
        if (routine.origin == Origin::User && !routine.is_main_program)
            definitions.emplace(symbol_of(routine), key);
    definitions.erase("");
    std::vector<std::pair<std::string, std::string>> pairs;
    for (const auto& [key, routine] : program.routines)
        if (const auto found = definitions.find(symbol_of(routine));
            routine.origin == Origin::External && found != definitions.end() &&
            program.routines.at(found->second).language != routine.language)
            pairs.emplace_back(key, found->second);
    for (const auto& [declared, defined] : pairs) resolve(program, declared, defined);
}

VarSet globals_of(const Program& program) {
    VarSet globals;
    for (const auto& [key, routine] : program.routines)
        for (const Var& var : variables_of(routine))
            if (var->scope == Scope::Global) globals.insert(var);
    return globals;
}

std::string lowered(std::string text) {
    for (char& c : text) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
    return text;
}

/// The lines of Fortran that may give a variable a name in C.
std::vector<std::string> binding_lines(const Program& fortran) {
    std::vector<std::string> found;
    for (const SourceFile& file : fortran.files) {
        std::ifstream text(file.path);
        bool goes_on = false;
        for (std::string line; std::getline(text, line); goes_on = line.find('&') != std::string::npos) {
            if (!goes_on || found.empty()) found.emplace_back();
            found.back() += lowered(line);
        }
    }
    std::erase_if(found, [](const std::string& line) {
        return line.find("bind") == std::string::npos || line.find("::") == std::string::npos;
    });
    return found;
}

/// One piece of storage that is a variable in each language has no single shadow. A statement that reads and
/// writes both gets any derivative through it refused.
void guard_shared_globals(Program& c, const Program& fortran) {
    const VarSet theirs = globals_of(fortran);
    const std::vector<std::string> lines = binding_lines(fortran);
    const auto is_same = [&](const Var& own, const Var& other) {
        const std::string symbol = lowered(own->name);
        const std::string name = other->common ? other->common->name : other->name;
        if (other->common && symbol == (name.empty() ? "__blnk__" : name + "_")) return true;
        return symbol == "__" + other->container + "_mod_" + name ||
               std::ranges::any_of(lines, [&](const std::string& line) {
                   return line.find(name) != std::string::npos &&
                          (symbol == name || line.find('"' + symbol + '"') != std::string::npos ||
                           line.find('\'' + symbol + '\'') != std::string::npos);
               });
    };
    for (auto& [key, routine] : c.routines) {
        VarSet shared;
        for (const Var& own : variables_of(routine))
            for (const Var& other : theirs)
                if (own->scope == Scope::Global && !own->is_private && is_same(root_of(own), root_of(other)))
                    shared.insert({own, other});
        if (shared.empty()) continue;
        std::vector<Expr> read;
        for (const Var& var : shared) read.push_back(address(var));
        const Stmt guard = opaque({}, read, shared, Effect::None, routine.position);
        for_each_block(routine.body, [&](Block& block) {
            if (!block.empty() && block.back().kind == Kind::Return) block.insert(block.end() - 1, guard);
        });
        routine.body.insert(routine.body.begin(), guard);
        routine.body.push_back(guard);
    }
}

} // namespace

Program link_languages(Program c, Program fortran) {
    guard_shared_globals(c, fortran);
    settle_keys(c, fortran);
    c.routines.merge(fortran.routines);
    c.files.insert(c.files.end(), fortran.files.begin(), fortran.files.end());
    c.reserved_names.merge(fortran.reserved_names);
    resolve_all(c);
    return c;
}

} // namespace ebbtide::frontend
