// How objects begin, are copied and end.
#include "frontend/clang/cxx/expander.h"

#include <algorithm>
#include <cctype>
#include <utility>

namespace ebbtide::frontend::cxx {

Code Expander::materialise(const Node& node, std::size_t scope, const std::string& name) {
    const Type& type = *node.type;
    std::string wish = !name.empty() ? name : type.kind == Type::Record ? type.record->name : "value";
    if (name.empty())
        for (char& letter : wish)
            letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    const Code target = temporary(wish, local_type(type));
    initialise(target, type, node);
    if (needs_destruction(type)) scopes_[scope].push_back({target, &type});
    return target;
}

void Expander::each_field(const Class& record, const std::function<void(const Field&)>& visit) {
    for (const Class* base : record.bases) each_field(*base, visit);
    for (const Field& field : record.fields) visit(field);
}

void Expander::zero(Code target, const Type& type) {
    if (type.kind == Type::Array)
        count_to(b_.integer(0), extent_of(target),
                 [&](Code k) { zero(b_.element(target, k), *type.element); });
    else if (type.kind == Type::Record)
        each_field(*type.record, [&](const Field& field) { zero(member(target, &field), *field.type); });
    else if (type.kind == Type::Foreign)
        emit(b_.text("$0 = {}", {target}, b_.types.nothing(), ir::Effect::Output));
    else
        store(target, b_.zero(target->type));
}

Code Expander::extent_of(Code array) {
    return array->type->extent ? array->type->extent : b_.integer(array->type->count);
}

/// A borrowed vector gets the elements of the source.
void Expander::copy(Code target, Code source, const Type& type) {
    if (type.kind == Type::Array) {
        count_to(b_.integer(0), extent_of(target),
                 [&](Code k) { copy(b_.element(target, k), b_.element(source, k), *type.element); });
    } else if (is_vector(type)) {
        const Field &elements = type.record->fields[0], &count = type.record->fields[1];
        keep_size(b_.binary("==", member(target, &count), member(source, &count)));
        count_to(b_.integer(0), member(source, &count), [&](Code k) {
            copy(b_.element(member(target, &elements), k), b_.element(member(source, &elements), k),
                 *elements.type->element);
        });
    } else if (type.kind == Type::Record) {
        each_field(*type.record, [&](const Field& field) {
            copy(member(target, &field), member(source, &field), *field.type);
        });
    } else {
        store(target, source);
    }
}

void Expander::duplicate(Code target, Code source, const Type& type) {
    if (!needs_destruction(type)) return copy(target, source, type);
    if (is_vector(type)) {
        const std::deque<Field>& fields = type.record->fields;
        const Type& element = *fields[0].type->element;
        store(member(target, &fields[1]), member(source, &fields[1]));
        store(member(target, &fields[2]), member(source, &fields[1]));
        store(member(target, &fields[0]), allocated(element, member(target, &fields[1])));
        return count_to(b_.integer(0), member(target, &fields[1]), [&](Code k) {
            duplicate(b_.element(member(target, &fields[0]), k), b_.element(member(source, &fields[0]), k),
                      element);
        });
    }
    if (type.kind != Type::Record || type.record->destructor || type.record->is_polymorphic)
        refuse("the head takes a '" + type.spelling + "' by value, which is not supported",
               "pass it by reference, or choose the head's caller");
    each_field(*type.record, [&](const Field& field) {
        duplicate(member(target, &field), member(source, &field), *field.type);
    });
}

void Expander::note_class() {
    const Class& record = *frame().function->self->record;
    if (record.is_polymorphic)
        store(member(frame().self, nullptr), b_.integer(b_.types.number_of(record), ir::Type::I32));
}

void Expander::initialise_field(Code object, const Field& field, const Node& value) {
    const Code target = member(object, &field);
    const Code outer = frame().self;
    if (value.kind == Kind::InObject) frame().self = object;
    const Node& given = value.kind == Kind::InObject ? value[0] : value;
    if (field.type->kind != Type::Reference)
        initialise(target, *field.type, given);
    else
        store(target, given.type->kind == Type::Callable ? function_value(given) : b_.address(place(given)));
    frame().self = outer;
}

/// `target` is an array, or a pointer to `count` elements.
void Expander::initialise_elements(Code target, const Type& type, const Node& value, Code count) {
    const auto each = [&](std::size_t first, const std::function<void(Code)>& step) {
        if (count->kind == Syntax::Integer && count->integer <= static_cast<std::int64_t>(first)) return;
        count_to(b_.integer(static_cast<std::int64_t>(first)), count, [&](Code k) {
            const Code outer = std::exchange(frame().index, k);
            step(b_.element(target, k));
            frame().index = outer;
        });
    };
    const auto zero_from = [&](std::size_t first) {
        each(first, [&](Code element) { zero(element, type); });
    };
    if (value.kind == Kind::Zero) return zero_from(0);
    if (value.kind == Kind::EachIndex)
        return each(0, [&](Code element) { initialise(element, type, value[0]); });
    if (value.kind == Kind::Construct)
        return each(0, [&](Code element) { initialise(element, type, value); });
    std::int64_t next = 0;
    if (value.kind == Kind::String) {
        for (const char letter : value.text)
            store(b_.element(target, b_.integer(next++)), b_.integer(letter, ir::Type::I8));
        return zero_from(value.text.size());
    }
    if (value.kind != Kind::List)
        refuse("this initialiser of an array is not supported", "assign to its elements in a loop");
    for (const Node* item : value.children) initialise(b_.element(target, b_.integer(next++)), type, *item);
    if (!value.filler) return zero_from(value.children.size());
    each(value.children.size(), [&](Code element) { initialise(element, type, *value.filler); });
}

void Expander::initialise_aggregate(Code target, const Class& record, const Node& list) {
    if (list.children.size() != record.bases.size() + record.fields.size())
        refuse("this initialiser of a '" + record.spelling + "' is not supported",
               "assign to its fields instead");
    auto item = list.children.begin();
    for (std::size_t k = 0; k < record.bases.size(); ++k, ++item) initialise(target, *(*item)->type, **item);
    for (const Field& field : record.fields) initialise_field(target, field, **item++);
}

void Expander::construct(Code target, const Type& type, const Node& node) {
    if (node.integer != 0) zero(target, type);
    if (!node.function) return;
    const Codes arguments = bind_all(node.children, *node.function->type, node.function);
    Result nothing;
    invoke(*node.function, target, arguments, nothing);
}

void Expander::initialise(Code target, const Type& type, const Node& value) {
    if (type.kind == Type::Foreign) return initialise_foreign(target, type, value);
    if (type.kind != Type::Record && type.kind != Type::Array) return store(target, read(value));
    target = stable(target);
    if (type.kind == Type::Array) return initialise_elements(target, *type.element, value, extent_of(target));
    switch (value.kind) {
    case Kind::Construct: return construct(target, type, value);
    case Kind::Copy: return copy(target, stable(place(value[0])), type);
    case Kind::Zero: return zero(target, type);
    case Kind::List: return initialise_aggregate(target, *type.record, value);
    case Kind::Call: call(value, target); return;
    case Kind::CallThrough: call_through(value, target, false); return;
    case Kind::InObject: return initialise(target, type, value[0]);
    case Kind::Conditional:
        chosen(value, nullptr, [&](const Node& branch) {
            initialise(target, type, branch);
            return Code{};
        });
        return;
    default:
        if (value.kind != Kind::Binary || value.text != ",")
            refuse("this way to make a '" + type.spelling + "' (" + value.text + ") is not supported",
                   "call one of its constructors");
        discard(value[0]);
        return initialise(target, type, value[1]);
    }
}

void Expander::destroy(Code object, const Class& record) {
    Result nothing;
    if (record.destructor) invoke(*record.destructor, object, {}, nothing);
    // A union, whose owner ends what is in it.
    if (record.is_library && record.name == "_Storage") return;
    for (auto field = record.fields.rbegin(); field != record.fields.rend(); ++field)
        if (needs_destruction(*field->type)) destroy(member(object, &*field), *field->type);
    for (auto base = record.bases.rbegin(); base != record.bases.rend(); ++base) destroy(object, **base);
}

void Expander::destroy(Code object, const Type& type) {
    if (!needs_destruction(type)) return;
    if (type.kind == Type::Array)
        count_to(b_.integer(0), extent_of(object),
                 [&](Code k) { destroy(b_.element(object, k), *type.element); });
    else if (type.kind == Type::Record)
        destroy(object, *type.record);
    else
        emit(b_.text("$0.close()", {object}, b_.types.nothing(), ir::Effect::Output));
}

/// Of the class that it has at run time.
void Expander::destroy_any(Code object, const Type& type) {
    if (type.kind != Type::Record || !type.record->is_polymorphic) return destroy(object, type);
    // A chain of such objects would be expanded without end.
    if (!being_destroyed_.insert(type.record).second)
        refuse("a '" + type.spelling + "' owns another of its own kind",
               "let a std::vector outside own them, and keep plain pointers");
    const Codes steps = collect([&] {
        by_class(
            object, *type.record, [](const Class& record) { return record.is_abstract ? nullptr : &record; },
            [&](const Class& record) { destroy(object, record); });
    });
    being_destroyed_.erase(type.record);
    out_->insert(out_->end(), steps.begin(), steps.end());
}

Code Expander::allocated(const Type& element, Code count) {
    const c::Type* held = b_.types.of(element);
    const c::Type* size = b_.types.scalar(ir::Type::U64);
    const Code bytes =
        b_.make(Syntax::Binary, size, {b_.cast(count, size), b_.integer(held->bytes, ir::Type::U64)}, "*");
    return b_.cast(b_.call("malloc", b_.types.pointer_to(b_.types.nothing()), {bytes}),
                   b_.types.pointer_to(held));
}

void Expander::release(Code pointer) {
    if (is_borrowed(pointer))
        refuse("this frees memory that the head receives", "free it after the head has returned");
    emit(b_.call("free", b_.types.nothing(), {b_.cast(pointer, b_.types.pointer_to(b_.types.nothing()))}));
}

Code Expander::new_object(const Node& node) {
    const Type& type = *node.type->element;
    if (type.kind == Type::Foreign)
        refuse("'new' of a '" + type.spelling + "' is not supported",
               "declare a variable of that type instead");
    const Code count = node.children[1] ? saved(value(node[1]), "count") : nullptr;
    if (count && needs_destruction(type))
        refuse("'new[]' of a '" + type.spelling + "', which has a destructor, is not supported",
               "use a std::vector");
    const Node* given = node.children[0];
    while (given && given->kind == Kind::Cast && (*given)[0].type->kind == Type::Pointer)
        given = given->children[0];
    if (given && given->type->element->kind != type.kind)
        refuse("'new' builds a '" + type.spelling + "' in memory of another type", "use a std::vector");
    const Code pointer = given ? b_.address(stable(b_.pointee(value(*given))))
                               : saved(allocated(type, count ? count : b_.integer(1)), "allocated");
    if (node.children[2] && count) initialise_elements(pointer, type, node[2], count);
    if (node.children[2] && !count) initialise(b_.pointee(pointer), type, node[2]);
    return pointer;
}

void Expander::delete_object(const Node& node) {
    const Type& type = *node[0].type->element;
    Code pointer = value(node[0]);
    if (needs_destruction(type)) {
        pointer = saved(pointer, "deleted");
        Codes ending = collect([&] { destroy_any(b_.pointee(pointer), type); });
        if (!ending.empty())
            emit(b_.choice(b_.cast(pointer, b_.types.scalar(ir::Type::Bool)), std::move(ending)));
    }
    release(pointer);
}

} // namespace ebbtide::frontend::cxx
