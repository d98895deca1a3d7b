#include "driver/jacobian/jacobian.h"

#include "driver/jacobian/filling.h"
#include "driver/passes.h"
#include "driver/report.h"
#include "driver/support/example.h"
#include "driver/words.h"
#include "ir/build.h"
#include "ir/members.h"
#include "ir/verify.h"
#include "ir/walk.h"
#include "transform/derive/derivation.h"
#include "transform/derive/derive.h"
#include "transform/jacobian/derivative_variables.h"
#include "transform/jacobian/jacobian.h"
#include "transform/jacobian/rule_models.h"
#include "transform/jacobian/services.h"
#include "transform/jacobian/side_effects.h"
#include "transform/prepare/copy_program.h"

#include <algorithm>
#include <regex>
#include <utility>

namespace ebbtide::driver {
using namespace ir;
using transform::sparse::call_runtime;
namespace {

/// What a check takes for the extent of a C array. Derivatives beyond the true one are never reached.
constexpr int generous_extent = 1 << 17;

VarSet in_copy(const VarSet& variables, const VarMap<Var>& copies) {
    VarSet found;
    for (const Var& var : variables)
        found.insert(copies.contains(root_of(var)) ? counterpart(var, root_of(var), copies.at(root_of(var)))
                                                   : var);
    return found;
}

std::vector<Extents::Unknown> outermost_first(const std::vector<Extents::Unknown>& extents) {
    std::vector<Extents::Unknown> sorted = extents;
    std::ranges::sort(sorted, {}, [&](const Extents::Unknown& extent) {
        return std::pair(std::ranges::find(extents, extent.path, &Extents::Unknown::path) - extents.begin(),
                         extent.ordinal);
    });
    return sorted;
}

/// Refuses an extent whose expression, which is copied as text, has a variable that `head` cannot know.
void require_known_names(const std::string& extent, const Resolved& source) {
    const Routine& head = source.head();
    std::vector<std::string> known;
    for (const Var& var : variables_of(head))
        if (var->scope != Scope::Local && !var->owner) known.push_back(lower_case(var->name));
    const std::set<std::string> keywords{"int",   "long",   "unsigned", "size_t", "double",
                                         "float", "sizeof", "kind",     "dim"};
    // Members, functions and scopes are not looked up.
    static const std::regex name(R"((->|::|[.%\d])?\s*([A-Za-z_]\w*)\s*([(<]|::)?)");
    for (std::sregex_iterator match(extent.begin(), extent.end(), name), end; match != end; ++match) {
        const std::string word = (*match)[2], lower = lower_case(word);
        const std::set<std::string>& outer = source.program->reserved_names;
        if ((*match)[1].matched || (*match)[3].matched || keywords.contains(lower) ||
            std::ranges::count(known, lower) > 0 || outer.contains(word) || outer.contains(lower))
            continue;
        throw Refusal(head.position,
                      "--extent uses " + in_quotes(word) + ", which is neither an argument of " +
                          in_quotes(head.name) + " nor a global",
                      suggestion(word, known, "It has"));
    }
}

class JacobianMaker {
public:
    JacobianMaker(Program& printed, const Resolved& source, const Wish& wish,
                  const transform::ScheduleOptions& options)
        : source_(source), wish_(wish), name_(users_name(source.head()) + "_j"),
          copies_(printed_globals(printed, interface_of(*source.program, source.request.head))),
          parts_{.printed = printed} {
        if (source.head().excerpt)
            throw Refusal(source.head().position, "a Jacobian needs a routine that can be called",
                          "make these lines a routine of their own, and that the head");
        transform::Request request = source.request;
        request.mode = transform::Mode::Tangent;
        request.keep_value = request.profile = request.is_tunable = request.flushes_denormals = false;
        request.directions = 1;
        add_pattern(request);
        if (std::ranges::all_of(listed_trees(source), is_plain)) request.directions = wish.directions;
        try {
            add_columns(request, options);
        } catch (const Refusal&) {
            if (std::exchange(request.directions, 1) == 1) throw;
            add_columns(request, options);
        }
        original_ = transform::copy_reached(*source.program, request.head, copies_);
        request.wrt = in_copy(request.wrt, copies_);
        request.of = in_copy(request.of, copies_);
        parts_.source = {&original_, request};
    }

    std::string add_for_users() {
        report(warnings_, "warning");
        const Routine& head = parts_.source.head();
        Routine routine = head;
        transform::make_generated(routine, "");
        routine.name = name_;
        routine.is_private = false;
        if (!head.binding.empty() && head.binds_to_c) routine.binding = head.binding + "_j";
        const Var jacobian = jacobian_variable(head.language, Scope::Parameter);
        Extents extents(head.language);
        const Block filling = fill_jacobian(parts_, wish_, name_, jacobian, extents);
        routine.parameters = own_parameters(head);
        routine.body.clear();
        for (const Extents::Unknown& extent : outermost_first(extents.unknown()))
            if (const std::optional<std::string> text = given_extent(extent)) {
                require_known_names(*text, source_);
                routine.body.push_back(
                    set_extent(extent, source_text({escaped(*text)}, extent.parameter->type)));
            } else {
                routine.parameters.push_back(extent.parameter);
            }
        routine.parameters.push_back(jacobian);
        append(routine.body, filling);

        const std::string original =
            transform::merge_program(parts_.printed, original_, source_.request.head);
        if (head.origin == Origin::Generated) parts_.printed.routines.at(original).is_private = true;
        const Expr result = !head.result             ? nullptr
                            : is_handle(head.result) ? address(head.result)
                                                     : load(head.result);
        routine.body.push_back(call(original, arguments_for(head, own_parameters(head)), result));
        routine.body.back().remark = "The outputs, and the side effects.";
        return add_routine({source_, parts_.printed, ""}, routine);
    }

    void add_to_tangent(const std::string& key) {
        const Routine& head = parts_.source.head();
        Routine routine = routine_beside(head, name_ + "_verified");
        routine.is_private = true;
        routine.parameters = own_parameters(head);
        for (const Var& parameter : routine.parameters)
            if (parameter->intent == Intent::Out) parameter->intent = Intent::InOut;
        const Var jacobian = jacobian_variable(head.language, Scope::Local);
        Extents extents(head.language);
        const Block filling = fill_jacobian(parts_, wish_, name_, jacobian, extents);
        for (const Extents::Unknown& extent : extents.unknown())
            routine.body.push_back(set_extent(extent, extent_for_check(extent)));
        const auto runtime = [&](const std::string& name, const std::vector<Expr>& arguments) {
            return call_runtime(parts_.printed, head.language, name, arguments);
        };
        if (head.language == Language::C) routine.body.push_back(allocation(address(jacobian), {}));
        routine.body.push_back(
            runtime("jacobian_verify",
                    {address(jacobian), head.language == Language::C ? integer(1) : boolean(true)}));
        append(routine.body, filling);
        routine.body.push_back(runtime("jacobian_free", {address(jacobian)}));
        const std::string added = add_routine({source_, parts_.printed, ""}, routine);

        std::vector<Var> values = own_parameters(parts_.printed.routines.at(key));
        for (const auto& [root, derivative] : derivative_parameters({source_, parts_.printed, key}))
            std::erase(values, derivative);
        Block& body = parts_.printed.routines.at(key).body;
        body.insert(body.begin(), call(added, arguments_for(routine, values)));
    }

private:
    static std::vector<Var> own_parameters(const Routine& routine) {
        std::vector<Var> own = routine.parameters;
        std::erase_if(own, [](const Var& parameter) { return parameter->owner != nullptr; });
        return own;
    }

    static std::vector<Expr> arguments_for(const Routine& callee, const std::vector<Var>& variables) {
        std::vector<Expr> arguments;
        arguments.reserve(variables.size());
        for (const Var& var : variables) {
            const Var& parameter = callee.parameters[arguments.size()];
            arguments.push_back(parameter->is_optional ? address(var) : argument_for(parameter, var));
        }
        return arguments;
    }

    static Stmt set_extent(const Extents::Unknown& extent, const Expr& value) {
        extent.parameter->scope = Scope::Local;
        extent.parameter->storage = Storage::Value;
        extent.parameter->intent = Intent::Unknown;
        return assign(load(extent.parameter), value);
    }

    std::optional<std::string> given_extent(const Extents::Unknown& extent) const {
        for (const std::string& text : wish_.extents) {
            const std::size_t equals = text.find('=');
            if (equals == std::string::npos) continue;
            const std::string path = dotted_path(text.substr(0, equals));
            const std::vector<std::string> extents = split(text.substr(equals + 1), ",");
            if (lower_case(path) == lower_case(extent.path) && extent.ordinal < extents.size())
                return extents[extent.ordinal];
        }
        return std::nullopt;
    }

    Expr extent_for_check(const Extents::Unknown& extent) const {
        if (const std::optional<std::string> text = given_extent(extent);
            text && text->find(':') == std::string::npos)
            return source_text({escaped(*text)}, extent.parameter->type);
        for (const Tree& tree : listed_trees(source_))
            for (const Var& leaf : tree.leaves)
                if (leaf->name == extent.path && (leaf->owner ? !is_array(leaf->owner) : leaf->links.empty()))
                    return integer(generous_extent);
        throw Refusal(source_.head().position,
                      "a check of the Jacobian needs the extent of " + in_quotes(extent.path),
                      "give it, as in --extent '" + extent.path + "=8'");
    }

    /// The callers of a helper may not count on its parameters, so these become private last.
    std::string add_helper(Program part, const std::string& head, const std::string& ending) {
        const std::vector<std::string> faults = verify(part);
        if (!faults.empty()) throw std::logic_error("in the" + ending + " of a Jacobian: " + faults.front());
        const std::string key = transform::merge_program(parts_.printed, std::move(part), head);
        Routine& routine = parts_.printed.routines.at(key);
        routine.name = users_name(source_.head()) + ending;
        routine.is_private = true;
        return key;
    }

    void add_pattern(const transform::Request& request) {
        // A fixed point depends on all that its iterations can reach.
        Program source = *source_.program;
        std::vector<Position> fixed_points;
        for (auto& [key, routine] : source.routines)
            for_each_stmt(routine.body, [&](Stmt& stmt) {
                if (std::exchange(stmt.directive, nullptr)) fixed_points.push_back(stmt.position);
            });
        transform::sparse::model_unreadable_rules(source);
        Derivatives tangent = differentiate_one(source, request, std::nullopt, copies_);
        const std::string& head = tangent.heads.front();
        auto [pattern, key] = transform::make_pattern_routines(
            std::move(tangent.program), head, in_copy(request.wrt, copies_), fixed_points, warnings_);
        for (const auto& [name, routine] : pattern.routines) {
            parts_.is_single |= std::ranges::any_of(variables_of(routine), [](const Var& var) {
                return var->type == Type::F32 && transform::sparse::is_derivative(var);
            });
            parts_.passes_messages |= any_stmt(
                routine.body, [&](const Stmt& stmt) { return transform::sparse::is_message(pattern, stmt); });
        }
        parts_.key = add_helper(std::move(key), head, "_key");
        parts_.pattern = add_helper(std::move(pattern), head, "_sets");
    }

    void add_columns(const transform::Request& request, const transform::ScheduleOptions& options) {
        std::set<std::string> rules;
        for (const auto& [key, routine] : source_.program->routines)
            if (routine.rule) rules.insert(routine.rule->tangent);
        rules.erase("");
        Derivatives tangent = differentiate_one(
            *source_.program, request, options, copies_, [&](Program& program, const std::string& head) {
                transform::keep_only_derivatives(program, head, rules, warnings_);
            });
        for (const Diagnostic& warning : tangent.warnings) transform::add_warning(warnings_, warning);
        parts_.directions = request.directions;
        parts_.columns = add_helper(std::move(tangent.program), tangent.heads.front(), "_columns");
    }

    const Resolved& source_;
    const Wish& wish_;
    std::string name_;
    VarMap<Var> copies_;
    Program original_;
    JacobianParts parts_;
    std::vector<Diagnostic> warnings_;
};

} // namespace

std::string add_jacobian(Program& printed, const Resolved& source, const Wish& wish,
                         const transform::ScheduleOptions& options) {
    return JacobianMaker(printed, source, wish, options).add_for_users();
}

void verify_jacobian_in(Program& printed, const std::string& tangent, const Resolved& source,
                        const Wish& wish, const transform::ScheduleOptions& options) {
    JacobianMaker(printed, source, wish, options).add_to_tangent(tangent);
}

Example jacobian_example(const Derived& jacobian, bool changed_default_kinds) {
    const Routine& callee = jacobian.derivative();
    const auto use = [&](std::vector<Expr> arguments, const Expr& extent) {
        const bool is_c = callee.language == Language::C;
        const Var matrix = jacobian_variable(callee.language, Scope::Local);
        while (arguments.size() + 1 < callee.parameters.size())
            arguments.push_back(convert(extent, callee.parameters[arguments.size()]->type));
        arguments.push_back(address(matrix));
        Block code;
        if (is_c) code.push_back(allocation(address(matrix), {}));
        code.push_back(
            call(jacobian.key, std::move(arguments),
                 callee.result && !is_c ? load(temporary("value", callee.result->type)) : nullptr));
        code.front().remark = "Keep the matrix from call to call, and its pattern is found only once.";
        const std::string file = callee.name + ".mtx";
        const std::vector<std::string> lines =
            is_c
                ? std::vector<
                      std::
                          string>{R"(printf("%ld by %ld, %ld entries, %ld colours\n", (long)$0.rows, (long)$0.columns,)"
                                  "\n       (long)$0.nonzeros, (long)$0.colours);",
                                  "if (ebbtide_jacobian_write(&$0, \"" + file + "\") != 0) perror(\"" + file +
                                      "\");",
                                  "ebbtide_jacobian_free(&$0);"}
                : std::vector<std::string>{"print '(4(i0, a))', $0%rows, ' by ', $0%columns, ', ', "
                                           "$0%nonzeros, ' entries, ', $0%colours, ' colours'",
                                           "call ebbtide_jacobian_write($0, '" + file + "')",
                                           "call ebbtide_jacobian_free($0)"};
        for (const std::string& line : lines) {
            Snippet snippet{line};
            if (is_c) snippet.declarations = {"#include <stdio.h>"};
            for (const char* name : {"ebbtide_jacobian_write", "ebbtide_jacobian_free"})
                if (!is_c) snippet.imports.push_back({transform::sparse::fortran_module, name});
            code.push_back(opaque(std::move(snippet), {address(matrix)}, {matrix}, Effect::Output));
        }
        return code;
    };
    return example_program(jacobian, use, changed_default_kinds);
}

} // namespace ebbtide::driver
