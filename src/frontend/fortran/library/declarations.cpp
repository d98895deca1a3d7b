#include "frontend/fortran/library/declarations.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>

namespace ebbtide::frontend::fortran {
namespace {

constexpr std::string_view stand_in = "ebbtide_of_";

std::string lower_case(std::string text) {
    std::ranges::transform(text, text.begin(), [](unsigned char letter) { return std::tolower(letter); });
    return text;
}

void add_to_list(std::string& list, const std::string& item) { list += (list.empty() ? "" : ", ") + item; }

std::optional<std::string> integer_text(const Item& value) {
    if (value[0].text != "CONSTANT") return std::nullopt;
    return value[3].unquoted();
}

/// gfortran writes hexadecimal digits, and after `@` a power of 16.
std::optional<std::string> real_text(const Item& number, const std::string& kind) {
    const std::string digits = number.unquoted();
    const std::size_t start = digits.find("0.");
    const std::size_t power = digits.find('@');
    if (start > 1 || power == std::string::npos) return std::nullopt;
    const long double fraction = std::strtold(("0x" + digits.substr(start, power - start)).c_str(), nullptr);
    const long exponent = std::strtol(digits.c_str() + power + 1, nullptr, 10);
    const long double value = std::ldexp(start == 0 ? fraction : -fraction, static_cast<int>(4 * exponent));
    if (!std::isfinite(value)) return std::nullopt;
    std::array<char, 64> text{};
    std::snprintf(text.data(), text.size(), "%.21Le_", value);
    return text.data() + kind;
}

std::string character_text(const std::string& value) {
    std::string text = "'";
    for (const char character : value) {
        const auto code = static_cast<unsigned char>(character);
        if (std::isprint(code) == 0 || character == '\\' || character == '\'')
            text += "'//char(" + std::to_string(code) + ")//'";
        else
            text.push_back(character);
    }
    return text + "'";
}

std::optional<std::string> scalar_text(const Item& constant) {
    const std::string_view category = constant[1][0].text;
    const std::string kind(constant[1][1].text);
    if (category == "INTEGER") return constant[3].unquoted() + "_" + kind;
    if (category == "LOGICAL") return (constant[3].number() != 0 ? ".true._" : ".false._") + kind;
    if (category == "CHARACTER") return character_text(constant[4].unquoted());
    std::optional<std::string> real = real_text(constant[3], kind);
    if (category != "COMPLEX" || !real) return real;
    const std::optional<std::string> imaginary = real_text(constant[4], kind);
    if (!imaginary) return std::nullopt;
    return "(" + *real + ", " + *imaginary + ")";
}

bool has_constant_shape(const Item& shape) {
    const std::vector<Item> items = shape.items();
    return items.size() < 3 || (items[2].text == "EXPLICIT" &&
                                std::all_of(
                                    items.begin() + 3, items.end(),
                                    [](const Item& bound) { return integer_text(bound).has_value(); }));
}

/// A caller needs only the rank of a dummy whose bounds vary, so that becomes one of assumed size.
std::string shape_text(const Item& shape, bool is_deferred) {
    if (shape[2].text == "ASSUMED_RANK") return "(..)";
    const long rank = shape[0].number();
    std::string text;
    for (long k = 0; k < rank; ++k) {
        if (is_deferred || shape[2].text == "DEFERRED" || shape[2].text == "ASSUMED_SHAPE")
            add_to_list(text, ":");
        else if (has_constant_shape(shape))
            add_to_list(text, shape[3 + 2 * k][3].unquoted() + ":" + shape[4 + 2 * k][3].unquoted());
        else
            add_to_list(text, k + 1 < rank ? "1" : "*");
    }
    return rank > 0 ? "(" + text + ")" : "";
}

/// gfortran wraps a polymorphic object in a type of its own, whose first component is the object.
Entity unwrapped(const ModuleFile& file, const Entity& entity) {
    return component_of(file.entity(entity.type[1].number()).components[0]);
}

bool skips_checks(const Entity& dummy) {
    constexpr long no_arg_check = 32;
    return (dummy.attributes[5].number() & no_arg_check) != 0;
}

} // namespace

bool is_intrinsic_module(std::string_view name) {
    static const std::set<std::string_view> names = {"iso_c_binding",   "iso_fortran_env", "ieee_arithmetic",
                                                     "ieee_exceptions", "ieee_features",   "omp_lib",
                                                     "omp_lib_kinds"};
    return names.contains(name);
}

Declarations::Key Declarations::key_of(const Entity& entity) const {
    const std::string origin = entity.origin.substr(entity.origin.starts_with("__") ? 2 : 0);
    const bool has_source = is_intrinsic_module(origin) || survey_.modules.contains(origin);
    return {has_source ? origin : std::string(stand_in) + origin, lower_case(entity.name)};
}

std::string Declarations::use(const ModuleFile& file, long id, const std::string& local) {
    declare(file, id);
    for (; !waiting_.empty(); waiting_.pop_front()) declare(*waiting_.front().first, waiting_.front().second);
    const auto [module, name] = key_of(file.entity(id));
    return "use " + module + ", only: " + local + " => " + name + "\n";
}

bool Declarations::has_types_of(const ModuleFile& file, long procedure) const {
    return std::ranges::all_of(file.entity(procedure).dummies.items(), [&](const Item& id) {
        Entity dummy = file.entity(id.number());
        if (dummy.type[0].text == "CLASS") dummy = unwrapped(file, dummy);
        if (dummy.type[0].text != "DERIVED") return true;
        const Key key = key_of(file.entity(dummy.type[1].number()));
        return facts.contains(key) || !key.first.starts_with(stand_in);
    });
}

std::vector<std::string> Declarations::texts() const {
    std::vector<std::string> texts;
    for (const auto& [name, module] : modules_) {
        std::string& text = texts.emplace_back("module " + name + "\n");
        for (const auto& [key, alias] : module.aliases)
            text += "use " + key.first + ", only: " + alias + " => " + key.second + "\n";
        text += module.types + module.rest + "end module\n";
    }
    return texts;
}

void Declarations::declare(const ModuleFile& file, long id) {
    const Entity entity = file.entity(id);
    const Key key = key_of(entity);
    if (!key.first.starts_with(stand_in) || facts.contains(key)) return;
    facts[key] = {entity.origin, entity.binding, entity.attributes.has("EXTERNAL")};
    const Place place{file, key.first};
    Module& module = modules_[key.first];
    if (entity.flavour() == "DERIVED") {
        const std::string text = derived_type_text(place, entity);
        module.types += text;
    } else {
        const bool has_interface = entity.flavour() == "PROCEDURE" &&
                                   entity.attributes[3].text != "UNKNOWN" &&
                                   !entity.attributes.has("PROC_POINTER");
        module.rest += has_interface ? procedure_text(place, entity) : object_text(place, entity, key.second);
    }
}

std::string Declarations::name_in(const Place& place, long id, bool is_needed_first) {
    if (is_needed_first)
        declare(place.file, id);
    else
        waiting_.emplace_back(&place.file, id);
    const Key key = key_of(place.file.entity(id));
    if (key.first == place.module) return key.second;
    std::map<Key, std::string>& aliases = modules_[place.module].aliases;
    return aliases.try_emplace(key, "ebbtide_" + std::to_string(aliases.size())).first->second;
}

std::string Declarations::type_text(const Place& place, const Entity& entity, bool is_needed_first) {
    const std::string category = lower_case(std::string(entity.type[0].text));
    if (category == "assumed") return "type(*)";
    if (category == "derived")
        return "type(" + name_in(place, entity.type[1].number(), is_needed_first) + ")";
    if (category == "class") {
        const long declared = unwrapped(place.file, entity).type[1].number();
        if (place.file.entity(declared).attributes.has("UNLIMITED_POLY")) return "class(*)";
        return "class(" + name_in(place, declared, false) + ")";
    }
    if (category != "character") return category + "(" + std::string(entity.type[1].text) + ")";
    const bool is_given = entity.attributes.has("DUMMY") && !entity.type.has("DEFERRED_CL");
    return "character(" + integer_text(entity.type[6][0]).value_or(is_given ? "*" : ":") + ")";
}

std::optional<std::string> Declarations::value_text(const Place& place, const Item& value) {
    const std::string_view form = value[0].text;
    if (form == "CONSTANT") return scalar_text(value);
    if (form == "NULL") return "null()";
    if (form != "ARRAY" && form != "STRUCTURE") return std::nullopt;
    const Entity type = form == "STRUCTURE" ? place.file.entity(value[1][1].number()) : Entity();
    if (type.attributes.has("IS_C_INTEROP")) return std::nullopt;
    std::string list;
    const std::vector<Item> parts = value[3].items();
    for (std::size_t k = 0; k < parts.size(); ++k) {
        if (form == "STRUCTURE" && parts[k][0].is_empty()) continue;
        const std::optional<std::string> part = value_text(place, parts[k][0]);
        if (!part || !parts[k][1].is_empty()) return std::nullopt;
        add_to_list(list, form == "ARRAY" ? *part : component_of(type.components[k]).name + "=" + *part);
    }
    if (form == "STRUCTURE") return name_in(place, value[1][1].number(), true) + "(" + list + ")";
    if (list.empty()) return std::nullopt;
    if (value[2].number() < 2) return "[" + list + "]";
    std::string extents;
    for (const Item& extent : value[4].items()) add_to_list(extents, extent.unquoted());
    return "reshape([" + list + "], [" + extents + "])";
}

/// Of a variable, constant, component, dummy or result, or a procedure that is taken to have no interface.
std::string Declarations::object_text(const Place& place, Entity entity, const std::string& name) {
    const Item& attributes = entity.attributes;
    const bool is_component = entity.origin.empty() && !attributes.has("DUMMY");
    if (attributes.has("PROC_POINTER") || (entity.flavour() == "PROCEDURE" && name == entity.name)) {
        const bool is_typed = attributes.has("FUNCTION") && entity.type[0].text != "UNKNOWN";
        return "procedure(" + (is_typed ? type_text(place, entity, false) : "") + ")" +
               (attributes.has("PROC_POINTER") ? ", pointer" : "") + (is_component ? ", nopass" : "") +
               (attributes.has("OPTIONAL") ? ", optional" : "") + " :: " + name + "\n";
    }
    bool is_pointer = attributes.has("POINTER");
    bool is_allocatable = attributes.has("ALLOCATABLE");
    if (entity.type[0].text == "CLASS") {
        const Entity data = unwrapped(place.file, entity);
        is_pointer = data.attributes.has("CLASS_POINTER");
        is_allocatable = data.attributes.has("ALLOCATABLE");
        entity.shape = data.shape;
    }
    std::string text = type_text(place, entity, !is_pointer && !is_allocatable);
    // A caller does not have to know the size of a result.
    const bool is_result = entity.flavour() == "PROCEDURE";
    if (!is_pointer && (text == "character(:)" || (is_result && !has_constant_shape(entity.shape))))
        is_allocatable = true;
    if (is_pointer || is_allocatable) text += is_pointer ? ", pointer" : ", allocatable";
    for (const char* word : {"OPTIONAL", "VALUE", "TARGET", "CONTIGUOUS", "PROTECTED"})
        if (attributes.has(word)) text += ", " + lower_case(word);
    const std::string intent = lower_case(std::string(attributes[1].text));
    if (!intent.starts_with("unknown")) text += ", intent(" + intent + ")";
    std::optional<std::string> value;
    if (!is_allocatable) value = value_text(place, entity.value);
    // A constant whose value cannot be written is read from the library, as a variable would be.
    if (value && entity.flavour() == "PARAMETER") text += ", parameter";
    // Flang would give an array no element of an assumed-shape array or a pointer, whatever it ignores.
    const bool takes_anything = skips_checks(entity) && entity.shape[2].text == "ASSUMED_SIZE";
    text += " :: " + name + (takes_anything ? "" : shape_text(entity.shape, is_pointer || is_allocatable));
    if (value) text += (is_pointer ? " => " : " = ") + *value;
    return text + (skips_checks(entity) ? "\n!dir$ ignore_tkr " + name + "\n" : "\n");
}

std::string Declarations::procedure_text(const Place& place, const Entity& procedure) {
    const Item& attributes = procedure.attributes;
    std::string names;
    std::string body;
    for (const Item& id : procedure.dummies.items()) {
        const Entity dummy = place.file.entity(id.number());
        add_to_list(names, dummy.name.empty() ? "*" : dummy.name);
        if (!dummy.name.empty()) body += object_text(place, dummy, dummy.name);
    }
    const bool is_function = attributes.has("FUNCTION");
    if (is_function) body += object_text(place, procedure, "ebbtide_result");
    std::string text = attributes.has("ABSTRACT") ? "abstract interface\n" : "interface\n";
    if (attributes.has("ELEMENTAL")) text += attributes.has("PURE") ? "elemental " : "impure elemental ";
    if (attributes.has("PURE")) text += "pure ";
    return text + (is_function ? "function " : "subroutine ") + procedure.name + "(" + names + ")" +
           (is_function ? " result(ebbtide_result)" : "") + "\nimport\n" + body + "end\nend interface\n";
}

std::string Declarations::bindings_text(const Place& place, const Entity& type) {
    std::string text;
    std::set<std::string> in_generics;
    const std::vector<Item> bindings = type.bindings.items();
    for (const Item& binding : bindings) {
        if (!binding[1].has("GENERIC") || !survey_.words.contains(binding[0].unquoted())) continue;
        std::string specifics;
        for (const Item& specific : binding[1][7].items())
            if (specific.text.starts_with('\''))
                add_to_list(specifics, *in_generics.insert(specific.unquoted()).first);
        text += "generic :: " + binding[0].unquoted() + " => " + specifics + "\n";
    }
    for (const Item& binding : bindings) {
        const std::string name = binding[0].unquoted();
        const Item details = binding[1];
        if (details.has("GENERIC") || (!survey_.words.contains(name) && !in_generics.contains(name)))
            continue;
        const std::string target = name_in(place, details[7].number(), false);
        const std::string passed = details[5].unquoted();
        const std::string pass = details.has("NOPASS") ? ", nopass"
                                 : passed.empty()      ? ""
                                                       : ", pass(" + passed + ")";
        if (details.has("DEFERRED"))
            text.append("procedure(")
                .append(target)
                .append("), deferred")
                .append(pass)
                .append(" :: ")
                .append(name);
        else
            text.append("procedure").append(pass).append(" :: ").append(name).append(" => ").append(target);
        text += "\n";
    }
    return text.empty() ? text : "contains\n" + text;
}

std::string Declarations::derived_type_text(const Place& place, const Entity& type) {
    std::string heading = "type";
    if (type.attributes.has("IS_BIND_C")) heading += ", bind(c)";
    if (type.attributes.has("ABSTRACT")) heading += ", abstract";
    std::string body = type.attributes.has("SEQUENCE") ? "sequence\n" : "";
    bool is_parent = type.attributes[6].number() > 0;
    for (const Item& item : type.components.items()) {
        const Entity component = component_of(item);
        if (is_parent)
            heading += ", extends(" + name_in(place, component.type[1].number(), true) + ")";
        else if (!component.name.starts_with('_'))
            body += object_text(place, component, component.name);
        if (component.is_private) facts[key_of(type)].private_components.insert(component.name);
        is_parent = false;
    }
    return heading + " :: " + lower_case(type.name) + "\n" + body + bindings_text(place, type) + "end type\n";
}

} // namespace ebbtide::frontend::fortran
