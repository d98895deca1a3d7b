#include "frontend/clang/cxx/library.h"

#include <cctype>
#include <set>

namespace ebbtide::frontend::cxx {

const std::map<std::string, std::string>& model_headers() {
    static const std::map<std::string, std::string> headers{{
                                                                model_folder + "/ebbtide_model.h",
#include "frontend/clang/cxx/models/shared.inc"
                                                            },
                                                            {
                                                                model_folder + "/bits/stl_vector.h",
#include "frontend/clang/cxx/models/vector.inc"
                                                            },
                                                            {
                                                                model_folder + "/bits/unique_ptr.h",
#include "frontend/clang/cxx/models/unique_ptr.inc"
                                                            },
                                                            {
                                                                model_folder + "/bits/std_function.h",
#include "frontend/clang/cxx/models/function.inc"
                                                            },
                                                            {
                                                                model_folder + "/bits/shared_ptr.h",
#include "frontend/clang/cxx/models/shared_ptr.inc"
                                                            },
                                                            {
                                                                model_folder + "/bits/stl_algo.h",
#include "frontend/clang/cxx/models/sort.inc"
                                                            },
                                                            {
                                                                model_folder + "/complex",
#include "frontend/clang/cxx/models/complex.inc"
                                                            },
                                                            {model_folder + "/backward/auto_ptr.h", "\n"},
                                                            {model_folder + "/bits/stl_bvector.h", "\n"},
                                                            {model_folder + "/bits/vector.tcc", "\n"}};
    return headers;
}

std::map<std::string, std::string> cuda_headers() {
    static const std::map<std::string, const char*> of_runtime = {
#include "cuda_text.inc"
    };
    std::map<std::string, std::string> headers;
    for (const auto& [name, text] : of_runtime) headers[cuda_folder + "/" + name] = text;
    headers[cuda_folder + "/ebbtide_cuda_threads.h"] =
#include "frontend/clang/cxx/models/cuda_threads.inc"
        ;
    return headers;
}

bool is_transparent_class(const std::string& name) {
    static const std::string names =
        " array pair __pair_base tuple _Tuple_impl _Head_base initializer_list span __extent_storage"
        " __normal_iterator reverse_iterator move_iterator back_insert_iterator reference_wrapper"
        " _Iter_comp_iter _Iter_comp_val _Val_comp_iter _Iter_pred _Iter_negate _Iter_equals_val"
        " optional _Optional_base _Optional_payload _Optional_payload_base _Storage"
        " valarray _Array _Expr _BinClos _BinBase _BinBase1 _BinBase2 _UnClos _UnBase _SClos _SBase slice"
        " slice_array ";
    return names.find(" " + name + " ") != std::string::npos;
}

bool is_opaque_function(const std::string& name) {
    static const std::set<std::string> names{"terminate", "sleep_for", "shuffle", "random_shuffle",
                                             "uncaught_exceptions"};
    return names.contains(name) || name.starts_with("__throw_");
}

std::string as_identifier(const std::string& name) {
    static const std::map<std::string, std::string> operators{
        {"operator()", "operator_call"}, {"operator[]", "operator_at"},   {"operator+", "operator_plus"},
        {"operator-", "operator_minus"}, {"operator*", "operator_times"}, {"operator/", "operator_divide"}};
    if (const auto found = operators.find(name); found != operators.end()) return found->second;
    std::string identifier;
    for (const char letter : name) {
        const auto code = static_cast<unsigned char>(letter);
        if (std::isalnum(code) != 0 || letter == '_' || code > 127)
            identifier += letter;
        else if (!identifier.empty() && !identifier.ends_with('_'))
            identifier += '_';
    }
    return identifier;
}

} // namespace ebbtide::frontend::cxx
