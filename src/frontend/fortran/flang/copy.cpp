// Copies Flang's parse tree without knowing its classes.
#include "frontend/fortran/flang/copy.h"

#include "frontend/fortran/flang/node_builder.h"

#include <flang/Parser/parse-tree-visitor.h>
#include <llvm/Support/TypeName.h>

namespace ebbtide::frontend::fortran {
namespace {

namespace parser = Fortran::parser;

/// Containers, constraints such as `Scalar<T>`, and plain data make no node.
template <class T> constexpr bool is_template = false;
template <template <class...> class C, class... T> constexpr bool is_template<C<T...>> = true;
template <class T> constexpr bool is_transparent = !std::is_class_v<T> || is_template<T>;
template <class T, bool B> constexpr bool is_transparent<Fortran::common::Indirection<T, B>> = true;
template <> constexpr bool is_transparent<parser::CharBlock> = true;

// The files that include Flang keep to C++17, the only form in which clang-tidy accepts its headers.
template <template <class> class Member, class T, class = void> constexpr bool has = false;
template <template <class> class Member, class T>
constexpr bool has<Member, T, std::void_t<Member<T>>> = true;
template <class T> using Alternatives = decltype(T::u);
template <class T> using SourceText = decltype(std::declval<const T&>().source.begin());
template <class T> using TypedExpr = decltype(T::typedExpr);
template <class T> using TypedCall = decltype(T::typedCall);
template <class T> using TypedAssignment = decltype(T::typedAssignment);

std::string_view unqualified(std::string_view name) {
    constexpr std::string_view prefix = "Fortran::parser::";
    return name.substr(0, prefix.size()) == prefix ? name.substr(prefix.size()) : name;
}

class Copier {
public:
    explicit Copier(Annotator& annotator) : annotator_(annotator) {}
    Node result() { return nodes_.result(); }

    template <class T> bool Pre(const T&) {
        if constexpr (!is_transparent<T>) open();
        return true;
    }
    template <class T> void Post(const T& x) {
        if constexpr (!is_transparent<T>) {
            static const std::string_view kind = unqualified(llvm::getTypeName<T>());
            Node& node = close(kind, has<Alternatives, T>);
            if constexpr (has<SourceText, T>) locate(node, x.source);
            if constexpr (has<TypedExpr, T>) attach(node, x.typedExpr.get());
            if constexpr (has<TypedCall, T>) attach(node, x.typedCall.get());
            if constexpr (has<TypedAssignment, T>) attach(node, x.typedAssignment.get());
            if constexpr (std::is_same_v<T, parser::Name>) attach(node, x.symbol);
        }
    }

    template <class T> bool Pre(const parser::Statement<T>&) { return open(); }
    template <class T> void Post(const parser::Statement<T>& x) {
        close_statement(x.source).label = x.label.value_or(0);
    }
    template <class T> bool Pre(const parser::UnlabeledStatement<T>&) { return open(); }
    template <class T> void Post(const parser::UnlabeledStatement<T>& x) { close_statement(x.source); }
    bool Pre(const parser::Block&) { return open(); }
    void Post(const parser::Block&) { close("Block", false); }
    bool Pre(const parser::Label&) { return open(); }
    void Post(const parser::Label& label) { close("Label", false).label = label; }

    bool Pre(const parser::SubscriptTriplet& x) {
        return copy_parts("SubscriptTriplet", std::get<0>(x.t), std::get<1>(x.t), std::get<2>(x.t));
    }
    bool Pre(const parser::CaseValueRange::Range& x) { return copy_parts("Range", x.lower, x.upper); }
    bool Pre(const parser::SubstringRange& x) {
        return copy_parts("SubstringRange", std::get<0>(x.t), std::get<1>(x.t));
    }
    bool Pre(const parser::FormatStmt&) { return copy_parts("FormatStmt"); }

private:
    bool open() {
        nodes_.open();
        return true;
    }

    Node& close(std::string_view kind, bool merge) { return nodes_.close(kind, merge); }

    Node& close_statement(const parser::CharBlock& source) {
        Node& node = close("Statement", true);
        locate(node, source);
        return node;
    }

    void locate(Node& node, const parser::CharBlock& source) {
        if (!source.empty()) annotate(annotator_, node, std::string_view(source.begin(), source.size()));
    }

    template <class T> void attach(Node& node, const T* fact) {
        if (fact) annotate(annotator_, node, *fact);
    }

    template <class T> void copy_part(const std::optional<T>& part) {
        if (part)
            parser::Walk(*part, *this);
        else
            copy_parts("Absent");
    }

    /// For classes whose optional parts only their place tells apart.
    template <class... Parts> bool copy_parts(std::string_view kind, const Parts&... parts) {
        open();
        (copy_part(parts), ...);
        close(kind, false);
        return false;
    }

    Annotator& annotator_;
    NodeBuilder nodes_;
};

} // namespace

Node copy_unit(const parser::ProgramUnit& unit, Annotator& annotator) {
    Copier copier(annotator);
    parser::Walk(unit, copier);
    return copier.result();
}

} // namespace ebbtide::frontend::fortran
