# ebbtide_add_adjoint, _tangent and _jacobian: derivatives of a target's routines, made at build time.
# docs/cmake.md is the manual.
#
# Which files Ebbtide writes is known only once it has run, and CMake must know a target's sources before that.
# So the target compiles files of fixed names, which EbbtideGenerate.cmake fills: a stand-in for each source, with
# its text or its replacement's, a slot beside it for a separate derivative, and some slots for the runtime.
include_guard(GLOBAL)
cmake_policy(VERSION 3.25)

set(EBBTIDE_EXECUTABLE "" CACHE FILEPATH "The ebbtide program; by default this build's, or the one on PATH")
# The runtime is C, whatever the language of the target.
enable_language(C)

function(ebbtide_add_adjoint target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "VALUE;HELPERS" "HEAD;MEMORY" "WRT;OF;SOURCES;FLAGS")
  _ebbtide_add(${target} adjoint)
endfunction()

function(ebbtide_add_tangent target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "HELPERS" "HEAD" "WRT;OF;SOURCES;FLAGS")
  _ebbtide_add(${target} tangent)
endfunction()

function(ebbtide_add_jacobian target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "HEAD" "WRT;OF;SOURCES;FLAGS")
  _ebbtide_add(${target} jacobian)
endfunction()

# A TOML or JSON string.
function(_ebbtide_quote result text)
  string(REGEX REPLACE "([\\\"])" "\\\\\\1" text "${text}")
  set(${result} "\"${text}\"" PARENT_SCOPE)
endfunction()

# Notes one derivative, from the caller's arg_* variables.
function(_ebbtide_add target mode)
  set(call "ebbtide_add_${mode}(${target})")
  if(NOT TARGET ${target})
    message(FATAL_ERROR "${call}: there is no such target. Call add_library or add_executable first.")
  endif()
  get_target_property(home ${target} SOURCE_DIR)
  if(NOT home STREQUAL CMAKE_CURRENT_SOURCE_DIR)
    message(FATAL_ERROR "${call} must be called from the folder that makes the target, ${home}.")
  elseif(DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "${call}: no keyword takes '${arg_UNPARSED_ARGUMENTS}'.")
  elseif(DEFINED arg_KEYWORDS_MISSING_VALUES)
    message(FATAL_ERROR "${call}: ${arg_KEYWORDS_MISSING_VALUES} lacks its value.")
  elseif(NOT DEFINED arg_HEAD)
    message(FATAL_ERROR "${call}: HEAD must name the routine to differentiate.")
  elseif(NOT CMAKE_GENERATOR MATCHES "^(Ninja|Unix Makefiles)$")
    message(FATAL_ERROR "${call} needs the generator Ninja or Unix Makefiles, not ${CMAKE_GENERATOR}.")
  endif()

  # ebbtide.toml lies elsewhere, so the file in `solver.f90:120-480` needs its folder.
  if(arg_HEAD MATCHES "^([^:/][^:]*):[^:]" AND EXISTS "${home}/${CMAKE_MATCH_1}")
    string(PREPEND arg_HEAD "${home}/")
  endif()
  set(entry "\n[[derivative]]\nmode = \"${mode}\"\n")
  foreach(key head wrt of memory)
    string(TOUPPER ${key} keyword)
    if(DEFINED arg_${keyword})
      list(JOIN arg_${keyword} "," names)
      _ebbtide_quote(names "${names}")
      string(APPEND entry "${key} = ${names}\n")
    endif()
  endforeach()
  foreach(key value helpers)
    string(TOUPPER ${key} keyword)
    if(arg_${keyword})
      string(APPEND entry "${key} = true\n")
    endif()
  endforeach()

  get_target_property(earlier ${target} EBBTIDE_DERIVATIVES)
  if(NOT earlier)
    # Deferred, to see every head, and the sources and properties that are set later.
    cmake_language(EVAL CODE "cmake_language(DEFER CALL _ebbtide_add_rules [[${target}]])")
  endif()
  set_property(TARGET ${target} APPEND_STRING PROPERTY EBBTIDE_DERIVATIVES "${entry}")
  set_property(TARGET ${target} APPEND PROPERTY EBBTIDE_SOURCES ${arg_SOURCES})
  set_property(TARGET ${target} APPEND PROPERTY EBBTIDE_FLAGS ${arg_FLAGS})
endfunction()

function(_ebbtide_find_program result)
  if(EBBTIDE_EXECUTABLE)
    set(program "${EBBTIDE_EXECUTABLE}")
  elseif(TARGET ebbtide)
    set(program "$<TARGET_FILE:ebbtide>")
  else()
    find_program(_ebbtide_found ebbtide HINTS "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../build/bin" NO_CACHE)
    set(program "${_ebbtide_found}")
  endif()
  if(NOT program)
    message(FATAL_ERROR "The ebbtide program was not found. Put it on PATH, or set EBBTIDE_EXECUTABLE.")
  endif()
  set(${result} "${program}" PARENT_SCOPE)
endfunction()

function(_ebbtide_full_path result source)
  cmake_path(ABSOLUTE_PATH source NORMALIZE OUTPUT_VARIABLE path)
  if(NOT EXISTS "${path}")
    cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}" NORMALIZE OUTPUT_VARIABLE path)
  endif()
  set(${result} "${path}" PARENT_SCOPE)
endfunction()

# C, CXX or Fortran; empty for a file that is not compiled as one of them.
function(_ebbtide_language result path)
  set(${result} "" PARENT_SCOPE)
  # get_source_file_property knows nothing of a file that target_sources has added.
  get_property(is_header SOURCE "${path}" PROPERTY HEADER_FILE_ONLY)
  get_property(language SOURCE "${path}" PROPERTY LANGUAGE)
  if(language MATCHES "^(C|CXX|Fortran)$" AND NOT is_header)
    set(${result} ${language} PARENT_SCOPE)
  endif()
endfunction()

# Gives `copy` the properties of `original`, and its folder to include from.
function(_ebbtide_compile_like copy original language)
  foreach(name COMPILE_DEFINITIONS COMPILE_FLAGS COMPILE_OPTIONS INCLUDE_DIRECTORIES OBJECT_DEPENDS
               SKIP_PRECOMPILE_HEADERS Fortran_FORMAT Fortran_PREPROCESS)
    get_property(value SOURCE "${original}" PROPERTY ${name})
    if(NOT "${value}" STREQUAL "")
      set_property(SOURCE "${copy}" PROPERTY ${name} "${value}")
    endif()
  endforeach()
  set_source_files_properties("${copy}" PROPERTIES LANGUAGE ${language} SKIP_UNITY_BUILD_INCLUSION ON)
  cmake_path(GET original PARENT_PATH folder)
  if(language STREQUAL Fortran)
    get_property(folders SOURCE "${copy}" PROPERTY INCLUDE_DIRECTORIES)
    set_property(SOURCE "${copy}" PROPERTY INCLUDE_DIRECTORIES "${folder}" ${folders})
  else()
    set_property(SOURCE "${copy}" APPEND PROPERTY COMPILE_OPTIONS "-iquote${folder}")
  endif()
endfunction()

# Flags that describe the user's text must not apply to a new file; those that let it vectorise change no result.
function(_ebbtide_compile_as_derivative slot language)
  if(language STREQUAL Fortran)
    set_source_files_properties("${slot}" PROPERTIES Fortran_FORMAT FREE)
  endif()
  set_property(SOURCE "${slot}" APPEND PROPERTY COMPILE_OPTIONS
               "$<$<COMPILE_LANG_AND_ID:Fortran,GNU>:-std=gnu;-ffree-form;-ffree-line-length-none>")
  if(CMAKE_${language}_COMPILER_ID STREQUAL GNU)
    set_property(SOURCE "${slot}" APPEND PROPERTY COMPILE_OPTIONS
                 -fno-math-errno -fno-trapping-math -fno-thread-jumps -fno-tree-pre)
  endif()
endfunction()

# MPI's part of the runtime needs mpi.h, even in a project that has MPI for Fortran alone. Whether the target passes
# messages is not known yet, so nothing is linked: one that does links MPI already.
function(_ebbtide_give_mpi_header runtime)
  set(project_has_mpi OFF)
  foreach(language C CXX Fortran)
    foreach(compiler "${CMAKE_${language}_COMPILER}" "${MPI_${language}_COMPILER}")
      # The C wrapper of the same MPI, such as mpicc.openmpi beside mpif90.openmpi.
      if(compiler MATCHES "^(.*)/mpi[^/.]*([^/]*)$")
        find_program(MPI_C_COMPILER "mpicc${CMAKE_MATCH_2}" HINTS "${CMAKE_MATCH_1}")
        set(project_has_mpi ON)
      endif()
    endforeach()
    if(TARGET MPI::MPI_${language})
      set(project_has_mpi ON)
    endif()
  endforeach()
  if(project_has_mpi AND NOT TARGET MPI::MPI_C)
    find_package(MPI QUIET COMPONENTS C)
  endif()
  if(TARGET MPI::MPI_C)
    target_include_directories(${runtime} SYSTEM PRIVATE "$<TARGET_PROPERTY:MPI::MPI_C,INTERFACE_INCLUDE_DIRECTORIES>")
  endif()
endfunction()

# The runtime has a target of its own, so that two targets do not both write its modules into one folder.
function(_ebbtide_add_runtime result target work languages)
  set(slots "")
  foreach(number RANGE 1 40)
    list(APPEND slots "${work}/runtime/${number}.c")
    # Modules may share a slot, so they need fewer.
    if(Fortran IN_LIST languages AND number LESS_EQUAL 8)
      list(APPEND slots "${work}/runtime/${number}.f90")
    endif()
  endforeach()
  set(runtime ${target}_ebbtide_runtime)
  add_library(${runtime} OBJECT ${slots})
  add_dependencies(${runtime} ${target}_derivatives)
  set_target_properties(${runtime} PROPERTIES C_STANDARD 11 POSITION_INDEPENDENT_CODE ON UNITY_BUILD OFF
                                              Fortran_FORMAT FREE Fortran_MODULE_DIRECTORY "${work}/runtime")
  target_include_directories(${runtime} PRIVATE "${work}/generated" INTERFACE "${work}/runtime")
  set(integer_kind "$<FILTER:$<TARGET_PROPERTY:${target},COMPILE_OPTIONS>,INCLUDE,^-fdefault-integer-8$>")
  target_compile_options(${runtime} PRIVATE "$<$<COMPILE_LANGUAGE:Fortran>:${integer_kind}>")
  get_target_property(links ${target} LINK_LIBRARIES)
  if(links MATCHES "OpenMP::" AND TARGET OpenMP::OpenMP_C)
    target_link_libraries(${runtime} PRIVATE OpenMP::OpenMP_C)
  endif()
  _ebbtide_give_mpi_header(${runtime})

  # Not by target_link_libraries, whose two signatures may not be mixed.
  find_package(Threads REQUIRED)
  set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES "$<BUILD_INTERFACE:${runtime}>")
  foreach(library -lm ${CMAKE_THREAD_LIBS_INIT})
    set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES ${library})
    set_property(TARGET ${target} APPEND PROPERTY INTERFACE_LINK_LIBRARIES "$<LINK_ONLY:${library}>")
  endforeach()
  set(${result} "${slots}" PARENT_SCOPE)
endfunction()

function(_ebbtide_write_if_changed path text)
  file(CONFIGURE OUTPUT "${path}" CONTENT "@text@" @ONLY)
endfunction()

function(_ebbtide_add_rules target)
  set(work "${CMAKE_CURRENT_BINARY_DIR}/${target}_ebbtide")
  get_property(listed TARGET ${target} PROPERTY SOURCES)
  get_property(named TARGET ${target} PROPERTY EBBTIDE_SOURCES)
  set(chosen "")
  foreach(source IN LISTS named)
    _ebbtide_full_path(path "${source}")
    list(APPEND chosen "${path}")
  endforeach()

  foreach(list kept originals languages stand_ins derivative_slots headers)
    set(${list} "")
  endforeach()
  foreach(source IN LISTS listed)
    set(language "")
    _ebbtide_full_path(path "${source}")
    if(NOT source MATCHES "\\$<" AND (NOT chosen OR path IN_LIST chosen))
      _ebbtide_language(language "${path}")
    endif()
    if(NOT language)
      list(APPEND kept "${source}")
    elseif(NOT path IN_LIST originals)
      list(LENGTH originals number)
      cmake_path(GET path STEM LAST_ONLY stem)
      cmake_path(GET path EXTENSION LAST_ONLY suffix)
      set(stand_in "${work}/${number}/${stem}${suffix}")
      if(language STREQUAL Fortran)
        set(suffix .f90)
      else()
        foreach(ending b d j ad)
          list(APPEND headers "${work}/include/${stem}_${ending}.h")
        endforeach()
      endif()
      set(slot "${work}/${number}/${stem}_derivative${suffix}")
      _ebbtide_compile_like("${stand_in}" "${path}" ${language})
      _ebbtide_compile_like("${slot}" "${path}" ${language})
      _ebbtide_compile_as_derivative("${slot}" ${language})
      list(APPEND originals "${path}")
      list(APPEND languages ${language})
      list(APPEND stand_ins "${stand_in}")
      list(APPEND derivative_slots "${slot}")
    endif()
  endforeach()
  foreach(path IN LISTS chosen)
    if(NOT path IN_LIST originals)
      message(FATAL_ERROR "SOURCES names ${path}, which is not a C, C++ or Fortran source of ${target}.")
    endif()
  endforeach()
  if(NOT originals)
    message(FATAL_ERROR "${target} has no C, C++ or Fortran source to differentiate. Is its language enabled?")
  endif()
  list(REMOVE_DUPLICATES headers)

  # The flags are taken from the commands that compile the stand-ins, so none can be missed.
  set_target_properties(${target} PROPERTIES EXPORT_COMPILE_COMMANDS ON)
  set_property(TARGET ${target} PROPERTY SOURCES "${kept}" ${stand_ins} ${derivative_slots})
  foreach(folder include generated runtime)
    file(MAKE_DIRECTORY "${work}/${folder}")
    target_include_directories(${target} PUBLIC "$<BUILD_INTERFACE:${work}/${folder}>")
  endforeach()
  add_custom_target(${target}_derivatives DEPENDS "${work}/stamp")
  add_dependencies(${target} ${target}_derivatives)
  # Their modules and generated headers are read too.
  get_property(links TARGET ${target} PROPERTY LINK_LIBRARIES)
  get_property(needs TARGET ${target} PROPERTY MANUALLY_ADDED_DEPENDENCIES)
  foreach(other IN LISTS links needs)
    if(TARGET "${other}" AND NOT other STREQUAL ${target}_derivatives)
      add_dependencies(${target}_derivatives ${other})
    endif()
  endforeach()
  _ebbtide_add_runtime(runtime_slots ${target} "${work}" "${languages}")

  get_property(derivatives TARGET ${target} PROPERTY EBBTIDE_DERIVATIVES)
  get_property(flags TARGET ${target} PROPERTY EBBTIDE_FLAGS)
  # The routines of `ebbtide own` are sources, and must outlive the build folder.
  set(owned "${CMAKE_CURRENT_SOURCE_DIR}/${target}.owned")
  if("${flags}" MATCHES "(^|;)--owned[;=]([^;]+)")
    set(owned "${CMAKE_MATCH_2}")
  else()
    list(APPEND flags --owned "${owned}")
  endif()
  file(GLOB owned_files LIST_DIRECTORIES false CONFIGURE_DEPENDS "${owned}/*" "${owned}/ebbtide-records/*.json")
  set(database "${CMAKE_BINARY_DIR}/compile_commands.json")
  set(plan "")
  foreach(name target work database flags originals languages stand_ins derivative_slots runtime_slots headers
               owned_files)
    string(APPEND plan "set(${name} [====[${${name}}]====])\n")
  endforeach()
  _ebbtide_write_if_changed("${work}/plan.cmake" "${plan}")
  _ebbtide_write_if_changed("${work}/ebbtide.toml" "format = 1\n${derivatives}")

  _ebbtide_find_program(program)
  set(scripts "${CMAKE_CURRENT_FUNCTION_LIST_DIR}")
  # CMake writes its database anew whenever it runs. This target's part of it changes far less often.
  add_custom_command(
    OUTPUT "${work}/commands.json"
    COMMAND "${CMAKE_COMMAND}" "-Dplan=${work}/plan.cmake" -P "${scripts}/EbbtideCommands.cmake"
    DEPENDS "${database}" "${work}/plan.cmake" "${scripts}/EbbtideCommands.cmake"
    COMMENT "Collecting the compile flags of ${target}"
    VERBATIM)
  add_custom_command(
    OUTPUT "${work}/stamp"
    BYPRODUCTS ${stand_ins} ${derivative_slots} ${runtime_slots} ${headers}
    COMMAND "${CMAKE_COMMAND}" "-Dplan=${work}/plan.cmake" "-Dprogram=${program}" -P "${scripts}/EbbtideGenerate.cmake"
    DEPENDS ${originals} "${program}" "${work}/commands.json" "${work}/plan.cmake" "${work}/ebbtide.toml"
            "${scripts}/EbbtideGenerate.cmake" "${scripts}/EbbtideInputs.cmake" ${owned_files}
    DEPFILE "${work}/inputs.d"
    COMMENT "Differentiating ${target}"
    VERBATIM)
endfunction()
