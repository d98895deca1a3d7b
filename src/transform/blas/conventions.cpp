#include "transform/blas/conventions.h"

#include "ir/build.h"

#include <algorithm>

namespace ebbtide::transform::blas {
using namespace ir;
namespace {

using Kind = Parameter::Kind;

constexpr int row_major_code = 101;
constexpr int column_major_code = 102;

/// A flag is true unless it is the first of its two letters, or of CBLAS's two codes.
struct Flag {
    std::string_view name;
    char letters[2];
    int codes[2];
};
constexpr Flag flags[] = {{"trans", {'N', 'T'}, {111, 112}},
                          {"upper", {'L', 'U'}, {122, 121}},
                          {"unit", {'N', 'U'}, {131, 132}},
                          {"right", {'L', 'R'}, {141, 142}}};
constexpr int lower_case_bit = 32;

const Flag& flag_of(const Parameter& parameter) {
    return *std::ranges::find(flags, parameter.details[0], &Flag::name);
}

std::string symbol_of(Convention convention, Type real, const Row& row) {
    const std::string name = (real == Type::F32 ? "s" : "d") + std::string(row.name);
    if (convention == Convention::C) return (row.family == Family::Lapack ? "LAPACKE_" : "cblas_") + name;
    return convention == Convention::Fortran ? name : name + "_";
}

bool takes_layout(Convention convention, const Row& row) {
    return convention == Convention::C && row.family != Family::Vectors;
}

bool returns_info(Convention convention, const Row& row) {
    return convention == Convention::C && std::string_view(row.parameters).ends_with("!info");
}

/// The first element of what is passed by reference.
Expr value_of(const Expr& argument) {
    if (argument->op != Op::Address) return argument;
    std::vector<Expr> subscripts = argument->operands;
    for (Expr& subscript : subscripts)
        if (subscript->op == Op::Range) subscript = subscript->operands[0];
    while (subscripts.size() < argument->var->shape.size())
        subscripts.push_back(lower_bound(argument->var, static_cast<int>(subscripts.size()), subscripts));
    return load(argument->var, std::move(subscripts));
}

Expr decoded(Convention convention, const Row& row, const Flag& flag, const Expr& argument) {
    const char letter = flag.letters[0];
    if (argument->op == Op::Text && argument->operands.empty()) {
        const std::string& text = argument->snippet->text;
        if (text.size() > 2 && (text[0] == '\'' || text[0] == '"'))
            return boolean((text[1] | lower_case_bit) != (letter | lower_case_bit));
    }
    if (argument->type == Type::Object) {
        const char small = static_cast<char>(letter | lower_case_bit);
        if (convention == Convention::Fortran)
            return source_text({"(scan($0, '" + std::string{letter, small} + "') /= 1)"}, Type::Bool,
                               {argument});
        return source_text({"((($0)[0] | 32) != '" + std::string{small} + "')"}, Type::Bool, {argument});
    }
    if (!is_integer(argument->type)) return nullptr;
    const Expr code = convert(value_of(argument), Type::I32);
    if (convention == Convention::C && row.family != Family::Lapack)
        return apply(Op::NotEqual, {code, integer(flag.codes[0])});
    return both(apply(Op::NotEqual, {code, integer(letter)}),
                apply(Op::NotEqual, {code, integer(letter | lower_case_bit)}));
}

Expr encoded(Convention convention, const Row& row, const Flag& flag, const Expr& value) {
    if (convention == Convention::C)
        return row.family == Family::Lapack
                   ? select(value, integer(flag.letters[1], Type::I8), integer(flag.letters[0], Type::I8))
                   : select(value, integer(flag.codes[1]), integer(flag.codes[0]));
    const char quote = convention == Convention::Fortran ? '\'' : '"';
    const auto literal = [&](int which) { return std::string{quote, flag.letters[which], quote}; };
    if (value->op == Op::Integer)
        return source_text({literal(static_cast<int>(value->integer))}, Type::Object);
    return source_text({convention == Convention::Fortran
                            ? "merge(" + literal(1) + ", " + literal(0) + ", $0)"
                            : "(($0) ? " + literal(1) + " : " + literal(0) + ")"},
                       Type::Object, {value});
}

Expr neutral_argument(const Recognised& found, const Parameter& parameter, const Expr& given) {
    if (parameter.kind == Kind::Flag) return decoded(found.convention, *found.row, flag_of(parameter), given);
    const Type type = parameter.is_real() ? found.variant.real : found.variant.integer;
    if (given->type != type) return nullptr;
    if (parameter.kind >= Kind::Vector)
        return given->op == Op::Address && is_array(given->var) ? given : nullptr;
    if (!parameter.is_written) return value_of(given);
    return given->op == Op::Address ? address(given->var, value_of(given)->operands) : nullptr;
}

std::optional<Recognised> with_arguments(Recognised found, std::span<const Expr> given) {
    const Row& row = *found.row;
    std::vector<Parameter> parameters = parameters_of(row);
    if (returns_info(found.convention, row)) parameters.pop_back();
    if (takes_layout(found.convention, row)) {
        if (given.empty() ||
            !(is_constant(given[0], row_major_code) || is_constant(given[0], column_major_code)))
            return std::nullopt;
        found.variant.row_major = is_constant(given[0], row_major_code);
        given = given.subspan(1);
    }
    // A C caller may add the lengths of the strings.
    if (found.convention == Convention::FortranFromC ? given.size() < parameters.size()
                                                     : given.size() != parameters.size())
        return std::nullopt;
    const auto first_integer = std::ranges::find(parameters, Kind::Integer, &Parameter::kind);
    found.variant.integer = given[first_integer - parameters.begin()]->type;
    if (found.variant.integer != Type::I32 && found.variant.integer != Type::I64) return std::nullopt;
    for (std::size_t k = 0; k < parameters.size(); ++k) {
        found.arguments.push_back(neutral_argument(found, parameters[k], given[k]));
        if (!found.arguments.back()) return std::nullopt;
    }
    // Its rule is for square matrices.
    if (row.name == std::string_view("getrf") && !same(found.arguments[0], found.arguments[1]))
        return std::nullopt;
    return found;
}

} // namespace

std::optional<Recognised> recognise(const Stmt& call, const Routine& callee) {
    if (std::ranges::count(call.arguments, nullptr) > 0) return std::nullopt;
    for (const Convention convention : {Convention::Fortran, Convention::FortranFromC, Convention::C})
        for (const Type real : {Type::F64, Type::F32})
            for (const Row& row : rows())
                if ((convention == Convention::Fortran) == (callee.language == Language::Fortran) &&
                    (row.adjoint != nullptr || row.composition != nullptr) &&
                    callee.name == symbol_of(convention, real, row))
                    return with_arguments({&row, convention, {.real = real, .language = callee.language}},
                                          call.arguments);
    return std::nullopt;
}

void declare_in(Convention convention, const Variant& variant, const Row& row, Routine& routine) {
    routine.name = symbol_of(convention, variant.real, row);
    if (convention != Convention::Fortran) {
        // The user's header may declare the routine with other qualifiers, or not at all.
        routine.binding = routine.name;
        routine.name = "ebbtide_" + routine.name;
    }
    const auto letters = std::make_shared<const ObjectType>(
        ObjectType{.form = ObjectType::Form::Character,
                   .name = "letter",
                   .spelling = {convention == Convention::Fortran ? "character(len=*)" : "const char *"}});
    for (const Var& parameter : routine.parameters) {
        if (parameter->type == Type::Bool) {
            parameter->type = convention != Convention::C    ? Type::Object
                              : row.family == Family::Lapack ? Type::I8
                                                             : Type::I32;
            if (convention != Convention::C) parameter->object = letters;
        }
        const bool is_by_value =
            convention == Convention::C || (parameter->object && convention != Convention::Fortran);
        if (parameter->storage != Storage::Value || is_by_value) continue;
        parameter->storage = Storage::Reference;
        parameter->intent = Intent::In;
    }
    if (returns_info(convention, row)) {
        routine.result = temporary("info", variant.integer);
        routine.parameters.pop_back();
    }
    if (takes_layout(convention, row))
        routine.parameters.insert(
            routine.parameters.begin(),
            make_variable({.name = "layout", .type = Type::I32, .scope = Scope::Parameter}));
}

void call_in(Convention convention, const Variant& variant, const Row& row, Stmt& call) {
    const std::vector<Parameter> parameters = parameters_of(row);
    for (std::size_t k = 0; k < parameters.size(); ++k) {
        Expr& argument = call.arguments[k];
        if (parameters[k].kind == Kind::Flag)
            argument = encoded(convention, row, flag_of(parameters[k]), argument);
        if (parameters[k].kind == Kind::Integer && argument->op != Op::Address)
            argument = convert(argument, variant.integer);
    }
    if (returns_info(convention, row)) {
        call.target = load(call.arguments.back()->var);
        call.arguments.pop_back();
    }
    if (takes_layout(convention, row))
        call.arguments.insert(call.arguments.begin(),
                              integer(variant.row_major ? row_major_code : column_major_code));
}

} // namespace ebbtide::transform::blas
