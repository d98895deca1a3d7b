R"model(
// What the models of the standard library share. Functions named __ebbtide_* are in intrinsics.cpp.
#pragma once
#include <bits/move.h>
#include <bits/stl_iterator_base_types.h>
#include <new>
#include <type_traits>

template <class T> T* __ebbtide_allocate(long count);
template <class T> void __ebbtide_free(T* elements);
/// Whether the object is the caller's own, so that generated code can change only its elements.
template <class T> bool __ebbtide_is_borrowed(const T& object);
/// Stops the program unless a borrowed vector keeps its size.
void __ebbtide_keep_size(bool holds);
[[noreturn]] void __ebbtide_stop(const char* message);
)model"
