// Expressions and statements. Captures become fields, and a range-based `for` becomes what it stands for.
#include "frontend/clang/cxx/copier.h"

#include <clang/AST/StmtCXX.h>

namespace ebbtide::frontend::cxx {
namespace {
using llvm::dyn_cast;
using llvm::isa;

/// `$first, ...` for the arguments that are written out.
std::string operands(llvm::ArrayRef<const clang::Expr*> arguments, std::size_t first) {
    std::string list;
    for (std::size_t k = 0; k < arguments.size() && !isa<clang::CXXDefaultArgExpr>(arguments[k]); ++k)
        list += (k > 0 ? ", $" : "$") + std::to_string(first + k);
    return list;
}

/// What a node that only wraps another stands for, or null.
const clang::Expr* unwrapped(const clang::Expr* from) {
    if (const auto* e = dyn_cast<clang::FullExpr>(from)) return e->getSubExpr();
    if (const auto* e = dyn_cast<clang::CXXBindTemporaryExpr>(from)) return e->getSubExpr();
    if (const auto* e = dyn_cast<clang::CXXDefaultArgExpr>(from)) return e->getExpr();
    if (const auto* e = dyn_cast<clang::SubstNonTypeTemplateParmExpr>(from)) return e->getReplacement();
    if (const auto* e = dyn_cast<clang::CXXRewrittenBinaryOperator>(from)) return e->getSemanticForm();
    if (const auto* e = dyn_cast<clang::OpaqueValueExpr>(from)) return e->getSourceExpr();
    if (const auto* e = dyn_cast<clang::PredefinedExpr>(from)) return e->getFunctionName();
    if (const auto* e = dyn_cast<clang::CompoundLiteralExpr>(from)) return e->getInitializer();
    const auto* list = dyn_cast<clang::InitListExpr>(from);
    return list && list->isTransparent() ? list->getInit(0) : nullptr;
}

const Node* find_variable(const Node* node, const std::string& name) {
    if (!node || (node->kind == Kind::Variable && node->variable->name == name)) return node;
    for (const Node* child : node->children)
        if (const Node* found = find_variable(child, name)) return found;
    return nullptr;
}

} // namespace

Node* Copier::make(Kind kind, const clang::Stmt* from, std::vector<const Node*> children,
                   llvm::StringRef text) {
    Node& node =
        tree_.nodes.emplace_back(Node{.kind = kind, .children = std::move(children), .text = text.str()});
    node.position = position(from->getBeginLoc());
    if (const auto* expr = dyn_cast<clang::Expr>(from); expr && (kind < Kind::Block || kind == Kind::Other)) {
        node.type = type(expr->getType());
        node.is_place = expr->isGLValue();
    }
    return &node;
}

Node* Copier::make(Kind kind, clang::QualType type, std::vector<const Node*> children) {
    const Type* copied = this->type(type);
    const bool is_place = kind == Kind::Member || kind == Kind::Unary;
    return &tree_.nodes.emplace_back(
        Node{.kind = kind, .type = copied, .is_place = is_place, .children = std::move(children)});
}

std::vector<const Node*> Copier::children(const clang::Stmt* from) {
    std::vector<const Node*> all;
    for (const clang::Stmt* child : from->children()) all.push_back(copy(child));
    return all;
}

/// Null unless it has only numbers.
const Node* Copier::constant(const clang::APValue& value, clang::QualType type) {
    if ((value.isInt() || value.isFloat()) && this->type(type)->kind == Type::Scalar) {
        Node* node = make(value.isInt() ? Kind::Integer : Kind::Real, type);
        if (value.isInt()) node->integer = value.getInt().extOrTrunc(64).getSExtValue();
        if (value.isFloat()) node->real = value.getFloat().convertToDouble();
        return node;
    }
    std::vector<const Node*> items;
    if (value.isArray()) {
        const clang::QualType element = context_.getAsArrayType(type)->getElementType();
        for (unsigned k = 0; k < value.getArraySize(); ++k)
            items.push_back(constant(k < value.getArrayInitializedElts() ? value.getArrayInitializedElt(k)
                                                                         : value.getArrayFiller(),
                                     element));
    } else if (value.isStruct() && value.getStructNumBases() == 0 &&
               !type->getAsCXXRecordDecl()->isPolymorphic()) {
        for (const clang::FieldDecl* held : type->getAsRecordDecl()->fields())
            items.push_back(constant(value.getStructField(held->getFieldIndex()), held->getType()));
    } else {
        return nullptr;
    }
    return llvm::is_contained(items, nullptr) ? nullptr : make(Kind::List, type, std::move(items));
}

/// Null unless it is a number that is known now.
const Node* Copier::number(const clang::Expr* from) {
    clang::Expr::EvalResult result;
    if (!from->isPRValue() || from->isValueDependent() || type(from->getType())->kind != Type::Scalar ||
        !from->EvaluateAsRValue(result, context_) || result.HasSideEffects)
        return nullptr;
    return constant(result.Val, from->getType());
}

const Node* Copier::copy(const clang::Stmt* from) {
    if (!from) return nullptr;
    const auto* expr = dyn_cast<clang::Expr>(from);
    if (!expr) return statement(from);
    expr = expr->IgnoreParens();
    // Real arithmetic stays as it is written, but the library's constants are only numbers.
    const auto* called = dyn_cast<clang::CallExpr>(expr);
    const bool may_fold =
        expr->getType()->isIntegralOrEnumerationType() ||
        isa<clang::FloatingLiteral, clang::ConstantExpr>(expr) || (called && called->getNumArgs() == 0) ||
        (isa<clang::CastExpr>(expr) &&
         expr->IgnoreCasts()->getType()->isSpecificBuiltinType(clang::BuiltinType::LongDouble));
    if (const Node* known = may_fold ? number(expr) : nullptr) return known;
    if (const clang::Expr* inner = unwrapped(expr)) return copy(inner);
    return expression(expr);
}

const Node* Copier::pointee(const clang::Expr* pointer) {
    const Node* value = copy(pointer);
    Node* node = make(Kind::Unary, pointer->getType()->getPointeeType(), {value});
    node->text = "*";
    // It keeps the class that the pointer had before it was converted to a base.
    if (value->type && value->type->kind == Type::Pointer && value->type->element->kind == Type::Record)
        node->type = value->type->element;
    return node;
}

const Node* Copier::captured(const clang::FieldDecl* capture) {
    const clang::QualType closure = context_.getRecordType(capture->getParent());
    Node* self = make(Kind::Unary, closure, {make(Kind::This, context_.getPointerType(closure))});
    self->text = "*";
    Node* node = make(Kind::Member, capture->getType().getNonReferenceType(), {self});
    node->field = field(capture);
    return node;
}

const Node* Copier::name(const clang::ValueDecl* decl, const clang::Expr* from) {
    if (const clang::FieldDecl* capture = captures_.lookup(decl)) return captured(capture);
    if (const auto* binding = dyn_cast<clang::BindingDecl>(decl)) return copy(binding->getBinding());
    Node* node = make(Kind::Other, from, {}, "name");
    if (const auto* var = dyn_cast<clang::VarDecl>(decl)) {
        if (isa<clang::OMPCapturedExprDecl>(var)) return copy(var->getInit());
        node->kind = Kind::Variable;
        node->variable = variable(var);
    } else if (const auto* callee = dyn_cast<clang::FunctionDecl>(decl)) {
        Function* named = function(callee);
        named->is_address_taken = true;
        node->kind = named->self ? Kind::Other : Kind::Function;
        node->function = named;
        node->text = named->self ? "pointer to a member" : qualified(callee);
    }
    return node;
}

const Node* Copier::member(const clang::MemberExpr* from) {
    const auto* held = dyn_cast<clang::FieldDecl>(from->getMemberDecl());
    if (!held) return name(from->getMemberDecl(), from);
    Node* node =
        make(Kind::Member, from, {from->isArrow() ? pointee(from->getBase()) : copy(from->getBase())},
             held->getNameAsString());
    node->field = field(held);
    return node;
}

const Node* Copier::conversion(const clang::CastExpr* from) {
    const clang::Expr* operand = from->getSubExpr();
    switch (from->getCastKind()) {
    case clang::CK_LValueToRValue: {
        // A lambda reads the constants around it without capturing them.
        const auto* named = dyn_cast<clang::DeclRefExpr>(operand->IgnoreParens());
        const auto* var = named ? dyn_cast<clang::VarDecl>(named->getDecl()) : nullptr;
        const bool is_outer = var && var->isLocalVarDecl() && var->getParentFunctionOrMethod() != current_;
        if (const Node* known = is_outer ? number(from) : nullptr) return known;
        return make(Kind::Read, from, {copy(operand)});
    }
    case clang::CK_NoOp:
    case clang::CK_ConstructorConversion:
    case clang::CK_UserDefinedConversion:
    case clang::CK_BuiltinFnToFnPtr:
    case clang::CK_DerivedToBase:
    case clang::CK_UncheckedDerivedToBase:
    case clang::CK_BaseToDerived: return copy(operand);
    case clang::CK_FunctionToPointerDecay: return make(Kind::Unary, from, {copy(operand)}, "&");
    case clang::CK_Dynamic: return make(Kind::DynamicCast, from, {copy(operand)});
    case clang::CK_LValueBitCast:
    case clang::CK_LValueToRValueBitCast: return make(Kind::Other, from, {}, "reinterpret_cast");
    default: return make(Kind::Cast, from, {copy(operand)});
    }
}

std::string Copier::call_text(const clang::CallExpr* from, const clang::FunctionDecl* callee,
                              bool has_object) {
    const llvm::ArrayRef<const clang::Expr*> arguments(from->getArgs(), from->getNumArgs());
    if (const auto* applied = dyn_cast<clang::CXXOperatorCallExpr>(from)) {
        const clang::OverloadedOperatorKind op = applied->getOperator();
        const std::string sign = clang::getOperatorSpelling(op);
        if (op == clang::OO_Call) return "$0(" + operands(arguments.drop_front(), 1) + ")";
        if (op == clang::OO_Subscript) return "$0[$1]";
        if (op == clang::OO_Arrow) return "$0.operator->()";
        if (arguments.size() == 1) return "(" + sign + "$0)";
        return op == clang::OO_PlusPlus || op == clang::OO_MinusMinus ? "($0" + sign + ")"
                                                                      : "($0 " + sign + " $1)";
    }
    if (const auto* converter = dyn_cast<clang::CXXConversionDecl>(callee))
        return "static_cast<" + spelling(converter->getConversionType()) + ">($0)";
    std::string written;
    const clang::Expr* named = from->getCallee()->IgnoreParenImpCasts();
    const auto* plain = dyn_cast<clang::DeclRefExpr>(named);
    const auto* selected = dyn_cast<clang::MemberExpr>(named);
    const unsigned count = plain      ? plain->getNumTemplateArgs()
                           : selected ? selected->getNumTemplateArgs()
                                      : 0;
    if (const clang::TemplateArgumentList* list = callee->getTemplateSpecializationArgs(); list && count > 0)
        written = spelling(list->asArray().take_front(count));
    return (has_object ? "$0." + callee->getNameAsString() : qualified(callee)) + written + "(" +
           operands(arguments, has_object ? 1 : 0) + ")";
}

const Node* Copier::call(const clang::CallExpr* from) {
    const clang::Expr* named = from->getCallee()->IgnoreParenImpCasts();
    if (isa<clang::CXXPseudoDestructorExpr>(named)) return make(Kind::Zero, context_.IntTy);
    const clang::FunctionDecl* callee = from->getDirectCallee();
    if (!callee) return make(Kind::CallThrough, from, children(from));
    const auto* method = dyn_cast<clang::CXXMethodDecl>(callee);
    const auto* selected = isa<clang::CXXMemberCallExpr>(from) ? dyn_cast<clang::MemberExpr>(named) : nullptr;
    if (method && method->getParent()->isLambda() && isa<clang::CXXConversionDecl>(method) &&
        !method->getParent()->isGenericLambda()) {
        Function* target = function(method->getParent()->getLambdaCallOperator());
        target->is_address_taken = true;
        Node* node = make(Kind::Function, from->getType()->getPointeeType());
        node->function = target;
        return make(Kind::Unary, from, {node}, "&");
    }
    std::vector<const Node*> arguments;
    if (selected)
        arguments.push_back(selected->isArrow() ? pointee(selected->getBase()) : copy(selected->getBase()));
    for (const clang::Expr* argument : from->arguments()) arguments.push_back(copy(argument));
    if (isa<clang::CXXDestructorDecl>(callee)) return make(Kind::Destroy, from, std::move(arguments));
    if (method && method->isTrivial() && method->getOverloadedOperator() == clang::OO_Equal &&
        !is_foreign(method->getParent()))
        return make(Kind::Assign, from, std::move(arguments));
    Node* node = make(Kind::Call, from, std::move(arguments), call_text(from, callee, selected != nullptr));
    node->function = function(callee);
    node->integer = method && method->isVirtual() && !(selected && selected->hasQualifier()) ? 1 : 0;
    return node;
}

const Node* Copier::construction(const clang::CXXConstructExpr* from) {
    const clang::CXXConstructorDecl* constructor = from->getConstructor();
    const bool is_text = is_foreign(from->getType());
    if (constructor->isCopyOrMoveConstructor()) {
        const auto* source = dyn_cast<clang::MaterializeTemporaryExpr>(from->getArg(0)->IgnoreParens());
        if (from->isElidable() && source) return copy(source->getSubExpr());
        if (constructor->isTrivial() && !is_text) return make(Kind::Copy, from, {copy(from->getArg(0))});
    }
    const std::string list = operands({from->getArgs(), from->getNumArgs()}, 0);
    Node* node = make(Kind::Construct, from, children(from),
                      spelling(from->getType().getUnqualifiedType()) + "(" + list + ")");
    if (!constructor->isTrivial() || is_text) node->function = function(constructor);
    node->integer = from->requiresZeroInitialization() ? 1 : 0;
    return node;
}

/// The expressions that make and end objects.
const Node* Copier::object_expression(const clang::Expr* from) {
    if (const auto* e = dyn_cast<clang::CXXConstructExpr>(from)) return construction(e);
    if (const auto* e = dyn_cast<clang::CXXInheritedCtorInitExpr>(from)) {
        Node* node = make(Kind::Construct, from);
        node->function = function(e->getConstructor());
        for (const clang::ParmVarDecl* parameter : current_->parameters()) {
            Node* passed = make(Kind::Variable, parameter->getType().getNonReferenceType());
            passed->variable = variable(parameter);
            passed->is_place = true;
            node->children.push_back(passed);
        }
        return node;
    }
    if (const auto* e = dyn_cast<clang::MaterializeTemporaryExpr>(from)) {
        Node* node = make(Kind::Temporary, from, {copy(e->getSubExpr())});
        node->integer = e->getExtendingDecl() ? 1 : 0;
        return node;
    }
    if (const auto* e = dyn_cast<clang::LambdaExpr>(from)) {
        Node* node = make(Kind::List, from);
        for (const clang::Expr* capture : e->capture_inits()) node->children.push_back(copy(capture));
        return node;
    }
    if (const auto* e = dyn_cast<clang::CXXStdInitializerListExpr>(from)) {
        const Node* items = copy(e->getSubExpr());
        const clang::ConstantArrayType* array = context_.getAsConstantArrayType(e->getSubExpr()->getType());
        Node* count = make(Kind::Integer, context_.getSizeType());
        count->integer = array->getSExtSize();
        return make(Kind::List, from,
                    {make(Kind::Cast, context_.getPointerType(array->getElementType()), {items}), count},
                    "initializer_list");
    }
    if (isa<clang::InitListExpr, clang::CXXParenListInitExpr>(from)) {
        Node* node = make(Kind::List, from, children(from));
        if (const auto* e = dyn_cast<clang::InitListExpr>(from)) node->filler = copy(e->getArrayFiller());
        return node;
    }
    if (const auto* e = dyn_cast<clang::CXXDefaultInitExpr>(from)) {
        clang::FieldDecl* outer = std::exchange(captured_this_, nullptr);
        const Node* node = make(Kind::InObject, from, {copy(e->getExpr())});
        captured_this_ = outer;
        return node;
    }
    if (const auto* e = dyn_cast<clang::ArrayInitLoopExpr>(from))
        return make(Kind::EachIndex, from, {copy(e->getSubExpr())});
    if (const auto* e = dyn_cast<clang::CXXNewExpr>(from)) {
        const bool is_placed =
            e->getOperatorNew() && e->getOperatorNew()->isReservedGlobalPlacementOperator();
        return make(Kind::New, from,
                    {is_placed ? copy(e->getPlacementArg(0)->IgnoreParenCasts()->isPRValue()
                                          ? e->getPlacementArg(0)->IgnoreParenCasts()
                                          : e->getPlacementArg(0))
                               : nullptr,
                     copy(e->getArraySize().value_or(nullptr)), copy(e->getInitializer())});
    }
    if (const auto* e = dyn_cast<clang::CXXDeleteExpr>(from)) {
        Node* node = make(Kind::Delete, from, {copy(e->getArgument())});
        node->integer = e->isArrayForm() ? 1 : 0;
        return node;
    }
    return nullptr;
}

const Node* Copier::expression(const clang::Expr* from) {
    if (const auto* e = dyn_cast<clang::DeclRefExpr>(from)) return name(e->getDecl(), from);
    if (const auto* e = dyn_cast<clang::MemberExpr>(from)) return member(e);
    if (const auto* e = dyn_cast<clang::CastExpr>(from)) return conversion(e);
    if (const auto* e = dyn_cast<clang::CallExpr>(from)) return call(e);
    if (const auto* e = dyn_cast<clang::BinaryOperator>(from); e && !e->isPtrMemOp()) {
        if (!e->isAssignmentOp()) return make(Kind::Binary, from, children(from), e->getOpcodeStr());
        Node* node = make(Kind::Assign, from, children(from), e->getOpcodeStr().drop_back());
        if (const auto* compound = dyn_cast<clang::CompoundAssignOperator>(from))
            node->operand_type = type(compound->getComputationResultType());
        return node;
    }
    if (const auto* e = dyn_cast<clang::UnaryOperator>(from)) {
        if (e->getOpcode() == clang::UO_Deref) return pointee(e->getSubExpr());
        return make(Kind::Unary, from, children(from),
                    (e->isPostfix() ? "x" : "") + clang::UnaryOperator::getOpcodeStr(e->getOpcode()).str());
    }
    if (const auto* e = dyn_cast<clang::ArraySubscriptExpr>(from))
        return make(Kind::Subscript, from, {copy(e->getBase()), copy(e->getIdx())});
    if (const auto* e = dyn_cast<clang::StringLiteral>(from); e && e->getCharByteWidth() == 1)
        return make(Kind::String, from, {}, e->getString());
    if (isa<clang::CXXThisExpr>(from) && captured_this_)
        return captured_this_->getType()->isPointerType()
                   ? make(Kind::Read, from, {captured(captured_this_)})
                   : make(Kind::Unary, from, {captured(captured_this_)}, "&");
    if (const Node* node = object_expression(from)) return node;
    const Kind kind = isa<clang::ConditionalOperator>(from)  ? Kind::Conditional
                      : isa<clang::CXXThisExpr>(from)        ? Kind::This
                      : isa<clang::ArrayInitIndexExpr>(from) ? Kind::Index
                      : isa<clang::CXXThrowExpr>(from)       ? Kind::Throw
                      : isa<clang::StmtExpr>(from)           ? Kind::Statements
                      : isa<clang::ImplicitValueInitExpr, clang::CXXScalarValueInitExpr,
                            clang::CXXNullPtrLiteralExpr, clang::GNUNullExpr>(from)
                          ? Kind::Zero
                          : Kind::Other;
    const bool has_operands = kind != Kind::Other || isa<clang::ArraySectionExpr>(from);
    return make(kind, from, has_operands ? children(from) : std::vector<const Node*>{},
                from->getStmtClassName());
}

const Node* Copier::body_of(const clang::FunctionDecl* from) {
    const auto* constructor = dyn_cast<clang::CXXConstructorDecl>(from);
    if (!constructor) return block(from->getBody());
    Node* whole = make(Kind::Block, from->getBody());
    for (const clang::CXXCtorInitializer* given : constructor->inits()) {
        Node* step =
            make(given->isIndirectMemberInitializer() ? Kind::Other : Kind::Initialise, from->getBody(),
                 {copy(given->getInit())}, "member of an anonymous struct or union");
        if (given->isMemberInitializer()) step->field = field(given->getMember());
        step->operand_type = type(given->getInit()->getType());
        step->position = position(given->getSourceLocation());
        whole->children.push_back(step);
    }
    whole->children.push_back(block(from->getBody()));
    return whole;
}

/// Labels become items of the list, in front of the statements that they mark.
void Copier::add_item(const clang::Stmt* from, std::vector<const Node*>& items) {
    if (const auto* label = dyn_cast<clang::LabelStmt>(from)) {
        items.push_back(make(Kind::Label, from, {}, label->getName()));
        add_item(label->getSubStmt(), items);
    } else if (const auto* choice = dyn_cast<clang::SwitchCase>(from)) {
        const auto* value = dyn_cast<clang::CaseStmt>(from);
        items.push_back(
            make(Kind::Case, from,
                 {value ? copy(value->getLHS()) : nullptr, value ? copy(value->getRHS()) : nullptr}));
        add_item(choice->getSubStmt(), items);
    } else {
        items.push_back(with_acc_directives(from, copy(from)));
    }
}

const Node* Copier::block(const clang::Stmt* from) {
    if (!from) return nullptr;
    std::vector<const Node*> items;
    if (isa<clang::CompoundStmt, clang::NullStmt>(from))
        for (const clang::Stmt* item : from->children()) add_item(item, items);
    else
        add_item(from, items);
    return make(Kind::Block, from, std::move(items));
}

const Node* Copier::with_acc_directives(const clang::Stmt* from, const Node* statement) {
    if (!statement->position.file) return statement;
    for (const c::AccDirective& found : c::acc_directives_of(context_.getSourceManager(), from)) {
        Node* governed = make(Kind::Directive, from, {statement}, found.name);
        for (const c::AccClause& clause : found.clauses) {
            Node* part = make(Kind::Clause, from, {}, clause.name);
            if (clause.count > 0)
                part->children.push_back(
                    constant(clang::APValue(llvm::APSInt::get(clause.count)), context_.IntTy));
            for (const std::string& listed : clause.variables)
                if (const Node* named = find_variable(statement, listed)) part->children.push_back(named);
            governed->children.push_back(part);
        }
        statement = governed;
    }
    return statement;
}

const Node* Copier::declare(const clang::DeclStmt* from) {
    Node* all = make(Kind::Declare, from);
    const auto add = [&](const clang::VarDecl* var) {
        Node* node = make(Kind::Variable, var->getType().getNonReferenceType());
        node->variable = variable(var);
        all->children.push_back(node);
    };
    for (const clang::Decl* decl : from->decls()) {
        if (const auto* var = dyn_cast<clang::VarDecl>(decl)) add(var);
        if (const auto* whole = dyn_cast<clang::DecompositionDecl>(decl))
            for (const clang::BindingDecl* binding : whole->bindings())
                if (binding->getHoldingVar()) add(binding->getHoldingVar());
    }
    return all;
}

const Node* Copier::directive(const clang::OMPExecutableDirective* from) {
    std::vector<const Node*> parts{from->hasAssociatedStmt() ? copy(from->getRawStmt()) : nullptr};
    for (const clang::OMPClause* clause : from->clauses()) {
        if (clause->isImplicit()) continue;
        std::vector<const Node*> items;
        for (const clang::Stmt* item : clause->children()) items.push_back(copy(item));
        parts.push_back(make(Kind::Clause, from, std::move(items),
                             llvm::omp::getOpenMPClauseName(clause->getClauseKind())));
    }
    return make(Kind::Directive, from, std::move(parts),
                llvm::omp::getOpenMPDirectiveName(from->getDirectiveKind()));
}

const Node* Copier::statement(const clang::Stmt* from) {
    const auto after = [&](std::vector<const Node*> items, const Node* last) {
        std::erase(items, nullptr);
        items.push_back(last);
        return items.size() == 1 ? last : make(Kind::Block, from, std::move(items));
    };
    if (isa<clang::CompoundStmt, clang::NullStmt, clang::LabelStmt, clang::SwitchCase>(from))
        return block(from);
    if (const auto* s = dyn_cast<clang::DeclStmt>(from)) return declare(s);
    if (const auto* s = dyn_cast<clang::OMPExecutableDirective>(from)) return directive(s);
    if (const auto* s = dyn_cast<clang::AttributedStmt>(from)) return copy(s->getSubStmt());
    if (const auto* s = dyn_cast<clang::IfStmt>(from)) {
        std::vector<const Node*> before{copy(s->getInit()), copy(s->getConditionVariableDeclStmt())};
        if (s->isConsteval()) return make(Kind::Other, from, {}, "if consteval");
        if (const auto taken = s->getNondiscardedCase(context_))
            return after(std::move(before), *taken ? block(*taken) : make(Kind::Block, from));
        return after(std::move(before),
                     make(Kind::If, from, {copy(s->getCond()), block(s->getThen()), block(s->getElse())}));
    }
    if (const auto* s = dyn_cast<clang::ForStmt>(from); s && !s->getConditionVariable())
        return make(Kind::For, from,
                    {copy(s->getInit()), copy(s->getCond()), copy(s->getInc()), block(s->getBody())});
    if (const auto* s = dyn_cast<clang::CXXForRangeStmt>(from)) {
        const Node* start = after({copy(s->getInit()), copy(s->getRangeStmt()), copy(s->getEndStmt())},
                                  copy(s->getBeginStmt()));
        return make(Kind::For, from,
                    {start, copy(s->getCond()), copy(s->getInc()),
                     after({copy(s->getLoopVarStmt())}, block(s->getBody()))});
    }
    if (const auto* s = dyn_cast<clang::WhileStmt>(from); s && !s->getConditionVariable())
        return make(Kind::For, from, {nullptr, copy(s->getCond()), nullptr, block(s->getBody())});
    if (const auto* s = dyn_cast<clang::DoStmt>(from))
        return make(Kind::Do, from, {block(s->getBody()), copy(s->getCond())});
    if (const auto* s = dyn_cast<clang::SwitchStmt>(from))
        return after({copy(s->getInit()), copy(s->getConditionVariableDeclStmt())},
                     make(Kind::Switch, from, {copy(s->getCond()), block(s->getBody())}));
    if (const auto* s = dyn_cast<clang::GotoStmt>(from))
        return make(Kind::Goto, from, {}, s->getLabel()->getName());
    if (const auto* s = dyn_cast<clang::ReturnStmt>(from))
        return make(Kind::Return, from, {copy(s->getRetValue())});
    if (const auto* s = dyn_cast<clang::CXXCatchStmt>(from)) return block(s->getHandlerBlock());
    if (isa<clang::CXXTryStmt>(from)) return make(Kind::Try, from, children(from));
    if (isa<clang::BreakStmt>(from)) return make(Kind::Break, from);
    if (isa<clang::ContinueStmt>(from)) return make(Kind::Continue, from);
    return make(Kind::Other, from, {}, from->getStmtClassName());
}

} // namespace ebbtide::frontend::cxx
